/* How a matrix is stored: its format, and its partition, which METIS finds while other requests go on. */
#include "daemon/request.h"

StorageChoice storage_read(const Sparsed__Storage *storage)
{
    if (!storage)
        return (StorageChoice){0};
    return (StorageChoice){{(Format)storage->format, storage->slice_height, storage->sort_window, storage->vendor},
                           storage->partition};
}

Object *partition_start(Request *request, const Matrix *matrix, const Object *object)
{
    if (!request_ok(request) || matrix_is_partitioned(matrix))
        return NULL;

    Object *work = request_create(request, OBJECT_PARTITION);
    if (!work || !request_adopt(request, partition_begin(matrix, &work->partitioning, request->err)))
        return NULL;
    work->target = request->result->handle = object->handle;
    work->target_is_new = object->handle >= request->first_handle;
    request->wait = (Wait){WAIT_MOMENT, work->handle};
    return work;
}

static void apply_partition(Request *request, const Object *work, Object *object)
{
    Matrix *converted = NULL, *partitioned = NULL;
    const Matrix *a = object->matrix;

    if (work->converts
        && !request_adopt(request, matrix_convert(a, a->type, &work->storage.format, &converted, request->err)))
        return;
    if (request_adopt(request,
                      partition_finish(work->partitioning, converted ? converted : a, &partitioned, request->err)))
        object_set_matrix(request->engine, object, partitioned);
    matrix_release(converted);
}

void partition_resume(Request *request)
{
    Object *work = object_get(request->engine, request->resumed);

    if (!partition_poll(work->partitioning, 0)) {
        request->wait = (Wait){WAIT_MOMENT, work->handle};
        return;
    }

    Object *object = request_write(request, work->target, KINDS(OBJECT_MATRIX));
    if (object)
        apply_partition(request, work, object);
    if (object && !request_ok(request) && work->target_is_new)
        object_destroy(request->engine, object);
    object_destroy(request->engine, work);
}

void convert_run(Request *request)
{
    const Sparsed__Convert *command = request->command->convert;
    Object *a = request_write(request, command->matrix, KINDS(OBJECT_MATRIX));
    StorageChoice storage = storage_read(command->storage);
    Object *work = a && storage.partition ? partition_start(request, a->matrix, a) : NULL;
    Matrix *converted = NULL;

    if (work) {
        work->converts = true;
        work->storage = storage;
    } else if (a && request_ok(request)
               && request_adopt(
                   request, matrix_convert(a->matrix, a->matrix->type, &storage.format, &converted, request->err))) {
        object_set_matrix(request->engine, a, converted);
    }
}
