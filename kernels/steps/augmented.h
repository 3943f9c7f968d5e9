/* Steps that build the square system K = [I A; A' 0], or [0 A; A' I], of a least-squares problem. Each rank's part of K
 * has its rows of A, and then its unknowns. */
#ifndef KERNELS_STEPS_AUGMENTED_H
#define KERNELS_STEPS_AUGMENTED_H

#include "kernels/device.h"

/* Turns each global column of A into its index in K. Both arrays of starts have one for each rank, and one more. */
struct place_unknowns {
    int64_t *index;
    const int64_t *row_starts, *column_starts;
    int32_t ranks;
};

/* to[i] = first + from[i] */
struct place_equations {
    int64_t *to;
    const int32_t *from;
    int64_t first;
};

// clang-format off
#define AUGMENTED_STEPS(INDEX, TYPED, COLUMNS, SUMS, MAXIMA) INDEX(place_unknowns) INDEX(place_equations)
// clang-format on

#endif
