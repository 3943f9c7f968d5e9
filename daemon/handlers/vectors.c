/* Requests on resident vectors. */
#include "daemon/operands.h"

void vector_create_run(Request *request)
{
    const Sparsed__VectorCreate *command = request->command->vector_create;
    ScalarType type = scalar_type_read(request, command->type);
    int32_t columns = command->columns ? command->columns : 1;

    dimension_check(request, command->rows, "rows");

    Object *object = request_create(request, OBJECT_VECTOR);
    if (object)
        request_adopt(request,
                      vector_create(request->context, command->rows, columns, type, &object->vector, request->err));
}

void vector_write_run(Request *request)
{
    const Sparsed__VectorWrite *command = request->command->vector_write;
    Object *object = request_write(request, command->vector, KINDS(OBJECT_VECTOR));

    if (!object)
        return;

    const void *data = array_input(request, command->values, object->vector->type, "the values");
    int64_t count = command->values ? command->values->count : 0;
    range_check(request, object->vector, command->first, count);

    Vector *vector = count ? vector_to_change(request, object) : NULL;
    if (vector && request_adopt(request, vector_write(vector, command->first, count, data, vector->type, request->err)))
        object_changed(request->engine, object);
}

void vector_read_run(Request *request)
{
    const Sparsed__VectorRead *command = request->command->vector_read;
    const Object *object = request_read(request, command->vector, KINDS(OBJECT_VECTOR));

    if (object)
        array_deliver(request, command->values, object->vector, command->first, "the values");
}

void vector_fill_run(Request *request)
{
    const Sparsed__VectorFill *command = request->command->vector_fill;
    Object *object = request_write(request, command->vector, KINDS(OBJECT_VECTOR));

    if (!object)
        return;

    Number value = number_for(request, object->vector->type, command->value, 0);
    if (vector_to_change(request, object)) {
        vector_fill(object->vector, value);
        object_changed(request->engine, object);
    }
}

/* x, if it has y's shape and its values can be held in y's type. */
static const Vector *partner(Request *request, uint64_t handle, const Object *y)
{
    const Object *x = request_read(request, handle, KINDS(OBJECT_VECTOR));

    return x && y && request_adopt(request, vector_check_match(y->vector, x->vector, request->err)) ? x->vector : NULL;
}

void vector_copy_run(Request *request)
{
    const Sparsed__VectorPair *command = request->command->vector_copy;
    Object *y = request_write(request, command->y, KINDS(OBJECT_VECTOR));
    const Vector *x = partner(request, command->x, y);

    if (x && x != y->vector && vector_to_change(request, y)) {
        vector_copy(y->vector, x);
        object_changed(request->engine, y);
    }
}

void axpby_run(Request *request)
{
    const Sparsed__Axpby *command = request->command->axpby;
    Object *y = request_write(request, command->y, KINDS(OBJECT_VECTOR));
    const Vector *x = partner(request, command->x, y);

    if (!x)
        return;

    Number alpha = number_for(request, y->vector->type, command->alpha, 1);
    Number beta = number_for(request, y->vector->type, command->beta, 1);
    if (vector_to_change(request, y)) {
        vector_axpby(y->vector, alpha, x, beta);
        object_changed(request->engine, y);
    }
}

void dot_run(Request *request)
{
    const Sparsed__VectorPair *command = request->command->dot;
    const Object *y = request_read(request, command->y, KINDS(OBJECT_VECTOR));
    const Vector *x = partner(request, command->x, y);
    Number dots[MAX_COLUMNS];

    if (x)
        type_check(request, x->type, y->vector->type, "x");
    if (!x || !request_ok(request))
        return;
    vector_dot(x, y->vector, dots);
    result_numbers(request, dots, (size_t)x->columns);
}
