/* The bodies of kernels/steps/rows.h. */
#ifndef KERNELS_STEPS_ROWS_BODY_H
#define KERNELS_STEPS_ROWS_BODY_H

#include "kernels/steps/array_body.h"
#include "kernels/steps/rows.h"

STEP bool numbering_owns(const Numbering *numbering, int64_t global)
{
    return global >= numbering->first && global < numbering->first + numbering->owned;
}

STEP int64_t numbering_global(const Numbering *numbering, int32_t local)
{
    return local < numbering->owned ? numbering->first + local : numbering->ghosts[local - numbering->owned];
}

STEP void flag_not_owned_step(const struct flag_not_owned *a, int64_t i)
{
    a->flags[i] = !numbering_owns(&a->numbering, a->global[i]);
}

STEP void flag_distinct_step(const struct flag_distinct *a, int64_t i)
{
    a->flags[i] = i == 0 || a->keys[i] != a->keys[i - 1];
}

STEP void localize_step(const struct localize *a, int64_t i)
{
    const Numbering *n = &a->numbering;
    int64_t global = a->global[i];

    a->local[i] = numbering_owns(n, global) ? (int32_t)(global - n->first)
                                            : n->owned + lower_bound64(n->ghosts, 0, n->ghost_count, global);
}

STEP void globalize_step(const struct globalize *a, int64_t i)
{
    a->global[i] = numbering_global(&a->numbering, a->local ? a->local[i] : (int32_t)i);
}

STEP void find_bounds_step(const struct find_bounds *a, int64_t i)
{
    a->places[i] = lower_bound64(a->sorted, 0, a->count, a->bounds[i]);
}

STEP void pack_keys_step(const struct pack_keys *a, int64_t i)
{
    a->keys[i] = (uint64_t)a->row[i] << a->shift | (uint64_t)a->column[i];
}

STEP void unpack_keys_step(const struct unpack_keys *a, int64_t i)
{
    a->row[i] = (int32_t)(a->keys[i] >> a->shift);
    a->column[i] = (int32_t)(a->keys[i] & (((uint64_t)1 << a->shift) - 1));
}

STEP void flag_used_ghosts_step(const struct flag_used_ghosts *a, int64_t i)
{
    if (a->column[i] >= a->owned)
        a->used[a->column[i] - a->owned] = 1;
}

STEP void split_lengths_step(const struct split_lengths *a, int64_t row)
{
    int32_t begin = a->merged.start[row], end = a->merged.start[row + 1], middle = end;

    if (begin < end && a->merged.column[end - 1] >= a->owned)
        middle = lower_bound(a->merged.column, begin, end, a->owned);
    a->a_lengths[row] = middle - begin;
    a->b_lengths[row] = end - middle;
}

STEP void split_columns_step(const struct split_columns *a, int64_t row)
{
    const int32_t *column = a->merged.column + a->merged.start[row];

    for (int32_t p = a->a.start[row], end = a->a.start[row + 1]; p < end; p++)
        a->a.column[p] = *column++;
    for (int32_t p = a->b.start[row], end = a->b.start[row + 1]; p < end; p++)
        a->b.column[p] = a->ghost_number[*column++ - a->a.columns];
}

STEP void merge_columns_step(const struct merge_columns *a, int64_t row)
{
    int32_t place = a->a.start[row] + a->b.start[row];

    a->merged.start[row] = place;
    if (row == a->merged.rows)
        return;
    for (int32_t p = a->a.start[row], end = a->a.start[row + 1]; p < end; p++)
        a->merged.column[place++] = a->a.column[p];
    for (int32_t p = a->b.start[row], end = a->b.start[row + 1]; p < end; p++)
        a->merged.column[place++] = a->a.columns + a->b.column[p];
}

STEP int32_t split_range(const struct split_values *a, void *block, int32_t begin, int32_t end, int32_t place)
{
    for (int32_t p = begin; p < end; p++, place++) {
        if (a->back)
            move_element(a->merged, place, block, p, a->size);
        else
            move_element(block, p, a->merged, place, a->size);
    }
    return place;
}

STEP void split_values_step(const struct split_values *a, int64_t row)
{
    int32_t place = split_range(a, a->a, a->a_start[row], a->a_start[row + 1], a->a_start[row] + a->b_start[row]);

    split_range(a, a->b, a->b_start[row], a->b_start[row + 1], place);
}

STEP void chosen_lengths_step(const struct chosen_lengths *a, int64_t i)
{
    a->lengths[i] = a->start[a->rows[i] + 1] - a->start[a->rows[i]];
}

STEP void chosen_entries_step(const struct chosen_entries *a, int64_t i)
{
    for (int32_t p = a->chosen_start[i], end = a->chosen_start[i + 1], entry = a->start[a->rows[i]]; p < end; p++)
        a->entries[p] = entry++;
}

STEP void longest_named_rows_step(const struct longest_named_rows *a, int64_t i)
{
    int32_t longest = 0;

    for (int32_t p = a->a.start[i]; p < a->a.start[i + 1]; p++) {
        int32_t length = a->b.start[a->a.column[p] + 1] - a->b.start[a->a.column[p]];

        longest = length > longest ? length : longest;
    }
    a->lengths[i] = longest;
}

STEP void shift_indices_step(const struct shift_indices *a, int64_t i)
{
    a->to[i] = a->from[i] + a->shift;
}

STEP void renumber_ghosts_step(const struct renumber_ghosts *a, int64_t i)
{
    if (a->column[i] >= a->owned)
        a->column[i] = a->ghost_number[a->column[i] - a->owned];
}

#endif
