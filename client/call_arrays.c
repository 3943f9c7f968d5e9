/* Decides how each of a call's arrays travels: in a frame, in a shared buffer, or as a temporary vector. */
#include <inttypes.h>

#include "client/call.h"

size_t array_bytes(sparsed_array array)
{
    return (size_t)array.count * wire_type_size(array.type);
}

bool call_check_array(Call *call, sparsed_array array)
{
    if (array.vector.handle.id)
        call_fail(call, STATUS_INVALID, "this call takes an array in the caller's memory, not a resident vector");
    else if (!wire_type_size(array.type))
        call_fail(call, STATUS_INVALID, "an array has the unknown type %d", (int)array.type);
    else if (array.count < 0 || array.count > INT64_MAX / 16)
        call_fail(call, STATUS_INVALID, "an array has a length of %" PRId64, array.count);
    else if (array.count && !array.data)
        call_fail(call, STATUS_INVALID, "an array of %" PRId64 " elements is a null pointer", array.count);
    return call->status == STATUS_OK;
}

static const SharedBuffer *buffer_holding(const sparsed_client *client, sparsed_array array)
{
    for (const SharedBuffer *buffer = client->buffers; buffer; buffer = buffer->next) {
        uintptr_t offset = (uintptr_t)array.data - (uintptr_t)buffer->memory;

        if (buffer->handle && offset < buffer->bytes && array_bytes(array) <= buffer->bytes - offset)
            return buffer;
    }
    return NULL;
}

sparsed_array array_range(sparsed_array array, int64_t first, int64_t count)
{
    if (first)
        array.data = (const char *)array.data + (size_t)first * wire_type_size(array.type);
    array.count = count;
    return array;
}

sparsed_array array_piece(const sparsed_client *client, sparsed_array array, int64_t first)
{
    int64_t left = array.count - first, limit = WIRE_FRAME_BYTES / (int64_t)wire_type_size(array.type);

    return array_range(array, first, left < limit || buffer_holding(client, array) ? left : limit);
}

sparsed_output output_piece(const sparsed_client *client, sparsed_output output, int64_t first)
{
    sparsed_array piece = array_piece(client, output_as_array(output), first);

    return sparsed_output_of(piece.type, (void *)piece.data, piece.count);
}

static CallArray *slot_new(Call *call)
{
    CallArray *slot = &call->arrays[call->array_count++];

    *slot = (CallArray){SPARSED__OPERAND__INIT, SPARSED__ARRAY__INIT, NULL};
    return slot;
}

static Sparsed__Operand *operand_of_vector(Call *call, uint64_t vector)
{
    CallArray *slot = slot_new(call);

    slot->operand.place_case = SPARSED__OPERAND__PLACE_VECTOR;
    slot->operand.vector = vector;
    return &slot->operand;
}

static Sparsed__Operand *operand_of_array(Call *call, sparsed_array array, bool sent)
{
    if (!call_check_array(call, array))
        return NULL;

    const SharedBuffer *buffer = buffer_holding(call->client, array);
    CallArray *slot = slot_new(call);
    slot->operand.place_case = SPARSED__OPERAND__PLACE_ARRAY;
    slot->operand.array = &slot->array;
    slot->array.type = (Sparsed__Type)array.type;
    slot->array.count = array.count;
    if (buffer) {
        slot->array.buffer = buffer->handle;
        slot->array.offset = (uint64_t)((const char *)array.data - buffer->memory);
    } else {
        slot->data = !sent ? NULL : array.data ? array.data : "";
        call->inline_bytes += array_bytes(array);
    }
    return &slot->operand;
}

Sparsed__Array *call_array(Call *call, sparsed_array array)
{
    Sparsed__Operand *operand = operand_of_array(call, array, true);

    return operand ? operand->array : NULL;
}

Sparsed__Array *call_expect(Call *call, sparsed_output output)
{
    Sparsed__Operand *operand = operand_of_array(call, output_as_array(output), false);

    return operand ? operand->array : NULL;
}

Sparsed__Operand *call_operand(Call *call, sparsed_array array)
{
    if (array.vector.handle.id)
        return operand_of_vector(call, call_handle(call, array.vector.handle));
    return operand_of_array(call, array, true);
}

Sparsed__Operand *call_destination(Call *call, sparsed_output output)
{
    sparsed_array array = output_as_array(output);

    return array.vector.handle.id ? call_operand(call, array) : operand_of_array(call, array, false);
}

static bool travels_inline(const Call *call, sparsed_array array)
{
    size_t bytes = array_bytes(array);

    return buffer_holding(call->client, array)
           || (bytes <= WIRE_FRAME_BYTES && call->inline_bytes + bytes <= WIRE_MESSAGE_BYTES);
}

/* A vector of the array's shape, which ends with the call. */
static Temporary *temporary_new(Call *call, sparsed_array array, Side side, bool filled)
{
    sparsed_info info = {.rows = side.count};
    sparsed_vector vector;

    call_refuse_batch(call, "an array of this size");
    if (call->status == STATUS_OK && side.object.id)
        call->status = (Status)sparsed_describe(call->client, side.object, &info);
    if (call->status != STATUS_OK)
        return NULL;

    int64_t rows = side.columns ? info.cols : info.rows;
    if (rows <= 0 || array.count % rows || array.count / rows > INT32_MAX) {
        call_fail(call, STATUS_INVALID, "an array has %" PRId64 " elements, but the matrix has %" PRId64 " %s",
                  array.count, rows, side.columns ? "columns" : "rows");
        return NULL;
    }

    int32_t columns = (int32_t)(array.count / rows);
    call->status = (Status)(filled ? sparsed_vector_from(call->client, array, columns, &vector)
                                   : sparsed_vector_new(call->client, array.type, rows, columns, &vector));
    if (call->status != STATUS_OK)
        return NULL;
    call->temporaries[call->temporary_count] = (Temporary){.handle = vector.handle.id};
    return &call->temporaries[call->temporary_count++];
}

static bool is_none(sparsed_array array)
{
    return !array.vector.handle.id && !array.data && !array.count;
}

Sparsed__Operand *call_input(Call *call, sparsed_array array, Side side)
{
    if (call->status != STATUS_OK || is_none(array))
        return NULL;
    if (array.vector.handle.id || !call_check_array(call, array) || travels_inline(call, array))
        return call_operand(call, array);

    const Temporary *temporary = temporary_new(call, array, side, true);
    return temporary ? operand_of_vector(call, temporary->handle) : NULL;
}

Sparsed__Operand *call_output(Call *call, sparsed_output output, Side side)
{
    sparsed_array array = output_as_array(output);

    if (call->status != STATUS_OK || is_none(array))
        return NULL;
    if (array.vector.handle.id || !call_check_array(call, array) || travels_inline(call, array))
        return call_destination(call, output);

    Temporary *temporary = temporary_new(call, array, side, false);
    if (!temporary)
        return NULL;
    temporary->copy_to = output;
    return operand_of_vector(call, temporary->handle);
}

Status call_attach_arrays(Call *call)
{
    sparsed_client *client = call->client;
    Draft *draft = &client->draft;

    for (CallArray *slot = call->arrays; slot < call->arrays + call->array_count; slot++) {
        size_t bytes = (size_t)slot->array.count * wire_type_size(slot->array.type);

        if (!slot->data)
            continue;
        if (message_frames(draft->message) == WIRE_FRAMES || message_bytes(draft->message) + bytes > WIRE_MESSAGE_BYTES)
            return fail(&client->err, STATUS_LIMIT, "a request holds at most %d arrays, of %d MiB together",
                        WIRE_FRAMES, WIRE_MESSAGE_BYTES >> 20);
        slot->array.frame = (uint32_t)message_frames(draft->message);
        if (!message_lend(draft->message, slot->data, bytes))
            return fail(&client->err, STATUS_NO_MEMORY, "no memory for a request");
    }
    return STATUS_OK;
}
