/* The table of one scalar type, and its two summing kernels. */
#include "kernels/cpu/typed/kernels.h"

static void product_values(Work *work, const Csr *a, const Csr *b, const Csr *c)
{
    Scalar *restrict sums = work_zeros(work, b->columns, sizeof *sums), *c_values = c->values;
    const Scalar *a_values = a->values, *b_values = b->values;
    Pause *pause = &work->device->pause;

    for (int32_t row = 0; row < a->rows && sums && work_goes_on(work); row++) {
        for (int32_t p = a->start[row]; p < a->start[row + 1]; p++) {
            int32_t begin = b->start[a->column[p]], end = b->start[a->column[p] + 1];

            for (int32_t q = begin; q < end; q++)
                sums[b->column[q]] = multiply_add(a_values[p], b_values[q], sums[b->column[q]]);
            pause_after(pause, 1 + end - begin);
        }
        pause_after(pause, 1);
        for (int32_t p = c->start[row]; p < c->start[row + 1]; p++) {
            c_values[p] = sums[c->column[p]];
            sums[c->column[p]] = 0;
        }
    }
    work_free(work, sums);
}

enum {
    GATHER_BLOCK = 32,
    SOURCES_AHEAD = 1024,
    STREAM_AHEAD = 4096
};

/* Sliced storage reads its inputs with strides that the hardware's prefetcher misses, so two prefetches run ahead. One
 * follows the sources. The other reads the inputs in order, just past the farthest source so far: inputs tend to come
 * roughly in the order of their rows, and memory is quickest when read straight through. */
static void gather_sum(Device *device, const GatherSum *arguments)
{
    const GatherSum g = *arguments;
    const Scalar *from = g.from, *add_to = g.add_to;
    Scalar *to = g.to;
    int64_t lead = 0;

    for (int64_t i = 0, p = g.start[0]; i < g.count;) {
        int64_t end = i + GATHER_BLOCK < g.count ? i + GATHER_BLOCK : g.count;
        bool prefetches = g.start[end] < g.sources - SOURCES_AHEAD;

        pause_after(&device->pause, end - i + g.start[end] - p);
        if (prefetches && g.source[p + SOURCES_AHEAD] - p > lead)
            lead = g.source[p + SOURCES_AHEAD] - p;
        for (; i < end; i++) {
            Scalar sum = 0;

            if (prefetches) {
                __builtin_prefetch(from + lead + STREAM_AHEAD + p, 0, 2);
                __builtin_prefetch(from + g.source[p + SOURCES_AHEAD]);
            }
            for (; p < g.start[i + 1]; p++)
                sum += from[g.source[p]];
            to[i] = add_to ? add_to[i] + sum : sum;
            if (__builtin_expect(!is_finite(to[i]), 0))
                atomic_minimum(g.first_non_finite, (int32_t)i);
        }
    }
}

const Kernels TYPED_NAME(cpu_kernels) = {
    .steps = TYPED_NAME(cpu_steps),
    .multiply_slices = TYPED_NAME(cpu_multiply_slices),
    .multiply_runs = TYPED_NAME(cpu_multiply_runs),
    .product_values = product_values,
    .gather_sum = gather_sum,
    .run_fronts = TYPED_NAME(cpu_run_fronts),
};
