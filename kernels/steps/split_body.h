/* The bodies of kernels/steps/split.h. */
#ifndef KERNELS_STEPS_SPLIT_BODY_H
#define KERNELS_STEPS_SPLIT_BODY_H

#include "kernels/steps/precond_body.h"
#include "kernels/steps/split.h"

STEP void read_labels_step(const struct read_labels *a, int64_t i)
{
    Scalar value = ((const Scalar *)a->values)[i];
    double label = real_part(value);
    bool good = label >= 0 && label <= (double)LARGEST_LABEL && label == floor(label) && imaginary_part(value) == 0;

    a->labels[i] = good ? (int32_t)label : 0;
    if (!good)
        atomic_minimum(a->first_bad, (int32_t)i);
}

STEP void find_next_label_step(const struct find_next_label *a, int64_t i)
{
    if (a->labels[i] > a->last && (i == 0 || a->labels[i] != a->labels[i - 1]))
        atomic_minimum(a->next, a->labels[i]);
}

STEP void flag_label_step(const struct flag_label *a, int64_t i)
{
    a->flags[i] = a->labels[i] == a->label;
}

STEP void sum_field_loads_step(const struct sum_field_loads *a, int64_t i, int column, Wide *sums)
{
    Scalar sum = from_real(0);
    double size = 0;

    (void)column;
    for (int32_t p = a->csr.start[i]; p < a->csr.start[i + 1]; p++) {
        if (a->labels[a->csr.column[p]] == a->label) {
            sum = sum + ((const Scalar *)a->csr.values)[p];
            size += magnitude(((const Scalar *)a->csr.values)[p]);
        }
    }
    if (size > 0) {
        sums[0] = sums[0] + make_wide(magnitude(sum) / size, 0);
        sums[1] = sums[1] + make_wide(1, 0);
    }
}

/* The ascending rows of the node that `row` is coupled to, itself included. *own is its place among them.
 * Without `members` they are only counted. */
STEP int32_t list_node(const struct decouple_nodes *a, int32_t row, int32_t *members, int32_t *own)
{
    int32_t count = 0;

    *own = -1;
    for (int32_t p = a->csr.start[row]; p < a->csr.start[row + 1] && count < LARGEST_DECOUPLED_NODE; p++) {
        int32_t column = a->csr.column[p];

        if (column == row)
            *own = count;
        if (column >= a->csr.rows || a->leader[column] != a->leader[row])
            continue;
        if (members)
            members[count] = column;
        count++;
    }
    if (*own >= 0)
        return count;
    *own = 0;
    if (members)
        members[0] = row;
    return 1;
}

/* The inverse of the node's block, row after row. False if it has none. */
STEP bool invert_node(const Csr *csr, const int32_t *members, int32_t count, Scalar *block, Scalar *inverse)
{
    for (int32_t i = 0; i < count; i++) {
        for (int32_t j = 0; j < count; j++) {
            int32_t p = find_sorted(csr->column, csr->start[members[i]], csr->start[members[i] + 1], members[j]);

            block[i * count + j] = p < 0 ? from_real(0) : ((const Scalar *)csr->values)[p];
            inverse[i * count + j] = from_real(i == j);
        }
    }
    for (int32_t k = 0; k < count; k++)
        if (!clear_block_column(block, inverse, count, count, k))
            return false;
    return true;
}

STEP void decouple_nodes_step(const struct decouple_nodes *a, int64_t i)
{
    int32_t own;

    if (!a->weights.column) {
        a->weights.start[i] = list_node(a, a->rows[i], NULL, &own);
        return;
    }
    int32_t begin = a->weights.start[i], *members = a->weights.column + begin;
    int32_t count = list_node(a, a->rows[i], members, &own), square = count * count;
    Scalar *block = (Scalar *)a->scratch + (int64_t)begin * DECOUPLING_SCRATCH, *inverse = block + square;
    Scalar *row = (Scalar *)a->weights.values + begin;
    bool inverted = invert_node(&a->csr, members, count, block, inverse);
    double largest = 0;

    for (int32_t j = 0; j < count; j++) {
        row[j] = inverted ? inverse[own * count + j] : from_real(j == own);
        largest = fmax(largest, magnitude(row[j]) * weight_at(a->units, members[j]));
    }
    for (int32_t j = 0; j < count; j++)
        row[j] = row[j] / (Real)largest;
}

STEP void add_to_rows_step(const struct add_to_rows *a, int64_t i, int column)
{
    Scalar *y = column_of(a->y, column) + a->index[i];

    *y = *y + column_of(a->x, column)[i] * (Real)a->factor;
}

#endif
