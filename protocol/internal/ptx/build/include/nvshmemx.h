// NVSHMEM's extensions, as `verify --build` supplies them. Most _warp, _block and _on_stream forms are declared in
// nvshmem.h, beside the calls that they are forms of.
#pragma once
#include "nvshmem.h"

FENCEPOST_CALL void nvshmemx_signal_op(uint64_t* signal, uint64_t value, int op, int pe);
FENCEPOST_CALL void nvshmemx_barrier_all_warp();
FENCEPOST_CALL void nvshmemx_barrier_all_block();
FENCEPOST_CALL void nvshmemx_sync_all_warp();
FENCEPOST_CALL void nvshmemx_sync_all_block();
#define nvshmemx_sync_warp nvshmemx_team_sync_warp
#define nvshmemx_sync_block nvshmemx_team_sync_block
FENCEPOST_CALL void* nvshmemx_mc_ptr(nvshmem_team_t team, const void* address);
FENCEPOST_CALL void nvshmemx_vendor_get_version_info(int* major, int* minor, int* patch);
FENCEPOST_CALL int nvshmemx_double2_maxloc_reduce_block(nvshmem_team_t team, double2* to, const double2* from, size_t count);

// For the host alone.
enum { NVSHMEMX_INIT_WITH_MPI_COMM = 2, NVSHMEMX_INIT_WITH_SHMEM = 4, NVSHMEMX_INIT_WITH_UNIQUEID = 8 };
enum { NVSHMEM_STATUS_NOT_INITIALIZED, NVSHMEM_STATUS_IS_BOOTSTRAPPED, NVSHMEM_STATUS_IS_INITIALIZED };
enum { NVSHMEMX_SUCCESS };
typedef struct { char bytes[128]; } nvshmemx_uniqueid_t;
typedef struct { void* mpi_comm; } nvshmemx_init_attr_t;
#define NVSHMEMX_UNIQUEID_INITIALIZER {}
#define NVSHMEMX_INIT_ATTR_INITIALIZER {}

extern "C" {
int nvshmemx_init_attr(unsigned flags, nvshmemx_init_attr_t* attributes);
int nvshmemx_init_status();
int nvshmemx_get_uniqueid(nvshmemx_uniqueid_t* id);
int nvshmemx_set_attr_uniqueid_args(int rank, int ranks, const nvshmemx_uniqueid_t* id, nvshmemx_init_attr_t* attributes);
int nvshmemx_buffer_register(void* address, size_t bytes);
int nvshmemx_buffer_unregister(void* address);
int nvshmemx_collective_launch(const void* kernel, dim3 blocks, dim3 threads, void** arguments, size_t shared, cudaStream_t stream);
int nvshmemx_collective_launch_query_gridsize(const void* kernel, dim3 threads, void** arguments, size_t shared, int* blocks);
void nvshmemx_barrier_all_on_stream(cudaStream_t stream);
void nvshmemx_sync_all_on_stream(cudaStream_t stream);
void nvshmemx_quiet_on_stream(cudaStream_t stream);
void nvshmemx_signal_op_on_stream(uint64_t* signal, uint64_t value, int op, int pe, cudaStream_t stream);
void nvshmemx_signal_wait_until_on_stream(uint64_t* signal, int cmp, uint64_t value, cudaStream_t stream);
}
