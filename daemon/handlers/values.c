/* Checks new values against their part, and updates matrices and vectors with them. */
#include "daemon/handlers/values.h"

#include <inttypes.h>

#include "daemon/handlers/handlers.h"
#include "daemon/handlers/operands.h"
#include "dist/assembly/backlog.h"

static Assembly *assembly_of(const Object *target)
{
    return as_matrix(target) ? as_matrix(target)->assembly : as_vector(target)->assembly;
}

ScalarType values_type(const Object *target)
{
    return assembly_info(assembly_of(target)).type;
}

Part *part_to_update(Request *request, const Object *target, int32_t number, int64_t count, uint64_t fingerprint)
{
    Part *part = NULL;

    if (target && !assembly_of(target))
        request_fail(request, STATUS_INVALID,
                     "this %s takes no new values: it was not assembled from entries, or its plan was dropped",
                     as_matrix(target) ? "matrix" : "vector");
    if (!target || !request_ok(request)
        || !request_adopt(request, assembly_find(assembly_of(target), number, &part, request->err)))
        return NULL;
    if (part_shape(part)->entries != count)
        request_fail(request, STATUS_INVALID,
                     "there are %" PRId64 " values, but part %d was sent with %" PRId64 " entries", count, number,
                     part_shape(part)->entries);

    const MatrixObject *a = as_matrix(target);
    if (a && number == 0 && fingerprint && a->fingerprint && fingerprint != a->fingerprint)
        request_fail(
            request, STATUS_INVALID,
            "the values are for other entries than the matrix was made from, or for the same in another order");
    return request_ok(request) ? part : NULL;
}

int64_t values_count(Request *request, const Sparsed__Operand *values)
{
    const VectorObject *resident = operand_resident(request, values);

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
    const void *data = array_to_upload(request, array, type, "the values");
    PartValues *values = NULL;

    if (request_ok(request))
        request_adopt(request, part_values_from_array(part, type, data, &values, request->err));
    return values;
}

static void update_matrix(Request *request, MatrixObject *target, int32_t number, const PartValues *values,
                          AssemblyMode mode, bool by_position)
{
    Matrix *matrix = NULL;

    if (request_adopt(request, (by_position ? assembly_update_by_position : assembly_update)(
                                   target->assembly, target->matrix, number, values, mode, &matrix, request->err)))
        matrix_object_set(target, matrix);
}

static void update_vector(Request *request, VectorObject *target, int32_t number, const PartValues *values,
                          AssemblyMode mode)
{
    Vector *vector = NULL;

    if (request_adopt(request, assembly_update_vector(target->assembly, target->vector, number, values, mode, &vector,
                                                      request->err)))
        vector_object_set(target, vector);
}

/* Whether the update is recorded. Once every part has had one, the sum is taken, which frees the backlog's memory; if
 * that fails, the next use of the object tries again. */
static bool defer(Request *request, Object *target, int32_t number, const PartValues *values, AssemblyMode mode,
                  bool by_position)
{
    Assembly *assembly = assembly_of(target);
    Assembled current = {as_matrix(target) ? as_matrix(target)->matrix : NULL,
                         as_vector(target) ? as_vector(target)->vector : NULL};
    bool deferred = false;
    Error ignored;

    request_adopt(request,
                  assembly_defer(assembly, current, number, values, mode, by_position, &deferred, request->err));
    if (deferred)
        object_changed(target);
    if (deferred && assembly_has_every_part_anew(assembly))
        target->type->settle(target, &ignored);
    return deferred;
}

void values_apply(Request *request, Object *target, int32_t number, const PartValues *values, AssemblyMode mode,
                  bool by_position)
{
    if (!request_ok(request) || defer(request, target, number, values, mode, by_position) || !request_ok(request)
        || !request_adopt(request, target->type->settle(target, request->err)))
        return;
    if (as_matrix(target))
        update_matrix(request, as_matrix(target), number, values, mode, by_position);
    else if (as_vector(target))
        update_vector(request, as_vector(target), number, values, mode);
}

PartValues *values_from_operand(Request *request, const Object *target, int32_t number, const Sparsed__Operand *operand,
                                uint64_t fingerprint)
{
    Part *part = part_to_update(request, target, number, values_count(request, operand), fingerprint);

    if (!part)
        return NULL;

    ScalarType type = values_type(target);
    const VectorObject *resident = operand_resident(request, operand);
    return resident ? values_from_vector(request, part, request_hold(request, vector_share(resident->vector)), type)
                    : values_from_array(request, part, operand->array, type);
}

ValueSets *value_sets_from_command(Request *request, const MatrixObject *a, const Sparsed__SolveValues *given)
{
    int64_t count = values_count(request, given->values);
    ValueSets *sets = NULL;

    if (given->sets > MAX_COLUMNS)
        request_fail(request, STATUS_LIMIT, "there are %d sets of values, but one solve takes at most %d", given->sets,
                     MAX_COLUMNS);
    if (count % given->sets)
        request_fail(request, STATUS_INVALID, "%" PRId64 " values do not divide into %d sets", count, given->sets);
    if (!part_to_update(request, &a->base, given->part, count / given->sets, given->fingerprint))
        return NULL;

    Extent extent = {values_type(&a->base), count / given->sets, given->sets};
    Vector *values = operand_input(request, given->values, extent, "the block of values");

    if (values && request_adopt(request, vector_check_finite(values, "the block of values", request->err)))
        request_adopt(request, value_sets_create(a->assembly, a->matrix, given->part, values, &sets, request->err));
    return sets;
}

void update_run(Request *request)
{
    const Sparsed__Update *command = request->command->update;
    Object *target = request_update(request, command->target, KINDS(OBJECT_MATRIX) | KINDS(OBJECT_VECTOR));
    PartValues *values = values_from_operand(request, target, command->part, command->values, command->fingerprint);

    values_apply(request, target, command->part, values, command->add ? ASSEMBLY_ADD : ASSEMBLY_INSERT, false);
    part_values_destroy(values);
}
