/* The table of one scalar type, and the sums of an assembly. They use no atomics, so they repeat bit for bit. */
#include "kernels/gpu/typed/kernels.hpp"

namespace
{

constexpr int OUTPUTS = 2, LOADS = sizeof(Scalar) > 8 ? 4 : 6, STAGED = LOADS * BLOCK;

/* A block reads the inputs of its outputs into shared memory with independent loads, and then each thread adds up its
 * own. */
__global__ __launch_bounds__(BLOCK) void sum_gathered(GatherSum g)
{
    __shared__ Scalar staged[STAGED];
    int tile = blockIdx.x * (OUTPUTS * BLOCK), last = g.start[min(g.count, tile + OUTPUTS * BLOCK)];
    int begin[OUTPUTS], end[OUTPUTS];
    Scalar sum[OUTPUTS];

#pragma unroll
    for (int o = 0; o < OUTPUTS; o++) {
        int i = tile + o * BLOCK + threadIdx.x;

        begin[o] = g.start[min(i, g.count)];
        end[o] = g.start[min(i + 1, g.count)];
        sum[o] = from_real(0);
    }
    for (int base = g.start[tile]; base < last; base += STAGED) {
        int source[LOADS];

#pragma unroll
        for (int l = 0; l < LOADS; l++)
            source[l] =
                base + l * BLOCK + (int)threadIdx.x < last ? load_once(g.source + base + l * BLOCK + threadIdx.x) : -1;
#pragma unroll
        for (int l = 0; l < LOADS; l++)
            staged[l * BLOCK + threadIdx.x] = source[l] >= 0 ? ((const Scalar *)g.from)[source[l]] : from_real(0);
        __syncthreads();
#pragma unroll
        for (int o = 0; o < OUTPUTS; o++)
            for (int p = max(begin[o], base); p < min(end[o], base + STAGED); p++)
                sum[o] += staged[p - base];
        __syncthreads();
    }
#pragma unroll
    for (int o = 0; o < OUTPUTS; o++) {
        int i = tile + o * BLOCK + threadIdx.x;

        if (i >= g.count)
            return;

        Scalar total = g.add_to ? ((const Scalar *)g.add_to)[i] + sum[o] : sum[o];

        ((Scalar *)g.to)[i] = total;
        if (!is_finite(total))
            atomicMin(g.first_non_finite, i);
    }
}

void gather_sum(Device *device, const GatherSum *sum)
{
    if (sum->count)
        launch(device, sum_gathered, blocks_for(sum->count, OUTPUTS * BLOCK, INT32_MAX), *sum);
}

} // namespace

const Kernels *TYPED_NAME(gpu_kernels)()
{
    static const Kernels table = {TYPED_NAME(gpu_steps)(),
                                  TYPED_NAME(gpu_multiply_slices),
                                  TYPED_NAME(gpu_multiply_runs),
                                  TYPED_NAME(gpu_product_values),
                                  gather_sum,
                                  TYPED_NAME(gpu_run_fronts)};

    return &table;
}
