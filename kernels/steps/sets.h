/* Steps for many sets of values on one pattern. A column of these steps is a set. */
#ifndef KERNELS_STEPS_SETS_H
#define KERNELS_STEPS_SETS_H

#include "kernels/csr.h"

/* For each entry: the sum of the inputs that a plan lists for its position. Inputs `first` to `first + count` are the
 * set's, in `given`, and the rest are in `others`. */
struct assemble_sets {
    Dense to, given;
    const void *others;
    const int32_t *position, *start, *source;
    int32_t first, count;
};

/* to[i] = from[index[i]], or its conjugate */
struct reorder_sets {
    Dense to, from;
    const int32_t *index;
    int32_t conjugates;
};

/* For each entry: raises the first result if it is not its mirror image, and the second if it is not the conjugate. */
struct mirror_sets {
    Csr pattern;
    const int32_t *row;
    Dense values;
};

/* What is known of one equation of one set. */
typedef struct {
    double bound; /* |A||x| + |b| */
    double size;  /* the row's 1-norm, or 1 if the equations are not weighed */
} SetRow;

typedef struct {
    Dense b, x, r;
    Dense d;      /* the correction that the factors give for r */
    SetRow *rows; /* `count` for each set */
    int32_t count;
} SetVectors;

/* For each row: r = b - A x, rounded only once, and its SetRow. */
struct residuals_of_sets {
    Csr pattern;
    Dense values;
    SetVectors v;
    int32_t weighs;
};

typedef enum {
    LARGEST_B,
    LARGEST_SCALED_B,
    LARGEST_D,
    LARGEST_X,
    LARGEST_BACKWARD_ERROR,
    SET_EXTREMES
} SetExtreme;

struct extremes_of_sets {
    SetVectors v;
};

/* Squares of 2-norms. The first three are over the largest |b|, the next three over the largest scaled |b|, and the
 * last two over the largest |x|. */
typedef enum {
    SQUARE_B,
    SQUARE_R,
    SQUARE_BOUND,
    SQUARE_SCALED_B,
    SQUARE_SCALED_R,
    SQUARE_SCALED_BOUND,
    SQUARE_D,
    SQUARE_X,
    SET_SQUARES
} SetSquare;

struct norms_of_sets {
    SetVectors v;
    const Number *extremes;
};

// clang-format off
#define SETS_STEPS(INDEX, TYPED, COLUMNS, SUMS, MAXIMA) \
    COLUMNS(assemble_sets) COLUMNS(reorder_sets) MAXIMA(mirror_sets, 2) COLUMNS(residuals_of_sets) \
    MAXIMA(extremes_of_sets, 5) SUMS(norms_of_sets, 8)
// clang-format on

#endif
