/* When a column stops. Each function returns whether it goes on. */
#ifndef KERNELS_STEPS_RECURRENCES_STOPPING_H
#define KERNELS_STEPS_RECURRENCES_STOPPING_H

#include "kernels/coefficients.h"
#include "kernels/steps/recurrences/numbers.h"

STEP bool require(Coefficients *c, Number value, bool holds, StopReason otherwise)
{
    if (!(number_magnitude(value) < INFINITY))
        c->stop = STOP_NOT_FINITE;
    else if (!holds)
        c->stop = otherwise;
    return !c->stop;
}

STEP bool require_positive(Coefficients *c, Number value, StopReason otherwise)
{
    return require(c, value, value.re > 0, otherwise);
}

STEP bool require_nonzero(Coefficients *c, Number value)
{
    return require(c, value, value.re != 0 || value.im != 0, STOP_BREAKDOWN);
}

/* Counts an iteration that has left a residual of this norm, which was near 1 at the start of the pass. */
STEP bool end_iteration(Coefficients *c, double norm)
{
    c->iterations++;
    c->residual = norm;
    c->ceiling *= c->pace;
    c->history[c->iterations % HISTORY_LENGTH] = norm;
    if (norm < 0.9 * c->best) {
        c->best = norm;
        c->improved_at = c->iterations;
    }
    if (!(norm < INFINITY))
        c->stop = STOP_NOT_FINITE;
    else if (norm <= c->tolerance)
        c->stop = STOP_CONVERGED;
    else if (c->iterations >= c->max_iterations)
        c->stop = STOP_MAX_ITERATIONS;
    else if (norm > 1e10)
        c->stop = STOP_DIVERGED;
    else if ((c->patience && c->iterations - c->improved_at >= c->patience) || (c->pace > 0 && c->best > c->ceiling))
        c->stop = STOP_STAGNATED;
    return !c->stop;
}

/* The recurrence that follows |r|^2 where a method has nothing else to do. */
STEP void test_residual(Coefficients *c)
{
    end_iteration(c, root_of(c->sums[0]));
}

#endif
