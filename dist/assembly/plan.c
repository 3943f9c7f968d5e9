/* Builds an assembly plan on the device with one sort, and applies it in one pass.
 *
 * The sort is stable, and sees the rank's own inputs, then those it received, then the entries of a matrix that is to
 * be kept. So each distinct entry gets its inputs in that order, which is the order of summation. */
#include "dist/assembly/plan.h"

#include "dist/assembly/distinct.h"
#include "dist/linear/partition.h"
#include "kernels/arrays.h"
#include "kernels/gather_sum.h"
#include "kernels/search.h"

static CooPlan *plan_new(Work *work, ScalarType type)
{
    CooPlan *plan = work_ok(work) ? host_alloc(1, sizeof *plan) : NULL;

    if (plan)
        *plan = (CooPlan){.group = work->group, .references = 1, .type = type};
    else
        work_fail(work, STATUS_NO_MEMORY, "no host memory for the assembly plan");
    return plan;
}

/* Collective. Sets up the plan's exchange, and finds the distinct entries of this rank's rows. */
static Distinct route_and_sort(Work *work, CooPlan *plan, const Entries *inputs, const Entries *kept,
                               const Layout *layout, int64_t columns, int32_t column_size)
{
    Route route = route_to_owners(work, inputs, layout);

    plan->sent = route.sent;
    plan->exchange = route.exchange;
    plan->send_index = work_keep(work, &plan->holdings, route.send_index);
    if (route.sent > 0) {
        exchange_keep(work, &plan->holdings, &plan->exchange);
        plan->buffers = exchange_buffers(work, &plan->holdings, &plan->exchange, scalar_size(plan->type));
    }
    return distinct_entries(work, inputs, &route.received, kept, layout, columns, column_size);
}

/* Orders the plan by stored position. Returns the position of each kept entry. */
static int32_t *bind_to_positions(Work *work, CooPlan *plan, const Distinct *distinct, const int32_t *position,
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

static int32_t *bind_to_pattern(Work *work, CooPlan *plan, const Distinct *distinct, const Pattern *pattern,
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

CooPlan *coo_plan_for_new_matrix(Work *work, const Entries *inputs, Layout *row_layout, Layout *column_layout,
                                 ScalarType type, const FormatOptions *options, Pattern **pattern)
{
    CooPlan *plan = plan_new(work, type);
    int32_t *place;

    *pattern = NULL;
    if (!plan)
        return NULL;

    Distinct distinct = route_and_sort(work, plan, inputs, &(Entries){0}, row_layout, column_layout->size,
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

CooPlan *coo_plan_for_matrix(Work *work, const Entries *inputs, const Matrix *current, Matrix **fitted)
{
    const Pattern *old = current->pattern;
    CooPlan *plan = plan_new(work, current->type);
    int32_t *place;

    *fitted = NULL;
    if (!plan)
        return NULL;

    Rows present = matrix_rows(work, current);
    Entries kept = entries_merged(work, &present, inputs->row.size);
    Distinct distinct = route_and_sort(work, plan, inputs, &kept, old->row_layout, old->column_layout->size,
                                       column_size_for(old->column_layout));
    Rows rows = merged_rows(work, &distinct, old->row_layout, old->column_layout, &place);

    if (!work_any(work, distinct.count != kept.count)) {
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

CooPlan *coo_plan_for_vector(Work *work, const Entries *inputs, const Vector *vector)
{
    CooPlan *plan = plan_new(work, vector->type);

    if (!plan)
        return NULL;

    Distinct distinct = route_and_sort(work, plan, inputs, &(Entries){0}, vector->layout, vector->columns, 4);
    int32_t stored = work_narrow(work, vector->dense.stride * (vector->columns - 1) + vector->layout->count, "values");
    int32_t *position = work_alloc(work, distinct.count, sizeof *position);

    RUN(work, dense_positions, distinct.count, .position = position, .row = distinct.row,
        .column = distinct.column.data, .stride = (int32_t)vector->dense.stride);
    bind_to_positions(work, plan, &distinct, position, stored);
    return plan;
}

CooPlan *coo_plan_share(CooPlan *plan)
{
    if (plan)
        plan->references++;
    return plan;
}

void coo_plan_release(CooPlan *plan)
{
    if (!plan || --plan->references > 0)
        return;
    holdings_release(plan->group->device, &plan->holdings);
    host_free(plan);
}

bool coo_plan_apply(Work *work, CooPlan *plan, const void *inputs, const void *add_to, void *to)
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
    return !work_any(work, search_result(work, cell) >= 0);
}
