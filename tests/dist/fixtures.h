/* Moves test data between the host and distributed objects. Everything is collective, takes and gives the same host
 * data on every rank, and ends the job if it fails. Host arrays come from oracle_alloc(). */
#ifndef TESTS_DIST_FIXTURES_H
#define TESTS_DIST_FIXTURES_H

#include "dist/assembly/assembly.h"
#include "tests/dist/check.h"
#include "tests/dist/oracle.h"

static inline Number number_from(Value value)
{
    return (Number){creal(value), cimag(value)};
}

/* Scalars of `type`, and back. A real type drops the imaginary parts. */
void *values_pack(const Value *values, int64_t count, ScalarType type);
Value *values_unpack(const void *packed, int64_t count, ScalarType type);

/* Of KIND:N. */
Oracle oracle_from_workload(const char *name);

/* The entries as they are listed: their indices, and their values for that part. */
Part *part_from_oracle(Group *group, const Oracle *a);
PartValues *values_from_oracle(Part *part, const Oracle *a, ScalarType type);

/* `options` may be NULL. */
Matrix *matrix_from_oracle(Group *group, const Oracle *a, ScalarType type, const FormatOptions *options);
Assembly *assembly_from_oracle(Group *group, const Oracle *a, ScalarType type); /* as part 0, not yet committed */
Oracle oracle_from_matrix(const Matrix *matrix);

/* Column after column. */
Vector *vector_from_host(Group *group, const Value *values, int64_t rows, int32_t columns, ScalarType type);
Value *vector_to_host(const Vector *vector);

/* Check for exactly the expected pattern and values, and say where they first differ. */
bool check_matrix(const Matrix *matrix, const Oracle *expected, const char *label);
bool check_vector(const Vector *vector, const Value *expected, const char *label);

/* Small whole numbers, whose sums and products are exact in every type and order. Real unless the type is complex. */
Value random_whole(uint64_t *seed, ScalarType type);
Value *random_wholes(uint64_t *seed, int64_t count, ScalarType type);

#endif
