/* Finds which rows are the unknowns of one node, from the matrix alone. */
#ifndef DIST_OPS_NODES_H
#define DIST_OPS_NODES_H

#include "dist/linear/rows.h"

/* A view, like Csr. With a block of 1 there are no nodes, and the rest is zero. */
typedef struct {
    int32_t block;    /* the unknowns of a whole node */
    int32_t *unknown; /* device, for each owned row and then each ghost: which of them it is */
    int64_t *leader;  /* device, for each owned row: the global number of its node's first row */
    bool coupled;     /* equations involve unknowns of other kinds than their own */
    bool balanced;    /* a constant in one unknown loads no other kind of equation, as in elasticity */
} Nodes;

/* Collective, for a square matrix with values, and the halo of its ghosts. The arrays are temporaries.
 *
 * Rows with the same pattern are one node, in any numbering, and a node may lack some unknowns. Where dropped zeros
 * have made the patterns differ, it still finds coupled, balanced nodes that are interleaved or field by field. */
Nodes nodes_find(Work *work, const Rows *a, const Halo *halo);

/* Local. The nodes that a block size describes, for the owned rows of `layout` and the ghosts. */
Nodes nodes_interleaved(Work *work, const Layout *layout, const Ghosts *ghosts, int32_t block);

void nodes_keep(Work *work, Holdings *holdings, const Nodes *nodes);

#endif
