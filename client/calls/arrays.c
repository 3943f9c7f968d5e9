/* Checks arrays, cuts them into pieces, and describes them in the protocol's terms. */
#include "client/calls/arrays.h"

#include <inttypes.h>

size_t array_bytes(sparsed_array array)
{
    return (size_t)array.count * wire_type_size(array.type);
}

/* The host cannot read a GPU's memory, so such an array can only go by reference. The daemon's stream cannot wait for
 * ours, so ours is idle before a request leaves. */
static void check_on_gpu(Call *call, sparsed_array array)
{
    for (const SharedBuffer *buffer = call->client->buffers; buffer; buffer = buffer->next) {
        uintptr_t offset = (uintptr_t)array.data - (uintptr_t)buffer->memory;

        if (!buffer->gpu.memory || offset >= buffer->bytes)
            continue;
        if (!buffer->handle)
            call_fail(call, STATUS_STALE, "an array lies in a device buffer of an earlier connection; make a new one");
        else if (array_bytes(array) > buffer->bytes - offset)
            call_fail(call, STATUS_INVALID, "an array reaches past the end of its device buffer");
        else if (!gpu_wait(&buffer->gpu))
            call_fail(call, STATUS_INVALID, "this process's own work on the GPU has failed");
    }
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
    else if (call->status == STATUS_OK)
        check_on_gpu(call, array);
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

bool array_is_in_buffer(const sparsed_client *client, sparsed_array array)
{
    return buffer_holding(client, array) != NULL;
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

bool call_has_room(const Call *call, sparsed_array array)
{
    size_t bytes = array_bytes(array);

    return buffer_holding(call->client, array)
           || (bytes <= WIRE_FRAME_BYTES && call->inline_bytes + bytes <= WIRE_MESSAGE_BYTES);
}

bool output_overlaps(sparsed_output output, sparsed_array input)
{
    uintptr_t from = (uintptr_t)input.data, to = (uintptr_t)output.data;

    if (output.vector.handle.id || input.vector.handle.id)
        return output.vector.handle.id == input.vector.handle.id;
    return from - to < array_bytes(output_as_array(output)) || to - from < array_bytes(input);
}
