/* The table of one scalar type, and its two summing kernels. */
#include "kernels/cpu/typed/kernels.h"

static void product_values(Work *work, const Csr *a, const Csr *b, const Csr *c)
{
    Scalar *restrict sums = work_zeros(work, b->columns, sizeof *sums), *c_values = c->values;
    const Scalar *a_values = a->values, *b_values = b->values;

    for (int32_t row = 0; sums && row < a->rows; row++) {
        for (int32_t p = a->start[row]; p < a->start[row + 1]; p++)
            for (int32_t q = b->start[a->column[p]], end = b->start[a->column[p] + 1]; q < end; q++)
                sums[b->column[q]] = multiply_add(a_values[p], b_values[q], sums[b->column[q]]);
        for (int32_t p = c->start[row]; p < c->start[row + 1]; p++) {
            c_values[p] = sums[c->column[p]];
            sums[c->column[p]] = 0;
        }
    }
    work_free(work, sums);
}

/* Sliced storage reads its inputs with strides that the hardware's prefetcher misses. This reaches the next slice. */
enum {
    SOURCES_AHEAD = 4096
};

static void gather_sum(Device *device, const GatherSum *arguments)
{
    const GatherSum g = *arguments;
    const Scalar *from = g.from, *add_to = g.add_to;
    Scalar *to = g.to;

    (void)device;
    for (int32_t i = 0; i < g.count; i++) {
        Scalar sum = 0;

        if (g.start[i] < g.sources - SOURCES_AHEAD)
            __builtin_prefetch(from + g.source[g.start[i] + SOURCES_AHEAD], 0, 2);
        for (int32_t p = g.start[i]; p < g.start[i + 1]; p++)
            sum += from[g.source[p]];
        to[i] = add_to ? add_to[i] + sum : sum;
        if (!is_finite(to[i]))
            atomic_minimum(g.first_non_finite, i);
    }
}

const Kernels TYPED_NAME(cpu_kernels) = {
    .steps = TYPED_NAME(cpu_steps),
    .multiply_slices = TYPED_NAME(cpu_multiply_slices),
    .multiply_runs = TYPED_NAME(cpu_multiply_runs),
    .product_values = product_values,
    .gather_sum = gather_sum,
};
