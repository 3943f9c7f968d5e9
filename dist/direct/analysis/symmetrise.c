/* Makes the pattern of A + A'. */
#include "dist/direct/analysis/graph.h"

#include <string.h>

typedef struct {
    const AnalysisInput *a;
    bool *mirrored;    /* for each entry, whether A has its transpose */
    atomic_int *extra; /* for each row, the entries that it gains */
    Graph sum;
} Symmetrising;

static void clear_flags(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const Symmetrising *s = argument;

    (void)worker;
    memset(s->mirrored + s->a->start[first], 0, s->a->start[end] - s->a->start[first]);
}

static void find_mirrors(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const Symmetrising *s = argument;
    const AnalysisInput *a = s->a;

    (void)worker;
    for (int32_t i = first; i < end; i++)
        for (int32_t k = a->start[i + 1] - 1; k >= a->start[i] && a->column[k] >= i; k--) {
            int32_t mirror = a->column[k] == i ? k : find_entry(a, a->column[k], i);

            if (mirror >= 0)
                s->mirrored[k] = s->mirrored[mirror] = true;
        }
}

static void count_extras(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const Symmetrising *s = argument;

    (void)worker;
    for (int32_t k = s->a->start[first]; k < s->a->start[end]; k++)
        if (!s->mirrored[k])
            atomic_fetch_add_explicit(&s->extra[s->a->column[k]], 1, memory_order_relaxed);
}

/* Puts the extra entries at the start of their rows, in any order. */
static void place_extras(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const Symmetrising *s = argument;

    (void)worker;
    for (int32_t i = first; i < end; i++)
        for (int32_t k = s->a->start[i]; k < s->a->start[i + 1]; k++)
            if (!s->mirrored[k]) {
                int32_t j = s->a->column[k], left = atomic_fetch_sub_explicit(&s->extra[j], 1, memory_order_relaxed);

                s->sum.neighbour[s->sum.start[j] + left - 1] = i;
            }
}

static void merge_extras(Worker *worker, void *argument, int32_t first, int32_t end)
{
    const Symmetrising *s = argument;

    (void)worker;
    for (int32_t i = first; i < end; i++) {
        const int32_t *own = s->a->column + s->a->start[i];
        int32_t *row = s->sum.neighbour + s->sum.start[i], owns = s->a->start[i + 1] - s->a->start[i];
        int32_t extras = s->sum.end[i] - s->sum.start[i] - owns;

        sort_ascending(row, extras);
        while (owns > 0) {
            int32_t *last = &row[owns + extras - 1];

            *last = extras > 0 && row[extras - 1] > own[owns - 1] ? row[--extras] : own[--owns];
        }
    }
}

Graph symmetric_pattern(Worker *worker, const AnalysisInput *input)
{
    int32_t rows = input->rows, *start = (int32_t *)input->start, grain = grain_for(rows, start[rows]);
    Graph same = {.vertices = rows, .start = start, .end = start + 1, .neighbour = (int32_t *)input->column};
    ScratchMark mark = team_mark(worker);

    if (input->symmetric)
        return same;
    Symmetrising s = {.a = input, .mirrored = SCRATCH_ARRAY(worker, bool, start[rows])};
    team_for(worker, rows, 8 * grain, clear_flags, &s);
    team_for(worker, rows, grain, find_mirrors, &s);
    if (!memchr(s.mirrored, false, start[rows])) {
        team_release(worker, mark);
        return same;
    }
    s.extra = (atomic_int *)filled_array(worker, rows, 0);
    team_for(worker, rows, grain, count_extras, &s);

    int32_t *sum_start = SCRATCH_ARRAY(worker, int32_t, rows + 1);
    int64_t entries = sum_start[0] = 0;
    for (int32_t i = 0; i < rows; i++) {
        entries += start[i + 1] - start[i] + atomic_load_explicit(&s.extra[i], memory_order_relaxed);
        sum_start[i + 1] = (int32_t)entries;
    }
    if (entries > INT32_MAX)
        team_fail(worker, STATUS_NO_MEMORY, "A + A' has %lld entries, and the direct solver takes up to %d",
                  (long long)entries, INT32_MAX);
    s.sum = (Graph){rows, sum_start, sum_start + 1, SCRATCH_ARRAY(worker, int32_t, entries), NULL, NULL};
    team_for(worker, rows, grain, place_extras, &s);
    team_for(worker, rows, grain, merge_extras, &s);
    return s.sum;
}
