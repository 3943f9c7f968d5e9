/* The diagonal and the norms of a matrix. Both are collective. */
#ifndef DIST_OPS_MEASURE_H
#define DIST_OPS_MEASURE_H

#include "dist/linear/matrix.h"

typedef enum {
    MATRIX_NORM_FROBENIUS,
    MATRIX_NORM_ONE,      /* the largest column sum */
    MATRIX_NORM_INFINITY, /* the largest row sum */
} MatrixNorm;

/* A new vector, as long as the shorter side, with 0 where no entry is stored. */
Status matrix_diagonal(const Matrix *a, Vector **out, Error *err);

Status matrix_norm(const Matrix *a, MatrixNorm norm, double *result, Error *err);

#endif
