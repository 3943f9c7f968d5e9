/* Sends an oracle's entries through the assembly layer. Everything is collective. */
#ifndef TESTS_DIST_ASSEMBLING_H
#define TESTS_DIST_ASSEMBLING_H

#include "tests/dist/shapes.h"

/* Gives the part only if all goes well. */
Status send_indices(Group *group, PartShape shape, const int64_t *rows, const int64_t *columns, int64_t chunk,
                    Part **out);
/* For CSR the list must be in order of rows. */
Part *send_list(Group *group, const Oracle *a, PartShape shape, int64_t chunk);
/* Takes over the part. */
void add_part(Assembly *assembly, int32_t number, Part *part, const Oracle *a, ScalarType type);
PartValues *values_for(const Assembly *assembly, int32_t number, const Oracle *a, ScalarType type);
/* Replaces *matrix if all goes well. */
Status update_part(Assembly *assembly, Matrix **matrix, int32_t number, const Oracle *a, AssemblyMode mode);
void extend_matrix(Assembly **assembly, Matrix **matrix, int32_t number, const Oracle *a);
/* The vector is overwritten afterwards, which must not reach the matrix or a kept part. */
void update_from_vector(Assembly *assembly, Matrix **matrix, int32_t number, const Oracle *a, AssemblyMode mode);
void check_matrix_sum(const Matrix *matrix, const Oracle *lists, int count, const char *label);
/* A copy with other values. */
Oracle oracle_variant(uint64_t *seed, const Oracle *a, ScalarType type);
void replace_values(uint64_t *seed, Assembly *assembly, Matrix **matrix, int32_t number, Oracle *a);

#endif
