"""A wait that a thread may go round is no gate: what keeps it there does not keep it from the exit."""

world(memory = "sc")

careful = flags("careful")
ready = flags("ready")

def visit():
    if atomic_load(careful):
        while not atomic_load(ready):
            pass
    check(atomic_add(ready, 2) % 2 == 1, "it was not ready")

def main():
    for _ in range(3):
        spawn(visit)
    atomic_store(careful, 1)
    atomic_add(ready, 1)

case("goes_round", expect = "assertion")
