/* Requests on resident vectors. */
#include "daemon/handlers/handlers.h"
#include "daemon/handlers/operands.h"
#include "daemon/handlers/tickets.h"

void vector_create_run(Request *request)
{
    const Sparsed__VectorCreate *command = request->command->vector_create;
    ScalarType type = scalar_type_read(request, command->type);
    int32_t columns = command->columns ? command->columns : 1;

    dimension_check(request, command->rows, "rows");

    VectorObject *object = as_vector(request_create(request, &VECTOR_OBJECT));
    if (object)
        request_adopt(request,
                      vector_create(request->group, command->rows, columns, type, &object->vector, request->err));
}

void vector_write_run(Request *request)
{
    const Sparsed__VectorWrite *command = request->command->vector_write;
    VectorObject *object = vector_to_write(request, command->vector);

    if (!object)
        return;

    const void *data = array_to_upload(request, command->values, object->vector->type, "the values");
    int64_t count = command->values ? command->values->count : 0;
    range_check(request, object->vector, command->first, count);

    Vector *vector = count ? vector_to_change(request, object) : NULL;
    if (vector && request_adopt(request, vector_write(vector, command->first, count, data, vector->type, request->err)))
        object_changed(&object->base);
}

void vector_read_run(Request *request)
{
    const Sparsed__VectorRead *command = request->command->vector_read;
    const VectorObject *object = vector_to_read(request, command->vector);

    if (object)
        (command->ship ? shipment_offer_vector : array_deliver)(request, command->values, object->vector,
                                                                command->first, "the values");
}

void vector_fill_run(Request *request)
{
    const Sparsed__VectorFill *command = request->command->vector_fill;
    VectorObject *object = vector_to_write(request, command->vector);

    if (!object)
        return;

    Number value = number_for(request, object->vector->type, command->value, 0);
    if (vector_to_change(request, object)) {
        vector_fill(object->vector, value);
        object_changed(&object->base);
    }
}

/* x, if it has y's shape and its values can be held in y's type. */
static const Vector *partner(Request *request, uint64_t handle, const VectorObject *y)
{
    const VectorObject *x = vector_to_read(request, handle);

    return x && y && request_adopt(request, vector_check_match(y->vector, x->vector, request->err)) ? x->vector : NULL;
}

void vector_copy_run(Request *request)
{
    const Sparsed__VectorPair *command = request->command->vector_copy;
    VectorObject *y = vector_to_write(request, command->y);
    const Vector *x = partner(request, command->x, y);

    if (x && x != y->vector && vector_to_change(request, y)) {
        vector_copy(y->vector, x);
        object_changed(&y->base);
    }
}

void axpby_run(Request *request)
{
    const Sparsed__Axpby *command = request->command->axpby;
    VectorObject *y = vector_to_write(request, command->y);
    const Vector *x = partner(request, command->x, y);

    if (!x)
        return;

    Number alpha = number_for(request, y->vector->type, command->alpha, 1);
    Number beta = number_for(request, y->vector->type, command->beta, 1);
    if (vector_to_change(request, y)) {
        vector_axpby(y->vector, alpha, x, beta);
        object_changed(&y->base);
    }
}

void dot_run(Request *request)
{
    const Sparsed__VectorPair *command = request->command->dot;
    const VectorObject *y = vector_to_read(request, command->y);
    const Vector *x = partner(request, command->x, y);
    Number dots[MAX_COLUMNS];

    if (x)
        type_check(request, x->type, y->vector->type, "x");
    if (!x || !request_ok(request))
        return;
    vector_dot(x, y->vector, dots);
    result_numbers(request, dots, (size_t)x->columns);
}
