/* The patterns of factors without pivoting: by level of fill, and within a band. */
#include "dist/host/heap.h"
#include "dist/precond/factors/recipe.h"

/* Gives each entry of a finished row of `out` its source in `a`. */
static void find_sources(const HostCsr *a, int32_t row, HostCsr *out)
{
    int32_t entry = a->offsets[row], end = a->offsets[row + 1];

    for (int32_t place = out->offsets[row]; place < out->offsets[row + 1]; place++) {
        while (entry < end && a->columns[entry] < out->columns[place])
            entry++;
        out->sources[place] = entry < end && a->columns[entry] == out->columns[place] ? a->sources[entry] : -1;
    }
}

typedef struct {
    Heap pending;       /* the columns of this row that are not written yet */
    int32_t *levels;    /* by column: 1 + its level in this row, or 0 */
    int32_t *diagonals; /* the place of each finished row's diagonal */
    double dense;       /* a row of A with more entries makes no fill, as it would fill every row that it meets */
} LevelRow;

static void offer(LevelRow *work, int32_t column, int32_t level)
{
    if (work->levels[column] == 0)
        heap_push(&work->pending, column, column);
    if (work->levels[column] == 0 || level + 1 < work->levels[column])
        work->levels[column] = level + 1;
}

/* level(i, j) = min over k of level(i, k) + level(k, j) + 1. Levels are kept in `sources` until all rows are done. */
static void fill_row(const HostCsr *a, int32_t row, int32_t limit, LevelRow *work, HostCsr *out)
{
    int32_t place = out->offsets[row];

    offer(work, row, 0);
    for (int32_t entry = a->offsets[row]; entry < a->offsets[row + 1]; entry++)
        offer(work, a->columns[entry], 0);
    for (; work->pending.count > 0; place++) {
        int32_t column = heap_pop(&work->pending).index, level = work->levels[column] - 1;

        work->levels[column] = 0;
        out->columns[place] = column;
        out->sources[place] = level;
        if (column == row)
            work->diagonals[row] = place;
        if (column >= row || level >= limit || a->offsets[column + 1] - a->offsets[column] > work->dense)
            continue;
        for (int32_t entry = work->diagonals[column] + 1; entry < out->offsets[column + 1]; entry++)
            if (level + out->sources[entry] < limit)
                offer(work, out->columns[entry], level + out->sources[entry] + 1);
    }
    out->offsets[row + 1] = place;
}

bool host_fill_by_level(Task *task, const HostCsr *a, int32_t level, HostCsr *out)
{
    size_t n = (size_t)a->rows;
    LevelRow work = {.pending.items = task_alloc(task, n, sizeof(HeapItem))};

    work.dense = fmax(10 * sqrt((double)n), 32.0 * host_csr_entries(a) / fmax(1, (double)n));
    work.levels = task_alloc(task, n, sizeof *work.levels);
    work.diagonals = task_alloc(task, n, sizeof *work.diagonals);
    if (!host_csr_create(task, out, a->rows, (size_t)host_csr_entries(a) + 2 * n, false, true))
        return false;
    for (int32_t row = 0; row < a->rows; row++) {
        if (!host_csr_reserve(task, out, (size_t)out->offsets[row] + n))
            return false;
        fill_row(a, row, level, &work, out);
    }
    for (int32_t row = 0; row < a->rows; row++)
        find_sources(a, row, out);
    task_free(task, work.pending.items);
    task_free(task, work.levels);
    task_free(task, work.diagonals);
    return true;
}

/* A row's fill starts at its first entry, and ends at the last entry of any row up to it. */
bool host_fill_band(Task *task, const HostCsr *a, int32_t bandwidth, HostCsr *out)
{
    int32_t last = 0;

    if (!host_csr_create(task, out, a->rows, (size_t)host_csr_entries(a), false, true))
        return false;
    for (int32_t row = 0; row < a->rows; row++) {
        int32_t first = row, place = out->offsets[row];

        last = last < row ? row : last;
        for (int32_t entry = a->offsets[row]; entry < a->offsets[row + 1]; entry++) {
            int32_t column = a->columns[entry];

            first = column < first && row - column <= bandwidth ? column : first;
            last = column > last && column - row <= bandwidth ? column : last;
        }
        if (!host_csr_reserve(task, out, (size_t)place + (size_t)(last - first) + 1))
            return false;
        for (int32_t column = first; column <= last; column++)
            out->columns[place++] = column;
        out->offsets[row + 1] = place;
        find_sources(a, row, out);
    }
    return true;
}
