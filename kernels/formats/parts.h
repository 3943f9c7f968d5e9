/* Building the two parts that every format is made of. Their arrays are temporaries until they are kept. */
#ifndef KERNELS_FORMATS_PARTS_H
#define KERNELS_FORMATS_PARTS_H

#include "kernels/steps/storage.h"

/* The rows that have entries beyond their share; NULL if that is none. */
int32_t *leftover_rows(Work *work, const Csr *pattern, RowShare share, int32_t *count);

/* Runs over the pattern's own arrays. `rows` is NULL, or the `count` rows that are not empty. One of the next two
 * completes them; `order` is from columns_by_use(). */
Runs runs_of_pattern(Work *work, const Csr *pattern, int32_t *rows, int32_t count);
void runs_split_long_rows(Work *work, Runs *runs, int32_t longest_row);
void runs_cut_into_spans(Work *work, Runs *runs, const int32_t *order, int32_t columns);

/* The columns, the most used first, or NULL if Spans would not pay. `uneven_entries` lie in rows too long to slice. */
int32_t *columns_by_use(Work *work, const Csr *pattern, int32_t longest_row, int32_t uneven_entries);

/* Runs with a copy of what the slices leave. */
Runs runs_of_leftovers(Work *work, const Csr *pattern, RowShare share, int32_t longest_row);
void runs_keep(Work *work, Holdings *holdings, const Runs *runs);

typedef struct {
    int32_t *rows, row_count; /* the rows to store; NULL for all */
    RowShare share;
    int32_t height, sort_window;
    int32_t least_width;
    bool compress, with_diagonal;
} SliceShape;

/* Slices whose size is known, and whose large arrays do not exist yet. */
typedef struct {
    SliceShape shape;
    Slices slices;
    int32_t *first_slot, *leaders;
    int64_t values; /* padding included */
} SliceDraft;

SliceDraft slices_draft(Work *work, const Csr *pattern, const SliceShape *shape);
void slices_discard(Work *work, const SliceDraft *draft);
Slices slices_complete(Work *work, Holdings *holdings, const Csr *pattern, const SliceDraft *draft);

/* The threads that keep a large GPU busy. Smaller blocks share each row among several. */
enum {
    BUSY_THREADS = 1 << 17
};

#endif
