/* Requests that make solvers, start solves and collect their results. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/handlers/assembly.h"
#include "daemon/jobs.h"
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

/* The handle of a submitted job's resident output, or zero. */
static uint64_t draft_output(Request *request, const Sparsed__Operand *output, Extent unknowns, const char *what)
{
    const Object *resident = output ? operand_check_output(request, output, unknowns, what) : NULL;

    if (request->command->solve->submit)
        return resident ? resident->handle : 0;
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
    unknowns.columns = draft->b->columns;
    draft->guess = operand_optional(request, command->guess, unknowns, "the initial guess");
    draft->outputs.solution = draft_output(request, command->x, unknowns, "x");
    draft->outputs.best = draft_output(request, command->best, unknowns, "the best iterate");
    draft->overwrites_b = is_output(command->b, draft->outputs);
    draft->overwrites_guess = is_output(command->guess, draft->outputs);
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
    draft->view.detached = command->submit && command->submit->detached;
    draft->session = draft->view.detached ? 0 : request->caller->session;
    snprintf(draft->view.key, sizeof draft->view.key, "%s", command->submit ? command->submit->key : "");
    object_label(a, request->caller, draft->view.matrix);
}

static bool digest_inputs(Request *request, Job *draft)
{
    return request_ok(request)
           && request_adopt(request, job_inputs_digest(draft->matrix, draft->b, draft->guess, draft->solver,
                                                       &draft->options, &draft->inputs, request->err));
}

/* An input that the job has since overwritten with its own result is the same one. */
static void check_same_inputs(Request *request, const Job *job, const Job *retry)
{
    for (JobInput input = 0; input < INPUT_COUNT; input++) {
        bool overwritten = (input == INPUT_B && job->overwrites_b && retry->b == job->x)
                           || (input == INPUT_GUESS && job->overwrites_guess && job->x && retry->guess == job->x);

        if (!overwritten && job->inputs.digests[input] != retry->inputs.digests[input])
            request_fail(request, STATUS_INVALID,
                         "the key \"%s\" belongs to job %" PRIu64 ", which has %s; use a new key, or forget that job",
                         job->view.key, job->view.id, job_input_difference(input));
    }
}

/* The output that an unfinished job has after a retry. It can write only one. */
static uint64_t output_after_retry(Request *request, const Job *job, uint64_t present, uint64_t wanted)
{
    if (wanted && wanted != present && object_get(request->engine, present))
        request_fail(request, STATUS_INVALID,
                     "the key \"%s\" belongs to job %" PRIu64 ", which is still to write another resident vector; "
                     "try again when it is done",
                     job->view.key, job->view.id);
    return wanted ? wanted : present;
}

static void serve_outputs(Request *request, Job *job, JobOutputs wanted)
{
    JobOutputs present = job->outputs;

    if (job_is_done(job)) {
        job_write_outputs(request->engine, job,
                          (JobOutputs){wanted.solution == present.solution ? 0 : wanted.solution,
                                       wanted.best == present.best ? 0 : wanted.best});
        return;
    }
    wanted.solution = output_after_retry(request, job, present.solution, wanted.solution);
    wanted.best = output_after_retry(request, job, present.best, wanted.best);
    if (request_ok(request))
        job->outputs = wanted;
}

/* A retry may come from a client that has started anew, and the job then lasts as long as that one. */
static Job *accept_retry(Request *request, Job *job, const Job *retry)
{
    check_same_inputs(request, job, retry);
    if (request_ok(request))
        serve_outputs(request, job, retry->outputs);
    if (request_ok(request) && job->session)
        job->session = request->caller->session;
    return request_ok(request) ? job : NULL;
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

/* `earlier` is the job that has the draft's key, if there is one. */
static Job *accept_draft(Request *request, Job *draft, Job *earlier)
{
    if (draft->view.key[0] && !digest_inputs(request, draft))
        return NULL;
    return earlier ? accept_retry(request, earlier, draft) : job_accept(request, draft);
}

/* Options that come with vectors get a solver of their own, which ends with the job. */
static Job *accept_with_solver(Request *request, Object *system, const Sparsed__SolverOptions *options, Job *draft,
                               Job *earlier)
{
    if (system->kind == OBJECT_MATRIX && (earlier || has_vectors(options))) {
        draft->solver = make_solver(request, draft->matrix, options);

        Job *job = accept_draft(request, draft, earlier);
        solver_destroy(draft->solver);
        return job;
    }

    Setup *setup = system->kind == OBJECT_SOLVER ? system->setups : cached_setup(request, system, options);
    if (!setup)
        return NULL;
    setup->payer = request->tenant;
    setup->last_use = ++request->engine->uses;
    draft->solver = setup->solver;
    return accept_draft(request, draft, earlier);
}

/* The refusal ends the claim, so a client that solves again gets the values as they are. */
static void check_claims(Request *request, const Object *a, int32_t own_values)
{
    int32_t lost = claims_lost_part(a->claims, request->caller->session, own_values);

    if (lost == NO_PART || !request_ok(request))
        return;
    claims_settle(a->claims, request->caller->session, own_values);
    request_fail(request, STATUS_INVALID,
                 "another client has replaced the values that you gave part %d of %s, so this solve would answer its "
                 "system and not yours; pass your values with the solve (values=) instead of updating the matrix",
                 lost, a->name[0] ? a->name : "the matrix");
}

static Job *accept_solve(Request *request)
{
    const Sparsed__Solve *command = request->command->solve;
    const Sparsed__SolverOptions *options = command->options ? command->options : &default_options;
    Job *earlier = command->submit ? job_with_key(request, command->submit->key) : NULL;
    Object *system = request_read(request, command->handle, KINDS(OBJECT_MATRIX) | KINDS(OBJECT_SOLVER));
    int32_t own_values = NO_PART;
    Job draft = {0};

    if (system && system->kind == OBJECT_SOLVER && sparsed__solver_options__get_packed_size(options))
        request_fail(request, STATUS_INVALID,
                     "a solver has its own method, preconditioner and operation; a solve gives only tolerances");

    const Object *a = matrix_of_system(request, system);
    if (!a)
        return NULL;
    draft.options =
        overridden(request, a == system ? (SolveOptions){.operation = (Operation)options->operation} : system->defaults,
                   command->tolerances);
    draft_terms(request, a, &draft);
    draft_operands(request, a->matrix, &draft);
    draft.matrix =
        command->values ? matrix_for_solve(request, a, command->values, &own_values) : matrix_share(a->matrix);
    check_claims(request, a, own_values);

    Job *job = request_ok(request) ? accept_with_solver(request, system, options, &draft, earlier) : NULL;
    matrix_release(draft.matrix);
    if (job)
        claims_settle(a->claims, request->caller->session, own_values);
    return job;
}

static void describe_job(Request *request, const Job *job)
{
    Error ignored;

    if (request->task)
        request->starved |=
            job_describe_into(request->engine->channel, &job->view, &request->task->arena, request->result, &ignored)
            != STATUS_OK;
}

void solve_run(Request *request)
{
    const Job *job = accept_solve(request);

    if (job && request->command->solve->submit)
        describe_job(request, job);
    else if (job)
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
        task->changed |= job->outputs.solution || job->outputs.best;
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

/* A failure replaces nothing: a resident x takes only a solution. */
static const Sparsed__Operand *unless_it_would_replace(const Job *job, const Sparsed__Operand *x)
{
    return job->outcome.status != STATUS_OK && operand_is_resident(x) ? NULL : x;
}

void solve_resume(Request *request)
{
    const Sparsed__Solve *command = request->command->solve;
    Job *job = job_get(request->engine, request->resumed);

    if (!job) {
        request_fail(request, STATUS_CANCELLED, "the solve's job was forgotten");
        return;
    }

    bool wants_best = command->best && job->outcome.status != STATUS_OK;
    deliver_outcome(request, job, wants_best ? command->best : unless_it_would_replace(job, command->x));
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

    const Sparsed__Operand *x = command->best ? command->x : unless_it_would_replace(job, command->x);
    if (!command->first)
        deliver_outcome(request, job, x);
    else if (x)
        deliver_solution(request, job, x, command->first);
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
