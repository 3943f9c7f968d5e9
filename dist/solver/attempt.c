/* Takes a solve up its ladder of plans, one attempt at a time, until every column has an answer or a reason. */
#include "dist/solver/state.h"

#include <math.h>

enum {
    PERSISTENT_ROWS =
        20000 /* up to here, other plans are cheap enough to try even when rounding seems to be the limit */
};

static Attempt *current_attempt(Solve *solve)
{
    return &solve->attempts[solve->report.attempt_count - 1];
}

/* Times are by the clock, so they include other jobs' turns. */
static void account_time(Solve *solve, bool setting_up)
{
    double now = seconds_now(), seconds = now - solve->mark;
    Attempt *attempt = solve->report.attempt_count > 0 ? current_attempt(solve) : NULL;

    solve->mark = now;
    *(setting_up ? &solve->report.setup_seconds : &solve->report.solve_seconds) += seconds;
    if (attempt)
        *(setting_up ? &attempt->setup_seconds : &attempt->solve_seconds) += seconds;
}

/* Returns whether any column is still open. */
static bool queue_open_columns(Solve *solve)
{
    solve->goal.waiting = NULL;
    for (int32_t i = solve->report.column_count - 1; i >= 0; i--) {
        Column *column = &solve->columns[i];

        column->outcome = STOP_RUNNING;
        column->iterations = 0;
        column->lowest = column->first;
        column->gave_best = false;
        if (column->report->reason == STOP_RUNNING) {
            column->next = solve->goal.waiting;
            solve->goal.waiting = column;
        }
    }
    return solve->goal.waiting != NULL;
}

static Status conclude(Solve *solve, Error *err)
{
    Status status = operands_deliver(solve, err);

    explain_outcome(solve);
    solve->phase = SOLVE_DONE;
    return status;
}

static void name_plan(Solve *solve, const Plan *plan)
{
    solve->goal.plan = plan;
    solve->report.method = plan->method->name;
    solve->report.preconditioner = plan->precond->name;
}

static Status prepare(Solve *solve, Error *err)
{
    const SolveOptions *options = &solve->options;
    const Method *chosen = solve->solver->choice.method;

    solve->mark = seconds_now();
    if (solver_system(solve->solver, solve->matrix, options->operation, &solve->system, &solve->ladder, err)
        != STATUS_OK)
        return err->status;
    solve->goal = (Goal){
        .system = solve->system,
        .rtol = options->rtol,
        .total_limit = options->max_iterations > 0 ? options->max_iterations : INT64_MAX,
        .accepts_least_squares = !solve->system->diagnosis.square || (chosen && chosen->least_squares),
    };
    name_plan(solve, &solve->ladder.plans[0]);
    if (operands_prepare(solve, err) != STATUS_OK)
        return err->status;
    solve->phase = SOLVE_ACQUIRE;
    if (queue_open_columns(solve) || solve->report.column_count == 0)
        return STATUS_OK;
    account_time(solve, true);
    return operands_assess(solve, err) == STATUS_OK ? conclude(solve, err) : err->status;
}

static Status acquire(Solve *solve, Error *err)
{
    Solver *solver = solve->solver;
    const Plan *plan = &solve->ladder.plans[solve->report.attempt_count++];
    Goal *goal = &solve->goal;
    bool last = solve->report.attempt_count == solve->ladder.count;

    name_plan(solve, plan);
    goal->impatient = !last && plan->budget < DEFAULT_MAX_ITERATIONS;
    goal->attempt_limit = plan->budget;
    if (last && solver->choice.method)
        goal->attempt_limit = DEFAULT_MAX_ITERATIONS;
    if (!goal->impatient && solve->options.max_iterations > 0)
        goal->attempt_limit = solve->options.max_iterations;
    *current_attempt(solve) = (Attempt){plan->method->name, plan->precond->name, .parameters = plan->parameters};
    solve->report.notes.count = 0;
    solve->phase = SOLVE_SET_UP;
    return setup_acquire(&solver->setups, &solver->choice, solve->system, plan, solve->options.keep_preconditioner,
                         &solve->setup, &solve->report.reused, err);
}

/* Whether no other plan could do better for this column. */
static bool is_hopeless(const Solve *solve, const Column *column)
{
    bool worth_more = column->b.layout->size <= PERSISTENT_ROWS && column->best > 1e-9 * column->b_norm
                      && !solve->goal.plan->method->exact;

    return column->outcome == STOP_INCONSISTENT || (column->gap > column->target && column->iterations > 0)
           || column->report->iterations >= solve->goal.total_limit || (column_at_floor(column) && !worth_more);
}

/* Writes the attempt's record, and closes the columns that need no other. Returns whether all succeeded. */
static bool record_attempt(Solve *solve, StopReason fallback)
{
    Attempt *attempt = current_attempt(solve);

    attempt->reason = solve->report.column_count > 0 ? STOP_CONVERGED : fallback;
    for (int32_t i = 0; i < solve->report.column_count; i++) {
        Column *column = &solve->columns[i];

        if (column->report->reason != STOP_RUNNING)
            continue;
        column->outcome = column->outcome == STOP_RUNNING ? fallback : column->outcome;
        if (column->gave_best || column->best_outcome == STOP_RUNNING || column->best_outcome == STOP_SETUP_FAILED)
            column->best_outcome = column->outcome;
        if (stop_is_success(attempt->reason) && column->outcome != STOP_CONVERGED)
            attempt->reason = column->outcome;
        attempt->iterations = column->iterations > attempt->iterations ? column->iterations : attempt->iterations;
        attempt->relative_residual =
            fmax(attempt->relative_residual, hypot(column->lowest, column->gap) / column->b_norm);
        column_report_residual(column, column->best);
        if (stop_is_success(column->outcome) || is_hopeless(solve, column))
            column->report->reason = column->outcome;
    }
    explain_attempt(solve, attempt);
    return stop_is_success(attempt->reason);
}

static void release_setup(Solve *solve, bool useful)
{
    setup_release(&solve->solver->setups, solve->setup, useful);
    solve->setup = NULL;
}

/* `fallback` is the outcome of the columns that never ran. */
static Status end_attempt(Solve *solve, StopReason fallback, Error *err)
{
    Solver *solver = solve->solver;
    bool succeeded = record_attempt(solve, fallback);
    bool open = queue_open_columns(solve) || (solve->report.column_count == 0 && !succeeded);
    bool goes_on = open && solve->report.attempt_count < solve->ladder.count;

    if (succeeded && solve->report.column_count > 0) {
        solver->memories[solve->system->operation].worked = *solve->goal.plan;
        solver->memories[solve->system->operation].worked_pattern = solve->system->pattern_version;
        solve->setup->proven = true;
    }
    release_setup(solve, !goes_on);
    solve->phase = SOLVE_ACQUIRE;
    if (goes_on)
        return STATUS_OK;
    if (!solve->iterated && solve->refusal.status != STATUS_OK && solve->refusal.status != STATUS_NOT_SOLVED) {
        *err = solve->refusal;
        return err->status;
    }
    return conclude(solve, err);
}

static Status refuse_plan(Solve *solve, Error cause, Error *err)
{
    bool singular = solve->goal.plan->method->exact && cause.status == STATUS_NOT_SOLVED;

    solve->refusal = cause;
    solve->singular |= singular;
    if (solve->refusal.status == STATUS_INVALID
        || (solve->refusal.status == STATUS_NO_MEMORY && !solve->options.frugal)) {
        *err = solve->refusal;
        return err->status;
    }
    if (cause.status == STATUS_NOT_SOLVED && operands_assess(solve, err) != STATUS_OK)
        return err->status;
    return end_attempt(solve, singular ? STOP_SINGULAR : STOP_SETUP_FAILED, err);
}

static Status set_up(Solve *solve, Error *err)
{
    Setup *setup = solve->setup;

    if (setup->phase < SETUP_READY)
        solve->waiting = setup_advance(setup);
    account_time(solve, true);
    if (setup->phase == SETUP_FAILED)
        return refuse_plan(solve, setup->error, err);
    if (setup->phase != SETUP_READY)
        return STATUS_OK;
    solve->report.notes = setup->notes;
    if (solve->report.column_count == 0) {
        solve->iterated = true;
        return end_attempt(solve, STOP_CONVERGED, err);
    }
    if (batch_join(&setup->batch, &solve->goal, err) != STATUS_OK)
        return refuse_plan(solve, *err, err);
    solve->iterated = true;
    setup_measure(setup);
    solve->phase = SOLVE_ITERATE;
    return STATUS_OK;
}

static Status iterate(Solve *solve, double seconds, Error *err)
{
    if (solve->goal.running > 0) {
        batch_iterate(&solve->setup->batch, seconds);
        account_time(solve, false);
        return STATUS_OK;
    }
    if (operands_assess(solve, err) != STATUS_OK)
        return err->status;
    account_time(solve, false);
    return end_attempt(solve, STOP_RUNNING, err);
}

Status solve_step(Solve *solve, double seconds, Error *err)
{
    solve->waiting = false;
    switch (solve->phase) {
    case SOLVE_PREPARE:
        return prepare(solve, err);
    case SOLVE_ACQUIRE:
        return acquire(solve, err);
    case SOLVE_SET_UP:
        return set_up(solve, err);
    case SOLVE_ITERATE:
        return iterate(solve, seconds, err);
    default:
        return STATUS_OK;
    }
}

void solve_interrupt(Solve *solve, StopReason reason)
{
    bool prepared = solve->phase != SOLVE_PREPARE;
    Error err;

    if (solve->setup) {
        batch_interrupt(&solve->setup->batch, &solve->goal, reason);
        operands_assess(solve, &err); /* without memory for it, the backward error stays as it was */
        account_time(solve, solve->phase == SOLVE_SET_UP);
        record_attempt(solve, reason);
        release_setup(solve, true);
    }
    bool delivered = !prepared || operands_deliver(solve, &err) == STATUS_OK;

    for (int32_t i = 0; i < solve->report.column_count; i++)
        if (!stop_is_success(solve->column_reports[i].reason) || !delivered)
            solve->column_reports[i].reason = reason;
    solve->report.reason = reason;
    explain_outcome(solve);
    solve->phase = SOLVE_DONE;
    solve->waiting = false;
}
