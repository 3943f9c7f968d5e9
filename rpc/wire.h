/* What both ends of the protocol share: its limits, its commands and its element types. */
#ifndef RPC_WIRE_H
#define RPC_WIRE_H

#include "proto/sparsed.pb-c.h"
#include "proto/units.h"
#include "rpc/arena.h"

enum {
    WIRE_VERSION = 1,
    WIRE_HEADER_BYTES = 64 << 10, /* of a request; a reply's header may fill a frame */
    WIRE_FRAME_BYTES = 4 << 20,
    WIRE_SEALED_FRAME_BYTES = WIRE_FRAME_BYTES + 1024, /* CURVE adds its own bytes */
    WIRE_MESSAGE_BYTES = 16 << 20,
    WIRE_FRAMES = 64,
    WIRE_COMMANDS = 64,
    WIRE_SHIPMENT_ARRAYS = 3,
    WIRE_WINDOW_BYTES = 64 << 20,
    WIRE_WINDOW_REQUESTS = 64,
    WIRE_NAME_BYTES = 128,
    WIRE_TENANT_BYTES = 64,
};

/* Points the command at its body, which has the message type that the schema gives to `kind`. */
void wire_command_set(Sparsed__Command *command, Sparsed__Command__KindCase kind, void *body);

/* Zero for an unknown type. */
size_t wire_type_size(int type);
const char *wire_type_name(int type);

Status wire_random(void *bytes, size_t size, Error *err);

#endif
