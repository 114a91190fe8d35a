"""A one-shot all-reduce, twice over the same buffers. Without its second meeting, a rank restages while a peer still reads."""

PES = param("pes", 2)
BLOCKS = param("blocks", 2)
THREADS = 64
world(pes = PES)

all_reduce = kernel(
    "all_reduce.cu",
    "all_reduce<true>" if param("meet_again", True) else "all_reduce<false>",
    define = {"SCOPE": "cuda::thread_scope_" + param("scope", "system")},
)
source = tensor("source", BLOCKS * THREADS, "f32", init = lambda pe: pe + 1)
staged = tensor("staged", BLOCKS * THREADS, "f32", init = ANY)
out = tensor("out", BLOCKS * THREADS, "f32")
pad = tensor("pad", BLOCKS * 8, "u32")
staging = tensor("staging", PES, "ptr", init = [staged.on(pe) for pe in range(PES)])

def main():
    pads = pack([pad.on(pe) if pe < PES else None for pe in range(8)])
    for round in range(2):
        launch(all_reduce, (source, out, staging, pads, my_pe(), PES, round), blocks = BLOCKS, threads = THREADS)

def finish():
    check(holds(out, PES * (PES + 1) // 2), "wrong sum")

case("correct")
case("device_scope", scope = "device", expect = "race", match = "pad")
case("one_meeting", meet_again = False, expect = "race", match = "staged")
