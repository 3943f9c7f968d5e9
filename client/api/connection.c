/* A client's life: connecting, batches, shared buffers and closing. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/calls/sinks.h"
#include "client/transport/heartbeat.h"
#include "client/transport/private_daemon.h"
#include "client/transport/shipping.h"

enum {
    DEFAULT_TIMEOUT_SECONDS = 10,
    REPLY_BYTES = 64 << 20,
    MOST_RANKS = 1 << 16,
};

const char *sparsed_version(void)
{
    return SPARSED_VERSION;
}

const char *sparsed_status_name(sparsed_status status)
{
    return status_name((Status)status);
}

size_t sparsed_type_size(sparsed_type type)
{
    return wire_type_size(type);
}

sparsed_client *sparsed_client_new(void)
{
    sparsed_client *client = calloc(1, sizeof *client);

    if (!client || !(client->lent = meter_new(NULL))) {
        free(client);
        return NULL;
    }
    client->reply.limit = client->greeting.limit = client->report.limit = REPLY_BYTES;
    client->listing.limit = client->description.limit = client->text.limit = REPLY_BYTES;
    return client;
}

static void buffer_forget(SharedBuffer **link)
{
    SharedBuffer *buffer = *link;

    *link = buffer->next;
    if (buffer->is_own)
        close(buffer->file);
    if (buffer->gpu.memory)
        gpu_unmap(&buffer->gpu);
    else
        buffer_unmap(buffer->memory, buffer->bytes);
    free(buffer);
}

static void stop_private_daemon(sparsed_client *client)
{
    Error before = client->err;

    if (client->daemon)
        private_daemon_stop(client->daemon, client->link && !sparsed_daemon_shutdown(client));
    client->daemon = NULL;
    client->err = before;
}

static void client_disconnect(sparsed_client *client)
{
    Sparsed__Empty empty = SPARSED__EMPTY__INIT;

    client->batching = false;
    join_forget(client);
    exchange_settle(client, STATUS_OK);
    heartbeat_stop(client->heartbeat);
    client->heartbeat = NULL;
    client->timeout = 1;
    if (client->welcome && !client->daemon)
        call_tidy(client, KIND(GOODBYE), &empty);
    stop_private_daemon(client);
    shipping_close(client);
    link_close(client->link);
    transport_close(client->transport);
    client->link = NULL;
    client->transport = NULL;
    client->welcome = NULL;
    client->instance = 0;
    arena_free(&client->greeting);
    explicit_bzero(&client->address, sizeof client->address);
    /* The caller may still use its buffers' memory, which from now on is sent like any other. */
    for (SharedBuffer *buffer = client->buffers; buffer; buffer = buffer->next)
        buffer->handle = 0;
}

void sparsed_client_free(sparsed_client *client)
{
    if (!client)
        return;
    client_disconnect(client);
    while (client->buffers)
        buffer_forget(&client->buffers);
    arena_free(&client->reply);
    arena_free(&client->report);
    arena_free(&client->listing);
    arena_free(&client->description);
    arena_free(&client->text);
    meter_release(client->lent);
    free(client);
}

const char *sparsed_error(const sparsed_client *client)
{
    return client ? client->err.message : "no memory for a client";
}

static Status connect_to(sparsed_client *client, const char *endpoint, const sparsed_connect_options *options)
{
    Status status = wire_random(&client->session, sizeof client->session, &client->err);

    client->timeout = options->timeout > 0 ? options->timeout : DEFAULT_TIMEOUT_SECONDS;
    client->durable = options->durable;
    client->scratch = options->scratch;
    if (status == STATUS_OK)
        status = transport_open(&client->transport, &client->err);
    return status == STATUS_OK ? join_first(client, endpoint, options) : status;
}

sparsed_status sparsed_connect(sparsed_client *client, const char *endpoint, const sparsed_connect_options *theirs)
{
    sparsed_connect_options options = {0};
    char copy[4096];

    if (!client)
        return SPARSED_NO_MEMORY;
    text_copy(copy, sizeof copy, endpoint ? endpoint : ""); /* it may be the client's own sparsed_endpoint() */
    client_disconnect(client);

    Status status = options_read(client, theirs, OWN_OPTIONS(options));
    if (status == STATUS_OK)
        status = connect_to(client, copy, &options);
    if (status != STATUS_OK)
        client_disconnect(client);
    return (sparsed_status)status;
}

sparsed_status sparsed_start(sparsed_client *client, const sparsed_start_options *theirs)
{
    sparsed_start_options options = {0};
    PrivateDaemon *daemon = NULL;

    if (!client)
        return SPARSED_NO_MEMORY;
    client_disconnect(client);

    Status status = options_read(client, theirs, OWN_OPTIONS(options));
    if (status != STATUS_OK || (status = private_daemon_start(&options, &daemon, &client->err)))
        return (sparsed_status)status;
    status = (Status)sparsed_connect(client, private_daemon_endpoint(daemon), options.connection);
    if (status == STATUS_OK)
        client->daemon = daemon;
    else
        private_daemon_stop(daemon, false);
    return (sparsed_status)status;
}

const char *sparsed_endpoint(const sparsed_client *client)
{
    return client ? client->address.endpoint : "";
}

const char *sparsed_backend(const sparsed_client *client)
{
    return client && client->welcome ? client->welcome->backend : "";
}

const char *sparsed_backend_warning(const sparsed_client *client)
{
    return client && client->welcome ? client->welcome->warning : "";
}

sparsed_status sparsed_ping(sparsed_client *client)
{
    return call_empty(client, KIND(PING), NO_SINK);
}

sparsed_status sparsed_batch_begin(sparsed_client *client)
{
    Call call;

    call_begin_alone(&call, client, "another batch");
    if (call.status == STATUS_OK)
        client->batching = true;
    return (sparsed_status)call.status;
}

sparsed_status sparsed_batch_end(sparsed_client *client)
{
    if (!client)
        return SPARSED_NO_MEMORY;
    if (!client->batching)
        return client_fail(client, STATUS_INVALID, "no batch has been begun");
    client->batching = false;

    Status status = exchange_settle(client, client->pending_count ? exchange_send(client) : STATUS_OK);
    return (sparsed_status)join_after_failure(client, status);
}

static Status take_buffer(sparsed_client *client, const Sink *sink, const Sparsed__Result *result, Message *reply)
{
    SharedBuffer *buffer = sink->to;
    Ticket ticket;
    void *memory = NULL;
    int file;

    (void)reply;
    if (result->ticket.len != sizeof ticket)
        return exchange_malformed(client);
    memcpy(&ticket, result->ticket.data, sizeof ticket);
    buffer->handle = result->handle;
    if (buffer_claim(client->welcome->buffer_socket, &ticket, client->timeout, &file, &client->err) != STATUS_OK)
        return client->err.status;

    Status status = result->text[0] ? gpu_map(&buffer->gpu, client->welcome->backend, result->text, file, buffer->bytes,
                                              &client->err)
                                    : buffer_map(file, buffer->bytes, &memory, &client->err);
    close(file);
    buffer->memory = result->text[0] ? buffer->gpu.memory : memory;
    return status;
}

/* Whether this node has a rank of the daemon, but not rank 0. */
static bool is_beside_other_rank(const Sparsed__Welcome *welcome)
{
    char name[COUNTER_NAME_SIZE];

    if (!welcome->shipment_bytes || counter_is_near(welcome->buffer_socket))
        return false;
    for (int rank = 1; rank < welcome->ranks && rank < MOST_RANKS; rank++) {
        counter_name_of_rank(welcome->buffer_socket, rank, name);
        if (counter_is_near(name))
            return true;
    }
    return false;
}

static Status make_own_buffer(SharedBuffer *buffer, Error *err)
{
    void *memory = NULL;
    Status status = buffer_create(buffer->bytes, &buffer->file, &memory, err);

    buffer->memory = memory;
    buffer->is_own = true;
    return status;
}

static sparsed_status buffer_new(sparsed_client *client, size_t bytes, bool on_device, void **memory)
{
    Sparsed__BufferCreate create = SPARSED__BUFFER_CREATE__INIT;
    Call call;

    call_begin_alone(&call, client, "making a buffer");
    if (!call_require(&call, memory, "the place for the buffer"))
        return call_end(&call);

    SharedBuffer *buffer = calloc(1, sizeof *buffer);
    if (!buffer)
        return client_fail(client, STATUS_NO_MEMORY, "no memory for a shared buffer");
    create.bytes = buffer->bytes = on_device ? device_buffer_size(bytes) : bytes ? bytes : 1;
    create.on_device = on_device;
    if (!on_device && is_beside_other_rank(client->welcome))
        call.status = make_own_buffer(buffer, &client->err);
    else
        call_post(&call, KIND(BUFFER_CREATE), &create, (Sink){.take = take_buffer, .to = buffer});
    if (call_end(&call)) {
        call_discard(client, buffer->handle);
        free(buffer);
        return (sparsed_status)call.status;
    }
    buffer->next = client->buffers;
    client->buffers = buffer;
    *memory = buffer->memory;
    return SPARSED_OK;
}

sparsed_status sparsed_buffer_new(sparsed_client *client, size_t bytes, void **memory)
{
    return buffer_new(client, bytes, false, memory);
}

sparsed_status sparsed_device_buffer_new(sparsed_client *client, size_t bytes, void **memory)
{
    return buffer_new(client, bytes, true, memory);
}

sparsed_status sparsed_buffer_free(sparsed_client *client, void *memory)
{
    if (!client)
        return SPARSED_NO_MEMORY;
    if (client->batching)
        return client_fail(client, STATUS_INVALID, "a buffer cannot be freed during a batch");
    for (SharedBuffer **link = &client->buffers; *link; link = &(*link)->next) {
        if ((*link)->memory == memory) {
            call_discard(client, (*link)->handle);
            buffer_forget(link);
            return SPARSED_OK;
        }
    }
    return memory ? client_fail(client, STATUS_INVALID, "the pointer is not a buffer of this client") : SPARSED_OK;
}
