/* The bodies of kernels/steps/array.h. */
#ifndef KERNELS_STEPS_ARRAY_BODY_H
#define KERNELS_STEPS_ARRAY_BODY_H

#include "kernels/steps/array.h"
#include "kernels/steps/element.h"

STEP void move_element(void *to, int64_t target, const void *from, int64_t source, int32_t size)
{
    if (size == 4) {
        ((int32_t *)to)[target] = ((const int32_t *)from)[source];
    } else if (size == 8) {
        ((int64_t *)to)[target] = ((const int64_t *)from)[source];
    } else {
        ((int64_t *)to)[2 * target] = ((const int64_t *)from)[2 * source];
        ((int64_t *)to)[2 * target + 1] = ((const int64_t *)from)[2 * source + 1];
    }
}

STEP void fill_sequence_step(const struct fill_sequence *a, int64_t i)
{
    a->to[i] = a->first + (int32_t)i * a->increment;
}

STEP void gather_step(const struct gather *a, int64_t i)
{
    move_element(a->to, i, a->from, a->index[i], a->size);
}

STEP void scatter_step(const struct scatter *a, int64_t i)
{
    move_element(a->to, a->index[i], a->from, i, a->size);
}

STEP void add_counts_step(const struct add_counts *a, int64_t i)
{
    if (a->from[i])
        atomic_add(&a->to[a->index[i]], a->from[i]);
}

STEP void select_flagged_step(const struct select_flagged *a, int64_t i)
{
    if (a->offsets[i + 1] > a->offsets[i])
        a->selected[a->offsets[i]] = (int32_t)i;
}

STEP void select_unflagged_step(const struct select_unflagged *a, int64_t i)
{
    if (a->offsets[i + 1] == a->offsets[i])
        a->selected[i - a->offsets[i]] = (int32_t)i;
}

STEP void find_offsets_step(const struct find_offsets *a, int64_t group)
{
    a->offsets[group] = lower_bound((const int32_t *)a->keys, 0, a->count, (int32_t)group);
}

/* One search finds the group of the first place of a run, and the rest mostly follow. */
STEP void find_groups_step(const struct find_groups *a, int64_t i)
{
    int32_t begin = (int32_t)i * GROUP_RUN, end = a->offsets[a->groups];
    int32_t group = lower_bound(a->offsets, 0, a->groups, begin + 1) - 1;

    if (end - begin > GROUP_RUN)
        end = begin + GROUP_RUN;
    for (int32_t place = begin; place < end; place++) {
        if (a->offsets[group + 1] <= place && a->offsets[++group + 1] <= place)
            group = lower_bound(a->offsets, group, a->groups, place + 1) - 1;
        a->group[place] = group;
    }
}

STEP void offset_lengths_step(const struct offset_lengths *a, int64_t i)
{
    a->lengths[i] = a->offsets[i + 1] - a->offsets[i];
}

STEP void find_largest_step(const struct find_largest *a, int64_t i)
{
    if (a->values[i] > *a->largest)
        atomic_maximum(a->largest, a->values[i]);
}

#endif
