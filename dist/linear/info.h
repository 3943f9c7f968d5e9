/* Figures about a matrix, gathered from all its ranks. */
#ifndef DIST_LINEAR_INFO_H
#define DIST_LINEAR_INFO_H

#include "dist/linear/matrix.h"

typedef struct {
    int64_t rows, columns, entries, b_entries;
    int64_t halo_size; /* ghost values that one multiply moves */
    int64_t stored;    /* values with padding */
    int64_t bytes;     /* device memory of the pattern and one set of values */
    int32_t ranks_used;
    ScalarType type;
    FormatOptions a_format, b_format; /* as chosen, on the rank whose block is largest */
    uint64_t pattern_version, values_version;
} MatrixInfo;

/* Collective. */
MatrixInfo matrix_info(const Matrix *matrix);

#endif
