/* The result of analysing a pattern: an order of elimination, and the tree of dense fronts that it gives.
 *
 * A front eliminates some consecutive positions of the order, its pivots. Its border is the later positions that they
 * are coupled to by then. The border of a front lies within the pivots and the border of its parent. */
#ifndef DIST_DIRECT_TREE_H
#define DIST_DIRECT_TREE_H

#include <stdint.h>

/* In host memory. Fronts are in postorder: each comes right after its descendants. */
typedef struct {
    int32_t rows, fronts;
    int32_t *order;        /* the row at each position */
    int32_t *first_pivot;  /* fronts + 1 positions */
    int32_t *parent;       /* -1 for a root, which has no border */
    int64_t *border_start; /* fronts + 1 */
    int32_t *border;       /* positions, ascending within a front */
} FrontTree;

#endif
