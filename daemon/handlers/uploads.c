/* Uploads: a part's indices and values arrive in chunks, and change nothing until the upload is finished. */
#include "daemon/handlers/uploads.h"

#include <inttypes.h>

#include "daemon/handlers/handlers.h"
#include "daemon/handlers/operands.h"
#include "daemon/handlers/storage.h"
#include "daemon/handlers/values.h"

static void begin_part(Request *request, UploadObject *upload, int64_t rows, int64_t columns)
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
        request_adopt(request, part_create(request->group, &shape, &upload->part, request->err));
}

static void begin_matrix(Request *request, UploadObject *upload)
{
    const Sparsed__Shape *shape = request->command->upload_begin->shape;

    if (!shape) {
        request_fail(request, STATUS_INVALID, "a new matrix needs a shape");
        return;
    }
    upload->type = shape_read(request, shape, &upload->storage);
    begin_part(request, upload, shape->rows, shape->cols);
}

static void begin_further_part(Request *request, UploadObject *upload)
{
    const Object *target = request_write(request, upload->target, KINDS(OBJECT_ASSEMBLY) | KINDS(OBJECT_MATRIX));

    if (!target)
        return;

    const Matrix *a = as_matrix(target) ? as_matrix(target)->matrix : NULL;
    AssemblyInfo whole = a ? (AssemblyInfo){.type = a->type,
                                            .rows = a->pattern->row_layout->size,
                                            .columns = a->pattern->column_layout->size}
                           : assembly_info(as_assembly(target)->assembly);
    upload->type = whole.type;
    begin_part(request, upload, whole.rows, whole.columns);
}

/* What new values are for. Those for a solve change nothing, so reading is enough. */
static const Object *target_of_values(Request *request, UploadObject *upload, unsigned kinds)
{
    if (!upload->for_solve)
        return request_update(request, upload->target, kinds);

    const MatrixObject *a =
        matrix_of_system(request, request_read(request, upload->target, KINDS(OBJECT_MATRIX) | KINDS(OBJECT_SOLVER)));
    if (!a)
        return NULL;
    upload->target = a->base.handle;
    return &a->base;
}

static void begin_entries(Request *request, UploadObject *upload)
{
    const Sparsed__Shape *shape = request->command->upload_begin->shape;
    const MatrixObject *target = as_matrix(target_of_values(request, upload, KINDS(OBJECT_MATRIX)));

    if (!target)
        return;

    int64_t rows = target->matrix->pattern->row_layout->size, columns = target->matrix->pattern->column_layout->size;
    if (shape && (shape->rows != rows || shape->cols != columns))
        request_fail(request, STATUS_INVALID,
                     "the new values are %" PRId64 " x %" PRId64 ", but the matrix is %" PRId64 " x %" PRId64,
                     shape->rows, shape->cols, rows, columns);
    upload->type = target->matrix->type;
    begin_part(request, upload, rows, columns);
}

static void begin_values(Request *request, UploadObject *upload)
{
    const Sparsed__UploadBegin *command = request->command->upload_begin;
    const Object *target = target_of_values(request, upload, KINDS(OBJECT_MATRIX) | KINDS(OBJECT_VECTOR));
    Part *part = part_to_update(request, target, command->part, command->entries, command->fingerprint);

    if (!part)
        return;
    upload->type = values_type(target);
    upload->part = part_share(part);
    upload->indexed = true;
}

/* The elements go to a vector that nobody can read until it is whole. */
static void begin_vector(Request *request, UploadObject *upload)
{
    const Sparsed__UploadBegin *command = request->command->upload_begin;
    const VectorObject *target = upload->target ? vector_to_write(request, upload->target) : NULL;
    const Sparsed__Shape *shape = command->shape;
    Extent extent = target ? extent_of_vector(target->vector) : (Extent){0};

    if (!target && shape && shape->cols > MAX_COLUMNS)
        request_fail(request, STATUS_LIMIT, "a vector has at most %d columns, not %" PRId64, MAX_COLUMNS, shape->cols);
    else if (!target && shape && shape->cols > 0)
        extent = (Extent){shape_read(request, shape, &upload->storage), shape->rows, (int32_t)shape->cols};
    if (request_ok(request) && (!extent.columns || command->entries != extent.rows * extent.columns))
        request_fail(request, STATUS_INVALID, "the upload of a vector needs a target or a shape, and all its elements");
    if (request_ok(request))
        request_adopt(request, vector_allocate(request->group, extent.rows, extent.columns, (ScalarType)extent.type,
                                               &upload->vector, request->err));
}

/* Local. Refuses an upload that cannot fit, judging by an even share of its input for each rank. */
static Status check_room(const Request *request, const UploadObject *upload, Error *err)
{
    const PartShape *shape = part_shape(upload->part);
    size_t entry = scalar_size(upload->type)
                   + (upload->indexed ? 0 : (size_t)(shape->column_size + (shape->csr ? 0 : shape->row_size)));
    size_t needed = (size_t)shape->entries / (size_t)request->group->size * entry;
    Charge charge = device_charge(request->group->device, MEMORY_DEVICE);

    return charge_check(&charge, "the upload", needed, err);
}

/* A chunk cannot be tried again, so cached set-ups make way, or the upload is refused, before any is sent. */
void upload_begin_run(Request *request)
{
    const Sparsed__UploadBegin *command = request->command->upload_begin;
    UploadObject *upload = as_upload(request_create(request, &UPLOAD_OBJECT));

    if (!upload)
        return;
    upload->purpose = command->purpose;
    upload->target = command->target;
    upload->number = command->part;
    upload->mode = command->add ? ASSEMBLY_ADD : ASSEMBLY_INSERT;
    upload->for_solve = command->for_solve;
    upload->fingerprint = command->fingerprint;
    upload->entries = command->entries;
    if (command->for_solve
        && (command->add || (command->purpose != PURPOSE(VALUES) && command->purpose != PURPOSE(ENTRIES))))
        request_fail(request, STATUS_INVALID, "an upload for a solve holds values or entries that replace a part's");
    else if (command->purpose == PURPOSE(MATRIX))
        begin_matrix(request, upload);
    else if (command->purpose == PURPOSE(PART))
        begin_further_part(request, upload);
    else if (command->purpose == PURPOSE(VALUES))
        begin_values(request, upload);
    else if (command->purpose == PURPOSE(ENTRIES))
        begin_entries(request, upload);
    else
        begin_vector(request, upload);
    if (request_ok(request) && upload->part)
        request_agree(request, check_room(request, upload, request->err));
    if (request_ok(request) && upload->part && request->replica->dock)
        request->result->sample_step = part_block_length(upload->part);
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

static void write_indices(Request *request, UploadObject *upload, const Sparsed__Array *array, bool rows)
{
    int32_t size = rows ? part_shape(upload->part)->row_size : part_shape(upload->part)->column_size;
    const void *data = array_to_upload(request, array, size == 4 ? SPARSED__TYPE__TYPE_I32 : SPARSED__TYPE__TYPE_I64,
                                       rows ? "the row indices" : "the column indices");

    if (upload->indexed)
        request_fail(request, STATUS_INVALID, "indices cannot follow values");
    if (request_ok(request))
        request_adopt(request,
                      (rows ? part_write_rows : part_write_columns)(upload->part, array->count, data, request->err));
}

static void take_offsets(Request *request, UploadObject *upload, const Sparsed__Array *offsets)
{
    const PartShape *shape = part_shape(upload->part);

    advance_run(request, &upload->offsets, offsets->count, shape->csr ? shape->rows + 1 : 0, "row offsets");
    write_indices(request, upload, offsets, true);
}

static void take_indices(Request *request, UploadObject *upload, const Sparsed__Array *rows, const Sparsed__Array *cols)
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

static bool close_indices(Request *request, UploadObject *upload)
{
    if (request_ok(request) && !upload->indexed)
        upload->indexed = request_adopt(request, part_finish(upload->part, request->err));
    return request_ok(request);
}

bool upload_open_values(Request *request, UploadObject *upload)
{
    return close_indices(request, upload)
           && (upload->values
               || request_adopt(request,
                                part_values_create(upload->part, upload->type, &upload->values, request->err)));
}

static void take_values(Request *request, UploadObject *upload, const Sparsed__Operand *values)
{
    const VectorObject *resident = operand_resident(request, values);
    const Sparsed__Array *array = operand_array(values);

    advance_run(request, &upload->values_given, values_count(request, values), upload->entries, "values");
    if (upload->vector || (resident && upload->values))
        request_fail(request, STATUS_INVALID, "a resident vector must give all of an upload's values");
    if (resident && close_indices(request, upload)) {
        upload->vector = vector_share(resident->vector);
        upload->values = values_from_vector(request, upload->part, upload->vector, upload->type);
        return;
    }

    const void *data = array_to_upload(request, array, upload->type, "the values");
    if (array && upload_open_values(request, upload))
        request_adopt(request, part_values_write(upload->values, array->count, data, request->err));
}

static void take_elements(Request *request, UploadObject *upload, const Sparsed__Operand *values)
{
    const Sparsed__Array *array = operand_array(values);
    const void *data = array_to_upload(request, array, upload->vector->type, "the values");
    int64_t first = upload->values_given;

    if (!array)
        return;
    advance_run(request, &upload->values_given, array->count, upload->entries, "values");
    if (request_ok(request))
        request_adopt(request,
                      vector_write(upload->vector, first, array->count, data, upload->vector->type, request->err));
}

/* A chunk that fails ends its upload. */
void upload_chunk_run(Request *request)
{
    const Sparsed__UploadChunk *command = request->command->upload_chunk;
    UploadObject *upload = as_upload(request_write(request, command->upload, KINDS(OBJECT_UPLOAD)));

    if (!upload)
        return;
    if ((command->row_offsets != NULL) + (command->rows || command->cols) + (command->values != NULL) != 1)
        request_fail(request, STATUS_INVALID, "a chunk holds one of row offsets, indices or values");
    else if (upload->purpose == PURPOSE(VECTOR))
        take_elements(request, upload, command->values);
    else if (command->row_offsets)
        take_offsets(request, upload, command->row_offsets);
    else if (command->values)
        take_values(request, upload, command->values);
    else
        take_indices(request, upload, command->rows, command->cols);
    if (!request_ok(request))
        object_destroy(&upload->base);
}

static void finish_matrix(Request *request, const UploadObject *upload)
{
    const PartShape *shape = part_shape(upload->part);
    MatrixObject *a = as_matrix(request_create(request, &MATRIX_OBJECT));

    if (a)
        a->fingerprint = upload->fingerprint;
    if (a
        && request_adopt(request, assembly_create(request->group, upload->type, shape->rows, shape->columns,
                                                  &a->assembly, request->err))
        && request_adopt(request, assembly_add(a->assembly, 0, upload->values, request->err))
        && request_adopt(request, assembly_commit(a->assembly, &upload->storage.format, &a->matrix, request->err))
        && upload->storage.partition)
        partition_start(request, a->matrix, a);
}

static void finish_part(Request *request, const UploadObject *upload, Object *target)
{
    MatrixObject *a = as_matrix(target);
    Matrix *grown = NULL;

    if (as_assembly(target))
        request_adopt(request,
                      assembly_add(as_assembly(target)->assembly, upload->number, upload->values, request->err));
    else if (a
             && request_adopt(request, assembly_extend(&a->assembly, a->matrix, upload->number, upload->values, &grown,
                                                       request->err)))
        matrix_object_set(a, grown);
}

/* Entries that are matched by position suit the part whatever has become of it. A vector's parts are never replaced,
 * but they are made anew each time that it comes from another group. */
static void check_same_part(Request *request, const UploadObject *upload, const Object *target)
{
    if (upload->purpose == PURPOSE(ENTRIES))
        return;

    Part *part = part_to_update(request, target, upload->number, upload->entries, 0);
    if (part && part != upload->part && as_vector(target))
        request_adopt(request, part_values_move(upload->values, part, request->err));
    else if (part && part != upload->part)
        request_fail(request, STATUS_INVALID, "part %d was replaced while its values were on their way",
                     upload->number);
}

static void finish_values(Request *request, const UploadObject *upload, Object *target)
{
    check_same_part(request, upload, target);
    values_apply(request, target, upload->number, upload->values, upload->mode, upload->purpose == PURPOSE(ENTRIES));
}

static void finish_vector(Request *request, const UploadObject *upload)
{
    VectorObject *v =
        upload->target ? vector_to_write(request, upload->target) : as_vector(request_create(request, &VECTOR_OBJECT));

    if (v)
        vector_object_set(v, vector_share(upload->vector));
}

static bool is_complete(Request *request, UploadObject *upload)
{
    if (upload->values_given < upload->entries)
        request_fail(request, STATUS_INVALID, "only %" PRId64 " of the upload's %" PRId64 " values have come",
                     upload->values_given, upload->entries);
    return upload->part ? upload_open_values(request, upload) : request_ok(request);
}

const UploadObject *upload_for_solve(Request *request, uint64_t handle, const MatrixObject *a)
{
    UploadObject *upload = as_upload(request_write(request, handle, KINDS(OBJECT_UPLOAD)));

    if (!upload)
        return NULL;
    if (!upload->for_solve || upload->target != a->base.handle)
        request_fail(request, STATUS_INVALID, "the upload was not begun for a solve with this matrix");
    check_same_part(request, upload, &a->base);
    return is_complete(request, upload) ? upload : NULL;
}

/* An upload that cannot be finished stays, for its client to destroy. */
void upload_finish_run(Request *request)
{
    UploadObject *upload =
        as_upload(request_write(request, request->command->upload_finish->handle, KINDS(OBJECT_UPLOAD)));

    if (!upload)
        return;

    if (upload->for_solve)
        request_fail(request, STATUS_INVALID, "an upload for a solve is not finished; give it to the solve");
    if (!is_complete(request, upload))
        return;
    request->result->handle = upload->target;
    if (upload->purpose == PURPOSE(MATRIX))
        finish_matrix(request, upload);
    else if (upload->purpose == PURPOSE(PART))
        finish_part(request, upload,
                    request_write(request, upload->target, KINDS(OBJECT_ASSEMBLY) | KINDS(OBJECT_MATRIX)));
    else if (upload->purpose == PURPOSE(VECTOR))
        finish_vector(request, upload);
    else
        finish_values(request, upload,
                      request_update(request, upload->target, KINDS(OBJECT_MATRIX) | KINDS(OBJECT_VECTOR)));
    if (request_ok(request))
        object_destroy(&upload->base);
}
