/* The distributed multiply: pack, start the halo exchange, multiply by A meanwhile, then add B's part. */
#include "dist/linear/multiply.h"

#include <inttypes.h>
#include <math.h>

#include "dist/comm/reduce.h"
#include "dist/linear/partition.h"
#include "dist/linear/transpose.h"

static void add_ghost_part(const Matrix *a, Multiply part)
{
    const Pattern *pattern = a->pattern;
    Device *device = pattern->group->device;

    part.accumulate = true;
    part.x = part.columns == 1 ? (Dense){pattern->buffers.receive, 0} : pattern->ghost_values;
    if (part.columns > 1)
        RUN_COLUMNS(device, a->type, halo_unpack, pattern->ghosts.count, part.columns, NULL, .y = part.x,
                    .packed = pattern->buffers.receive, .columns = part.columns);
    storage_multiply(device, &pattern->b, a->type, matrix_b_values(a), &part);
}

static void apply_part(const Matrix *a, const Multiply *part)
{
    Pattern *pattern = a->pattern;
    Device *device = pattern->group->device;
    const Exchange *exchange = &pattern->halo.exchange;
    size_t size = part->columns * scalar_size(a->type);

    RUN_COLUMNS(device, a->type, halo_pack, exchange->send.total, part->columns, NULL, .packed = pattern->buffers.send,
                .x = part->x, .index = pattern->halo.send_index, .columns = part->columns);
    exchange_start(exchange, &pattern->buffers, size);
    storage_multiply(device, &pattern->a, a->type, a->values, part);
    exchange_finish(exchange, &pattern->buffers, size);
    if (pattern->ghosts.count)
        add_ghost_part(a, *part);
}

void matrix_apply_fused(const Matrix *a, const Multiply *multiply, const Reduction *reduction)
{
    Group *group = layouts_reducing_group(a->pattern->row_layout, a->pattern->column_layout);
    bool reduces = multiply->dot.data && reduction;

    for (int32_t first = 0; first < multiply->columns; first += MULTIPLY_COLUMNS) {
        Multiply part = multiply_columns(multiply, a->type, first);

        apply_part(a, &part);
        if (reduces) {
            Reduction local = reduce_local(group, reduction, 1);

            local.results += (int64_t)first * local.stride;
            local.state = local.state ? local.state + first : NULL;
            storage_finish_dot(group->device, part.columns, &local);
        }
    }
    if (reduces)
        reduce_across(group, reduction, multiply->columns, 1, false);
}

void matrix_apply(const Matrix *a, const Vector *x, const Vector *y)
{
    matrix_apply_fused(a, &(Multiply){.columns = x->columns, .y = y->dense, .x = x->dense, .alpha = {1, 0}}, NULL);
}

void matrix_residual(const Matrix *a, const Vector *x, const Vector *b, const Vector *r)
{
    Multiply multiply = {
        .columns = x->columns, .y = r->dense, .x = x->dense, .z = b->dense, .alpha = {-1, 0}, .beta = {1, 0}};

    matrix_apply_fused(a, &multiply, NULL);
}

static Status check_operands(const Matrix *a, Operation operation, const Vector *x, const Vector *y, Error *err)
{
    int64_t rows = a->pattern->row_layout->size, columns = a->pattern->column_layout->size;
    int64_t x_rows = operation == OPERATION_NONE ? columns : rows,
            y_rows = operation == OPERATION_NONE ? rows : columns;

    if (x->layout->size != x_rows || y->layout->size != y_rows)
        return fail(
            err, STATUS_INVALID, "%s has %" PRId64 " rows, but %s %" PRId64 " x %" PRId64 " matrix needs %" PRId64,
            x->layout->size != x_rows ? "x" : "y", x->layout->size != x_rows ? x->layout->size : y->layout->size,
            operation == OPERATION_NONE ? "the" : "the transpose of the", rows, columns,
            x->layout->size != x_rows ? x_rows : y_rows);
    if (x->columns != y->columns)
        return fail(err, STATUS_INVALID, "x has %" PRId32 " columns, but y has %" PRId32, x->columns, y->columns);
    if (y->type != a->type || (scalar_is_complex(x->type) && !scalar_is_complex(a->type)))
        return fail(err, STATUS_INVALID, "the matrix has type %s, but %s has type %s; convert one of them",
                    scalar_name(a->type), y->type != a->type ? "y" : "x",
                    scalar_name(y->type != a->type ? y->type : x->type));
    return STATUS_OK;
}

static Status check_factor(const Matrix *a, const char *name, Number factor, Error *err)
{
    if (!isfinite(factor.re) || !isfinite(factor.im))
        return fail(err, STATUS_INVALID, "%s is NaN or Inf", name);
    if (factor.im != 0 && !scalar_is_complex(a->type))
        return fail(err, STATUS_INVALID, "%s is complex, but the matrix has the real type %s", name,
                    scalar_name(a->type));
    return STATUS_OK;
}

static Status multiply_checked(const Matrix *a, Number alpha, const Vector *x, Number beta, Vector *y, Error *err)
{
    Work work = work_begin(a->pattern->group, err);
    Vector operand = *x;

    if (x->type != a->type || x->dense.data == y->dense.data)
        operand = vector_temporary(&work, x->layout, a->type, x->columns);
    if (work_agree(&work)) {
        if (operand.dense.data != x->dense.data)
            vector_copy(&operand, x);
        matrix_apply_fused(
            a,
            &(Multiply){
                .columns = x->columns, .y = y->dense, .x = operand.dense, .z = y->dense, .alpha = alpha, .beta = beta},
            NULL);
    }
    return work_end(&work);
}

/* `twin` is op() of the twin of the partitioned matrix `a`. */
static Status multiply_twin(const Matrix *a, const Matrix *twin, Number alpha, const Vector *x, Number beta, Vector *y,
                            Error *err)
{
    Work work = work_begin(a->pattern->group, err);
    Vector operand = partition_vector_in(&work, a, x);
    Vector result = beta.re != 0 || beta.im != 0
                        ? partition_vector_in(&work, a, y)
                        : vector_temporary(&work, twin->pattern->row_layout, y->type, y->columns);

    if (work_agree(&work) && work_adopt(&work, multiply_checked(twin, alpha, &operand, beta, &result, err)))
        partition_vector_out(&work, a, &result, y);
    return work_finish(&work);
}

Status matrix_multiply(const Matrix *a, Operation operation, Number alpha, const Vector *x, Number beta, Vector *y,
                       Error *err)
{
    Matrix *twin, *applied = NULL;

    if (check_operands(a, operation, x, y, err) || check_factor(a, "alpha", alpha, err)
        || check_factor(a, "beta", beta, err) || partition_enter(a, &twin, err))
        return err->status;

    Status status = matrix_transpose(twin, operation, &applied, err);

    if (status == STATUS_OK)
        status = twin == a ? multiply_checked(applied, alpha, x, beta, y, err)
                           : multiply_twin(a, applied, alpha, x, beta, y, err);
    matrix_release(applied);
    matrix_release(twin);
    return status;
}
