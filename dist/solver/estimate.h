/* Estimates the error in x. A small residual can hide a large error, so an estimate is trusted only on these grounds:
 *
 *   - The diagonal dominates every row, which bounds the inverse.
 *   - The preconditioner is LU, or multigrid that has converged quickly. Its correction is then close to the error.
 *   - A round has solved for the error itself, to a residual far below the rounding of x. Only a matrix that is
 * singular to working precision could hide an error from that. */
#ifndef DIST_SOLVER_ESTIMATE_H
#define DIST_SOLVER_ESTIMATE_H

#include "dist/solver/rule.h"

/* Collective. Sets the error in *standing, for an x whose residual is in answer->residual. `checked` is the relative
 * size of the correction that a completed check has just made, or NaN. */
void estimate_error(const Judge *judge, const Answer *answer, const Vector *x, double checked, Standing *standing);

/* Local. Whether the attempt's preconditioner has earned trust. */
bool preconditioner_is_reliable(const Judge *judge, const Answer *answer);

/* Local. The decades over which convergence must be quick. */
double decades_to_observe(ScalarType type);

/* Local. The largest row over the smallest, times the same for columns unless the preconditioner evens those out. */
double spread_seen_by_lsqr(const Goal *goal);

/* Local. Whether that spread leaves LSQR enough digits. */
bool lsqr_is_reliable(const Goal *goal);

#endif
