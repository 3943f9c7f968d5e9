/* The vector updates of Krylov methods, whose coefficients are in device memory. */
#ifndef KERNELS_STEPS_KRYLOV_H
#define KERNELS_STEPS_KRYLOV_H

#include "kernels/coefficients.h"
#include "kernels/device.h"

/* A vector times a FACTOR(), which a minus sign before it negates. The vector is not read where the factor is zero. */
typedef struct {
    int64_t factor;
    Dense vector;
} Term;

/* y = the sum of the terms, any of which may be y itself */
struct sum_terms {
    const Coefficients *state;
    Dense y;
    Term terms[3];
};

/* The same, with the sums of |weights y|^2 and, if there is another vector, of conj(other) y */
struct sum_and_measure {
    struct sum_terms combination;
    Dense other;
    const void *weights;
};

/* The sums of |x|^2 and conj(x) y, with both vectors times the weights */
struct square_and_dot {
    Dense x, y;
    const void *weights;
};

/* x += alpha p, then p = diagonal z + beta p. No diagonal means the identity. */
struct cg_direction {
    const Coefficients *state;
    Dense x, p, z;
    const void *diagonal;
};

/* r -= alpha q, with the sums of |weights r|^2 and conj(r) diagonal r */
struct cg_residual {
    const Coefficients *state;
    Dense r, q;
    const void *diagonal, *weights;
};

/* (w, older) = (the combination, w), then x += phi w */
struct shift_and_step {
    struct sum_terms combination; /* its y is w */
    int32_t phi;                  /* a FACTOR() */
    Dense older, x;
};

// clang-format off
#define KRYLOV_STEPS(INDEX, TYPED, COLUMNS, SUMS, MAXIMA) \
    COLUMNS(sum_terms) SUMS(sum_and_measure, 2) SUMS(square_and_dot, 2) COLUMNS(cg_direction) SUMS(cg_residual, 2) \
    COLUMNS(shift_and_step)
// clang-format on

#endif
