/* Finding the hubs of a graph, and cutting its Runs into Spans. */
#include "kernels/arrays.h"
#include "kernels/formats/parts.h"
#include "kernels/steps.h"

enum {
    FEWEST_ENTRIES = 1 << 22,  /* below this, filling each multiprocessor's shared memory costs too much */
    SHORTEST_MEAN_ROW = 10,    /* below this, the segments' sums would take memory past 1.5 times CSR's */
    FEWEST_LONGEST_ROWS = 128, /* one thread adds up a row's segments, so no row may be a larger share than this */
    HUBS_IN_CACHE = 1 << 10,   /* that any layout finds in the first cache */
    HUBS_IN_SHARED = 1 << 14,  /* that shared memory holds, roughly */
    ENTRIES_PER_HUB = 256
};

/* Of all entries: those in rows far longer than the mean, and those that shared memory would newly serve. */
static const double least_uneven_share = 0.25, least_served_share = 0.1;

static bool may_be_graph(const Work *work, const Csr *pattern, int32_t longest_row, int32_t uneven_entries)
{
    int32_t entries = pattern->entries;

    return device_is_gpu(work->device) && entries >= FEWEST_ENTRIES && entries / SHORTEST_MEAN_ROW >= pattern->rows
           && pattern->columns <= entries && pattern->columns <= CODE_PLACE
           && longest_row <= entries / FEWEST_LONGEST_ROWS && uneven_entries >= least_uneven_share * entries;
}

int32_t *columns_by_use(Work *work, const Csr *pattern, int32_t longest_row, int32_t uneven_entries)
{
    if (!may_be_graph(work, pattern, longest_row, uneven_entries))
        return NULL;

    uint32_t *keys = work_alloc(work, pattern->columns, sizeof *keys);
    int32_t *order = array_sequence(work, pattern->columns);
    int32_t count = pattern->columns < HUBS_IN_SHARED ? pattern->columns : HUBS_IN_SHARED;
    int64_t served = 0;

    work_set(work, keys, 0xff, pattern->columns, sizeof *keys);
    RUN(work, count_uses, pattern->entries, .keys = (int32_t *)keys, .column = pattern->column);
    array_sort32(work, &keys, &order, pattern->columns, 32);

    const uint32_t *leading = work_download(work, keys, count, sizeof *leading);

    for (int32_t place = HUBS_IN_CACHE; work_ok(work) && place < count; place++)
        served += ~leading[place];
    work_free(work, keys);
    return (double)served >= least_served_share * pattern->entries ? order : NULL;
}

void runs_cut_into_spans(Work *work, Runs *runs, const int32_t *order, int32_t columns)
{
    Spans *spans = &runs->spans;

    runs->threads = 1;
    runs->longest = 0;
    runs->first_segment = work_alloc(work, runs->rows + 1, sizeof *runs->first_segment);
    spans->count = (runs->entries - 1) / SPAN_ENTRIES + 1;
    spans->hub_count = runs->entries / ENTRIES_PER_HUB < columns ? runs->entries / ENTRIES_PER_HUB : columns;
    spans->hub = work_clone(work, order, spans->hub_count, sizeof *order);
    spans->hub_values = work_alloc(work, spans->hub_count, sizeof(Number));
    spans->code = work_alloc(work, runs->entries, sizeof *spans->code);
    spans->first_segment = work_alloc(work, spans->count, sizeof *spans->first_segment);

    int32_t *code_of_column = array_sequence(work, columns);

    RUN(work, code_hubs, spans->hub_count, .code_of_column = code_of_column, .hub = spans->hub);
    RUN(work, code_entries, runs->entries, .runs = *runs, .code_of_column = code_of_column);
    RUN(work, end_rows, runs->rows, .runs = *runs);
    runs->segments = array_scan(work, runs->first_segment, runs->rows, "segments of rows");
    runs->segment_sums = work_alloc(work, runs->segments, sizeof(Number));
    RUN(work, span_segments, spans->count, .runs = *runs);
}
