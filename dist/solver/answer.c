/* The rule that says when x is right, and the rounds that lead there. */
#include "dist/solver/answer.h"

#include "dist/ops/diagnosis.h"
#include "dist/solver/estimate.h"

#include <math.h>

enum {
    ROUND_LIMIT = 30
};

/* A check is a round that solves for the error in x. It must bring the residual down to this fraction of what rounding
 * x leaves. The error that it can miss is then about this fraction of x, even at a condition number of 1 / epsilon. */
static double check_depth(ScalarType type)
{
    return scalar_is_single(type) ? 1e-3 : 1e-5;
}

Judge judge_create(Work *work, const System *system, const Krylov *krylov, bool strong)
{
    Judge judge = {.gauge = gauge_create(work, system->a, system->weights), .krylov = krylov, .strong = strong};

    judge.scratch = vector_temporary(work, system->a->pattern->column_layout, system->a->type, 1);
    return judge;
}

static const System *system_of(const Answer *answer)
{
    return answer->column.goal->system;
}

static bool is_interruption(StopReason reason)
{
    return reason == STOP_CANCELLED || reason == STOP_DEADLINE;
}

static bool is_out_of_iterations(const Answer *answer)
{
    return answer->history.report->iterations >= answer->column.goal->total_limit;
}

/* The residual that would pass, over this one. It is 1 or more if this one passes. */
static double shortfall(const Answer *answer, Norms residual)
{
    const Rule *rule = answer->rule;
    double relative = fmin(answer->b_norms.sent / residual.sent, answer->b_norms.scaled / residual.scaled);

    return residual.sent == 0 ? INFINITY : fmax(rule->rtol * relative, rule->atol / residual.sent);
}

bool answer_passes(const Answer *answer)
{
    return shortfall(answer, answer->best.quality.residual) >= 1;
}

bool answer_is_inconsistent(const Answer *answer)
{
    return answer->gap > fmax(answer->rule->rtol * answer->b_norms.sent, answer->rule->atol);
}

static bool is_near_floor(const Quality *quality, double factor)
{
    return quality->residual.scaled <= factor * quality->rounding.scaled;
}

bool answer_at_floor(const Answer *answer)
{
    const Quality *quality = &answer->best.quality;

    return quality->residual.scaled < 0.1 * answer->b_norms.scaled && is_near_floor(quality, 4);
}

/* The least-squares test, |A'r| / (rtol |A| |r|), which passes at 1 or less. It is the worse of two: for A as sent, and
 * for A with each column divided by its 1-norm, whose Frobenius norm is about `evened`. */
static double normal_ratio(const Judge *judge, const Answer *answer, double residual)
{
    const System *system = system_of(answer);
    const Pattern *pattern = system->a->pattern;
    double evened = (double)pattern->column_layout->size / sqrt(fmax(1, (double)pattern->entries));

    matrix_apply(system->adjoint, &answer->residual, &judge->scratch);

    double sent = vector_weighted_norm(&judge->scratch, NULL);
    double scaled = answer->rule->plain ? 0 : vector_weighted_norm(&judge->scratch, system->inverse_units);

    return sent == 0 ? 0 : fmax(sent / system->sent.frobenius_norm, scaled / evened) / residual / answer->rule->rtol;
}

/* Leaves the residual of x in answer->residual, less any part that no correction can remove. */
static Standing measure(Work *work, Judge *judge, const Answer *answer, const Vector *x, double checked)
{
    const System *system = system_of(answer);
    /* Where b was made as A times a vector, a plain residual repeats its rounding, and hides the error that causes. */
    bool exact = answer->rule->error_limit > 0 || answer->refining || system->least_squares
                 || answer->column.goal->method->exact;
    Standing s = {.normal_ratio = INFINITY};

    s.quality = gauge_residual(work, &judge->gauge, &answer->b, answer->b_norms, x, &answer->residual, exact);
    s.solvable = s.quality.residual.sent;
    if (!work_ok(work))
        return s;
    if (system_projects_residuals(system)) {
        vector_project(&answer->residual, &system->hints.null_space);

        Norms part = gauge_measure(&judge->gauge, answer->b_norms, &answer->residual).residual;

        s.solvable = part.sent;
        s.quality.residual.scaled = answer->rule->plain ? s.quality.residual.sent : part.scaled;
    }
    if (system->least_squares)
        s.normal_ratio = normal_ratio(judge, answer, s.solvable);
    /* A residual that is simply too large says by itself what is to be done. */
    bool unfinished = !answer->refining && !answer->column.goal->method->exact
                      && shortfall(answer, s.quality.residual) < 1 && !is_near_floor(&s.quality, 1e3);

    estimate_error(unfinished ? &(Judge){0} : judge, answer, x, checked, &s);
    return s;
}

static bool error_is_small(const Answer *answer)
{
    return answer->best.trusted && answer->best.error <= answer->rule->error_limit;
}

/* The success that x has earned, or STOP_RUNNING. `stalled` says that another round would not lower the residual. */
static StopReason verdict(const Answer *answer, bool stalled)
{
    const Rule *rule = answer->rule;
    const Quality *q = &answer->best.quality;
    bool residual_decides = rule->error_limit == 0;

    if (q->residual.sent <= rule->atol || (answer_passes(answer) && (residual_decides || error_is_small(answer))))
        return STOP_CONVERGED;
    if (residual_decides) {
        bool exact = system_of(answer)->least_squares && answer->best.trusted && answer->best.error <= rule->rtol;

        return exact || answer->best.normal_ratio <= 1 ? STOP_LEAST_SQUARES : STOP_RUNNING;
    }
    if (!error_is_small(answer) || answer_is_inconsistent(answer))
        return STOP_RUNNING;
    if (system_of(answer)->least_squares)
        return STOP_LEAST_SQUARES;
    if (is_near_floor(q, 2) && q->residual.sent <= 2 * q->rounding.sent)
        return STOP_ROUNDING_LIMIT;
    return stalled && is_near_floor(q, 100) ? STOP_ROUNDING_LIMIT : STOP_RUNNING;
}

StopReason answer_verdict_of_square(const Rule *rule, Norms b, Standing standing)
{
    static const System square = {.least_squares = false};
    Goal goal = {.system = &square};

    return verdict(&(Answer){.rule = rule, .column = {.goal = &goal}, .b_norms = b, .best = standing}, false);
}

/* The length of b's part in the null space of a Hermitian matrix, unless rounding explains it. */
static double find_gap(const Answer *answer)
{
    const Vector *basis = &system_of(answer)->hints.null_space;
    double gap = 0;

    for (int32_t i = 0; i < basis->columns; i++) {
        Vector direction = vector_columns(basis, i, 1);
        Number product;

        vector_dot(&direction, &answer->b, &product);
        gap = hypot(gap, hypot(product.re, product.im));
    }
    return gap > 10 * scalar_epsilon(answer->b.type) * answer->b_norms.sent ? gap : 0;
}

void answer_begin(Work *work, Judge *judge, Answer *answer)
{
    const System *system = system_of(answer);
    double epsilon = scalar_epsilon(answer->b.type);
    Norms *b = &answer->b_norms;

    b->sent = answer->history.b_norm = vector_weighted_norm(&answer->b, NULL);
    b->scaled = system->weights ? vector_weighted_norm(&answer->b, system->weights) : b->sent;
    answer->gap = system_projects_residuals(system) ? find_gap(answer) : 0;
    answer->start = (Standing){.quality = {.residual = *b,
                                           .rounding = {epsilon * b->sent, epsilon * b->scaled},
                                           .backward_error = b->sent > 0},
                               .solvable = b->sent,
                               .normal_ratio = INFINITY,
                               .error = b->sent > 0};
    if (b->sent == 0)
        vector_fill(&answer->x, (Number){0, 0});
    else if (judge)
        answer->start = measure(work, judge, answer, &answer->x, NAN);
    answer->best = answer->start;
    history_set_residual(&answer->history, fmin(answer->best.quality.residual.sent, DBL_MAX));
    history_close(&answer->history);
    if (isfinite(b->sent))
        answer->history.report->reason = verdict(answer, false);
}

/* Least squares: a round ends where |A'r| / |r| falls below this, which is a tolerance times |A|. Without a
 * preconditioner |A| is a lower bound on the 2-norm, which errs on the safe side. With one, the method sees a matrix of
 * norm about 1. A check goes further the more the rows and columns differ in size, so that the lightest still counts.
 */
static double normal_threshold(const Answer *answer)
{
    const Goal *goal = answer->column.goal;
    double side = fmax(1, fmin((double)answer->b.layout->size, (double)answer->x.layout->size));
    double norm = goal->plan->precond == &none_preconditioner ? goal->system->diagnosis.frobenius_norm / sqrt(side) : 1;

    if (answer->checking)
        return norm * scalar_epsilon(answer->b.type) * fmin(16, 1e3 / spread_seen_by_lsqr(goal));
    return 0.5 * answer->rule->rtol * norm * pow(0.01, fmin(answer->rounds, 3));
}

static void queue_round(Answer *answer, double reduction)
{
    const Standing *from = answer->refining ? &answer->best : &answer->start;
    Round round = {.b = answer->refining ? answer->residual : answer->b, .x = answer->trial};

    if (!answer->refining)
        round.guess = answer->guess;
    round.reduction = reduction;
    round.paced = !answer->refining && answer->column.goal->plan->paced;
    round.threshold = normal_threshold(answer);
    round.relative = from->quality.residual.scaled / answer->b_norms.scaled;
    /* On a singular matrix a check never converges, so it ends once it stops making progress. */
    if (answer->checking && answer->iterations > 10 && !system_of(answer)->least_squares)
        round.patience = (int32_t)fmin(2 * (double)answer->iterations + 200, INT32_MAX);
    column_queue(&answer->column, round);
}

/* The reduction that brings the residual of x to `depth` times what rounding x leaves. LSQR runs without the rows'
 * weights, so it must go as far as the lightest row needs. */
static double reduction_to_floor(const Answer *answer, double depth)
{
    const Quality *q = &answer->best.quality;
    const System *system = system_of(answer);

    if (system->least_squares)
        return depth * q->rounding.scaled * system->sent.smallest_row / system->row_size / q->residual.sent;
    return depth * q->rounding.scaled / q->residual.scaled;
}

static void queue_check(Answer *answer)
{
    answer->refining = answer->checking = true;
    queue_round(answer, fmin(reduction_to_floor(answer, check_depth(answer->b.type)), 0.01));
}

static double solvable_shortfall(const Answer *answer, const Standing *standing)
{
    Norms residual = standing->quality.residual;

    if (answer_is_inconsistent(answer))
        residual = (Norms){standing->solvable, answer->rule->plain ? standing->solvable : residual.scaled};
    return shortfall(answer, residual);
}

void answer_reset_attempt(Answer *answer)
{
    answer->outcome = STOP_RUNNING;
    answer->iterations = answer->rounds = 0;
    answer->decades = 0;
    answer->lowest = answer->start.quality.residual.sent;
    answer->change = INFINITY;
    answer->refining = answer->checking = answer->gentle = answer->gave_best = false;
}

/* A guess that passes, or nearly, is still improved, so that there is a rate of convergence to go by. */
void answer_begin_attempt(Answer *answer)
{
    double reduction = fmin(solvable_shortfall(answer, &answer->start), 0.5);

    if (answer->rule->error_limit > 0 && !strongly_dominant(&system_of(answer)->sent))
        reduction = fmin(reduction, 0.5 * pow(10, -decades_to_observe(answer->b.type)));
    queue_round(answer, reduction);
}

/* Whether the round's x replaces the best one. A corrected x does, unless its residual is much worse. The first x of a
 * new attempt does if its residual is lower or passes, or if its error is known to be moderate: rounding can keep the
 * residual of a good x high. */
static bool is_improvement(const Answer *answer, const Standing *trial)
{
    double now = trial->quality.residual.scaled, before = answer->best.quality.residual.scaled;

    if (!isfinite(now))
        return false;
    if (system_of(answer)->least_squares)
        return answer->refining || stop_is_success(answer->column.outcome) || trial->solvable < answer->best.solvable;
    if (answer->refining)
        return now <= fmax(10 * before, answer->rule->rtol * answer->b_norms.scaled)
               || (trial->trusted && trial->error < answer->best.error);
    return now < before || shortfall(answer, trial->quality.residual) >= 1 || (trial->trusted && trial->error < 0.5);
}

static void adopt_trial(Answer *answer, const Standing *trial)
{
    vector_copy(&answer->x, &answer->trial);
    answer->best = *trial;
    answer->gave_best = true;
    answer->factored = answer->column.goal->plan->method->exact;
}

/* Whether a check went deep enough for its correction to count as the error. A least-squares residual does not fall to
 * zero, so there LSQR's own test is trusted, unless the rows or columns differ too much in size. */
static bool check_is_complete(const Answer *answer)
{
    const Column *column = &answer->column;

    if (!answer->checking || !stop_is_success(column->outcome))
        return false;
    if (system_of(answer)->least_squares)
        return lsqr_is_reliable(column->goal);
    return column->lowest <= 10 * column->round.reduction * column->first;
}

/* Returns whether x has changed, and by how much in *change. */
static bool take_round(Work *work, Judge *judge, Answer *answer, double *change)
{
    const Column *column = &answer->column;

    answer->rounds++;
    answer->iterations += column->iterations;
    if (column->lowest < column->first)
        answer->decades += fmin(log10(column->first / column->lowest), 16);
    if (!column->moved)
        return false;
    if (answer->refining) {
        *change = relative_size(&answer->trial, &answer->x, answer->rule->units);
        vector_axpby(&answer->trial, (Number){1, 0}, &answer->x, (Number){1, 0});
    }
    Standing trial = measure(work, judge, answer, &answer->trial, check_is_complete(answer) ? *change : NAN);

    answer->lowest = fmin(answer->lowest, trial.quality.residual.sent);
    if (!work_ok(work) || !is_improvement(answer, &trial))
        return false;
    if (answer->checking && !trial.trusted)
        trial.error = fmax(trial.error, *change);
    adopt_trial(answer, &trial);
    return true;
}

/* Whether the round has ended as it should, or only because rounding hid its progress. */
static bool round_went_well(const Answer *answer)
{
    const Column *column = &answer->column;

    if (stop_is_success(column->outcome))
        return true;
    if (column->outcome != STOP_STAGNATED)
        return false;
    return answer->refining ? column->lowest < 0.01 * column->first : is_near_floor(&answer->best.quality, 1e3);
}

/* Queues the next round. A trusted preconditioner's estimate of the error says how far that must go. With any other,
 * the round is a check. */
static void queue_refinement(const Judge *judge, Answer *answer)
{
    const Standing *best = &answer->best;
    double reduction = fmin(0.5 * solvable_shortfall(answer, best), 0.5), limit = answer->rule->error_limit;
    bool wants_error = limit > 0 && !error_is_small(answer) && !answer_is_inconsistent(answer);

    if (wants_error && !preconditioner_is_reliable(judge, answer)) {
        queue_check(answer);
        return;
    }
    answer->refining = true;
    answer->checking = false;
    queue_round(answer, wants_error && best->trusted ? fmin(reduction, 0.3 * limit / best->error) : reduction);
}

static bool has_progressed(const Answer *answer, const Standing *before, double change)
{
    const Standing *now = &answer->best;

    if (answer->rule->error_limit > 0 && !error_is_small(answer))
        return (!answer->checking && !now->trusted) || change <= 0.5 * answer->change
               || (now->trusted && now->error <= 0.7 * before->error)
               || now->quality.residual.scaled <= 0.1 * before->quality.residual.scaled;
    return now->quality.residual.scaled <= 0.9 * before->quality.residual.scaled
           || now->solvable <= 0.9 * before->solvable || now->normal_ratio < 0.9 * before->normal_ratio;
}

/* LU is expected to reach the level of rounding, and one more round does so cheaply. */
static bool deserves_polish(const Answer *answer)
{
    return answer->column.goal->method->exact && answer->rounds == 1 && answer->gave_best
           && !is_near_floor(&answer->best.quality, 50);
}

static StopReason failure_of(const Answer *answer)
{
    StopReason outcome = answer->column.outcome;

    if (is_interruption(outcome))
        return outcome;
    if (outcome == STOP_LEAST_SQUARES && !system_of(answer)->least_squares && !answer_passes(answer))
        return STOP_INCONSISTENT;
    if (is_out_of_iterations(answer))
        return STOP_MAX_ITERATIONS;
    return stop_is_success(outcome) ? STOP_STAGNATED : outcome;
}

/* A singular matrix fails every check, but its residual can still reach the level of rounding. */
static void queue_gentle_round(Work *work, Judge *judge, Answer *answer)
{
    measure(work, judge, answer, &answer->x, NAN);
    answer->gentle = true;
    answer->checking = false;
    queue_round(answer, reduction_to_floor(answer, 2));
}

void answer_end_round(Work *work, Judge *judge, Answer *answer)
{
    Standing before = answer->refining ? answer->best : answer->start;
    double change = INFINITY;
    bool moved = take_round(work, judge, answer, &change);
    bool may_go_on = !is_interruption(answer->column.outcome) && !is_out_of_iterations(answer)
                     && answer->rounds < ROUND_LIMIT && !answer->gentle && failure_of(answer) != STOP_INCONSISTENT;
    bool goes_on = may_go_on && moved && round_went_well(answer) && has_progressed(answer, &before, change);

    answer->change = answer->refining ? change : INFINITY;
    answer->outcome = verdict(answer, !goes_on);
    if (answer_is_inconsistent(answer) && solvable_shortfall(answer, &answer->best) >= 1)
        answer->outcome = STOP_INCONSISTENT;
    if (!work_ok(work) || (answer->outcome != STOP_RUNNING && !(may_go_on && moved && deserves_polish(answer))))
        return;
    if (goes_on || answer->outcome != STOP_RUNNING) {
        answer->outcome = STOP_RUNNING;
        queue_refinement(judge, answer);
    } else if (may_go_on && answer->checking && !answer_at_floor(answer) && !system_of(answer)->least_squares
               && answer->column.outcome != STOP_MAX_ITERATIONS) {
        queue_gentle_round(work, judge, answer);
    } else {
        answer->outcome = failure_of(answer);
    }
}

void answer_offer(Work *work, Judge *judge, Answer *answer, double error, bool trusted)
{
    Standing trial = measure(work, judge, answer, &answer->trial, NAN);

    trial.error = fmax(error, scalar_epsilon(answer->b.type) / 2);
    trial.trusted = trusted;
    answer->lowest = fmin(answer->lowest, trial.solvable);
    if (work_ok(work) && isfinite(trial.solvable) && (trusted || trial.solvable < answer->best.solvable))
        adopt_trial(answer, &trial);
    answer->outcome = trusted ? verdict(answer, true) : STOP_RUNNING;
    if (answer->outcome == STOP_RUNNING)
        answer->outcome = STOP_STAGNATED;
}

StopReason answer_settle(Answer *answer, bool tried_everything)
{
    const System *system = system_of(answer);
    Standing *best = &answer->best;
    double limit = answer->rule->error_limit;
    bool known_singular = system->hints.null_space.columns > 0 && !system_projects_residuals(system);
    bool stable = !system->least_squares || answer->factored || row_spread(&system->sent) < 1e3;
    StopReason success = answer_passes(answer) ? STOP_CONVERGED : STOP_LEAST_SQUARES;

    if (limit == 0 || !stable || !(answer_passes(answer) || best->normal_ratio <= 1))
        return STOP_RUNNING;
    /* No check is possible, so the estimate must do, with a margin. */
    if ((is_out_of_iterations(answer) || known_singular) && 10 * best->error <= limit)
        return success;
    if (!answer_at_floor(answer) && !(tried_everything && !is_out_of_iterations(answer)))
        return STOP_RUNNING;
    answer->doubtful = true;
    best->error = best->error > limit ? best->error : 1;
    return success;
}
