/* Inspects a matrix in a few passes on the device. All of it is collective. */
#ifndef DIST_SOLVER_DIAGNOSIS_H
#define DIST_SOLVER_DIAGNOSIS_H

#include "dist/matrix.h"
#include "dist/solver/report.h"

#include <float.h>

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

/* Leaves out the method, the preconditioner and the summary, and the structural rank unless the diagonal settles it. */
Status diagnose(const Matrix *a, Diagnosis *out, Error *err);

/* The same within a Work. Returns the 1-norm of each row, as a temporary. */
Vector diagnose_rows(Work *work, const Matrix *a, Diagnosis *out);

/* Adds the structural rank, where it is missing and the matrix is small enough for rank 0 to search. */
Status diagnose_structure(const Matrix *a, Diagnosis *diagnosis, Error *err);

/* Sets `network`, where that could change the choice of a preconditioner. */
Status diagnose_reach(const Matrix *a, Diagnosis *diagnosis, Error *err);

#endif
