/* One right-hand side in a batch, for one round of iterations.
 *
 * A round solves A x = b until the residual has fallen by a given factor. It makes passes: each solves for a
 * correction, and then the residual is recomputed. A method that restarts makes many, and the others one. Every
 * decision rests on the column's own numbers at the end of a pass, and so not on its batch mates or on when the host
 * looks. */
#ifndef DIST_SOLVER_COLUMN_H
#define DIST_SOLVER_COLUMN_H

#include "dist/solver/history.h"
#include "dist/solver/system.h"

typedef struct Column Column;

/* One attempt, as the columns of a solve share it. */
typedef struct {
    const System *system;
    const Plan *plan;
    const Method *method;             /* the one that runs it */
    int64_t round_limit, total_limit; /* iterations */
    bool impatient;                   /* another plan is waiting, so slow progress ends the attempt */
    Column *waiting;                  /* those without a place in the batch yet */
    int32_t running, widest_batch;
} Goal;

/* What a round is asked to do. */
typedef struct {
    Vector b, x, guess; /* the guess may have no columns */
    double reduction;   /* of the residual's norm, as the method measures it */
    double threshold;   /* least squares: it also ends where |A'r| <= threshold |r| */
    double relative;    /* the first residual over the client's b, for the history */
    int32_t patience;   /* if not 0, it ends after so many iterations without progress */
    bool paced;         /* it ends once it falls behind the plan's pace */
} Round;

struct Column {
    Goal *goal;
    Column *next;
    History *history;
    Round round;

    /* What the round has done */
    StopReason outcome;
    int64_t iterations;
    double first, lowest; /* norms of the residual */
    bool moved;           /* round.x holds an iterate: the best one, or for LU and LSQR the last */
    int32_t strikes;

    /* This pass */
    int32_t seen; /* iterations */
    double scale; /* the method sees r / scale */
};

/* Local. Puts the column in its goal's queue. */
void column_queue(Column *column, Round round);

/* These take a view of the column alone, and are collective. `state` is the host's copy of its coefficients. */
void column_begin_round(Column *column, const Krylov *k, Coefficients *state);
/* Ends the pass for the reason in `state`. True if the round goes on with another. */
bool column_end_pass(Column *column, const Krylov *k, Coefficients *state);

/* Local. Takes in the iterations since the last look, which are at most HISTORY_LENGTH. */
void column_observe(Column *column, const Coefficients *state);

#endif
