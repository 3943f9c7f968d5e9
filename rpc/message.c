/* Messages on top of ZeroMQ's frames. */
#include "rpc/message.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zmq.h>

enum {
    SMALL_FRAME_BYTES = 32 << 10 /* up to here a copy costs less than lending */
};

struct Message {
    Meter *meter;
    size_t kept;          /* frames, the header included */
    size_t frames, bytes; /* of arrays */
    zmq_msg_t parts[1 + WIRE_FRAMES];
};

/* What a frame's release needs. A frame that the message owns follows it. */
typedef struct {
    Meter *meter;
    size_t bytes;
    _Alignas(16) unsigned char data[];
} FrameRecord;

Message *message_new(Meter *meter)
{
    Message *message = patient_alloc(sizeof *message);

    if (!message)
        return NULL;
    message->meter = meter_retain(meter);
    message->kept = 1;
    message->frames = message->bytes = 0;
    zmq_msg_init(&message->parts[0]);
    return message;
}

void message_free(Message *message)
{
    if (!message)
        return;
    for (size_t i = 0; i < message->kept; i++)
        zmq_msg_close(&message->parts[i]);
    meter_release(message->meter);
    free(message);
}

/* ZeroMQ calls this, on any thread. */
static void frame_release(void *data, void *hint)
{
    FrameRecord *record = hint;

    (void)data;
    meter_add(record->meter, -(int64_t)record->bytes);
    meter_release(record->meter);
    free(record);
}

/* Makes `part` a frame of `lent`, or of new memory if that is NULL. Returns its data. */
static void *frame_init(zmq_msg_t *part, Meter *meter, const void *lent, size_t bytes)
{
    FrameRecord *record = patient_alloc(sizeof *record + (lent ? 0 : bytes));

    if (!record)
        return NULL;
    *record = (FrameRecord){.meter = meter_retain(meter), .bytes = bytes};
    meter_add(meter, (int64_t)bytes);

    void *data = lent ? (void *)lent : record->data;
    if (zmq_msg_init_data(part, data, bytes, frame_release, record)) {
        frame_release(data, record);
        return NULL;
    }
    return data;
}

/* Replaces a frame by a new one, which starts as a copy of `from` unless that is NULL. */
static void *frame_replace(zmq_msg_t *part, Meter *meter, const void *from, size_t bytes)
{
    zmq_msg_t fresh;
    void *data = frame_init(&fresh, meter, NULL, bytes);

    if (!data)
        return NULL;
    if (from)
        memcpy(data, from, bytes);
    zmq_msg_move(part, &fresh);
    return data;
}

bool message_set_header(Message *message, const ProtobufCMessage *header)
{
    void *data = frame_replace(&message->parts[0], message->meter, NULL, protobuf_c_message_get_packed_size(header));

    if (data)
        protobuf_c_message_pack(header, data);
    return data != NULL;
}

bool message_set_header_bytes(Message *message, const void *bytes, size_t size)
{
    return frame_replace(&message->parts[0], message->meter, bytes, size) != NULL;
}

static void *append(Message *message, const void *lent, size_t bytes)
{
    void *data = message->kept < COUNT_OF(message->parts)
                     ? frame_init(&message->parts[message->kept], message->meter, lent, bytes)
                     : NULL;

    if (data) {
        message->kept++;
        message->frames++;
        message->bytes += bytes;
    }
    return data;
}

void *message_add(Message *message, size_t bytes)
{
    return append(message, NULL, bytes);
}

bool message_lend(Message *message, const void *data, size_t bytes)
{
    if (bytes > SMALL_FRAME_BYTES)
        return append(message, data, bytes) != NULL;

    void *copy = append(message, NULL, bytes);
    if (copy && bytes)
        memcpy(copy, data, bytes);
    return copy != NULL;
}

void message_truncate(Message *message, size_t count)
{
    while (message->kept > count + 1) {
        zmq_msg_t *part = &message->parts[--message->kept];

        message->frames--;
        message->bytes -= zmq_msg_size(part);
        zmq_msg_close(part);
    }
}

const void *message_header(Message *message, size_t *size)
{
    *size = zmq_msg_size(&message->parts[0]);
    return zmq_msg_data(&message->parts[0]);
}

size_t message_frames(const Message *message)
{
    return message->frames;
}

size_t message_bytes(const Message *message)
{
    return message->bytes;
}

const void *message_frame(Message *message, size_t index, size_t *size)
{
    if (index >= message->kept - 1)
        return NULL;

    zmq_msg_t *part = &message->parts[index + 1];
    void *data = zmq_msg_data(part);
    *size = zmq_msg_size(part);
    return (uintptr_t)data % 8 ? frame_replace(part, NULL, data, *size) : data;
}

/* The frames of a message arrive together, so this does not wait. It keeps what fits in `message`, if there is one. */
static void receive_arrays(Message *message, void *socket)
{
    for (bool more = true; more;) {
        zmq_msg_t part;

        zmq_msg_init(&part);
        while (zmq_msg_recv(&part, socket, 0) < 0 && errno == EINTR)
            continue;
        more = zmq_msg_more(&part);
        if (message) {
            message->frames++;
            message->bytes += zmq_msg_size(&part);
        }
        if (message && message->frames <= WIRE_FRAMES && message->bytes <= WIRE_MESSAGE_BYTES) {
            zmq_msg_init(&message->parts[message->kept]);
            zmq_msg_move(&message->parts[message->kept++], &part);
        }
        zmq_msg_close(&part);
    }
}

Message *message_receive(void *socket, int flags)
{
    zmq_msg_t header;
    Message *message = NULL;

    zmq_msg_init(&header);
    if (zmq_msg_recv(&header, socket, flags) >= 0) {
        bool more = zmq_msg_more(&header);

        message = message_new(NULL);
        if (message)
            zmq_msg_move(&message->parts[0], &header);
        if (more)
            receive_arrays(message, socket);
    }
    zmq_msg_close(&header);
    return message;
}

bool message_send(Message *message, void *socket)
{
    int result = 0;

    for (size_t i = 0; result >= 0 && i < message->kept; i++)
        do
            result = zmq_msg_send(&message->parts[i], socket, ZMQ_DONTWAIT | (i + 1 < message->kept ? ZMQ_SNDMORE : 0));
        while (result < 0 && errno == EINTR);
    message_free(message);
    return result >= 0;
}

const char *message_sender(const Message *message)
{
    return zmq_msg_gets(&message->parts[0], "User-Id");
}

int message_source(const Message *message)
{
    return zmq_msg_get(&message->parts[0], ZMQ_SRCFD);
}

const char *message_address(const Message *message)
{
    const char *address = zmq_msg_gets(&message->parts[0], "Peer-Address");

    return address ? address : "";
}
