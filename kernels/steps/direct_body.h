/* The bodies of kernels/steps/direct.h. */
#ifndef KERNELS_STEPS_DIRECT_BODY_H
#define KERNELS_STEPS_DIRECT_BODY_H

#include "kernels/steps/direct.h"
#include "kernels/steps/team.h"

/* What setting every byte of `largest` to 0x80 gives. */
#define NO_EXPONENT ((int32_t)0x80808080)

STEP double power_of_two(int32_t exponent)
{
    int64_t bits = (int64_t)(1023 + (exponent < -1022 ? -1022 : exponent > 1023 ? 1023 : exponent)) << 52;
    double power;

    memcpy(&power, &bits, sizeof power);
    return power;
}

STEP int32_t exponent_of(Scalar value)
{
    double re = fabs((double)real_part(value)), im = fabs((double)imaginary_part(value)), size = re > im ? re : im;
    int64_t bits;

    memcpy(&bits, &size, sizeof bits);
    return (int32_t)(bits >> 52) - 1023;
}

STEP Wide scaled_entry(const ScaledMatrix *a, int64_t entry, int set)
{
    int64_t first = (int64_t)set * a->pattern.rows;

    return load_any(a->values.data, a->type, set * a->values.stride + entry)
           * power_of_two(a->row_exponents[first + a->row[entry]])
           * power_of_two(a->column_exponents[first + a->pattern.column[entry]]);
}

/* Of entry (row, column) of the first set, or -1 if it is not stored. */
STEP double scaled_size_at(const ScaledMatrix *a, int32_t row, int32_t column)
{
    int32_t entry = find_sorted(a->pattern.column, a->pattern.start[row], a->pattern.start[row + 1], column);

    return entry < 0 ? -1 : magnitude(from_wide(scaled_entry(a, entry, 0)));
}

STEP void raise_exponents_step(const struct raise_exponents *a, int64_t i, int set)
{
    int64_t first = (int64_t)set * a->a.pattern.rows, row = first + a->a.row[i],
            column = first + a->a.pattern.column[i];

    if (a->measure == MEASURE_DIAGONAL && row != column)
        return;
    Scalar value = column_of(a->a.values, set)[i];
    int32_t exponent = exponent_of(value) + a->a.row_exponents[row] + a->a.column_exponents[column];
    int32_t *largest = a->largest + (a->measure == MEASURE_COLUMNS ? column : row);

    if (!is_zero(value) && exponent > *largest)
        atomic_maximum(largest, exponent);
}

STEP void lower_exponents_step(const struct lower_exponents *a, int64_t i)
{
    bool empty = a->largest[i] == NO_EXPONENT;
    int32_t change = empty ? 0 : a->halves ? a->largest[i] / 2 : !a->bare || a->bare[i] ? a->largest[i] : 0;

    if (a->halves && a->bare)
        a->bare[i] = empty;
    if (a->bare ? empty : change != 0)
        *a->changes = 1;
    a->exponents[i] -= change;
    a->largest[i] = NO_EXPONENT;
}

STEP void flag_weak_rows_step(const struct flag_weak_rows *a, int64_t i)
{
    a->weak[i] = scaled_size_at(&a->a, (int32_t)i, (int32_t)i) < 1e-3;
    if (a->weak[i])
        atomic_add(a->count, 1);
}

STEP void compare_with_mirror_step(const struct compare_with_mirror *a, int64_t i)
{
    const Csr *pattern = &a->a.pattern;
    int32_t column = pattern->column[i];
    int32_t mirror = find_sorted(pattern->column, pattern->start[column], pattern->start[column + 1], a->a.row[i]);

    if (mirror < 0)
        atomic_add(a->counts + COUNT_UNMIRRORED, 1);
    if (a->weak[a->a.row[i]])
        atomic_add(a->counts + COUNT_WEAK_ENTRIES, 1);
    if (a->weak[a->a.row[i]] && mirror < 0)
        atomic_add(a->counts + COUNT_WEAK_UNMIRRORED, 1);
    if (a->strength)
        a->strength[i] = mirror < 0 ? 0
                                    : (float)fmin(magnitude(from_wide(scaled_entry(&a->a, i, 0))),
                                                  magnitude(from_wide(scaled_entry(&a->a, mirror, 0))));
}

STEP void invert_orders_step(const struct invert_orders *a, int64_t i)
{
    a->row_position[a->row_order[i]] = (int32_t)i;
    a->column_position[a->column_order[i]] = (int32_t)i;
}

STEP void place_borders_step(const struct place_borders *a, int64_t i)
{
    Team team = team_of(i, a->shift);
    FrontalMatrix front = a->fronts[team.row];

    for (int32_t pivot = team.member; pivot < front.pivots; pivot += team.size)
        a->front_at[front.first + pivot] = team.row;
    if (front.parent < 0)
        return;
    FrontalMatrix parent = a->fronts[front.parent];
    int32_t passed = 0;

    for (int64_t k = front.border + team.member; k < front.border + front.size - front.pivots; k += team.size) {
        int32_t position = a->border[k];

        while (position >= parent.first + parent.pivots && a->border[parent.border + passed] < position)
            passed++;
        a->place[k] = position < parent.first + parent.pivots ? position - parent.first : parent.pivots + passed;
    }
}

STEP void place_in_fronts_step(const struct place_in_fronts *a, int64_t i)
{
    int32_t row = a->row_position[a->row[i]], column = a->column_position[a->column[i]];
    int32_t early = row < column ? row : column, late = row < column ? column : row;

    if (row < column && a->upper_offset == 0) {
        a->target[i] = -1;
        return;
    }
    const FrontalMatrix *front = &a->fronts[a->front_at[early]];
    int64_t near = early - front->first, far = late - front->first;

    if (far >= front->pivots)
        far = front->pivots + lower_bound(a->border + front->border, 0, front->size - front->pivots, late);
    if (row >= column)
        a->target[i] = front->panel + far + near * front->size;
    else if (far < front->pivots && far / FRONT_TILE == near / FRONT_TILE)
        a->target[i] = front->panel + near + far * front->size;
    else
        a->target[i] = a->upper_offset + front->panel + far + near * front->size;
}

STEP void load_fronts_step(const struct load_fronts *a, int64_t i, int set)
{
    if (a->target[i] >= 0)
        column_of(a->panels, set)[a->target[i]] = from_wide(scaled_entry(&a->a, i, set));
}

STEP Scalar scaled_element(const OrderedVector *v, Dense from, int64_t i, int32_t row, int column)
{
    Wide value = load_any(from.data, v->other_type, column * from.stride + i);
    Scalar scaled = from_wide(value * power_of_two(v->exponents[(int64_t)column * v->stride + row]));

    return v->conjugates ? conjugate(scaled) : scaled;
}

STEP void enter_order_step(const struct enter_order *a, int64_t i, int column)
{
    column_of(a->v.ordered, column)[i] = scaled_element(&a->v, a->v.vector, a->v.order[i], a->v.order[i], column);
}

STEP void leave_order_step(const struct leave_order *a, int64_t i, int column)
{
    column_of(a->v.vector, column)[a->v.order[i]] = scaled_element(&a->v, a->v.ordered, i, a->v.order[i], column);
}

STEP void unweigh_rows_step(const struct unweigh_rows *a, int64_t i, int column)
{
    Scalar y = from_wide(weighted(column_of(a->x, column)[i], a->sign / weight_at(a->weights, i)));

    column_of(a->y, column)[i] = a->conjugates ? conjugate(y) : y;
}

STEP void apply_pivot_signs_step(const struct apply_pivot_signs *a, int64_t i, int column)
{
    if (real_part(column_of(a->pivots, column)[i]) < 0)
        column_of(a->x, column)[i] = -column_of(a->x, column)[i];
}

STEP void sum_pivots_step(const struct sum_pivots *a, int64_t i, int set, Wide *sums)
{
    Scalar pivot = column_of(a->pivots, set)[i];
    int64_t row = (int64_t)set * a->rows + i;
    bool negative = real_part(pivot) < 0, tiny = magnitude(pivot) < (IS_SINGLE ? 2e-6 : 1e-13);
    double turns = IS_COMPLEX ? atan2((double)imaginary_part(pivot), (double)real_part(pivot)) / M_PI : negative;

    sums[PIVOTS_NEGATIVE] += make_wide(negative && !tiny, 0);
    sums[PIVOTS_TINY] += make_wide(tiny, 0);
    sums[PIVOTS_LOGARITHM] +=
        make_wide(log(magnitude(pivot)) - M_LN2 * (a->row_exponents[row] + a->column_exponents[row]), 0);
    sums[PIVOTS_TURNS] += make_wide(turns, 0);
}

#endif
