/* The steps that check a part's indices and build an assembly plan. */
#ifndef KERNELS_STEPS_ASSEMBLY_H
#define KERNELS_STEPS_ASSEMBLY_H

#include "kernels/device.h"

/* Global indices of `size` bytes each: 4 or 8. */
typedef struct {
    void *data;
    int32_t size;
} Indices;

/* to[i] = from[i] + shift */
struct rebase_indices {
    Indices to, from;
    int64_t shift;
};

/* Lowers *first_bad to each row whose offsets descend, and writes the offsets from 0. */
struct check_offsets {
    int32_t *start, *first_bad;
    Indices offsets;
    int32_t rows;
};

/* Writes indices from 0, with row -1 for a skipped entry. An entry out of range lowers *first_bad, and is not written,
 * so the output may be the input. Without `column`, every entry is in the first one. */
struct check_indices {
    Indices row_out, column_out, row, column;
    int64_t rows, columns, base;
    int32_t *first_bad;
};

/* Lowers *first to an entry that is skipped or out of range, among 32-bit indices from 0. */
struct find_stray_index {
    const uint32_t *row, *column;
    uint32_t rows, columns;
    int32_t *first;
};

/* Flags the entries whose row is outside [first, end), and not skipped. */
struct flag_remote {
    int32_t *flags;
    Indices row;
    int64_t first, end;
};

/* `starts` is a layout's ranks + 1 boundaries. */
struct find_owners {
    uint32_t *owner;
    Indices row;
    const int32_t *entry;
    const int64_t *starts;
    int32_t ranks;
};

/* A key is the local row, then `column_bits` of the global column. Entries of no local row get row `rows`, column 0. */
struct make_keys {
    uint64_t *keys;
    Indices row, column;
    int64_t first_row;
    int32_t rows, column_bits;
};

struct find_descent {
    int32_t *first;
    const uint64_t *keys;
};

/* Flags where each run of equal keys starts, over count + 1 places; the last counts as having the key `beyond`. */
struct flag_key_runs {
    int32_t *flags;
    const uint64_t *keys;
    uint64_t beyond;
    int32_t count;
};

struct split_keys {
    uint32_t *row;
    Indices column;
    const uint64_t *keys;
    const int32_t *start;
    int32_t column_bits;
};

/* For rows whose global columns ascend: each entry's place once the columns in [first, end) lead their row. */
struct lead_with_owned {
    int32_t *place;
    const uint32_t *row;
    const int64_t *column;
    const int32_t *start;
    int64_t first, end;
};

struct dense_positions {
    int32_t *position;
    const uint32_t *row;
    const int32_t *column;
    int32_t stride;
};

/* Distinct entry i is stored at position[i], and has the ascending inputs from input[start[i]] on. */
typedef struct {
    const int32_t *start, *input, *position;
    int32_t own; /* the inputs below this are the rank's own */
} InputGroups;

/* Counts each position's own inputs, and gives every other input its position, in target[input - own]. */
struct count_inputs {
    int32_t *counts, *target;
    InputGroups groups;
};

struct list_inputs {
    int32_t *source;
    const int32_t *start;
    InputGroups groups;
};

/* to[target[i]] += received[source[i]], in order; `target` ascends. Lowers *first_non_finite like a GatherSum. */
struct merge_received {
    void *to;
    const void *received;
    const uint32_t *target;
    const int32_t *source;
    int32_t count;
    int32_t *first_non_finite;
};

/* Distinct entry i has the ascending inputs from input[start[i]] on. Those below `given` have values, and their sum is
 * added to sums[input - given] for the first of the others. A sum that is not zero, and has no such place to go, lowers
 * *first_outside. */
struct match_inputs {
    void *sums;
    const void *values;
    const int32_t *start, *input;
    int32_t given;
    int32_t *first_outside;
};

/* Lowers *first to each NaN or Inf that is not skipped. Without `row`, none is. */
struct find_bad_value {
    int32_t *first;
    const void *values;
    Indices row;
};

/* One pass over a part's new values: staged = given, and with `old`, sum = old + given. It lowers *first_large to each
 * entry that is not skipped and has a real or imaginary part, in either, that is not below `limit`. */
struct stage_values {
    void *staged, *sum;
    const void *given, *old;
    Indices row;
    double limit;
    int32_t *first_large;
};

// clang-format off
#define ASSEMBLY_STEPS(INDEX, TYPED, COLUMNS, SUMS, MAXIMA) \
    INDEX(rebase_indices) INDEX(check_offsets) INDEX(check_indices) INDEX(flag_remote) INDEX(find_owners) \
    INDEX(make_keys) INDEX(find_descent) INDEX(flag_key_runs) INDEX(split_keys) INDEX(lead_with_owned) \
    INDEX(dense_positions) INDEX(count_inputs) INDEX(list_inputs) TYPED(merge_received) TYPED(match_inputs) \
    TYPED(find_bad_value) TYPED(stage_values) INDEX(find_stray_index)
// clang-format on

#endif
