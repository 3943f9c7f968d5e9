/* Finds the elimination of a pattern: the device inspects the matrix, the host orders it, and the device places it. */
#include "dist/direct/elimination.h"

#include "dist/direct/analysis/analysis.h"
#include "dist/direct/scaling.h"
#include "dist/host/download.h"
#include "dist/host/threads.h"
#include "kernels/arrays.h"
#include "kernels/host_memory.h"
#include "kernels/pool.h"
#include "proto/units.h"

#include <string.h>

enum {
    CPU_BATCH_BYTES = 256 << 10, /* stays in the cache */
};

struct AnalysisJob {
    Task task;
    HostCsr a;
    AnalysisInput input;
    bool general, matches;
    size_t entry_size, room; /* bytes */
    int32_t *matching, *column_order, *column_exponents;
    int32_t matching_sign;
    FrontTree tree;
    AnalysisReport report;
    Schedule schedule;
};

static int32_t permutation_sign(Task *task, const int32_t *order, int32_t count)
{
    bool *seen = task_alloc(task, (size_t)count, sizeof *seen);
    int32_t sign = 1;

    for (int32_t first = 0; seen && first < count; first++) {
        for (int32_t i = first; !seen[i]; i = order[i]) {
            seen[i] = true;
            sign = i == first ? sign : -sign;
        }
    }
    return sign;
}

/* Moves the largest entries to the diagonal, by renumbering the columns of job->a. */
static void match_columns(AnalysisJob *job)
{
    Task *task = &job->task;
    int32_t rows = job->a.rows;
    HostScaling scaling = {0};
    HostCsr matched;

    host_match(task, &job->a, &job->matching, &scaling);
    job->column_exponents = task_alloc(task, (size_t)rows, sizeof(int32_t));
    job->a.values = NULL;
    if (!task_ok(task) || !host_csr_permute(task, &job->a, NULL, job->matching, &matched))
        return;
    host_csr_sort_rows(&matched);
    job->a = matched;
    job->matching_sign = permutation_sign(task, job->matching, rows);
    for (int32_t column = 0; column < rows; column++)
        job->column_exponents[column] = (int32_t)fmax(-1000, fmin(logb(scaling.columns[column]), 1000));
}

/* A GPU takes whole levels at once, as far as the memory beside the factors allows. */
static int64_t batch_size(const AnalysisJob *job)
{
    const FrontTree *tree = &job->tree;
    double spare = (double)job->room / (double)job->entry_size;

    if (!job->input.for_gpu)
        return CPU_BATCH_BYTES / (int64_t)job->entry_size;
    for (int32_t f = 0; f < tree->fronts; f++) {
        double pivots = tree->first_pivot[f + 1] - tree->first_pivot[f];

        spare -=
            (job->general ? 2 : 1) * pivots * (pivots + (double)(tree->border_start[f + 1] - tree->border_start[f]));
    }
    return (int64_t)fmax(0, fmin(spare / 4, 1.5e9));
}

static void analyse_on_host(void *argument)
{
    AnalysisJob *job = argument;

    if (job->matches)
        match_columns(job);
    job->input.start = job->a.offsets;
    job->input.column = job->a.columns;
    if (task_ok(&job->task) && analyse_pattern(&job->task, &job->input, &job->tree, &job->report)
        && schedule_fronts(&job->task, &job->tree, job->general, batch_size(job), &job->schedule) && job->matches)
        job->column_order = order_compose(&job->task, job->matching, job->tree.order, job->a.rows);
}

static void *download_to_task(Work *work, Task *task, const void *from, int64_t count, size_t size)
{
    void *copy = work_ok(work) ? task_alloc(task, (size_t)count, size) : NULL;

    if (copy)
        device_download(work->device, copy, from, (size_t)count * size);
    work_adopt_task(work, task);
    return copy;
}

/* A matching would spoil a symmetric pattern, and takes long. So where the weak rows have their mirror images, as in a
 * saddle point, they are paired with others, as in a symmetric matrix. */
static void inspect(Work *work, Elimination *e, const Csr *pattern, ScalarType type)
{
    AnalysisJob *job = e->job;
    ScaledMatrix a = {.pattern = *pattern, .row = e->row, .values = {pattern->values, 0}, .type = type};
    bool *weak = work_alloc(work, pattern->rows, sizeof *weak);
    int32_t *counts = work_zeros(work, PATTERN_COUNTS, sizeof *counts);

    equilibrate(work, &a, 1, !job->general, NULL);
    RUN_TYPED(work, type, flag_weak_rows, pattern->rows, .a = a, .weak = weak, .count = counts + COUNT_WEAK_ROWS);

    bool has_weak = work_read(work, counts, COUNT_WEAK_ROWS) > 0;
    float *strength = has_weak ? work_alloc(work, pattern->entries, sizeof *strength) : NULL;

    RUN_TYPED(work, type, compare_with_mirror, pattern->entries, .a = a, .weak = weak, .strength = strength,
              .counts = counts);

    int32_t unmatched = work_read(work, counts, COUNT_UNMIRRORED);
    bool wanted = has_weak && unmatched > 0
                  && work_read(work, counts, COUNT_WEAK_UNMIRRORED) > work_read(work, counts, COUNT_WEAK_ENTRIES) / 20;

    job->matches = job->general && (e->options.matching == MATCHING_AUTO ? wanted : e->options.matching == MATCHING_ON);
    job->input.symmetric = unmatched == 0 && !job->matches;
    job->a = host_csr_download(work, &job->task, pattern, type, job->matches, false);
    if (has_weak && !job->matches) {
        job->input.weak = download_to_task(work, &job->task, weak, pattern->rows, sizeof *weak);
        job->input.magnitude = download_to_task(work, &job->task, strength, pattern->entries, sizeof *strength);
    }
}

Elimination *elimination_begin(Work *work, const Csr *a, ScalarType type, const EliminationOptions *options)
{
    Elimination *e = work_ok(work) ? host_calloc(1, sizeof *e) : NULL;
    AnalysisJob *job = e ? host_calloc(1, sizeof *job) : NULL;

    if (!job) {
        work_fail(work, STATUS_NO_MEMORY, "no host memory for an analysis");
        host_free(e);
        return NULL;
    }
    *e = (Elimination){.device = work->device, .references = 1, .options = *options, .job = job, .rows = a->rows};
    e->row = work_keep(work, &e->holdings, array_groups(work, a->start, a->rows, a->entries));
    job->general = options->general;
    job->entry_size = options->entry_size;
    job->room = pool_available(work->device);
    job->matching_sign = 1;
    job->input = (AnalysisInput){.rows = a->rows, .threads = usable_cores(), .for_gpu = device_is_gpu(work->device)};
    job->input.entry_limit = (int64_t)(pool_limit(work->device) / options->entry_size / (options->general ? 2 : 1));
    /* A separator's front is held along with the update of a child that is about as large. */
    job->input.separator_limit = (int64_t)(pool_limit(work->device) / options->entry_size / 2);
    inspect(work, e, a, type);
    if (!work_ok(work)) {
        elimination_release(e);
        return NULL;
    }
    task_start(&job->task, analyse_on_host, job);
    return e;
}

bool elimination_poll(Elimination *e, double seconds)
{
    return !e->job || task_wait(&e->job->task, seconds);
}

static void *keep_on_device(Work *work, Elimination *e, const void *host, int64_t count, size_t size)
{
    return host ? work_keep(work, &e->holdings, work_upload(work, host, count, size)) : NULL;
}

static void *keep_on_host(Work *work, Elimination *e, const void *from, int64_t count, size_t size)
{
    void *copy = work_keep(work, &e->holdings, work_host(work, count, size));

    return copy ? memcpy(copy, from, (size_t)count * size) : NULL;
}

static void take_results(Work *work, Elimination *e, const AnalysisJob *job)
{
    Schedule *s = &e->schedule;

    *s = job->schedule;
    s->fronts = keep_on_device(work, e, s->fronts, s->front_count, sizeof *s->fronts);
    s->shares = keep_on_device(work, e, s->shares, s->share_count, sizeof *s->shares);
    s->calls =
        keep_on_host(work, e, s->calls, s->factor_calls + s->forward_calls + s->backward_calls, sizeof *s->calls);
    s->costs = keep_on_host(work, e, s->costs, s->factor_calls, sizeof *s->costs);
    e->matching_sign = job->matching_sign;
    e->border = keep_on_device(work, e, job->tree.border, s->border_size, sizeof(int32_t));
    e->row_order = keep_on_device(work, e, job->tree.order, e->rows, sizeof(int32_t));
    e->column_order =
        job->matches ? keep_on_device(work, e, job->column_order, e->rows, sizeof(int32_t)) : e->row_order;
    e->column_exponents = keep_on_device(work, e, job->column_exponents, e->rows, sizeof(int32_t));
}

static void place_entries(Work *work, Elimination *e, const Csr *pattern)
{
    const Schedule *s = &e->schedule;
    int32_t shift = csr_team_shift(work->device, &(Csr){.rows = 1, .entries = s->largest_front});
    int32_t *front_at = work_alloc(work, e->rows, sizeof(int32_t));
    int32_t *row_position = work_alloc(work, e->rows, sizeof(int32_t));
    int32_t *column_position = work_alloc(work, e->rows, sizeof(int32_t));

    e->place = work_keep(work, &e->holdings, work_alloc(work, s->border_size, sizeof *e->place));
    e->target = work_keep(work, &e->holdings, work_alloc(work, pattern->entries, sizeof *e->target));
    RUN(work, invert_orders, e->rows, .row_order = e->row_order, .column_order = e->column_order,
        .row_position = row_position, .column_position = column_position);
    RUN(work, place_borders, (int64_t)s->front_count << shift, .fronts = s->fronts, .border = e->border,
        .place = e->place, .front_at = front_at, .shift = shift);
    RUN(work, place_in_fronts, pattern->entries, .fronts = s->fronts, .border = e->border, .front_at = front_at,
        .row = e->row, .column = pattern->column, .row_position = row_position, .column_position = column_position,
        .target = e->target, .upper_offset = e->options.general ? s->panel_size : 0);
}

static void end_job(Elimination *e)
{
    if (e->job)
        task_clear(&e->job->task);
    host_free(e->job);
    e->job = NULL;
}

void elimination_finish(Work *work, Elimination *e, const Csr *pattern)
{
    if (!e->job)
        return;
    if (e->job->task.err.status == STATUS_NO_MEMORY)
        work_fail(work, STATUS_NO_MEMORY, "LU does not fit the memory limit of %s: %s",
                  size_text((double)pool_limit(work->device)).text, e->job->task.err.message);
    work_adopt_task(work, &e->job->task);
    if (work_ok(work)) {
        take_results(work, e, e->job);
        place_entries(work, e, pattern);
    }
    end_job(e);
}

Elimination *elimination_share(Elimination *e)
{
    e->references++;
    return e;
}

void elimination_release(Elimination *e)
{
    if (!e || --e->references > 0)
        return;
    end_job(e);
    holdings_release(e->device, &e->holdings);
    host_free(e);
}
