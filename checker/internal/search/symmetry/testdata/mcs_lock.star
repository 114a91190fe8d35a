"""The MCS lock. A thread's index is in the cells of others, and picks the cell that they write."""

N = param("n", 5)
FAULT = param("fault", None)
world(memory = "sc")

tail = flags("tail")
successor = flags("successor", N)
blocked = flags("blocked", N)
counter = buffer("counter")

def contend(me):
    if FAULT != "links_first":
        atomic_store(blocked[me], 1)
    before = atomic_swap(tail, me + 1)
    if before:
        atomic_store(successor[before - 1], me + 1)
        if FAULT == "links_first":
            atomic_store(blocked[me], 1)
        while atomic_load(blocked[me]):
            pass
    write(counter, read(counter) + 1)
    if atomic_cas(tail, me + 1, 0) != me + 1:
        after = 0
        while not after:
            after = atomic_load(successor[me])
        atomic_store(blocked[after - 1], 0)

def main():
    for handle in [spawn(contend, (me,)) for me in range(N)]:
        join(handle)

def finish():
    check(read(counter) == N, "an update was lost")
    check(FAULT != "names_one" or atomic_load(successor[N - 1]) != 2, "the last thread was followed by the second")

case("sound")
case("links_first", fault = "links_first", expect = "hang")
case("finish_names_a_thread", n = 4, fault = "names_one", expect = "assertion")
