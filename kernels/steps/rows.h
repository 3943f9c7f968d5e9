/* Steps that translate between global and local columns, and that split, merge and copy rows. */
#ifndef KERNELS_STEPS_ROWS_H
#define KERNELS_STEPS_ROWS_H

#include "kernels/csr.h"

/* A rank's numbering: `owned` indices from `first` on, then the ascending ghosts. */
typedef struct {
    int64_t first;
    int32_t owned, ghost_count;
    const int64_t *ghosts;
} Numbering;

struct flag_not_owned {
    int32_t *flags;
    const int64_t *global;
    Numbering numbering;
};

/* flags[i] = is keys[i] the first of its value? */
struct flag_distinct {
    int32_t *flags;
    const int64_t *keys;
};

struct localize {
    int32_t *local;
    const int64_t *global;
    Numbering numbering;
};

/* Without `local`, it translates i. */
struct globalize {
    int64_t *global;
    const int32_t *local;
    Numbering numbering;
};

/* places[i] = the first place in `sorted` of a key that is at least bounds[i] */
struct find_bounds {
    int32_t *places;
    const int64_t *sorted, *bounds;
    int32_t count;
};

/* keys[i] = row[i] << shift | column[i] */
struct pack_keys {
    uint64_t *keys;
    const int32_t *row, *column;
    int32_t shift;
};

struct unpack_keys {
    const uint64_t *keys;
    int32_t *row, *column;
    int32_t shift;
};

/* For each entry: used[g] = 1 if it is in ghost column g. */
struct flag_used_ghosts {
    int32_t *used;
    const int32_t *column;
    int32_t owned;
};

/* For each row: its lengths in A, the first `owned` columns, and in B. */
struct split_lengths {
    Csr merged;
    int32_t *a_lengths, *b_lengths;
    int32_t owned;
};

/* For each row. B's columns are renumbered by `ghost_number`. */
struct split_columns {
    Csr merged, a, b;
    const int32_t *ghost_number;
};

/* For each row, and one more. B's columns follow A's. */
struct merge_columns {
    Csr merged, a, b;
};

/* For each row: moves elements of `size` bytes from the merged order to A's and B's, or back. */
struct split_values {
    const int32_t *a_start, *b_start;
    void *merged, *a, *b;
    int32_t size;
    int32_t back;
};

/* lengths[i] = the length of row rows[i] */
struct chosen_lengths {
    int32_t *lengths;
    const int32_t *start, *rows;
};

/* For each chosen row: the places of its entries. */
struct chosen_entries {
    int32_t *entries;
    const int32_t *chosen_start, *start, *rows;
};

/* lengths[i] = the length of the longest row of b that row i of a names */
struct longest_named_rows {
    int32_t *lengths;
    Csr a, b;
};

/* to[i] = from[i] + shift */
struct shift_indices {
    int32_t *to;
    const int32_t *from;
    int32_t shift;
};

/* column[i] = ghost_number[column[i] - owned] where it is a ghost */
struct renumber_ghosts {
    int32_t *column;
    const int32_t *ghost_number;
    int32_t owned;
};

// clang-format off
#define ROWS_STEPS(INDEX, TYPED, COLUMNS, SUMS, MAXIMA) \
    INDEX(flag_not_owned) INDEX(flag_distinct) INDEX(localize) INDEX(globalize) INDEX(find_bounds) INDEX(pack_keys) \
    INDEX(unpack_keys) INDEX(flag_used_ghosts) INDEX(split_lengths) INDEX(split_columns) INDEX(merge_columns) \
    INDEX(split_values) INDEX(chosen_lengths) INDEX(chosen_entries) INDEX(shift_indices) INDEX(renumber_ghosts) \
    INDEX(longest_named_rows)
// clang-format on

#endif
