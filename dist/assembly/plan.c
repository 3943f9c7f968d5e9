/* Builds an assembly plan on the device with one sort, and applies it in one pass.
 *
 * The sort is stable, and sees the rank's own inputs, then those it received, then the entries of a matrix that is to
 * be kept. So each distinct entry gets its inputs in that order, which is the order of summation. */
#include "dist/assembly/plan.h"

#include <inttypes.h>

#include "dist/partition.h"
#include "kernels/arrays.h"
#include "kernels/gather_sum.h"
#include "kernels/search.h"

/* The distinct entries of this rank's rows, by row and then by global column. */
typedef struct {
    int32_t own, received, kept; /* inputs of each kind */
    int32_t count;
    int32_t *start, *input; /* the inputs of each */
    uint32_t *row;
    Indices column;
} Distinct;

static Plan *plan_new(Work *work, ScalarType type)
{
    Plan *plan = work_ok(work) ? host_alloc(1, sizeof *plan) : NULL;

    if (plan)
        *plan = (Plan){.context = work->context, .references = 1, .type = type};
    else
        work_fail(work, STATUS_NO_MEMORY, "no host memory for the assembly plan");
    return plan;
}

/* The inputs of other ranks' rows, grouped by owner, with the groups' offsets in host memory. */
static int32_t *find_remote(Work *work, const Entries *inputs, const Layout *layout, int32_t **send_start)
{
    int ranks = work->context->size;
    int32_t *flags = work_alloc(work, (int64_t)inputs->count + 1, sizeof *flags), count = 0;

    RUN(work, flag_remote, inputs->count, .flags = flags, .row = inputs->row, .first = layout->first,
        .end = layout->first + layout->count);

    int32_t *remote = array_select(work, flags, inputs->count, &count);
    uint32_t *owner = work_alloc(work, count, sizeof *owner);
    int64_t *starts = work_upload(work, layout->starts, ranks + 1, sizeof *starts);

    work_free(work, flags);
    RUN(work, find_owners, count, .owner = owner, .row = inputs->row, .entry = remote, .starts = starts,
        .ranks = ranks);
    array_sort32(work, &owner, &remote, count, bits_for((uint64_t)ranks - 1));
    *send_start = work_download(work, array_offsets(work, owner, count, ranks), ranks + 1, sizeof **send_start);
    work_free(work, owner);
    return remote;
}

static Indices send_indices(Work *work, const Plan *plan, Indices indices)
{
    size_t size = (size_t)indices.size;
    void *packed = array_gather(work, indices.data, plan->send_index, plan->exchange.send.total, size);
    Indices received = {exchange_run(work, &plan->exchange, packed, size), indices.size};

    work_free(work, packed);
    return received;
}

/* Collective. Sets up the plan's exchange, and returns the inputs that other ranks have for this one's rows. */
static Entries route(Work *work, Plan *plan, const Entries *inputs, const Layout *layout)
{
    Entries received = {0};
    int32_t *send_start = NULL;

    if (layout->ranks_used <= 1)
        return received;
    plan->send_index = work_keep(work, &plan->holdings, find_remote(work, inputs, layout, &send_start));
    plan->exchange = exchange_create(work, send_start);
    plan->sent = work_sum(work, plan->exchange.send.total);
    if (plan->sent == 0)
        return received;
    exchange_keep(work, &plan->holdings, &plan->exchange);
    plan->buffers = exchange_buffers(work, &plan->holdings, &plan->exchange, scalar_size(plan->type));
    received.count = plan->exchange.receive.total;
    received.row = send_indices(work, plan, inputs->row);
    received.column = send_indices(work, plan, inputs->column);
    return received;
}

static uint64_t *keys_of(Work *work, const Entries *lists, int32_t total, const Layout *layout, int column_bits)
{
    uint64_t *keys = work_alloc(work, total, sizeof *keys);

    for (int32_t done = 0; work_ok(work) && done < total; done += lists++->count)
        RUN(work, make_keys, lists->count, .keys = keys + done, .row = lists->row, .column = lists->column,
            .first_row = layout->first, .rows = layout->count, .column_bits = column_bits);
    return keys;
}

static void sort_unless_sorted(Work *work, uint64_t **keys, int32_t **input, int32_t count, int bits)
{
    int32_t *cell = search_begin(work);

    RUN(work, find_descent, count > 0 ? count - 1 : 0, .first = cell, .keys = *keys);
    if (search_result(work, cell) >= 0)
        array_sort64(work, keys, input, count, bits);
}

/* Collective. `kept` holds only entries of this rank's rows. The columns come out in `column_size` bytes. */
static Distinct find_distinct(Work *work, Plan *plan, const Entries *inputs, const Entries *kept, const Layout *layout,
                              int64_t columns, int32_t column_size)
{
    Entries lists[] = {*inputs, route(work, plan, inputs, layout), *kept};
    Distinct distinct = {.own = lists[0].count, .received = lists[1].count, .kept = lists[2].count};
    int32_t total =
        work_narrow(work, (int64_t)distinct.own + distinct.received + distinct.kept + 1, "input entries") - 1;
    int column_bits = bits_for((uint64_t)(columns > 0 ? columns - 1 : 0));
    int bits = bits_for((uint64_t)layout->count) + column_bits;

    if (bits > 64)
        work_fail(work, STATUS_LIMIT, "%d rows of %" PRId64 " columns are too many for one rank; use more ranks",
                  layout->count, columns);
    if (!work_ok(work))
        return distinct;

    uint64_t *keys = keys_of(work, lists, total, layout, column_bits);

    distinct.input = array_sequence(work, total);
    sort_unless_sorted(work, &keys, &distinct.input, total, bits);

    /* The last run is that of the skipped and sent inputs, so its start ends the list. */
    int32_t *flags = work_alloc(work, (int64_t)total + 2, sizeof *flags), runs = 0;

    RUN(work, flag_key_runs, (int64_t)total + 1, .flags = flags, .keys = keys,
        .beyond = (uint64_t)layout->count << column_bits, .count = total);
    distinct.start = array_select(work, flags, (int64_t)total + 1, &runs);
    distinct.count = runs > 0 ? runs - 1 : 0;
    work_free(work, flags);
    distinct.row = work_alloc(work, distinct.count, sizeof *distinct.row);
    distinct.column = indices_temporary(work, distinct.count, column_size);
    RUN(work, split_keys, distinct.count, .row = distinct.row, .column = distinct.column, .keys = keys,
        .start = distinct.start, .column_bits = column_bits);
    work_free(work, keys);
    return distinct;
}

/* Orders the plan by stored position. Returns the position of each kept entry. */
static int32_t *bind_to_positions(Work *work, Plan *plan, const Distinct *distinct, const int32_t *position,
                                  int32_t stored)
{
    InputGroups groups = {distinct->start, distinct->input, position, distinct->own};
    int32_t *target = work_alloc(work, (int64_t)distinct->received + distinct->kept, sizeof *target);

    plan->stored = stored;
    plan->start = work_keep(work, &plan->holdings, work_zeros(work, (int64_t)stored + 1, sizeof *plan->start));
    RUN(work, count_inputs, distinct->count, .counts = plan->start, .target = target, .groups = groups);
    plan->sources = array_scan(work, plan->start, stored, "input entries");
    plan->source = work_keep(work, &plan->holdings, work_alloc(work, plan->sources, sizeof *plan->source));
    RUN(work, list_inputs, distinct->count, .source = plan->source, .start = plan->start, .groups = groups);
    if (distinct->received > 0) {
        plan->merge_target = work_clone(work, target, distinct->received, sizeof *target);
        plan->merge_source = array_sequence(work, distinct->received);
        array_sort32(work, &plan->merge_target, &plan->merge_source, distinct->received, bits_for((uint64_t)stored));
        work_keep(work, &plan->holdings, plan->merge_target);
        work_keep(work, &plan->holdings, plan->merge_source);
    }
    return element_at(target, distinct->received, sizeof *target);
}

/* A rank that owns every column needs no renumbering, and takes the columns as they come out of the sort. */
static int32_t column_size_for(const Layout *column_layout)
{
    return column_layout->count == column_layout->size ? 4 : 8;
}

/* *place is each distinct entry's place in merged order, or NULL if that is its own number. */
static Rows merged_rows(Work *work, const Distinct *distinct, Layout *row_layout, Layout *column_layout,
                        int32_t **place)
{
    Rows rows = {.row_layout = row_layout, .column_layout = column_layout};
    int32_t count = distinct->count, *column = distinct->column.data;
    int32_t *start = array_offsets(work, distinct->row, count, row_layout->count);

    *place = NULL;
    if (distinct->column.size == 8) {
        int32_t *local = work_alloc(work, count, sizeof *local);

        rows.ghosts = ghosts_find(work, column_layout, distinct->column.data, count, local);
        *place = work_alloc(work, count, sizeof **place);
        RUN(work, lead_with_owned, count, .place = *place, .row = distinct->row, .column = distinct->column.data,
            .start = start, .first = column_layout->first, .end = column_layout->first + column_layout->count);
        work_free(work, distinct->column.data);
        column = work_alloc(work, count, sizeof *column);
        RUN(work, scatter, count, .to = column, .from = local, .index = *place, .size = sizeof *column);
        work_free(work, local);
    }
    work_free(work, distinct->row);
    rows.csr = (Csr){row_layout->count, column_layout->count + rows.ghosts.count, count, start, column, NULL};
    return rows;
}

static int32_t *bind_to_pattern(Work *work, Plan *plan, const Distinct *distinct, const Pattern *pattern,
                                const int32_t *place)
{
    if (!work_ok(work))
        return NULL;

    int32_t *position = pattern_positions(work, pattern);

    if (place)
        position = array_gather(work, position, place, distinct->count, sizeof *position);
    plan->pattern_version = pattern->version;
    return bind_to_positions(work, plan, distinct, position, pattern->stored);
}

Plan *plan_for_new_matrix(Work *work, const Entries *inputs, Layout *row_layout, Layout *column_layout, ScalarType type,
                          const FormatOptions *options, Pattern **pattern)
{
    Plan *plan = plan_new(work, type);
    int32_t *place;

    *pattern = NULL;
    if (!plan)
        return NULL;

    Distinct distinct = find_distinct(work, plan, inputs, &(Entries){0}, row_layout, column_layout->size,
                                      column_size_for(column_layout));
    Rows rows = merged_rows(work, &distinct, row_layout, column_layout, &place);

    rows.type = type;
    *pattern = pattern_create(work, &rows, options);
    bind_to_pattern(work, plan, &distinct, *pattern, place);
    return plan;
}

/* The values of `kept` at their positions on another Pattern. */
static Matrix *carry_over(Work *work, Pattern *pattern, const Entries *kept, const int32_t *position, ScalarType type)
{
    Matrix *matrix = matrix_allocate(work, pattern, type);

    if (!matrix)
        return NULL;
    work_set(work, matrix->values, 0, pattern->stored, scalar_size(type));
    RUN(work, scatter, kept->count, .to = matrix->values, .from = kept->values, .index = position,
        .size = (int32_t)scalar_size(type));
    return matrix;
}

Plan *plan_for_matrix(Work *work, const Entries *inputs, const Matrix *current, Matrix **fitted)
{
    const Pattern *old = current->pattern;
    Plan *plan = plan_new(work, current->type);
    int32_t *place;

    *fitted = NULL;
    if (!plan)
        return NULL;

    Rows present = matrix_rows(work, current);
    Entries kept = entries_merged(work, &present, inputs->row.size);
    Distinct distinct = find_distinct(work, plan, inputs, &kept, old->row_layout, old->column_layout->size,
                                      column_size_for(old->column_layout));
    Rows rows = merged_rows(work, &distinct, old->row_layout, old->column_layout, &place);

    if (work_sum(work, distinct.count - kept.count) == 0) {
        bind_to_pattern(work, plan, &distinct, old, place);
        *fitted = matrix_share(current);
        return plan;
    }

    rows.type = current->type;

    Pattern *grown = pattern_create(work, &rows, &old->options);

    partition_inherit(work, grown, old);
    *fitted = carry_over(work, grown, &kept, bind_to_pattern(work, plan, &distinct, grown, place), current->type);
    pattern_release(grown);
    return plan;
}

Plan *plan_for_vector(Work *work, const Entries *inputs, const Vector *vector)
{
    Plan *plan = plan_new(work, vector->type);

    if (!plan)
        return NULL;

    Distinct distinct = find_distinct(work, plan, inputs, &(Entries){0}, vector->layout, vector->columns, 4);
    int32_t stored = work_narrow(work, vector->dense.stride * (vector->columns - 1) + vector->layout->count, "values");
    int32_t *position = work_alloc(work, distinct.count, sizeof *position);

    RUN(work, dense_positions, distinct.count, .position = position, .row = distinct.row,
        .column = distinct.column.data, .stride = (int32_t)vector->dense.stride);
    bind_to_positions(work, plan, &distinct, position, stored);
    return plan;
}

Plan *plan_share(Plan *plan)
{
    if (plan)
        plan->references++;
    return plan;
}

void plan_release(Plan *plan)
{
    if (!plan || --plan->references > 0)
        return;
    holdings_release(plan->context->device, &plan->holdings);
    host_free(plan);
}

bool plan_apply(Work *work, Plan *plan, const void *inputs, const void *add_to, void *to)
{
    int32_t *cell = search_begin(work);

    if (!work_agree(work))
        return true;

    size_t size = scalar_size(plan->type);
    int32_t received = plan->exchange.receive.total;

    if (plan->sent > 0) {
        RUN(work, gather, plan->exchange.send.total, .to = plan->buffers.send, .from = inputs,
            .index = plan->send_index, .size = (int32_t)size);
        exchange_start(&plan->exchange, &plan->buffers, size);
    }
    gather_sum(work->device, plan->type,
               &(GatherSum){plan->stored, plan->sources, plan->start, plan->source, inputs, add_to, to, cell});
    if (plan->sent > 0) {
        exchange_finish(&plan->exchange, &plan->buffers, size);
        RUN_TYPED(work, plan->type, merge_received, received, .to = to, .received = plan->buffers.receive,
                  .target = plan->merge_target, .source = plan->merge_source, .count = received,
                  .first_non_finite = cell);
    }
    return work_sum(work, search_result(work, cell) >= 0) == 0;
}
