/* Fills, sorts and sums arrays of indices. */
#include "dist/direct/analysis/graph.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    int32_t *array, value;
} Filling;

static void fill_range(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const Filling filling = *(Filling *)argument;

    (void)worker;
    for (int32_t k = first; k < end; k++)
        filling.array[k] = filling.value;
}

int32_t *filled_array(Worker *worker, int32_t count, int32_t value)
{
    Filling filling = {SCRATCH_ARRAY(worker, int32_t, count), value};

    team_for(worker, count, 32 * GRAIN, fill_range, &filling);
    return filling.array;
}

typedef struct {
    int32_t *indices;
    const int32_t *map;
} Mapping;

static void map_range(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const Mapping *m = argument;

    (void)worker;
    for (int32_t k = first; k < end; k++)
        m->indices[k] = m->map[m->indices[k]];
}

void map_indices(Worker *worker, int32_t *indices, int32_t count, const int32_t *map)
{
    team_for(worker, count, 8 * GRAIN, map_range, &(Mapping){indices, map});
}

static int compare_indices(const void *a, const void *b)
{
    return (*(const int32_t *)a > *(const int32_t *)b) - (*(const int32_t *)a < *(const int32_t *)b);
}

void sort_ascending(int32_t *items, int32_t count)
{
    if (count > 96) {
        qsort(items, count, sizeof *items, compare_indices);
        return;
    }
    for (int32_t k = 1; k < count; k++) {
        int32_t item = items[k], at = k;

        for (; at > 0 && items[at - 1] > item; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

void counts_to_offsets(int32_t *counts, int32_t count)
{
    int32_t sum = 0;

    for (int32_t k = 0; k < count; k++) {
        int32_t here = counts[k];

        counts[k] = sum;
        sum += here;
    }
    counts[count] = sum;
}

/* A counting sort, in which each slice of the items has its own count of every key. */
typedef struct {
    const int32_t *key;
    int32_t keys, slice, *next, *item;
} Bucketing;

static void count_keys(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const Bucketing *b = argument;
    int32_t *count = b->next + (size_t)(first / b->slice) * b->keys;

    (void)worker;
    for (int32_t k = first; k < end; k++)
        if (b->key[k] >= 0)
            count[b->key[k]]++;
}

static void place_items(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const Bucketing *b = argument;
    int32_t *next = b->next + (size_t)(first / b->slice) * b->keys;

    (void)worker;
    for (int32_t k = first; k < end; k++)
        if (b->key[k] >= 0)
            b->item[next[b->key[k]]++] = k;
}

Buckets bucket_by_key(Worker *worker, int32_t items, const int32_t *key, int32_t keys)
{
    Buckets buckets = {SCRATCH_ARRAY(worker, int32_t, keys + 1), SCRATCH_ARRAY(worker, int32_t, items)};
    ScratchMark mark = team_mark(worker);
    int32_t slices = larger(1, smaller(16, items / larger(8 * GRAIN, keys) / 2)), sum = 0;
    Bucketing b = {key, keys, items / slices + 1, filled_array(worker, slices * keys, 0), buckets.item};

    team_for(worker, items, b.slice, count_keys, &b);
    for (int32_t k = 0; k < keys; k++) {
        buckets.start[k] = sum;
        for (int32_t s = 0; s < slices; s++) {
            int32_t count = b.next[s * keys + k];

            b.next[s * keys + k] = sum;
            sum += count;
        }
    }
    buckets.start[keys] = sum;
    team_for(worker, items, b.slice, place_items, &b);
    team_release(worker, mark);
    return buckets;
}
