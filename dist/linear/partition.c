/* The renumbered twin of a partitioned matrix, and the way of values and vectors to it. */
#include "dist/linear/partition.h"

#include "dist/linear/indices.h"
#include "kernels/arrays.h"

/* How a partitioned Pattern leads to its twin. Rows keep their order within each new rank, so what the exchange
 * delivers is already in the twin's numbering. */
typedef struct {
    Group *group;
    uint32_t *new_rank;  /* of each of the client's rows on this rank */
    int32_t *send_index; /* those rows, grouped by it */
    Exchange exchange;
    int64_t *client_row; /* of each of the twin's rows on this rank */
    Pattern *twin;
    Remap remap;
    Holdings holdings;
} Division;

static void release_division(void *data)
{
    Division *division = data;

    pattern_release(division->twin);
    holdings_release(division->group->device, &division->holdings);
    host_free(division);
}

static void release_twin(void *data)
{
    matrix_release(data);
}

static void plan_exchange(Work *work, Division *division, int32_t rows)
{
    int ranks = work->group->size;
    uint32_t *keys = work_clone(work, division->new_rank, rows, sizeof *keys);

    division->send_index = array_sequence(work, rows);
    array_sort32(work, &keys, &division->send_index, rows, bits_for((uint64_t)ranks - 1));
    division->exchange =
        exchange_create(work, work_download(work, array_offsets(work, keys, rows, ranks), ranks + 1, sizeof(int32_t)));
    work_keep(work, &division->holdings, division->send_index);
    exchange_keep(work, &division->holdings, &division->exchange);
}

/* Collective. The twin's number for each local column of `pattern`. */
static int64_t *new_numbers(Work *work, Division *division, const Pattern *pattern, const Layout *layout)
{
    int32_t rows = pattern->row_layout->count;
    Exchange back = exchange_reversed(&division->exchange);
    Indices old = indices_temporary(work, rows, sizeof(int64_t));
    int64_t *numbers = work_alloc(work, (int64_t)rows + pattern->ghosts.count, sizeof *numbers);
    int64_t *own = ghosts_globalize(work, layout, &(Ghosts){0}, NULL, layout->count);
    int64_t *grouped = exchange_run(work, &back, own, sizeof *own);

    RUN(work, scatter, rows, .to = numbers, .from = grouped, .index = division->send_index, .size = sizeof *numbers);
    halo_fill(work, &pattern->halo, numbers, sizeof *numbers);
    RUN(work, rebase_indices, rows, .to = old, .from = {division->send_index, sizeof(int32_t)},
        .shift = pattern->row_layout->first);
    division->client_row =
        work_keep(work, &division->holdings, exchange_run(work, &division->exchange, old.data, sizeof(int64_t)));
    return numbers;
}

static void make_twin(Work *work, Division *division, const Pattern *pattern)
{
    Layout *layout = layout_from_counts(work, division->exchange.receive.total);

    if (!work_ok(work))
        return;

    int64_t *numbers = new_numbers(work, division, pattern, layout);
    Csr csr = pattern_rows(work, pattern).csr;
    int32_t *local_row = array_groups(work, csr.start, csr.rows, csr.entries);
    int64_t *row = array_gather(work, numbers, local_row, csr.entries, sizeof *row);
    int64_t *column = array_gather(work, numbers, csr.column, csr.entries, sizeof *column);
    Rows moved = rows_move(work, csr.entries, row, column, layout, layout, &division->remap);

    work_free(work, row);
    work_free(work, column);
    remap_keep(work, &division->holdings, &division->remap);
    division->twin = pattern_create(work, &moved, &pattern->options);
}

void partition_attach(Work *work, Pattern *pattern, const uint32_t *new_rank)
{
    Division *division = work_ok(work) ? host_alloc(1, sizeof *division) : NULL;

    if (!division) {
        work_fail(work, STATUS_NO_MEMORY, "no host memory for partitioning");
        return;
    }
    *division = (Division){.group = work->group};
    division->new_rank = work_keep(work, &division->holdings, new_rank);
    pattern->partition = (Attachment){division, release_division};
    plan_exchange(work, division, pattern->row_layout->count);
    make_twin(work, division, pattern);
}

void partition_inherit(Work *work, Pattern *pattern, const Pattern *from)
{
    const Division *division = from->partition.data;

    if (division)
        partition_attach(work, pattern, division->new_rank);
}

const Pattern *partition_pattern(const Pattern *pattern)
{
    const Division *division = pattern->partition.data;

    return division ? division->twin : pattern;
}

size_t partition_size(const Pattern *pattern)
{
    const Division *division = pattern->partition.data;

    return division ? holdings_size(division->group->device, &division->holdings) : 0;
}

Status partition_enter(const Matrix *a, Matrix **twin, Error *err)
{
    const Division *division = a->pattern->partition.data;

    if (division && !a->renumbered.data) {
        Work work = work_begin(division->group, err);
        void *values = remap_values(&work, &division->remap, matrix_rows(&work, a).csr.values, a->type);
        Matrix *made = NULL;
        Status status =
            matrix_finish(&work, matrix_with_values(&work, division->twin, a->type, values, a->type), &made);

        if (status != STATUS_OK)
            return status;
        /* A cache: the matrix stays what it was. */
        ((Matrix *)a)->renumbered = (Attachment){made, release_twin};
    }
    *twin = matrix_share(division ? a->renumbered.data : a);
    return STATUS_OK;
}

/* Collective. Sends the rows `index` of x, or all in order without it, and returns those that arrive. */
static void *send_rows(Work *work, const Exchange *exchange, const Vector *x, const int32_t *index)
{
    size_t size = scalar_size(x->type) * (size_t)x->columns;
    int32_t count = exchange->send.total;
    void *packed = work_alloc(work, count, size);

    if (!index)
        index = array_sequence(work, count);
    if (work_ok(work))
        RUN_COLUMNS(work->device, x->type, halo_pack, count, x->columns, NULL, .packed = packed, .x = x->dense,
                    .index = index, .columns = x->columns);

    void *received = exchange_run(work, exchange, packed, size);

    work_free(work, packed);
    return received;
}

Vector partition_vector_in(Work *work, const Matrix *a, const Vector *x)
{
    const Division *division = a->pattern->partition.data;
    void *received = send_rows(work, &division->exchange, x, division->send_index);
    Vector y = vector_temporary(work, division->twin->row_layout, x->type, x->columns);

    if (work_ok(work))
        RUN_COLUMNS(work->device, x->type, halo_unpack, y.layout->count, x->columns, NULL, .y = y.dense,
                    .packed = received, .columns = x->columns);
    work_free(work, received);
    return y;
}

void partition_vector_out(Work *work, const Matrix *a, const Vector *x, const Vector *y)
{
    const Division *division = a->pattern->partition.data;
    Exchange back = exchange_reversed(&division->exchange);
    void *received = send_rows(work, &back, x, NULL);

    if (work_agree(work))
        RUN_COLUMNS(work->device, x->type, unpack_rows, y->layout->count, x->columns, NULL, .y = y->dense,
                    .packed = received, .index = division->send_index, .columns = x->columns);
    work_free(work, received);
}

const int64_t *partition_client_rows(const Matrix *a)
{
    const Division *division = a->pattern->partition.data;

    return division->client_row;
}
