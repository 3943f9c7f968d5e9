/* What the GPU back end's files share. Files in typed/ are compiled once for each scalar type. */
#ifndef KERNELS_GPU_RUNTIME_HPP
#define KERNELS_GPU_RUNTIME_HPP

#include <algorithm>
#include <cmath>
#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "kernels/gpu/vendor.hpp"

extern "C" {
#include "kernels/backend.h"
}

/* LANES threads cooperate through shuffles. That is a whole wavefront on some GPUs and half of one on others. */
constexpr int BLOCK = 256, LANES = 32;

/* A reducing launch has at most REDUCING_BLOCKS blocks for each column, and each leaves one partial sum of each value.
 * The dot product of one multiply comes from up to DOT_LAUNCHES launches. */
constexpr int REDUCING_BLOCKS = 1 << 14, DOT_LAUNCHES = 6, DOT_CAPACITY = DOT_LAUNCHES * REDUCING_BLOCKS;
constexpr int PARTIAL_COUNT = 2 * MULTIPLY_COLUMNS * DOT_CAPACITY;

constexpr int MAX_PINNED_RANGES = 256;

struct PinnedRange {
    char *begin;
    size_t size;
};

/* The dot product of the multiply that a lane has under way. */
struct Dots {
    double *partials; /* PARTIAL_COUNT of them */
    int count, parts; /* partial sums so far; 2 parts if they are complex */
};

/* See kernels/gpu/aside.hpp. Both are made on first use. */
struct Aside {
    hipStream_t stream;
    hipsparseHandle_t sparse;
};

/* The lower number goes first. */
constexpr int MAIN_PRIORITY = -1, ASIDE_PRIORITY = 0;

/* All work is on one stream, unless it goes aside. */
struct Gpu {
    int number;
    hipStream_t stream;
    bool chains; /* a kernel may start while the one before it ends */
    unsigned multiprocessors;
    size_t spare_shared_bytes; /* that one block on a multiprocessor may take without starving the first cache */
    hipsparseHandle_t sparse;  /* made on first use, by gpu_sparse() */
    hipEvent_t downloaded;

    char *staging[2]; /* pinned, for copies from and to pageable memory */
    hipEvent_t staging_free[2];
    PinnedRange pinned[MAX_PINNED_RANGES];

    double *partials; /* PARTIAL_COUNT of them */
    Dots dots[LANE_COUNT];
    Aside asides[LANE_COUNT];
};

inline Gpu *gpu_of(const Device *device)
{
    return static_cast<Gpu *>(device->state);
}

inline Dots *gpu_dots(const Device *device)
{
    return &gpu_of(device)->dots[device->pause.lane];
}

void gpu_check(hipError_t status, const char *call);
void gpu_check(hipsparseStatus_t status, const char *call);
#define GPU_CHECK(call) gpu_check(call, #call)

/* NULL, and the Work fails, if there is no memory for the library. */
hipsparseHandle_t gpu_sparse(Work *work);
hipDataType gpu_data_type(ScalarType type);

inline int blocks_for(int64_t count, int per_block, int most = 1 << 22)
{
    return (int)std::max<int64_t>(1, std::min<int64_t>((count + per_block - 1) / per_block, most));
}

/* A block for every `per_block` items, however many. HIP takes fewer than 2^32 threads in one dimension, so they may
 * spill into a second. The kernel numbers them with block_number(), and there may be some to spare. */
inline dim3 grid_for(int64_t count, int per_block)
{
    int across = blocks_for(count, per_block);

    return dim3(across, blocks_for(count, across * per_block));
}

__device__ inline int64_t block_number()
{
    return (int64_t)blockIdx.y * gridDim.x + blockIdx.x;
}

struct Grid {
    dim3 blocks;
    int threads;
    size_t shared_bytes;
    bool chained; /* hides the gap between short kernels; the kernel must begin with await_previous_kernel() */
};

template <class Kernel, class... Arguments>
void launch_with(Device *device, Kernel kernel, Grid grid, const Arguments &...arguments)
{
    const Gpu *gpu = gpu_of(device);

    start_kernel(kernel, grid.blocks, grid.threads, grid.shared_bytes, gpu->stream, grid.chained && gpu->chains,
                 arguments...);
    gpu_check(hipGetLastError(), "a kernel launch");
}

template <class Kernel, class... Arguments>
void launch_chained(Device *device, Kernel kernel, dim3 blocks, int threads, const Arguments &...arguments)
{
    launch_with(device, kernel, {blocks, threads, 0, true}, arguments...);
}

template <class Kernel, class... Arguments>
void launch(Device *device, Kernel kernel, dim3 blocks, const Arguments &...arguments)
{
    launch_with(device, kernel, {blocks, BLOCK, 0, false}, arguments...);
}

template <bool MAXIMUM> __device__ inline double combine(double a, double b)
{
    return !MAXIMUM ? a + b : b > a || b != b ? b : a;
}

template <bool MAXIMUM> __device__ inline double combine_lanes(double value)
{
    for (int bits = LANES / 2; bits; bits /= 2)
        value = combine<MAXIMUM>(value, shuffle_xor(value, bits, LANES));
    return value;
}

/* Value v of column c has `count` partial results, from partials[(c * results * parts + v) * stride] on. */
struct Partials {
    const double *partials;
    int count, stride;
    int results, parts;
    bool maxima;
};

void gpu_finish_reduction(Device *device, const Partials &partials, int columns, const Reduction &reduction);
void gpu_finish_dot(Device *device, int32_t columns, const Reduction *reduction);
int64_t gpu_scan(Work *work, int32_t *counts, int64_t count);
void gpu_sort(Work *work, void **keys, size_t key_size, int32_t **values, int64_t count, int bits);
void gpu_product_pattern(Work *work, const Csr *a, const Csr *b, Csr *c);
Status gpu_export_memory(Device *device, Exported *exported, int *file, Error *err);
void gpu_release_exported(Device *device, Exported *exported);
const VendorMultiply *gpu_vendor_multiply();
const VendorFactorization *gpu_vendor_factorization();

/* TYPED_NAME(name) is name_0 to name_3, by ScalarType. */
#define PASTE(name, id) name##_##id
#define NAME_FOR(name, id) PASTE(name, id)
#define TYPED_NAME(name) NAME_FOR(name, SCALAR_ID)

const Kernels *gpu_kernels_0(), *gpu_kernels_1(), *gpu_kernels_2(), *gpu_kernels_3();

#endif
