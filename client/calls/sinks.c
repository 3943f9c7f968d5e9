/* Puts the common kinds of result where the caller wants them. */
#include "client/calls/sinks.h"

#include <string.h>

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

/* OWNER/NAME of the client's own tenant is NAME. */
static const char *own_name(const sparsed_client *client, const char *name)
{
    size_t length = strlen(client->welcome->tenant);

    return name && !strncmp(name, client->welcome->tenant, length) && name[length] == '/' ? name + length + 1 : name;
}

static Status take_name(sparsed_client *client, const Sink *sink, const Sparsed__Result *result, Message *reply)
{
    sparsed_handle object = {client->instance, sink->to ? result->handle : sink->object};

    /* After a restart, a scratch client could find older values under the name. */
    if (client->rides && !client->scratch && sink->name)
        names_learn(&client->names, own_name(client, sink->name), object);
    return sink->to ? take_handle(client, sink, result, reply) : STATUS_OK;
}

Sink sink_opened(sparsed_handle *handle, const char *name)
{
    return (Sink){.take = take_name, .to = handle, .name = name};
}

Sink sink_named(uint64_t object, const char *name)
{
    return (Sink){.take = take_name, .name = name, .object = object};
}

static Status take_end(sparsed_client *client, const Sink *sink, const Sparsed__Result *result, Message *reply)
{
    (void)result;
    (void)reply;
    names_forget(&client->names, own_name(client, sink->name), sink->object);
    return STATUS_OK;
}

Sink sink_ended(uint64_t object, const char *name)
{
    return (Sink){.take = take_end, .name = name, .object = object};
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
