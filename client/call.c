/* Turns a call's arguments into a command, and the command's result into the call's outputs. */
#include "client/call.h"

#include <inttypes.h>
#include <string.h>

#include "rpc/text.h"

void call_begin(Call *call, sparsed_client *client)
{
    call->client = client;
    call->status = client ? STATUS_OK : STATUS_NO_MEMORY;
    call->array_count = call->number_count = call->temporary_count = call->inline_bytes = 0;
    if (client && !client->transport)
        call_fail(call, STATUS_UNREACHABLE, "the client is not connected; call sparsed_connect() or sparsed_start()");
}

void call_refuse_batch(Call *call, const char *what)
{
    if (call->status == STATUS_OK && call->client->batching)
        call_fail(call, STATUS_INVALID, "%s takes several messages, so it cannot be part of a batch", what);
}

void call_begin_alone(Call *call, sparsed_client *client, const char *what)
{
    call_begin(call, client);
    call_refuse_batch(call, what);
}

bool call_require(Call *call, const void *pointer, const char *what)
{
    if (!pointer)
        call_fail(call, STATUS_INVALID, "%s is a null pointer", what);
    return call->status == STATUS_OK;
}

void call_options(Call *call, const void *theirs, OwnOptions ours)
{
    memset(ours.fields, 0, ours.size);
    if (call->status == STATUS_OK)
        call->status = options_read(call->client, theirs, ours);
}

uint64_t call_handle(Call *call, sparsed_handle handle)
{
    if (call->status != STATUS_OK)
        return 0;
    if (!handle.id)
        call_fail(call, STATUS_NOT_FOUND, "the handle is empty: it was never made or opened");
    else if (handle.instance && handle.instance != call->client->instance)
        call_fail(call, STATUS_STALE,
                  "the handle is stale: it comes from another daemon, or an earlier run of this one");
    return call->status == STATUS_OK ? handle.id : 0;
}

char *call_text(Call *call, const char *text)
{
    if (text && !text_is_clean(text))
        call_fail(call, STATUS_INVALID, "a name or an option holds a control character or is not UTF-8");
    return (char *)(text ? text : "");
}

Sparsed__Number *call_number(Call *call, sparsed_number number)
{
    Sparsed__Number *wire = &call->numbers[call->number_count++];

    sparsed__number__init(wire);
    wire->re = number.re;
    wire->im = number.im;
    return wire;
}

Sparsed__Storage *call_storage(Call *call, const sparsed_storage *theirs)
{
    sparsed_storage storage;

    if (!theirs)
        return NULL;
    call_options(call, theirs, OWN_OPTIONS(storage));
    sparsed__storage__init(&call->storage);
    call->storage.format = (Sparsed__Format)storage.format;
    call->storage.slice_height = storage.slice_height;
    call->storage.sort_window = storage.sort_window;
    call->storage.vendor = storage.vendor;
    call->storage.partition = storage.partition;
    return &call->storage;
}

static size_t array_bytes(sparsed_array array)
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

static Status attach_arrays(Call *call)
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

static Status draft_command(Call *call, const Sparsed__Command *command, Sink sink)
{
    sparsed_client *client = call->client;
    Draft *draft = &client->draft;

    if (!draft->message && !(draft->message = message_new(client->lent)))
        return fail(&client->err, STATUS_NO_MEMORY, "no memory for a request");

    size_t frames = message_frames(draft->message);
    Status status = attach_arrays(call);
    if (status == STATUS_OK)
        status = exchange_draft(client, command, sink, call->inline_bytes);
    if (status != STATUS_OK)
        message_truncate(draft->message, frames);
    return status;
}

void call_post(Call *call, Sparsed__Command__KindCase kind, void *body, Sink sink)
{
    Sparsed__Command command;

    wire_command_set(&command, kind, body);
    if (call->status == STATUS_OK)
        call->status = draft_command(call, &command, sink);
    if (call->status == STATUS_OK && !call->client->batching)
        call->status = exchange_send(call->client);
    call->array_count = call->number_count = call->inline_bytes = 0;
}

bool call_wait(Call *call)
{
    if (call->client && !call->client->batching)
        call->status = exchange_settle(call->client, call->status);
    return call->status == STATUS_OK;
}

void call_tidy(sparsed_client *client, Sparsed__Command__KindCase kind, void *body)
{
    Error before = client->err;
    Call call;

    if (!client->link)
        return;
    call_begin(&call, client);
    call_post(&call, kind, body, NO_SINK);
    call_wait(&call);
    client->err = before;
}

void call_discard(sparsed_client *client, uint64_t handle)
{
    Sparsed__Target target = SPARSED__TARGET__INIT;

    target.handle = handle;
    if (handle)
        call_tidy(client, KIND(DESTROY), &target);
}

sparsed_status call_end(Call *call)
{
    call_wait(call);
    for (Temporary *temporary = call->temporaries; temporary < call->temporaries + call->temporary_count; temporary++) {
        if (call->status == STATUS_OK && temporary->copy_to.data)
            call->status = (Status)sparsed_vector_read(call->client, (sparsed_vector){{0, temporary->handle}}, 0,
                                                       temporary->copy_to);
        call_discard(call->client, temporary->handle);
    }
    return (sparsed_status)call->status;
}

sparsed_status call_finish(Call *call, Sparsed__Command__KindCase kind, void *body, Sink sink)
{
    call_post(call, kind, body, sink);
    return call_end(call);
}

sparsed_status call_empty(sparsed_client *client, Sparsed__Command__KindCase kind, Sink sink)
{
    Sparsed__Empty empty = SPARSED__EMPTY__INIT;
    Call call;

    call_begin(&call, client);
    if (sink.take)
        call_require(&call, sink.to, "the place for the result");
    return call_finish(&call, kind, &empty, sink);
}

sparsed_status call_target(sparsed_client *client, Sparsed__Command__KindCase kind, sparsed_handle object, Sink sink)
{
    Sparsed__Target target = SPARSED__TARGET__INIT;
    Call call;

    call_begin(&call, client);
    if (sink.take)
        call_require(&call, sink.to, "the place for the result");
    target.handle = call_handle(&call, object);
    return call_finish(&call, kind, &target, sink);
}

sparsed_status call_listing(sparsed_client *client, Sparsed__Command__KindCase kind, Take *take, void *items,
                            size_t *count)
{
    return call_empty(client, kind, (Sink){.take = take, .to = count ? items : NULL, .count = count});
}

void *listing_new(sparsed_client *client, const Sink *sink, size_t count, size_t item_size)
{
    arena_free(&client->listing);

    void *items = arena_alloc(&client->listing, count * item_size);
    if (!items) {
        error_set(&client->err, STATUS_NO_MEMORY, "no memory for a list of %zu", count);
        return NULL;
    }
    memcpy(sink->to, &items, sizeof items);
    *sink->count = count;
    return items;
}

static Status take_handle(sparsed_client *client, const Sink *sink, const Sparsed__Result *result, Message *reply)
{
    (void)reply;
    *(sparsed_handle *)sink->to = (sparsed_handle){client->instance, result->handle};
    return STATUS_OK;
}

Sink sink_handle(sparsed_handle *handle)
{
    return (Sink){.take = take_handle, .to = handle};
}

Status take_array(sparsed_client *client, const Sink *sink, const Sparsed__Result *result, Message *reply)
{
    size_t size = 0;

    if (!result->n_arrays)
        return STATUS_OK;

    const void *frame = message_frame(reply, result->arrays[0]->frame, &size);
    if (!frame || size != array_bytes(output_as_array(sink->output)))
        return exchange_malformed(client);
    if (size)
        memcpy(sink->output.data, frame, size);
    return STATUS_OK;
}

Sink sink_array(sparsed_output output)
{
    return (Sink){.take = take_array, .output = output};
}

static Status take_text(sparsed_client *client, const Sink *sink, const Sparsed__Result *result, Message *reply)
{
    (void)reply;
    arena_free(&client->text);

    const char *text = arena_text(&client->text, result->text);
    if (!text)
        return fail(&client->err, STATUS_NO_MEMORY, "no memory for the reply");
    *(const char **)sink->to = text;
    return STATUS_OK;
}

Sink sink_text(const char **text)
{
    return (Sink){.take = take_text, .to = text};
}

void text_copy(char *to, size_t size, const char *text)
{
    size_t length = strnlen(text, size - 1);

    memcpy(to, text, length);
    to[length] = '\0';
}
