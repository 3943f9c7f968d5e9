/* Steps that make a factored sparse approximate inverse G' G of a real symmetric matrix, in double precision.
 *
 * Rows are ranked by their length, and then by their number. Row i of G has the diagonal, and the largest couplings to
 * rows of lower rank. Its values are the last row of the inverse Cholesky factor of A on those rows and columns. Arrays
 * by column have room for the ghosts. */
#ifndef KERNELS_STEPS_AMG_FACTOR_H
#define KERNELS_STEPS_AMG_FACTOR_H

#include "kernels/steps/rows.h"

enum {
    FACTOR_ENTRIES = 16, /* in a row of G, beside the diagonal */
    FACTOR_TRIANGLE = (FACTOR_ENTRIES + 1) * (FACTOR_ENTRIES + 2) / 2
};

/* Entry j of row i is chosen[j * rows + i]. They ascend, and include the diagonal. */
struct choose_couplings {
    int32_t *chosen, *chosen_lengths;
    Csr a;
    const int32_t *lengths;
    const double *unit_scale;
    Numbering numbering;
};

struct place_couplings {
    Csr g;
    const int32_t *chosen;
};

/* `extended` is A with its ghosts' rows, and `renumbered` has each column of A in that numbering; NULL if unchanged.
 * Element e makes row first + e, and entry k of its triangle is triangles[k * stride + e]. */
struct factor_rows {
    Csr g, extended;
    double *triangles;
    int32_t first, stride;
    const int32_t *renumbered;
    const double *unit_scale;
    double sign; /* of the diagonal */
};

// clang-format off
#define AMG_FACTOR_STEPS(INDEX, TYPED, COLUMNS, SUMS, MAXIMA) \
    INDEX(choose_couplings) INDEX(place_couplings) INDEX(factor_rows)
// clang-format on

#endif
