/* The steps behind dist/ops and dist/linear/partition.h. `row` is the local row of each entry of a Csr. */
#ifndef KERNELS_STEPS_OPERATIONS_H
#define KERNELS_STEPS_OPERATIONS_H

#include "kernels/csr.h"
#include "kernels/steps/assembly.h"

/* Element i is entry first + i of merged rows whose first `owned` columns start at `first_column`. With `source`, rows
 * are put in order of global columns, and it says which entry each element then is. */
struct entry_coordinates {
    Indices row_out, column_out;
    int32_t *source;
    Csr csr;
    const int32_t *row;
    const int64_t *ghosts;
    int64_t first_row, first_column;
    int32_t owned, first;
};

/* For each entry of b: how many of a's entries come before it, and whether a lacks it. */
struct locate_in_rows {
    int32_t *before, *lacking;
    Csr a, b;
    const int32_t *row;
};

/* `added` counts, before each entry of b, those that a lacks. */
struct union_offsets {
    int32_t *start;
    const int32_t *a_start, *b_start, *added;
};

struct union_place_first {
    int32_t *place, *column;
    Csr a, b;
    const int32_t *row, *added;
};

/* `place` comes in as locate_in_rows() left `before`. */
struct union_place_second {
    int32_t *place, *column;
    const int32_t *b_column, *added;
};

/* Values in any type. Without `source`, element i is values[i]; with it, values[source[i]], or 0 if that is negative.
 */
typedef struct {
    const void *values;
    const int32_t *source;
    ScalarType type;
    Number factor;
} SumTerm;

struct sum_values {
    void *to;
    SumTerm a, b;
    int32_t *first_non_finite;
};

/* to[i] = alpha left[row] values[i] right[column], leaving out a vector that is NULL */
struct scale_entries {
    void *to;
    Csr csr;
    const int32_t *row;
    const void *left, *right;
    Number alpha;
};

/* In the flagged rows, or in all without flags: adds `diagonal` to the diagonal entry, after zeroing the row if
 * `clear`.
 */
struct change_diagonal {
    void *to;
    Csr csr;
    const int32_t *row, *flags;
    Number diagonal;
    int32_t clear;
};

/* Flags the listed rows that lie in [first, first + count). Lowers *first_bad where a row is `size` or more. */
struct flag_listed_rows {
    int32_t *flags, *first_bad;
    Indices listed;
    int64_t first, size;
    int32_t count;
};

/* diagonal[row - first_row] = value, for the entries whose global row and column agree */
struct pick_diagonal {
    void *diagonal;
    const void *values;
    Indices row, column;
    int64_t first_row;
};

struct largest_row_sum {
    Csr csr;
};

/* y[index[i]] = packed[i * columns + column] */
struct unpack_rows {
    Dense y;
    const void *packed;
    const int32_t *index;
    int32_t columns;
};

/* digests[row] is the sum of a hash of each entry's global row, global column and value. The columns are numbered as
 * for entry_coordinates. */
struct digest_sparse_rows {
    uint64_t *digests;
    Csr csr;
    const int64_t *ghosts;
    int64_t first_row, first_column;
    int32_t owned;
};

struct digest_dense_rows {
    uint64_t *digests;
    Dense x;
    int64_t first_row;
    int32_t columns;
};

// clang-format off
#define OPERATIONS_STEPS(INDEX, TYPED, COLUMNS, SUMS, MAXIMA) \
    INDEX(entry_coordinates) INDEX(locate_in_rows) INDEX(union_offsets) \
    INDEX(union_place_first) INDEX(union_place_second) TYPED(sum_values) TYPED(scale_entries) TYPED(change_diagonal) \
    INDEX(flag_listed_rows) TYPED(pick_diagonal) MAXIMA(largest_row_sum, 1) COLUMNS(unpack_rows) \
    TYPED(digest_sparse_rows) TYPED(digest_dense_rows)
// clang-format on

#endif
