/* The operations of a vector. */
#include "daemon/objects/vector.h"

#include "daemon/objects/assembly.h"

void vector_object_set(VectorObject *object, Vector *vector)
{
    vector_release(object->vector);
    object->vector = vector;
    object_changed(&object->base);
}

static void release(Object *object)
{
    assembly_destroy(as_vector(object)->assembly);
    vector_release(as_vector(object)->vector);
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
    .describe = describe,
    .summarise = summarise,
    .saved_as = "vector",
    .save = save,
    .restore = restore,
};
