/* A matrix in another scalar type or format. */
#ifndef DIST_LINEAR_CONVERT_H
#define DIST_LINEAR_CONVERT_H

#include "dist/linear/matrix.h"

/* Collective. The same matrix in another type, and with `options` in another format; complex to real and overflow are
 * refused. */
Status matrix_convert(const Matrix *matrix, ScalarType type, const FormatOptions *options, Matrix **out, Error *err);

#endif
