/* The bodies of kernels/steps/vector.h. */
#ifndef KERNELS_STEPS_VECTOR_BODY_H
#define KERNELS_STEPS_VECTOR_BODY_H

#include "kernels/steps/element.h"
#include "kernels/steps/recurrences/all.h"
#include "kernels/steps/vector.h"

STEP void axpby_step(const struct axpby *a, int64_t i, int column)
{
    Scalar *y = column_of(a->y, column);
    Scalar sum = from_real(0);

    if (a->alpha.re != 0 || a->alpha.im != 0)
        sum = from_wide(make_wide(a->alpha.re, a->alpha.im) * load_any(a->x.data, a->x_type, column * a->x.stride + i));
    if (a->beta.re != 0 || a->beta.im != 0)
        sum = multiply_add(from_number(a->beta), y[i], sum);
    y[i] = sum;
}

STEP void convert_step(const struct convert *a, int64_t i, int column)
{
    column_of(a->y, column)[i] = from_wide(load_any(a->x.data, a->x_type, column * a->x.stride + i));
}

STEP void fill_step(const struct fill *a, int64_t i, int column)
{
    column_of(a->y, column)[i] = from_number(a->value);
}

STEP void conjugate_copy_step(const struct conjugate_copy *a, int64_t i, int column)
{
    column_of(a->y, column)[i] = conjugate(column_of(a->x, column)[i]);
}

STEP void scale_rows_step(const struct scale_rows *a, int64_t i, int column)
{
    column_of(a->y, column)[i] = ((const Scalar *)a->factors)[i] * column_of(a->x, column)[i];
}

STEP void dot_step(const struct dot *a, int64_t i, int column, Wide *sums)
{
    sums[0] += inner(column_of(a->x, column)[i], column_of(a->y, column)[i]);
}

STEP void largest_magnitude_step(const struct largest_magnitude *a, int64_t i, int column, double *maxima)
{
    double size = magnitude(column_of(a->x, column)[i]) * weight_at(a->weights, i);

    if (size > maxima[0])
        maxima[0] = size;
}

STEP void scaled_squares_step(const struct scaled_squares *a, int64_t i, int column, Wide *sums)
{
    sums[0] += wide_square(weighted(column_of(a->x, column)[i], weight_at(a->weights, i)) * a->scale);
}

STEP void find_non_finite_step(const struct find_non_finite *a, int64_t i, int column)
{
    if (!is_finite(column_of(a->x, column)[i]))
        atomic_minimum64(a->first, (uint64_t)(column * a->count + i));
}

STEP void halo_pack_step(const struct halo_pack *a, int64_t i, int column)
{
    ((Scalar *)a->packed)[i * a->columns + column] = column_of(a->x, column)[a->index[i]];
}

STEP void halo_unpack_step(const struct halo_unpack *a, int64_t i, int column)
{
    column_of(a->y, column)[i] = ((const Scalar *)a->packed)[i * a->columns + column];
}

STEP void deliver_results_step(const struct deliver_results *a, int64_t column)
{
    if (a->state && a->state[column].stop)
        return;
    for (int32_t s = 0; s < a->count; s++)
        a->to[column * a->stride + s] = a->results[column * a->count + s];
    if (a->state)
        recurrence_run(a->then, &a->state[column]);
}

#endif
