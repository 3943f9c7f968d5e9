/* Steps that measure a matrix. */
#ifndef KERNELS_STEPS_DIAGNOSIS_H
#define KERNELS_STEPS_DIAGNOSIS_H

#include "kernels/csr.h"

enum {
    PROBE_COUNT = 3
};

/* y = |x| */
struct take_magnitudes {
    Dense y, x;
};

/* y = `value` where x is zero, and 0 elsewhere */
struct mark_zeros {
    void *y;
    const void *x;
    double value;
};

/* Column 0 is all ones. The PROBE_COUNT after it are random, real, and divided by the root of the row's norm. */
struct fill_probes {
    Dense probes;
    const void *norms;
    int64_t first; /* the global index of element 0 */
};

/* With images = A probes: for each pair (j, k) of random probes, the sums of probe_j image_k and probe_k image_j;
 * then the sum of |image_1|^2 / norm, which is of their order of size. */
struct probe_products {
    Dense probes, images;
    const void *norms;
};

/* What is known of each row. A rectangular matrix has no diagonal. */
typedef struct {
    const void *diagonal, *norms, *sums;
} RowMeasures;

typedef enum {
    TALLY_ZERO_DIAGONALS,
    TALLY_NEGATIVE_DIAGONALS,
    TALLY_COMPLEX_DIAGONALS,
    TALLY_DOMINANT_ROWS,
    TALLY_EMPTY_ROWS,
    TALLY_NONZERO_SUMS,
    TALLY_SUM_OF_SUMS,
    TALLY_SUM_OF_NORMS,
    TALLY_COUNT
} Tally;

struct tally_rows {
    RowMeasures rows;
};

/* The largest norm, the largest inverse of a norm, and the largest ratio of the rest of a row to its diagonal */
struct row_extremes {
    RowMeasures rows;
};

/* y = 1 in one scattered row of every `spacing`, and 0 in the others */
struct mark_seeds {
    Dense y;
    int64_t first, spacing;
};

/* reached = 1 where it or its image is not zero, with the count of those. A row that is longer than `longest` in the
 * two blocks, of which the second may be NULL, is never reached. */
struct mark_reached {
    Dense reached, image;
    const int32_t *starts[2];
    int32_t longest;
};

/* A breadth-first search of one rank's rows. `visits` counts the arrivals at each row and ghost, and the first arrival
 * at a row appends it to `queue`, whose length is *length. */
typedef struct {
    int32_t *visits, *queue, *length, rows;
} Flood;

/* Visits the neighbours of the rows from queue[first] on, but for those of a row that is longer than `longest`. */
struct visit_neighbours {
    Flood flood;
    Csr a;
    int32_t first, longest;
};

/* Visits rows[i] where arrivals[i] is not zero. */
struct visit_arrivals {
    Flood flood;
    const int32_t *rows, *arrivals;
};

// clang-format off
#define DIAGNOSIS_STEPS(INDEX, TYPED, COLUMNS, SUMS, MAXIMA) \
    COLUMNS(take_magnitudes) COLUMNS(fill_probes) SUMS(probe_products, 7) SUMS(tally_rows, 8) MAXIMA(row_extremes, 3) \
    TYPED(mark_zeros) COLUMNS(mark_seeds) SUMS(mark_reached, 1) INDEX(visit_neighbours) INDEX(visit_arrivals)
// clang-format on

#endif
