/* The bodies of kernels/steps/operations.h. */
#ifndef KERNELS_STEPS_OPERATIONS_BODY_H
#define KERNELS_STEPS_OPERATIONS_BODY_H

#include "kernels/steps/assembly_body.h"
#include "kernels/steps/operations.h"

/* A merged row is its owned columns, the ghosts below them, and those above. This swaps the first two. */
STEP int32_t entry_in_global_order(const struct entry_coordinates *a, int32_t row, int32_t place)
{
    int32_t begin = a->csr.start[row], end = a->csr.start[row + 1];

    if (a->csr.column[end - 1] < a->owned)
        return place;

    int32_t below = lower_bound64(a->ghosts, 0, a->csr.columns - a->owned, a->first_column);
    int32_t lower = lower_bound(a->csr.column, begin, end, a->owned);
    int32_t upper = lower_bound(a->csr.column, lower, end, a->owned + below);

    if (place >= upper)
        return place;
    return place - begin < upper - lower ? place + (lower - begin) : place - (upper - lower);
}

STEP void entry_coordinates_step(const struct entry_coordinates *a, int64_t i)
{
    int32_t entry = a->first + (int32_t)i, row = a->row[entry];

    if (a->source)
        entry = a->source[i] = entry_in_global_order(a, row, entry);

    int32_t column = a->csr.column[entry];

    store_index(a->row_out, i, a->first_row + row);
    store_index(a->column_out, i, column < a->owned ? a->first_column + column : a->ghosts[column - a->owned]);
}

STEP void locate_in_rows_step(const struct locate_in_rows *a, int64_t i)
{
    int32_t end = a->a.start[a->row[i] + 1];
    int32_t place = lower_bound(a->a.column, a->a.start[a->row[i]], end, a->b.column[i]);

    a->before[i] = place;
    a->lacking[i] = place == end || a->a.column[place] != a->b.column[i];
}

STEP void union_offsets_step(const struct union_offsets *a, int64_t i)
{
    a->start[i] = a->a_start[i] + a->added[a->b_start[i]];
}

STEP void union_place_first_step(const struct union_place_first *a, int64_t i)
{
    int32_t row = a->row[i], column = a->a.column[i];

    a->place[i] = (int32_t)i + a->added[lower_bound(a->b.column, a->b.start[row], a->b.start[row + 1], column)];
    a->column[a->place[i]] = column;
}

STEP void union_place_second_step(const struct union_place_second *a, int64_t i)
{
    a->place[i] += a->added[i];
    a->column[a->place[i]] = a->b_column[i];
}

STEP Wide sum_term(const SumTerm *term, int64_t i)
{
    int64_t source = term->source ? term->source[i] : i;

    if (source < 0)
        return make_wide(0, 0);
    return make_wide(term->factor.re, term->factor.im) * load_any(term->values, term->type, source);
}

STEP void sum_values_step(const struct sum_values *a, int64_t i)
{
    Scalar sum = from_wide(sum_term(&a->a, i) + sum_term(&a->b, i));

    ((Scalar *)a->to)[i] = sum;
    if (!is_finite(sum))
        note_found(a->first_non_finite, i);
}

STEP void scale_entries_step(const struct scale_entries *a, int64_t i)
{
    Wide value = make_wide(a->alpha.re, a->alpha.im) * widen(((const Scalar *)a->csr.values)[i]);

    if (a->left)
        value = value * widen(((const Scalar *)a->left)[a->row[i]]);
    if (a->right)
        value = value * widen(((const Scalar *)a->right)[a->csr.column[i]]);
    ((Scalar *)a->to)[i] = from_wide(value);
}

STEP void change_diagonal_step(const struct change_diagonal *a, int64_t i)
{
    Scalar value = ((const Scalar *)a->csr.values)[i];

    if (!a->flags || a->flags[a->row[i]]) {
        if (a->clear)
            value = from_real(0);
        if (a->csr.column[i] == a->row[i])
            value = value + from_number(a->diagonal);
    }
    ((Scalar *)a->to)[i] = value;
}

STEP void flag_listed_rows_step(const struct flag_listed_rows *a, int64_t i)
{
    int64_t row = load_index(a->listed, i);

    if (row >= a->size)
        note_found(a->first_bad, i);
    else if (row >= a->first && row - a->first < a->count)
        atomic_or(&a->flags[row - a->first], 1);
}

STEP void pick_diagonal_step(const struct pick_diagonal *a, int64_t i)
{
    int64_t row = load_index(a->row, i);

    if (row == load_index(a->column, i))
        ((Scalar *)a->diagonal)[row - a->first_row] = ((const Scalar *)a->values)[i];
}

STEP void largest_row_sum_step(const struct largest_row_sum *a, int64_t i, int column, double *maxima)
{
    double sum = 0;

    (void)column;
    for (int32_t p = a->csr.start[i]; p < a->csr.start[i + 1]; p++)
        sum += magnitude(((const Scalar *)a->csr.values)[p]);
    if (sum > maxima[0])
        maxima[0] = sum;
}

STEP void unpack_rows_step(const struct unpack_rows *a, int64_t i, int column)
{
    column_of(a->y, column)[a->index[i]] = ((const Scalar *)a->packed)[i * a->columns + column];
}

/* A one-to-one map of 64 bits, in which each input bit affects all of the output. */
STEP uint64_t mix_bits(uint64_t bits)
{
    bits = (bits + 1) * 0x9e3779b97f4a7c15u;
    bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93u;
    bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93u;
    return bits ^ (bits >> 32);
}

STEP uint64_t digest_entry(int64_t row, int64_t column, Scalar value)
{
    double parts[2] = {real_part(value), imaginary_part(value)};
    uint64_t bits[2];

    memcpy(bits, parts, sizeof bits);
    return mix_bits(mix_bits(mix_bits(mix_bits((uint64_t)row) ^ (uint64_t)column) ^ bits[0]) ^ bits[1]);
}

STEP void digest_sparse_rows_step(const struct digest_sparse_rows *a, int64_t i)
{
    uint64_t digest = 0;

    for (int32_t entry = a->csr.start[i]; entry < a->csr.start[i + 1]; entry++) {
        int32_t local = a->csr.column[entry];
        int64_t column = local < a->owned ? a->first_column + local : a->ghosts[local - a->owned];

        digest += digest_entry(a->first_row + i, column, ((const Scalar *)a->csr.values)[entry]);
    }
    a->digests[i] = digest;
}

STEP void digest_dense_rows_step(const struct digest_dense_rows *a, int64_t i)
{
    uint64_t digest = 0;

    for (int column = 0; column < a->columns; column++)
        digest += digest_entry(a->first_row + i, column, column_of(a->x, column)[i]);
    a->digests[i] = digest;
}

#endif
