/* Orders keep the ranks in step. Rank 0 makes every decision that depends on a clock or a client, and broadcasts it as
 * an Order. All ranks then carry it out on their replicas. */
#ifndef DAEMON_RANKS_ORDERS_H
#define DAEMON_RANKS_ORDERS_H

#include "daemon/handlers/multiply.h"

typedef enum {
    ORDER_COMMAND,    /* runs the next command of one envelope, or resumes its wait for `id` */
    ORDER_MULTIPLIES, /* runs the multiplies of several envelopes as one */
    ORDER_TURN,       /* gives job `id` a turn of `seconds` */
    ORDER_STOP_JOB,   /* for `reason` */
    ORDER_DROP_JOB,
    ORDER_END_SESSION, /* `id` */
    ORDER_CENSUS,
    ORDER_SAVE, /* starts a save, or looks after the one under way */
    ORDER_EXIT,
} OrderKind;

typedef struct {
    OrderKind kind;
    StopReason reason;
    uint64_t id;
    double seconds;
    size_t envelope_count, payload_size;
    Caller callers[BATCH_LIMIT];
} Order;

/* One rank's end of the stream of orders. */
typedef struct {
    Replica *replica;
    Arena arena; /* for decoding commands; reserved beforehand, so that following an order cannot fail */
    uint8_t payload[2 * WIRE_HEADER_BYTES];
} Orders;

/* Collective. After a failure, close *out all the same. */
Status orders_open(Replica *replica, Orders **out, Error *err);
void orders_close(Orders *orders); /* takes NULL */

/* Rank 0. Has all ranks carry out the order, for order->envelope_count envelopes. The outcome of a command is left in
 * its envelope. A batch of multiplies either succeeds, or fails and leaves its envelopes untouched. */
Status orders_give(Orders *orders, Order *order, Envelope **envelopes);
/* The other ranks. Carries out orders until ORDER_EXIT. */
void orders_follow(Orders *orders);

#endif
