/* The pattern of a sparse product, row by row, with one marker for each column. */
#include <stdlib.h>

#include "kernels/cpu/backend.h"
#include "kernels/pool.h"

enum {
    RANKING_LIMIT = 128,
    ENTRIES_PER_CHECK = 1 << 20,
};

static int compare_columns(const void *a, const void *b, void *pause)
{
    pause_after(pause, 1);
    return *(const int32_t *)a - *(const int32_t *)b;
}

/* Counting the smaller columns has no branches to mispredict, and vectorises. */
static void write_sorted(Pause *pause, int32_t *restrict to, int32_t *restrict found, int32_t count)
{
    if (count > RANKING_LIMIT)
        qsort_r(found, count, sizeof *found, compare_columns, pause);
    for (int32_t i = 0; i < count; i++) {
        int32_t place = count > RANKING_LIMIT ? i : 0;

        for (int32_t j = 0; count <= RANKING_LIMIT && j < count; j++)
            place += found[j] < found[i];
        to[place] = found[i];
    }
}

static int32_t collect_row(Pause *pause, const Csr *a, const Csr *b, int32_t row, int32_t *restrict seen_in,
                           int32_t *restrict found)
{
    int32_t count = 0;

    for (int32_t p = a->start[row]; p < a->start[row + 1]; p++) {
        int32_t begin = b->start[a->column[p]], end = b->start[a->column[p] + 1];

        pause_after(pause, 1 + end - begin);
        for (int32_t q = begin; q < end; q++) {
            int32_t column = b->column[q];

            found[count] = column;
            count += seen_in[column] != row;
            seen_in[column] = row;
        }
    }
    pause_after(pause, 1);
    return count;
}

/* Rows are saved as they are counted, while a scratch array of bounded size has room. Only the rest are collected
 * twice. */
void cpu_product_pattern(Work *work, const Csr *a, const Csr *b, Csr *c)
{
    int64_t wanted = 4 * ((int64_t)a->entries + b->entries), allowed = (int64_t)(pool_available(work->device) / 32);
    int64_t room = wanted < allowed ? wanted : allowed, used = 0, counted = 0, checked = 0;
    int32_t *seen_in = work_alloc(work, b->columns, sizeof *seen_in),
            *found = work_alloc(work, b->columns + 1, sizeof *found);
    int32_t *saved = work_alloc(work, room, sizeof *saved), saved_rows = 0;
    Pause *pause = &work->device->pause;

    work_set(work, seen_in, -1, b->columns, sizeof *seen_in);
    for (int32_t row = 0; row < a->rows && work_goes_on(work); row++) {
        c->start[row] = collect_row(pause, a, b, row, seen_in, found);
        counted += c->start[row];
        if (counted - checked > ENTRIES_PER_CHECK) {
            /* Once the product has outgrown its operands, it is worth a pass over them to foresee its size. */
            if (checked <= wanted && counted > wanted)
                csr_product_admits_operands(work, a, b);
            csr_product_admits(work, checked = counted);
        }
        if (saved_rows == row && used + c->start[row] <= room) {
            write_sorted(pause, saved + used, found, c->start[row]);
            used += c->start[saved_rows++];
        }
    }
    if (csr_product_allocate(work, c)) {
        work_copy(work, c->column, saved, used, sizeof *saved);
        work_set(work, seen_in, -1, b->columns, sizeof *seen_in);
        for (int32_t row = saved_rows; row < a->rows && work_goes_on(work); row++)
            write_sorted(pause, c->column + c->start[row], found, collect_row(pause, a, b, row, seen_in, found));
    }
    work_free(work, seen_in);
    work_free(work, found);
    work_free(work, saved);
}
