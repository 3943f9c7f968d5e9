/* What rank 0 tells the ranks of a place to do, and what their leader reports. */
#ifndef DAEMON_RANKS_ORDER_H
#define DAEMON_RANKS_ORDER_H

#include "daemon/handlers/multiply.h"
#include "daemon/handlers/routes.h"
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
    bool is_contested; /* others have wanted its ranks lately */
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

#endif
