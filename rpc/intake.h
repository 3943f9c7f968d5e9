/* Bounds the bytes that ZeroMQ has read from clients and not yet handed over.
 *
 * ZeroMQ holds a message until its last frame has come, however many there are, and has no setting or hook for that.
 * So a program that links this file has its own accept4() and recv(), which count what ZeroMQ's threads read from each
 * connection, hold it up, or end it. For other threads they do what the C library's do. Any thread may call these. */
#ifndef RPC_INTAKE_H
#define RPC_INTAKE_H

#include <sys/types.h>

#include "rpc/message.h"

enum {
    INTAKE_CUT_BYTES = WIRE_MESSAGE_BYTES + 2 * WIRE_FRAME_BYTES /* a longer message ends its connection */
};

/* A connection that a message came by. */
typedef struct {
    int file;
    ino_t inode; /* zero for none */
} Connection;

/* The requests of some connections. Past its limit, their large messages are read one at a time, as others leave. */
typedef struct Inflow Inflow;

/* `queued` counts its requests that have been handed over. NULL without memory. */
Inflow *inflow_new(Meter *queued);
void inflow_free(Inflow *inflow);
/* For these two, NULL is the inflow of the connections that have joined none. */
void inflow_set_limit(Inflow *inflow, size_t bytes);
size_t inflow_arriving(const Inflow *inflow);

/* Watches the connections that are accepted from now on. True for the first caller, which alone may call
 * intake_note_pass() and intake_note_drained(). It must make a pass whenever the eventfd *bell has been written. That
 * stays open for good, and is -1 for later callers and after a failure. */
bool intake_start(int *bell);
/* It has taken the messages that were waiting, or a fair share of them. */
void intake_note_pass(void);
/* A message has been handed over. */
Connection intake_deliver(Message *message);
/* No more messages are waiting, so what a connection still holds is an unfinished one. */
void intake_note_drained(void);
void intake_join(Connection connection, Inflow *inflow);
/* Forgets connections that have closed. Returns how many were cut off since the last call. */
int intake_sweep(void);

bool connection_is_open(Connection connection);
/* Open, and its other host has not left bytes or probes unacknowledged for this long. TCP's keepalive tells that only
 * of an idle connection, and its user timeout would also end that of a client which is merely not reading. */
bool connection_is_alive(Connection connection, double seconds);

#endif
