/* Measures how good a solution is. */
#include "dist/solver/quality.h"

#include "dist/comm/reduce.h"
#include "dist/linear/multiply.h"
#include "dist/ops/diagnosis.h"

#include <math.h>

Gauge gauge_create(Work *work, const Matrix *a, const void *weights)
{
    return (Gauge){a, weights, .bound = work_alloc(work, a->pattern->row_layout->count, scalar_size(a->type))};
}

static void take_plain_residual(Work *work, Gauge *gauge, const Vector *b, const Vector *x, const Vector *r)
{
    const Matrix *a = gauge->a;
    Vector bound = {r->layout, r->type, 1, {gauge->bound, 0}};

    if (!gauge->magnitudes.pattern) {
        gauge->magnitudes = (Matrix){.pattern = a->pattern, .type = a->type};
        gauge->magnitudes.values = work_alloc(work, a->pattern->stored, scalar_size(a->type));
        gauge->sizes = vector_temporary(work, x->layout, x->type, 1);
        if (work_ok(work))
            RUN_COLUMNS(work->device, a->type, take_magnitudes, a->pattern->stored, 1, NULL,
                        .y = {gauge->magnitudes.values, 0}, .x = {a->values, 0});
    }
    if (!work_agree(work))
        return;
    RUN_COLUMNS(work->device, a->type, take_magnitudes, x->layout->count, 1, NULL, .y = gauge->sizes.dense,
                .x = x->dense);
    RUN_COLUMNS(work->device, a->type, take_magnitudes, b->layout->count, 1, NULL, .y = bound.dense, .x = b->dense);
    matrix_apply_fused(
        &gauge->magnitudes,
        &(Multiply){
            .columns = 1, .y = bound.dense, .x = gauge->sizes.dense, .z = bound.dense, .alpha = {1, 0}, .beta = {1, 0}},
        NULL);
    matrix_residual(a, x, b, r);
}

static void take_exact_residual(Work *work, Gauge *gauge, const Vector *b, const Vector *x, const Vector *r)
{
    const Matrix *a = gauge->a;
    const Csr *csr = &gauge->rows.csr;
    size_t size = scalar_size(a->type);
    const void *with_ghosts = x->dense.data;

    if (!gauge->chunks) {
        gauge->rows = matrix_rows(work, a);
        gauge->x = a->pattern->halo_size > 0 ? work_alloc(work, csr->columns, size) : NULL;
        gauge->chunks = work_alloc(work, 1 + csr->entries / RESIDUAL_CHUNK, sizeof(ExactSum));
    }
    if (a->pattern->halo_size > 0) {
        work_copy(work, gauge->x, x->dense.data, x->layout->count, size);
        halo_fill(work, &a->pattern->halo, gauge->x, size);
        with_ghosts = gauge->x;
    }
    RUN_TYPED(work, a->type, residual_chunks, csr->entries / RESIDUAL_CHUNK, .a = *csr, .x = with_ghosts,
              .sums = gauge->chunks);
    RUN_TYPED(work, a->type, exact_residual, csr->rows, .a = *csr, .x = with_ghosts, .b = b->dense.data,
              .chunks = gauge->chunks, .r = r->dense.data, .bound = gauge->bound);
    work_agree(work);
}

Quality gauge_residual(Work *work, Gauge *gauge, const Vector *b, Norms b_norms, const Vector *x, const Vector *r,
                       bool exact)
{
    if (!exact) {
        take_plain_residual(work, gauge, b, x, r);

        Quality quality = work_ok(work) ? gauge_measure(gauge, b_norms, r) : (Quality){0};

        if (quality.residual.sent > 10 * quality.rounding.sent
            && quality.residual.scaled > 10 * quality.rounding.scaled)
            return quality;
    }
    take_exact_residual(work, gauge, b, x, r);
    return work_ok(work) ? gauge_measure(gauge, b_norms, r) : (Quality){0};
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
