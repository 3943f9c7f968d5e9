/* The kernels that run steps. Columns are the grid's first dimension, so the blocks that read the same stretch of an
 * array that all columns share run together, and it comes from memory once. */
#include "kernels/gpu/aside.hpp"
#include "kernels/gpu/typed/kernels.hpp"

#include "kernels/steps/all_bodies.h"

namespace
{

template <class Arguments, void body(const Arguments *, int64_t)>
__global__ __launch_bounds__(BLOCK) void each_element(const GRID_CONSTANT Arguments arguments, int64_t count)
{
    await_previous_kernel();
    for (int64_t i = blockIdx.x * (int64_t)blockDim.x + threadIdx.x; i < count; i += (int64_t)gridDim.x * blockDim.x)
        body(&arguments, i);
}

template <class Arguments, void body(const Arguments *, int64_t, int)>
__global__ __launch_bounds__(BLOCK) void each_in_columns(const GRID_CONSTANT Arguments arguments, int64_t count,
                                                         const Coefficients *state)
{
    await_previous_kernel();
    if (state && state[blockIdx.x].stop)
        return;
    for (int64_t i = blockIdx.y * BLOCK + threadIdx.x; i < count; i += gridDim.y * BLOCK)
        body(&arguments, i, blockIdx.x);
}

template <class Result> __device__ double part_of(const Result *results, int value)
{
    if constexpr (sizeof(Result) == sizeof(double))
        return results[value];
    else
        return value % 2 ? wide_imaginary(results[value / 2]) : wide_real(results[value / 2]);
}

template <class Arguments, class Result, void body(const Arguments *, int64_t, int, Result *), int RESULTS,
          bool MAXIMUM>
__global__ __launch_bounds__(BLOCK) void reduce_columns(const GRID_CONSTANT Arguments arguments, int64_t count,
                                                        const Coefficients *state, int first_column, double *partials)
{
    constexpr int VALUES = RESULTS * sizeof(Result) / sizeof(double);
    __shared__ double wave_totals[VALUES][BLOCK / LANES];
    int column = first_column + blockIdx.x;
    Result own[RESULTS] = {};

    await_previous_kernel();
    if (state && state[column].stop)
        return;
    for (int64_t i = blockIdx.y * BLOCK + threadIdx.x; i < count; i += gridDim.y * BLOCK)
        body(&arguments, i, column, own);
#pragma unroll
    for (int v = 0; v < VALUES; v++) {
        double total = combine_lanes<MAXIMUM>(part_of(own, v));

        if (threadIdx.x % LANES == 0)
            wave_totals[v][threadIdx.x / LANES] = total;
    }
    __syncthreads();
    if (threadIdx.x < VALUES) {
        double total = 0;

        for (int wave = 0; wave < BLOCK / LANES; wave++)
            total = combine<MAXIMUM>(total, wave_totals[threadIdx.x][wave]);
        partials[(blockIdx.x * VALUES + threadIdx.x) * gridDim.y + blockIdx.y] = total;
    }
}

/* Few elements run in small blocks, which spread over more of the device. */
template <class Arguments, void body(const Arguments *, int64_t)>
void launch_elements(Device *device, const Launch *l, const void *arguments)
{
    int threads = l->count < 1 << 16 ? 64 : BLOCK;

    launch_aside_if(device->pause.has_long_rows, device, [&] {
        launch_chained(device, each_element<Arguments, body>, blocks_for(l->count, threads), threads,
                       *(const Arguments *)arguments, l->count);
    });
}

template <class Arguments, void body(const Arguments *, int64_t, int)>
void launch_columns(Device *device, const Launch *l, const void *arguments)
{
    launch_chained(device, each_in_columns<Arguments, body>,
                   dim3(l->columns, blocks_for(l->count, BLOCK, REDUCING_BLOCKS)), BLOCK, *(const Arguments *)arguments,
                   l->count, l->reduction.state);
}

template <class Arguments, class Result, void body(const Arguments *, int64_t, int, Result *), int RESULTS,
          bool MAXIMUM>
void launch_reduction(Device *device, const Launch *l, const void *arguments)
{
    constexpr int parts = sizeof(Result) / sizeof(double);
    double *partials = gpu_of(device)->partials;
    int blocks = blocks_for(l->count, BLOCK, REDUCING_BLOCKS / 4), most = PARTIAL_COUNT / (blocks * RESULTS * parts);

    for (int first = 0; first < l->columns; first += most) {
        int columns = std::min(most, l->columns - first);
        Reduction part = l->reduction;

        part.results += (int64_t)first * part.stride;
        part.state = part.state ? part.state + first : nullptr;
        launch_chained(device, reduce_columns<Arguments, Result, body, RESULTS, MAXIMUM>, dim3(columns, blocks), BLOCK,
                       *(const Arguments *)arguments, l->count, l->reduction.state, first, partials);
        gpu_finish_reduction(device, {partials, blocks, blocks, RESULTS, parts, MAXIMUM}, columns, part);
    }
}

} // namespace

#define ELEMENT_ROW(name) launch_elements<struct name, name##_step>,
#define COLUMN_ROW(name) launch_columns<struct name, name##_step>,
#define SUM_ROW(name, results) launch_reduction<struct name, Wide, name##_step, results, false>,
#define MAXIMUM_ROW(name, results) launch_reduction<struct name, double, name##_step, results, true>,
#if SCALAR_ID == 0
#define INDEX_ROW ELEMENT_ROW
#else
#define INDEX_ROW(name) nullptr,
#endif

StepFunction *const *TYPED_NAME(gpu_steps)()
{
    static StepFunction *const table[] = {ALL_STEPS(INDEX_ROW, ELEMENT_ROW, COLUMN_ROW, SUM_ROW, MAXIMUM_ROW)};

    return table;
}
