"""Each rank adds 1 to what the one before it sends, and one of them may not wait for that."""

HASTY = param("hasty", -1)
WRONG = param("wrong", -1)
world(pes = 24, memory = "practical")
box = flags("box")

def main():
    me, got = my_pe(), 0
    if me > 0:
        got = atomic_load(box)
        while got == 0 and me != HASTY:
            got = atomic_load(box)
    if me < n_pes() - 1:
        atomic_store(box.on(me + 1), got + 1 + int(me == WRONG))
    barrier_all()
    check(me < n_pes() - 1 or got == me)

case("hasty", hasty = 5, expect = "assertion")
case("miscounted", wrong = 5, expect = "assertion")
