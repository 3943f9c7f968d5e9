/* The division of a range of indices into one contiguous block for each rank. Blocks may be empty. */
#ifndef DIST_LINEAR_LAYOUT_H
#define DIST_LINEAR_LAYOUT_H

#include "dist/comm/group.h"

/* Immutable, and counted by the pool: layout_share() and layout_release(), or work_keep(). */
typedef struct {
    Group *group;
    int64_t size, first; /* of the whole, and this rank's first index */
    int32_t count;       /* this rank's */
    int32_t ranks_used;
    int32_t sole_rank; /* the one that holds every index, or -1 if several share them */
    int64_t starts[];  /* context->size + 1 */
} Layout;

/* Local. The layout of every vector and matrix dimension of this size that a client sees. Its boundaries avoid
 * splitting small blocks of unknowns. The result is a temporary. */
Layout *layout_default(Work *work, int64_t size);

/* Local. How many of the group's ranks that layout uses. */
int layout_ranks_for(const Group *group, int64_t size);
/* Local. Even blocks on the first `ranks` ranks, with boundaries at multiples of `block`. */
Layout *layout_even(Work *work, int64_t size, int ranks, int64_t block);

/* Collective. From each rank's own count. */
Layout *layout_from_counts(Work *work, int32_t count);

Layout *layout_share(const Layout *layout);
void layout_release(const Layout *layout);
bool layout_equal(const Layout *a, const Layout *b);
int layout_owner(const Layout *layout, int64_t index);

/* The one rank that holds all of both layouts, or -1. */
int layouts_sole_rank(const Layout *a, const Layout *b);

/* The group for the reductions of an iteration on vectors of these layouts. Where one rank holds both, each rank
 * reduces alone, with no message and no trip through the host, and only that rank's results mean anything. */
Group *layouts_reducing_group(const Layout *a, const Layout *b);

#endif
