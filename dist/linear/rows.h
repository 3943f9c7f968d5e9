/* A rank's full rows of a distributed matrix, with A and B merged: the form that operations read and produce. */
#ifndef DIST_LINEAR_ROWS_H
#define DIST_LINEAR_ROWS_H

#include "dist/linear/halo.h"
#include "kernels/csr.h"

/* A view that owns no arrays, like Csr. Columns are local indices: first those that the rank owns, then the ghosts. So
 * they ascend in that numbering, and csr.columns is column_layout->count + ghosts.count. A ghost may go unused. */
typedef struct {
    Layout *row_layout, *column_layout;
    Ghosts ghosts;
    Csr csr;
    ScalarType type; /* of csr.values, if there are any */
} Rows;

void rows_keep(Work *work, Holdings *holdings, const Rows *rows);

/* How the values of one Rows become those of another: some are sent to other ranks, then
 * new[i] = (the old values, followed by the received ones)[source[i]]. A view that owns no arrays, like Csr. */
typedef struct {
    Exchange exchange;
    int32_t *send_index, *source;
    int32_t old_entries, new_entries;
} Remap;

void remap_keep(Work *work, Holdings *holdings, const Remap *remap);

/* Collective. The new values, as a temporary. */
void *remap_values(Work *work, const Remap *remap, const void *values, ScalarType type);

/* Collective. These give a bare pattern, and the way to its values. */
Rows rows_transpose(Work *work, const Rows *a, Remap *remap);

/* Collective. Entry i moves to global (row[i], column[i]), both in device memory; no two may meet. This renumbers
 * a matrix, or moves it to other ranks. */
Rows rows_move(Work *work, int32_t entries, const int64_t *row, const int64_t *column, Layout *row_layout,
               Layout *column_layout, Remap *remap);

/* Collective. The rows of `b`, followed by the rows that `halo` names as ghosts of b's row layout. The result has
 * more ghost columns than `b`, and its csr.rows counts the fetched rows too. */
Rows rows_extend(Work *work, const Rows *b, const Halo *halo, Remap *remap);

/* The symbolic phase of a product. A view that owns no arrays, like Csr. */
typedef struct {
    bool fetches; /* does any rank need rows of B from another? */
    Csr extended; /* B with the rows that A's ghosts name, as a bare pattern */
    Remap fetch;
    Rows result; /* a bare pattern */
} RowsProduct;

/* Collective. A's column layout must be B's row layout. */
RowsProduct rows_product_pattern(Work *work, const Rows *a, const Rows *b);
Rows rows_product_values(Work *work, const RowsProduct *product, const Rows *a, const Rows *b);
void rows_product_keep(Work *work, Holdings *holdings, const RowsProduct *product);

#endif
