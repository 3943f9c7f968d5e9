/* The second stage of every reduction: one block for each column adds the partial results in a fixed order, delivers
 * them, and runs the column's recurrence. */
#include "kernels/gpu/runtime.hpp"

#include "kernels/steps/recurrences/all.h"

namespace
{

constexpr int THREADS = 512, WAVES = THREADS / LANES, STATE_WORDS = sizeof(Coefficients) / sizeof(int64_t);
static_assert(STATE_WORDS <= THREADS, "each word of a state has a thread");

/* Thread t returns result t. */
template <bool MAXIMUM> __device__ Number total_of(const Partials &p, int column)
{
    __shared__ double wave_totals[2 * MAX_RESULTS][WAVES];
    int values = p.results * p.parts;
    Number result = {0, 0};

    for (int v = 0; v < values; v += 2) {
        const double *partials = p.partials + (int64_t)(column * values + v) * p.stride;
        double totals[2] = {0, 0};

#pragma unroll 4
        for (int i = threadIdx.x; i < p.count; i += THREADS) {
            totals[0] = combine<MAXIMUM>(totals[0], partials[i]);
            totals[1] = combine<MAXIMUM>(totals[1], v + 1 < values ? partials[p.stride + i] : 0);
        }
        for (int half = 0; half < 2; half++) {
            double total = combine_lanes<MAXIMUM>(totals[half]);

            if (threadIdx.x % LANES == 0)
                wave_totals[v + half][threadIdx.x / LANES] = total;
        }
    }
    __syncthreads();
    for (int wave = 0; threadIdx.x < p.results && wave < WAVES; wave++) {
        result.re = combine<MAXIMUM>(result.re, wave_totals[threadIdx.x * p.parts][wave]);
        result.im += p.parts == 2 ? wave_totals[threadIdx.x * 2 + 1][wave] : 0;
    }
    return result;
}

/* The time goes to waiting for memory, so the state is fetched beside the partial sums. One thread runs the recurrence
 * on a copy in shared memory, where each of its dependent reads is quick. */
__global__ __launch_bounds__(THREADS) void finish(Partials partials, Reduction reduction)
{
    __shared__ Coefficients copy;
    int column = blockIdx.x;
    int64_t *state = reduction.state ? (int64_t *)&reduction.state[column] : nullptr;
    Number *own = reduction.results + (int64_t)column * reduction.stride + threadIdx.x;
    bool holds_word = state && threadIdx.x < STATE_WORDS;

    await_previous_kernel();

    int64_t word = holds_word ? state[threadIdx.x] : 0;
    Number result = partials.maxima ? total_of<true>(partials, column) : total_of<false>(partials, column);

    if (holds_word)
        ((int64_t *)&copy)[threadIdx.x] = word;
    __syncthreads();
    if (state && copy.stop)
        return;
    if (threadIdx.x < partials.results) {
        uintptr_t offset = (uintptr_t)own - (uintptr_t)state;

        *(state && offset < sizeof copy ? (Number *)((char *)&copy + offset) : own) = result;
    }
    __syncthreads();
    if (state && threadIdx.x == 0)
        recurrence_run(reduction.then, &copy);
    __syncthreads();
    if (holds_word)
        state[threadIdx.x] = ((const int64_t *)&copy)[threadIdx.x];
}

} // namespace

void gpu_finish_reduction(Device *device, const Partials &partials, int columns, const Reduction &reduction)
{
    launch_chained(device, finish, columns, THREADS, partials, reduction);
}

void gpu_finish_dot(Device *device, int32_t columns, const Reduction *reduction)
{
    Dots *dots = gpu_dots(device);

    gpu_finish_reduction(device, {dots->partials, dots->count, DOT_CAPACITY, 1, std::max(dots->parts, 1), false},
                         columns, *reduction);
    dots->count = 0;
}
