/* Uploads: a part's indices and values arrive in chunks, and change nothing until the upload is finished. */
#include <inttypes.h>

#include "daemon/handlers/assembly.h"

#define PURPOSE(name) SPARSED__UPLOAD_BEGIN__PURPOSE__PURPOSE_##name

static void begin_part(Request *request, Upload *upload, int64_t rows, int64_t columns)
{
    const Sparsed__UploadBegin *command = request->command->upload_begin;
    PartShape shape = {.rows = rows,
                       .columns = columns,
                       .entries = command->entries,
                       .csr = command->csr,
                       .base = command->index_base};

    shape.row_size = index_size_read(request, command->row_type, "row indices");
    shape.column_size = command->first_column ? 0 : index_size_read(request, command->col_type, "column indices");
    if (command->csr && (command->first_column || command->purpose == PURPOSE(PART)))
        request_fail(request, STATUS_INVALID, "CSR input makes a whole matrix, and needs column indices");
    if (request_ok(request))
        request_adopt(request, part_create(request->context, &shape, &upload->part, request->err));
}

static void begin_matrix(Request *request, Object *object)
{
    const Sparsed__Shape *shape = request->command->upload_begin->shape;

    if (!shape) {
        request_fail(request, STATUS_INVALID, "a new matrix needs a shape");
        return;
    }
    object->upload.type = shape_read(request, shape, &object->storage);
    begin_part(request, &object->upload, shape->rows, shape->cols);
}

static void begin_further_part(Request *request, Object *object)
{
    const Object *target = request_write(request, object->target, KINDS(OBJECT_ASSEMBLY) | KINDS(OBJECT_MATRIX));

    if (!target)
        return;

    AssemblyInfo whole = target->matrix ? (AssemblyInfo){.type = target->matrix->type,
                                                         .rows = target->matrix->pattern->row_layout->size,
                                                         .columns = target->matrix->pattern->column_layout->size}
                                        : assembly_info(target->assembly);
    object->upload.type = whole.type;
    begin_part(request, &object->upload, whole.rows, whole.columns);
}

/* What new values are for. Those for a solve change nothing, so reading is enough. */
static const Object *target_of_values(Request *request, Object *object, unsigned kinds)
{
    if (!object->upload.for_solve)
        return request_write(request, object->target, kinds);

    const Object *a =
        matrix_of_system(request, request_read(request, object->target, KINDS(OBJECT_MATRIX) | KINDS(OBJECT_SOLVER)));
    if (a)
        object->target = a->handle;
    return a;
}

static void begin_entries(Request *request, Object *object)
{
    const Sparsed__Shape *shape = request->command->upload_begin->shape;
    const Object *target = target_of_values(request, object, KINDS(OBJECT_MATRIX));

    if (!target)
        return;

    int64_t rows = target->matrix->pattern->row_layout->size, columns = target->matrix->pattern->column_layout->size;
    if (shape && (shape->rows != rows || shape->cols != columns))
        request_fail(request, STATUS_INVALID,
                     "the new values are %" PRId64 " x %" PRId64 ", but the matrix is %" PRId64 " x %" PRId64,
                     shape->rows, shape->cols, rows, columns);
    object->upload.type = target->matrix->type;
    begin_part(request, &object->upload, rows, columns);
}

static void begin_values(Request *request, Object *object)
{
    const Sparsed__UploadBegin *command = request->command->upload_begin;
    const Object *target = target_of_values(request, object, KINDS(OBJECT_MATRIX) | KINDS(OBJECT_VECTOR));
    Part *part = part_to_update(request, target, command->part, command->entries, command->fingerprint);

    if (!part)
        return;
    object->upload.type = assembly_info(target->assembly).type;
    object->upload.part = part_share(part);
    object->upload.indexed = true;
}

/* The elements go to a vector that nobody can read until it is whole. */
static void begin_vector(Request *request, Object *object)
{
    const Sparsed__UploadBegin *command = request->command->upload_begin;
    const Object *target = object->target ? request_write(request, object->target, KINDS(OBJECT_VECTOR)) : NULL;
    const Sparsed__Shape *shape = command->shape;
    Extent extent = target ? extent_of_vector(target->vector) : (Extent){0};

    if (!target && shape && shape->cols > MAX_COLUMNS)
        request_fail(request, STATUS_LIMIT, "a vector has at most %d columns, not %" PRId64, MAX_COLUMNS, shape->cols);
    else if (!target && shape && shape->cols > 0)
        extent = (Extent){shape_read(request, shape, &object->storage), shape->rows, (int32_t)shape->cols};
    if (request_ok(request) && (!extent.columns || command->entries != extent.rows * extent.columns))
        request_fail(request, STATUS_INVALID, "the upload of a vector needs a target or a shape, and all its elements");
    if (request_ok(request))
        request_adopt(request, vector_allocate(request->context, extent.rows, extent.columns, (ScalarType)extent.type,
                                               &object->vector, request->err));
}

/* Local. Some rank will hold at least an even share of the input, so that much must fit the fullest account. */
static Status check_room(const Request *request, const Upload *upload, Error *err)
{
    const PartShape *shape = part_shape(upload->part);
    size_t entry = scalar_size(upload->type)
                   + (upload->indexed ? 0 : (size_t)(shape->column_size + (shape->csr ? 0 : shape->row_size)));
    size_t needed = (size_t)shape->entries / (size_t)request->context->size * entry;
    Status status = account_check(&request->context->device->budget, "the upload", needed, err);

    return status == STATUS_OK ? account_check(&request->tenant->account, "the upload", needed, err) : status;
}

/* A chunk cannot be tried again, so cached set-ups make way, or the upload is refused, before any is sent. */
void upload_begin_run(Request *request)
{
    const Sparsed__UploadBegin *command = request->command->upload_begin;
    Object *object = request_create(request, OBJECT_UPLOAD);

    if (!object)
        return;
    object->target = command->target;
    object->fingerprint = command->fingerprint;
    object->upload = (Upload){.purpose = command->purpose,
                              .number = command->part,
                              .for_solve = command->for_solve,
                              .entries = command->entries,
                              .mode = command->add ? ASSEMBLY_ADD : ASSEMBLY_INSERT};
    if (command->for_solve
        && (command->add || (command->purpose != PURPOSE(VALUES) && command->purpose != PURPOSE(ENTRIES))))
        request_fail(request, STATUS_INVALID, "an upload for a solve holds values or entries that replace a part's");
    else if (command->purpose == PURPOSE(MATRIX))
        begin_matrix(request, object);
    else if (command->purpose == PURPOSE(PART))
        begin_further_part(request, object);
    else if (command->purpose == PURPOSE(VALUES))
        begin_values(request, object);
    else if (command->purpose == PURPOSE(ENTRIES))
        begin_entries(request, object);
    else
        begin_vector(request, object);
    if (request_ok(request) && object->upload.part)
        request_agree(request, check_room(request, &object->upload, request->err));
}

/* Checks that a chunk continues its run and stays within it, and moves the run on. */
static void advance_run(Request *request, int64_t *done, int64_t count, int64_t total, const char *what)
{
    int64_t first = request->command->upload_chunk->first;

    if (first != *done)
        request_fail(request, STATUS_INVALID, "a chunk of %s starts at %" PRId64 ", but %" PRId64 " have come", what,
                     first, *done);
    else if (count < 0 || count > total - *done)
        request_fail(request, STATUS_INVALID, "more than the %" PRId64 " %s that were announced have come", total,
                     what);
    else
        *done += count;
}

static void write_indices(Request *request, Upload *upload, const Sparsed__Array *array, bool rows)
{
    int32_t size = rows ? part_shape(upload->part)->row_size : part_shape(upload->part)->column_size;
    const void *data = array_input(request, array, size == 4 ? SPARSED__TYPE__TYPE_I32 : SPARSED__TYPE__TYPE_I64,
                                   rows ? "the row indices" : "the column indices");

    if (upload->indexed)
        request_fail(request, STATUS_INVALID, "indices cannot follow values");
    if (request_ok(request))
        request_adopt(request,
                      (rows ? part_write_rows : part_write_columns)(upload->part, array->count, data, request->err));
}

static void take_offsets(Request *request, Upload *upload, const Sparsed__Array *offsets)
{
    const PartShape *shape = part_shape(upload->part);

    advance_run(request, &upload->offsets, offsets->count, shape->csr ? shape->rows + 1 : 0, "row offsets");
    write_indices(request, upload, offsets, true);
}

static void take_indices(Request *request, Upload *upload, const Sparsed__Array *rows, const Sparsed__Array *cols)
{
    const PartShape *shape = part_shape(upload->part);

    if ((rows == NULL) != shape->csr || !cols != !shape->column_size || (rows && cols && rows->count != cols->count))
        request_fail(request, STATUS_INVALID,
                     "a chunk's row and column indices are not those that its upload announced");
    if (shape->csr && upload->offsets <= shape->rows)
        request_fail(request, STATUS_INVALID, "all row offsets must come before the column indices");
    advance_run(request, &upload->indices, rows ? rows->count : cols ? cols->count : 0, shape->entries, "indices");
    if (rows)
        write_indices(request, upload, rows, true);
    if (cols)
        write_indices(request, upload, cols, false);
}

static bool close_indices(Request *request, Upload *upload)
{
    if (request_ok(request) && !upload->indexed)
        upload->indexed = request_adopt(request, part_finish(upload->part, request->err));
    return request_ok(request);
}

static bool open_values(Request *request, Upload *upload)
{
    return close_indices(request, upload)
           && (upload->values
               || request_adopt(request,
                                part_values_create(upload->part, upload->type, &upload->values, request->err)));
}

static void take_values(Request *request, Object *object, const Sparsed__Operand *values)
{
    Upload *upload = &object->upload;
    const Object *resident = operand_resident(request, values);
    const Sparsed__Array *array = operand_array(values);

    advance_run(request, &upload->values_given, values_count(request, values), upload->entries, "values");
    if (object->vector || (resident && upload->values))
        request_fail(request, STATUS_INVALID, "a resident vector must give all of an upload's values");
    if (resident && close_indices(request, upload)) {
        object->vector = vector_share(resident->vector);
        upload->values = values_from_vector(request, upload->part, object->vector, upload->type);
        return;
    }

    const void *data = array_input(request, array, upload->type, "the values");
    if (array && open_values(request, upload))
        request_adopt(request, part_values_write(upload->values, array->count, data, request->err));
}

static void take_elements(Request *request, Object *object, const Sparsed__Operand *values)
{
    const Sparsed__Array *array = operand_array(values);
    const void *data = array_input(request, array, object->vector->type, "the values");
    int64_t first = object->upload.values_given;

    if (!array)
        return;
    advance_run(request, &object->upload.values_given, array->count, object->upload.entries, "values");
    if (request_ok(request))
        request_adopt(request,
                      vector_write(object->vector, first, array->count, data, object->vector->type, request->err));
}

/* A chunk that fails ends its upload. */
void upload_chunk_run(Request *request)
{
    const Sparsed__UploadChunk *command = request->command->upload_chunk;
    Object *object = request_write(request, command->upload, KINDS(OBJECT_UPLOAD));

    if (!object)
        return;
    if ((command->row_offsets != NULL) + (command->rows || command->cols) + (command->values != NULL) != 1)
        request_fail(request, STATUS_INVALID, "a chunk holds one of row offsets, indices or values");
    else if (object->upload.purpose == PURPOSE(VECTOR))
        take_elements(request, object, command->values);
    else if (command->row_offsets)
        take_offsets(request, &object->upload, command->row_offsets);
    else if (command->values)
        take_values(request, object, command->values);
    else
        take_indices(request, &object->upload, command->rows, command->cols);
    if (!request_ok(request))
        object_destroy(request->engine, object);
}

static void finish_matrix(Request *request, const Object *object)
{
    const Upload *upload = &object->upload;
    const PartShape *shape = part_shape(upload->part);
    Object *a = request_create(request, OBJECT_MATRIX);

    if (a)
        a->fingerprint = object->fingerprint;
    if (a
        && request_adopt(request, assembly_create(request->context, upload->type, shape->rows, shape->columns,
                                                  &a->assembly, request->err))
        && request_adopt(request, assembly_add(a->assembly, 0, upload->values, request->err))
        && request_adopt(request, assembly_commit(a->assembly, &object->storage.format, &a->matrix, request->err))
        && object->storage.partition)
        partition_start(request, a->matrix, a);
}

static void finish_part(Request *request, const Upload *upload, Object *target)
{
    Matrix *grown = NULL;

    if (!target)
        return;
    if (target->kind == OBJECT_ASSEMBLY)
        request_adopt(request, assembly_add(target->assembly, upload->number, upload->values, request->err));
    else if (request_adopt(request, assembly_extend(&target->assembly, target->matrix, upload->number, upload->values,
                                                    &grown, request->err)))
        object_set_matrix(request->engine, target, grown);
}

/* Entries that are matched by position suit the part whatever has become of it. */
static void check_same_part(Request *request, const Upload *upload, const Object *target)
{
    if (upload->purpose == PURPOSE(ENTRIES))
        return;

    const Part *part = part_to_update(request, target, upload->number, upload->entries, 0);
    if (part && part != upload->part)
        request_fail(request, STATUS_INVALID, "part %d was replaced while its values were on their way",
                     upload->number);
}

static void finish_values(Request *request, const Upload *upload, Object *target)
{
    check_same_part(request, upload, target);
    values_apply(request, target, upload->number, upload->values, upload->mode, upload->purpose == PURPOSE(ENTRIES));
}

static void finish_vector(Request *request, const Object *object)
{
    Object *v = object->target ? request_write(request, object->target, KINDS(OBJECT_VECTOR))
                               : request_create(request, OBJECT_VECTOR);

    if (v)
        object_set_vector(request->engine, v, vector_share(object->vector));
}

static bool is_complete(Request *request, Upload *upload)
{
    if (upload->values_given < upload->entries)
        request_fail(request, STATUS_INVALID, "only %" PRId64 " of the upload's %" PRId64 " values have come",
                     upload->values_given, upload->entries);
    return upload->part ? open_values(request, upload) : request_ok(request);
}

const Upload *upload_for_solve(Request *request, uint64_t handle, const Object *a)
{
    Object *object = request_write(request, handle, KINDS(OBJECT_UPLOAD));

    if (!object)
        return NULL;
    if (!object->upload.for_solve || object->target != a->handle)
        request_fail(request, STATUS_INVALID, "the upload was not begun for a solve with this matrix");
    check_same_part(request, &object->upload, a);
    return is_complete(request, &object->upload) ? &object->upload : NULL;
}

/* An upload that cannot be finished stays, for its client to destroy. */
void upload_finish_run(Request *request)
{
    Object *object = request_write(request, request->command->upload_finish->handle, KINDS(OBJECT_UPLOAD));

    if (!object)
        return;

    Upload *upload = &object->upload;
    if (upload->for_solve)
        request_fail(request, STATUS_INVALID, "an upload for a solve is not finished; give it to the solve");
    if (!is_complete(request, upload))
        return;
    request->result->handle = object->target;
    if (upload->purpose == PURPOSE(MATRIX))
        finish_matrix(request, object);
    else if (upload->purpose == PURPOSE(PART))
        finish_part(request, upload,
                    request_write(request, object->target, KINDS(OBJECT_ASSEMBLY) | KINDS(OBJECT_MATRIX)));
    else if (upload->purpose == PURPOSE(VECTOR))
        finish_vector(request, object);
    else
        finish_values(request, upload,
                      request_write(request, object->target, KINDS(OBJECT_MATRIX) | KINDS(OBJECT_VECTOR)));
    if (request_ok(request))
        object_destroy(request->engine, object);
}
