/* Changes to a matrix's values. All are collective, and yield a new Matrix of the same type. It has the same Pattern,
 * unless a diagonal entry must be added. Complex factors for a real matrix, and results that overflow, are refused. */
#ifndef DIST_OPS_MODIFY_H
#define DIST_OPS_MODIFY_H

#include "dist/linear/matrix.h"

/* alpha diag(left) A diag(right). Either vector may be NULL. */
Status matrix_scale(const Matrix *a, Number alpha, const Vector *left, const Vector *right, Matrix **out, Error *err);

/* A + alpha I, for a square matrix. */
Status matrix_shift(const Matrix *a, Number alpha, Matrix **out, Error *err);

/* The listed rows become `diagonal` times those of the identity; unless that is 0, the matrix must be square. `rows` is
 * rank 0's, need not be aligned, and has indices of 4 or 8 bytes from 0. They may repeat; negative ones are skipped. */
Status matrix_zero_rows(const Matrix *a, int64_t count, const void *rows, int32_t index_size, Number diagonal,
                        Matrix **out, Error *err);

#endif
