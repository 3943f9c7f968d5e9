/* Requests that combine, change, measure and read matrices. */
#include "daemon/handlers/handlers.h"
#include "daemon/handlers/operands.h"
#include "daemon/handlers/storage.h"
#include "daemon/handlers/tickets.h"
#include "daemon/objects/reader.h"
#include "dist/linear/convert.h"
#include "dist/linear/transpose.h"
#include "dist/ops/measure.h"
#include "dist/ops/modify.h"

#define FORMULA(name) SPARSED__COMBINE__FORMULA__FORMULA_##name

static Status copy(const Matrix *a, Operation operation, const FormatOptions *format, Matrix **out, Error *err)
{
    Matrix *turned = NULL;

    if (!format)
        return matrix_transpose(a, operation, out, err);

    Status status = matrix_transpose(a, operation, &turned, err);
    if (status == STATUS_OK)
        status = matrix_convert(turned, turned->type, format, out, err);
    matrix_release(turned);
    return status;
}

/* The symbolic phase stays with `result`. */
static Status evaluate(const Sparsed__Combine *command, const MatrixObject *a, const MatrixObject *b,
                       MatrixObject *result, Matrix **out, Error *err)
{
    StorageChoice storage = storage_read(command->storage);
    const FormatOptions *format = command->storage ? &storage.format : NULL;
    bool reused;

    if (!b)
        return copy(a->matrix, (Operation)command->operation, format, out, err);
    if (command->formula == FORMULA(SUM))
        return matrix_sum(number_or(command->alpha, 1), a->matrix, number_or(command->beta, 1), b->matrix, format,
                          &result->sum_plan, out, &reused, err);
    return matrix_product(command->formula == FORMULA(PRODUCT) ? PRODUCT_AB : PRODUCT_PTAP, a->matrix, b->matrix,
                          format, &result->product_plan, out, &reused, err);
}

void combine_run(Request *request)
{
    const Sparsed__Combine *command = request->command->combine;
    const MatrixObject *a = matrix_to_read(request, command->a);
    const MatrixObject *b = command->formula == FORMULA(COPY) ? NULL : matrix_to_read(request, command->b);
    Matrix *c = NULL;

    if (command->operation && command->formula != FORMULA(COPY))
        request_fail(request, STATUS_INVALID, "only a copy takes an operation; transpose the operand first");
    if (a && b && command->formula == FORMULA(SUM) && scalar_is_single(b->matrix->type)) {
        number_within(request, a->matrix->type, command->alpha, 1);
        number_within(request, a->matrix->type, command->beta, 1);
    }

    MatrixObject *result =
        command->reuse ? matrix_to_write(request, command->reuse) : as_matrix(request_create(request, &MATRIX_OBJECT));
    if (!a || !result || !request_adopt(request, evaluate(command, a, b, result, &c, request->err)))
        return;
    if (storage_read(command->storage).partition)
        partition_start(request, c, result);
    if (!request_ok(request)) {
        matrix_release(c);
        return;
    }
    matrix_object_drop_assembly(result);
    matrix_object_set(result, c);
    request->result->handle = result->base.handle;
}

void drop_plan_run(Request *request)
{
    Object *object =
        request_write(request, request->command->drop_plan->handle, KINDS(OBJECT_MATRIX) | KINDS(OBJECT_VECTOR));
    VectorObject *x = as_vector(object);

    if (!object)
        return;
    if (x) {
        assembly_destroy(x->assembly);
        x->assembly = NULL;
    } else {
        matrix_object_drop_plans(as_matrix(object));
    }
    object_changed(object);
}

static Extent one_column(Extent extent)
{
    return (Extent){extent.type, extent.rows, 1};
}

void scale_run(Request *request)
{
    const Sparsed__Scale *command = request->command->scale;
    MatrixObject *a = matrix_to_write(request, command->matrix);
    Matrix *scaled = NULL;

    if (!a)
        return;

    const Vector *left = operand_optional(request, command->left,
                                          one_column(extent_of_range(a->matrix, OPERATION_NONE)), "the left factor");
    const Vector *right = operand_optional(request, command->right,
                                           one_column(extent_of_domain(a->matrix, OPERATION_NONE)), "the right factor");
    Number alpha = number_within(request, a->matrix->type, command->alpha, 1);
    if (request_ok(request)
        && request_adopt(request, matrix_scale(a->matrix, alpha, left, right, &scaled, request->err)))
        matrix_object_set(a, scaled);
}

void shift_run(Request *request)
{
    const Sparsed__Shift *command = request->command->shift;
    MatrixObject *a = matrix_to_write(request, command->matrix);
    Matrix *shifted = NULL;

    if (!a)
        return;

    Number alpha = number_within(request, a->matrix->type, command->alpha, 0);
    if (request_ok(request) && request_adopt(request, matrix_shift(a->matrix, alpha, &shifted, request->err)))
        matrix_object_set(a, shifted);
}

static Matrix *zero_some_rows(Request *request, const Matrix *a, const Sparsed__Array *rows, Number diagonal)
{
    int32_t size = index_size_read(request, rows->type, "row indices");
    const void *data = array_input(request, rows, ANY_TYPE, "the rows");
    Matrix *zeroed = NULL;

    if (request_ok(request))
        request_adopt(request, matrix_zero_rows(a, rows->count, data, size, diagonal, &zeroed, request->err));
    return zeroed;
}

void zero_rows_run(Request *request)
{
    const Sparsed__ZeroRows *command = request->command->zero_rows;
    MatrixObject *a = matrix_to_write(request, command->matrix);

    Matrix *latest = a && request_ok(request) ? matrix_share(a->matrix) : NULL;
    for (size_t i = 0; latest && i < command->n_rows; i++) {
        Matrix *zeroed = zero_some_rows(request, latest, command->rows[i],
                                        number_within(request, latest->type, command->diagonal, 0));

        matrix_release(latest);
        latest = zeroed;
    }
    if (latest)
        matrix_object_set(a, latest);
}

void diagonal_run(Request *request)
{
    const Sparsed__Diagonal *command = request->command->diagonal;
    const MatrixObject *a = matrix_to_read(request, command->matrix);
    Vector *diagonal = NULL;

    if (a && request_adopt(request, matrix_diagonal(a->matrix, &diagonal, request->err)))
        operand_deliver(request, command->diagonal, request_hold(request, diagonal), "the diagonal");
}

void norm_run(Request *request)
{
    const Sparsed__Norm *command = request->command->norm;
    const Object *object = request_read(request, command->handle, KINDS(OBJECT_MATRIX) | KINDS(OBJECT_VECTOR));
    double norms[MAX_COLUMNS] = {0};
    Number numbers[MAX_COLUMNS];

    if (!object)
        return;

    const Vector *x = as_vector(object) ? as_vector(object)->vector : NULL;
    if (!x)
        request_adopt(request, matrix_norm(as_matrix(object)->matrix, (MatrixNorm)command->which, norms, request->err));
    else if (command->which != SPARSED__NORM__WHICH__WHICH_TWO)
        request_fail(request, STATUS_INVALID, "a vector has only the 2-norm");
    else
        vector_norm(x, norms);

    int32_t count = x ? x->columns : 1;
    for (int32_t i = 0; i < count; i++)
        numbers[i] = (Number){norms[i], 0};
    result_numbers(request, numbers, (size_t)count);
}

static void describe_rows(Request *request, const MatrixReader *reader, int64_t columns)
{
    Sparsed__RowsInfo *rows = request->result->rows = result_message(request, &sparsed__rows_info__descriptor);

    if (rows) {
        rows->rows = matrix_reader_rows(reader);
        rows->cols = columns;
        rows->entries = matrix_reader_entries(reader);
    }
}

static bool ship_entries(Request *request, const MatrixReader *reader, const Matrix *a)
{
    const int types[] = {SPARSED__TYPE__TYPE_I64, SPARSED__TYPE__TYPE_I64, a->type};
    size_t bytes = (size_t)matrix_reader_entries(reader) * (2 * sizeof(int64_t) + scalar_size(a->type));
    Spread spread;

    if (!request->command->matrix_read->ship || bytes < (size_t)request->replica->config->shipment_size)
        return false;
    describe_rows(request, reader, a->pattern->column_layout->size);
    matrix_reader_spread(reader, &spread, &(Error){0});
    return shipment_offer(request, &spread, types, true) != NULL;
}

/* NULL after a failure, and if the entries have been shipped. */
static ReaderObject *open_reader(Request *request, const Matrix *a)
{
    const Sparsed__MatrixRead *command = request->command->matrix_read;
    MatrixReader *reader = NULL;
    ReaderObject *object = NULL;

    if (request_adopt(request, matrix_reader_create(a, command->first_row, command->rows, &reader, request->err))
        && !ship_entries(request, reader, a))
        object = as_reader(request_create(request, &READER_OBJECT));
    if (!object) {
        matrix_reader_destroy(reader);
        return NULL;
    }
    object->reader = reader;
    object->type = a->type;
    object->columns = a->pattern->column_layout->size;
    return object;
}

static void read_array(Request *request, const ReaderObject *object, ReadArray which, int64_t count)
{
    Sparsed__Array array = SPARSED__ARRAY__INIT;

    array.type = which == READ_VALUES ? (Sparsed__Type)object->type : SPARSED__TYPE__TYPE_I64;
    array.count = count;

    void *data = array_output(request, &array, ANY_TYPE, "the entries");
    if (request_ok(request))
        request_adopt(request, matrix_reader_read(object->reader, which, object->sent, count, data, request->err));
}

void matrix_read_run(Request *request)
{
    Object *given =
        request_read(request, request->command->matrix_read->handle, KINDS(OBJECT_MATRIX) | KINDS(OBJECT_READER));
    ReaderObject *object = as_matrix(given) ? open_reader(request, as_matrix(given)->matrix) : as_reader(given);

    if (!object)
        return;

    int64_t left = matrix_reader_entries(object->reader) - object->sent;
    int64_t most = WIRE_FRAME_BYTES / (object->type == SCALAR_C128 ? 16 : 8), count = left < most ? left : most;
    describe_rows(request, object->reader, object->columns);
    read_array(request, object, READ_ROWS, count);
    read_array(request, object, READ_COLUMNS, count);
    read_array(request, object, READ_VALUES, count);
    if (!request_ok(request))
        return;
    object->sent += count;
    request->result->handle = count < left ? object->base.handle : 0;
    if (count == left)
        object_destroy(&object->base);
}
