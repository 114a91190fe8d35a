// NVSHMEM's interface, as `verify --build` supplies it. Nothing is defined, so each call stays a call in the PTX, where
// Fencepost gives it its meaning. The host's functions are here only so that a file with host code in it compiles.
#pragma once
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <stddef.h>
#include <stdint.h>

#define NVSHMEM_MAJOR_VERSION 1
#define NVSHMEM_MINOR_VERSION 3
#define NVSHMEM_MAX_NAME_LEN 256

enum { NVSHMEM_CMP_EQ, NVSHMEM_CMP_NE, NVSHMEM_CMP_GT, NVSHMEM_CMP_LE, NVSHMEM_CMP_LT, NVSHMEM_CMP_GE };
enum { NVSHMEM_SIGNAL_SET = 9, NVSHMEM_SIGNAL_ADD = 10 };
enum { NVSHMEM_TEAM_INVALID = -1, NVSHMEM_TEAM_WORLD, NVSHMEM_TEAM_SHARED, NVSHMEMX_TEAM_NODE, NVSHMEMX_TEAM_SAME_MYPE_NODE };
enum { NVSHMEM_THREAD_SINGLE, NVSHMEM_THREAD_FUNNELED, NVSHMEM_THREAD_SERIALIZED, NVSHMEM_THREAD_MULTIPLE };

typedef int32_t nvshmem_team_t;
typedef struct { int num_contexts; } nvshmem_team_config_t;

#define FENCEPOST_CALL extern "C" __host__ __device__

// A list calls EACH with the word for a type in a function's name, and the type.
#define FENCEPOST_BITWISE_ATOMIC_TYPES(EACH) \
    EACH(uint, unsigned) EACH(ulong, unsigned long) EACH(ulonglong, unsigned long long) \
    EACH(int32, int32_t) EACH(int64, int64_t) EACH(uint32, uint32_t) EACH(uint64, uint64_t)
#define FENCEPOST_ATOMIC_TYPES(EACH) \
    FENCEPOST_BITWISE_ATOMIC_TYPES(EACH) \
    EACH(int, int) EACH(long, long) EACH(longlong, long long) EACH(size, size_t) EACH(ptrdiff, ptrdiff_t)
#define FENCEPOST_WAIT_TYPES(EACH) FENCEPOST_ATOMIC_TYPES(EACH) EACH(short, short) EACH(ushort, unsigned short)
#define FENCEPOST_INTEGER_TYPES(EACH) \
    FENCEPOST_WAIT_TYPES(EACH) EACH(char, char) EACH(schar, signed char) EACH(uchar, unsigned char) \
    EACH(int8, int8_t) EACH(int16, int16_t) EACH(uint8, uint8_t) EACH(uint16, uint16_t)
#define FENCEPOST_TYPES(EACH) \
    FENCEPOST_INTEGER_TYPES(EACH) EACH(half, __half) EACH(bfloat16, __nv_bfloat16) EACH(float, float) EACH(double, double)

// A call that a thread, a warp or a block can make, or that the host can put on a stream.
#define FENCEPOST_FORMS(R, name, ...) \
    FENCEPOST_CALL R nvshmem_##name(__VA_ARGS__); \
    FENCEPOST_CALL R nvshmemx_##name##_warp(__VA_ARGS__); \
    FENCEPOST_CALL R nvshmemx_##name##_block(__VA_ARGS__); \
    extern "C" R nvshmemx_##name##_on_stream(__VA_ARGS__, cudaStream_t stream);

// Puts and gets. Their names are like int_put, put32 and putmem.
#define FENCEPOST_TRANSFER(name, T, ...) \
    FENCEPOST_FORMS(void, name, T* to, const T* from, size_t count, __VA_ARGS__) \
    FENCEPOST_FORMS(void, name##_nbi, T* to, const T* from, size_t count, __VA_ARGS__)
#define FENCEPOST_TRANSFERS(put, get, T) \
    FENCEPOST_TRANSFER(put, T, int pe) \
    FENCEPOST_TRANSFER(get, T, int pe) \
    FENCEPOST_TRANSFER(put##_signal, T, uint64_t* signal, uint64_t value, int op, int pe)
#define FENCEPOST_STRIDED(name, T) \
    FENCEPOST_FORMS(void, name, T* to, const T* from, ptrdiff_t to_step, ptrdiff_t from_step, size_t count, int pe)
#define FENCEPOST_BY_SIZE(bits) \
    FENCEPOST_TRANSFERS(put##bits, get##bits, void) FENCEPOST_STRIDED(iput##bits, void) FENCEPOST_STRIDED(iget##bits, void)
#define FENCEPOST_BY_TYPE(type, T) \
    FENCEPOST_TRANSFERS(type##_put, type##_get, T) FENCEPOST_STRIDED(type##_iput, T) FENCEPOST_STRIDED(type##_iget, T) \
    FENCEPOST_CALL void nvshmem_##type##_p(T* to, T value, int pe); \
    FENCEPOST_CALL T nvshmem_##type##_g(const T* from, int pe); \
    extern "C" void nvshmemx_##type##_p_on_stream(T* to, T value, int pe, cudaStream_t stream); \
    extern "C" T nvshmemx_##type##_g_on_stream(const T* from, int pe, cudaStream_t stream);
FENCEPOST_TYPES(FENCEPOST_BY_TYPE)
FENCEPOST_BY_SIZE(8) FENCEPOST_BY_SIZE(16) FENCEPOST_BY_SIZE(32) FENCEPOST_BY_SIZE(64) FENCEPOST_BY_SIZE(128)
FENCEPOST_TRANSFERS(putmem, getmem, void)

// Atomics.
#define FENCEPOST_UPDATE(type, T, op) \
    FENCEPOST_CALL void nvshmem_##type##_atomic##op(T* word, T value, int pe); \
    FENCEPOST_CALL T nvshmem_##type##_atomic_fetch##op(T* word, T value, int pe);
#define FENCEPOST_EXCHANGES(type, T) \
    FENCEPOST_CALL T nvshmem_##type##_atomic_fetch(const T* word, int pe); \
    FENCEPOST_CALL void nvshmem_##type##_atomic_set(T* word, T value, int pe); \
    FENCEPOST_CALL T nvshmem_##type##_atomic_swap(T* word, T value, int pe);
#define FENCEPOST_COUNTERS(type, T) \
    FENCEPOST_EXCHANGES(type, T) FENCEPOST_UPDATE(type, T, _add) \
    FENCEPOST_CALL void nvshmem_##type##_atomic_inc(T* word, int pe); \
    FENCEPOST_CALL T nvshmem_##type##_atomic_fetch_inc(T* word, int pe); \
    FENCEPOST_CALL T nvshmem_##type##_atomic_compare_swap(T* word, T expected, T value, int pe);
#define FENCEPOST_BITS(type, T) FENCEPOST_UPDATE(type, T, _and) FENCEPOST_UPDATE(type, T, _or) FENCEPOST_UPDATE(type, T, _xor)
FENCEPOST_WAIT_TYPES(FENCEPOST_COUNTERS)
FENCEPOST_BITWISE_ATOMIC_TYPES(FENCEPOST_BITS)
FENCEPOST_EXCHANGES(float, float)
FENCEPOST_EXCHANGES(double, double)

// Waits and tests. The _vector forms have a value for each word.
#define FENCEPOST_OVER_MANY(R, name, T, ...) \
    FENCEPOST_CALL R nvshmem_##name(T* words, __VA_ARGS__, const int* skip, int cmp, T value); \
    FENCEPOST_CALL R nvshmem_##name##_vector(T* words, __VA_ARGS__, const int* skip, int cmp, T* values);
#define FENCEPOST_COMPARISONS(R, name, T) \
    FENCEPOST_CALL R nvshmem_##name(T* word, int cmp, T value); \
    FENCEPOST_OVER_MANY(R, name##_all, T, size_t count) \
    FENCEPOST_OVER_MANY(size_t, name##_any, T, size_t count) \
    FENCEPOST_OVER_MANY(size_t, name##_some, T, size_t count, size_t* found)
#define FENCEPOST_WAITS(type, T) \
    FENCEPOST_COMPARISONS(void, type##_wait_until, T) FENCEPOST_COMPARISONS(int, type##_test, T) \
    extern "C" void nvshmemx_##type##_wait_until_on_stream(T* word, int cmp, T value, cudaStream_t stream);
FENCEPOST_WAIT_TYPES(FENCEPOST_WAITS)
FENCEPOST_CALL uint64_t nvshmem_signal_wait_until(uint64_t* signal, int cmp, uint64_t value);
FENCEPOST_CALL uint64_t nvshmem_signal_fetch(uint64_t* signal);

// Ordering and barriers.
FENCEPOST_CALL void nvshmem_fence();
FENCEPOST_CALL void nvshmem_quiet();
FENCEPOST_CALL void nvshmem_barrier_all();
FENCEPOST_CALL void nvshmem_sync_all();
FENCEPOST_FORMS(int, barrier, nvshmem_team_t team)
FENCEPOST_FORMS(int, team_sync, nvshmem_team_t team)
#define nvshmem_sync nvshmem_team_sync

// Collectives.
#define FENCEPOST_COLLECTIVE(name, T) FENCEPOST_FORMS(int, name, nvshmem_team_t team, T* to, const T* from, size_t count)
#define FENCEPOST_MOVES(alltoall, fcollect, broadcast, T) \
    FENCEPOST_COLLECTIVE(alltoall, T) FENCEPOST_COLLECTIVE(fcollect, T) \
    FENCEPOST_FORMS(int, broadcast, nvshmem_team_t team, T* to, const T* from, size_t count, int root)
#define FENCEPOST_REDUCTION(name, T) FENCEPOST_COLLECTIVE(name##_reduce, T) FENCEPOST_COLLECTIVE(name##_reducescatter, T)
#define FENCEPOST_COLLECTIVES(type, T) \
    FENCEPOST_MOVES(type##_alltoall, type##_fcollect, type##_broadcast, T) \
    FENCEPOST_REDUCTION(type##_sum, T) FENCEPOST_REDUCTION(type##_prod, T) \
    FENCEPOST_REDUCTION(type##_min, T) FENCEPOST_REDUCTION(type##_max, T)
#define FENCEPOST_BIT_REDUCTIONS(type, T) \
    FENCEPOST_REDUCTION(type##_and, T) FENCEPOST_REDUCTION(type##_or, T) FENCEPOST_REDUCTION(type##_xor, T)
FENCEPOST_TYPES(FENCEPOST_COLLECTIVES)
FENCEPOST_INTEGER_TYPES(FENCEPOST_BIT_REDUCTIONS)
FENCEPOST_MOVES(alltoallmem, fcollectmem, broadcastmem, void)

// Ranks, teams and addresses.
FENCEPOST_CALL int nvshmem_my_pe();
FENCEPOST_CALL int nvshmem_n_pes();
FENCEPOST_CALL int nvshmem_team_my_pe(nvshmem_team_t team);
FENCEPOST_CALL int nvshmem_team_n_pes(nvshmem_team_t team);
FENCEPOST_CALL int nvshmem_team_translate_pe(nvshmem_team_t from, int pe, nvshmem_team_t to);
FENCEPOST_CALL void* nvshmem_ptr(const void* address, int pe);
FENCEPOST_CALL void nvshmem_info_get_name(char* name);
FENCEPOST_CALL void nvshmem_info_get_version(int* major, int* minor);
FENCEPOST_CALL void nvshmem_global_exit(int status);

// For the host alone.
extern "C" {
void nvshmem_init();
int nvshmem_init_thread(int wanted, int* given);
void nvshmem_query_thread(int* given);
void nvshmem_finalize();
void* nvshmem_malloc(size_t bytes);
void* nvshmem_calloc(size_t count, size_t bytes);
void* nvshmem_align(size_t alignment, size_t bytes);
void nvshmem_free(void* address);
int nvshmem_team_split_strided(nvshmem_team_t parent, int first, int step, int size, const nvshmem_team_config_t* config,
                               long mask, nvshmem_team_t* team);
int nvshmem_team_split_2d(nvshmem_team_t parent, int width, const nvshmem_team_config_t* x_config, long x_mask,
                          nvshmem_team_t* x_team, const nvshmem_team_config_t* y_config, long y_mask, nvshmem_team_t* y_team);
void nvshmem_team_get_config(nvshmem_team_t team, nvshmem_team_config_t* config);
void nvshmem_team_destroy(nvshmem_team_t team);
}

#include "nvshmemx.h"
