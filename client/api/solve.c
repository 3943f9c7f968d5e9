/* Makes solvers, and starts solves: to be waited for, or as jobs. */
#include "client/api/operands.h"
#include "client/api/report.h"
#include "client/api/values.h"

/* What to solve with: a matrix or a solver, and perhaps the solve's own values. */
typedef struct {
    sparsed_handle handle;
    const sparsed_values *values;
} SystemMatrix;

typedef struct {
    Sparsed__Solve command;
    Sparsed__SolveValues values;
    Sparsed__SolverOptions options;
    Sparsed__Tolerances tolerances;
    Sparsed__Submit submit;
} SolveCommand;

static Sparsed__SolverOptions solver_options(Call *call, sparsed_handle a, const sparsed_solve_options *given)
{
    Sparsed__SolverOptions options = SPARSED__SOLVER_OPTIONS__INIT;
    Side unknowns = {.object = a, .columns = given->operation == SPARSED_OP_NONE};

    options.method = call_text(call, given->method);
    options.preconditioner = call_text(call, given->preconditioner);
    options.parameters = call_text(call, given->parameters);
    options.operation = (Sparsed__Operation)given->operation;
    options.block_size = given->block_size;
    options.constant_null_space = given->constant_null_space;
    options.null_space = call_input(call, given->null_space, unknowns);
    options.near_null = call_input(call, given->near_null, unknowns);
    options.coordinates = call_input(call, given->coordinates, unknowns);
    options.fields = call_input(call, given->fields, unknowns);
    return options;
}

static Sparsed__Tolerances tolerances_of(const sparsed_solve_options *given)
{
    Sparsed__Tolerances tolerances = SPARSED__TOLERANCES__INIT;

    tolerances.rtol = given->rtol;
    tolerances.atol = given->atol;
    tolerances.max_iterations = given->max_iterations;
    tolerances.keep_preconditioner = given->keep_preconditioner;
    return tolerances;
}

/* The values come first, as their upload has to be over before the command takes any array. */
static void solve_command(Call *call, SolveCommand *solve, SystemMatrix system, sparsed_array b, sparsed_output x,
                          const sparsed_solve_options *options)
{
    bool transposed = options->operation != SPARSED_OP_NONE;

    sparsed__solve__init(&solve->command);
    if (system.values) {
        solve->values = call_solve_values(call, system.handle, system.values);
        solve->command.values = &solve->values;
    }
    if (x.vector.handle.id || x.data)
        solve->command.x = call_destination(call, x);
    if (options->best.handle.id)
        solve->command.best = call_destination(call, sparsed_resident_out(options->best));
    solve->command.handle = call_handle(call, system.handle);
    solve->options = solver_options(call, system.handle, options);
    solve->tolerances = tolerances_of(options);
    solve->command.options = &solve->options;
    solve->command.tolerances = &solve->tolerances;
    solve->command.b = call_input(call, b, (Side){.object = system.handle, .columns = transposed});
    solve->command.guess = call_input(call, options->guess, (Side){.object = system.handle, .columns = !transposed});
    solve->command.deadline = options->deadline;
}

/* `x` is where the solution will go. An array tells the daemon what the caller has room for. */
static sparsed_status submit(Call *call, SystemMatrix system, sparsed_array b, sparsed_output x,
                             const sparsed_solve_options *options, sparsed_job *job)
{
    SolveCommand solve;

    solve_command(call, &solve, system, b, sparsed_none_out(), options);
    sparsed__submit__init(&solve.submit);
    solve.submit.detached = options->detached;
    solve.submit.key = call_text(call, options->key);
    solve.command.submit = &solve.submit;
    if (x.vector.handle.id || x.data)
        solve.command.x = call_destination(call, x);
    return call_finish(call, KIND(SOLVE), &solve.command, sink_job(job));
}

static sparsed_status solve_as_job(Call *call, SystemMatrix system, sparsed_array b, sparsed_output x,
                                   const sparsed_solve_options *options, sparsed_report *report)
{
    Sparsed__JobId forget = SPARSED__JOB_ID__INIT;
    sparsed_job job;

    call_refuse_batch(call, "a solve with progress, a key or large arrays");
    if (submit(call, system, b, x, options, &job))
        return (sparsed_status)call->status;

    sparsed_status status = sparsed_job_wait(call->client, job, x.vector.handle.id ? sparsed_none_out() : x,
                                             options->progress, options->user_data, report);
    forget.job = job.handle.id;
    if (!options->detached && !options->key)
        call_tidy(call->client, KIND(JOB_FORGET), &forget);
    return status;
}

/* A plain solve whose answer fits in a reply is a single round trip. */
static sparsed_status solve_once(sparsed_client *client, SystemMatrix system, sparsed_array b, sparsed_output x,
                                 const sparsed_solve_options *theirs, sparsed_report *report)
{
    sparsed_solve_options options;
    SolveCommand command;
    Call call;

    report_clear(client, report);
    call_begin(&call, client);
    call_options(&call, theirs, OWN_OPTIONS(options));
    if (call.status != STATUS_OK || (!x.vector.handle.id && !call_check_array(&call, output_as_array(x))))
        return call_end(&call);
    if (options.progress || options.detached || options.key || output_piece(client, x, 0).count < x.count)
        return solve_as_job(&call, system, b, x, &options, report);

    solve_command(&call, &command, system, b, x, &options);
    return call_finish(&call, KIND(SOLVE), &command.command, sink_report(report, x));
}

static sparsed_status solve(sparsed_client *client, SystemMatrix system, sparsed_array b, sparsed_output x,
                            const sparsed_solve_options *theirs, sparsed_report *report)
{
    sparsed_status status = SPARSED_OK;

    for (Tries tries = {.only_once = output_overlaps(x, b)}; try_again(&tries, client, status);)
        status = solve_once(client, system, b, x, theirs, report);
    return status;
}

sparsed_status sparsed_solve(sparsed_client *client, sparsed_matrix a, sparsed_array b, sparsed_output x,
                             const sparsed_solve_options *options, sparsed_report *report)
{
    return solve(client, (SystemMatrix){.handle = a.handle}, b, x, options, report);
}

sparsed_status sparsed_solver_solve(sparsed_client *client, sparsed_solver solver, sparsed_array b, sparsed_output x,
                                    const sparsed_solve_options *options, sparsed_report *report)
{
    return solve(client, (SystemMatrix){.handle = solver.handle}, b, x, options, report);
}

sparsed_status sparsed_solve_with_values(sparsed_client *client, sparsed_handle system, const sparsed_values *values,
                                         sparsed_array b, sparsed_output x, const sparsed_solve_options *options,
                                         sparsed_report *report)
{
    return solve(client, (SystemMatrix){system, values}, b, x, options, report);
}

sparsed_status sparsed_precondition(sparsed_client *client, sparsed_handle system, sparsed_array r, sparsed_output z,
                                    const sparsed_solve_options *theirs, sparsed_report *report)
{
    sparsed_solve_options options;
    SolveCommand solve;
    Call call;

    report_clear(client, report);
    call_begin(&call, client);
    call_options(&call, theirs, OWN_OPTIONS(options));
    if (options.progress || options.detached || options.key || options.best.handle.id)
        call_fail(&call, STATUS_INVALID,
                  "applying a preconditioner is no job: it takes no progress, key or best iterate");
    solve_command(&call, &solve, (SystemMatrix){.handle = system}, r, sparsed_none_out(), &options);
    solve.command.preconditioner_only = true;
    solve.command.x = call_output(&call, z, (Side){.object = system});
    return call_finish_with_output(&call, KIND(SOLVE), &solve.command, sink_report(report, z));
}

sparsed_status sparsed_solver_new(sparsed_client *client, sparsed_matrix a, const sparsed_solve_options *theirs,
                                  sparsed_solver *solver)
{
    Sparsed__SolverCreate command = SPARSED__SOLVER_CREATE__INIT;
    sparsed_solve_options given;
    Call call;

    call_begin(&call, client);
    call_require(&call, solver, "the place for the solver");
    call_options(&call, theirs, OWN_OPTIONS(given));
    command.matrix = call_handle(&call, a.handle);

    Sparsed__SolverOptions options = solver_options(&call, a.handle, &given);
    Sparsed__Tolerances tolerances = tolerances_of(&given);
    command.options = &options;
    command.tolerances = &tolerances;
    return call_finish(&call, KIND(SOLVER_CREATE), &command, sink_handle((sparsed_handle *)solver));
}

sparsed_status sparsed_diagnose(sparsed_client *client, sparsed_matrix a, const char **json)
{
    return call_target(client, KIND(DIAGNOSE), a.handle, sink_text(json));
}

static sparsed_status submit_once(sparsed_client *client, SystemMatrix system, sparsed_array b, sparsed_output x,
                                  const sparsed_solve_options *theirs, sparsed_job *job)
{
    sparsed_solve_options options;
    Call call;

    call_begin(&call, client);
    call_require(&call, job, "the place for the job");
    call_options(&call, theirs, OWN_OPTIONS(options));
    if (x.data)
        call_fail(&call, STATUS_INVALID,
                  "a job cannot write to the caller's memory; give that array to sparsed_job_wait()");
    return submit(&call, system, b, x, &options, job);
}

static sparsed_status submit_for_caller(sparsed_client *client, SystemMatrix system, sparsed_array b, sparsed_output x,
                                        const sparsed_solve_options *theirs, sparsed_job *job)
{
    sparsed_status status = SPARSED_OK;

    for (Tries tries = {0}; try_again(&tries, client, status);)
        status = submit_once(client, system, b, x, theirs, job);
    return status;
}

sparsed_status sparsed_submit(sparsed_client *client, sparsed_matrix a, sparsed_array b, sparsed_output x,
                              const sparsed_solve_options *options, sparsed_job *job)
{
    return submit_for_caller(client, (SystemMatrix){.handle = a.handle}, b, x, options, job);
}

sparsed_status sparsed_solver_submit(sparsed_client *client, sparsed_solver solver, sparsed_array b, sparsed_output x,
                                     const sparsed_solve_options *options, sparsed_job *job)
{
    return submit_for_caller(client, (SystemMatrix){.handle = solver.handle}, b, x, options, job);
}

sparsed_status sparsed_submit_with_values(sparsed_client *client, sparsed_handle system, const sparsed_values *values,
                                          sparsed_array b, sparsed_output x, const sparsed_solve_options *options,
                                          sparsed_job *job)
{
    return submit_for_caller(client, (SystemMatrix){system, values}, b, x, options, job);
}
