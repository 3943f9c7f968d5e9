/* The Solver: a user's options, and what has been built and learnt with them. */
#include "dist/ops/diagnosis.h"
#include "dist/precond/lu/shared_lu.h"
#include "dist/solver/solver_contents.h"

#include <string.h>

static const char *parameters_text(const SolverOptions *options)
{
    return options->parameters ? options->parameters : "";
}

static Status read_options(const SolverOptions *options, Choice *choice, Error *err)
{
    if (choice_read(options->method, options->preconditioner, options->parameters, choice, err) != STATUS_OK)
        return err->status;
    if (options->block_size < 0)
        return fail(err, STATUS_INVALID, "the block size is %d; it must be positive", options->block_size);
    if (options->coordinates && options->coordinates->columns > 3)
        return fail(err, STATUS_INVALID, "the coordinates have %d columns; they must have 1, 2 or 3",
                    options->coordinates->columns);
    if (options->fields && options->fields->columns != 1)
        return fail(err, STATUS_INVALID, "the fields have %d columns; give one label for each row",
                    options->fields->columns);
    choice->block_size = options->block_size > 0 ? options->block_size : 1;
    return STATUS_OK;
}

Status solver_check_options(const SolverOptions *options, Error *err)
{
    Choice choice;

    return read_options(options, &choice, err);
}

static const Vector *copy_vector(Work *work, const Vector *vector, const char *what)
{
    Vector *copy = NULL;

    if (vector && work_agree(work) && work_adopt(work, vector_check_finite(vector, what, work->err)))
        work_adopt(work, vector_duplicate(vector, vector->type, &copy, work->err));
    return copy;
}

static void copy_options(Work *work, Solver *solver, const SolverOptions *options)
{
    Choice *choice = &solver->choice;
    SolverOptions *own = &solver->options;

    snprintf(solver->parameters, sizeof solver->parameters, "%s", parameters_text(options));
    own->parameters = solver->parameters;
    own->method = choice->method ? choice->method->name : "auto";
    own->preconditioner = choice->precond ? choice->precond->name : "auto";
    own->block_size = options->block_size;
    own->null_space = copy_vector(work, options->null_space, "the null space");
    own->near_null = copy_vector(work, options->near_null, "the near-null vectors");
    own->coordinates = copy_vector(work, options->coordinates, "the coordinates");
    own->fields = copy_vector(work, options->fields, "the fields");
}

Status solver_create(Group *group, const SolverOptions *options, Solver **out, Error *err)
{
    Choice choice;

    if (read_options(options, &choice, err) != STATUS_OK)
        return err->status;
    Work work = work_begin(group, err);
    Solver *solver = host_calloc(1, sizeof *solver);

    if (solver) {
        *solver = (Solver){.group = group, .references = 1, .choice = choice};
        copy_options(&work, solver, options);
    } else {
        work_fail(&work, STATUS_NO_MEMORY, "no host memory for a solver");
    }
    if (work_finish(&work) == STATUS_OK)
        *out = solver;
    else
        solver_destroy(solver);
    return work.status;
}

void solver_destroy(Solver *solver)
{
    if (!solver || --solver->references > 0)
        return;
    solver_evict(solver);
    vector_release((Vector *)solver->options.null_space);
    vector_release((Vector *)solver->options.near_null);
    vector_release((Vector *)solver->options.coordinates);
    vector_release((Vector *)solver->options.fields);
    host_free(solver);
}

bool solver_matches(const Solver *solver, const SolverOptions *options)
{
    const Choice *own = &solver->choice;
    Choice other;
    Error unused;

    return read_options(options, &other, &unused) == STATUS_OK && own->method == other.method
           && own->precond == other.precond && own->block_size == other.block_size
           && strcmp(solver->parameters, parameters_text(options)) == 0;
}

const SolverOptions *solver_options(const Solver *solver)
{
    return &solver->options;
}

size_t solver_memory(const Solver *solver)
{
    size_t bytes = solver->analysed_memory;

    for (const Setup *setup = solver->setups; setup; setup = setup->next)
        bytes += setup->memory;
    for (const OperationCache *cache = solver->caches; cache < solver->caches + OPERATION_COUNT; cache++)
        bytes += cache->augmented_solver ? solver_memory(cache->augmented_solver) : 0;
    return bytes;
}

size_t solver_evict(Solver *solver)
{
    size_t before = solver_memory(solver);

    for (OperationCache *cache = solver->caches; cache < solver->caches + OPERATION_COUNT; cache++) {
        system_release(cache->newest);
        cache->newest = NULL;
        augmented_solve_forget(cache);
    }
    setups_evict(&solver->setups);
    shared_lu_release(solver->analysed);
    solver->analysed = NULL;
    solver->analysed_memory = 0;
    return before - solver_memory(solver);
}

static System *find_system(const Solver *solver, const Matrix *a, Operation operation)
{
    System *newest = solver->caches[operation].newest;

    for (const Setup *setup = solver->setups; setup; setup = setup->next)
        if (setup->system->version == a->version && setup->system->operation == operation)
            return setup->system;
    return newest && newest->version == a->version ? newest : NULL;
}

Status solver_system(Solver *solver, const Matrix *a, Operation operation, System **out, Ladder *ladder, Error *err)
{
    OperationCache *cache = &solver->caches[operation];
    System *system = find_system(solver, a, operation);

    if (!system) {
        if (system_create(&solver->choice, &solver->options, a, operation, &system, err) != STATUS_OK)
            return err->status;
        system_release(cache->newest);
        cache->newest = system;
    }
    *out = system_share(system);
    *ladder = system->ladder;
    if (cache->worked.method && cache->worked_pattern == system->pattern_version)
        ladder_prefer(ladder, &cache->worked);
    return STATUS_OK;
}

Status solver_diagnose(Matrix *a, Diagnosis *out, Error *err)
{
    System *system = NULL;

    if (system_create(&(Choice){.block_size = 1}, &(SolverOptions){0}, a, OPERATION_NONE, &system, err) != STATUS_OK)
        return err->status;
    *out = system->sent;
    out->structural_rank = system->diagnosis.structural_rank;
    out->network = system->diagnosis.network;
    out->method = system->ladder.plans[0].method->name;
    out->preconditioner = system->ladder.plans[0].precond->name;
    explain_diagnosis(a, out);
    system_release(system);
    return STATUS_OK;
}
