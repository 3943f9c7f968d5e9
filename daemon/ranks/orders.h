/* Orders are how rank 0 has work done. It makes every decision that depends on a clock or a client, and sends it to the
 * ranks of one place, which carry it out on their sites. Their leader then reports back.
 *
 * A rank gets no order that needs a report while it has another. So no two groups ever wait for each other, and rank
 * 0's catalog is exact for every place that is free. An order in a lane is reported after one slice at the latest: if
 * it is then only paused, rank 0 gives it again later, and other orders in between. */
#ifndef DAEMON_RANKS_ORDERS_H
#define DAEMON_RANKS_ORDERS_H

#include "daemon/ranks/tracks.h"

/* One rank's end of the stream of orders. */
typedef struct {
    Replica *replica;
    Track *tracks;  /* one for each lane */
    Track *running; /* on rank 0, the one that is in the middle of a slice */
    uint8_t payload[PAYLOAD_BYTES];
    Cargo cargo[BATCH_LIMIT]; /* of the order that is being given */
    OrderReport report;       /* the last that was taken */
} Orders;

/* Collective. After a failure, close *out all the same. */
Status orders_open(Replica *replica, Orders **out, Error *err);
void orders_close(Orders *orders); /* takes NULL */

/* Rank 0. Sends an order, with an envelope and a bound cargo for each command, and carries it out if it is in the
 * place; a command or a turn it only begins, for orders_work(). The outcome of a command is left in its envelope. A
 * batch of multiplies either succeeds, or fails and leaves its envelopes untouched. */
void orders_give(Orders *orders, Order *order, Envelope **envelopes);

/* Rank 0, while an order is running. Goes on with it for up to `seconds`. */
void orders_work(Orders *orders, double seconds);

/* Rank 0, for an order that is reported. It waits for the report, and passes the news of jobs to the roster. */
void orders_take_report(Orders *orders, const Order *order, Envelope **envelopes);

/* Rank 0. Its context is the Orders. */
Dismissal orders_dismiss;

/* The other ranks. Carries out orders until ORDER_EXIT. */
void orders_follow(Orders *orders);

#endif
