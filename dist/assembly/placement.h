/* Which rank holds which elements of a sequence. Every rank knows all of it, and keeps its own elements in order. */
#ifndef DIST_ASSEMBLY_PLACEMENT_H
#define DIST_ASSEMBLY_PLACEMENT_H

#include "dist/comm/exchange.h"
#include "dist/linear/layout.h"

/* Consecutive elements on one rank, where the first has the index `local`. */
typedef struct {
    int64_t first;
    int32_t count, local;
    int rank;
} Stretch;

/* Zero-initialised is empty. */
typedef struct {
    Stretch *stretches;
    int64_t count, capacity;
    int64_t placed; /* elements, on all ranks */
    int32_t *held;  /* elements on each rank */
    int32_t mine;
} Placement;

/* Local, but every rank must make the same calls. Gives the next `count` elements to `rank`. */
void placement_append(Work *work, Placement *placement, int rank, int64_t count);

/* Collective. Every rank keeps its `count` of the next elements, in rank order. Returns the place of its first. */
int64_t placement_in_rank_order(Work *work, Placement *placement, int64_t count);
void placement_release(Placement *placement);

/* The place in the sequence of one of this rank's elements. */
int64_t placement_global(const Placement *placement, int rank, int32_t local);

/* Collective. Moves `count` elements of `size` bytes, from `first` on, from rank 0's host to the ranks' `array`. */
void placement_scatter(Work *work, const Placement *placement, int64_t first, int64_t count, const void *data,
                       void *array, size_t size);

/* Collective. The reverse. */
void placement_gather(Group *group, const Placement *placement, int64_t first, int64_t count, void *data,
                      const void *array, size_t size);

/* Local. How many elements lie on another rank than `layout` would put them. */
int64_t placement_misplaced(const Placement *placement, const Layout *layout);

/* Collective. Move a whole sequence from a layout's blocks to its placement, and back. The results are temporaries. */
void *placement_from_layout(Work *work, const Placement *placement, const Layout *layout, const void *block,
                            size_t size);
void *placement_to_layout(Work *work, const Placement *placement, const Layout *layout, const void *array, size_t size);

#endif
