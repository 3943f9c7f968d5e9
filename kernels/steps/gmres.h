/* The Arnoldi process of GMRES. A column's place in its cycle is its count of iterations, so columns need not be level.
 */
#ifndef KERNELS_STEPS_GMRES_H
#define KERNELS_STEPS_GMRES_H

#include "kernels/coefficients.h"
#include "kernels/device.h"

enum {
    ARNOLDI_DOTS = 8
};

/* Each column's small arrays, one after another, each of `length` Numbers. */
typedef enum {
    ARNOLDI_PROJECTIONS,
    ARNOLDI_CORRECTIONS, /* the projections of a second orthogonalisation */
    ARNOLDI_COSINES,
    ARNOLDI_SINES,
    ARNOLDI_RIGHT_SIDE, /* rotated; at the end, the solution of the small problem */
    ARNOLDI_TRIANGLE,   /* the first column of the rotated Hessenberg matrix; the others follow */
} ArnoldiArray;

typedef struct {
    Coefficients *state;
    Number *scalars;
    int32_t scalar_count, length;
    Dense basis;         /* its first vector */
    int64_t spacing;     /* scalars from one vector of the basis to the next */
    const void *weights; /* of the inner product */
} Arnoldi;

/* The newest vector of the basis = w times a FACTOR(); so is `copy`, if it has data. */
struct arnoldi_extend {
    Arnoldi arnoldi;
    Dense w, copy;
    int32_t factor;
};

/* The products of w with ARNOLDI_DOTS vectors of the basis, from `first` on */
struct arnoldi_dots {
    Arnoldi arnoldi;
    Dense w;
    int32_t first;
};

/* w -= the basis times `array`, with the sum of |w|^2 */
struct arnoldi_subtract {
    Arnoldi arnoldi;
    Dense w;
    ArnoldiArray array;
};

/* One element a column. Rotates the new column of the Hessenberg matrix, then counts and tests the iteration. It
 * follows the sum of |w|^2, and leaves 1 / |w| in the coefficients. */
struct arnoldi_rotate {
    Arnoldi arnoldi;
    int32_t corrected;
};

/* One element a column: back substitution. */
struct arnoldi_solve {
    Arnoldi arnoldi;
};

/* y = the basis times the solution of the small problem */
struct arnoldi_assemble {
    Arnoldi arnoldi;
    Dense y;
};

// clang-format off
#define GMRES_STEPS(INDEX, TYPED, COLUMNS, SUMS, MAXIMA) \
    COLUMNS(arnoldi_extend) SUMS(arnoldi_dots, 8) SUMS(arnoldi_subtract, 1) COLUMNS(arnoldi_rotate) \
    COLUMNS(arnoldi_solve) COLUMNS(arnoldi_assemble)
// clang-format on

#endif
