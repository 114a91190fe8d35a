"""NVSHMEM calls in a CUDA kernel, with every rank on a node of its own. A signal can overtake the put before it."""

PES = param("pes", 2)
FENCE = param("fence", True)
world(pes = PES, node_size = 1)

ring_shift = kernel("ring_shift.cu")
row = tensor("row", 64, init = lambda pe: pe + 1)
inbox, out = tensor("inbox", 64), tensor("out", 64)
arrived = tensor("arrived", 1, "u64")

def main():
    launch(ring_shift, (row, inbox, arrived, out, FENCE), threads = 64)
    stream_sync()
    check(holds(out, (my_pe() - 1) % PES + 1), "not the previous rank's row")

case("fenced")
case("unfenced", fence = False, expect = "race", match = "inbox")
