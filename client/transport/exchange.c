/* Sends requests and matches replies to them, with several under way, and notices a daemon that is gone. */
#include "client/transport/exchange.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "client/transport/heartbeat.h"
#include "client/transport/ping.h"
#include "client/transport/private_daemon.h"
#include "client/transport/repeats.h"
#include "rpc/text.h"

enum {
    ENVELOPE_BYTES = 64, /* room for a request's own fields */
    PIPELINE_BYTES = WIRE_MESSAGE_BYTES,
    PIPELINE_REQUESTS = 16,
};

Status exchange_malformed(sparsed_client *client)
{
    return fail(&client->err, STATUS_INTERNAL, "the reply from %s is malformed", client->address.endpoint);
}

/* Protobuf decodes two packed messages in a row as one, with their lists joined. So a command is appended by packing a
 * Request that holds only that command. */
Status exchange_draft(sparsed_client *client, const Sparsed__Command *command, Sink sink, size_t bytes)
{
    Draft *draft = &client->draft;
    Sparsed__Request request = SPARSED__REQUEST__INIT;

    request.n_commands = 1;
    request.commands = (Sparsed__Command **)&command;
    if (client->pending_count == WIRE_COMMANDS)
        return fail(&client->err, STATUS_LIMIT, "a batch holds at most %d calls", WIRE_COMMANDS);
    if (draft->header_size + sparsed__request__get_packed_size(&request) > sizeof draft->header - ENVELOPE_BYTES)
        return fail(&client->err, STATUS_LIMIT, "the request's names and options exceed %d bytes", WIRE_HEADER_BYTES);
    draft->header_size += sparsed__request__pack(&request, draft->header + draft->header_size);
    client->pending[client->pending_count++] = (Pending){
        client->requests + 1, bytes, sink, command_is_repeatable(command, &client->upload_adds) && !client->batching};
    client->pending_bytes += bytes;
    return STATUS_OK;
}

/* Moves the commands of one request out of the pending list, into `taken` unless that is NULL. */
static size_t pending_take(sparsed_client *client, uint64_t request, Sink *taken)
{
    size_t kept = 0, count = 0;

    for (size_t i = 0; i < client->pending_count; i++) {
        if (client->pending[i].request != request) {
            client->pending[kept++] = client->pending[i];
            continue;
        }
        client->pending_bytes -= client->pending[i].bytes;
        if (taken)
            taken[count] = client->pending[i].sink;
        count++;
    }
    client->pending_count = kept;
    return count;
}

static void draft_drop(sparsed_client *client)
{
    message_free(client->draft.message);
    client->draft.message = NULL;
    client->draft.header_size = 0;
    pending_take(client, client->requests + 1, NULL);
}

static void note_loss(sparsed_client *client, Loss loss)
{
    client->loss = loss > client->loss ? loss : client->loss;
}

/* Closes the socket with all that it has queued, so that no request can reach a later daemon or run twice. */
static Status connection_lost(sparsed_client *client, Status status)
{
    for (size_t i = 0; i < client->pending_count; i++)
        note_loss(client, client->pending[i].is_repeatable ? LOSS_REPEATABLE : LOSS_UNREPEATABLE);
    link_close(client->link);
    client->link = NULL;
    client->pending_count = client->pending_bytes = 0;
    if (client->daemon)
        private_daemon_explain(client->daemon, &client->err);
    return status;
}

static Status take_results(sparsed_client *client, const Sparsed__Reply *reply, Message *message)
{
    Sink sinks[WIRE_COMMANDS];
    size_t count = pending_take(client, reply->id, sinks);
    Status status = STATUS_OK;

    if (!count)
        return STATUS_OK;
    if (reply->n_results > count || (!reply->status && reply->n_results < count))
        return exchange_malformed(client);
    if (!client->instance)
        client->instance = reply->instance;
    for (size_t i = 0; status == STATUS_OK && i < reply->n_results; i++)
        if (sinks[i].take)
            status = sinks[i].take(client, &sinks[i], reply->results[i], message);
    if (status != STATUS_OK || !reply->status)
        return status;
    status = (unsigned)reply->status <= STATUS_INTERNAL ? (Status)reply->status : STATUS_INTERNAL;
    error_set(&client->err, status, "%s", reply->message);
    text_clean(client->err.message);
    if (!reply->n_results
        && (status == STATUS_UNREACHABLE || (status == STATUS_STALE && reply->instance != client->instance)))
        note_loss(client, LOSS_REFUSED);
    return status;
}

static Status take_reply(sparsed_client *client, Message *message)
{
    size_t size;
    const void *header = message_header(message, &size);
    const Sparsed__Reply *reply = arena_unpack(&client->reply, &sparsed__reply__descriptor, header, size);
    Status status = reply ? take_results(client, reply, message) : connection_lost(client, exchange_malformed(client));

    arena_rewind(&client->reply);
    message_free(message);
    return status;
}

/* Waits for one reply, and pings meanwhile. Time for which this process was suspended does not count as silence. */
static Status receive_one(sparsed_client *client)
{
    double last = seconds_now(), silence = 0, next_ping = fmin(1, client->timeout / 4);

    for (;;) {
        Message *message = NULL;
        Status status = link_receive(client->link, &message, &client->err);

        if (message)
            return take_reply(client, message);

        double now = seconds_now();
        silence += fmin(now - last, 0.5);
        last = now;
        if (status == STATUS_OK && silence > client->timeout)
            status = fail(&client->err, STATUS_UNREACHABLE, "the daemon at %s has not answered for %g seconds",
                          client->address.endpoint, client->timeout);
        if (status == STATUS_OK && silence > next_ping && client->instance) {
            next_ping += 1;
            heartbeat_note_request(client->heartbeat);
            status = ping_send(client->link, client->instance, client->session, &client->err);
        }
        if (status != STATUS_OK)
            return connection_lost(client, status);
    }
}

static Status send_draft(sparsed_client *client)
{
    Draft *draft = &client->draft;
    Sparsed__Request envelope = SPARSED__REQUEST__INIT;

    envelope.version = WIRE_VERSION;
    envelope.id = client->requests + 1;
    envelope.instance = client->instance;
    envelope.session = client->session;
    envelope.durable = client->durable;
    envelope.scratch = client->scratch;
    draft->header_size += sparsed__request__pack(&envelope, draft->header + draft->header_size);
    if (!message_set_header_bytes(draft->message, draft->header, draft->header_size))
        return fail(&client->err, STATUS_NO_MEMORY, "no memory for a request");

    Status status =
        client->link ? STATUS_OK : link_open(client->transport, &client->address, &client->link, &client->err);
    if (status != STATUS_OK)
        return status;
    client->requests++;
    heartbeat_note_request(client->heartbeat);
    status = link_send(client->link, draft->message, &client->err);
    draft->message = NULL;
    return status == STATUS_OK ? status : connection_lost(client, status);
}

Status exchange_send(sparsed_client *client)
{
    Status status = send_draft(client);

    draft_drop(client);
    while (status == STATUS_OK && (client->pending_bytes > PIPELINE_BYTES || client->pending_count > PIPELINE_REQUESTS))
        status = receive_one(client);
    return status;
}

Status exchange_settle(sparsed_client *client, Status status)
{
    draft_drop(client);
    while (status == STATUS_OK && client->pending_count)
        status = receive_one(client);
    if (client->pending_count) {
        Error first = client->err;

        while (client->pending_count)
            receive_one(client);
        client->err = first;
    }
    /* A closed socket lets go of the caller's arrays on ZeroMQ's own thread, a moment later. */
    while (!client->link && meter_bytes(client->lent))
        nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    return status;
}
