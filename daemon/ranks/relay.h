/* Where a group's leader is not rank 0, a command's arrays go there and its outcome comes back. The leader gives the
 * handler an envelope of its own, so no handler knows the difference. */
#ifndef DAEMON_RANKS_RELAY_H
#define DAEMON_RANKS_RELAY_H

#include "daemon/handlers/request.h"

enum {
    PAYLOAD_BYTES = 2 << 20 /* what a rank keeps for packed commands and results; the longest report fits */
};

typedef struct {
    Envelope envelope;
    Sparsed__Result result;
    Cargo *cargo;
} Relay;

/* Rank 0's side. The cargo must be bound. */
void relay_send_cargo(Group *world, int leader, const Cargo *cargo);
void relay_receive_outcome(Replica *replica, int leader, Envelope *envelope, uint8_t *payload);

/* The leader's. The first receives the arrays of a listed cargo, and is false without memory. The second, which must
 * follow in any case, sends the outcome. */
bool relay_open(Relay *relay, Group *world, Cargo *cargo);
void relay_close(Relay *relay, Group *world, uint8_t *payload);

/* Before the command is sent: sets memory aside, so that one which changes something is not left without its result. */
Status relay_reserve(Envelope *envelope, Error *err);

#endif
