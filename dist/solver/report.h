/* What a solve tells the user. */
#ifndef DIST_SOLVER_REPORT_H
#define DIST_SOLVER_REPORT_H

#include "dist/options/notes.h"

enum {
    HISTORY_LIMIT = 512,
    ATTEMPT_LIMIT = 18,
};

/* How much of an earlier set-up a solve used. */
typedef enum {
    REUSE_NOTHING = 0,
    REUSE_PATTERN = 1,        /* the symbolic part; the numeric part was redone for new values */
    REUSE_ALL = 2,            /* the whole set-up, which was made for these values */
    REUSE_PRECONDITIONER = 3, /* the whole set-up, which was made for earlier values, as the user asked */
} Reuse;

static inline const char *reuse_name(Reuse reuse)
{
    static const char *const names[] = {"nothing", "pattern", "all", "old_preconditioner"};

    return names[reuse];
}

typedef struct {
    int64_t iteration;
    double relative_residual; /* the method's own estimate */
} HistoryPoint;

typedef struct {
    StopReason reason;
    int64_t iterations;       /* over all attempts */
    double residual;          /* |b - Ax|, recomputed; the method's estimate while the column runs */
    double relative_residual; /* residual / |b|, or the residual itself where b = 0 */
    double backward_error;    /* max over rows of |b - Ax| / (|A||x| + |b|); 0 until the solve is done */
    double error_estimate;    /* of |x - the exact solution| / |x|; 0 until the solve is done */
    int32_t history_count;    /* at most HISTORY_LIMIT: a long history is thinned evenly */
    const HistoryPoint *history;
    MatrixFacts facts; /* only where each column has a set of values of its own */
} ColumnReport;

/* One pair of method and preconditioner that was tried. */
typedef struct {
    const char *method, *preconditioner;
    const char *parameters; /* those that `auto` added, or "" */
    StopReason reason;      /* of its first column that failed, if any did */
    int64_t iterations;     /* the largest over its columns */
    double relative_residual;
    double setup_seconds, solve_seconds;
    char message[ERROR_MESSAGE_SIZE]; /* why it was left, or "" */
} Attempt;

typedef struct {
    bool converged;     /* every column succeeded */
    StopReason reason;  /* STOP_RUNNING until done; then that of the first failed column, if any */
    int64_t iterations; /* the largest over the columns, as are the next three */
    double relative_residual, backward_error, error_estimate;
    const char *method, *preconditioner; /* of the last attempt */
    double setup_seconds, solve_seconds;
    double setup_progress; /* of a factorisation that is under way, from 0 to 1 */
    Reuse reused;
    int32_t batch_width; /* the most columns that ran together, those of other solves included */
    int32_t column_count, attempt_count;
    const ColumnReport *columns;
    const Attempt *attempts;
    Notes notes;                      /* of the last attempt's set-up */
    char message[ERROR_MESSAGE_SIZE]; /* for a failure, its likely cause and what to try; or "" */
    char warning[ERROR_MESSAGE_SIZE]; /* for a success that deserves doubt; or "" */
} SolveReport;

#endif
