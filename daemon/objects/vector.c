/* The operations of a vector. */
#include "daemon/objects/vector.h"

#include "daemon/objects/assembly.h"
#include "dist/assembly/backlog.h"

void vector_object_set(VectorObject *object, Vector *vector)
{
    assembly_close_backlog(object->assembly);
    vector_release(object->vector);
    object->vector = vector;
    object_changed(&object->base);
}

static void release(Object *object)
{
    assembly_destroy(as_vector(object)->assembly);
    vector_release(as_vector(object)->vector);
}

/* A save calls only this, so that its timing has no effect on later bits. */
static Status catch_up(VectorObject *object, Error *err)
{
    Assembled latest;

    if (!assembly_is_behind(object->assembly))
        return STATUS_OK;
    if (assembly_catch_up(object->assembly, &latest, err) != STATUS_OK)
        return err->status;
    vector_release(object->vector);
    object->vector = latest.vector;
    return STATUS_OK;
}

static Status settle(Object *object, Error *err)
{
    Status status = catch_up(as_vector(object), err);

    if (status == STATUS_OK)
        assembly_close_backlog(as_vector(object)->assembly);
    return status;
}

static void describe(const Object *object, Sparsed__ObjectInfo *info)
{
    const Vector *vector = as_vector(object)->vector;

    describe_plan(as_vector(object)->assembly, info);
    info->type = (Sparsed__Type)vector->type;
    info->rows = vector->layout->size;
    info->cols = vector->columns;
    info->nnz = info->rows * info->cols;
    info->bytes += info->nnz * (int64_t)scalar_size(vector->type);
    info->ranks_used = vector->layout->ranks_used;
}

static json_t *save(const Object *object, StoreWriter *writer)
{
    if (!store_ok(writer) || catch_up(as_vector(object), &writer->err) != STATUS_OK)
        return NULL;
    return store_vector(writer, as_vector(object)->vector, as_vector(object)->assembly);
}

static Status restore(Object *object, const json_t *content, const StoreReader *reader, Error *err)
{
    VectorObject *x = as_vector(object);

    return load_vector(reader, content, &x->vector, &x->assembly, err);
}

static void summarise(const Object *object, Summary *summary)
{
    const Vector *vector = as_vector(object)->vector;

    summary->rows = vector->layout->size;
    summary->columns = vector->columns;
    summary->bytes = summary->rows * summary->columns * (int64_t)scalar_size(vector->type);
}

const ObjectType VECTOR_OBJECT = {
    .kind = OBJECT_VECTOR,
    .size = sizeof(VectorObject),
    .description = "a vector",
    .release = release,
    .settle = settle,
    .describe = describe,
    .summarise = summarise,
    .saved_as = "vector",
    .save = save,
    .restore = restore,
};
