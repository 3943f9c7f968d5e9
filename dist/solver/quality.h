/* Measures how good a solution is. All of it is collective, and takes one column at a time. */
#ifndef DIST_SOLVER_QUALITY_H
#define DIST_SOLVER_QUALITY_H

#include "dist/linear/matrix.h"

/* The 2-norm of a vector of b's length: as it is, and with each equation divided by its size. */
typedef struct {
    double sent, scaled;
} Norms;

typedef struct {
    Norms residual;
    Norms rounding;        /* what rounding x alone can leave: epsilon times the norms of |A||x| + |b| */
    double backward_error; /* the largest |r| / (|A||x| + |b|) of any row */
    double largest_scaled; /* the largest entry of the scaled residual */
} Quality;

/* A matrix, and what taking its residuals needs, each made on first use. It lasts as long as the Work. */
typedef struct {
    const Matrix *a;
    const void *weights;
    void *bound;
    Matrix magnitudes; /* |A|; a view that owns nothing */
    Vector sizes;      /* |x| */
    Rows rows;
    void *x, *chunks;
} Gauge;

/* Local. `weights` divides each equation by its size, and may be NULL. */
Gauge gauge_create(Work *work, const Matrix *a, const void *weights);

/* r = b - A x. If `exact` says so, or if rounding could matter in it, r is as if summed in twice double precision,
 * which costs several multiplies. `b_norms` only keeps the squares in range. */
Quality gauge_residual(Work *work, Gauge *gauge, const Vector *b, Norms b_norms, const Vector *x, const Vector *r,
                       bool exact);

/* Measures r again, after the caller has changed the last residual. */
Quality gauge_measure(const Gauge *gauge, Norms b_norms, const Vector *r);

/* |d| / |x|, in the 2-norm or the maximum norm, whichever gives more. With `units`, it is also taken with each unknown
 * times its unit, and leaves out those whose unit is zero. */
double relative_size(const Vector *d, const Vector *x, const void *units);

/* The largest |x|. */
double largest_entry(const Vector *x);

#endif
