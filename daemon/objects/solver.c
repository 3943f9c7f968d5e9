/* The operations of a solver. */
#include "daemon/objects/solver.h"

#include "daemon/objects/eviction.h"

MatrixObject *solver_object_matrix(const SolverObject *solver)
{
    return as_matrix(object_get(solver->base.registry, solver->matrix));
}

static void release(Object *object)
{
    solver_destroy(as_solver(object)->cached.solver);
}

static void describe(const Object *object, Sparsed__ObjectInfo *info)
{
    info->bytes = object_cached_bytes(object);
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

static Status restore(Object *object, const json_t *content, const StoreReader *reader, Error *err)
{
    int64_t operation = number_at(content, "operation");
    SolverObject *solver = as_solver(object);

    if (operation < OPERATION_NONE || operation > OPERATION_ADJOINT)
        return manifest_lacks(err, "operation");
    solver->defaults = (SolveOptions){.operation = (Operation)operation,
                                      .rtol = json_number_value(json_object_get(content, "rtol")),
                                      .atol = json_number_value(json_object_get(content, "atol")),
                                      .max_iterations = number_at(content, "max_iterations"),
                                      .keep_preconditioner = flag_at(content, "keep_preconditioner")};
    return load_solver(reader, content, &solver->cached.solver, err);
}

static void summarise(const Object *object, Summary *summary)
{
    summary->transposed = as_solver(object)->defaults.operation != OPERATION_NONE;
    summary->keeps_preconditioner = as_solver(object)->defaults.keep_preconditioner;
}

const ObjectType SOLVER_OBJECT = {
    .kind = OBJECT_SOLVER,
    .size = sizeof(SolverObject),
    .description = "a solver",
    .solvers_offset = offsetof(SolverObject, cached),
    .solver_count = 1,
    .release = release,
    .describe = describe,
    .summarise = summarise,
    .saved_as = "solver",
    .save = save,
    .restore = restore,
};
