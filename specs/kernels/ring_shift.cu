// Each rank puts a row to the next, and then a signal. NVSHMEM does not keep the two in order unless it is asked to.
#include <nvshmem.h>
#include <nvshmemx.h>

__global__ void ring_shift(const int* row, int* inbox, uint64_t* arrived, int* out, bool fence) {
    const int next = (nvshmem_my_pe() + 1) % nvshmem_n_pes();
    nvshmemx_int_put_nbi_block(inbox, row, blockDim.x, next);
    if (threadIdx.x == 0) {
        if (fence) nvshmem_fence();
        nvshmemx_signal_op(arrived, 1, NVSHMEM_SIGNAL_SET, next);
        nvshmem_signal_wait_until(arrived, NVSHMEM_CMP_EQ, 1);
    }
    __syncthreads();
    out[threadIdx.x] = inbox[threadIdx.x];
}
