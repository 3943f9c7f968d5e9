/* A command's arrays and operands: from frames, shared buffers and resident vectors, and back. All that take a
 * Request are collective. `what` names the operand in messages. */
#ifndef DAEMON_HANDLERS_OPERANDS_H
#define DAEMON_HANDLERS_OPERANDS_H

#include "daemon/handlers/request.h"

enum {
    ANY_TYPE = -1
};

/* What an operand must be. With `columns` zero, any number will do. */
typedef struct {
    int type;
    int64_t rows;
    int32_t columns;
} Extent;

Number number_or(const Sparsed__Number *number, double fallback);
/* Refuses a number that would vanish or overflow in the type. */
Number number_within(Request *request, ScalarType type, const Sparsed__Number *number, double fallback);
/* Also refuses a complex number for a real type. */
Number number_for(Request *request, ScalarType type, const Sparsed__Number *number, double fallback);
ScalarType scalar_type_read(Request *request, Sparsed__Type type);
/* The bytes in an index of this type. */
int32_t index_size_read(Request *request, Sparsed__Type type, const char *what);
/* The vectors that op(A) takes, and those that it gives. */
Extent extent_of_domain(const Matrix *a, Operation operation);
Extent extent_of_range(const Matrix *a, Operation operation);
Extent extent_of_vector(const Vector *vector);

/* In the catalog. Lists the command's cargo, and finds its arrays in the request's frames and in shared buffers. */
void cargo_bind(Request *request);

/* Where an array's elements are, or must go, on rank 0; NULL on the other ranks. */
const void *array_input(Request *request, const Sparsed__Array *array, int type, const char *what);
/* The same for elements that only go to a vector or a part, which may be given an address in a device buffer. */
const void *array_to_upload(Request *request, const Sparsed__Array *array, int type, const char *what);
/* Whether an output could be delivered, for a command that takes long. */
void array_check_output(Request *request, const Sparsed__Array *array, const char *what);
void *array_output(Request *request, const Sparsed__Array *array, int type, const char *what);

/* These accept an absent operand, and give NULL for one that is something else. */
static inline bool operand_is_resident(const Sparsed__Operand *operand)
{
    return operand && operand->place_case == SPARSED__OPERAND__PLACE_VECTOR;
}

static inline const Sparsed__Array *operand_array(const Sparsed__Operand *operand)
{
    return operand && operand->place_case == SPARSED__OPERAND__PLACE_ARRAY ? operand->array : NULL;
}

const VectorObject *operand_resident(Request *request, const Sparsed__Operand *operand);

/* These give vectors that last until the handler returns. An absent operand is an empty array. */
Vector *operand_input(Request *request, const Sparsed__Operand *operand, Extent extent, const char *what);
Vector *operand_optional(Request *request, const Sparsed__Operand *operand, Extent extent, const char *what);
Vector *vector_scratch(Request *request, Extent extent);
void array_load(Request *request, const Sparsed__Array *array, Vector *vector, const char *what);

/* Checks an output, and gives its object if it is resident. */
VectorObject *operand_check_output(Request *request, const Sparsed__Operand *operand, Extent extent, const char *what);
/* Makes the object's vector its own, if a job or an upload still uses the present values. */
Vector *vector_to_change(Request *request, VectorObject *object);
/* Hands a whole vector to an output. A resident vector takes a reference to it, unless it is the same one. */
void operand_deliver(Request *request, const Sparsed__Operand *operand, Vector *vector, const char *what);

/* Collective. Reads elements of a vector into an output array. */
void array_deliver(Request *request, const Sparsed__Array *array, const Vector *vector, int64_t first,
                   const char *what);
void range_check(Request *request, const Vector *vector, int64_t first, int64_t count);
void range_check_size(Request *request, int64_t size, int64_t first, int64_t count);
void type_check(Request *request, int given, int wanted, const char *what);
void dimension_check(Request *request, int64_t size, const char *what);

#endif
