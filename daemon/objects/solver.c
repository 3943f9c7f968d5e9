/* The operations of a solver. */
#include "daemon/objects/solver.h"

#include <string.h>
#include <xxhash.h>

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

json_t *store_solver(StoreWriter *writer, const Solver *solver, const SolveOptions *defaults)
{
    const SolverOptions *options = solver_options(solver);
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

static json_t *save(const Object *object, StoreWriter *writer)
{
    return store_solver(writer, as_solver(object)->cached.solver, &as_solver(object)->defaults);
}

static const char *const VECTOR_KEYS[] = {"null_space", "near_null", "coordinates", "fields"};

uint64_t solver_choices_hash(const json_t *content, uint64_t seed)
{
    static const char *const keys[] = {"method", "preconditioner", "parameters"};
    int64_t numbers[2 + COUNT_OF(VECTOR_KEYS)] = {number_at(content, "block_size"), number_at(content, "operation")};

    for (size_t i = 0; i < COUNT_OF(VECTOR_KEYS); i++)
        numbers[2 + i] = (int64_t)series_id(json_object_get(json_object_get(content, VECTOR_KEYS[i]), "values"));
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        seed = XXH64(text_at(content, keys[i]), strlen(text_at(content, keys[i])) + 1, seed);
    return XXH64(numbers, sizeof numbers, seed);
}

Status load_solver(const StoreReader *reader, const json_t *content, Solver **solver, Error *err)
{
    Vector *vectors[COUNT_OF(VECTOR_KEYS)] = {0};
    Status status = STATUS_OK;

    for (size_t i = 0; status == STATUS_OK && i < COUNT_OF(VECTOR_KEYS); i++)
        if (json_is_object(json_object_get(content, VECTOR_KEYS[i])))
            status = load_vector(reader, json_object_get(content, VECTOR_KEYS[i]), &vectors[i], NULL, err);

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
    for (size_t i = 0; i < COUNT_OF(VECTOR_KEYS); i++)
        vector_release(vectors[i]);
    return status;
}

Status load_solve_options(const json_t *content, SolveOptions *options, Error *err)
{
    int64_t operation = number_at(content, "operation");

    if (operation < OPERATION_NONE || operation > OPERATION_ADJOINT)
        return manifest_lacks(err, "operation");
    *options = (SolveOptions){.operation = (Operation)operation,
                              .rtol = real_at(content, "rtol"),
                              .atol = real_at(content, "atol"),
                              .max_iterations = number_at(content, "max_iterations"),
                              .keep_preconditioner = flag_at(content, "keep_preconditioner")};
    return STATUS_OK;
}

static Status restore(Object *object, const json_t *content, const StoreReader *reader, Error *err)
{
    SolverObject *solver = as_solver(object);

    return load_solve_options(content, &solver->defaults, err) == STATUS_OK
               ? load_solver(reader, content, &solver->cached.solver, err)
               : err->status;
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
