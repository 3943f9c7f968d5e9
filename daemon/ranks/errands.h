/* An errand is an order that rank 0 has given and whose report it awaits. Before it, operands are brought to the place,
 * and after it the catalog and the roster are brought up to date. */
#ifndef DAEMON_RANKS_ERRANDS_H
#define DAEMON_RANKS_ERRANDS_H

#include "daemon/ranks/locks.h"
#include "daemon/ranks/orders.h"

typedef struct Errand {
    Order order;
    Route route;
    Envelope *envelopes[BATCH_LIMIT];
    size_t envelope_count;
    size_t index;     /* of the first envelope's command */
    Wait resumed;     /* the wait that the first envelope comes from */
    uint64_t created; /* the handle of the record that waits for its object */

    /* The board's. */
    struct Errand *next;
    const Tenant *owner;
    bool is_out;     /* its report has yet to be taken */
    bool has_paused; /* at some time */
    double given;
    uint64_t last_turn;
    uint64_t session; /* of a turn's job */
    uintptr_t solver; /* and its solver */
    size_t family_count;
    uint64_t families[ROUTE_NEEDS + 2];
} Errand;

static inline bool errand_is_turn(const Errand *errand)
{
    return errand->order.kind == ORDER_TURN || errand->order.kind == ORDER_STOP_JOB;
}

/* Routes the envelope's next command, and binds its cargo as number `index` of an order. */
Status errand_route(Orders *orders, Envelope *envelope, size_t index, Route *route, Error *err);

/* The rest need the ranks of the route to be free: its place, and the homes of what is missing there. */

/* Runs a command whose route has no place. */
void errand_run_in_catalog(Orders *orders, Envelope *envelope);

/* Gives the order for an errand that is a transfer, for its first envelope or else for the job of its route. */
void errand_bring(Orders *orders, Errand *errand);

/* Gives the order for an errand that has its route and its envelopes. If it is false, the first envelope has failed. */
bool errand_start(Orders *orders, Errand *errand);

/* Takes the report, which it waits for. False if the order is only paused. */
bool errand_conclude(Orders *orders, Errand *errand);

/* Fails an envelope whose command has not run, and ends what only that command would have ended. */
void errand_refuse(Orders *orders, Envelope *envelope, const Error *err);

/* With all ranks free. Frees the idle set-ups and the copies that lie on the ranks of `place`. */
void errand_make_room(Orders *orders, const Locks *locks, Place place, const Tenant *tenant, Room room);

#endif
