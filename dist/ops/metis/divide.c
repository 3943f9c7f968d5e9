/* Gathers a matrix's graph on rank 0, and has the helper program divide it there. */
#include "dist/ops/metis/divide.h"

#include <inttypes.h>

#include "dist/assembly/placement.h"
#include "dist/host/download.h"
#include "dist/host/helper.h"
#include "dist/linear/entries.h"
#include "dist/ops/metis/helper/protocol.h"
#include "dist/ops/union.h"

struct Partitioning {
    Group *group;
    int64_t size;
    MetisRequest request; /* no parts if there is nothing to divide */
    bool ended;

    /* Rank 0's. */
    int32_t *offsets, *neighbours, *part;
    Task task;
};

static void report_early_end(Task *task)
{
    error_set(
        &task->err, STATUS_NO_MEMORY,
        "partitioning: METIS ended early, most likely for lack of host memory on rank 0; go without partitioning");
}

static void run_helper(void *argument)
{
    static const HelperProgram program = {"partitioning", "sparsed-metis", "SPARSED_METIS_HELPER", report_early_end};
    Partitioning *job = argument;
    Helper helper = {.program = &program, .task = &job->task};
    size_t vertices = (size_t)job->request.vertices;

    if (!helper_start(&helper))
        return;
    /* Each does nothing once one has failed. */
    helper_transfer(&helper, POLLOUT, &job->request, 1, sizeof job->request);
    helper_transfer(&helper, POLLOUT, job->offsets, vertices + 1, sizeof *job->offsets);
    helper_transfer(&helper, POLLOUT, job->neighbours, (size_t)job->request.neighbours, sizeof *job->neighbours);
    helper_transfer(&helper, POLLIN, job->part, vertices, sizeof *job->part);
    helper_stop(&helper);
}

static int32_t *root_array(Work *work, Task *task, int64_t count)
{
    if (!work_ok(work) || work->group->rank != 0)
        return NULL;
    work_sponsor_task(work, task);

    int32_t *array = task_alloc(task, (size_t)count, sizeof *array);

    work_adopt_task(work, task);
    return array;
}

/* Collective. Joins the ranks' arrays in rank 0's host memory. */
static void gather_on_root(Work *work, const void *array, int32_t count, int32_t *all)
{
    Placement placement = {0};

    placement_in_rank_order(work, &placement, count);
    if (work_agree(work))
        placement_gather(work->group, &placement, 0, placement.placed, all, array, sizeof *all);
    placement_release(&placement);
}

/* Collective. The graph is the pattern of A + A'. */
static void gather_graph(Work *work, Partitioning *job, const Pattern *pattern)
{
    Remap unused;
    Rows rows = pattern_rows(work, pattern), transposed = rows_transpose(work, &rows, &unused);
    Rows graph = rows_union(work, &rows, &transposed).rows;
    int64_t neighbours = work_sum(work, graph.csr.entries);

    if (job->size + neighbours > INT32_MAX)
        work_fail(work, STATUS_LIMIT,
                  "partitioning: %" PRId64 " rows and %" PRId64 " entries of A + A' are more than the %d that METIS "
                  "takes; go without partitioning",
                  job->size, neighbours, INT32_MAX);
    if (!work_ok(work))
        return;

    int32_t *lengths = work_alloc(work, graph.csr.rows, sizeof *lengths);

    RUN(work, offset_lengths, graph.csr.rows, .lengths = lengths, .offsets = graph.csr.start);
    job->request = (MetisRequest){METIS_PROTOCOL_VERSION, (int32_t)job->size, (int32_t)neighbours,
                                  pattern->row_layout->ranks_used};
    job->offsets = root_array(work, &job->task, job->size + 1);
    job->neighbours = root_array(work, &job->task, neighbours);
    job->part = root_array(work, &job->task, job->size);
    gather_on_root(work, lengths, graph.csr.rows, element_at(job->offsets, 1, sizeof *job->offsets));
    gather_on_root(work, entries_merged(work, &graph, sizeof(int32_t)).column.data, graph.csr.entries, job->neighbours);
    for (int64_t row = 0; job->offsets && row < job->size; row++)
        job->offsets[row + 1] += job->offsets[row];
}

Status partition_begin(const Matrix *a, Partitioning **out, Error *err)
{
    const Pattern *pattern = a->pattern;
    int64_t size = pattern->row_layout->size;

    if (size != pattern->column_layout->size)
        return fail(err, STATUS_INVALID, "partitioning needs a square matrix, but this one is %" PRId64 " x %" PRId64,
                    size, pattern->column_layout->size);

    Work work = work_begin(pattern->group, err);
    Partitioning *job = host_calloc(1, sizeof *job);

    if (job) {
        job->group = pattern->group;
        job->size = size;
        job->ended = pattern->row_layout->ranks_used <= 1;
        if (!job->ended)
            gather_graph(&work, job, pattern);
    } else {
        work_fail(&work, STATUS_NO_MEMORY, "no host memory for partitioning");
    }

    Status status = work_finish(&work);

    if (status != STATUS_OK || !job) {
        partition_destroy(job);
        return status;
    }
    if (job->part)
        task_start(&job->task, run_helper, job);
    *out = job;
    return STATUS_OK;
}

bool partition_poll(Partitioning *partitioning, double seconds)
{
    if (!partitioning->ended) {
        partitioning->ended = partitioning->part && task_wait(&partitioning->task, seconds);
        comm_broadcast_idle(partitioning->group, &partitioning->ended, sizeof partitioning->ended);
    }
    return partitioning->ended;
}

/* Collective. The new rank of each of this rank's rows. */
static uint32_t *scatter_parts(Work *work, const Partitioning *job, const Layout *layout)
{
    Placement placement = {0};
    uint32_t *part = work_alloc(work, layout->count, sizeof *part);

    if (job->task.err.status != STATUS_OK)
        work_fail(work, job->task.err.status, "%s", job->task.err.message);
    placement_in_rank_order(work, &placement, layout->count);
    placement_scatter(work, &placement, 0, layout->size, job->part, part, sizeof *part);
    placement_release(&placement);
    return part;
}

Status partition_finish(Partitioning *partitioning, const Matrix *a, Matrix **out, Error *err)
{
    const Layout *layout = a->pattern->row_layout;

    if (layout->size != partitioning->size || a->pattern->column_layout->size != partitioning->size)
        return fail(err, STATUS_INVALID, "the matrix changed its size while it was being partitioned");
    while (!partition_poll(partitioning, 0.1))
        continue;
    if (partitioning->request.parts == 0) {
        *out = matrix_share(a);
        return STATUS_OK;
    }

    Work work = work_begin(partitioning->group, err);
    uint32_t *part = scatter_parts(&work, partitioning, layout);
    Rows rows = matrix_rows(&work, a);
    Matrix *matrix = matrix_from_rows(&work, &rows, a->type, &a->pattern->options);

    if (matrix)
        partition_attach(&work, matrix->pattern, part);
    return matrix_finish(&work, matrix, out);
}

void partition_destroy(Partitioning *partitioning)
{
    if (!partitioning)
        return;
    task_clear(&partitioning->task);
    host_free(partitioning);
}

Status matrix_partition(const Matrix *a, Matrix **out, Error *err)
{
    Partitioning *partitioning = NULL;
    Status status = partition_begin(a, &partitioning, err);

    if (status == STATUS_OK && partitioning)
        status = partition_finish(partitioning, a, out, err);
    partition_destroy(partitioning);
    return status;
}
