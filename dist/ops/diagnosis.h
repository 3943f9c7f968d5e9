/* Inspects a matrix in a few passes on the device. All of it is collective. */
#ifndef DIST_OPS_DIAGNOSIS_H
#define DIST_OPS_DIAGNOSIS_H

#include "dist/linear/matrix.h"

#include <float.h>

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
    double separator;     /* an estimate of the rows that would cut its graph in two */
    const char *method, *preconditioner; /* what `auto` tries first */
    char summary[ERROR_MESSAGE_SIZE];    /* all of this in a sentence or two */
} Diagnosis;

static inline double scalar_epsilon(ScalarType type)
{
    return scalar_is_single(type) ? FLT_EPSILON : DBL_EPSILON;
}

static inline bool positive_diagonal(const Diagnosis *d)
{
    return d->zero_diagonals + d->negative_diagonals + d->complex_diagonals == 0;
}

/* Then D^-1 A has a condition number below 20, and nothing repays more set-up than Jacobi's. */
static inline bool strongly_dominant(const Diagnosis *d)
{
    return d->square && d->zero_diagonals == 0 && d->dominance < 0.9;
}

/* The largest row over the smallest that is not empty. */
static inline double row_spread(const Diagnosis *d)
{
    return d->smallest_row > 0 ? d->largest_row / d->smallest_row : 1;
}

/* Multigrid gains little on such a matrix, and its LU is quick if it is definite. */
static inline bool matrix_is_small(const Matrix *a)
{
    return a->pattern->row_layout->size < 20000 && a->pattern->entries < 500000;
}

/* Fills in all but `method`, `preconditioner`, `summary` and `network`. The structural rank is -1 unless a full
 * diagonal settles it. */
Status diagnose(const Matrix *a, Diagnosis *out, Error *err);

/* The same within a Work. Returns the 1-norm of each row, as a temporary. */
Vector diagnose_rows(Work *work, const Matrix *a, Diagnosis *out);

/* Adds the structural rank, where it is missing and the matrix is small enough for rank 0 to search. */
Status diagnose_structure(const Matrix *a, Diagnosis *diagnosis, Error *err);

/* Sets `network` and `separator`. */
Status diagnose_reach(const Matrix *a, Diagnosis *diagnosis, Error *err);

#endif
