/* The Solve: accepting a request, taking turns, and reporting. */
#include "dist/solver/solver_contents.h"

#include <math.h>

Status solve_check_options(const SolveOptions *options, Error *err)
{
    if ((unsigned)options->operation >= OPERATION_COUNT)
        return fail(err, STATUS_INVALID, "there is no operation %d", (int)options->operation);
    if (!(options->rtol >= 0 && options->rtol < INFINITY))
        return fail(err, STATUS_INVALID, "rtol is %g; it must be finite and not negative", options->rtol);
    if (!(options->atol >= 0 && options->atol < INFINITY))
        return fail(err, STATUS_INVALID, "atol is %g; it must be finite and not negative", options->atol);
    if (options->max_iterations < 0)
        return fail(err, STATUS_INVALID, "the iteration limit is %lld; it must not be negative",
                    (long long)options->max_iterations);
    return STATUS_OK;
}

/* Hints are converted to the matrix's type, and operands must have it. */
static void check_vector(Work *work, const Vector *vector, const char *what, int64_t rows, ScalarType type,
                         bool is_hint)
{
    if (!vector)
        return;
    if (vector->layout->size != rows)
        work_fail(work, STATUS_INVALID, "%s has %lld rows, and the matrix needs %lld", what,
                  (long long)vector->layout->size, (long long)rows);
    if (is_hint ? scalar_is_complex(vector->type) && !scalar_is_complex(type) : vector->type != type)
        work_fail(work, STATUS_INVALID, "%s is %s, and the matrix is %s", what, scalar_name(vector->type),
                  scalar_name(type));
}

static void check_request(Work *work, const Solver *solver, const Matrix *a, const Vector *b, const Vector *x,
                          const SolveOptions *options)
{
    bool transposed = options->operation != OPERATION_NONE;
    int64_t rows = (transposed ? a->pattern->column_layout : a->pattern->row_layout)->size;
    int64_t columns = (transposed ? a->pattern->row_layout : a->pattern->column_layout)->size;

    if (!work_adopt(work, solve_check_options(options, work->err))
        || !work_adopt(work, choice_check_shape(&solver->choice, rows, columns, work->err)))
        return;
    if (options->preconditioner_only)
        application_check(work, solver, a, options);
    if (!b != !x || (b && b == x))
        work_fail(work, STATUS_INVALID, "a solve needs a right-hand side, and another vector for the solution");
    else if (b && b->columns != x->columns)
        work_fail(work, STATUS_INVALID, "the right-hand side has %d columns, and the solution %d", b->columns,
                  x->columns);
    check_vector(work, b, "the right-hand side", rows, a->type, false);
    check_vector(work, x, options->use_guess ? "the initial guess" : "the solution", columns, a->type, false);
    check_vector(work, solver->options.null_space, "the null space", columns, a->type, true);
    check_vector(work, solver->options.near_null, "the block of near-null vectors", columns, a->type, true);
    check_vector(work, solver->options.coordinates, "the block of coordinates", columns, a->type, true);
    check_vector(work, solver->options.fields, "the list of fields", columns, a->type, true);
    if (b && work_ok(work))
        work_adopt(work, vector_check_finite(b, "the right-hand side", work->err));
    if (x && options->use_guess && work_ok(work))
        work_adopt(work, vector_check_finite(x, "the initial guess", work->err));
}

static void *keep_host(Work *work, Solve *solve, int64_t count, size_t size)
{
    return work_keep(work, &solve->holdings, work_host(work, count, size));
}

static void add_columns(Work *work, Solve *solve, const Vector *b)
{
    HistoryPoint *history = keep_host(work, solve, (int64_t)b->columns * HISTORY_LIMIT, sizeof *history);

    solve->answers = keep_host(work, solve, b->columns, sizeof *solve->answers);
    solve->report.columns = solve->column_reports = keep_host(work, solve, b->columns, sizeof(ColumnReport));
    solve->report.column_count = b->columns;
    for (int32_t i = 0; i < b->columns && work_ok(work); i++, history += HISTORY_LIMIT) {
        solve->column_reports[i] = (ColumnReport){.relative_residual = 1, .history = history};
        Answer *answer = &solve->answers[i];

        answer->rule = &solve->rule;
        answer->history = (History){.report = &solve->column_reports[i], .points = history, .stride = 1};
        answer->column = (Column){.goal = &solve->goal, .history = &answer->history};
    }
}

static Solve *allocate_solve(Work *work, Solver *solver, const Matrix *a, const SolveOptions *options)
{
    Solve *solve = host_calloc(1, sizeof *solve);

    if (!solve) {
        work_fail(work, STATUS_NO_MEMORY, "no host memory for a solve");
        return NULL;
    }
    solver->references++;
    solve->solver = solver;
    solve->matrix = matrix_share(a);
    solve->options = *options;
    solve->rule = (Rule){.rtol = options->rtol, .atol = options->atol, .plain = choice_is_plain(&solver->choice)};
    if (options->rtol == 0) {
        solve->rule.rtol = scalar_is_single(a->type) ? 1e-5 : 1e-8;
        solve->rule.error_limit = solve->rule.plain ? 0 : default_error_limit(a->type);
    }
    solve->report.attempts = solve->attempts;
    solve->report.method = solver->options.method;
    solve->report.preconditioner = solver->options.preconditioner;
    return solve;
}

Status solve_begin(Solver *solver, Matrix *a, const Vector *b, Vector *x, const SolveOptions *options, Solve **out,
                   Error *err)
{
    Work work = work_begin(solver->group, err);

    check_request(&work, solver, a, b, x, options);
    Solve *solve = work_ok(&work) ? allocate_solve(&work, solver, a, options) : NULL;

    if (solve && b && x) {
        solve->client_b = *b;
        solve->client_x = *x;
        if (!options->preconditioner_only)
            add_columns(&work, solve, b);
    }
    if (work_finish(&work) != STATUS_OK) {
        solve_destroy(solve);
        return work.status;
    }
    if (x && !options->use_guess)
        vector_fill(x, (Number){0, 0});
    *out = solve;
    return STATUS_OK;
}

/* Starting and ending an attempt are short, so a turn does not end before them. */
static bool turn_goes_on(const Solve *solve, double deadline)
{
    bool in_time = seconds_now() < deadline;

    if (solve->phase == SOLVE_DONE || solve->waiting)
        return false;
    if (solve->phase == SOLVE_ITERATE && solve->goal.running == 0 && !solve->judged)
        return true;
    comm_broadcast(solve->solver->group, &in_time, sizeof in_time);
    return in_time;
}

Status solve_advance(Solve *solve, double seconds, Error *err)
{
    double deadline = seconds_now() + seconds;
    Status status;

    do
        status = solve_step(solve, deadline - seconds_now(), err);
    while (status == STATUS_OK && turn_goes_on(solve, deadline));
    return status;
}

bool solve_done(const Solve *solve)
{
    return solve->phase == SOLVE_DONE;
}

bool solve_waiting(const Solve *solve)
{
    return solve->waiting;
}

void solve_stop(Solve *solve, StopReason reason)
{
    if (solve->phase == SOLVE_SETS)
        sets_interrupt(solve, reason);
    else if (solve->phase != SOLVE_DONE)
        solve_interrupt(solve, reason);
}

const SolveReport *solve_report(Solve *solve)
{
    SolveReport *report = &solve->report;

    report->batch_width = solve->goal.widest_batch;
    report->iterations = 0;
    report->relative_residual = report->backward_error = report->error_estimate = 0;
    for (const ColumnReport *c = report->columns; c && c < report->columns + report->column_count; c++) {
        report->iterations = c->iterations > report->iterations ? c->iterations : report->iterations;
        report->relative_residual = fmax(report->relative_residual, c->relative_residual);
        report->backward_error = fmax(report->backward_error, c->backward_error);
        report->error_estimate = fmax(report->error_estimate, c->error_estimate);
    }
    return report;
}

Status solve_finish(Solve *solve, Error *err)
{
    const SolveReport *report = solve_report(solve);

    if (report->converged)
        return STATUS_OK;
    if (report->reason == STOP_CANCELLED || report->reason == STOP_DEADLINE)
        return fail(err, report->reason == STOP_CANCELLED ? STATUS_CANCELLED : STATUS_DEADLINE, "%s", report->message);
    return fail(err, STATUS_NOT_SOLVED, "%s", report->message);
}

void solve_destroy(Solve *solve)
{
    if (!solve)
        return;
    if (solve->setup) {
        batch_abandon(&solve->setup->batch, &solve->goal);
        setup_release(&solve->solver->setups, solve->setup, true);
    }
    augmented_solve_end(solve);
    sets_destroy(solve->sets);
    holdings_release(solve->solver->group->device, &solve->holdings);
    system_release(solve->system);
    matrix_release(solve->matrix);
    solver_destroy(solve->solver);
    host_free(solve);
}
