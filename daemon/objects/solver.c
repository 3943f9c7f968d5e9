/* The operations of a solver. */
#include "daemon/objects/solver.h"

#include "daemon/objects/eviction.h"

MatrixObject *solver_object_matrix(const SolverObject *solver)
{
    return as_matrix(object_get(solver->base.registry, solver->matrix));
}

void solver_objects_follow(const MatrixObject *old, const MatrixObject *successor)
{
    const Registry *registry = old->base.registry;

    for (size_t i = 0; i < registry->count; i++) {
        SolverObject *solver = as_solver(registry->objects[i]);

        if (solver && solver->matrix == old->base.handle && solver->base.owner == old->base.owner)
            solver->matrix = successor->base.handle;
    }
}

static void release(Object *object)
{
    solver_destroy(as_solver(object)->cached.solver);
}

/* A solver has the shape of op(A), and shows what new values for A must match. */
static void describe(const Object *object, const Caller *caller, Sparsed__ObjectInfo *info)
{
    const SolverObject *solver = as_solver(object);
    const MatrixObject *a = solver_object_matrix(solver);

    info->bytes = object_cached_bytes(object);
    if (!a || !object_is_readable(&a->base, caller))
        return;

    int64_t rows = a->matrix->pattern->row_layout->size, columns = a->matrix->pattern->column_layout->size;
    bool transposed = solver->defaults.operation != OPERATION_NONE;
    info->type = (Sparsed__Type)a->matrix->type;
    info->rows = transposed ? columns : rows;
    info->cols = transposed ? rows : columns;
    info->fingerprint = a->fingerprint;
    if (a->assembly) {
        info->parts = assembly_info(a->assembly).parts;
        info->entries = assembly_info(a->assembly).entries;
    }
}

static json_t *save(const Object *object, StoreWriter *writer)
{
    const SolverOptions *options = solver_options(as_solver(object)->cached.solver);
    const SolveOptions *defaults = &as_solver(object)->defaults;
    json_t *null_space = store_vector(writer, options->null_space, NULL);
    json_t *near_null = store_vector(writer, options->near_null, NULL);
    json_t *coordinates = store_vector(writer, options->coordinates, NULL);
    json_t *fields = store_vector(writer, options->fields, NULL);

    /* clang-format off */
    return json_pack("{ss? ss? ss? si si sf sf so sb so so so so}",
        "method", options->method,
        "preconditioner", options->preconditioner,
        "parameters", options->parameters,
        "block_size", options->block_size,
        "operation", (int)defaults->operation,
        "rtol", defaults->rtol,
        "atol", defaults->atol,
        "max_iterations", json_integer(defaults->max_iterations),
        "keep_preconditioner", defaults->keep_preconditioner,
        "null_space", null_space,
        "near_null", near_null,
        "coordinates", coordinates,
        "fields", fields);
    /* clang-format on */
}

static Status load_solver(const StoreReader *reader, const json_t *content, Solver **solver, Error *err)
{
    static const char *const keys[] = {"null_space", "near_null", "coordinates", "fields"};
    Vector *vectors[COUNT_OF(keys)] = {0};
    Status status = STATUS_OK;

    for (size_t i = 0; status == STATUS_OK && i < COUNT_OF(keys); i++)
        if (json_is_object(json_object_get(content, keys[i])))
            status = load_vector(reader, json_object_get(content, keys[i]), &vectors[i], NULL, err);

    SolverOptions options = {.method = text_at(content, "method"),
                             .preconditioner = text_at(content, "preconditioner"),
                             .parameters = text_at(content, "parameters"),
                             .block_size = small_number_at(content, "block_size"),
                             .null_space = vectors[0],
                             .near_null = vectors[1],
                             .coordinates = vectors[2],
                             .fields = vectors[3]};
    if (status == STATUS_OK)
        status = solver_check_options(&options, err);
    if (status == STATUS_OK)
        status = solver_create(reader->group, &options, solver, err);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        vector_release(vectors[i]);
    return status;
}

static Status restore(Object *object, const json_t *entry, const StoreReader *reader, Error *err)
{
    const json_t *content = json_object_get(entry, "content");
    const Object *matrix =
        object_named(object->registry, text_at(entry, "matrix_owner"), text_at(entry, "matrix_name"));
    int64_t operation = number_at(content, "operation");
    SolverObject *solver = as_solver(object);

    if (!as_matrix(matrix))
        return fail(err, STATUS_NOT_FOUND, "its matrix %s is not there", text_at(entry, "matrix_name"));
    if (operation < OPERATION_NONE || operation > OPERATION_ADJOINT)
        return manifest_lacks(err, "operation");
    solver->matrix = matrix->handle;
    solver->defaults = (SolveOptions){.operation = (Operation)operation,
                                      .rtol = json_number_value(json_object_get(content, "rtol")),
                                      .atol = json_number_value(json_object_get(content, "atol")),
                                      .max_iterations = number_at(content, "max_iterations"),
                                      .keep_preconditioner = flag_at(content, "keep_preconditioner")};
    return load_solver(reader, content, &solver->cached.solver, err);
}

const ObjectType SOLVER_OBJECT = {
    .kind = OBJECT_SOLVER,
    .size = sizeof(SolverObject),
    .description = "a solver",
    .solvers_offset = offsetof(SolverObject, cached),
    .solver_count = 1,
    .release = release,
    .describe = describe,
    .saved_as = "solver",
    .save = save,
    .restore = restore,
};
