/* Requests to the daemon itself: saving, stopping, and shared buffers. */
#include <stdlib.h>
#include <string.h>

#include "daemon/handlers/handlers.h"
#include "daemon/objects/buffer.h"
#include "daemon/state/discards.h"

enum {
    BUFFER_LIMIT = 256 /* of one tenant */
};

static void await_save(Request *request)
{
    Ledger *ledger = &request->replica->ledger;

    if (ledger->changed)
        request->wait = (Wait){.kind = WAIT_SAVE, .id = ledger_want(ledger, EVERY_WRITER), .writer = EVERY_WRITER};
}

void save_run(Request *request)
{
    if (!request->replica->directory)
        request_fail(request, STATUS_INVALID, "nothing can be saved: the daemon runs without --state-dir");
    await_save(request);
}

/* If the save fails, so does the request, and the daemon goes on serving. */
void shutdown_run(Request *request)
{
    char *discards = discards_text(request->replica);

    request->result->text = result_text(request, discards);
    free(discards);
    request->envelope->stopping = true;
    await_save(request);
}

void buffer_create_run(Request *request)
{
    const Sparsed__BufferCreate *command = request->command->buffer_create;

    if (!command->bytes)
        request_fail(request, STATUS_INVALID, "a shared buffer needs at least one byte");
    if (request->tenant->buffers >= BUFFER_LIMIT)
        request_fail(request, STATUS_LIMIT, "%s already has %d shared buffers, which is the limit",
                     request->tenant->name, BUFFER_LIMIT);

    Replica *replica = request->replica;
    BufferObject *buffer = as_buffer(request_create(request, &BUFFER_OBJECT));
    if (!buffer
        || !request_agree(request, buffer_object_open(buffer, command->bytes, command->on_device,
                                                      request->envelope ? replica->channel : NULL, request->err)))
        return;

    if (buffer->exported.memory)
        request->result->text = result_text(request, replica->group->device->identity);

    void *ticket = result_alloc(request, TICKET_BYTES);
    if (ticket)
        request->result->ticket =
            (ProtobufCBinaryData){TICKET_BYTES, memcpy(ticket, &buffer->offer.ticket, TICKET_BYTES)};
}
