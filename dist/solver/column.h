/* One right-hand side on its way to an answer.
 *
 * An attempt starts from the guess and makes passes. Each pass solves for a correction; then the residual is recomputed
 * on the client's system, and that alone decides what follows. Every decision rests on the column's own numbers at the
 * end of a pass, and so not on its batch mates or on when the host looks. */
#ifndef DIST_SOLVER_COLUMN_H
#define DIST_SOLVER_COLUMN_H

#include "dist/solver/system.h"

typedef struct Column Column;

/* One attempt, as the columns of a solve share it. */
typedef struct {
    const System *system;
    const Plan *plan;
    double rtol;
    int64_t attempt_limit, total_limit; /* iterations */
    bool impatient;                     /* another plan is waiting, so slow progress ends the attempt */
    bool accepts_least_squares;
    Column *waiting; /* those without a place in the batch yet */
    int32_t running, widest_batch;
} Goal;

struct Column {
    Goal *goal;
    Column *next;
    Vector b, x, guess; /* x always holds the best iterate; the guess may have no columns */
    double b_norm, target;
    double gap;              /* the part of b that no x can match, where the null space shows it; or 0 */
    double first, best;      /* the residual norms of the guess and of x */
    double rounding;         /* as in Quality */
    StopReason best_outcome; /* of the attempt that gave x */
    ColumnReport *report;
    HistoryPoint *history;
    int64_t history_stride;

    /* This attempt */
    StopReason outcome;
    int64_t iterations;
    int32_t passes, strikes;
    double lowest, lowest_normal; /* the least norms of r and of A'r so far */
    bool gave_best;

    /* This pass */
    int32_t seen; /* iterations */
    double scale; /* the method sees r / scale */
};

/* Local. */
void column_report_residual(Column *column, double residual);
/* Local. Adds the reported residual to the history, whatever the thinning. */
void column_close_history(Column *column);

/* These take a view of the column alone, and are collective. `state` is the host's copy of its coefficients. */
void column_begin_attempt(Column *column, const Krylov *k, Coefficients *state);
/* Ends the pass for the reason in `state`. True if the attempt goes on with another. */
bool column_end_pass(Column *column, const Krylov *k, Coefficients *state);

/* Local. Takes in the iterations since the last look, which are at most HISTORY_LENGTH. */
void column_observe(Column *column, const Coefficients *state);

#endif
