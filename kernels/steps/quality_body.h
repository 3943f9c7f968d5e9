/* The bodies of kernels/steps/quality.h. */
#ifndef KERNELS_STEPS_QUALITY_BODY_H
#define KERNELS_STEPS_QUALITY_BODY_H

#include "kernels/steps/element.h"
#include "kernels/steps/quality.h"

/* sum[0] += value, and sum[1] collects what that loses to rounding, along with `lost`. */
STEP void add_exactly(double sum[2], double value, double lost)
{
    double total = sum[0] + value, added = total - sum[0];

    sum[1] += ((sum[0] - (total - added)) + (value - added)) + lost;
    sum[0] = total;
}

STEP void add_product_exactly(double sum[2], double a, double b)
{
    double product = a * b;

    add_exactly(sum, product, IS_SINGLE ? 0 : fma(a, b, -product));
}

STEP void subtract_entries(ExactSum *sum, const Csr *a, const Scalar *x, int32_t begin, int32_t end)
{
    for (int32_t p = begin; p < end; p++) {
        Scalar value = ((const Scalar *)a->values)[p], factor = x[a->column[p]];

        add_product_exactly(sum->re, -real_part(value), real_part(factor));
        if (IS_COMPLEX) {
            add_product_exactly(sum->re, imaginary_part(value), imaginary_part(factor));
            add_product_exactly(sum->im, -real_part(value), imaginary_part(factor));
            add_product_exactly(sum->im, -imaginary_part(value), real_part(factor));
        }
        sum->magnitudes += magnitude(value) * magnitude(factor);
    }
}

STEP void residual_chunks_step(const struct residual_chunks *a, int64_t i)
{
    int32_t begin = (int32_t)(i * RESIDUAL_CHUNK), row_end = lower_bound(a->a.start, 0, a->a.rows, begin + 1);
    ExactSum sum = {{0, 0}, {0, 0}, 0};

    if (a->a.start[row_end] < begin + RESIDUAL_CHUNK)
        return;
    subtract_entries(&sum, &a->a, (const Scalar *)a->x, begin, begin + RESIDUAL_CHUNK);
    a->sums[i] = sum;
}

STEP void exact_residual_step(const struct exact_residual *a, int64_t i)
{
    Scalar b = ((const Scalar *)a->b)[i];
    ExactSum sum = {{real_part(b), 0}, {imaginary_part(b), 0}, magnitude(b)};
    int32_t begin = a->a.start[i], end = a->a.start[i + 1];
    int32_t first_chunk = (begin + RESIDUAL_CHUNK - 1) / RESIDUAL_CHUNK, end_chunk = end / RESIDUAL_CHUNK;

    if (first_chunk < end_chunk) {
        subtract_entries(&sum, &a->a, (const Scalar *)a->x, begin, first_chunk * RESIDUAL_CHUNK);
        for (int32_t chunk = first_chunk; chunk < end_chunk; chunk++) {
            add_exactly(sum.re, a->chunks[chunk].re[0], a->chunks[chunk].re[1]);
            add_exactly(sum.im, a->chunks[chunk].im[0], a->chunks[chunk].im[1]);
            sum.magnitudes += a->chunks[chunk].magnitudes;
        }
        begin = end_chunk * RESIDUAL_CHUNK;
    }
    subtract_entries(&sum, &a->a, (const Scalar *)a->x, begin, end);
    ((Scalar *)a->r)[i] = from_wide(make_wide(sum.re[0] + sum.re[1], sum.im[0] + sum.im[1]));
    ((Scalar *)a->bound)[i] = from_real(sum.magnitudes);
}

STEP Wide square_of(double value)
{
    return make_wide(value * value, 0);
}

STEP void residual_norms_step(const struct residual_norms *a, int64_t i, int column, Wide *sums)
{
    double r = magnitude(((const Scalar *)a->rows.r)[i]), bound = real_part(((const Scalar *)a->rows.bound)[i]);
    double weight = weight_at(a->rows.weights, i);

    (void)column;
    sums[0] += square_of(r / a->unit);
    sums[1] += square_of(bound / a->unit);
    sums[2] += square_of(r * weight / a->weighted_unit);
    sums[3] += square_of(bound * weight / a->weighted_unit);
}

/* A NaN counts as infinity. */
STEP void raise_maximum(double *maximum, double value)
{
    if (!(value <= *maximum))
        *maximum = value < INFINITY ? value : INFINITY;
}

STEP void residual_extremes_step(const struct residual_extremes *a, int64_t i, int column, double *maxima)
{
    double r = magnitude(((const Scalar *)a->rows.r)[i]), bound = real_part(((const Scalar *)a->rows.bound)[i]);

    (void)column;
    raise_maximum(&maxima[0], bound > 0 ? r / bound : 0);
    raise_maximum(&maxima[1], r * weight_at(a->rows.weights, i));
}

STEP void correction_extremes_step(const struct correction_extremes *a, int64_t i, int column, double *maxima)
{
    double d = magnitude(((const Scalar *)a->correction.d)[i]), x = magnitude(((const Scalar *)a->correction.x)[i]);
    double unit = weight_at(a->correction.units, i);

    (void)column;
    if (unit == 0)
        return;
    raise_maximum(&maxima[0], d);
    raise_maximum(&maxima[1], x);
    raise_maximum(&maxima[2], d * unit);
    raise_maximum(&maxima[3], x * unit);
}

STEP void correction_norms_step(const struct correction_norms *a, int64_t i, int column, Wide *sums)
{
    double d = magnitude(((const Scalar *)a->correction.d)[i]), x = magnitude(((const Scalar *)a->correction.x)[i]);
    double unit = weight_at(a->correction.units, i);

    (void)column;
    if (unit == 0)
        return;
    sums[0] += square_of(d / a->size);
    sums[1] += square_of(x / a->size);
    sums[2] += square_of(d * unit / a->size_in_units);
    sums[3] += square_of(x * unit / a->size_in_units);
}

STEP void weigh_rows_step(const struct weigh_rows *a, int64_t i)
{
    double size = real_part(((const Scalar *)a->sizes)[i]);

    ((Scalar *)a->weights)[i] = from_real(size > 0 ? a->middle / size : 1);
}

#endif
