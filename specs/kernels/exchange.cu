// Each of two GPUs writes to the other's inbox, raises its flag, and waits for its own.
__global__ void exchange(int* peer_inbox, int* peer_flag, int* inbox, int* flag, int* out) {
    peer_inbox[threadIdx.x] = 7;
    __syncthreads();
    if (threadIdx.x == 0) {
        atomicExch_system(peer_flag, 1);
        while (atomicAdd_system(flag, 0) == 0) {}
        __threadfence_system();
    }
    __syncthreads();
    out[threadIdx.x] = inbox[threadIdx.x];
}
