/* The bodies of kernels/steps/factors.h. */
#ifndef KERNELS_STEPS_FACTORS_BODY_H
#define KERNELS_STEPS_FACTORS_BODY_H

#include "kernels/steps/element.h"
#include "kernels/steps/factors.h"

STEP Scalar pivot_of(const Lu *lu, int64_t row)
{
    return ((const Scalar *)lu->csr.values)[lu->diagonal[row]];
}

STEP void find_diagonals_step(const struct find_diagonals *a, int64_t i)
{
    a->lu.diagonal[i] = find_sorted(a->lu.csr.column, a->lu.csr.start[i], a->lu.csr.start[i + 1], (int32_t)i);
}

STEP void load_factors_step(const struct load_factors *a, int64_t i)
{
    Scalar *values = (Scalar *)a->lu.csr.values, *diagonal = values + a->lu.diagonal[i];
    double largest = 0;

    for (int32_t p = a->lu.csr.start[i]; p < a->lu.csr.start[i + 1]; p++) {
        int32_t source = a->source ? a->source[p] : p;
        Scalar value = source < 0 ? from_real(0) : ((const Scalar *)a->from)[source];

        values[p] = value;
        if (a->shift > 0)
            largest = fmax(largest, magnitude(value));
    }
    if (a->shift > 0)
        *diagonal = is_zero(*diagonal) ? from_real(a->shift * largest) : *diagonal * (Real)(1 + a->shift);
    a->sizes[i] = magnitude(*diagonal);
}

/* The first place after `place` whose column is at least `key`, or `end`. It is usually the very next. */
STEP int32_t leap_to(const int32_t *column, int32_t place, int32_t end, int32_t key)
{
    return place + 1 == end || column[place + 1] >= key ? place + 1 : lower_bound(column, place + 2, end, key);
}

/* Subtracts multiples of the earlier rows of U, whose values are in `upper`, at the places that this row has. Whichever
 * row is behind leaps ahead, so the shorter of the two bounds the comparisons. Returns their number. */
STEP int64_t eliminate_row(const Lu *lu, int64_t row, const Scalar *upper)
{
    const int32_t *start = lu->csr.start, *column = lu->csr.column;
    Scalar *values = (Scalar *)lu->csr.values;
    int32_t end = start[row + 1];
    int64_t comparisons = 0;

    for (int32_t p = start[row]; p < lu->diagonal[row]; p++) {
        int32_t other = column[p], target = p + 1, q = lu->diagonal[other] + 1, other_end = start[other + 1];
        Scalar multiplier = values[p] / upper[lu->diagonal[other]];

        values[p] = multiplier;
        for (; q < other_end && target < end; comparisons++) {
            if (column[target] < column[q]) {
                target = leap_to(column, target, end, column[q]);
            } else if (column[q] < column[target]) {
                q = leap_to(column, q, other_end, column[target]);
            } else {
                values[target] = values[target] - multiplier * upper[q++];
                target++;
            }
        }
    }
    return comparisons;
}

STEP void link_rows_step(const struct link_rows *a, int64_t i)
{
    int32_t place = a->lu.diagonal[i] + (a->upper ? 1 : -1);

    a->links[i] = place >= a->lu.csr.start[i] && place < a->lu.csr.start[i + 1] ? a->lu.csr.column[place] : -1;
}

STEP void double_links_step(const struct double_links *a, int64_t i)
{
    a->links[i] = a->before[i] < 0 ? -1 : a->before[a->before[i]];
    if (a->links[i] >= 0 && !*a->any)
        *a->any = 1;
}

STEP void count_idle_visits_step(const struct count_idle_visits *a, int64_t i)
{
    const int32_t *start = a->lu.csr.start;
    int64_t own = start[i + 1] - start[i], idle = 0;

    for (int32_t p = start[i]; p < a->lu.diagonal[i]; p++) {
        int32_t row = a->lu.csr.column[p];
        int64_t other = start[row + 1] - a->lu.diagonal[row];
        int64_t excess = own > other ? own - USUAL_LENGTH_RATIO * other : other - USUAL_LENGTH_RATIO * own;

        idle += excess > 0 ? excess : 0;
    }
    a->counts[i] = (int32_t)(idle < INT32_MAX ? idle : INT32_MAX);
}

STEP void factor_in_order_step(const struct factor_in_order *a, int64_t i)
{
    for (int64_t row = a->first + i; row < a->end; row++)
        eliminate_row(&a->lu, row, (const Scalar *)a->lu.csr.values);
}

STEP void factor_sweep_step(const struct factor_sweep *a, int64_t i)
{
    eliminate_row(&a->lu, i, (const Scalar *)a->earlier);
}

STEP void mirror_upper_step(const struct mirror_upper *a, int64_t i)
{
    const Csr *csr = &a->lu.csr;
    Scalar *values = (Scalar *)csr->values;

    for (int32_t p = csr->start[i]; p < a->lu.diagonal[i]; p++) {
        int32_t other = csr->column[p];
        int32_t mirror = find_sorted(csr->column, a->lu.diagonal[other], csr->start[other + 1], (int32_t)i);

        values[p] = mirror < 0 ? from_real(0) : conjugate(values[mirror] / pivot_of(&a->lu, other));
    }
}

STEP void check_pivots_step(const struct check_pivots *a, int64_t i)
{
    Scalar pivot = pivot_of(&a->lu, i);
    double size = a->positive ? (double)real_part(pivot) : magnitude(pivot);

    if (!is_finite(pivot) || size <= a->floor * a->sizes[i])
        atomic_minimum(a->first, (int32_t)i);
}

STEP void adjoint_factors_step(const struct adjoint_factors *a, int64_t i)
{
    for (int32_t p = a->lu.csr.start[i]; p < a->lu.csr.start[i + 1]; p++) {
        int32_t column = a->lu.csr.column[p];
        Scalar value = ((const Scalar *)a->from.csr.values)[a->source[p]];

        if (column < i)
            value = value / pivot_of(&a->from, column);
        else if (column > i)
            value = value * pivot_of(&a->from, i);
        ((Scalar *)a->lu.csr.values)[p] = conjugate(value);
    }
}

STEP void substitute_step(const struct substitute *a, int64_t i, int column)
{
    const int32_t *start = a->lu.csr.start, *index = a->lu.csr.column, *diagonal = a->lu.diagonal;
    const Scalar *values = (const Scalar *)a->lu.csr.values, *r = column_of(a->r, column);
    Scalar *z = column_of(a->z, column);

    /* The entry nearest the diagonal comes last in each sum, since it waits for the row just finished. */
    for (int64_t row = a->first + i; !a->backwards && row < a->end; row++) {
        Scalar sum = r[row];

        for (int32_t p = start[row]; p < diagonal[row]; p++)
            sum = sum - values[p] * z[index[p]];
        z[row] = sum;
    }
    for (int64_t row = a->end - 1; a->backwards && row >= a->first; row--) {
        Scalar sum = z[row], inverse = from_real(1) / values[diagonal[row]];

        for (int32_t p = start[row + 1] - 1; p > diagonal[row]; p--)
            sum = sum - values[p] * z[index[p]];
        z[row] = sum * inverse;
    }
}

STEP void balance_factors_step(const struct balance_factors *a, int64_t i)
{
    Scalar pivot = pivot_of(&a->lu, i), root = from_real(sqrt(magnitude(pivot)));

    ((Scalar *)a->before)[i] = from_real(1) / root;
    ((Scalar *)a->after)[i] = root / pivot;
}

STEP void count_triangle_step(const struct count_triangle *a, int64_t i)
{
    a->counts[i] = a->upper ? a->lu.csr.start[i + 1] - a->lu.diagonal[i] - 1 : a->lu.diagonal[i] - a->lu.csr.start[i];
}

STEP void fill_triangle_step(const struct fill_triangle *a, int64_t i)
{
    const Scalar *before = (const Scalar *)a->before, *after = (const Scalar *)a->after;
    int32_t p = a->upper ? a->lu.diagonal[i] + 1 : a->lu.csr.start[i];

    for (int32_t place = a->triangle.start[i]; place < a->triangle.start[i + 1]; place++, p++) {
        int32_t column = a->lu.csr.column[p];

        if (!a->triangle.values) {
            a->triangle.column[place] = column;
            continue;
        }
        Scalar value = ((const Scalar *)a->lu.csr.values)[p] * before[i];

        ((Scalar *)a->triangle.values)[place] = a->upper ? value * after[column] : value / before[column];
    }
}

STEP void scale_and_convert_step(const struct scale_and_convert *a, int64_t i, int column)
{
    Wide x = load_any(a->x.data, a->x_type, column * a->x.stride + i);

    column_of(a->y, column)[i] = from_wide(load_any(a->factors, a->factors_type, i) * x);
}

#endif
