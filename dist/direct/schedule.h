/* Turns a tree of fronts into the calls that factor it and solve with it, and gives each front its memory.
 *
 * Fronts are numbered level by level from the roots, so the children of a run of fronts are a run too. A run is
 * factored in one batch, after its children. Updates live on two stacks, one for the even levels and one for the odd.
 */
#ifndef DIST_DIRECT_SCHEDULE_H
#define DIST_DIRECT_SCHEDULE_H

#include "dist/direct/tree.h"
#include "dist/host/task.h"
#include "kernels/fronts.h"

typedef struct {
    int32_t front_count, levels, largest_front;
    int64_t panel_size, update_size, border_size; /* scalars; a general matrix has two panels */
    int64_t entries;                              /* of L, with its diagonal */
    double flops;                                 /* for real numbers */
    int64_t share_count;
    int64_t factor_calls, forward_calls, backward_calls; /* in this order in `calls` */
    FrontalMatrix *fronts;
    FrontShare *shares;
    FrontCall *calls;
    double *costs; /* the flops of each call that factors */
} Schedule;

/* A batch's updates, and those of each level below it, take about `batch_size` scalars at most, unless it is one front.
 * The arrays are the task's. */
bool schedule_fronts(Task *task, const FrontTree *tree, bool general, int64_t batch_size, Schedule *out);

#endif
