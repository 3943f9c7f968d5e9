/* Checks a piece against its ticket, and copies it between a berth and a frame or a shared buffer. */
#include "daemon/front/pieces.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static Status check_request(const Sparsed__Request *request, uint64_t instance, Error *err)
{
    if (request->n_commands != 1 || request->commands[0]->kind_case != SPARSED__COMMAND__KIND_PIECE)
        return fail(err, STATUS_UNSUPPORTED, "a rank's own endpoint takes one piece at a time, and no other command");
    if (request->instance != instance)
        return fail(err, STATUS_STALE, "the ticket is stale: it belongs to another run of the daemon");
    if (request->commands[0]->piece->ticket.len != TICKET_BYTES)
        return fail(err, STATUS_DENIED, "the ticket is wrong: a ticket has %d bytes", TICKET_BYTES);
    return STATUS_OK;
}

static Status check_range(const Berth *berth, const Sparsed__Piece *piece, Error *err)
{
    if (piece->array >= WIRE_SHIPMENT_ARRAYS || !berth->sizes[piece->array])
        return fail(err, STATUS_INVALID, "the shipment has no array %" PRIu32, piece->array);

    size_t moved = berth->moved[piece->array], left = berth->sizes[piece->array] - moved;
    if (piece->offset < moved)
        return fail(err, STATUS_DENIED, "the ticket has been used for these bytes, which pass only once");
    if (piece->offset > moved)
        return fail(err, STATUS_INVALID, "a piece starts at byte %" PRIu64 ", but only %zu have passed", piece->offset,
                    moved);
    if (piece->bytes > WIRE_FRAME_BYTES)
        return fail(err, STATUS_LIMIT, "a piece has %" PRIu64 " bytes, and the limit is %d", piece->bytes,
                    WIRE_FRAME_BYTES);
    if (piece->bytes > left)
        return fail(err, STATUS_INVALID, "a piece has %" PRIu64 " bytes, but only %zu of this rank's are left",
                    piece->bytes, left);
    return STATUS_OK;
}

static Status move_spans(const Berth *berth, const Sparsed__Piece *piece, char *data, Error *err)
{
    uint64_t left = piece->bytes;

    if (berth->buffer < 0)
        return fail(err, STATUS_INVALID, "the piece lies in a shared buffer, but none has come with its ticket");
    for (size_t i = 0; i < piece->n_spans && piece->spans[i]->bytes <= left; i++) {
        size_t bytes = piece->spans[i]->bytes;
        off_t offset = (off_t)piece->spans[i]->offset;

        if ((berth->is_outgoing ? pwrite(berth->buffer, data, bytes, offset)
                                : pread(berth->buffer, data, bytes, offset))
            != (ssize_t)bytes)
            return fail(err, STATUS_INVALID, "a span of the piece does not lie within its shared buffer");
        data += bytes;
        left -= bytes;
        if (!left && i + 1 == piece->n_spans)
            return STATUS_OK;
    }
    return fail(err, STATUS_INVALID, "the piece's spans do not add up to its %" PRIu64 " bytes", piece->bytes);
}

static Status take_frame(Envelope *envelope, char *data, size_t bytes)
{
    size_t size = 0;
    const void *frame = message_frame(envelope->in, 0, &size);

    if (!frame || size != bytes)
        return fail(&envelope->err, STATUS_INVALID, "a piece of %zu bytes needs a frame of that size", bytes);
    memcpy(data, frame, bytes);
    return STATUS_OK;
}

static Status give_frame(Envelope *envelope, Meter *window, const char *data, size_t bytes)
{
    void *frame;

    if (envelope_admit(envelope, window, NULL, NULL) != STATUS_OK
        || envelope_add_frame(envelope, bytes, &frame, &envelope->err) != STATUS_OK)
        return envelope->err.status;
    memcpy(frame, data, bytes);
    return STATUS_OK;
}

static Status move(Envelope *envelope, const Berth *berth, const Sparsed__Piece *piece)
{
    char *data = berth->arrays[piece->array] + piece->offset;

    if (piece->n_spans)
        return move_spans(berth, piece, data, &envelope->err);
    return berth->is_outgoing ? give_frame(envelope, berth->window, data, piece->bytes)
                              : take_frame(envelope, data, piece->bytes);
}

void piece_serve(Dock *dock, uint64_t instance, Envelope *envelope)
{
    Error *err = &envelope->err;
    Ticket ticket;

    if (envelope_decode(envelope) != STATUS_OK || check_request(envelope->request, instance, err) != STATUS_OK)
        return;

    const Sparsed__Piece *piece = envelope_command(envelope)->piece;
    Credentials client = credentials_of(&envelope->peer, envelope->request->session);
    memcpy(&ticket, piece->ticket.data, sizeof ticket);

    Berth *berth = dock_enter(dock, &ticket, &client, err);
    if (!berth)
        return;
    envelope->done = check_range(berth, piece, err) == STATUS_OK && move(envelope, berth, piece) == STATUS_OK;
    if (envelope->done && !berth->is_outgoing)
        berth->screen(berth->context, (int)piece->array, piece->offset, piece->offset + piece->bytes);
    dock_leave(dock, berth, piece->array, envelope->done ? piece->bytes : 0);
}
