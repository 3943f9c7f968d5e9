/* The union of two patterns with the same layouts. */
#ifndef DIST_OPS_UNION_H
#define DIST_OPS_UNION_H

#include "dist/linear/rows.h"

/* A view that owns no arrays, like Csr. */
typedef struct {
    Rows rows;                  /* a bare pattern */
    int32_t *a_place, *b_place; /* of each operand's entries */
} Union;

/* Local. */
Union rows_union(Work *work, const Rows *a, const Rows *b);

#endif
