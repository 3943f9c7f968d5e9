/* Laying rows out as Runs. */
#include "kernels/arrays.h"
#include "kernels/formats/parts.h"
#include "kernels/steps.h"

int32_t *leftover_rows(Work *work, const Csr *pattern, RowShare share, int32_t *count)
{
    int32_t *flags = work_alloc(work, pattern->rows + 1, sizeof *flags);

    RUN(work, flag_leftover_rows, pattern->rows, .flags = flags, .start = pattern->start, .share = share);

    int32_t *rows = array_select(work, flags, pattern->rows, count);

    work_free(work, flags);
    return *count ? rows : NULL;
}

/* A thread takes about four entries of a row, and fewer if that leaves the device idle. */
static int32_t threads_for(const Runs *runs)
{
    int32_t mean = runs->entries / runs->rows, threads = 1;

    while (threads < MAX_LANES && (6 * threads <= mean || (threads < mean && runs->rows < BUSY_THREADS / threads)))
        threads *= 2;
    return threads;
}

void runs_split_long_rows(Work *work, Runs *runs, int32_t longest_row)
{
    if (!work_ok(work) || !runs->rows)
        return;
    runs->threads = threads_for(runs);
    runs->longest = !device_is_gpu(work->device) ? INT32_MAX : runs->threads < 16 ? 32 * runs->threads : 512;
    if (longest_row <= runs->longest)
        return;
    runs->first_segment = work_alloc(work, runs->rows + 1, sizeof(int32_t));
    RUN(work, segment_counts, runs->rows, .runs = *runs);
    runs->segments = array_scan(work, runs->first_segment, runs->rows, "segments of long rows");
    runs->segment_begin = work_alloc(work, runs->segments, sizeof(int32_t));
    runs->segment_end = work_alloc(work, runs->segments, sizeof(int32_t));
    runs->segment_sums = work_alloc(work, runs->segments, MULTIPLY_COLUMNS * sizeof(Number));
    RUN(work, segment_bounds, runs->segments, .runs = *runs);
}

Runs runs_of_pattern(Work *work, const Csr *pattern, int32_t *rows, int32_t count)
{
    Runs runs = {
        .rows = count, .entries = pattern->entries, .row = rows, .start = pattern->start, .column = pattern->column};

    if (rows) {
        runs.start = work_alloc(work, count + 1, sizeof *runs.start);
        RUN(work, gather, count, .to = runs.start, .from = pattern->start, .index = rows, .size = sizeof *runs.start);
        array_append(work, runs.start, count, pattern->start + pattern->rows, 1, sizeof *runs.start);
    }
    return runs;
}

Runs runs_of_leftovers(Work *work, const Csr *pattern, RowShare share, int32_t longest_row)
{
    Runs runs = {0};

    if (longest_row <= share.limit)
        return runs;
    runs.row = leftover_rows(work, pattern, share, &runs.rows);
    runs.start = work_alloc(work, runs.rows + 1, sizeof *runs.start);
    RUN(work, run_lengths, runs.rows, .runs = runs, .start = pattern->start, .share = share);
    runs.entries = array_scan(work, runs.start, runs.rows, "nonzeros");
    runs.column = work_alloc(work, runs.entries, sizeof *runs.column);
    RUN(work, run_columns, runs.entries, .runs = runs, .pattern = *pattern);
    runs_split_long_rows(work, &runs, longest_row);
    return runs;
}

void runs_keep(Work *work, Holdings *holdings, const Runs *runs)
{
    const void *arrays[] = {runs->row,           runs->start,           runs->column,
                            runs->first_segment, runs->segment_begin,   runs->segment_end,
                            runs->segment_sums,  runs->spans.code,      runs->spans.first_segment,
                            runs->spans.hub,     runs->spans.hub_values};

    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        work_keep(work, holdings, arrays[i]);
}
