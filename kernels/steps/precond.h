/* The steps of the preconditioners, apart from those on triangular factors. */
#ifndef KERNELS_STEPS_PRECOND_H
#define KERNELS_STEPS_PRECOND_H

#include "kernels/csr.h"

/* inverse = 1 / from, or 1 / |from| if `positive`. A zero gives 1, and lowers *first_zero to its place. */
struct invert_diagonal {
    void *inverse;
    const void *from;
    int32_t positive;
    int32_t *first_zero;
};

/* The 2-norm of each row */
struct row_lengths {
    Csr csr;
    void *lengths;
};

/* Square blocks on the diagonal, cut off at the rank's ends. Row i's part of its block starts at inverses[i * size]. */
typedef struct {
    void *inverses;
    int32_t size, rows;
    int32_t skipped; /* the rows of the first block that belong to earlier ranks */
} PointBlocks;

/* Elements are blocks. Lowers *first_singular to the first row of each block that has no inverse. */
struct invert_blocks {
    PointBlocks blocks;
    Csr csr;
    void *scratch;
    int32_t *first_singular;
};

struct apply_blocks {
    PointBlocks blocks;
    Dense z, r;
    int32_t adjoint;
};

/* y[i] = x[index[i]] */
struct take_rows {
    Dense y, x;
    const int32_t *index;
};

/* y[index[i]] = x[i]; the indices differ */
struct place_rows {
    Dense y, x;
    const int32_t *index;
};

/* y[index[i]] += packed[i * columns + column]; the indices differ */
struct add_packed {
    Dense y;
    const void *packed;
    const int32_t *index;
    int32_t columns;
};

/* packed[i * columns + column] = x[i] */
struct pack_rows {
    void *packed;
    Dense x;
    int32_t columns;
};

/* Row i of `part` is row rows[i] of `whole`, with column c moved to map[c], or dropped where that is negative. Without
 * part.column it writes the row's length to part.start. Without `rows`, row i is row i. */
struct select_entries {
    Csr part, whole;
    const int32_t *rows, *map;
    int32_t *source;
};

/* to[i] = first + i */
struct count_from {
    int64_t *to;
    int64_t first;
};

/* The first `owned` columns stay. Ghost g goes to owned + the place of ghosts[g] in `kept`, or to -1. */
struct map_subdomain {
    int32_t *map;
    const int64_t *ghosts, *kept;
    int32_t owned, kept_count;
};

/* flags[i] = whether row i is a constraint, which is one whose diagonal is not positive; or the opposite */
struct flag_constraints {
    int32_t *flags;
    const void *diagonal;
    int32_t inverted;
};

/* numbers[i] = first + offsets[i] where the scanned flags select i, and -1 elsewhere */
struct number_selected {
    int64_t *numbers;
    const int32_t *offsets;
    int64_t first;
};

struct flag_numbered {
    int32_t *flags;
    const int64_t *numbers;
};

/* For the constraints' rows: an entry in a primal column c is divided by diagonal[c]; the row's own diagonal becomes
 * -1, and other entries 0. `constraint` is negative for the primal columns. */
struct weigh_constraints {
    Csr csr;
    const int32_t *rows;
    const int32_t *constraint;
    const void *diagonal;
};

// clang-format off
#define PRECOND_STEPS(INDEX, TYPED, COLUMNS, SUMS, MAXIMA) \
    TYPED(invert_diagonal) TYPED(row_lengths) TYPED(invert_blocks) COLUMNS(apply_blocks) COLUMNS(take_rows) \
    COLUMNS(place_rows) COLUMNS(add_packed) COLUMNS(pack_rows) INDEX(select_entries) INDEX(count_from) \
    INDEX(map_subdomain) TYPED(flag_constraints) INDEX(number_selected) INDEX(flag_numbered) TYPED(weigh_constraints)
// clang-format on

#endif
