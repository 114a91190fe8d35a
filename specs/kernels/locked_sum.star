"""A Triton kernel with a lock. One thread makes a scalar atomic, so the others' stores need a barrier before the unlock."""

PROGRAMS = param("programs", 2)
WIDTH = 64

locked_sum = kernel(
    "locked_sum.py",
    "locked_sum",
    signature = {"rows": "*fp32", "total": "*fp32", "lock": "*i32"},
    define = {"WIDTH": WIDTH, "BARRIER": param("barrier", True), "SEM": param("sem", "acq_rel")},
    warps = 2,
)
rows = tensor("rows", PROGRAMS * WIDTH, "f32", init = 0.5)
total = tensor("total", WIDTH, "f32")
lock = tensor("lock")

def main():
    launch(locked_sum, (rows, total, lock), blocks = PROGRAMS)

def finish():
    check(holds(total, PROGRAMS / 2), "wrong total")

case("correct")
case("no_barrier", barrier = False, expect = "race", match = "total")
case("relaxed_unlock", sem = "relaxed", expect = "race", match = "total")
