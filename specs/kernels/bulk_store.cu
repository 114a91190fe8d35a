// A block doubles tiles in shared memory, and sends each out with Hopper's copy engine.
constexpr int kTile = 64;

__device__ void start_store(int* to, const int* tile) {
    const unsigned from = __cvta_generic_to_shared(tile);
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(to), "r"(from), "n"(kTile * 4) : "memory");
    asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}

template <int kPending>
__device__ void wait_for_reads() {
    asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(kPending) : "memory");
}

template <int kPending>
__global__ void bulk_store(const int* in, int* out, int tiles, bool fence) {
    __shared__ __align__(16) int tile[kTile];
#pragma unroll 1
    for (int at = 0; at < tiles * kTile; at += kTile) {
        tile[threadIdx.x] = 2 * in[at + threadIdx.x];
        if (fence) asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
        __syncthreads();
        if (threadIdx.x == 0) {
            start_store(out + at, tile);
            wait_for_reads<kPending>();
        }
        __syncthreads();
    }
}
