/* A solve with many sets of values. The sets are factored and solved together, a chunk at a time. Those that this does
 * not settle then get an ordinary solve each. */
#include "dist/solver/sets_chunk.h"
#include "dist/solver/solver_contents.h"

#include <math.h>
#include <string.h>

typedef enum {
    SETS_CHOOSE,
    SETS_SURVEY,
    SETS_ANALYSE,
    SETS_LOAD,
    SETS_FACTOR,
    SETS_ALONE,
} SetsStage;

struct SetsSolve {
    ValueSets *sets;
    SetsStage stage;
    Asymmetry asymmetry;
    SharedLu *lu; /* only its analysis is used */
    SetsChunk chunk;
    Holdings holdings;

    /* The ordinary solves */
    int32_t current, solved_alone;
    Solve *inner;
    int32_t first_failure; /* or -1 */
    char cause[ERROR_MESSAGE_SIZE];
};

Status solve_begin_sets(Solver *solver, ValueSets *sets, const Vector *b, Vector *x, const SolveOptions *options,
                        Solve **out, Error *err)
{
    Vector loads = *b;
    Solve *solve = NULL;

    if (b->columns == 1)
        loads = (Vector){b->layout, b->type, sets->values->columns, {b->dense.data, 0}};
    if (loads.columns != sets->values->columns)
        return fail(err, STATUS_INVALID,
                    "there are %d sets of values, so the right-hand side needs one column or %d, not %d",
                    sets->values->columns, sets->values->columns, b->columns);
    if (solve_begin(solver, sets->first, &loads, x, options, &solve, err) != STATUS_OK)
        return err->status;
    solve->sets = host_calloc(1, sizeof *solve->sets);
    if (solve->sets)
        *solve->sets = (SetsSolve){.sets = value_sets_share(sets), .first_failure = -1};
    solve->phase = SOLVE_SETS;

    Status status = solve->sets ? STATUS_OK : fail(err, STATUS_NO_MEMORY, "no host memory for a solve");

    if (comm_agree(solver->group, status, err) != STATUS_OK) {
        solve_destroy(solve);
        return err->status;
    }
    *out = solve;
    return STATUS_OK;
}

/* Whether the user's choices allow plain LU. */
static bool may_factor_together(const Solve *solve)
{
    const Choice *choice = &solve->solver->choice;
    const Pattern *pattern = solve->matrix->pattern;
    Parameters top = parameters_top(&choice->parameters);

    return (!choice->method || choice->method->exact) && (!choice->precond || choice->precond == &lu_preconditioner)
           && choice->parameters.count == parameter_given(top, "stop") + parameter_given(top, "solves")
           && !solve->solver->options.null_space && solve->options.max_iterations != 1 && pattern->entries > 0
           && pattern->row_layout->size == pattern->column_layout->size;
}

/* For a large matrix, `auto` factors the sets only if it would factor the first. */
static void choose(Work *work, Solve *solve)
{
    SetsSolve *s = solve->sets;
    const Choice *choice = &solve->solver->choice;
    bool together = may_factor_together(solve);
    Ladder ladder;

    solve->mark = seconds_now();
    if (together && !choice->method && !choice->precond && !matrix_is_small(solve->matrix))
        together = work_adopt(work, solver_system(solve->solver, solve->matrix, solve->options.operation,
                                                  &solve->system, &ladder, work->err))
                   && ladder.plans[0].precond == &lu_preconditioner;
    s->stage = together ? SETS_SURVEY : SETS_ALONE;
    if (!together)
        return;
    s->chunk = (SetsChunk){s->sets, subdomain_create(work, &s->holdings, solve->matrix, OVERLAP_WHOLE),
                           .operation = solve->options.operation};
    solve->attempts[solve->report.attempt_count++] = (Attempt){"direct", lu_preconditioner.name, .parameters = ""};
    solve->report.method = solve->attempts->method;
    solve->report.preconditioner = solve->attempts->preconditioner;
}

static FrontSymmetry symmetry_of(Asymmetry found)
{
    return !found.unhermitian ? FRONTS_HERMITIAN : found.unsymmetric ? FRONTS_GENERAL : FRONTS_SYMMETRIC;
}

static bool is_last_chunk(const SetsSolve *s)
{
    return s->chunk.first + s->chunk.count == s->sets->values->columns;
}

static void survey(Work *work, Solve *solve)
{
    SetsSolve *s = solve->sets;

    chunk_survey_next(work, &s->chunk, &s->asymmetry);

    LuRecipe recipe = {symmetry_of(s->asymmetry), MATCHING_AUTO, solve->matrix->type, OVERLAP_WHOLE};

    if (!work_ok(work) || (recipe.symmetry != FRONTS_GENERAL && !is_last_chunk(s)))
        return;
    chunk_release(work->device, &s->chunk);
    s->chunk.first = s->chunk.count = 0;
    s->lu = shared_lu_find(work, solve->matrix, &recipe);
    solve->report.reused = s->lu && s->lu->phase > LU_ANALYSE ? REUSE_PATTERN : REUSE_NOTHING;
    s->stage = SETS_ANALYSE;
}

/* The solver keeps the analysis alive, so that later requests find it on the pattern. */
static void analyse(Work *work, Solve *solve)
{
    SetsSolve *s = solve->sets;
    Solver *solver = solve->solver;
    Stage stage;

    if (s->lu->phase == LU_ANALYSE && !work_adopt(work, shared_lu_advance(s->lu, &stage, work->err)))
        return;
    solve->waiting = s->lu->phase == LU_ANALYSE;
    if (solve->waiting)
        return;

    const Elimination *e = s->lu->elimination;
    int64_t bytes = work_sum(work, e ? (int64_t)holdings_size(work->device, &e->holdings) : 0);

    s->lu->references++;
    shared_lu_release(solver->analysed);
    solver->analysed = s->lu;
    solver->analysed_memory = (size_t)bytes;
    s->stage = SETS_LOAD;
}

static void account_time(Solve *solve, double *total, double *of_attempt)
{
    double now = seconds_now();

    *total += now - solve->mark;
    *of_attempt += now - solve->mark;
    solve->mark = now;
}

static void end_together(Solve *solve, StopReason reason, const char *cause)
{
    SetsSolve *s = solve->sets;
    Attempt *attempt = solve->attempts;
    int32_t left = 0;

    chunk_release(solve->solver->group->device, &s->chunk);
    s->stage = SETS_ALONE;
    for (int32_t set = 0; set < solve->report.column_count; set++) {
        const ColumnReport *column = &solve->column_reports[set];

        left += column->reason == STOP_RUNNING;
        attempt->iterations = column->iterations > attempt->iterations ? column->iterations : attempt->iterations;
        attempt->relative_residual = fmax(attempt->relative_residual, column->relative_residual);
    }
    attempt->reason = left > 0 ? reason : STOP_CONVERGED;
    if (left > 0)
        snprintf(attempt->message, sizeof attempt->message,
                 "factoring the sets together left %d of %d unsolved: %.400s", left, solve->report.column_count, cause);
}

static void factor(Work *work, Solve *solve)
{
    SetsSolve *s = solve->sets;
    SetsChunk *chunk = &s->chunk;
    bool factored = chunk_factor(work, chunk);
    double part = chunk->factors.elimination ? factors_progress(&chunk->factors) : factored;

    solve->report.setup_progress = (chunk->first + part * chunk->count) / solve->report.column_count;
    if (!factored)
        return;
    account_time(solve, &solve->report.setup_seconds, &solve->attempts->setup_seconds);
    chunk_solve(work, chunk, &solve->rule, &solve->client_b, &solve->client_x, solve->column_reports);
    account_time(solve, &solve->report.solve_seconds, &solve->attempts->solve_seconds);
    if (!work_ok(work))
        return;
    for (int32_t set = chunk->first; set < chunk->first + chunk->count; set++)
        if (solve->column_reports[set].reason != STOP_RUNNING)
            history_close(&solve->answers[set].history);
    if (chunk->count > solve->goal.widest_batch)
        solve->goal.widest_batch = chunk->count;
    s->stage = SETS_LOAD;
    if (is_last_chunk(s))
        end_together(solve, STOP_STAGNATED, "their factors were not exact, or their error was too large");
}

static Status step_together(Solve *solve, Error *err)
{
    SetsSolve *s = solve->sets;
    Work work = work_begin(solve->solver->group, err);

    if (s->stage == SETS_CHOOSE) {
        choose(&work, solve);
    } else if (s->stage == SETS_SURVEY) {
        survey(&work, solve);
    } else if (s->stage == SETS_ANALYSE) {
        analyse(&work, solve);
    } else if (s->stage == SETS_LOAD) {
        chunk_load_next(&work, &s->chunk, s->lu, symmetry_of(s->asymmetry));
        s->stage = SETS_FACTOR;
    } else {
        factor(&work, solve);
    }
    if (work_finish(&work) == STATUS_OK || solve->report.attempt_count == 0
        || (work.status == STATUS_NO_MEMORY && !solve->options.frugal))
        return work.status;
    end_together(solve, STOP_SETUP_FAILED, err->message);
    return STATUS_OK;
}

static Status name_set(int32_t set, Error *err)
{
    Error cause = *err;

    return fail(err, cause.status, "set %d (counted from 0): %.450s", set, cause.message);
}

static Status begin_alone(Solve *solve, Error *err)
{
    SetsSolve *s = solve->sets;
    Vector b = vector_columns(&solve->client_b, s->current, 1), x = vector_columns(&solve->client_x, s->current, 1);
    Matrix *matrix = NULL;
    Status status = value_sets_matrix(s->sets, s->current, &matrix, err);

    if (status == STATUS_OK)
        status = solve_begin(solve->solver, matrix, &b, &x, &solve->options, &s->inner, err);
    matrix_release(matrix);
    return status;
}

/* The attempts that are shown are those of the first set that failed, or else of the last. */
static void show_attempts(Solve *solve, const SolveReport *inner)
{
    SolveReport *report = &solve->report;
    int32_t together = solve->sets->chunk.sets != NULL;

    report->attempt_count = together;
    for (int32_t i = 0; i < inner->attempt_count && report->attempt_count < ATTEMPT_LIMIT; i++)
        solve->attempts[report->attempt_count++] = inner->attempts[i];
    if (together && inner->converged)
        return;
    report->method = inner->method;
    report->preconditioner = inner->preconditioner;
    report->reused = inner->reused;
}

static void end_alone(Solve *solve)
{
    SetsSolve *s = solve->sets;
    SolveReport *report = &solve->report;
    const SolveReport *inner = solve_report(s->inner);
    ColumnReport *column = &solve->column_reports[s->current];
    HistoryPoint *history = solve->answers[s->current].history.points;

    *column = *inner->columns;
    column->history = memcpy(history, column->history, (size_t)column->history_count * sizeof *history);
    column->facts = inner->notes.facts;
    report->setup_seconds += inner->setup_seconds;
    report->solve_seconds += inner->solve_seconds;
    if (s->first_failure < 0)
        show_attempts(solve, inner);
    if (s->first_failure < 0 && !inner->converged) {
        s->first_failure = s->current;
        memcpy(s->cause, inner->message, sizeof s->cause);
    }
    if (*inner->warning && !*report->warning)
        snprintf(report->warning, sizeof report->warning, "set %d (counted from 0): %.450s", s->current,
                 inner->warning);
    if (inner->batch_width > solve->goal.widest_batch)
        solve->goal.widest_batch = inner->batch_width;
    s->solved_alone++;
    solve_destroy(s->inner);
    s->inner = NULL;
}

/* `interruption` is STOP_RUNNING if every set has had its turn. */
static void conclude(Solve *solve, StopReason interruption)
{
    SetsSolve *s = solve->sets;
    SolveReport *report = &solve->report;
    int32_t unsolved = 0;

    report->reason = STOP_CONVERGED;
    for (ColumnReport *column = solve->column_reports; column < report->columns + report->column_count; column++) {
        if (column->reason == STOP_RUNNING)
            *column = (ColumnReport){interruption, .relative_residual = 1, .backward_error = 1, .error_estimate = 1,
                                     .history = column->history};
        if (unsolved == 0 && column->reason != STOP_CONVERGED)
            report->reason = column->reason;
        unsolved += !stop_is_success(column->reason);
    }
    report->converged = unsolved == 0;
    if (unsolved > 0 && interruption != STOP_RUNNING) {
        report->reason = interruption;
        snprintf(report->message, sizeof report->message, "%s with %d of %d sets solved",
                 interruption == STOP_CANCELLED ? "the solve was cancelled" : "the deadline passed",
                 report->column_count - unsolved, report->column_count);
    } else if (unsolved > 0) {
        snprintf(report->message, sizeof report->message,
                 "%d of %d sets were not solved. The first is set %d (counted from 0): %.420s", unsolved,
                 report->column_count, s->first_failure, s->cause);
    }
    notes_add(&report->notes, "sets", report->column_count);
    notes_add(&report->notes, "sets_solved_alone", s->solved_alone);
    solve->phase = SOLVE_DONE;
    solve->waiting = false;
}

Status sets_step(Solve *solve, double seconds, Error *err)
{
    SetsSolve *s = solve->sets;

    solve->waiting = false;
    if (s->stage != SETS_ALONE)
        return step_together(solve, err);
    while (s->current < solve->report.column_count && solve->column_reports[s->current].reason != STOP_RUNNING)
        s->current++;
    if (s->current == solve->report.column_count) {
        conclude(solve, STOP_RUNNING);
        return STATUS_OK;
    }
    if ((s->inner ? solve_advance(s->inner, seconds, err) : begin_alone(solve, err)) != STATUS_OK)
        return name_set(s->current, err);
    solve->waiting = solve_waiting(s->inner);
    if (solve_done(s->inner))
        end_alone(solve);
    return STATUS_OK;
}

void sets_interrupt(Solve *solve, StopReason reason)
{
    SetsSolve *s = solve->sets;

    if (s->stage != SETS_CHOOSE && s->stage != SETS_ALONE) {
        account_time(solve, &solve->report.setup_seconds, &solve->attempts->setup_seconds);
        end_together(solve, reason, "it was stopped");
    }
    if (s->inner) {
        solve_stop(s->inner, reason);
        end_alone(solve);
    }
    conclude(solve, reason);
}

void sets_destroy(SetsSolve *s)
{
    if (!s)
        return;

    Device *device = s->sets->first->pattern->group->device;

    solve_destroy(s->inner);
    chunk_release(device, &s->chunk);
    shared_lu_release(s->lu);
    holdings_release(device, &s->holdings);
    value_sets_release(s->sets);
    host_free(s);
}
