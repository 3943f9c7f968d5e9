/* Steps that judge a solution: its exact residual, and the size of a correction to it. */
#ifndef KERNELS_STEPS_QUALITY_H
#define KERNELS_STEPS_QUALITY_H

#include "kernels/csr.h"

enum {
    RESIDUAL_CHUNK = 256
};

/* A sum of products in twice double precision, as a value and what rounding has taken from it. */
typedef struct {
    double re[2], im[2];
    double magnitudes;
} ExactSum;

/* Element i is the RESIDUAL_CHUNK entries from i * RESIDUAL_CHUNK on. If one row has them all, sums[i] is their part of
 * -A x. So no thread walks a dense row alone. x has its ghosts. */
struct residual_chunks {
    Csr a;
    const void *x;
    ExactSum *sums;
};

/* r = b - A x, rounded only once, and bound = |A||x| + |b| */
struct exact_residual {
    Csr a;
    const void *x, *b;
    const ExactSum *chunks;
    void *r, *bound;
};

/* What the next two steps read. A row's weight is the inverse of its size, up to a common factor. */
typedef struct {
    const void *r, *bound, *weights;
} ResidualRows;

/* The squares of the norms of r and of the bound, over `unit`; then of both with the weights, over `weighted_unit` */
struct residual_norms {
    ResidualRows rows;
    double unit, weighted_unit;
};

/* The largest |r| / bound, and the largest weighted |r| */
struct residual_extremes {
    ResidualRows rows;
};

/* What the next two steps read. With `units`, only the unknowns whose unit is not zero count. */
typedef struct {
    const void *d, *x, *units;
} Correction;

/* The largest |d| and |x|, and the largest of each times its unit */
struct correction_extremes {
    Correction correction;
};

/* The squares of the four matching norms. Those without units are over `size`, and the others over `size_in_units`. */
struct correction_norms {
    Correction correction;
    double size, size_in_units;
};

/* weights = middle / sizes, or 1 where the size is zero */
struct weigh_rows {
    void *weights;
    const void *sizes;
    double middle;
};

// clang-format off
#define QUALITY_STEPS(INDEX, TYPED, COLUMNS, SUMS, MAXIMA) \
    TYPED(residual_chunks) TYPED(exact_residual) SUMS(residual_norms, 4) MAXIMA(residual_extremes, 2) \
    MAXIMA(correction_extremes, 4) SUMS(correction_norms, 4) TYPED(weigh_rows)
// clang-format on

#endif
