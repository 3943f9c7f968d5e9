/* Turns a call's arguments into commands, and sends them. */
#include "client/calls/call.h"

#include <string.h>

#include "rpc/text.h"

void call_begin(Call *call, sparsed_client *client)
{
    call->client = client;
    call->status = client ? STATUS_OK : STATUS_NO_MEMORY;
    call->array_count = call->number_count = call->temporary_count = call->inline_bytes = 0;
    if (client && !client->transport)
        call_fail(call, STATUS_UNREACHABLE, "the client is not connected; call sparsed_connect() or sparsed_start()");
    else if (client)
        call->status = join_if_lost(client);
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
    else if (handle.instance && handle.instance != call->client->instance
             && !(handle.id = names_present_id(call->client->names, handle.id, call->client->instance)))
        call_fail(call, STATUS_STALE,
                  "the handle is stale: it comes from another daemon, or an earlier run of this one");
    return call->status == STATUS_OK ? handle.id : 0;
}

/* A detached job keeps its number in the daemon's next run. */
uint64_t call_job(Call *call, sparsed_job job)
{
    if (call->status == STATUS_OK && call->client->rides)
        job.handle.instance = 0;
    return call_handle(call, job.handle);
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

/* Lends the arrays that travel as frames to the message being drafted. */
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
        call->status = join_after_failure(call->client, exchange_settle(call->client, call->status));
    return call->status == STATUS_OK;
}

bool call_ask(Call *call, Sparsed__Command__KindCase kind, void *body, Sink sink)
{
    sparsed_client *client = call->client;
    size_t array_count = call->array_count, inline_bytes = call->inline_bytes;
    bool may_repeat = call->status == STATUS_OK && !client->pending_count && kind != KIND(SHUTDOWN);

    for (int repeats = 0;; repeats++) {
        uint64_t restarts = may_repeat ? client->restarts : 0;

        call_post(call, kind, body, sink);
        if (call_wait(call) || !may_repeat || client->restarts == restarts || repeats == MOST_REPEATS)
            return call->status == STATUS_OK;
        names_translate(client->names, body, client->instance);

        uint64_t object = names_present_id(client->names, sink.object, client->instance);
        sink.object = object ? object : sink.object;
        call->status = STATUS_OK;
        call->array_count = array_count;
        call->inline_bytes = inline_bytes;
    }
}

void call_tidy(sparsed_client *client, Sparsed__Command__KindCase kind, void *body)
{
    Error before = client->err;
    Call call;

    if (!client->link)
        return;
    client->is_aside = true;
    call_begin(&call, client);
    call_ask(&call, kind, body, NO_SINK);
    client->is_aside = false;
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
    for (size_t i = 0; i < call->temporary_count; i++)
        call_discard(call->client, call->temporaries[i].handle);
    return (sparsed_status)call->status;
}

sparsed_status call_finish(Call *call, Sparsed__Command__KindCase kind, void *body, Sink sink)
{
    call_ask(call, kind, body, sink);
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
