/* The operations of a matrix. */
#include "daemon/objects/matrix.h"

#include "daemon/objects/assembly.h"
#include "dist/assembly/backlog.h"
#include "dist/linear/info.h"

void matrix_object_set(MatrixObject *object, Matrix *matrix)
{
    assembly_close_backlog(object->assembly);
    matrix_release(object->matrix);
    object->matrix = matrix;
    object_changed(&object->base);
}

void matrix_object_drop_assembly(MatrixObject *object)
{
    assembly_destroy(object->assembly);
    object->assembly = NULL;
    object->fingerprint = 0;
}

void matrix_object_drop_plans(MatrixObject *object)
{
    matrix_object_drop_assembly(object);
    product_plan_destroy(object->product_plan);
    sum_plan_destroy(object->sum_plan);
    object->product_plan = NULL;
    object->sum_plan = NULL;
}

static void release(Object *object)
{
    MatrixObject *a = as_matrix(object);

    for (int i = 0; i < CACHED_SOLVERS; i++)
        solver_destroy(a->solvers[i].solver);
    matrix_object_drop_plans(a);
    matrix_release(a->matrix);
}

/* A save calls only this, so that its timing has no effect on later bits. */
static Status catch_up(MatrixObject *object, Error *err)
{
    Assembled latest;

    if (!assembly_is_behind(object->assembly))
        return STATUS_OK;
    if (assembly_catch_up(object->assembly, &latest, err) != STATUS_OK)
        return err->status;
    matrix_release(object->matrix);
    object->matrix = latest.matrix;
    return STATUS_OK;
}

static Status settle(Object *object, Error *err)
{
    Status status = catch_up(as_matrix(object), err);

    if (status == STATUS_OK)
        assembly_close_backlog(as_matrix(object)->assembly);
    return status;
}

static void describe(const Object *object, Sparsed__ObjectInfo *info)
{
    const MatrixObject *a = as_matrix(object);
    MatrixInfo about = matrix_info(a->matrix);
    const Matrix *owed = assembly_owed(a->assembly).matrix;

    describe_plan(a->assembly, info);
    info->fingerprint = a->fingerprint;
    info->type = (Sparsed__Type)about.type;
    info->rows = about.rows;
    info->cols = about.columns;
    info->nnz = about.entries;
    info->bytes += about.bytes;
    info->format = (Sparsed__Format)about.a_format.format;
    info->offdiag_format = (Sparsed__Format)about.b_format.format;
    info->ranks_used = about.ranks_used;
    info->offdiag_nnz = about.b_entries;
    info->halo = about.halo_size;
    info->padding = about.stored - about.entries;
    info->pattern_version = about.pattern_version;
    info->value_version = owed ? owed->version : about.values_version;
}

static json_t *save(const Object *object, StoreWriter *writer)
{
    if (!store_ok(writer) || catch_up(as_matrix(object), &writer->err) != STATUS_OK)
        return NULL;

    const MatrixObject *a = as_matrix(object);
    json_t *content = store_matrix(writer, a->matrix, a->assembly);

    if (!json_object_set_new(content, "fingerprint", json_integer((json_int_t)a->fingerprint)))
        return content;
    json_decref(content);
    return NULL;
}

static Status restore(Object *object, const json_t *content, const StoreReader *reader, Error *err)
{
    MatrixObject *a = as_matrix(object);

    a->fingerprint = (uint64_t)json_integer_value(json_object_get(content, "fingerprint"));
    return load_matrix(reader, content, &a->matrix, &a->assembly, err);
}

static void summarise(const Object *object, Summary *summary)
{
    const MatrixObject *a = as_matrix(object);
    const Pattern *pattern = a->matrix->pattern;

    summary->pattern_version = pattern->version;
    summary->rows = pattern->row_layout->size;
    summary->columns = pattern->column_layout->size;
    summary->bytes = pattern->entries * (int64_t)(scalar_size(a->matrix->type) + sizeof(int32_t))
                     + (a->assembly ? assembly_info(a->assembly).bytes : 0);
}

const ObjectType MATRIX_OBJECT = {
    .kind = OBJECT_MATRIX,
    .size = sizeof(MatrixObject),
    .description = "a matrix",
    .solvers_offset = offsetof(MatrixObject, solvers),
    .solver_count = CACHED_SOLVERS,
    .release = release,
    .settle = settle,
    .describe = describe,
    .summarise = summarise,
    .saved_as = "matrix",
    .save = save,
    .restore = restore,
};
