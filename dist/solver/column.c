/* The passes of one round: starting them, verifying them, and deciding whether another follows. */
#include "dist/solver/column.h"

#include "dist/krylov/pass.h"

#include <math.h>

enum {
    STRIKE_LIMIT = 3
};

void column_queue(Column *column, Round round)
{
    Goal *goal = column->goal;

    *column = (Column){.goal = goal, .next = goal->waiting, .history = column->history, .round = round};
    goal->waiting = column;
}

void column_observe(Column *column, const Coefficients *state)
{
    while (column->seen < state->iterations) {
        double norm = state->history[++column->seen % HISTORY_LENGTH] * column->scale;

        column->iterations++;
        history_add(column->history, norm / column->first * column->round.relative);
    }
}

static int64_t iterations_left(const Column *column)
{
    int64_t in_round = column->goal->round_limit - column->iterations;
    int64_t in_all = column->goal->total_limit - column->history->report->iterations;

    return in_round < in_all ? in_round : in_all;
}

static double target_of(const Column *column)
{
    return column->round.reduction * column->first;
}

/* Half the budget must reach the residual, since a check of the error may follow. Residuals often rise at first. */
static void set_pace(const Column *column, PassLimits *limits)
{
    double span = fmax(column->goal->plan->budget / 2.0, fmin(column->goal->plan->budget, 40));
    double grace = fmax(8, span / 5);

    limits->pace = pow(column->round.reduction, 1 / (span - grace));
    limits->ceiling = column->first * pow(limits->pace, (double)column->iterations - grace);
}

/* The residual is in place, and has this norm. */
static void start_pass(Column *column, const Krylov *k, Coefficients *state, double norm)
{
    const Goal *goal = column->goal;
    PassLimits limits = {.target = target_of(column),
                         .threshold = column->round.threshold,
                         .iterations = iterations_left(column),
                         .patience =
                             goal->impatient ? (int32_t)fmax(goal->plan->budget / 4.0, 25) : column->round.patience};

    if (column->round.paced)
        set_pace(column, &limits);
    column->scale = krylov_load_pass(k, state, norm, limits);
    column->seen = 0;
    if (goal->method->start)
        goal->method->start(k);
}

static Krylov ungated(const Krylov *k)
{
    Krylov view = *k;

    view.gate = NULL;
    return view;
}

/* Leaves in place what the method is to reduce, and returns its norm. NULL stands for an iterate of zero. The range of
 * a Hermitian matrix is orthogonal to its null space, so the method is given only that part of the residual. */
static double take_residual(const Column *column, const Krylov *k, const Vector *iterate)
{
    const System *system = column->goal->system;
    Vector r = krylov_range(k, RANGE_RESIDUAL);
    Krylov view = ungated(k);

    if (iterate)
        matrix_residual(system->a, iterate, &column->round.b, &r);
    else
        vector_copy(&r, &column->round.b);
    if (system_projects_residuals(system))
        krylov_project(&view, &r);
    if (system->weighting == WEIGHTS_IN_MATRIX)
        RUN_COLUMNS(k->group->device, r.type, scale_rows, r.layout->count, 1, NULL, .y = r.dense, .x = r.dense,
                    .factors = system->weights);
    return vector_weighted_norm(&r, k->weights);
}

void column_begin_round(Column *column, const Krylov *k, Coefficients *state)
{
    Vector iterate = krylov_domain(k, DOMAIN_ITERATE);
    bool guessed = column->round.guess.columns > 0;

    if (guessed)
        vector_copy(&iterate, &column->round.guess);
    else
        vector_fill(&iterate, (Number){0, 0});
    if (k->null_space) { /* projecting reads the factor `one` */
        *state = (Coefficients){.one = {1, 0}};
        device_upload(k->group->device, k->state, state, sizeof *state);
    }
    column->first = column->lowest = take_residual(column, k, guessed ? &iterate : NULL);
    start_pass(column, k, state, column->first);
}

static void add_correction(const Column *column, const Krylov *k, const Vector *iterate)
{
    const Goal *goal = column->goal;
    Vector d = krylov_domain(k, DOMAIN_CORRECTION);
    Krylov view = ungated(k);

    if (goal->method->finish)
        goal->method->finish(&view);
    vector_axpby(iterate, (Number){goal->system->sign * column->scale, 0}, &d, (Number){1, 0});
    krylov_project(&view, iterate);
}

/* The round's outcome after a pass that stopped for this reason and left a residual of this norm, or STOP_RUNNING for
 * another pass. A pass that gains too little is a strike, and a few in a row end the round. */
static StopReason judge(Column *column, StopReason stop, double norm)
{
    double ratio = norm / column->lowest;
    bool restart = stop == STOP_MAX_ITERATIONS;

    if (stop == STOP_CANCELLED || stop == STOP_DEADLINE)
        return stop;
    if (!isfinite(norm))
        return STOP_NOT_FINITE;
    if (norm <= target_of(column))
        return STOP_CONVERGED;
    if (stop_is_success(stop) || stop == STOP_STAGNATED || stop == STOP_DIVERGED)
        return stop;
    if (iterations_left(column) <= 0)
        return STOP_MAX_ITERATIONS;
    if (ratio <= (!restart ? 0.5 : column->goal->impatient ? 0.85 : 0.9999)) {
        column->strikes = 0;
        return STOP_RUNNING;
    }
    if (!restart && (stop != STOP_BREAKDOWN || column->seen == 0))
        return stop;
    if (++column->strikes < STRIKE_LIMIT)
        return STOP_RUNNING;
    return restart ? STOP_STAGNATED : stop;
}

static void keep_iterate(Column *column, const Vector *iterate)
{
    vector_copy(&column->round.x, iterate);
    column->moved = true;
}

bool column_end_pass(Column *column, const Krylov *k, Coefficients *state)
{
    const Method *method = column->goal->method;
    StopReason stop = (StopReason)state->stop;
    Vector iterate = krylov_domain(k, DOMAIN_ITERATE);

    add_correction(column, k, &iterate);
    /* Where rounding hides the residual, a pass of LU can still bring x closer. Only the next round can tell. */
    if (method->exact && column->seen > 0 && stop != STOP_NOT_FINITE) {
        keep_iterate(column, &iterate);
        column->lowest = state->residual * column->scale;
        column->outcome = STOP_CONVERGED;
        return false;
    }
    double norm = take_residual(column, k, &iterate);

    if (norm < column->lowest || (method->least_squares && isfinite(norm)))
        keep_iterate(column, &iterate);
    column->outcome = judge(column, stop, norm);
    column->lowest = fmin(column->lowest, norm);
    if (column->outcome != STOP_RUNNING)
        return false;
    start_pass(column, k, state, norm);
    return true;
}
