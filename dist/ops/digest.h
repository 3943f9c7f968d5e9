/* Hashes of the entries of a matrix or a vector, which tell whether two have the same contents. They depend neither on
 * the storage format nor on the rank count. They guard against mistakes, and are not cryptographic. */
#ifndef DIST_OPS_DIGEST_H
#define DIST_OPS_DIGEST_H

#include "dist/linear/matrix.h"

/* Collective. */
Status matrix_digest(const Matrix *matrix, uint64_t *digest, Error *err);
Status vector_digest(const Vector *vector, uint64_t *digest, Error *err);

#endif
