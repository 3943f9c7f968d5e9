/* Orders are how rank 0 has work done. It makes every decision that depends on a clock or a client, and sends it to the
 * ranks of one place, which carry it out on their sites. Their leader then reports back.
 *
 * A rank gets no order that needs a report while it has another. So no two groups ever wait for each other, and rank
 * 0's catalog is exact for every place that is free. An order in a lane is reported after one slice at the latest: if
 * it is then only paused, rank 0 gives it again later, and other orders in between. */
#ifndef DAEMON_RANKS_ORDERS_H
#define DAEMON_RANKS_ORDERS_H

#include "daemon/handlers/multiply.h"
#include "daemon/handlers/routes.h"
#include "daemon/ranks/relay.h"
#include "daemon/state/transfer.h"

enum {
    MOST_MATES = 64
};

typedef enum {
    /* These are reported. */
    ORDER_COMMAND,    /* runs the next command of one envelope, or resumes its wait for `id` */
    ORDER_MULTIPLIES, /* runs the multiplies of several envelopes as one */
    ORDER_TURN,       /* gives job `id` a turn of `seconds`, after starting it together with its `mates` */
    ORDER_STOP_JOB,   /* for `reason` */
    ORDER_FAIL_JOB,   /* since there is no memory to bring its output */
    ORDER_DESCRIBE,   /* object `id` */
    /* These may be sent to a rank that is busy. */
    ORDER_DROP_JOB,
    ORDER_DROP_OBJECT,
    /* Rank 0 takes part in these. */
    ORDER_TRANSFER, /* to `place`; it is reported too */
    ORDER_EVICT,    /* around `crowded`, for the first caller's quota if there is a caller */
    ORDER_CENSUS,
    ORDER_SAVE, /* begins a save for the writers in `id`, or looks after those under way */
    ORDER_EXIT,
} OrderKind;

/* An object that the report must summarise. */
typedef struct {
    uint64_t handle;
    uint64_t matrix; /* of a solver */
    bool joins;      /* the operands that do become one family */
} Operand;

typedef struct {
    OrderKind kind;
    Place place, crowded;
    uint64_t id, first_handle, next_job;
    uint64_t job; /* that it accepts, advances or reads */
    int lane;     /* zero for an order that is always short */
    double slice;
    bool resumes, is_cancelled;
    StopReason reason;
    double seconds;
    bool is_shared; /* the daemon, by several tenants; orders_give() sets it */
    Transfer transfer;
    size_t caller_count, operand_count, mate_count, payload_size;
    Caller callers[BATCH_LIMIT];
    int tenants[BATCH_LIMIT]; /* their numbers */
    Operand operands[ROUTE_NEEDS + 1];
    uint64_t mates[MOST_MATES];
} Order;

typedef struct {
    bool is_paused; /* and then there is nothing else */
    Summary operands[ROUTE_NEEDS + 1];
    bool changed[ROUTE_NEEDS + 1];
    Sparsed__ObjectInfo description; /* its numbers alone */
    Error err;                       /* the outcome of a transfer */
    size_t news_count;               /* of jobs, which follow */
} OrderReport;

static inline bool order_involves(const Order *order, int rank)
{
    return order->kind == ORDER_TRANSFER ? transfer_involves(&order->transfer, rank) : place_has(order->place, rank);
}

static inline size_t order_command_count(const Order *order)
{
    return order->kind == ORDER_COMMAND || order->kind == ORDER_MULTIPLIES ? order->caller_count : 0;
}

/* One rank's end of the stream of orders. */
typedef struct {
    Replica *replica;
    struct Track *tracks;  /* one for each lane */
    struct Track *running; /* on rank 0, the one that is in the middle of a slice */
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
