"""Parts that look apart, and are tied by one thing. In each broken case the part that comes first must not go first.

The threads of that part take a few steps among themselves, so that a search has a reason to finish it before the other.
"""

TIE = param("tie", None)
world(memory = "sc")

count = flags("count", 2)
late = flags("late")

def contend(part):
    for _ in range(2):
        atomic_store(count[part], atomic_load(count[part]) + 1)

def watch():
    contend(0)
    check(atomic_load(late) == 0, "it came early")

def mark():
    atomic_store(late, 1)

def stray():
    contend(1)
    if atomic_load(count[1]) == 4 and TIE == "flag":
        mark()
    if TIE == "spawn":
        spawn(mark)

def kernel():
    if thread_id() < 2:
        watch()
    else:
        contend(1)

def first():
    if thread_id() < 2:
        contend(1)
        return
    block_sync()
    mark()

def meet():
    if thread_id() < 2:
        contend(1)
    named_sync(0, 3)
    if thread_id() == 2:
        mark()

def main():
    if TIE == "stream":  # the mark is queued behind the other part
        launch(watch, threads = 2)
        launch(lambda: contend(1), threads = 2, stream = 1)
        launch(mark, stream = 1)
    elif TIE == "barrier":  # it waits at a barrier that the other part leaves by returning
        launch(watch, threads = 2)
        launch(first, threads = 3, stream = 1)
    elif TIE == "meeting":  # it meets the other part
        launch(watch, threads = 2)
        launch(meet, threads = 3, stream = 1)
    elif TIE == "same_kernel":  # it is queued behind both parts
        launch(kernel, threads = 4)
        launch(mark)
    else:
        handles = [spawn(thread) for thread in (watch, watch, stray, stray)]
        if TIE == "join":
            join(handles[3])
            spawn(mark)

case("apart")
case("same_kernel", tie = "same_kernel")
[case(tie, tie = tie, expect = "assertion") for tie in ("flag", "spawn", "join", "stream", "barrier", "meeting")]
