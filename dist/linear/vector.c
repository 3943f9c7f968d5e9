/* Distributed vectors: their life cycle and arithmetic. */
#include "dist/linear/vector.h"

#include <inttypes.h>
#include <math.h>

#include "dist/comm/comm.h"
#include "dist/comm/reduce.h"
#include "kernels/pool.h"

static Device *device_of(const Vector *vector)
{
    return vector->layout->group->device;
}

/* Columns start on a boundary that suits every vector load, and not so far apart that they share cache sets. */
Vector vector_temporary(Work *work, Layout *layout, ScalarType type, int32_t columns)
{
    int64_t stride = layout ? ((int64_t)layout->count + 31) / 32 * 32 : 0;

    stride += stride && stride % 256 == 0 ? 96 : 0;
    return (Vector){layout, type, columns, {work_alloc(work, stride * columns, scalar_size(type)), stride}};
}

Vector vector_keep(Work *work, Holdings *holdings, Vector vector)
{
    work_keep(work, holdings, vector.layout);
    work_keep(work, holdings, vector.dense.data);
    return vector;
}

/* An owner is a pooled block itself, and each reference to it also holds its layout and its values. */
Vector *vector_share(Vector *vector)
{
    device_share(device_of(vector), vector);
    device_share(device_of(vector), vector->dense.data);
    layout_share(vector->layout);
    return vector;
}

void vector_release(Vector *vector)
{
    if (!vector)
        return;

    Vector view = *vector;

    device_free(device_of(&view), vector);
    device_free(device_of(&view), view.dense.data);
    layout_release(view.layout);
}

bool vector_is_shared(const Vector *vector)
{
    int64_t sharers = pool_references(device_of(vector), vector) - 1;

    comm_sum(vector->layout->group, &sharers, 1);
    return sharers > 0;
}

static Status finish_owner(Work *work, Layout *layout, ScalarType type, int32_t columns, Vector **out)
{
    if ((unsigned)type >= SCALAR_TYPE_COUNT)
        work_fail(work, STATUS_INVALID, "unknown scalar type %d", type);
    if (columns < 1 || columns > MAX_COLUMNS)
        work_fail(work, columns < 1 ? STATUS_INVALID : STATUS_LIMIT, "a vector has 1 to %d columns, not %" PRId32,
                  MAX_COLUMNS, columns);

    Vector *vector = work_host(work, 1, sizeof *vector);

    if (vector)
        *vector = vector_temporary(work, layout, type, columns);
    if (work_agree(work) && vector && layout)
        *out = vector_share(vector);
    return work_end(work);
}

Status vector_allocate(Group *group, int64_t rows, int32_t columns, ScalarType type, Vector **out, Error *err)
{
    Work work = work_begin(group, err);

    return finish_owner(&work, layout_default(&work, rows), type, columns, out);
}

Status vector_create(Group *group, int64_t rows, int32_t columns, ScalarType type, Vector **out, Error *err)
{
    Status status = vector_allocate(group, rows, columns, type, out, err);

    if (status == STATUS_OK)
        device_set(group->device, (*out)->dense.data, 0, (*out)->dense.stride * columns * scalar_size(type));
    return status;
}

static Status check_fits(ScalarType from, ScalarType to, Error *err)
{
    if (scalar_is_complex(from) && !scalar_is_complex(to))
        return fail(err, STATUS_INVALID, "%s values do not fit the real type %s; use a complex type", scalar_name(from),
                    scalar_name(to));
    return STATUS_OK;
}

Status vector_duplicate(const Vector *vector, ScalarType type, Vector **out, Error *err)
{
    Work work = work_begin(vector->layout->group, err);

    work.status = check_fits(vector->type, type, err);

    Status status = finish_owner(&work, vector->layout, type, vector->columns, out);

    if (status == STATUS_OK)
        vector_copy(*out, vector);
    return status;
}

Status vector_check_match(const Vector *y, const Vector *x, Error *err)
{
    if (!layout_equal(x->layout, y->layout) || x->columns != y->columns)
        return fail(err, STATUS_INVALID,
                    "the vectors differ in size: %" PRId64 " x %" PRId32 " and %" PRId64 " x %" PRId32, x->layout->size,
                    x->columns, y->layout->size, y->columns);
    return check_fits(x->type, y->type, err);
}

Status vector_check_finite(const Vector *vector, const char *what, Error *err)
{
    const Layout *layout = vector->layout;
    Work work = work_begin(layout->group, err);
    int64_t *found = work_alloc(&work, 1, sizeof *found);

    work_set(&work, found, -1, 1, sizeof *found);
    if (work_ok(&work))
        RUN_COLUMNS(work.device, vector->type, find_non_finite, layout->count, vector->columns, NULL,
                    .x = vector->dense, .first = (uint64_t *)found, .count = layout->count);

    int64_t first = work_read64(&work, found, 0);

    if (work_ok(&work) && first >= 0 && layout->count)
        work_fail(&work, STATUS_INVALID, "%s has NaN or Inf in row %" PRId64 ", column %" PRId64 " (counted from 0)",
                  what, layout->first + first % layout->count, first / layout->count);
    return work_finish(&work);
}

void vector_fill(const Vector *y, Number value)
{
    RUN_COLUMNS(device_of(y), y->type, fill, y->layout->count, y->columns, NULL, .y = y->dense, .value = value);
}

void vector_copy(const Vector *y, const Vector *x)
{
    RUN_COLUMNS(device_of(y), y->type, convert, y->layout->count, y->columns, NULL, .y = y->dense, .x = x->dense,
                .x_type = x->type);
}

void vector_axpby(const Vector *y, Number alpha, const Vector *x, Number beta)
{
    RUN_COLUMNS(device_of(y), y->type, axpby, y->layout->count, y->columns, NULL, .y = y->dense, .x = x->dense,
                .alpha = alpha, .beta = beta, .x_type = x->type);
}

void vector_dot(const Vector *x, const Vector *y, Number *results)
{
    REDUCE_TO_HOST(x->layout->group, x->type, dot, x->layout->count, x->columns, results, .x = x->dense, .y = y->dense);
}

/* For a column whose squares overflow or vanish: scales it by a power of two first. */
static double careful_norm(const Vector *x, const void *weights)
{
    Group *group = x->layout->group;
    Number largest, squares;

    REDUCE_TO_HOST(group, x->type, largest_magnitude, x->layout->count, 1, &largest, .x = x->dense, .weights = weights);
    if (largest.re == 0 || isinf(largest.re))
        return largest.re;

    double scale = largest.re > 1 ? 0x1p-600 : 0x1p600;

    REDUCE_TO_HOST(group, x->type, scaled_squares, x->layout->count, 1, &squares, .x = x->dense, .scale = scale,
                   .weights = weights);
    return sqrt(squares.re) / scale;
}

static double norm_from_square(const Vector *x, const void *weights, double square)
{
    return square < 1e-250 || isinf(square) ? careful_norm(x, weights) : sqrt(square);
}

void vector_norm(const Vector *x, double *results)
{
    Number squares[MAX_COLUMNS];

    REDUCE_TO_HOST(x->layout->group, x->type, scaled_squares, x->layout->count, x->columns, squares, .x = x->dense,
                   .scale = 1);
    for (int32_t c = 0; c < x->columns; c++) {
        Vector column = vector_columns(x, c, 1);

        results[c] = norm_from_square(&column, NULL, squares[c].re);
    }
}

double vector_weighted_norm(const Vector *x, const void *weights)
{
    Number square;

    REDUCE_TO_HOST(x->layout->group, x->type, scaled_squares, x->layout->count, 1, &square, .x = x->dense, .scale = 1,
                   .weights = weights);
    return norm_from_square(x, weights, square.re);
}

void vector_project(const Vector *x, const Vector *basis)
{
    for (int32_t i = 0; i < basis->columns; i++) {
        Vector direction = vector_columns(basis, i, 1);
        Number product;

        vector_dot(&direction, x, &product);
        vector_axpby(x, (Number){-product.re, -product.im}, &direction, (Number){1, 0});
    }
}
