/* The bodies of kernels/steps/precond.h. */
#ifndef KERNELS_STEPS_PRECOND_BODY_H
#define KERNELS_STEPS_PRECOND_BODY_H

#include "kernels/steps/element.h"
#include "kernels/steps/precond.h"

STEP void invert_diagonal_step(const struct invert_diagonal *a, int64_t i)
{
    Scalar value = ((const Scalar *)a->from)[i];

    if (is_zero(value)) {
        atomic_minimum(a->first_zero, (int32_t)i);
        value = from_real(1);
    }
    ((Scalar *)a->inverse)[i] = from_real(1) / (a->positive ? from_real(magnitude(value)) : value);
}

STEP void row_lengths_step(const struct row_lengths *a, int64_t i)
{
    double length = 0;

    for (int32_t p = a->csr.start[i]; p < a->csr.start[i + 1]; p++)
        length = hypot(length, magnitude(((const Scalar *)a->csr.values)[p]));
    ((Scalar *)a->lengths)[i] = from_real(length);
}

/* The number of rows of a block, and the first of them. */
STEP int32_t block_rows(const PointBlocks *blocks, int64_t block, int32_t *first)
{
    int64_t begin = block * blocks->size - blocks->skipped, end = begin + blocks->size;

    *first = begin < 0 ? 0 : (int32_t)begin;
    return (int32_t)(end < blocks->rows ? end : blocks->rows) - *first;
}

/* One step of Gauss-Jordan elimination with partial pivoting, on `block` and alike on `inverse`. */
STEP bool clear_block_column(Scalar *block, Scalar *inverse, int32_t count, int32_t stride, int32_t k)
{
    int32_t best = k;

    for (int32_t row = k + 1; row < count; row++)
        if (magnitude(block[row * stride + k]) > magnitude(block[best * stride + k]))
            best = row;
    Scalar pivot = block[best * stride + k];

    if (is_zero(pivot))
        return false;
    for (int32_t j = 0; j < 2 * count; j++) {
        Scalar *column = j < count ? block + j : inverse + (j - count);
        Scalar held = column[best * stride];

        column[best * stride] = column[k * stride];
        column[k * stride] = held / pivot;
    }
    for (int32_t row = 0; row < count; row++) {
        Scalar multiplier = block[row * stride + k];

        for (int32_t j = 0; row != k && j < count; j++) {
            block[row * stride + j] = block[row * stride + j] - multiplier * block[k * stride + j];
            inverse[row * stride + j] = inverse[row * stride + j] - multiplier * inverse[k * stride + j];
        }
    }
    return true;
}

STEP void invert_blocks_step(const struct invert_blocks *a, int64_t i)
{
    int32_t first, count = block_rows(&a->blocks, i, &first), stride = a->blocks.size;
    Scalar *block = (Scalar *)a->scratch + (int64_t)first * stride;
    Scalar *inverse = (Scalar *)a->blocks.inverses + (int64_t)first * stride;

    for (int32_t row = 0; row < count; row++) {
        for (int32_t j = 0; j < count; j++) {
            int32_t p = find_sorted(a->csr.column, a->csr.start[first + row], a->csr.start[first + row + 1], first + j);

            block[row * stride + j] = p < 0 ? from_real(0) : ((const Scalar *)a->csr.values)[p];
            inverse[row * stride + j] = from_real(row == j);
        }
    }
    for (int32_t k = 0; k < count; k++)
        if (!clear_block_column(block, inverse, count, stride, k))
            atomic_minimum(a->first_singular, first);
}

STEP void apply_blocks_step(const struct apply_blocks *a, int64_t i, int column)
{
    int32_t first, count = block_rows(&a->blocks, (i + a->blocks.skipped) / a->blocks.size, &first);
    const Scalar *inverses = (const Scalar *)a->blocks.inverses, *r = column_of(a->r, column) + first;
    int64_t stride = a->blocks.size;
    Scalar sum = from_real(0);

    for (int32_t j = 0; j < count; j++) {
        Scalar entry = a->adjoint ? conjugate(inverses[(first + j) * stride + i - first]) : inverses[i * stride + j];

        sum = multiply_add(entry, r[j], sum);
    }
    column_of(a->z, column)[i] = sum;
}

STEP void take_rows_step(const struct take_rows *a, int64_t i, int column)
{
    column_of(a->y, column)[i] = column_of(a->x, column)[a->index[i]];
}

STEP void place_rows_step(const struct place_rows *a, int64_t i, int column)
{
    column_of(a->y, column)[a->index[i]] = column_of(a->x, column)[i];
}

STEP void add_packed_step(const struct add_packed *a, int64_t i, int column)
{
    Scalar *y = column_of(a->y, column) + a->index[i];

    *y = *y + ((const Scalar *)a->packed)[i * a->columns + column];
}

STEP void pack_rows_step(const struct pack_rows *a, int64_t i, int column)
{
    ((Scalar *)a->packed)[i * a->columns + column] = column_of(a->x, column)[i];
}

STEP void select_entries_step(const struct select_entries *a, int64_t i)
{
    int64_t row = a->rows ? a->rows[i] : i;
    int32_t place = a->part.column ? a->part.start[i] : 0;

    for (int32_t p = a->whole.start[row]; p < a->whole.start[row + 1]; p++) {
        int32_t column = a->map ? a->map[a->whole.column[p]] : a->whole.column[p];

        if (column >= 0 && a->part.column) {
            a->part.column[place] = column;
            a->source[place] = p;
        }
        place += column >= 0;
    }
    if (!a->part.column)
        a->part.start[i] = place;
}

STEP void count_from_step(const struct count_from *a, int64_t i)
{
    a->to[i] = a->first + i;
}

STEP void map_subdomain_step(const struct map_subdomain *a, int64_t i)
{
    if (i < a->owned) {
        a->map[i] = (int32_t)i;
        return;
    }
    int32_t place = lower_bound64(a->kept, 0, a->kept_count, a->ghosts[i - a->owned]);

    a->map[i] = place < a->kept_count && a->kept[place] == a->ghosts[i - a->owned] ? a->owned + place : -1;
}

STEP void flag_constraints_step(const struct flag_constraints *a, int64_t i)
{
    a->flags[i] = (real_part(((const Scalar *)a->diagonal)[i]) <= 0) != (a->inverted != 0);
}

STEP void number_selected_step(const struct number_selected *a, int64_t i)
{
    a->numbers[i] = a->offsets[i + 1] > a->offsets[i] ? a->first + a->offsets[i] : -1;
}

STEP void flag_numbered_step(const struct flag_numbered *a, int64_t i)
{
    a->flags[i] = a->numbers[i] >= 0;
}

STEP void weigh_constraints_step(const struct weigh_constraints *a, int64_t i)
{
    Scalar *values = (Scalar *)a->csr.values;

    for (int32_t p = a->csr.start[i]; p < a->csr.start[i + 1]; p++) {
        int32_t column = a->csr.column[p];

        if (a->constraint[column] < 0)
            values[p] = values[p] / ((const Scalar *)a->diagonal)[column];
        else
            values[p] = from_real(column == a->rows[i] ? -1 : 0);
    }
}

#endif
