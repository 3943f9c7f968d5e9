/* What each rank's main thread holds: a replica of the tenants, objects and jobs.
 *
 * Rank 0 makes every decision that depends on a clock or a client, and broadcasts it as an Order. All ranks then run
 * the same code on the same state, so a check of that state needs no agreement. */
#ifndef DAEMON_ENGINE_H
#define DAEMON_ENGINE_H

#include "daemon/channel.h"
#include "daemon/log.h"
#include "dist/comm.h"

enum {
    BATCH_LIMIT = 16, /* multiplies in one order */
    SERIAL_BITS = 40, /* of a handle; the others repeat part of the instance id */
};

typedef struct Object Object;
typedef struct State State;

typedef struct {
    char name[TENANT_SIZE], quota_name[TENANT_SIZE + 16];
    Account account;
    int64_t objects, buffers, unfinished_jobs, running_jobs, kept_jobs;
    uint64_t last_turn;
} Tenant;

typedef struct {
    Context *context;
    const Config *config;
    const Log *log; /* NULL except on rank 0 */
    Channel *channel;
    uint64_t instance;
    uint64_t handles, jobs, uses, turns; /* each the last number given out */
    uint64_t changes, saved_changes;     /* to named objects */

    Object **objects; /* by ascending handle */
    size_t object_count, object_capacity;
    int tenant_count;
    Tenant tenants[TENANT_LIMIT];
    Account buffers; /* shared buffers, where they are not device memory */
    State *state;    /* NULL without a state directory */
    Counters counters;

    RankCensus *ranks;
    Arena arena;
    uint8_t payload[2 * WIRE_HEADER_BYTES];
} Engine;

typedef enum {
    ORDER_COMMAND,    /* runs the next command of one task, or resumes its wait for `id` */
    ORDER_MULTIPLIES, /* runs the multiplies of several tasks as one */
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
    size_t task_count, payload_size;
    Caller callers[BATCH_LIMIT];
} Order;

/* Both are collective. After a failure, destroy *out all the same. */
Status engine_create(Context *context, const Config *config, const Log *log, Engine **out, Error *err);
void engine_destroy(Engine *engine);

/* Rank 0. Has all ranks carry out the order, for order->task_count tasks. The outcome of a command is left in its
 * task. A batch of multiplies either succeeds, or fails and leaves its tasks untouched. */
Status engine_order(Engine *engine, Order *order, Task **tasks);
/* The other ranks. Carries out orders until ORDER_EXIT. */
void engine_follow(Engine *engine);

/* Local. Finds or adds the tenant; NULL if there are too many. */
Tenant *engine_tenant(Engine *engine, const char *name, Error *err);

/* Collective. Publishes every rank's figures in the channel. */
void engine_census(Engine *engine);

#endif
