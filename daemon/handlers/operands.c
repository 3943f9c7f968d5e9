/* Checks operands against what a command needs, and moves them between rank 0's memory and the ranks' devices. */
#include "daemon/handlers/operands.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "daemon/objects/buffer.h"

Number number_or(const Sparsed__Number *number, double fallback)
{
    return number ? (Number){number->re, number->im} : (Number){fallback, 0};
}

Number number_within(Request *request, ScalarType type, const Sparsed__Number *number, double fallback)
{
    double size = number ? fmax(fabs(number->re), fabs(number->im)) : 0;

    if (scalar_is_single(type) && size != 0 && (size < FLT_MIN || size > FLT_MAX))
        request_fail(request, STATUS_INVALID, "a scalar of size %g is too %s for %s; use double precision", size,
                     size < 1 ? "small" : "large", scalar_name(type));
    return number_or(number, fallback);
}

Number number_for(Request *request, ScalarType type, const Sparsed__Number *number, double fallback)
{
    if (number && number->im != 0 && !scalar_is_complex(type))
        request_fail(request, STATUS_INVALID, "a scalar is complex, but the type is %s", scalar_name(type));
    return number_within(request, type, number, fallback);
}

ScalarType scalar_type_read(Request *request, Sparsed__Type type)
{
    if ((int)type < SCALAR_TYPE_COUNT)
        return (ScalarType)type;
    request_fail(request, STATUS_INVALID, "values have the type f64, f32, c128 or c64, not %s", wire_type_name(type));
    return SCALAR_F64;
}

int32_t index_size_read(Request *request, Sparsed__Type type, const char *what)
{
    if ((int)type < SCALAR_TYPE_COUNT)
        request_fail(request, STATUS_INVALID, "%s have the type i32 or i64, not %s", what, wire_type_name(type));
    return (int32_t)wire_type_size(type);
}

Extent extent_of_domain(const Matrix *a, Operation operation)
{
    const Pattern *pattern = a->pattern;

    return (Extent){a->type, (operation == OPERATION_NONE ? pattern->column_layout : pattern->row_layout)->size, 0};
}

Extent extent_of_range(const Matrix *a, Operation operation)
{
    return extent_of_domain(a, operation == OPERATION_NONE ? OPERATION_TRANSPOSE : OPERATION_NONE);
}

Extent extent_of_vector(const Vector *vector)
{
    return (Extent){vector->type, vector->layout->size, vector->columns};
}

void type_check(Request *request, int given, int wanted, const char *what)
{
    if (wanted != ANY_TYPE && given != wanted)
        request_fail(request, STATUS_INVALID, "%s: the type is %s, where %s is needed", what, wire_type_name(given),
                     wire_type_name(wanted));
}

/* The array's size in bytes. */
static size_t array_check(Request *request, const Sparsed__Array *array, int type, const char *what)
{
    if (!array || array->count < 0 || array->count > INT64_MAX / 16) {
        request_fail(request, STATUS_INVALID, "%s: the array is missing, or its count is out of range", what);
        return 0;
    }
    type_check(request, array->type, type, what);
    return (size_t)array->count * wire_type_size(array->type);
}

static void bind_buffer(Request *request, CargoArray *item)
{
    const Sparsed__Array *array = item->array;
    const BufferObject *buffer = as_buffer(request_write(request, array->buffer, KINDS(OBJECT_BUFFER)));
    size_t alignment = wire_type_size(array->type);

    item->size = array_check(request, array, ANY_TYPE, item->field);
    if ((int)array->type < SCALAR_TYPE_COUNT && scalar_is_complex((ScalarType)array->type)
        && !(buffer && buffer->exported.memory)) /* a GPU loads a complex number at once */
        alignment /= 2;
    if (buffer && (array->offset > buffer->bytes || item->size > buffer->bytes - array->offset))
        request_fail(request, STATUS_INVALID, "%s: the array reaches past the end of its buffer", item->field);
    if (array->offset % alignment)
        request_fail(request, STATUS_INVALID, "%s: the array is not aligned in its buffer", item->field);
    item->data = buffer && request_ok(request) ? (char *)buffer->memory + array->offset : NULL;
    item->on_device = item->data && buffer->exported.memory ? buffer->exported.memory + array->offset : NULL;
}

static void bind_frame(Request *request, CargoArray *item)
{
    Message *in = request->envelope->in;

    item->data = (void *)message_frame(in, item->array->frame, &item->size);
    if (!item->data && item->array->frame < message_frames(in))
        request_fail(request, STATUS_NO_MEMORY, "%s: no memory to align its frame", item->field);
}

void cargo_bind(Request *request)
{
    Cargo *cargo = request->cargo;

    if (!cargo_list(cargo, request->command, request->resumed))
        request_fail(request, STATUS_LIMIT, "a command's arrays come in more than %d pieces", CARGO_ARRAYS);
    for (CargoArray *item = cargo->arrays; item < cargo->arrays + cargo->array_count; item++) {
        if (item->array->buffer)
            bind_buffer(request, item);
        else if (!item->is_output)
            bind_frame(request, item);
        item->is_present = item->data != NULL;
    }
}

static Status check_frame(const CargoArray *item, size_t bytes, const char *what, Error *err)
{
    if (!item->is_present)
        return fail(err, STATUS_INVALID, "%s: the request has no array frame %" PRIu32, what, item->array->frame);
    if (item->size != bytes)
        return fail(err, STATUS_INVALID, "%s: its frame has %zu bytes, but its type and count make %zu", what,
                    item->size, bytes);
    return STATUS_OK;
}

/* Other ranks get their shares through the host, as all messages go. */
static bool stays_on_device(const Request *request, const CargoArray *item)
{
    return item->on_device && request->group->size == 1;
}

static const CargoArray *find_input(Request *request, const Sparsed__Array *array, int type, const char *what)
{
    size_t bytes = array_check(request, array, type, what);

    if (!request_ok(request))
        return NULL;

    const CargoArray *item = cargo_find(request->cargo, array);
    if (!array->buffer)
        request_agree(request, request->envelope ? check_frame(item, bytes, what, request->err) : STATUS_OK);
    return request_ok(request) ? item : NULL;
}

static const void *on_host(const Request *request, const CargoArray *item)
{
    if (!item)
        return NULL;
    cargo_from_device(request->group->device, item);
    return item->data;
}

const void *array_input(Request *request, const Sparsed__Array *array, int type, const char *what)
{
    return on_host(request, find_input(request, array, type, what));
}

const void *array_to_upload(Request *request, const Sparsed__Array *array, int type, const char *what)
{
    const CargoArray *item = find_input(request, array, type, what);

    return item && stays_on_device(request, item) ? item->on_device : on_host(request, item);
}

static Status add_frame(Request *request, const Sparsed__Array *array, size_t bytes, void **data)
{
    enum {
        RESULT_ARRAYS = 3
    };
    Envelope *envelope = request->envelope;
    Sparsed__Result *result = request->result;

    if (envelope_add_frame(envelope, bytes, data, request->err) != STATUS_OK)
        return request->err->status;
    if (!result->arrays)
        result->arrays = arena_alloc(&envelope->arena, RESULT_ARRAYS * sizeof(void *));

    Sparsed__Array *sent = arena_message(&envelope->arena, &sparsed__array__descriptor);
    if (!result->arrays || !sent)
        return fail(request->err, STATUS_NO_MEMORY, "no memory for the reply");
    sent->type = array->type;
    sent->count = array->count;
    sent->frame = (uint32_t)message_frames(envelope->out) - 1;
    result->arrays[result->n_arrays++] = sent;
    return STATUS_OK;
}

static void check_fits_frame(Request *request, const Sparsed__Array *array, size_t bytes, const char *what)
{
    if (request_ok(request) && !array->buffer && bytes > WIRE_FRAME_BYTES)
        request_fail(request, STATUS_LIMIT,
                     "%s: %zu bytes do not fit a frame of %d; use a resident vector, and read it in ranges", what,
                     bytes, WIRE_FRAME_BYTES);
}

void array_check_output(Request *request, const Sparsed__Array *array, const char *what)
{
    size_t bytes = array_check(request, array, ANY_TYPE, what);

    check_fits_frame(request, array, bytes, what);
}

void *array_output(Request *request, const Sparsed__Array *array, int type, const char *what)
{
    size_t bytes = array_check(request, array, type, what);
    void *data = NULL;

    check_fits_frame(request, array, bytes, what);
    if (!request_ok(request))
        return NULL;
    if (array->buffer) {
        CargoArray *item = cargo_find(request->cargo, array);

        item->is_written = true;
        return item->data;
    }
    request_agree(request, request->envelope ? add_frame(request, array, bytes, &data) : STATUS_OK);
    return data;
}

const VectorObject *operand_resident(Request *request, const Sparsed__Operand *operand)
{
    return operand_is_resident(operand) ? vector_to_read(request, operand->vector) : NULL;
}

static void check_vector(Request *request, const Vector *vector, Extent extent, const char *what)
{
    type_check(request, vector->type, extent.type, what);
    if (vector->layout->size != extent.rows)
        request_fail(request, STATUS_INVALID, "%s has %" PRId64 " rows, where %" PRId64 " are needed", what,
                     vector->layout->size, extent.rows);
    if (extent.columns && vector->columns != extent.columns)
        request_fail(request, STATUS_INVALID, "%s has %d columns, where %d are needed", what, vector->columns,
                     extent.columns);
}

/* Checks an array against the wanted extent, and gives the extent that it really has. An absent array is empty. */
static Extent measure_array(Request *request, const Sparsed__Array *array, Extent extent, const char *what)
{
    int64_t count = array ? array->count : 0;
    int64_t columns = extent.columns ? extent.columns : extent.rows && count > 0 ? count / extent.rows : 1;

    if (array)
        array_check(request, array, extent.type, what);
    if (columns > MAX_COLUMNS)
        request_fail(request, STATUS_LIMIT, "%s has %" PRId64 " elements, which is more than %d columns of %" PRId64,
                     what, count, MAX_COLUMNS, extent.rows);
    else if (extent.columns && count != columns * extent.rows)
        request_fail(request, STATUS_INVALID, "%s has %" PRId64 " elements, where %" PRId64 " are needed", what, count,
                     columns * extent.rows);
    else if (count != columns * extent.rows)
        request_fail(request, STATUS_INVALID,
                     "%s has %" PRId64 " elements, where the matrix needs %" PRId64 " for each column", what, count,
                     extent.rows);
    return (Extent){array ? (int)scalar_type_read(request, array->type) : extent.type, extent.rows, (int32_t)columns};
}

Vector *vector_scratch(Request *request, Extent extent)
{
    Vector *vector = NULL;

    if (request_ok(request))
        request_adopt(request, vector_create(request->group, extent.rows, extent.columns, (ScalarType)extent.type,
                                             &vector, request->err));
    return request_hold(request, vector);
}

static void write_named(Request *request, Vector *vector, int64_t count, const void *data, const char *what)
{
    Error cause;
    Status status = request_ok(request) ? vector_write(vector, 0, count, data, vector->type, &cause) : STATUS_OK;

    if (status != STATUS_OK)
        request_fail(request, status, "%s: %s", what, cause.message);
}

void array_load(Request *request, const Sparsed__Array *array, Vector *vector, const char *what)
{
    if (!vector)
        return;
    measure_array(request, array, extent_of_vector(vector), what);
    if (array)
        write_named(request, vector, array->count, array_to_upload(request, array, vector->type, what), what);
}

Vector *operand_input(Request *request, const Sparsed__Operand *operand, Extent extent, const char *what)
{
    const VectorObject *resident = operand_resident(request, operand);
    const Sparsed__Array *array = operand_array(operand);

    if (resident) {
        check_vector(request, resident->vector, extent, what);
        return request_ok(request) ? resident->vector : NULL;
    }
    extent = measure_array(request, array, extent, what);

    const void *data = array ? array_to_upload(request, array, extent.type, what) : NULL;
    Vector *vector = vector_scratch(request, extent);
    if (vector && array)
        write_named(request, vector, array->count, data, what);
    return request_ok(request) ? vector : NULL;
}

Vector *operand_optional(Request *request, const Sparsed__Operand *operand, Extent extent, const char *what)
{
    return operand_is_resident(operand) || operand_array(operand) ? operand_input(request, operand, extent, what)
                                                                  : NULL;
}

VectorObject *operand_check_output(Request *request, const Sparsed__Operand *operand, Extent extent, const char *what)
{
    VectorObject *object = operand_is_resident(operand) ? vector_to_write(request, operand->vector) : NULL;

    if (object)
        check_vector(request, object->vector, extent, what);
    else
        measure_array(request, operand_array(operand), extent, what);
    return request_ok(request) ? object : NULL;
}

Vector *vector_to_change(Request *request, VectorObject *object)
{
    Vector *own = NULL;

    if (!object || !request_ok(request))
        return NULL;
    if (!vector_is_shared(object->vector)) {
        device_restamp(request->group->device, object->vector->dense.data);
        return object->vector;
    }
    if (!request_adopt(request, vector_duplicate(object->vector, object->vector->type, &own, request->err)))
        return NULL;
    request_hold(request, object->vector);
    return object->vector = own;
}

void range_check(Request *request, const Vector *vector, int64_t first, int64_t count)
{
    range_check_size(request, vector->layout->size * vector->columns, first, count);
}

void range_check_size(Request *request, int64_t size, int64_t first, int64_t count)
{
    if (first < 0 || count < 0 || first > size || count > size - first)
        request_fail(request, STATUS_INVALID,
                     "%" PRId64 " elements from number %" PRId64 " on do not lie in a vector of %" PRId64, count, first,
                     size);
}

void array_deliver(Request *request, const Sparsed__Array *array, const Vector *vector, int64_t first, const char *what)
{
    range_check(request, vector, first, array ? array->count : 0);

    void *data = array_output(request, array, vector->type, what);
    if (!array || !request_ok(request))
        return;

    const CargoArray *item = array->buffer ? cargo_find(request->cargo, array) : NULL;
    bool is_direct = item && stays_on_device(request, item);
    request_adopt(request, vector_read(vector, first, array->count, is_direct ? item->on_device : data, request->err));
    if (item && !is_direct && request_ok(request))
        cargo_to_device(request->group->device, item);
}

void operand_deliver(Request *request, const Sparsed__Operand *operand, Vector *vector, const char *what)
{
    if (!request_ok(request))
        return;

    VectorObject *object = operand_check_output(request, operand, extent_of_vector(vector), what);
    if (object)
        vector_object_set(object, vector_share(vector));
    else if (operand_array(operand))
        array_deliver(request, operand->array, vector, 0, what);
}

void dimension_check(Request *request, int64_t size, const char *what)
{
    int64_t limit = (int64_t)INT32_MAX * request->replica->group->size;

    if (size < 0)
        request_fail(request, STATUS_INVALID, "the number of %s is %" PRId64, what, size);
    if (size > limit)
        request_fail(request, STATUS_LIMIT,
                     "%" PRId64 " %s are more than the limit of %" PRId64 ", which is %d for each rank", size, what,
                     limit, INT32_MAX);
}
