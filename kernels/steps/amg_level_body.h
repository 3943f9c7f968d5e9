/* The bodies of kernels/steps/amg_level.h. */
#ifndef KERNELS_STEPS_AMG_LEVEL_BODY_H
#define KERNELS_STEPS_AMG_LEVEL_BODY_H

#include "kernels/steps/amg_level.h"
#include "kernels/steps/team.h"

STEP void level_rows_step(const struct level_rows *a, int64_t row)
{
    const Scalar *values = (const Scalar *)a->a.values;
    int32_t begin = a->a.start[row], end = a->a.start[row + 1],
            place = find_sorted(a->a.column, begin, end, (int32_t)row);
    Scalar diagonal = place < 0 ? from_real(0) : values[place];
    double sum = 0;

    for (int32_t p = begin; p < end; p++)
        sum += magnitude(values[p]);
    if (a->is_finest)
        a->bulk[row] = magnitude(diagonal);
    else if (magnitude(diagonal) <= a->noise * a->bulk[row])
        diagonal = from_real(0);
    ((Scalar *)a->diagonal)[row] = diagonal;
    a->absolute_sums[row] = sum;
}

STEP void raise_to(double *largest, double value)
{
    *largest = value > *largest ? value : *largest;
}

STEP void level_extremes_step(const struct level_extremes *a, int64_t row, int column, double *maxima)
{
    Scalar diagonal = ((const Scalar *)a->diagonal)[row];
    double size = magnitude(diagonal), sum = a->absolute_sums[row];

    (void)column;
    raise_to(&maxima[EXTREME_DIAGONAL], sum < INFINITY ? size : INFINITY);
    raise_to(&maxima[EXTREME_INVERSE], size > 0 ? 1 / size : 0);
    raise_to(&maxima[EXTREME_RATIO], size > 0 ? sum / size : 0);
    raise_to(&maxima[EXTREME_POSITIVE], real_part(diagonal) > 0);
    raise_to(&maxima[EXTREME_NEGATIVE], real_part(diagonal) < 0);
    raise_to(&maxima[EXTREME_ZERO], size == 0 && sum > 0 ? (double)(a->rows_left - row) : 0);
}

STEP void smoother_weights_step(const struct smoother_weights *a, int64_t row)
{
    Wide diagonal = load_any(a->diagonal, a->diagonal_type, row);
    double re = wide_real(diagonal), im = wide_imaginary(diagonal), size = IS_COMPLEX ? hypot(re, im) : fabs(re);
    double by_diagonal = a->of_diagonal / size, by_sum = a->of_sum / a->absolute_sums[row];
    double weight = a->of_sum == 0 || (a->of_diagonal != 0 && by_diagonal < by_sum) ? by_diagonal : by_sum;

    ((Scalar *)a->weights)[row] = size > 0 ? from_wide(make_wide(re / size, -im / size) * weight) : from_real(0);
}

STEP void unit_scales_step(const struct unit_scales *a, int64_t row)
{
    double size = magnitude(((const Scalar *)a->diagonal)[row]);

    a->unit_scale[row] = size > 0 ? 1 / sqrt(size) : 0;
}

/* The size of entry p as a coupling. By sign, it is negative where the entry has the diagonal's sign. */
STEP double watched_size(const struct watch_couplings *a, int32_t row, int32_t p, Scalar diagonal)
{
    Scalar value = ((const Scalar *)a->a.values)[p];

    if (a->a.column[p] == row)
        return 0;
    return !a->by_sign ? magnitude(value) : real_part(diagonal) > 0 ? -real_part(value) : real_part(value);
}

STEP void watch_couplings_step(const struct watch_couplings *a, int64_t element)
{
    Team team = team_of(element, a->shift);
    Scalar diagonal = ((const Scalar *)a->diagonal)[team.row];
    int32_t first = a->a.start[team.row] + team.member, end = a->a.start[team.row + 1];
    double largest = 0, sum = 0, weakest = INFINITY, own = magnitude(diagonal);

    for (int32_t p = first; p < end; p += team.size) {
        double size = watched_size(a, team.row, p, diagonal);

        largest = size > largest ? size : largest;
        weakest = a->counts && a->strong[p] && size < weakest ? size : weakest;
        sum += size;
    }
    largest = team_largest(team, largest);
    weakest = -team_largest(team, -weakest);
    sum = team_sum(team, sum);

    double bound = a->threshold * largest;

    for (int32_t p = first; p < end && !a->counts; p += team.size)
        a->strong[p] = sum > 0.1 * own && watched_size(a, team.row, p, diagonal) > bound;
    if (!a->counts || team.member != 0 || own == 0)
        return;
    if (weakest < bound / 4)
        atomic_add(&a->counts[DRIFT_WEAKENED], 1);
    if (weakest < bound / 1000)
        a->counts[DRIFT_CUT] = 1;
    if (weakest == INFINITY ? sum > 0.5 * own : sum < 0.01 * own)
        a->counts[DRIFT_ISOLATION] = 1;
}

STEP void coarse_bulk_step(const struct coarse_bulk *a, int64_t row)
{
    double sum = 0;

    for (int32_t p = a->r.start[row], end = a->r.start[row + 1]; p < end; p++)
        sum += magnitude_squared(((const Scalar *)a->r.values)[p]) * a->fine[a->r.column[p]];
    a->coarse[row] = sum;
}

STEP void random_vector_step(const struct random_vector *a, int64_t i, int column)
{
    column_of(a->y, column)[i] = from_real(hash_index((uint64_t)(a->first + i)) / 2147483648.0 - 1);
}

STEP void dense_from_rows_step(const struct dense_from_rows *a, int64_t row)
{
    for (int32_t p = a->a.start[row]; p < a->a.start[row + 1]; p++)
        ((Scalar *)a->dense)[row * a->a.rows + a->a.column[p]] = ((const Scalar *)a->a.values)[p];
}

STEP void invert_pivot_step(const struct invert_pivot *a, int64_t element)
{
    const Scalar *from = (const Scalar *)a->from;
    int32_t k = a->pivot, i = (int32_t)element / a->size, j = (int32_t)element - i * a->size;
    Scalar pivot = from[k * a->size + k], own = from[element];
    bool is_null = magnitude(pivot) <= a->noise * a->bulk[k];
    Scalar inverse = is_null ? from_real(0) : from_real(1) / pivot;

    if (i != k && j != k)
        own -= from[i * a->size + k] * inverse * from[k * a->size + j];
    else
        own = i == j ? inverse : i == k ? own * inverse : -(own * inverse);
    ((Scalar *)a->to)[element] = own;
    if (element == 0 && !is_null && magnitude(pivot) < 1e-5 * magnitude(((const Scalar *)a->diagonal)[k]))
        *a->delicate = 1;
}

STEP void dense_columns_step(const struct dense_columns *a, int64_t element)
{
    a->column[element] = (int32_t)element % a->size;
}

STEP void sweep_from_zero(const struct first_sweep *a, int64_t i, int column, Scalar b)
{
    column_of(a->x, column)[i] = (Real)a->factor * (((const Scalar *)a->weights)[i] * b);
}

STEP void first_sweep_step(const struct first_sweep *a, int64_t i, int column)
{
    sweep_from_zero(a, i, column, column_of(a->b, column)[i]);
}

/* A power of two near the size, or its inverse, made from its exponent bits, so that scaling is exact and needs no
 * division. */
STEP double cycle_scale(const Number *sizes, int column, bool inverse)
{
    uint64_t bits;
    double scale;

    memcpy(&bits, &sizes[column].re, sizeof bits);
    bits >>= 52;
    bits = bits < 1 ? 1 : bits > 2045 ? 2045 : bits;
    bits = (inverse ? 2046 - bits : bits) << 52;
    memcpy(&scale, &bits, sizeof scale);
    return scale;
}

STEP void enter_cycle_step(const struct enter_cycle *a, int64_t i, int column)
{
    double factor = cycle_scale(a->sizes, column, true) * (a->scale ? a->scale[i] : 1);
    Scalar b = from_wide(((const Wide *)a->r.data)[column * a->r.stride + i] * factor);

    sweep_from_zero(&a->sweep, i, column, b);
    column_of(a->sweep.b, column)[i] = b;
}

STEP void leave_cycle_step(const struct leave_cycle *a, int64_t i, int column)
{
    ((Wide *)a->z.data)[column * a->z.stride + i] =
        widen(column_of(a->x, column)[i]) * (cycle_scale(a->sizes, column, false) * (a->scale ? a->scale[i] : 1));
}

#endif
