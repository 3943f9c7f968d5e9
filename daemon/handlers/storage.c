/* How a matrix is stored: its format, and its partition, which METIS finds while other requests go on. */
#include "daemon/handlers/storage.h"

#include <inttypes.h>

#include "daemon/handlers/handlers.h"
#include "daemon/handlers/operands.h"
#include "dist/linear/convert.h"
#include "dist/ops/metis/divide.h"

StorageChoice storage_read(const Sparsed__Storage *storage)
{
    if (!storage)
        return (StorageChoice){0};
    return (StorageChoice){{(Format)storage->format, storage->slice_height, storage->sort_window, storage->vendor},
                           storage->partition};
}

ScalarType shape_read(Request *request, const Sparsed__Shape *shape, StorageChoice *storage)
{
    dimension_check(request, shape->rows, "rows");
    dimension_check(request, shape->cols, "columns");
    *storage = storage_read(shape->storage);
    if (storage->partition && shape->rows != shape->cols)
        request_fail(request, STATUS_INVALID,
                     "only a square matrix can be partitioned, and this one is %" PRId64 " by %" PRId64, shape->rows,
                     shape->cols);
    return scalar_type_read(request, shape->type);
}

PartitionObject *partition_start(Request *request, const Matrix *matrix, const MatrixObject *object)
{
    if (!request_ok(request) || matrix_is_partitioned(matrix))
        return NULL;

    PartitionObject *work = as_partition(request_create(request, &PARTITION_OBJECT));
    if (!work || !request_adopt(request, partition_begin(matrix, &work->partitioning, request->err)))
        return NULL;
    work->target = request->result->handle = object->base.handle;
    work->target_is_new = object->base.handle >= request->first_handle;
    request->wait = (Wait){.kind = WAIT_MOMENT, .id = work->base.handle, .place = request->site->place};
    return work;
}

static void apply_partition(Request *request, const PartitionObject *work, MatrixObject *object)
{
    Matrix *converted = NULL, *partitioned = NULL;
    const Matrix *a = object->matrix;

    if (work->converts && !request_adopt(request, matrix_convert(a, a->type, &work->format, &converted, request->err)))
        return;
    if (request_adopt(request,
                      partition_finish(work->partitioning, converted ? converted : a, &partitioned, request->err)))
        matrix_object_set(object, partitioned);
    matrix_release(converted);
}

void partition_resume(Request *request)
{
    PartitionObject *work = as_partition(object_get(request->registry, request->resumed));

    request->result->handle = work->target;
    if (!partition_poll(work->partitioning, 0)) {
        request->wait = (Wait){.kind = WAIT_MOMENT, .id = work->base.handle, .place = request->site->place};
        return;
    }

    MatrixObject *object = matrix_to_write(request, work->target);
    if (object)
        apply_partition(request, work, object);
    if (object && !request_ok(request) && work->target_is_new)
        object_destroy(&object->base);
    object_destroy(&work->base);
}

void convert_run(Request *request)
{
    const Sparsed__Convert *command = request->command->convert;
    MatrixObject *a = matrix_to_write(request, command->matrix);
    StorageChoice storage = storage_read(command->storage);
    PartitionObject *work = a && storage.partition ? partition_start(request, a->matrix, a) : NULL;
    Matrix *converted = NULL;

    if (work) {
        work->converts = true;
        work->format = storage.format;
    } else if (a && request_ok(request)
               && request_adopt(
                   request, matrix_convert(a->matrix, a->matrix->type, &storage.format, &converted, request->err))) {
        matrix_object_set(a, converted);
    }
}
