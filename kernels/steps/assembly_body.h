/* The bodies of kernels/steps/assembly.h. */
#ifndef KERNELS_STEPS_ASSEMBLY_BODY_H
#define KERNELS_STEPS_ASSEMBLY_BODY_H

#include "kernels/steps/assembly.h"
#include "kernels/steps/element.h"

STEP int64_t load_index(Indices indices, int64_t i)
{
    return indices.size == 4 ? ((const int32_t *)indices.data)[i] : ((const int64_t *)indices.data)[i];
}

STEP void store_index(Indices indices, int64_t i, int64_t value)
{
    if (indices.size == 4)
        ((int32_t *)indices.data)[i] = (int32_t)value;
    else
        ((int64_t *)indices.data)[i] = value;
}

/* Looks before it writes, as a search may hit in every element. */
STEP void note_found(int32_t *first, int64_t i)
{
    if (i < *first)
        atomic_minimum(first, (int32_t)i);
}

STEP void rebase_indices_step(const struct rebase_indices *a, int64_t i)
{
    store_index(a->to, i, load_index(a->from, i) + a->shift);
}

STEP void check_offsets_step(const struct check_offsets *a, int64_t i)
{
    int64_t offset = load_index(a->offsets, i);

    if (i < a->rows && offset > load_index(a->offsets, i + 1))
        note_found(a->first_bad, i);
    a->start[i] = (int32_t)((uint64_t)offset - (uint64_t)load_index(a->offsets, 0));
}

STEP void check_indices_step(const struct check_indices *a, int64_t i)
{
    int64_t row = load_index(a->row, i);
    int64_t column = a->column.size ? load_index(a->column, i) : a->base;

    if (row < 0 || column < 0) {
        store_index(a->row_out, i, -1);
        store_index(a->column_out, i, -1);
    } else if (row < a->base || row - a->base >= a->rows || column < a->base || column - a->base >= a->columns) {
        note_found(a->first_bad, i);
    } else {
        store_index(a->row_out, i, row - a->base);
        store_index(a->column_out, i, column - a->base);
    }
}

STEP void find_stray_index_step(const struct find_stray_index *a, int64_t i)
{
    if (a->row[i] >= a->rows || a->column[i] >= a->columns)
        note_found(a->first, i);
}

STEP void flag_remote_step(const struct flag_remote *a, int64_t i)
{
    int64_t row = load_index(a->row, i);

    a->flags[i] = row >= 0 && (row < a->first || row >= a->end);
}

STEP void find_owners_step(const struct find_owners *a, int64_t i)
{
    a->owner[i] = (uint32_t)lower_bound64(a->starts, 0, a->ranks, load_index(a->row, a->entry[i]) + 1) - 1;
}

STEP void make_keys_step(const struct make_keys *a, int64_t i)
{
    uint64_t row = (uint64_t)(load_index(a->row, i) - a->first_row);

    if (row < (uint64_t)a->rows)
        a->keys[i] = row << a->column_bits | (uint64_t)load_index(a->column, i);
    else
        a->keys[i] = (uint64_t)a->rows << a->column_bits;
}

STEP void find_descent_step(const struct find_descent *a, int64_t i)
{
    if (a->keys[i] > a->keys[i + 1])
        note_found(a->first, i);
}

STEP void flag_key_runs_step(const struct flag_key_runs *a, int64_t i)
{
    a->flags[i] = i == 0 || a->keys[i - 1] != (i < a->count ? a->keys[i] : a->beyond);
}

STEP void split_keys_step(const struct split_keys *a, int64_t i)
{
    uint64_t key = a->keys[a->start[i]], row = key >> a->column_bits;

    a->row[i] = (uint32_t)row;
    store_index(a->column, i, (int64_t)(key - (row << a->column_bits)));
}

STEP void lead_with_owned_step(const struct lead_with_owned *a, int64_t i)
{
    int32_t begin = a->start[a->row[i]], end = a->start[a->row[i] + 1], place = (int32_t)i;

    if (a->column[begin] < a->first && a->column[i] < a->end) {
        int32_t owned = lower_bound64(a->column, begin, end, a->first);

        place += place < owned ? lower_bound64(a->column, owned, end, a->end) - owned : begin - owned;
    }
    a->place[i] = place;
}

STEP void dense_positions_step(const struct dense_positions *a, int64_t i)
{
    a->position[i] = a->column[i] * a->stride + (int32_t)a->row[i];
}

STEP void count_inputs_step(const struct count_inputs *a, int64_t i)
{
    const InputGroups *groups = &a->groups;
    int32_t begin = groups->start[i], end = groups->start[i + 1];

    for (; end > begin && groups->input[end - 1] >= groups->own; end--)
        a->target[groups->input[end - 1] - groups->own] = groups->position[i];
    a->counts[groups->position[i]] = end - begin;
}

STEP void list_inputs_step(const struct list_inputs *a, int64_t i)
{
    const InputGroups *groups = &a->groups;
    int32_t place = a->start[groups->position[i]], end = groups->start[i + 1];

    for (int32_t p = groups->start[i]; p < end && groups->input[p] < groups->own; p++)
        a->source[place++] = groups->input[p];
}

/* The first element of each run of equal targets does the whole run. */
STEP void merge_received_step(const struct merge_received *a, int64_t i)
{
    uint32_t target = a->target[i];

    if (i > 0 && a->target[i - 1] == target)
        return;

    Scalar sum = ((Scalar *)a->to)[target];

    for (; i < a->count && a->target[i] == target; i++)
        sum = sum + ((const Scalar *)a->received)[a->source[i]];
    ((Scalar *)a->to)[target] = sum;
    if (!is_finite(sum))
        note_found(a->first_non_finite, target);
}

STEP void match_inputs_step(const struct match_inputs *a, int64_t i)
{
    int32_t place = a->start[i], end = a->start[i + 1];
    Scalar sum = from_real(0), *sums = (Scalar *)a->sums;

    for (; place < end && a->input[place] < a->given; place++)
        sum = sum + ((const Scalar *)a->values)[a->input[place]];
    if (place < end)
        sums[a->input[place] - a->given] = sums[a->input[place] - a->given] + sum;
    else if (!is_zero(sum))
        note_found(a->first_outside, i);
}

STEP void find_bad_value_step(const struct find_bad_value *a, int64_t i)
{
    if (!is_finite(((const Scalar *)a->values)[i]) && (!a->row.size || load_index(a->row, i) >= 0))
        note_found(a->first, i);
}

STEP bool is_below(Scalar value, double limit)
{
    return fabs((double)real_part(value)) < limit && (!IS_COMPLEX || fabs((double)imaginary_part(value)) < limit);
}

STEP void stage_values_step(const struct stage_values *a, int64_t i)
{
    Scalar value = ((const Scalar *)a->given)[i];
    bool is_small = is_below(value, a->limit);

    ((Scalar *)a->staged)[i] = value;
    if (a->old) {
        Scalar sum = ((const Scalar *)a->old)[i] + value;

        ((Scalar *)a->sum)[i] = sum;
        is_small = is_small && is_below(sum, a->limit);
    }
    if (!is_small && load_index(a->row, i) >= 0)
        note_found(a->first_large, i);
}

#endif
