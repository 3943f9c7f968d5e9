/* Whole-array building blocks. */
#include "kernels/arrays.h"

#include "kernels/backend.h"

int32_t array_scan(Work *work, int32_t *counts, int64_t count, const char *what)
{
    return work_ok(work) ? work_narrow(work, work->device->backend->scan(work, counts, count), what) : 0;
}

void array_sort32(Work *work, uint32_t **keys, int32_t **values, int64_t count, int bits)
{
    void *sorted = *keys;

    if (work_narrow(work, count, "entries to sort") > 1)
        work->device->backend->sort(work, &sorted, sizeof **keys, values, count, bits);
    *keys = sorted;
}

void array_sort64(Work *work, uint64_t **keys, int32_t **values, int64_t count, int bits)
{
    void *sorted = *keys;

    if (work_narrow(work, count, "entries to sort") > 1)
        work->device->backend->sort(work, &sorted, sizeof **keys, values, count, bits);
    *keys = sorted;
}

int bits_for(uint64_t largest)
{
    return 64 - __builtin_clzll(largest | 1);
}

int32_t *array_sequence(Work *work, int64_t count)
{
    int32_t *sequence = work_alloc(work, count, sizeof *sequence);

    RUN(work, fill_sequence, count, .to = sequence, .first = 0, .increment = 1);
    return sequence;
}

int32_t *array_select(Work *work, int32_t *flags, int64_t count, int32_t *selected)
{
    *selected = array_scan(work, flags, count, "entries");

    int32_t *places = work_alloc(work, *selected, sizeof *places);

    RUN(work, select_flagged, *selected ? count : 0, .selected = places, .offsets = flags);
    return places;
}

void *array_gather(Work *work, const void *from, const int32_t *index, int64_t count, size_t size)
{
    void *to = work_alloc(work, count, size);

    RUN(work, gather, count, .to = to, .from = from, .index = index, .size = (int32_t)size);
    return to;
}

int32_t *array_offsets(Work *work, const uint32_t *keys, int64_t count, int32_t groups)
{
    int32_t *offsets = work_alloc(work, groups + 1, sizeof *offsets);

    RUN(work, find_offsets, groups + 1, .offsets = offsets, .keys = keys, .count = (int32_t)count);
    return offsets;
}

int32_t *array_groups(Work *work, const int32_t *offsets, int32_t groups, int64_t count)
{
    int32_t *group = work_alloc(work, count, sizeof *group);

    RUN(work, find_groups, (count + GROUP_RUN - 1) / GROUP_RUN, .group = group, .offsets = offsets, .groups = groups);
    return group;
}

int32_t array_largest(Work *work, const int32_t *values, int64_t count)
{
    int32_t *slot = work_zeros(work, 1, sizeof *slot);

    RUN(work, find_largest, count, .largest = slot, .values = values);

    int32_t largest = work_read(work, slot, 0);

    work_free(work, slot);
    return largest;
}

void *array_convert(Work *work, const void *from, ScalarType from_type, ScalarType to_type, int64_t count)
{
    void *to = work_alloc(work, count, scalar_size(to_type));

    if (to)
        RUN_COLUMNS(work->device, to_type, convert, count, 1, NULL, .y = {to, 0}, .x = {(void *)from, 0},
                    .x_type = from_type);
    return to;
}

void array_append(Work *work, void *to, int64_t offset, const void *from, int64_t count, size_t size)
{
    if (work_ok(work))
        work_copy(work, (char *)to + offset * size, from, count, size);
}

void *array_join(Work *work, const void *first, int64_t first_count, const void *second, int64_t second_count,
                 size_t size)
{
    void *both = work_alloc(work, first_count + second_count, size);

    array_append(work, both, 0, first, first_count, size);
    array_append(work, both, first_count, second, second_count, size);
    return both;
}
