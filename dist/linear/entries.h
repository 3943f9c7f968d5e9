/* A rank's entries by their global rows and columns. */
#ifndef DIST_LINEAR_ENTRIES_H
#define DIST_LINEAR_ENTRIES_H

#include "dist/linear/indices.h"
#include "dist/linear/matrix.h"

/* A view that owns no arrays, like Csr. */
typedef struct {
    int32_t count;
    Indices row, column;
    void *values; /* NULL for a bare pattern */
} Entries;

/* Local. All entries in merged order, with indices of `index_size` bytes. The values are those of `rows` itself. */
Entries entries_merged(Work *work, const Rows *rows, int32_t index_size);

/* Local. Those of the local rows from `begin` up to `end`, by row and then by global column. */
Entries entries_sorted(Work *work, const Rows *rows, int32_t begin, int32_t end, int32_t index_size);

/* Local. Fails if a value is NaN or Inf, saying where `what`, such as "the sum", overflows. */
void entries_check_finite(Work *work, const Rows *rows, const char *what);

/* Local. Fails the Work if arithmetic has left NaN or Inf in `what`, such as "the product". */
void matrix_refuse_overflow(Work *work, const Matrix *matrix, const char *what);

/* Local. Fails unless `factor`, which `what` names, is finite and can multiply a matrix of this type. */
void factor_check(Work *work, Number factor, ScalarType type, const char *what);

#endif
