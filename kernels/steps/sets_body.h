/* The bodies of kernels/steps/sets.h. */
#ifndef KERNELS_STEPS_SETS_BODY_H
#define KERNELS_STEPS_SETS_BODY_H

#include "kernels/steps/quality_body.h"
#include "kernels/steps/sets.h"

STEP void assemble_sets_step(const struct assemble_sets *a, int64_t i, int column)
{
    const Scalar *given = column_of(a->given, column);
    Scalar sum = from_real(0);

    for (int32_t p = a->start[a->position[i]]; p < a->start[a->position[i] + 1]; p++) {
        int32_t own = a->source[p] - a->first;

        sum = sum + (own >= 0 && own < a->count ? given[own] : ((const Scalar *)a->others)[a->source[p]]);
    }
    column_of(a->to, column)[i] = sum;
}

STEP void reorder_sets_step(const struct reorder_sets *a, int64_t i, int column)
{
    Scalar value = column_of(a->from, column)[a->index[i]];

    column_of(a->to, column)[i] = a->conjugates ? conjugate(value) : value;
}

STEP void mirror_sets_step(const struct mirror_sets *a, int64_t i, int column, double *maxima)
{
    const Scalar *values = column_of(a->values, column);
    const int32_t *start = a->pattern.start + a->pattern.column[i];
    int32_t place = find_sorted(a->pattern.column, start[0], start[1], a->row[i]);
    Scalar mirror = place < 0 ? from_real(0) : values[place];

    raise_maximum(&maxima[0], !is_zero(values[i] - mirror));
    raise_maximum(&maxima[1], !is_zero(values[i] - conjugate(mirror)));
}

STEP void residuals_of_sets_step(const struct residuals_of_sets *a, int64_t i, int column)
{
    Scalar b = column_of(a->v.b, column)[i];
    ExactSum sum = {{real_part(b), 0}, {imaginary_part(b), 0}, magnitude(b)};
    Csr set = a->pattern;
    SetRow row = {0, 0};

    set.values = column_of(a->values, column);
    subtract_entries(&sum, &set, column_of(a->v.x, column), set.start[i], set.start[i + 1]);
    for (int32_t p = set.start[i]; a->weighs && p < set.start[i + 1]; p++)
        row.size += magnitude(((const Scalar *)set.values)[p]);
    row.size = row.size > 0 ? row.size : 1;
    row.bound = sum.magnitudes;
    column_of(a->v.r, column)[i] = from_wide(make_wide(sum.re[0] + sum.re[1], sum.im[0] + sum.im[1]));
    a->v.rows[(int64_t)column * a->v.count + i] = row;
}

STEP void extremes_of_sets_step(const struct extremes_of_sets *a, int64_t i, int column, double *maxima)
{
    SetRow row = a->v.rows[(int64_t)column * a->v.count + i];
    double b = magnitude(column_of(a->v.b, column)[i]), r = magnitude(column_of(a->v.r, column)[i]);

    raise_maximum(&maxima[LARGEST_B], b);
    raise_maximum(&maxima[LARGEST_SCALED_B], b / row.size);
    raise_maximum(&maxima[LARGEST_D], magnitude(column_of(a->v.d, column)[i]));
    raise_maximum(&maxima[LARGEST_X], magnitude(column_of(a->v.x, column)[i]));
    raise_maximum(&maxima[LARGEST_BACKWARD_ERROR], row.bound > 0 ? r / row.bound : 0);
}

STEP Wide square_over(double value, Number unit)
{
    return square_of(value == 0 ? 0 : value / unit.re);
}

STEP void norms_of_sets_step(const struct norms_of_sets *a, int64_t i, int column, Wide *sums)
{
    const Number *largest = a->extremes + (int64_t)column * SET_EXTREMES;
    SetRow row = a->v.rows[(int64_t)column * a->v.count + i];
    double b = magnitude(column_of(a->v.b, column)[i]), r = magnitude(column_of(a->v.r, column)[i]);

    sums[SQUARE_B] += square_over(b, largest[LARGEST_B]);
    sums[SQUARE_R] += square_over(r, largest[LARGEST_B]);
    sums[SQUARE_BOUND] += square_over(row.bound, largest[LARGEST_B]);
    sums[SQUARE_SCALED_B] += square_over(b / row.size, largest[LARGEST_SCALED_B]);
    sums[SQUARE_SCALED_R] += square_over(r / row.size, largest[LARGEST_SCALED_B]);
    sums[SQUARE_SCALED_BOUND] += square_over(row.bound / row.size, largest[LARGEST_SCALED_B]);
    sums[SQUARE_D] += square_over(magnitude(column_of(a->v.d, column)[i]), largest[LARGEST_X]);
    sums[SQUARE_X] += square_over(magnitude(column_of(a->v.x, column)[i]), largest[LARGEST_X]);
}

#endif
