/* Transposes. The transposed pattern and the way to its values are kept with the Pattern, so new values cost one
 * gather; the transposed values are kept with the Matrix. */
#ifndef DIST_LINEAR_TRANSPOSE_H
#define DIST_LINEAR_TRANSPOSE_H

#include "dist/linear/matrix.h"

/* Collective. A new reference to op(A), which is A itself for OPERATION_NONE. */
Status matrix_transpose(const Matrix *a, Operation operation, Matrix **out, Error *err);

#endif
