/* What the callers of a method share: its vectors, the start of a pass, and the host's looks at how far it has got. */
#ifndef DIST_KRYLOV_PASS_H
#define DIST_KRYLOV_PASS_H

#include "dist/krylov/krylov.h"

/* Local. Points `k` at a matrix, and fits it to the method. `restart` is 0 to take that from the parameters. */
void krylov_configure(Krylov *k, const Method *method, const Matrix *a, Parameters parameters, int32_t restart);

/* Local. Gives a configured `k` the vectors and coefficients for `capacity` columns, which `holdings` keeps. */
void krylov_allocate(Work *work, Holdings *holdings, Krylov *k, int32_t capacity);

/* When a pass stops. */
typedef struct {
    double target;    /* the norm of the residual to reach */
    double threshold; /* least squares: or where |A'r| <= threshold |r| */
    int64_t iterations;
    int32_t patience; /* if not 0: or after so many iterations without progress */
    double ceiling,
        pace; /* if pace is not 0: or where it is behind the ceiling, which falls by that factor each time */
} PassLimits;

/* Local, on a view of one column whose residual is in place and has this norm. Readies all but the method's own start.
 * `state` is the host's copy of its coefficients. Returns the scale: the pass solves for d / scale. */
double krylov_load_pass(const Krylov *k, Coefficients *state, double norm, PassLimits limits);

/* Collective. Waits for the device, and gives every rank the coefficients of each column. */
void krylov_look(const Krylov *k, Coefficients *states);

#endif
