/* What a solve and a diagnosis tell the user. */
#ifndef DIST_SOLVER_REPORT_H
#define DIST_SOLVER_REPORT_H

#include "proto/types.h"

enum {
    NOTE_LIMIT = 16,
    HISTORY_LIMIT = 512,
    ATTEMPT_LIMIT = 12,
};

/* A named figure about a set-up, such as shift, levels, operator_complexity or fill. Keys are string literals. */
typedef struct {
    const char *key;
    double value;
} Note;

typedef struct {
    int32_t count;
    Note items[NOTE_LIMIT];
} Notes;

static inline void notes_add(Notes *notes, const char *key, double value)
{
    if (notes->count < NOTE_LIMIT)
        notes->items[notes->count++] = (Note){key, value};
}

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
    Reuse reused;
    int32_t batch_width; /* the most columns that ran together, those of other solves included */
    int32_t column_count, attempt_count;
    const ColumnReport *columns;
    const Attempt *attempts;
    Notes notes;                      /* of the last attempt's set-up */
    char message[ERROR_MESSAGE_SIZE]; /* for a failure, its likely cause and what to try; or "" */
    char warning[ERROR_MESSAGE_SIZE]; /* for a success that deserves doubt; or "" */
} SolveReport;

typedef struct {
    bool square;
    bool symmetric, hermitian; /* to a tolerance near rounding error */
    double asymmetry;          /* an estimate of |A - A^H| / |A + A^H| after scaling by the diagonal, at most 1 */
    int64_t zero_diagonals;    /* stored or not */
    int64_t negative_diagonals;
    int64_t complex_diagonals;
    int64_t dominant_rows;   /* those with |a_ii| >= the sum of the other |a_ij| */
    double dominance;        /* the largest ratio of that sum to |a_ii|, over the rows whose diagonal is not zero */
    int64_t empty_rows;      /* those with no nonzero value */
    int64_t structural_rank; /* -1 where the matrix is too large for the search */
    double smallest_row, largest_row; /* of the rows' 1-norms, empty rows apart */
    double frobenius_norm;
    double row_sum_ratio; /* the sum of |sum_j a_ij| over the sum of |a_ij|: small for a stiffness matrix */
    bool zero_row_sums;   /* the constant vector is in the null space */
    bool network;         /* a few steps lead from a row to much of the matrix; not measured if it is small */
    const char *method, *preconditioner; /* what `auto` tries first */
    char summary[ERROR_MESSAGE_SIZE];    /* all of this in a sentence or two */
} Diagnosis;

#endif
