/* The steps around the dense kernels of the direct solver: scaling a matrix, and moving entries and vectors to their
 * places in the fronts. A column of these steps is a set of values, or a right-hand side. */
#ifndef KERNELS_STEPS_DIRECT_H
#define KERNELS_STEPS_DIRECT_H

#include "kernels/csr.h"
#include "kernels/fronts.h"

/* A square matrix whose rows and columns are scaled by powers of two, which round nothing. */
typedef struct {
    Csr pattern;
    const int32_t *row; /* of each entry */
    Dense values;
    ScalarType type;
    int32_t *row_exponents, *column_exponents; /* `rows` for each set; the same array for a symmetric matrix */
} ScaledMatrix;

typedef enum {
    MEASURE_DIAGONAL,
    MEASURE_ROWS,
    MEASURE_COLUMNS,
} ExponentMeasure;

/* For each entry: raises `largest` of its row or column to the exponent of its scaled size. */
struct raise_exponents {
    ScaledMatrix a;
    int32_t *largest;
    ExponentMeasure measure;
};

/* For each line: divides it by its largest entry, or by about the root of that, and resets `largest`. With `bare`, a
 * halving step marks the lines that had no entry, and a full step takes only those. It counts both in `changes`. */
struct lower_exponents {
    int32_t *exponents, *largest, *bare, *changes;
    int32_t halves;
};

/* For each row: weak = whether its scaled diagonal is too small for a pivot, with the count of those. */
struct flag_weak_rows {
    ScaledMatrix a;
    bool *weak;
    int32_t *count;
};

typedef enum {
    COUNT_WEAK_ROWS,
    COUNT_UNMIRRORED,      /* entries whose mirror image is not stored */
    COUNT_WEAK_ENTRIES,    /* in weak rows */
    COUNT_WEAK_UNMIRRORED, /* both */
    PATTERN_COUNTS
} PatternCount;

/* For each entry: raises the counts. With `strength`, that gets the scaled size of the entry or of its mirror image,
 * whichever is smaller. */
struct compare_with_mirror {
    ScaledMatrix a;
    const bool *weak;
    float *strength;
    int32_t *counts;
};

/* For each position: the place of its row, and of its column, in the order of elimination. */
struct invert_orders {
    const int32_t *row_order, *column_order;
    int32_t *row_position, *column_position;
};

/* A team for each front: fills `place` for its border, and notes the front of each of its pivots. */
struct place_borders {
    const FrontalMatrix *fronts;
    const int32_t *border;
    int32_t *place, *front_at;
    int32_t shift;
};

/* For each entry: its place in the panels, where `upper` starts at upper_offset. For a symmetric matrix that is 0, and
 * an entry above the diagonal gets -1. */
struct place_in_fronts {
    const FrontalMatrix *fronts;
    const int32_t *border, *front_at;
    const int32_t *row, *column, *row_position, *column_position;
    int64_t *target, upper_offset;
};

struct load_fronts {
    ScaledMatrix a;
    const int64_t *target;
    Dense panels;
};

/* Where a vector meets the order of elimination. `stride` parts the sets' exponents, and is 0 with one set. */
typedef struct {
    Dense ordered, vector;
    ScalarType other_type; /* of the one that is read */
    const int32_t *order, *exponents;
    int32_t stride, conjugates;
} OrderedVector;

/* ordered[i] = vector[order[i]], scaled */
struct enter_order {
    OrderedVector v;
};

/* vector[order[i]] = ordered[i], scaled */
struct leave_order {
    OrderedVector v;
};

/* y = sign x / weights, or its conjugate. The weights may be NULL. */
struct unweigh_rows {
    Dense y, x;
    const void *weights;
    double sign;
    int32_t conjugates;
};

/* Negates x where the pivot is negative. */
struct apply_pivot_signs {
    Dense x, pivots;
};

typedef enum {
    PIVOTS_NEGATIVE, /* those that are not tiny */
    PIVOTS_TINY,     /* which rounding alone can explain */
    PIVOTS_LOGARITHM,
    PIVOTS_TURNS, /* the sum of their angles, in half turns */
    PIVOT_SUMS
} PivotSum;

/* The logarithms are those of the pivots of the matrix before it was scaled. */
struct sum_pivots {
    Dense pivots;
    const int32_t *row_exponents, *column_exponents;
    int32_t rows;
};

// clang-format off
#define DIRECT_STEPS(INDEX, TYPED, COLUMNS, SUMS, MAXIMA) \
    COLUMNS(raise_exponents) INDEX(lower_exponents) TYPED(flag_weak_rows) TYPED(compare_with_mirror) \
    INDEX(invert_orders) INDEX(place_borders) INDEX(place_in_fronts) COLUMNS(load_fronts) COLUMNS(enter_order) \
    COLUMNS(leave_order) COLUMNS(unweigh_rows) COLUMNS(apply_pivot_signs) SUMS(sum_pivots, 4)
// clang-format on

#endif
