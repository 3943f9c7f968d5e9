/* The second stage of every reduction: one block for each column adds the partial results in a fixed order, delivers
 * them, and runs the column's program. */
#include "kernels/gpu/runtime.hpp"

#include "kernels/steps/program_body.h"

namespace
{

constexpr int THREADS = 512, WAVES = THREADS / LANES, STATE_WORDS = sizeof(Coefficients) / sizeof(int64_t);

template <bool MAXIMUM> __device__ void deliver(const Partials &p, int column, Number *results)
{
    __shared__ double wave_totals[2 * MAX_RESULTS][WAVES];
    int values = p.results * p.parts;

    for (int v = 0; v < values; v++) {
        const double *partials = p.partials + (int64_t)(column * values + v) * p.stride;
        double total = 0;

#pragma unroll 8
        for (int i = threadIdx.x; i < p.count; i += THREADS)
            total = combine<MAXIMUM>(total, partials[i]);
        total = combine_lanes<MAXIMUM>(total);
        if (threadIdx.x % LANES == 0)
            wave_totals[v][threadIdx.x / LANES] = total;
    }
    __syncthreads();
    if (threadIdx.x >= p.results)
        return;

    Number result = {0, 0};

    for (int wave = 0; wave < WAVES; wave++) {
        result.re = combine<MAXIMUM>(result.re, wave_totals[threadIdx.x * p.parts][wave]);
        result.im += p.parts == 2 ? wave_totals[threadIdx.x * 2 + 1][wave] : 0;
    }
    results[threadIdx.x] = result;
}

/* One thread runs the program, on a copy in shared memory, where each of its dependent reads is quick. */
__device__ void run_program(const Program &program, Coefficients *state)
{
    __shared__ Coefficients copy;

    __syncthreads();
    for (int i = threadIdx.x; i < STATE_WORDS; i += THREADS)
        ((int64_t *)&copy)[i] = ((const int64_t *)state)[i];
    __syncthreads();
    if (threadIdx.x == 0)
        program_run(&program, &copy);
    __syncthreads();
    for (int i = threadIdx.x; i < STATE_WORDS; i += THREADS)
        ((int64_t *)state)[i] = ((const int64_t *)&copy)[i];
}

__global__ __launch_bounds__(THREADS) void finish(Partials partials, Reduction reduction,
                                                  const GRID_CONSTANT Program program)
{
    int column = blockIdx.x;
    Number *results = reduction.results + (int64_t)column * reduction.stride;

    if (reduction.state && reduction.state[column].stop)
        return;
    if (partials.maxima)
        deliver<true>(partials, column, results);
    else
        deliver<false>(partials, column, results);
    if (reduction.state && program.instructions[0].opcode != DO_END)
        run_program(program, &reduction.state[column]);
}

} // namespace

void gpu_finish_reduction(Device *device, const Partials &partials, int columns, const Reduction &reduction)
{
    launch_with(device, finish, columns, THREADS, 0, partials, reduction,
                reduction.program ? *reduction.program : Program{});
}

void gpu_finish_dot(Device *device, int32_t columns, const Reduction *reduction)
{
    Gpu *gpu = gpu_of(device);

    gpu_finish_reduction(device,
                         {gpu->dot_partials, gpu->dot_count, DOT_CAPACITY, 1, std::max(gpu->dot_parts, 1), false},
                         columns, *reduction);
    gpu->dot_count = 0;
}
