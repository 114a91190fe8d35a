"""Each thread waits to see the others' flags down. They are down for a while, so only a thread that looks late waits for ever."""

N = 3
world(memory = "sc")

up = flags("up", N)
entered = flags("entered")

def visit(me):
    atomic_add(entered, 1)
    while atomic_load(entered) < N:
        pass
    for k in range(N):
        while k != me and atomic_load(up[k]):
            pass
    atomic_store(up[me], 1)

def main():
    for me in range(N):
        spawn(visit, (me,))

case("looks_late", expect = "hang")
