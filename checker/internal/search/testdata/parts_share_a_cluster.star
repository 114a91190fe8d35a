"""Two threads share no flags and no meeting, but an mbarrier. The test comes first, and can also follow the arrival."""

bar = mbarriers("bar")

def kernel():
    if thread_id() == 0:
        mbarrier_init(bar, 1)
    cluster_sync()
    if thread_id() == 0:
        check(not mbarrier_test(bar, 0), "the phase has ended")
    else:
        mbarrier_arrive(bar)

def main():
    launch(kernel, threads = 2)

case("arrival_first", expect = "assertion")
