/* Requests that make solvers, start solves and collect their results. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/jobs.h"
#include "daemon/operands.h"
#include "daemon/report.h"

static const Sparsed__SolverOptions default_options = SPARSED__SOLVER_OPTIONS__INIT;

static bool has_vectors(const Sparsed__SolverOptions *options)
{
    return options->null_space || options->near_null || options->coordinates;
}

static SolverOptions choices_of(const Sparsed__SolverOptions *given)
{
    return (SolverOptions){.method = given->method,
                           .preconditioner = given->preconditioner,
                           .parameters = given->parameters,
                           .block_size = given->block_size};
}

static Solver *make_solver(Request *request, const Matrix *a, const Sparsed__SolverOptions *given)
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
    if (request_ok(request) && request_adopt(request, solver_check_options(&options, request->err)))
        request_adopt(request, solver_create(request->context, &options, &solver, request->err));
    return solver;
}

static bool setup_suits(const Setup *setup, const Sparsed__SolverOptions *given)
{
    SolverOptions options = choices_of(given);

    return setup->solver && setup->operation == (Operation)given->operation
           && setup->constant_null_space == given->constant_null_space && solver_matches(setup->solver, &options);
}

/* The matrix's solver for these options. A new one takes the place of the least recently used. */
static Setup *cached_setup(Request *request, Object *a, const Sparsed__SolverOptions *given)
{
    Setup *oldest = a->setups;

    for (Setup *setup = a->setups; setup < a->setups + SETUP_SLOTS; setup++) {
        if (setup_suits(setup, given))
            return setup;
        if (setup->last_use < oldest->last_use)
            oldest = setup;
    }

    Solver *solver = make_solver(request, a->matrix, given);
    if (!solver)
        return NULL;
    solver_destroy(oldest->solver);
    *oldest = (Setup){
        .solver = solver, .operation = (Operation)given->operation, .constant_null_space = given->constant_null_space};
    return oldest;
}

static SolveOptions overridden(Request *request, SolveOptions options, const Sparsed__Tolerances *given)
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
    const Sparsed__SolverOptions *options = command->options ? command->options : &default_options;
    const Object *a = request_read(request, command->matrix, KINDS(OBJECT_MATRIX));
    SolveOptions defaults =
        overridden(request, (SolveOptions){.operation = (Operation)options->operation}, command->tolerances);
    Object *object = request_create(request, OBJECT_SOLVER);

    if (!a || !object)
        return;
    object->target = a->handle;
    object->defaults = defaults;
    object->setups[0].solver = make_solver(request, a->matrix, options);
}

static Object *matrix_of_solver(Request *request, const Object *solver, const Sparsed__SolverOptions *given)
{
    Object *a = object_get(request->engine, solver->target);

    if (sparsed__solver_options__get_packed_size(given))
        request_fail(request, STATUS_INVALID,
                     "a solver has its own method, preconditioner and operation; a solve gives only tolerances");
    if (!a || !object_is_readable(a, request->caller))
        request_fail(request, STATUS_NOT_FOUND, "the solver's matrix is gone, or is no longer shared with you");
    return request_ok(request) ? a : NULL;
}

static void draft_operands(Request *request, const Matrix *a, Job *draft)
{
    const Sparsed__Solve *command = request->command->solve;
    Extent unknowns = extent_of_domain(a, draft->options.operation);

    draft->b = operand_input(request, command->b, extent_of_range(a, draft->options.operation), "the right-hand side");
    if (!draft->b)
        return;
    unknowns.columns = draft->b->columns;
    draft->guess = operand_optional(request, command->guess, unknowns, "the initial guess");

    const Object *target = command->x ? operand_check_output(request, command->x, unknowns, "x") : NULL;
    if (!command->submit && operand_array(command->x))
        array_check_output(request, command->x->array, "x");
    draft->target = target && command->submit ? target->handle : 0;
    draft->view.type = a->type;
    draft->view.rows = unknowns.rows;
    draft->view.columns = unknowns.columns;
}

static void draft_terms(Request *request, const Object *a, Job *draft)
{
    const Sparsed__Solve *command = request->command->solve;

    if (command->deadline < 0)
        request_fail(request, STATUS_INVALID, "the deadline is %g seconds; it must be positive, or zero for none",
                     command->deadline);
    if (request->task && command->deadline > 0)
        draft->deadline = request->task->arrived + command->deadline;
    draft->matrix = a->matrix;
    draft->view.detached = command->submit && command->submit->detached;
    draft->session = draft->view.detached ? 0 : request->caller->session;
    snprintf(draft->view.key, sizeof draft->view.key, "%s", command->submit ? command->submit->key : "");
    object_label(a, request->caller, draft->view.matrix);
}

/* Options that come with vectors get a solver of their own, which ends with the job. */
static Job *accept_with_solver(Request *request, Object *system, const Sparsed__SolverOptions *options, Job *draft)
{
    if (system->kind == OBJECT_MATRIX && has_vectors(options)) {
        draft->solver = make_solver(request, draft->matrix, options);

        Job *job = job_accept(request, draft);
        solver_destroy(draft->solver);
        return job;
    }

    Setup *setup = system->kind == OBJECT_SOLVER ? system->setups : cached_setup(request, system, options);
    if (!setup)
        return NULL;
    setup->payer = request->tenant;
    setup->last_use = ++request->engine->uses;
    draft->solver = setup->solver;
    return job_accept(request, draft);
}

static Job *accept_solve(Request *request)
{
    const Sparsed__Solve *command = request->command->solve;
    const Sparsed__SolverOptions *options = command->options ? command->options : &default_options;
    Object *system = request_read(request, command->handle, KINDS(OBJECT_MATRIX) | KINDS(OBJECT_SOLVER));
    const Object *a = system && system->kind == OBJECT_SOLVER ? matrix_of_solver(request, system, options) : system;
    Job draft = {0};

    if (!a)
        return NULL;
    draft.options =
        overridden(request, a == system ? (SolveOptions){.operation = (Operation)options->operation} : system->defaults,
                   command->tolerances);
    draft_terms(request, a, &draft);
    draft_operands(request, a->matrix, &draft);
    return request_ok(request) ? accept_with_solver(request, system, options, &draft) : NULL;
}

static Job *job_with_key(Request *request, const char *key)
{
    if (strlen(key) > WIRE_NAME_BYTES)
        request_fail(request, STATUS_LIMIT, "a job's key has at most %d bytes", WIRE_NAME_BYTES);
    FOR_EACH_JOB (job, request->engine)
        if (key[0] && job->owner == request->tenant && !strcmp(job->view.key, key))
            return job;
    return NULL;
}

static void describe_job(Request *request, const Job *job)
{
    Error ignored;

    if (request->task)
        request->starved |=
            job_describe_into(request->engine->channel, &job->view, &request->task->arena, request->result, &ignored)
            != STATUS_OK;
}

/* A retried submission may come from a client that has started anew, and the job then lasts as long as that one. */
void solve_run(Request *request)
{
    const Sparsed__Submit *submit = request->command->solve->submit;
    Job *job = submit ? job_with_key(request, submit->key) : NULL;

    if (job && job->session)
        job->session = request->caller->session;
    if (!job && !(job = accept_solve(request)))
        return;
    if (submit)
        describe_job(request, job);
    else
        request->wait = (Wait){WAIT_JOB, job->view.id};
}

static void deliver_solution(Request *request, const Job *job, const Sparsed__Operand *x, int64_t first)
{
    if (!job->x && job->has_report)
        request_fail(request, STATUS_INVALID, "the solution of job %" PRIu64 " went to a resident vector",
                     job->view.id);
    else if (job->x && operand_array(x))
        array_deliver(request, x->array, job->x, first, "x");
    else if (job->x)
        operand_deliver(request, x, job->x, "x");
}

static void describe_outcome(Request *request, const Job *job)
{
    Task *task = request->task;

    if (!request_ok(request))
        return;
    describe_job(request, job);
    if (task && job->has_report) {
        task->changed |= job->target != 0;
        request->result->report =
            job->report ? arena_unpack(&task->arena, &sparsed__report__descriptor, job->report, job->report_size)
                        : NULL;
        request->starved |= !request->result->report;
    }
}

/* The request ends as the job did, and keeps its result all the same. `x` may be NULL. A resident one is written last,
 * when the reply can no longer fail. */
static void deliver_outcome(Request *request, const Job *job, const Sparsed__Operand *x)
{
    bool resident = operand_is_resident(x);

    if (x && !resident)
        deliver_solution(request, job, x, 0);
    describe_outcome(request, job);
    if (resident
        && request_agree(request, request->starved ? fail(request->err, STATUS_NO_MEMORY, "no memory for the reply")
                                                   : STATUS_OK))
        deliver_solution(request, job, x, 0);
    if (job->outcome.status != STATUS_OK)
        request_fail(request, job->outcome.status, "%s", job->outcome.message);
}

void solve_resume(Request *request)
{
    const Sparsed__Operand *x = request->command->solve->x;
    Job *job = job_get(request->engine, request->resumed);

    if (!job) {
        request_fail(request, STATUS_CANCELLED, "the solve's job was forgotten");
        return;
    }
    deliver_outcome(request, job, job->x ? x : NULL);
    job_drop(request->engine, job);
}

static Job *find_job(Request *request, uint64_t id)
{
    Job *job = (Job *)channel_find_job(request->engine->channel, request->caller, id, request->err);

    request_adopt(request, job ? STATUS_OK : STATUS_NOT_FOUND);
    return job;
}

void job_collect_run(Request *request)
{
    const Sparsed__JobCollect *command = request->command->job_collect;
    const Job *job = find_job(request, command->job);

    if (job && !job_is_done(job))
        request_fail(request, STATUS_INVALID, "job %" PRIu64 " is not done; poll it first", command->job);
    if (!job || !request_ok(request))
        return;
    if (!command->first)
        deliver_outcome(request, job, command->x);
    else if (command->x)
        deliver_solution(request, job, command->x, command->first);
}

void job_forget_run(Request *request)
{
    Job *job = find_job(request, request->command->job_forget->job);

    if (job)
        job_drop(request->engine, job);
}

void diagnose_run(Request *request)
{
    const Object *a = request_read(request, request->command->diagnose->handle, KINDS(OBJECT_MATRIX));
    Diagnosis diagnosis;

    if (!a || !request_adopt(request, solver_diagnose(a->matrix, &diagnosis, request->err)))
        return;

    char *text = diagnosis_text(&diagnosis);
    request->result->text = result_text(request, text);
    free(text);
}
