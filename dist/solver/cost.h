/* Predicts what a way of solving costs, in seconds on a typical GPU or core. It reads counts and never a clock, so that
 * the same input always gets the same choice. Only the ratios matter. */
#ifndef DIST_SOLVER_COST_H
#define DIST_SOLVER_COST_H

#include "dist/precond/precond.h"

typedef struct {
    double set_up;
    double step; /* one iteration, or one solve with factors */
} Cost;

/* Collective. `diagnosis` has the estimate of the separator. The set-up is infinite if the factors are far beyond the
 * memory.
 */
Cost cost_of_factors(const Matrix *a, const Diagnosis *diagnosis);

/* Local. */
Cost cost_of_iterating(const Matrix *a, const Method *method, const PrecondType *precond);

#endif
