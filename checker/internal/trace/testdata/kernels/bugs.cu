// Kernels with one bug each, for the golden traces. After a change: nvcc -arch=sm_90 -rdc=true -lineinfo -ptx bugs.cu, and cut the
// folders from the .file lines.
#include "access.cuh"

extern "C" __device__ void nvshmem_int_put(int* dest, const int* source, size_t count, int pe);
extern "C" __device__ void nvshmem_int_p(int* dest, int value, int pe);
extern "C" __device__ void nvshmem_int_wait_until(int* word, int comparison, int value);
extern "C" __device__ int nvshmem_my_pe();

enum Form { VOLATILE, NO_BARRIER, NO_BARRIER_AFTER_WAIT, FENCED, WARPS_MEET };

template <Form kForm>
__device__ void publish(unsigned* ready) {
  if (kForm == WARPS_MEET && threadIdx.x / 8 == 1) __syncwarp(0xff00);
  if (kForm != NO_BARRIER) __syncthreads();
  if (threadIdx.x != 0) return;
  if (kForm == FENCED || kForm == WARPS_MEET) __threadfence();
  if (kForm == NO_BARRIER || kForm == NO_BARRIER_AFTER_WAIT) store_release(ready, 1);
  else store_volatile(ready, 1);
}

template <Form kForm>
__global__ void hand_over(float* data, unsigned* ready, float* out) {
  const int t = threadIdx.x;
  if (blockIdx.x == 0) {
    data[t] = t / 2.0f;
    publish<kForm>(ready);
    return;
  }
  if (t == 0) while (load_acquire(ready) != 1) {}
  if (kForm != NO_BARRIER_AFTER_WAIT) __syncthreads();
  if (t > 0) out[t] = data[blockDim.x - t];
}

template __global__ void hand_over<VOLATILE>(float*, unsigned*, float*);
template __global__ void hand_over<NO_BARRIER>(float*, unsigned*, float*);
template __global__ void hand_over<NO_BARRIER_AFTER_WAIT>(float*, unsigned*, float*);
template __global__ void hand_over<FENCED>(float*, unsigned*, float*);
template __global__ void hand_over<WARPS_MEET>(float*, unsigned*, float*);

__global__ void two_barriers() {
  if (threadIdx.x < 32) asm volatile("bar.sync 1;");
  else asm volatile("bar.sync 2;");
}

__global__ void count_too_high() {
  if (threadIdx.x < 32) asm volatile("bar.arrive 1, 96;");
  else if (threadIdx.x < 64) asm volatile("bar.sync 1, 96;");
}

__global__ void two_meetings(int* out) {
  if (threadIdx.x < 16) out[threadIdx.x] = __shfl_xor_sync(~0u, threadIdx.x, 1);
  else out[threadIdx.x] = __any_sync(~0u, threadIdx.x == 20);
}

__global__ void two_masks() {
  if (threadIdx.x < 8) __syncwarp(0xffff);
  else __syncwarp();
}

__global__ void waits_in_vain(unsigned* ready) {
  while (!__all_sync(~0u, threadIdx.x > 0 || load_acquire(ready) == 2)) {}
}

__global__ void endless(int* out, int stride) {
  int place = 1;
  while (place != 0) place = (place + stride) & 15;
  *out = place;
}

__global__ void follows(double** table, const int* index) { *table[index[threadIdx.x]] = 0.1; }

__global__ void wide_line(uint4* line) {
  if (blockIdx.x == 0) store_line(line, make_uint4(7, 1, 8, 1));
  else while (load_line(line).y != 2) {}
}

__global__ void put_then_flag(int* inbox, int* ready, int* out) {
  if (nvshmem_my_pe() == 0) {
    nvshmem_int_put(inbox + 2 * threadIdx.x, out + 2 * threadIdx.x, 2, 1);
    __syncthreads();
    if (threadIdx.x == 0) nvshmem_int_p(ready, 1, 1);
  } else {
    nvshmem_int_wait_until(ready, 0, 1);
    out[threadIdx.x] = inbox[2 * threadIdx.x];
  }
}

__global__ void copy_not_awaited(const int4* source, int4* out) {
  __shared__ int4 stage[32];
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(unsigned(__cvta_generic_to_shared(stage + threadIdx.x))), "l"(source + threadIdx.x) : "memory");
  asm volatile("cp.async.commit_group; cp.async.wait_group 1;" ::: "memory");
  __syncthreads();
  out[threadIdx.x] = stage[31 - threadIdx.x];
}

__global__ void many_laps(float* data, int laps) {
#pragma unroll 1
  for (int lap = 0; lap < laps; lap++) {
    const float neighbour = data[(threadIdx.x + 1) % blockDim.x];
    if (lap < laps - 1) __syncthreads();
    data[threadIdx.x] = neighbour + 1;
    __syncthreads();
  }
}
