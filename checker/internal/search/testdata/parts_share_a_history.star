"""Two threads share no memory, but the order of their operations on the clock is in the history (L1)."""

CALLS = [("set", 0), ("get", 1)]
world(memory = "sc")
linearizable(0, lambda state, name, args: (1, 0) if name == "set" else (state, state))

def call(name, result):
    begin(name)
    end(result)

def main():
    launch(lambda: call(*CALLS[thread_id()]), threads = 2)

case("get_ends_first", expect = "linearizability")
