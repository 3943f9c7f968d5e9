/* Makes solvers, and diagnoses matrices. */
#include "daemon/handlers/solvers.h"

#include <stdlib.h>

#include "daemon/handlers/handlers.h"
#include "daemon/handlers/operands.h"
#include "daemon/objects/solver.h"
#include "daemon/state/report.h"

const Sparsed__SolverOptions *options_or_default(const Sparsed__SolverOptions *given)
{
    static const Sparsed__SolverOptions defaults = SPARSED__SOLVER_OPTIONS__INIT;

    return given ? given : &defaults;
}

static SolverOptions choices_of(const Sparsed__SolverOptions *given)
{
    return (SolverOptions){.method = given->method,
                           .preconditioner = given->preconditioner,
                           .parameters = given->parameters,
                           .block_size = given->block_size};
}

Solver *make_solver(Request *request, const Matrix *a, const Sparsed__SolverOptions *given)
{
    Extent unknowns = extent_of_domain(a, (Operation)given->operation);
    SolverOptions options = choices_of(given);
    Solver *solver = NULL;

    if (given->constant_null_space && given->null_space)
        request_fail(request, STATUS_INVALID, "give either a null space or the constant one, not both");
    options.null_space = given->constant_null_space
                             ? vector_scratch(request, (Extent){a->type, unknowns.rows, 1})
                             : operand_optional(request, given->null_space, unknowns, "the null space");
    if (given->constant_null_space && options.null_space)
        vector_fill(options.null_space, (Number){1, 0});
    options.near_null = operand_optional(request, given->near_null, unknowns, "the near-null vectors");
    options.coordinates =
        operand_optional(request, given->coordinates, (Extent){ANY_TYPE, unknowns.rows, 0}, "the coordinates");
    options.fields = operand_optional(request, given->fields, (Extent){ANY_TYPE, unknowns.rows, 0}, "the fields");
    if (request_ok(request) && request_adopt(request, solver_check_options(&options, request->err)))
        request_adopt(request, solver_create(request->group, &options, &solver, request->err));
    return solver;
}

static bool solver_suits(const CachedSolver *cached, const Sparsed__SolverOptions *given)
{
    SolverOptions options = choices_of(given);

    /* One solver serves a matrix and its transposes, which then share a set-up. A null space belongs to one of them. */
    return cached->solver && cached->constant_null_space == given->constant_null_space
           && (!given->constant_null_space || cached->operation == (Operation)given->operation)
           && solver_matches(cached->solver, &options);
}

CachedSolver *cached_solver(Request *request, MatrixObject *a, const Sparsed__SolverOptions *given)
{
    CachedSolver *oldest = a->solvers;

    for (CachedSolver *cached = a->solvers; cached < a->solvers + CACHED_SOLVERS; cached++) {
        if (solver_suits(cached, given))
            return cached;
        if (cached->last_use < oldest->last_use)
            oldest = cached;
    }

    Solver *solver = make_solver(request, a->matrix, given);
    if (!solver)
        return NULL;
    solver_destroy(oldest->solver);
    *oldest = (CachedSolver){
        .solver = solver, .operation = (Operation)given->operation, .constant_null_space = given->constant_null_space};
    return oldest;
}

SolveOptions with_tolerances(Request *request, SolveOptions options, const Sparsed__Tolerances *given)
{
    if (given) {
        options.rtol = given->rtol != 0 ? given->rtol : options.rtol;
        options.atol = given->atol != 0 ? given->atol : options.atol;
        options.max_iterations = given->max_iterations ? given->max_iterations : options.max_iterations;
        options.keep_preconditioner |= given->keep_preconditioner;
    }
    if (request_ok(request))
        request_adopt(request, solve_check_options(&options, request->err));
    return options;
}

void solver_create_run(Request *request)
{
    const Sparsed__SolverCreate *command = request->command->solver_create;
    const Sparsed__SolverOptions *options = options_or_default(command->options);
    const MatrixObject *a = matrix_to_read(request, command->matrix);
    SolveOptions defaults =
        with_tolerances(request, (SolveOptions){.operation = (Operation)options->operation}, command->tolerances);
    SolverObject *object = as_solver(request_create(request, &SOLVER_OBJECT));

    if (!a || !object)
        return;
    object->matrix = a->base.handle;
    object->defaults = defaults;
    object->cached.solver = make_solver(request, a->matrix, options);
}

void diagnose_run(Request *request)
{
    const MatrixObject *a = matrix_to_read(request, request->command->diagnose->handle);
    Diagnosis diagnosis;

    if (!a || !request_adopt(request, solver_diagnose(a->matrix, &diagnosis, request->err)))
        return;

    char *text = diagnosis_text(&diagnosis);
    request->result->text = result_text(request, text);
    free(text);
}
