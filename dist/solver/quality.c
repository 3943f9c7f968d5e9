/* Measures how good a solution is. */
#include "dist/solver/quality.h"

#include "dist/comm/reduce.h"
#include "dist/ops/diagnosis.h"

#include <math.h>

Gauge gauge_create(Work *work, const Matrix *a, const void *weights)
{
    size_t size = scalar_size(a->type);
    Gauge gauge = {.a = a, .weights = weights, .rows = matrix_rows(work, a)};
    const Csr *csr = &gauge.rows.csr;

    gauge.x = a->pattern->halo_size > 0 ? work_alloc(work, csr->columns, size) : NULL;
    gauge.bound = work_alloc(work, csr->rows, size);
    gauge.chunks = work_alloc(work, csr->entries / RESIDUAL_CHUNK, sizeof(ExactSum));
    return gauge;
}

Quality gauge_residual(Work *work, const Gauge *gauge, const Vector *b, Norms b_norms, const Vector *x, const Vector *r)
{
    const Matrix *a = gauge->a;
    const Csr *csr = &gauge->rows.csr;
    const void *with_ghosts = x->dense.data;

    if (a->pattern->halo_size > 0) {
        work_copy(work, gauge->x, x->dense.data, x->layout->count, scalar_size(a->type));
        halo_fill(work, &a->pattern->halo, gauge->x, scalar_size(a->type));
        with_ghosts = gauge->x;
    }
    RUN_TYPED(work, a->type, residual_chunks, csr->entries / RESIDUAL_CHUNK, .a = *csr, .x = with_ghosts,
              .sums = gauge->chunks);
    RUN_TYPED(work, a->type, exact_residual, csr->rows, .a = *csr, .x = with_ghosts, .b = b->dense.data,
              .chunks = gauge->chunks, .r = r->dense.data, .bound = gauge->bound);
    return work_agree(work) ? gauge_measure(gauge, b_norms, r) : (Quality){0};
}

static double norm_from(Number square, double unit)
{
    return isnan(square.re) ? INFINITY : unit * sqrt(square.re);
}

Quality gauge_measure(const Gauge *gauge, Norms b_norms, const Vector *r)
{
    Group *group = r->layout->group;
    ResidualRows rows = {r->dense.data, gauge->bound, gauge->weights};
    double epsilon = scalar_epsilon(r->type);
    Number squares[4], extremes[2];

    REDUCE_TO_HOST(group, r->type, residual_norms, r->layout->count, 1, squares, .rows = rows, .unit = b_norms.sent,
                   .weighted_unit = b_norms.scaled);
    REDUCE_TO_HOST(group, r->type, residual_extremes, r->layout->count, 1, extremes, .rows = rows);
    return (Quality){
        .residual = {norm_from(squares[0], b_norms.sent), norm_from(squares[2], b_norms.scaled)},
        .rounding = {norm_from(squares[1], epsilon * b_norms.sent), norm_from(squares[3], epsilon * b_norms.scaled)},
        .backward_error = extremes[0].re,
        .largest_scaled = extremes[1].re,
    };
}

double relative_size(const Vector *d, const Vector *x, const void *units)
{
    Group *group = x->layout->group;
    Correction correction = {d->dense.data, x->dense.data, units};
    Number largest[4], squares[4];
    double ratio = 0;

    REDUCE_TO_HOST(group, x->type, correction_extremes, x->layout->count, 1, largest, .correction = correction);
    if (largest[0].re == 0)
        return 0;
    if (!(largest[3].re > 0 && largest[3].re < INFINITY && largest[2].re < INFINITY))
        return INFINITY;
    REDUCE_TO_HOST(group, x->type, correction_norms, x->layout->count, 1, squares, .correction = correction,
                   .size = largest[1].re, .size_in_units = largest[3].re);
    for (int i = 0; i < 4; i += 2)
        ratio = fmax(ratio, fmax(largest[i].re / largest[i + 1].re, sqrt(squares[i].re / squares[i + 1].re)));
    return ratio;
}

double largest_entry(const Vector *x)
{
    Number largest;

    REDUCE_TO_HOST(x->layout->group, x->type, largest_magnitude, x->layout->count, 1, &largest, .x = x->dense);
    return largest.re;
}
