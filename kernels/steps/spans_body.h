/* The bodies of kernels/steps/spans.h. */
#ifndef KERNELS_STEPS_SPANS_BODY_H
#define KERNELS_STEPS_SPANS_BODY_H

#include "kernels/steps/element.h"
#include "kernels/steps/spans.h"

STEP void count_uses_step(const struct count_uses *a, int64_t entry)
{
    atomic_add(a->keys + a->column[entry], -1);
}

STEP void code_hubs_step(const struct code_hubs *a, int64_t place)
{
    a->code_of_column[a->hub[place]] = CODE_HUB | (int32_t)place;
}

STEP void code_entries_step(const struct code_entries *a, int64_t entry)
{
    bool ends_span = entry % SPAN_ENTRIES == SPAN_ENTRIES - 1;

    a->runs.spans.code[entry] = a->code_of_column[a->runs.column[entry]] | (ends_span ? CODE_END : 0);
}

STEP void end_rows_step(const struct end_rows *a, int64_t i)
{
    int32_t first = a->runs.start[i], last = a->runs.start[i + 1] - 1;

    a->runs.first_segment[i] = last < first ? 0 : last / SPAN_ENTRIES - first / SPAN_ENTRIES + 1;
    if (last >= first)
        a->runs.spans.code[last] |= CODE_END;
}

STEP void span_segments_step(const struct span_segments *a, int64_t span)
{
    const Runs *runs = &a->runs;
    int32_t i = lower_bound(runs->start, 0, runs->rows, (int32_t)span * SPAN_ENTRIES + 1) - 1;

    runs->spans.first_segment[span] = runs->first_segment[i] + (int32_t)span - runs->start[i] / SPAN_ENTRIES;
}

#endif
