/* Requests that make and commit an assembly of several parts. */
#include "daemon/handlers/handlers.h"
#include "daemon/handlers/storage.h"

void assembly_create_run(Request *request)
{
    const Sparsed__Shape *shape = request->command->assembly_create;
    StorageChoice storage;
    ScalarType type = shape_read(request, shape, &storage);
    AssemblyObject *object = as_assembly(request_create(request, &ASSEMBLY_OBJECT));

    if (!object)
        return;
    object->storage = storage;
    request_adopt(request,
                  assembly_create(request->group, type, shape->rows, shape->cols, &object->assembly, request->err));
}

/* Fills `result`, which takes over the parts and their plan. */
static bool commit(Request *request, AssemblyObject *parts, Object *result)
{
    MatrixObject *a = as_matrix(result);
    VectorObject *x = as_vector(result);

    if (!request_adopt(request, a ? assembly_commit(parts->assembly, &parts->storage.format, &a->matrix, request->err)
                                  : assembly_commit_vector(parts->assembly, &x->vector, request->err)))
        return false;
    *(a ? &a->assembly : &x->assembly) = parts->assembly;
    parts->assembly = NULL;
    return true;
}

/* The assembly becomes its result, under the same handle and name. */
void assembly_commit_run(Request *request)
{
    const Sparsed__AssemblyCommit *command = request->command->assembly_commit;
    AssemblyObject *parts = as_assembly(request_write(request, command->assembly, KINDS(OBJECT_ASSEMBLY)));

    if (!parts)
        return;

    bool partition = parts->storage.partition;
    Object *result =
        object_allocate(request->registry, command->vector ? &VECTOR_OBJECT : &MATRIX_OBJECT, request->err);
    if (!result) {
        request_adopt(request, request->err->status);
        return;
    }
    if (!commit(request, parts, result)) {
        object_free(result);
        return;
    }
    object_supplant(&parts->base, result);
    request->result->handle = result->handle;
    if (partition && as_matrix(result))
        partition_start(request, as_matrix(result)->matrix, as_matrix(result));
}
