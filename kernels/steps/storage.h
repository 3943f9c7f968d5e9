/* Steps that lay a pattern out as Slices and Runs, and move values into and out of that layout. */
#ifndef KERNELS_STEPS_STORAGE_H
#define KERNELS_STEPS_STORAGE_H

#include "kernels/storage.h"

enum {
    LONGEST_RUN = 6
};

/* The leading entries of a row that go into the slices: all of a row up to `limit` long; of a longer one, `limit` if
 * `cut`, and otherwise none. */
typedef struct {
    int32_t limit;
    int32_t cut;
} RowShare;

/* flags[row] = does the row have entries beyond its share? A limit of 0 finds the rows that are not empty. */
struct flag_leftover_rows {
    int32_t *flags;
    const int32_t *start;
    RowShare share;
};

/* For each stored row, padding rows included. */
struct slice_lengths {
    Slices slices;
    const int32_t *start;
    RowShare share;
};

/* Keys that put the longest rows of each window first. */
struct slice_sort_keys {
    uint64_t *keys;
    const int32_t *length;
    int32_t window, limit;
};

/* For each slice: the longest row among `group` slices, and at least `least`; and its own longest row. */
struct slice_widths {
    Slices slices;
    int32_t *widths, *leaders;
    int32_t group, least;
};

struct slice_headers {
    Slices slices;
    const int32_t *first_slot;
    SliceKind kind;
};

/* For each stored row. Marks its slice as not shared unless its offsets are among the leader's, and sets bit r of
 * *broken_runs unless it consists of runs of r consecutive columns. */
struct slice_match {
    Slices slices;
    Csr pattern;
    const int32_t *leaders;
    int32_t *broken_runs;
};

/* For each stored row, as a worker on the slots of its slice. */
struct slice_slots {
    Slices slices;
    Csr pattern;
    const int32_t *leaders;
};

struct slice_index_sizes {
    Slices slices;
    int32_t *sizes;
};

/* For each stored row, padding rows included. */
struct slice_indices {
    Slices slices;
    Csr pattern;
    const int32_t *first_index;
};

struct run_lengths {
    Runs runs;
    const int32_t *start;
    RowShare share;
};

/* For each entry of the runs. */
struct run_columns {
    Runs runs;
    Csr pattern;
};

struct segment_counts {
    Runs runs;
};

struct segment_bounds {
    Runs runs;
};

typedef enum {
    MOVE_STORE,
    MOVE_LOAD,
    MOVE_POSITIONS
} MoveKind;

/* `plain` is in the pattern's order: values of `plain_type`, or positions. */
typedef struct {
    MoveKind kind;
    void *stored, *plain;
    ScalarType plain_type;
    int32_t offset;
} Move;

/* A team for each stored row, padding rows included. */
struct move_slices {
    Slices slices;
    Csr pattern;
    Move move;
    int32_t shift;
};

/* For each entry of the runs, whose values begin at `first`. */
struct move_runs {
    Runs runs;
    Csr pattern;
    int32_t first;
    Move move;
};

/* For i = 0 and 1. The stored rows from bounds[0] to bounds[1] and the runs' places from bounds[2] to bounds[3] hold
 * all of `count` entries from `first` on. The slices' rows are sorted within windows of `window`. */
struct bound_entries {
    Slices slices;
    Runs runs;
    Csr pattern;
    int32_t first, count, window;
    int32_t *bounds;
};

/* For each stored row from `first_row` on: loads those of its values that are among the wanted entries. */
struct load_slice_range {
    Slices slices;
    Csr pattern;
    int32_t first_row, first, count;
    const void *stored;
    void *plain;
};

/* For each entry of the runs from `first_place` on. */
struct load_run_range {
    Runs runs;
    Csr pattern;
    int32_t first_place, first;
    const void *stored;
    void *plain;
};

/* For each stored row. Both leave a row without a diagonal entry alone. */
struct slice_diagonal {
    Slices slices;
    Csr pattern;
    const void *stored;
    void *diagonal;
};

struct run_diagonal {
    Runs runs;
    const void *stored;
    void *diagonal;
    int32_t first;
};

// clang-format off
#define STORAGE_STEPS(INDEX, TYPED, COLUMNS, SUMS, MAXIMA) \
    INDEX(flag_leftover_rows) INDEX(slice_lengths) INDEX(slice_sort_keys) INDEX(slice_widths) INDEX(slice_headers) \
    INDEX(slice_match) INDEX(slice_slots) INDEX(slice_index_sizes) INDEX(slice_indices) INDEX(run_lengths) \
    INDEX(run_columns) INDEX(segment_counts) INDEX(segment_bounds) TYPED(move_slices) TYPED(move_runs) \
    INDEX(bound_entries) TYPED(load_slice_range) TYPED(load_run_range) TYPED(slice_diagonal) TYPED(run_diagonal)
// clang-format on

#endif
