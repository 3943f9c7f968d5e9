/* The columns that run one method on one set-up together. They may belong to different solves. */
#ifndef DIST_SOLVER_BATCH_H
#define DIST_SOLVER_BATCH_H

#include "dist/solver/column.h"

/* The owner fills `method`, `precond` and the part of `krylov` above `columns`; the rest starts as zeros. An empty
 * batch holds no memory. */
typedef struct {
    const Method *method;
    Preconditioner *precond;
    Krylov krylov;
    Column **slots;
    Coefficients *mirror; /* the host's copy of each slot's state */
    Holdings holdings;
    double iteration_seconds;
} Batch;

/* Collective. Starts some of the goal's waiting columns; the others follow as these end. A failure changes nothing. */
Status batch_join(Batch *batch, Goal *goal, Error *err);

/* Collective. Queues iterations for up to about `seconds`, then looks at the columns and ends the passes that stopped.
 */
void batch_iterate(Batch *batch, double seconds);

/* Collective. Ends the round of the goal's running columns, keeping what they have reached. */
void batch_interrupt(Batch *batch, Goal *goal, StopReason reason);

/* Local. Forgets the goal's columns. */
void batch_abandon(Batch *batch, Goal *goal);

#endif
