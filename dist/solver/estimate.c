/* Estimates the error in x. */
#include "dist/solver/estimate.h"

#include "dist/ops/diagnosis.h"

#include <math.h>

static const double QUICK_ITERATIONS = 5; /* for a decade */

double decades_to_observe(ScalarType type)
{
    return scalar_is_single(type) ? 3.5 : 6;
}

/* The condition number of the preconditioned matrix that would explain the attempt's rate, by the bound for CG. */
static double apparent_condition(const Answer *answer)
{
    double root = 2 * (double)answer->iterations / (M_LN2 + M_LN10 * answer->decades);

    return fmax(1, root * root);
}

bool preconditioner_is_reliable(const Judge *judge, const Answer *answer)
{
    bool quick = answer->decades >= decades_to_observe(answer->b.type)
                 && (double)answer->iterations <= QUICK_ITERATIONS * answer->decades;

    return judge->strong && (quick || answer->column.goal->method->exact);
}

double spread_seen_by_lsqr(const Goal *goal)
{
    const System *system = goal->system;
    bool evened = goal->plan->precond != &none_preconditioner;

    return row_spread(&system->sent) * (evened ? 1 : fmax(1, system->column_spread));
}

/* In a wide matrix, rounding also moves x within the null space, where no residual shows it. */
bool lsqr_is_reliable(const Goal *goal)
{
    const Matrix *a = goal->system->a;

    if (a->pattern->row_layout->size < a->pattern->column_layout->size)
        return row_spread(&goal->system->sent) * scalar_epsilon(a->type) < 0.1 * default_error_limit(a->type);
    return spread_seen_by_lsqr(goal) * scalar_epsilon(a->type) < 100 * default_error_limit(a->type);
}

/* Varah's bound: no entry of the error exceeds the largest |r| / (|a_ii| - the sum of the row's other |a_ij|). */
static double dominance_bound(const System *system, const Vector *x, const Quality *quality)
{
    const Diagnosis *d = &system->sent;
    double margin = (1 - d->dominance) / (1 + d->dominance), norm;

    if (!d->square || d->zero_diagonals > 0 || !system->weights || margin < 100 * scalar_epsilon(x->type))
        return INFINITY;
    double bound = quality->largest_scaled / system->row_size / margin / largest_entry(x);

    vector_norm(x, &norm);
    return fmax(bound, quality->residual.scaled / system->row_size / margin / norm);
}

/* The size of M^-1 r beside x. */
static double preview(const Judge *judge, const Answer *answer, const Vector *x)
{
    const System *system = answer->column.goal->system;
    const Krylov *k = judge->krylov;
    Vector r = answer->residual, z = judge->scratch;

    if (system->weighting == WEIGHTS_IN_MATRIX) {
        r.dense.data = judge->gauge.bound; /* which has served its turn */
        RUN_COLUMNS(k->group->device, r.type, scale_rows, r.layout->count, 1, NULL, .y = r.dense,
                    .x = answer->residual.dense, .factors = system->weights);
    }
    k->precond.apply(k->precond.state, &r, &z);
    if (k->null_space)
        vector_project(&z, k->null_space);
    return relative_size(&z, x, answer->rule->units);
}

/* From norms alone. |A||x| over |b| is a lower bound on the condition number. */
static double rough_estimate(const Answer *answer, const Standing *standing)
{
    const Quality *q = &standing->quality;
    double b = answer->b_norms.scaled, condition = q->rounding.scaled / scalar_epsilon(answer->b.type) / b;
    double residual = fmin(q->residual.scaled / b, standing->normal_ratio * answer->rule->rtol);

    return residual * fmax(condition, apparent_condition(answer));
}

static void trust(Standing *standing, double error)
{
    standing->error = standing->trusted ? fmin(standing->error, error) : error;
    standing->trusted = true;
}

static void estimate_by_preconditioner(const Judge *judge, const Answer *answer, const Vector *x, Standing *standing)
{
    bool exact = answer->column.goal->method->exact;
    double error = preview(judge, answer, x) * (exact ? 2 : 5 * apparent_condition(answer));

    if (preconditioner_is_reliable(judge, answer))
        trust(standing, error);
    else if (!standing->trusted)
        standing->error = error;
}

void estimate_error(const Judge *judge, const Answer *answer, const Vector *x, double checked, Standing *standing)
{
    const Goal *goal = answer->column.goal;
    const Rule *rule = answer->rule;
    double epsilon = scalar_epsilon(x->type), bound = dominance_bound(goal->system, x, &standing->quality);
    bool previews =
        judge->krylov && !rule->plain && !goal->method->least_squares && goal->plan->precond != &none_preconditioner;

    standing->error = rough_estimate(answer, standing);
    standing->trusted = false;
    if (standing->quality.largest_scaled == 0)
        trust(standing, 0);
    if (bound <= rule->error_limit)
        trust(standing, bound);
    if (!isnan(checked))
        trust(standing, checked);
    if (previews && !(standing->trusted && standing->error <= rule->error_limit))
        estimate_by_preconditioner(judge, answer, x, standing);
    standing->error = fmax(fmin(standing->error, bound), epsilon / 2);
}
