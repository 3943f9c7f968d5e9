/* Steps that every multigrid level uses. Set-up runs in double precision, and the cycle in its own type. */
#ifndef KERNELS_STEPS_AMG_LEVEL_H
#define KERNELS_STEPS_AMG_LEVEL_H

#include "kernels/coefficients.h"
#include "kernels/csr.h"

/* A coarse row's `bulk` is the size of the fine diagonals that went into it. A diagonal or pivot below noise * bulk is
 * what rounding leaves of a null vector, and counts as zero. On the finest level, bulk is written instead of read. */
struct level_rows {
    Csr a;
    void *diagonal;
    double *absolute_sums, *bulk;
    double noise;
    int32_t is_finest;
};

/* The results, in order. */
enum {
    EXTREME_DIAGONAL,
    EXTREME_INVERSE,
    EXTREME_RATIO,
    EXTREME_POSITIVE,
    EXTREME_NEGATIVE,
    EXTREME_ZERO,
    EXTREME_COUNT
};

/* The largest |d|, 1 / |d| and absolute sum / |d|; whether some d is positive or negative; and `rows_left` - i for the
 * first row that has entries but no diagonal. NaN and Inf give an infinite largest |d|. */
struct level_extremes {
    const void *diagonal;
    const double *absolute_sums;
    int64_t rows_left;
};

/* weight = min(of_diagonal / |d|, of_sum / absolute sum), with the phase of 1 / d. A factor of 0 is left out. */
struct smoother_weights {
    void *weights;
    const void *diagonal;
    ScalarType diagonal_type;
    const double *absolute_sums;
    double of_diagonal, of_sum;
};

/* 1 / sqrt(|d|), or 0 */
struct unit_scales {
    double *unit_scale;
    const void *diagonal;
};

/* Counts of rows whose values no longer fit the flags of their strong couplings. */
enum {
    DRIFT_WEAKENED,  /* a flagged coupling is under a quarter of the threshold */
    DRIFT_CUT,       /* under a thousandth of it */
    DRIFT_ISOLATION, /* the row was held by its diagonal and no longer is, or the reverse */
    DRIFT_COUNTS
};

/* In teams. Without `counts` it writes the flags instead. With `by_sign`, the type is real and the flags are those of
 * find_strong. */
struct watch_couplings {
    Csr a;
    const void *diagonal;
    uint8_t *strong;
    int32_t *counts;
    double threshold;
    int32_t by_sign, shift;
};

/* coarse[i] = the sum of |r(i, j)|^2 fine[j] */
struct coarse_bulk {
    double *coarse;
    const double *fine;
    Csr r;
};

struct random_vector {
    Dense y;
    int64_t first;
};

/* For each row, into a zeroed square array. */
struct dense_from_rows {
    void *dense;
    Csr a;
};

/* For each element: one step of Gauss-Jordan inversion. A zero pivot clears its row and column, which gives a
 * generalised inverse. Sets *delicate if a pivot is too small for single precision. */
struct invert_pivot {
    void *to;
    const void *from, *diagonal;
    const double *bulk;
    double noise;
    int32_t size, pivot;
    int32_t *delicate;
};

/* For each element of a full square pattern. */
struct dense_columns {
    int32_t *column;
    int32_t size;
};

/* x = factor weights b: the first sweep from a zero guess. */
struct first_sweep {
    Dense x, b;
    const void *weights;
    double factor;
};

/* b = scale r / size, for r in double precision and each column's own size, and then the first sweep. */
struct enter_cycle {
    struct first_sweep sweep;
    Dense r;
    const Number *sizes;
    const double *scale; /* of each row, or NULL */
};

/* z = size scale x, for z in double precision. */
struct leave_cycle {
    Dense z, x;
    const Number *sizes;
    const double *scale;
};

// clang-format off
#define AMG_LEVEL_STEPS(INDEX, TYPED, COLUMNS, SUMS, MAXIMA) \
    TYPED(level_rows) MAXIMA(level_extremes, EXTREME_COUNT) TYPED(smoother_weights) TYPED(coarse_bulk) \
    COLUMNS(random_vector) TYPED(dense_from_rows) TYPED(invert_pivot) INDEX(dense_columns) COLUMNS(first_sweep) \
    COLUMNS(enter_cycle) COLUMNS(leave_cycle) TYPED(unit_scales) TYPED(watch_couplings)
// clang-format on

#endif
