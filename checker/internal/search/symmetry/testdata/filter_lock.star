"""The filter lock, in the ways that it is written, and with faults that only some threads have."""

N = param("n", 5)
SCAN = param("scan", "each")
FAULT = param("fault", None)
GUARDS = param("guards", "flags")
world(memory = "sc")

level = flags("level", N)
victim = flags("victim", N)
inside = flags("inside")
counter = buffer("counter")

def wait(me, stage):
    others = [k for k in range(N) if k != me]
    if FAULT == "overlooks" and me == N - 1:
        others = others[1:]
    if SCAN == "each":
        for k in others:
            while atomic_load(level[k]) >= stage and atomic_load(victim[stage]) == me:
                pass
    else:
        while atomic_load(victim[stage]) == me and any([atomic_load(level[k]) >= stage for k in others]):
            pass

def contend(me):
    for stage in range(1, N - 1 if FAULT == "short" or FAULT == "one_short" and me == 1 else N):
        atomic_store(level[me], stage)
        atomic_store(victim[stage], 0 if FAULT == "wrong_name" and me == N - 1 else me)
        wait(me, stage)
    if GUARDS == "flags":
        check(atomic_add(inside, 1) == 0, "two threads hold the lock")
        atomic_add(inside, -1)
    else:
        write(counter, read(counter) + 1)
    if FAULT != "stays" and not (FAULT == "one_stays" and me == 2):
        atomic_store(level[me], 0)

def main():
    if GUARDS == "flags":
        for me in range(N):
            spawn(contend, (me,))
    else:
        launch(lambda: contend(block_id()), blocks = N)
        stream_sync()
        check(read(counter) == N, "an update was lost")

case("each_in_turn", n = 6)
case("all_at_once", scan = "any")
case("guards_a_buffer", guards = "buffer")
case("short", fault = "short", expect = "assertion")
case("short_with_a_buffer", fault = "short", guards = "buffer", expect = "race")
case("stays", fault = "stays", expect = "hang")
case("one_short", n = 4, fault = "one_short", expect = "assertion")
case("one_stays", n = 4, fault = "one_stays", expect = "hang")
case("overlooks", n = 4, fault = "overlooks", expect = "assertion")
case("wrong_name", n = 4, fault = "wrong_name", expect = "assertion")
