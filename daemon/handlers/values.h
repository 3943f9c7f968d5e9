/* New values for a part of a matrix or of an assembled vector. Each function does nothing for a request that has
 * failed. */
#ifndef DAEMON_HANDLERS_VALUES_H
#define DAEMON_HANDLERS_VALUES_H

#include "daemon/handlers/request.h"
#include "dist/assembly/value_sets.h"

/* The part of a matrix or a vector that `count` new values are for, and the type that they must have. */
Part *part_to_update(Request *request, const Object *target, int32_t number, int64_t count, uint64_t fingerprint);
ScalarType values_type(const Object *target);
int64_t values_count(Request *request, const Sparsed__Operand *values);

/* The rest are collective. The caller destroys the PartValues. */
PartValues *values_from_vector(Request *request, Part *part, const Vector *vector, ScalarType type);
/* Values that come whole, in one operand. */
PartValues *values_from_operand(Request *request, const Object *target, int32_t number, const Sparsed__Operand *operand,
                                uint64_t fingerprint);
/* A solve's several sets of values, for the caller to release. */
ValueSets *value_sets_from_command(Request *request, const MatrixObject *a, const Sparsed__SolveValues *given);
/* Makes the target's next version. With `by_position` the values have indices of their own. */
void values_apply(Request *request, Object *target, int32_t number, const PartValues *values, AssemblyMode mode,
                  bool by_position);

#endif
