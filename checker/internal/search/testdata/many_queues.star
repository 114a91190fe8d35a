"""Queues that share nothing but their kernel. Taken together, their states would multiply past the test's limit."""

QUEUES = 8
TOKENS = 6
SLOTS = 3
BROKEN = param("broken", None)  # what is wrong with the last queue
world(memory = "practical")

ring = buffer("ring", SLOTS * QUEUES)
head = flags("head", QUEUES)
tail = flags("tail", QUEUES)

def send(queue, broken):
    for token in range(TOKENS):
        while atomic_load(head[queue]) < token - SLOTS + (0 if broken == "no_room" else 1):
            pass
        write(ring[SLOTS * queue + token % SLOTS], token)
        if broken != "lost_tail" or token < TOKENS - 1:
            atomic_store(tail[queue], token + 1, RELEASE)

def receive(queue, broken):
    start = 0
    while start < TOKENS:
        end = atomic_load(tail[queue], ACQUIRE)
        for token in range(start, end):
            check(read(ring[SLOTS * queue + token % SLOTS]) == token, "wrong token")
        if end > start:
            start = end
            atomic_store(head[queue], start)

def kernel():
    (receive if block_id() else send)(thread_id(), BROKEN if thread_id() == QUEUES - 1 else None)

def main():
    launch(kernel, blocks = 2, threads = QUEUES)
    stream_sync()
    read_all(ring)

case("sound")
case("no_room", broken = "no_room", expect = "race")
case("lost_tail", broken = "lost_tail", expect = "hang")
