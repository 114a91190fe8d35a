"""Each program adds its row to one total under a lock, as the backward pass of a layer norm does."""

import triton
import triton.language as tl


@triton.jit
def unlock(lock: tl.tensor, SEM: tl.constexpr) -> None:
    tl.atomic_xchg(lock, 0, sem=SEM)


@triton.jit
def locked_sum(rows: tl.tensor, total: tl.tensor, lock: tl.tensor, WIDTH: tl.constexpr, BARRIER: tl.constexpr, SEM: tl.constexpr) -> None:
    columns = tl.arange(0, WIDTH)
    row = tl.load(rows + tl.program_id(0) * WIDTH + columns)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(total + columns, tl.load(total + columns) + row)
    if BARRIER:
        tl.debug_barrier()
    unlock(lock, SEM)
