/* Assemblies of several parts, and new values for a part. */
#include "daemon/handlers/assembly.h"

#include <inttypes.h>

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

void assembly_create_run(Request *request)
{
    const Sparsed__Shape *shape = request->command->assembly_create;
    StorageChoice storage;
    ScalarType type = shape_read(request, shape, &storage);
    Object *object = request_create(request, OBJECT_ASSEMBLY);

    if (!object)
        return;
    object->storage = storage;
    request_adopt(request,
                  assembly_create(request->context, type, shape->rows, shape->cols, &object->assembly, request->err));
}

/* The assembly becomes its result, under the same handle and name. Without a name it now ends with its committer. */
void assembly_commit_run(Request *request)
{
    const Sparsed__AssemblyCommit *command = request->command->assembly_commit;
    Object *object = request_write(request, command->assembly, KINDS(OBJECT_ASSEMBLY));

    if (!object
        || !request_adopt(
            request, command->vector
                         ? assembly_commit_vector(object->assembly, &object->vector, request->err)
                         : assembly_commit(object->assembly, &object->storage.format, &object->matrix, request->err)))
        return;
    object->kind = command->vector ? OBJECT_VECTOR : OBJECT_MATRIX;
    if (object->owner == request->tenant)
        object->session = request->caller->session;
    object_changed(request->engine, object);
    request->result->handle = object->handle;
    if (object->matrix && object->storage.partition)
        partition_start(request, object->matrix, object);
}

Part *part_to_update(Request *request, const Object *target, int32_t number, int64_t count, uint64_t fingerprint)
{
    Part *part = NULL;

    if (target && !target->assembly)
        request_fail(request, STATUS_INVALID,
                     "this %s takes no new values: it was not assembled from entries, or its plan was dropped",
                     target->matrix ? "matrix" : "vector");
    if (!target || !request_ok(request)
        || !request_adopt(request, assembly_find(target->assembly, number, &part, request->err)))
        return NULL;
    if (part_shape(part)->entries != count)
        request_fail(request, STATUS_INVALID,
                     "there are %" PRId64 " values, but part %d was sent with %" PRId64 " entries", count, number,
                     part_shape(part)->entries);
    if (number == 0 && fingerprint && target->fingerprint && fingerprint != target->fingerprint)
        request_fail(
            request, STATUS_INVALID,
            "the values are for other entries than the matrix was made from, or for the same in another order");
    return request_ok(request) ? part : NULL;
}

int64_t values_count(Request *request, const Sparsed__Operand *values)
{
    const Object *resident = operand_resident(request, values);

    if (resident)
        return resident->vector->layout->size * resident->vector->columns;
    if (operand_array(values))
        return values->array->count;
    request_fail(request, STATUS_INVALID, "the values are missing");
    return 0;
}

PartValues *values_from_vector(Request *request, Part *part, const Vector *vector, ScalarType type)
{
    PartValues *values = NULL;

    type_check(request, vector->type, type, "the values");
    if (request_ok(request))
        request_adopt(request, part_values_from_vector(part, vector, &values, request->err));
    return values;
}

static PartValues *values_from_array(Request *request, Part *part, const Sparsed__Array *array, ScalarType type)
{
    const void *data = array_input(request, array, type, "the values");
    PartValues *values = NULL;

    if (request_ok(request) && request_adopt(request, part_values_create(part, type, &values, request->err)))
        request_adopt(request, part_values_write(values, array->count, data, request->err));
    return values;
}

static void update_matrix(Request *request, Object *target, int32_t number, const PartValues *values, AssemblyMode mode,
                          bool by_position)
{
    uint64_t session = request->caller->session;
    Matrix *matrix = NULL;

    if (!request_agree(request, claims_reserve(&target->claims, session, number, request->err))
        || !request_adopt(request, (by_position ? assembly_update_by_position : assembly_update)(
                                       target->assembly, target->matrix, number, values, mode, &matrix, request->err)))
        return;
    object_set_matrix(request->engine, target, matrix);
    claims_record(target->claims, session, number, mode == ASSEMBLY_INSERT);
}

void values_apply(Request *request, Object *target, int32_t number, const PartValues *values, AssemblyMode mode,
                  bool by_position)
{
    Vector *vector = NULL;

    if (!target || !request_ok(request))
        return;
    if (target->matrix)
        update_matrix(request, target, number, values, mode, by_position);
    else if (request_adopt(request, assembly_update_vector(target->assembly, target->vector, number, values, mode,
                                                           &vector, request->err)))
        object_set_vector(request->engine, target, vector);
}

/* Collective. Values for a part that come whole, in one operand. */
static PartValues *values_from_operand(Request *request, const Object *target, int32_t number,
                                       const Sparsed__Operand *operand, uint64_t fingerprint)
{
    Part *part = part_to_update(request, target, number, values_count(request, operand), fingerprint);

    if (!part)
        return NULL;

    ScalarType type = assembly_info(target->assembly).type;
    const Object *resident = operand_resident(request, operand);
    return resident ? values_from_vector(request, part, request_hold(request, vector_share(resident->vector)), type)
                    : values_from_array(request, part, operand->array, type);
}

void update_run(Request *request)
{
    const Sparsed__Update *command = request->command->update;
    Object *target = request_write(request, command->target, KINDS(OBJECT_MATRIX) | KINDS(OBJECT_VECTOR));
    PartValues *values = values_from_operand(request, target, command->part, command->values, command->fingerprint);

    values_apply(request, target, command->part, values, command->add ? ASSEMBLY_ADD : ASSEMBLY_INSERT, false);
    part_values_destroy(values);
}

static Matrix *preview(Request *request, const Object *a, int32_t number, const PartValues *values, bool by_position)
{
    Matrix *matrix = NULL;

    if (request_ok(request))
        request_adopt(request,
                      assembly_preview(a->assembly, a->matrix, number, values, by_position, &matrix, request->err));
    return matrix;
}

Matrix *matrix_for_solve(Request *request, const Object *a, const Sparsed__SolveValues *given, int32_t *number)
{
    if (given->upload && (given->values || given->part || given->fingerprint))
        request_fail(request, STATUS_INVALID, "a solve's values are either an upload or an operand, not both");
    if (given->upload) {
        const Upload *upload = upload_for_solve(request, given->upload, a);

        return upload ? preview(request, a, *number = upload->number, upload->values,
                                upload->purpose == SPARSED__UPLOAD_BEGIN__PURPOSE__PURPOSE_ENTRIES)
                      : NULL;
    }

    PartValues *values = values_from_operand(request, a, given->part, given->values, given->fingerprint);
    Matrix *matrix = preview(request, a, *number = given->part, values, false);
    part_values_destroy(values);
    return matrix;
}
