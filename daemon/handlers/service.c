/* Requests to the daemon itself: saving, stopping, and shared buffers. */
#include <string.h>

#include "daemon/request.h"

enum {
    BUFFER_LIMIT = 256 /* of one tenant */
};

static void await_save(Request *request)
{
    const Engine *engine = request->engine;

    if (engine->state && engine->saved_changes < engine->changes)
        request->wait = (Wait){WAIT_SAVE, engine->changes};
}

void save_run(Request *request)
{
    if (!request->engine->state)
        request_fail(request, STATUS_INVALID, "nothing can be saved: the daemon runs without --state-dir");
    await_save(request);
}

/* If the save fails, so does the request, and the daemon goes on serving. */
void shutdown_run(Request *request)
{
    if (request->task)
        request->task->stopping = true;
    await_save(request);
}

/* On rank 0. */
static Status open_buffer(Request *request, Buffer *buffer)
{
    Account *daemon = buffer_account(request->engine), *tenant = &request->tenant->account;
    Status status = account_check(daemon, "a shared buffer", buffer->bytes, request->err);

    if (status == STATUS_OK)
        status = account_check(tenant, "a shared buffer", buffer->bytes, request->err);
    if (status == STATUS_OK)
        status = wire_random(&buffer->offer.ticket, sizeof buffer->offer.ticket, request->err);
    if (status == STATUS_OK)
        status = buffer_create(buffer->bytes, &buffer->offer.file, &buffer->memory, request->err);
    if (status != STATUS_OK)
        return status;
    daemon->used += buffer->bytes;
    tenant->used += buffer->bytes;
    device_pin(request->context->device, buffer->memory, buffer->bytes);
    channel_offer(request->engine->channel, &buffer->offer);

    void *ticket = result_alloc(request, TICKET_BYTES);
    if (ticket)
        request->result->ticket =
            (ProtobufCBinaryData){TICKET_BYTES, memcpy(ticket, &buffer->offer.ticket, TICKET_BYTES)};
    return STATUS_OK;
}

void buffer_create_run(Request *request)
{
    uint64_t bytes = request->command->buffer_create->bytes;

    if (!bytes)
        request_fail(request, STATUS_INVALID, "a shared buffer needs at least one byte");
    if (request->tenant->buffers >= BUFFER_LIMIT)
        request_fail(request, STATUS_LIMIT, "%s already has %d shared buffers, which is the limit",
                     request->tenant->name, BUFFER_LIMIT);

    Object *object = request_create(request, OBJECT_BUFFER);
    if (!object)
        return;
    object->buffer.bytes = bytes;
    request_agree(request, request->task ? open_buffer(request, &object->buffer) : STATUS_OK);
}
