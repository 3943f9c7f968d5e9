/* The passes of one right-hand side: starting them, verifying them, and deciding what follows. */
#include "dist/solver/column.h"

#include "dist/solver/diagnosis.h"

#include <math.h>

enum {
    STRIKE_LIMIT = 3
};

typedef struct {
    double residual;
    double solvable; /* the norm of its part that a correction can remove */
    double normal;   /* |A'r|, for least squares */
} Measures;

void column_report_residual(Column *column, double residual)
{
    column->report->residual = residual;
    column->report->relative_residual = column->b_norm > 0 ? residual / column->b_norm : residual;
}

/* A full history drops every other point, and takes half as many from then on. The last place is for the end. */
static void record(Column *column)
{
    ColumnReport *report = column->report;

    if (report->history_count == HISTORY_LIMIT - 1) {
        int32_t kept = 0;

        column->history_stride *= 2;
        for (int32_t i = 0; i < report->history_count; i++)
            if (column->history[i].iteration % column->history_stride == 0)
                column->history[kept++] = column->history[i];
        report->history_count = kept;
    }
    if (report->iterations % column->history_stride == 0)
        column->history[report->history_count++] = (HistoryPoint){report->iterations, report->relative_residual};
}

void column_close_history(Column *column)
{
    ColumnReport *report = column->report;

    if (report->history_count > 0 && column->history[report->history_count - 1].iteration == report->iterations)
        report->history_count--;
    column->history[report->history_count++] = (HistoryPoint){report->iterations, report->relative_residual};
}

void column_observe(Column *column, const Coefficients *state)
{
    while (column->seen < state->iterations) {
        double estimate = hypot(state->history[++column->seen % HISTORY_LENGTH] * column->scale, column->gap);

        column->iterations++;
        column->report->iterations++;
        if (isfinite(estimate)) {
            column_report_residual(column, estimate);
            record(column);
        }
    }
}

static int64_t iterations_left(const Column *column)
{
    int64_t in_attempt = column->goal->attempt_limit - column->iterations;
    int64_t in_all = column->goal->total_limit - column->report->iterations;

    return in_attempt < in_all ? in_attempt : in_all;
}

/* A column may have this residual beside its gap, or, where the gap is too wide, stops at it. */
static double solvable_target(const Column *column)
{
    double share = column->gap < column->target ? column->gap / column->target : 0;

    return column->target * sqrt(1 - share * share);
}

/* Without a preconditioner, |A| is bounded from below, which is on the safe side whichever norm is meant. With one,
 * the method sees a matrix of norm about 1. A pass that ended too early makes the next one stricter. */
static double normal_threshold(const Column *column, const Krylov *k)
{
    const System *system = column->goal->system;
    double side = fmax(1, fmin((double)column->b.layout->size, (double)column->x.layout->size));
    double norm = k->precond == &none_preconditioner ? system->diagnosis.frobenius_norm / sqrt(side) : 1;

    return 0.5 * column->goal->rtol * norm * pow(0.01, fmin(column->passes, 3));
}

/* The residual is in place, and has this norm. Scaling it by a power of two keeps squares in range and rounds nothing.
 */
static void start_pass(Column *column, const Krylov *k, Coefficients *state, double norm, double tolerance)
{
    const Goal *goal = column->goal;
    Vector r = krylov_range(k, RANGE_RESIDUAL), d = krylov_domain(k, DOMAIN_CORRECTION);
    int64_t limit = k->shape.cycle > 0 ? k->shape.cycle : INT32_MAX;

    column->scale = norm > 0 ? ldexp(1, (int)fmax(ilogb(norm), -1000)) : 1;
    column->seen = 0;
    *state = (Coefficients){
        .max_iterations = (int32_t)(iterations_left(column) < limit ? iterations_left(column) : limit),
        .patience = goal->impatient ? goal->plan->budget / 4 : 0,
        .tolerance = fmax(tolerance, scalar_epsilon(r.type) * norm) / column->scale,
    };
    state->best = state->residual = state->history[0] = state->registers[REGISTER_NORM].re = norm / column->scale;
    state->registers[REGISTER_ONE].re = 1;
    state->registers[REGISTER_THRESHOLD].re = normal_threshold(column, k);
    device_upload(k->context->device, k->state, state, sizeof *state);
    vector_axpby(&r, (Number){1 / column->scale, 0}, &r, (Number){0, 0});
    vector_fill(&d, (Number){0, 0});
    if (goal->plan->method->start)
        goal->plan->method->start(k);
}

static Krylov ungated(const Krylov *k)
{
    Krylov view = *k;

    view.gate = NULL;
    return view;
}

/* The range of a Hermitian matrix is orthogonal to its null space, so the method is given only that part of r. */
static double keep_solvable_part(const Column *column, const Krylov *k, double residual)
{
    Vector r = krylov_range(k, RANGE_RESIDUAL);
    Krylov view = ungated(k);

    if (k->null_space && column->goal->system->diagnosis.hermitian && !column->goal->accepts_least_squares) {
        krylov_project(&view, &r);
        vector_norm(&r, &residual);
    }
    return residual;
}

void column_begin_attempt(Column *column, const Krylov *k, Coefficients *state)
{
    Vector r = krylov_range(k, RANGE_RESIDUAL), iterate = krylov_domain(k, DOMAIN_ITERATE);

    if (column->guess.columns > 0) {
        vector_copy(&iterate, &column->guess);
        matrix_residual(column->goal->system->a, &iterate, &column->b, &r);
    } else {
        vector_fill(&iterate, (Number){0, 0});
        vector_copy(&r, &column->b);
    }
    if (k->null_space) { /* projecting reads the constant registers */
        *state = (Coefficients){.registers[REGISTER_ONE].re = 1};
        device_upload(k->context->device, k->state, state, sizeof *state);
    }
    column->passes = column->strikes = 0;
    column->lowest = keep_solvable_part(column, k, column->first);
    column->lowest_normal = INFINITY;
    start_pass(column, k, state, column->lowest, solvable_target(column));
}

/* Adds the pass's correction to the iterate, and leaves the true residual in place. */
static Measures verify(const Column *column, const Krylov *k)
{
    const Goal *goal = column->goal;
    Vector r = krylov_range(k, RANGE_RESIDUAL), d = krylov_domain(k, DOMAIN_CORRECTION);
    Vector iterate = krylov_domain(k, DOMAIN_ITERATE);
    Krylov view = ungated(k);
    Measures m = {.normal = INFINITY};

    if (goal->plan->method->finish)
        goal->plan->method->finish(&view);
    vector_axpby(&iterate, (Number){goal->system->sign * column->scale, 0}, &d, (Number){1, 0});
    krylov_project(&view, &iterate);
    matrix_residual(goal->system->a, &iterate, &column->b, &r);
    vector_norm(&r, &m.residual);
    m.solvable = keep_solvable_part(column, k, m.residual);
    if (goal->plan->method->least_squares) {
        matrix_apply(k->adjoint, &r, &d);
        vector_norm(&d, &m.normal);
    }
    return m;
}

static bool is_least_squares(const Column *column, const Measures *m)
{
    double bound = column->goal->rtol * column->goal->system->diagnosis.frobenius_norm * m->residual;

    return isfinite(m->normal) && m->normal <= bound;
}

/* What to do after a pass that left the residual at `ratio` times the attempt's lowest. */
static StopReason judge_progress(Column *column, StopReason stop, double ratio, double residual)
{
    const Goal *goal = column->goal;
    bool restart = stop == STOP_MAX_ITERATIONS && !goal->plan->method->exact;
    bool misled = stop_is_success(stop) || stop == STOP_MAX_ITERATIONS;

    if (stop == STOP_STAGNATED || stop == STOP_DIVERGED)
        return stop;
    if (ratio <= (!restart ? 0.5 : goal->impatient ? 0.85 : 0.9999)) {
        column->strikes = 0;
        return STOP_RUNNING;
    }
    if (!misled && (stop != STOP_BREAKDOWN || column->seen == 0))
        return stop;
    /* A whole pass that brought nothing, far from the target, is not worth two more. */
    column->strikes += stop == STOP_CONVERGED && residual > 2 * column->target ? 2 : 1;
    if (column->strikes < STRIKE_LIMIT)
        return STOP_RUNNING;
    return misled ? STOP_STAGNATED : stop;
}

static StopReason judge(Column *column, StopReason stop, const Measures *m)
{
    const Goal *goal = column->goal;
    bool interrupted = stop == STOP_CANCELLED || stop == STOP_DEADLINE;
    bool refine = goal->plan->method->exact && column->passes == 1 && !interrupted && iterations_left(column) > 0
                  && m->residual > scalar_epsilon(column->b.type) * column->b_norm;
    double ratio = m->solvable / column->lowest;

    if (column->best <= column->target)
        return refine ? STOP_RUNNING : STOP_CONVERGED;
    if (interrupted)
        return stop;
    if (!isfinite(m->residual))
        return STOP_NOT_FINITE;
    if (column->gap > column->target && m->solvable <= column->target)
        return STOP_INCONSISTENT;
    if (is_least_squares(column, m) && (goal->accepts_least_squares || stop == STOP_LEAST_SQUARES))
        return goal->accepts_least_squares ? STOP_LEAST_SQUARES : STOP_INCONSISTENT;
    if (iterations_left(column) <= 0)
        return STOP_MAX_ITERATIONS;
    if (isfinite(m->normal))
        ratio = fmin(ratio, m->normal / column->lowest_normal);
    return judge_progress(column, stop, ratio, m->residual);
}

bool column_end_pass(Column *column, const Krylov *k, Coefficients *state)
{
    StopReason stop = (StopReason)state->stop;
    Vector iterate = krylov_domain(k, DOMAIN_ITERATE);
    Measures m = verify(column, k);
    double tolerance = solvable_target(column);

    column->passes++;
    if (m.residual < column->best || (column->goal->accepts_least_squares && is_least_squares(column, &m))) {
        vector_copy(&column->x, &iterate);
        column->best = m.residual;
        column->gave_best = true;
    }
    column->outcome = judge(column, stop, &m);
    column->lowest = fmin(column->lowest, m.solvable);
    column->lowest_normal = fmin(column->lowest_normal, m.normal);
    if (column->outcome != STOP_RUNNING)
        return false;
    /* The method's own residual has drifted from the true one: aim a little lower, but not far into the noise. */
    if (stop == STOP_CONVERGED)
        tolerance = fmax(0.7 * tolerance, 1e-3 * m.solvable);
    start_pass(column, k, state, m.solvable, tolerance);
    return true;
}
