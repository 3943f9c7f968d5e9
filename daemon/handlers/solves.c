/* The solve request: gathers a job's inputs in a draft, and then accepts it or finds that it is a retry. */
#include "daemon/handlers/handlers.h"
#include "daemon/handlers/operands.h"
#include "daemon/handlers/results.h"
#include "daemon/handlers/retries.h"
#include "daemon/handlers/solvers.h"
#include "daemon/handlers/uploads.h"
#include "daemon/handlers/values.h"
#include "daemon/objects/solver.h"

static bool has_vectors(const Sparsed__SolverOptions *options)
{
    return options->null_space || options->near_null || options->coordinates || options->fields;
}

/* The handle of a submitted job's resident output, or zero. */
static uint64_t draft_output(Request *request, const Sparsed__Operand *output, Extent unknowns, const char *what)
{
    const VectorObject *resident = output ? operand_check_output(request, output, unknowns, what) : NULL;

    if (request->command->solve->submit)
        return resident ? resident->base.handle : 0;
    if (operand_array(output))
        array_check_output(request, output->array, what);
    return 0;
}

static bool is_output(const Sparsed__Operand *input, JobOutputs outputs)
{
    return operand_is_resident(input) && (input->vector == outputs.solution || input->vector == outputs.best);
}

static void draft_operands(Request *request, const Matrix *a, Job *draft)
{
    const Sparsed__Solve *command = request->command->solve;
    Extent unknowns = extent_of_domain(a, draft->options.operation);

    draft->b = operand_input(request, command->b, extent_of_range(a, draft->options.operation), "the right-hand side");
    if (!draft->b)
        return;
    unknowns.columns = draft->sets ? draft->sets->values->columns : draft->b->columns;
    draft->guess = operand_optional(request, command->guess, unknowns, "the initial guess");
    draft->outputs.solution = draft_output(request, command->x, unknowns, "x");
    draft->outputs.best = draft_output(request, command->best, unknowns, "the best iterate");
    draft->overwrites_b = is_output(command->b, draft->outputs);
    draft->overwrites_guess = is_output(command->guess, draft->outputs);
    draft->view.type = a->type;
    draft->view.rows = unknowns.rows;
    draft->view.columns = unknowns.columns;
}

static void draft_terms(Request *request, Job *draft)
{
    const Sparsed__Solve *command = request->command->solve;

    if (command->deadline < 0)
        request_fail(request, STATUS_INVALID, "the deadline is %g seconds; it must be positive, or zero for none",
                     command->deadline);
    draft->owner = request->tenant;
    snprintf(draft->view.key, sizeof draft->view.key, "%s", command->submit ? command->submit->key : "");
}

/* `earlier` is the job that has the draft's key, if there is one. */
static Job *accept_draft(Request *request, Job *draft, Job *earlier)
{
    Job *job = NULL;

    if (request_ok(request) && draft->view.key[0])
        request_adopt(request, job_inputs_digest(draft->matrix, draft->sets, draft->b, draft->guess, draft->solver,
                                                 &draft->options, &draft->inputs, request->err));
    if (request_ok(request) && earlier)
        return accept_retry(request, earlier, draft);
    if (request_ok(request))
        request_adopt(request, job_accept(&request->site->jobs, draft, &job, request->err));
    return job;
}

/* Options that come with vectors get a solver of their own, which ends with the job. So does a retry, which is only
 * compared and must not push a solver out of the matrix's cache. */
static Job *accept_with_solver(Request *request, Object *system, const Sparsed__SolverOptions *options, Job *draft,
                               Job *earlier)
{
    if (as_matrix(system) && (earlier || has_vectors(options))) {
        draft->solver = make_solver(request, draft->matrix, options);

        Job *job = accept_draft(request, draft, earlier);
        solver_destroy(draft->solver);
        return job;
    }

    CachedSolver *cached =
        as_solver(system) ? &as_solver(system)->cached : cached_solver(request, as_matrix(system), options);
    if (!cached)
        return NULL;
    cached->payer = request->tenant;
    cached->last_use = request->first_handle;
    draft->solver = cached->solver;
    return accept_draft(request, draft, earlier);
}

static Matrix *preview(Request *request, const MatrixObject *a, int32_t number, const PartValues *values,
                       bool by_position)
{
    Matrix *matrix = NULL;

    if (request_ok(request))
        request_adopt(request,
                      assembly_preview(a->assembly, a->matrix, number, values, by_position, &matrix, request->err));
    return matrix;
}

/* The version of `a` that a solve's own values make, for the caller to release. Where they are
 * several sets, it is that of the first, and the caller releases *sets too. */
static Matrix *matrix_for_solve(Request *request, const MatrixObject *a, const Sparsed__SolveValues *given,
                                ValueSets **sets)
{
    if (given->upload && (given->values || given->part || given->fingerprint || given->sets > 1))
        request_fail(request, STATUS_INVALID, "a solve's values are either an upload or an operand, not both");
    if (given->sets < 0)
        request_fail(request, STATUS_INVALID, "the number of sets of values is %d", given->sets);
    if (given->upload) {
        const UploadObject *upload = upload_for_solve(request, given->upload, a);

        if (!upload)
            return NULL;
        return preview(request, a, upload->number, upload->values, upload->purpose == PURPOSE(ENTRIES));
    }

    if (given->sets > 1) {
        *sets = value_sets_from_command(request, a, given);
        return *sets ? matrix_share((*sets)->first) : NULL;
    }

    PartValues *values = values_from_operand(request, &a->base, given->part, given->values, given->fingerprint);
    Matrix *matrix = preview(request, a, given->part, values, false);
    part_values_destroy(values);
    return matrix;
}

/* A solver of A itself can be asked for a transpose. All its other choices are its own. */
static SolveOptions default_options(Request *request, const SolverObject *solver, const Sparsed__SolverOptions *given)
{
    const Sparsed__Solve *command = request->command->solve;
    SolveOptions options = solver ? solver->defaults : (SolveOptions){0};
    Sparsed__SolverOptions others = *given;

    if (options.operation == OPERATION_NONE) {
        options.operation = (Operation)given->operation;
        others.operation = SPARSED__OPERATION__OPERATION_NONE;
    }
    if (solver && sparsed__solver_options__get_packed_size(&others))
        request_fail(request, STATUS_INVALID,
                     "a solver has its own method, preconditioner and operation; a solve gives only tolerances");
    options.preconditioner_only = command->preconditioner_only;
    if (command->preconditioner_only && (command->submit || (command->values && command->values->sets > 1)))
        request_fail(request, STATUS_INVALID,
                     "a preconditioner is applied at once and with one set of values; it cannot be submitted as a job");
    return options;
}

static Job *accept_solve(Request *request)
{
    const Sparsed__Solve *command = request->command->solve;
    const Sparsed__SolverOptions *options = options_or_default(command->options);
    Job *earlier = command->submit ? job_with_key(request, command->submit->key) : NULL;
    Object *system = request_read(request, command->handle, KINDS(OBJECT_MATRIX) | KINDS(OBJECT_SOLVER));
    Job draft = {0};

    const MatrixObject *a = matrix_of_system(request, system);
    if (!a)
        return NULL;
    draft.options = with_tolerances(request, default_options(request, as_solver(system), options), command->tolerances);
    draft.family = system->family;
    draft_terms(request, &draft);
    draft.matrix =
        command->values ? matrix_for_solve(request, a, command->values, &draft.sets) : matrix_share(a->matrix);
    draft_operands(request, a->matrix, &draft);

    Job *job = request_ok(request) ? accept_with_solver(request, system, options, &draft, earlier) : NULL;
    matrix_release(draft.matrix);
    value_sets_release(draft.sets);
    return job;
}

void solve_run(Request *request)
{
    const Job *job = accept_solve(request);

    if (job && request->command->solve->submit)
        result_job(request, job);
    else if (job)
        request->wait = (Wait){.kind = WAIT_JOB, .id = job->view.id};
}
