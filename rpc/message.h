/* A message is a list of frames: a protobuf header, then raw arrays. One thread at a time may use it. */
#ifndef RPC_MESSAGE_H
#define RPC_MESSAGE_H

#include "rpc/meter.h"
#include "rpc/wire.h"

typedef struct Message Message;

/* A message with an empty header, whose frames `meter` counts if it is not NULL. */
Message *message_new(Meter *meter);
void message_free(Message *message);

/* Each is false or NULL when memory or the frame limit runs out. */
bool message_set_header(Message *message, const ProtobufCMessage *header);
bool message_set_header_bytes(Message *message, const void *bytes, size_t size);
/* Appends a frame for the caller to fill. */
void *message_add(Message *message, size_t bytes);
/* Appends a frame without copying it: `data` must stay valid while the message's meter counts it. */
bool message_lend(Message *message, const void *data, size_t bytes);
/* Drops all but the first `count` array frames. */
void message_truncate(Message *message, size_t count);

const void *message_header(Message *message, size_t *size);
/* The number of array frames, and their bytes. Frames past the limits are counted here but not kept. */
size_t message_frames(const Message *message);
size_t message_bytes(const Message *message);
/* Array frame `index`, aligned to 8 bytes; NULL if it is not there. */
const void *message_frame(Message *message, size_t index, size_t *size);

/* For the two kinds of socket. Receiving gives NULL if nothing came; sending frees the message. */
Message *message_receive(void *socket, int flags);
bool message_send(Message *message, void *socket);
/* Who sent it, as the ZAP handler put it; or NULL. */
const char *message_sender(const Message *message);
/* The numeric address that it came from. */
const char *message_address(const Message *message);
/* The descriptor of the connection that it came by, or -1. */
int message_source(const Message *message);

#endif
