"""Launches each kernel of bugs.cu, and the Triton kernel of handoff.py."""

NAME = param("entry", "hand_over<0>")
THREADS = param("threads", 64)
world(pes = 2 if NAME == "put_then_flag" else 1, memory = "practical" if NAME == "wide_line" else "ptx")

k = kernel("handoff.ptx") if NAME == "triton" else kernel("bugs.ptx", NAME)
data = tensor("data", 1024, "f32")
out = tensor("out", 1024, "f32" if NAME.startswith("hand_over") else "i32")
ready = tensor("ready", 1, "u32")
inbox = tensor("inbox", 256, "i32")
sums = tensor("sums", 4, "f64")
table = tensor("table", 2, "ptr", init = [sums[3], None])
index = tensor("index", 2, "i32", init = [0, 1])
line = tensor("line", 4, "u32")
tile = tensor("tile", 256, "f16", init = ANY)

LAUNCHES = {
    "two_barriers": ((), 1, 64),
    "count_too_high": ((), 1, 96),
    "two_meetings": ((out,), 1, 32),
    "two_masks": ((), 1, 32),
    "waits_in_vain": ((ready,), 1, 32),
    "endless": ((out, 2), 1, 32),
    "follows": ((table, index), 1, 2),
    "wide_line": ((line,), 2, 1),
    "put_then_flag": ((inbox, ready, out), 1, 4),
    "copy_not_awaited": ((tile, out), 1, 32),
    "many_laps": ((data, 20), 1, THREADS),
}

def main():
    if NAME == "triton":
        launch(k, (inbox, data.view("i32"), ready, out), blocks = 2, shared = 4)
        return
    args, blocks, threads = LAUNCHES.get(NAME, ((data, ready, out), 2, THREADS))
    launch(k, args, blocks = blocks, threads = threads)

case("volatile_flag", expect = "race")
case("no_barrier", entry = "hand_over<1>", expect = "race")
case("no_barrier_after_wait", entry = "hand_over<2>", expect = "race")
case("fenced", entry = "hand_over<3>")
case("warps_meet", entry = "hand_over<4>")
case("two_barriers", entry = "two_barriers", expect = "hang")
case("count_too_high", entry = "count_too_high", expect = "hang")
case("two_meetings", entry = "two_meetings", expect = "hang")
case("two_masks", entry = "two_masks", expect = "hang")
case("waits_in_vain", entry = "waits_in_vain", expect = "hang")
case("endless", entry = "endless", expect = "hang")
case("follows", entry = "follows", expect = "misuse")
case("wide_line", entry = "wide_line", expect = "hang")
case("put_then_flag", entry = "put_then_flag", expect = "race")
case("copy_not_awaited", entry = "copy_not_awaited", expect = "race")
case("many_laps", entry = "many_laps", expect = "race")
case("triton", entry = "triton", expect = "race")
