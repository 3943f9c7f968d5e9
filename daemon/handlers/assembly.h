/* What uploads share with assemblies and updates. Each does nothing for a request that has failed. */
#ifndef DAEMON_HANDLERS_ASSEMBLY_H
#define DAEMON_HANDLERS_ASSEMBLY_H

#include "daemon/operands.h"

ScalarType shape_read(Request *request, const Sparsed__Shape *shape, StorageChoice *storage);

/* The part of a matrix or a vector that `count` new values are for. */
Part *part_to_update(Request *request, const Object *target, int32_t number, int64_t count, uint64_t fingerprint);
int64_t values_count(Request *request, const Sparsed__Operand *values);

/* Collective. */
PartValues *values_from_vector(Request *request, Part *part, const Vector *vector, ScalarType type);
void values_apply(Request *request, Object *target, int32_t number, const PartValues *values, AssemblyMode mode,
                  bool by_position);

/* Collective. The version of `a` that a solve's own values make, for the caller to release, and the part that they are
 * for. */
Matrix *matrix_for_solve(Request *request, const Object *a, const Sparsed__SolveValues *given, int32_t *number);

/* uploads.c. Collective. An upload for solves of `a`, all of whose values have come. */
const Upload *upload_for_solve(Request *request, uint64_t handle, const Object *a);

#endif
