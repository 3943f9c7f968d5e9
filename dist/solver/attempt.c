/* Takes a solve up its ladder of plans, one attempt at a time, until every column has an answer or a reason. */
#include "dist/ops/diagnosis.h"
#include "dist/solver/solver_contents.h"

#include <math.h>
#include <string.h>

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

static bool is_open(const Answer *answer)
{
    return answer->history.report->reason == STOP_RUNNING;
}

static bool any_is_open(const Solve *solve)
{
    for (int32_t i = 0; i < solve->report.column_count; i++)
        if (is_open(&solve->answers[i]))
            return true;
    return false;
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
    solve->goal.method = plan->method;
    solve->report.method = plan->method->name;
    solve->report.preconditioner = plan->precond->name;
}

/* No residual shows whether heavy rows have hidden the others from a least-squares method, so then the error counts. */
static void adapt_rule(Rule *rule, const System *system)
{
    if (!system->least_squares || rule->plain)
        return;
    rule->units = system->units;
    if (rule->error_limit == 0 && row_spread(&system->sent) > 1e3)
        rule->error_limit = fmax(rule->rtol, default_error_limit(system->a->type));
}

static Status prepare(Solve *solve, Error *err)
{
    const SolveOptions *options = &solve->options;

    solve->mark = seconds_now();
    if (solver_system(solve->solver, solve->matrix, options->preconditioner_only ? OPERATION_NONE : options->operation,
                      &solve->system, &solve->ladder, err)
        != STATUS_OK)
        return err->status;

    const Setup *lender = setup_to_borrow(solve->solver->setups, solve->system, options->keep_preconditioner);

    if (lender && !solve->solver->caches[options->operation].shuns_loans)
        ladder_begin_with(&solve->ladder, &lender->plan);
    solve->goal = (Goal){.system = solve->system,
                         .total_limit = options->max_iterations > 0 ? options->max_iterations : INT64_MAX};
    adapt_rule(&solve->rule, solve->system);
    name_plan(solve, &solve->ladder.plans[0]);
    if (operands_prepare(solve, err) != STATUS_OK)
        return err->status;
    solve->phase = SOLVE_ACQUIRE;
    if (any_is_open(solve) || solve->report.column_count == 0)
        return STATUS_OK;
    account_time(solve, true);
    return conclude(solve, err);
}

static Status refuse_plan(Solve *solve, Error cause, Error *err);

static Status acquire(Solve *solve, Error *err)
{
    Solver *solver = solve->solver;
    const Plan *plan = &solve->ladder.plans[solve->report.attempt_count++];
    Goal *goal = &solve->goal;
    bool last = solve->report.attempt_count == solve->ladder.count;

    name_plan(solve, plan);
    goal->impatient = !last && plan->budget < DEFAULT_MAX_ITERATIONS;
    goal->round_limit = plan->budget;
    if (plan->paced)
        goal->round_limit *= 3; /* what it has done by then would be lost */
    if (last && solver->choice.method && !plan->method->exact)
        goal->round_limit = DEFAULT_MAX_ITERATIONS;
    if (!goal->impatient && solve->options.max_iterations > 0)
        goal->round_limit = solve->options.max_iterations;
    *current_attempt(solve) = (Attempt){plan->method->name, plan->precond->name, .parameters = plan->parameters};
    solve->report.notes.count = 0;
    solve->report.setup_progress = 0;
    goal->waiting = NULL;
    for (int32_t i = 0; i < solve->report.column_count; i++)
        answer_reset_attempt(&solve->answers[i]);
    if (plan->method->exact && solve->system->least_squares) {
        solve->phase = SOLVE_AUGMENTED;
        return augmented_solve_begin(solve, err) == STATUS_OK ? STATUS_OK : refuse_plan(solve, *err, err);
    }
    solve->phase = SOLVE_SET_UP;
    return setup_acquire(&solver->setups, &solver->choice, solve->system, plan, solve->options.keep_preconditioner,
                         &solve->setup, &solve->report.reused, err);
}

/* Better pivots are cheap to try on a small matrix. On a large one, only pivots that were changed or grew call for
 * them.
 */
static bool wants_better_pivots(const Solve *solve)
{
    if (!solve->setup || solve->setup->phase != SETUP_READY || solve->goal.plan->precond != &lu_preconditioner)
        return false;
    return matrix_is_small(solve->system->a) || !(setup_is_strong(solve->setup) || solve->singular);
}

/* Whether no other plan could do better for this column. */
static bool is_hopeless(const Solve *solve, const Answer *answer)
{
    bool exact = solve->goal.plan->precond->complete && !solve->system->least_squares && !wants_better_pivots(solve);
    bool worth_more = solve->rule.error_limit > 0
                      || (answer->b.layout->size <= PERSISTENT_ROWS
                          && answer->best.quality.residual.sent > 1e-9 * answer->b_norms.sent);

    return answer->outcome == STOP_INCONSISTENT || (answer_is_inconsistent(answer) && answer->iterations > 0)
           || answer->history.report->iterations >= solve->goal.total_limit
           || (answer_at_floor(answer) && (exact || !worth_more));
}

/* Writes the attempt's record, and closes the columns that need no other. Returns whether all succeeded. */
static bool record_attempt(Solve *solve, StopReason fallback)
{
    Attempt *attempt = current_attempt(solve);

    attempt->reason = solve->report.column_count > 0 ? STOP_CONVERGED : fallback;
    for (int32_t i = 0; i < solve->report.column_count; i++) {
        Answer *answer = &solve->answers[i];

        if (!is_open(answer))
            continue;
        answer->outcome = answer->outcome == STOP_RUNNING ? fallback : answer->outcome;
        if (answer->gave_best || answer->best_outcome == STOP_RUNNING || answer->best_outcome == STOP_SETUP_FAILED)
            answer->best_outcome = answer->outcome;
        if (stop_is_success(attempt->reason) && answer->outcome != STOP_CONVERGED)
            attempt->reason = answer->outcome;
        attempt->iterations = answer->iterations > attempt->iterations ? answer->iterations : attempt->iterations;
        attempt->relative_residual = fmax(attempt->relative_residual, answer->lowest / answer->b_norms.sent);
        history_set_residual(&answer->history, fmin(answer->best.quality.residual.sent, DBL_MAX));
        if (stop_is_success(answer->outcome) || is_hopeless(solve, answer))
            answer->history.report->reason = answer->outcome;
    }
    explain_attempt(solve, attempt);
    return stop_is_success(attempt->reason);
}

static void release_setup(Solve *solve, bool useful)
{
    if (solve->setup)
        setup_release(&solve->solver->setups, solve->setup, useful);
    solve->setup = NULL;
    augmented_solve_end(solve);
}

/* Drops the plans that would only make up for a fault which this attempt did not have. */
static void skip_remedies(Solve *solve, bool lacked_memory, bool lacked_pivots)
{
    Ladder *ladder = &solve->ladder;
    Plan *next = ladder->plans + solve->report.attempt_count;

    while (next < ladder->plans + ladder->count && next->condition != PLAN_ALWAYS
           && !(next->condition == PLAN_FOR_MEMORY ? lacked_memory : lacked_pivots))
        memmove(next, next + 1, (size_t)(ladder->plans + --ladder->count - next) * sizeof *next);
}

/* Once the residual is down to rounding, only a strong preconditioner can tell more about the error. */
static void drop_weak_plans(Solve *solve)
{
    Ladder *ladder = &solve->ladder;
    int32_t kept = solve->report.attempt_count;

    for (int32_t i = 0; i < solve->report.column_count; i++)
        if (is_open(&solve->answers[i]) && !(answer_at_floor(&solve->answers[i]) && answer_passes(&solve->answers[i])))
            return;
    for (int32_t i = kept; i < ladder->count; i++)
        if (solve->goal.plan->precond->complete ? ladder->plans[i].condition != PLAN_ALWAYS
                                                : ladder->plans[i].precond->is_strong != NULL)
            ladder->plans[kept++] = ladder->plans[i];
    ladder->count = kept;
}

/* `fallback` is the outcome of the columns that never ran. */
static Status end_attempt(Solve *solve, StopReason fallback, Error *err)
{
    Solver *solver = solve->solver;
    bool succeeded = record_attempt(solve, fallback);
    bool open = any_is_open(solve) || (solve->report.column_count == 0 && !succeeded);

    if (any_is_open(solve) && !solve->system->least_squares)
        drop_weak_plans(solve);
    skip_remedies(solve, fallback == STOP_SETUP_FAILED && solve->refusal.status == STATUS_NO_MEMORY,
                  wants_better_pivots(solve));

    bool goes_on = open && solve->report.attempt_count < solve->ladder.count;

    solver->caches[solve->system->operation].shuns_loans |= !succeeded && solve->setup && solve->setup->lender;
    if (succeeded && solve->client_b.columns > 0) {
        solver->caches[solve->system->operation].worked = *solve->goal.plan;
        solver->caches[solve->system->operation].worked_pattern = solve->system->pattern_version;
        if (solve->setup)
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
    if (solve->refusal.status == STATUS_INVALID || solve->refusal.status == STATUS_CANCELLED
        || (solve->refusal.status == STATUS_NO_MEMORY && !solve->options.frugal)) {
        *err = solve->refusal;
        return err->status;
    }
    return end_attempt(solve, singular ? STOP_SINGULAR : STOP_SETUP_FAILED, err);
}

/* What a factorisation has learnt about the matrix holds whichever attempt ends the solve. */
static void take_notes(Solve *solve, const Notes *notes)
{
    MatrixFacts facts = solve->report.notes.facts.known ? solve->report.notes.facts : notes->facts;

    solve->report.notes = *notes;
    solve->report.notes.facts = facts;
    solve->singular |= facts.singular;
}

static Status set_up(Solve *solve, Error *err)
{
    Setup *setup = solve->setup;

    if (setup->phase < SETUP_READY)
        solve->waiting = setup_advance(setup);
    account_time(solve, true);
    if (setup->phase == SETUP_FAILED)
        return refuse_plan(solve, setup->error, err);
    if (setup->precond.type->progress && setup->precond.state)
        solve->report.setup_progress = setup->precond.type->progress(setup->precond.state);
    if (setup->phase != SETUP_READY)
        return STATUS_OK;
    take_notes(solve, &setup->notes);
    solve->goal.method = setup->batch.method;
    if (solve->report.column_count == 0) {
        solve->iterated = true;
        solve->phase = SOLVE_APPLY;
        return solve->options.preconditioner_only ? STATUS_OK : end_attempt(solve, STOP_CONVERGED, err);
    }
    for (int32_t i = solve->report.column_count - 1; i >= 0; i--)
        if (is_open(&solve->answers[i]))
            answer_begin_attempt(&solve->answers[i]);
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
    if (operands_judge(solve, err) != STATUS_OK)
        return err->status;
    account_time(solve, false);
    solve->judged = true;
    if (solve->goal.waiting)
        return batch_join(&solve->setup->batch, &solve->goal, err);
    return end_attempt(solve, STOP_RUNNING, err);
}

static Status apply(Solve *solve, Error *err)
{
    if (application_step(solve, err) != STATUS_OK)
        return err->status;
    account_time(solve, false);
    if (solve->applied < solve->client_b.columns)
        return STATUS_OK;
    setup_measure(solve->setup);
    return end_attempt(solve, STOP_CONVERGED, err);
}

static Status advance_augmented(Solve *solve, double seconds, Error *err)
{
    Solve *inner = solve->augmented.solve;
    bool setting_up = inner->phase != SOLVE_ITERATE;
    Status status = solve_step(inner, seconds, err);

    solve->waiting = inner->waiting;
    account_time(solve, setting_up);
    if (status != STATUS_OK)
        return refuse_plan(solve, *err, err);
    if (inner->phase != SOLVE_DONE)
        return STATUS_OK;
    if (!inner->iterated)
        return refuse_plan(solve, inner->refusal, err);
    solve->iterated = true;
    solve->report.notes = inner->report.notes;
    solve->report.notes.facts = (MatrixFacts){0}; /* they are those of the augmented matrix */
    solve->report.reused = inner->report.reused;
    if (solve->report.column_count > 0 && augmented_solve_collect(solve, err) != STATUS_OK)
        return err->status;
    return end_attempt(solve, STOP_CONVERGED, err);
}

Status solve_step(Solve *solve, double seconds, Error *err)
{
    solve->waiting = solve->judged = false;
    switch (solve->phase) {
    case SOLVE_PREPARE:
        return prepare(solve, err);
    case SOLVE_ACQUIRE:
        return acquire(solve, err);
    case SOLVE_SET_UP:
        return set_up(solve, err);
    case SOLVE_ITERATE:
        return iterate(solve, seconds, err);
    case SOLVE_APPLY:
        return apply(solve, err);
    case SOLVE_AUGMENTED:
        return advance_augmented(solve, seconds, err);
    case SOLVE_SETS:
        return sets_step(solve, seconds, err);
    default:
        return STATUS_OK;
    }
}

void solve_interrupt(Solve *solve, StopReason reason)
{
    bool prepared = solve->phase != SOLVE_PREPARE;
    Error err;

    if (solve->phase == SOLVE_ITERATE) {
        batch_interrupt(&solve->setup->batch, &solve->goal, reason);
        operands_judge(solve, &err); /* without memory for it, x stays as the last round left it */
    }
    if (solve->setup || solve->augmented.solve) {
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
