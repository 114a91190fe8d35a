// A one-shot all-reduce over peer-mapped memory: stage the input, meet, add up every rank's copy, and meet again.
#include <cuda/atomic>

#ifndef SCOPE
#define SCOPE cuda::thread_scope_system
#endif

constexpr int kMaxRanks = 8;

// Each rank's pad has a word for every block and every rank.
struct Pads {
    unsigned* of[kMaxRanks];
};

// Meets the block with this index on every rank. Thread i talks to rank i.
__device__ void meet(const Pads& pads, int rank, int ranks, unsigned stamp) {
    __syncthreads();
    if (threadIdx.x < ranks) {
        cuda::atomic_ref<unsigned, SCOPE> theirs(pads.of[threadIdx.x][blockIdx.x * kMaxRanks + rank]);
        cuda::atomic_ref<unsigned, SCOPE> mine(pads.of[rank][blockIdx.x * kMaxRanks + threadIdx.x]);
        theirs.store(stamp, cuda::memory_order_release);
        while (mine.load(cuda::memory_order_acquire) < stamp) {}
    }
    __syncthreads();
}

template <bool kMeetAgain>
__global__ void all_reduce(const float* in, float* out, float* const* staging, const __grid_constant__ Pads pads,
                           int rank, int ranks, unsigned round) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    staging[rank][i] = in[i];
    meet(pads, rank, ranks, 2 * round + 1);
    float sum = 0;
#pragma unroll 1
    for (int peer = 0; peer < ranks; peer++) sum += staging[peer][i];
    out[i] = sum;
    if (kMeetAgain) meet(pads, rank, ranks, 2 * round + 2);
}
