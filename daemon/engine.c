/* Broadcasts orders and carries them out. */
#include "daemon/engine.h"

#include <string.h>
#include <unistd.h>

#include "daemon/jobs.h"
#include "daemon/state/state.h"
#include "rpc/text.h"

static Status engine_prepare(Context *context, const Config *config, const Log *log, Engine **out, Error *err)
{
    Engine *engine = *out = host_calloc(1, sizeof *engine);

    if (!engine)
        return fail(err, STATUS_NO_MEMORY, "no memory for the daemon");
    engine->context = context;
    engine->config = config;
    engine->log = context->rank == 0 ? log : NULL;
    engine->buffers = (Account){.name = "the room for shared buffers",
                                .limit = (size_t)sysconf(_SC_PHYS_PAGES) / 2 * (size_t)sysconf(_SC_PAGESIZE)};
    engine->arena.limit = 2 * DECODED_BYTES;
    engine->ranks = host_calloc((size_t)context->size, sizeof *engine->ranks);
    if (!engine->ranks || !arena_reserve(&engine->arena, engine->arena.limit))
        return fail(err, STATUS_NO_MEMORY, "no memory for the daemon");

    Status status = wire_random(&engine->instance, sizeof engine->instance, err);
    return status == STATUS_OK ? channel_create(context->size, &engine->channel, err) : status;
}

Status engine_create(Context *context, const Config *config, const Log *log, Engine **out, Error *err)
{
    Status status = comm_agree(context, engine_prepare(context, config, log, out, err), err);
    Engine *engine = *out;

    if (status != STATUS_OK || !engine)
        return status;
    comm_broadcast(context, &engine->instance, sizeof engine->instance);
    engine->handles = engine->instance >> SERIAL_BITS << SERIAL_BITS;
    /* Job numbers are short enough to type, and start where those of an earlier run are unlikely to lie. */
    engine->jobs = (100000 + engine->instance % 900000) * 1000;
    context->stuck_seconds = config->stuck_seconds;

    Census *census = &engine->channel->census;
    snprintf(census->backend, sizeof census->backend, "%s", device_backend_name(context->device));
    snprintf(census->reason, sizeof census->reason, "%s", context->device->reason);
    text_clean(census->reason);
    engine_census(engine);
    return STATUS_OK;
}

void engine_destroy(Engine *engine)
{
    if (!engine)
        return;
    while (engine->channel && engine->channel->jobs)
        job_drop(engine, (Job *)engine->channel->jobs);
    while (engine->object_count)
        object_destroy(engine, engine->objects[engine->object_count - 1]);
    engine->context->device->account = NULL;
    state_close(engine);
    channel_destroy(engine->channel);
    arena_free(&engine->arena);
    host_free(engine->objects);
    host_free(engine->ranks);
    host_free(engine);
}

Tenant *engine_tenant(Engine *engine, const char *name, Error *err)
{
    for (int i = 0; i < engine->tenant_count; i++)
        if (!strcmp(engine->tenants[i].name, name))
            return &engine->tenants[i];
    if (engine->tenant_count == TENANT_LIMIT) {
        error_set(err, STATUS_LIMIT, "the daemon already has %d tenants, which is the limit", TENANT_LIMIT);
        return NULL;
    }

    Tenant *tenant = &engine->tenants[engine->tenant_count++];
    snprintf(tenant->name, sizeof tenant->name, "%s", name);
    snprintf(tenant->quota_name, sizeof tenant->quota_name, "the quota of %s", name);
    tenant->account = (Account){.name = tenant->quota_name, .limit = config_quota(engine->config, name)};
    return tenant;
}

static Status run_commands(Engine *engine, const Order *order, Sparsed__Command **commands, Task **tasks)
{
    Request requests[BATCH_LIMIT];
    Error err = {0};

    for (size_t i = 0; i < order->task_count; i++)
        request_begin(&requests[i], engine, &order->callers[i], commands[i], tasks ? tasks[i] : NULL, &err);
    if (order->kind == ORDER_MULTIPLIES)
        return request_run_multiplies(requests, order->task_count);
    return request_run(requests, order->id);
}

static Status carry_out(Engine *engine, const Order *order, Sparsed__Command **commands, Task **tasks)
{
    switch (order->kind) {
    case ORDER_COMMAND:
    case ORDER_MULTIPLIES:
        return run_commands(engine, order, commands, tasks);
    case ORDER_TURN:
        job_take_turn(engine, job_get(engine, order->id), order->seconds);
        break;
    case ORDER_STOP_JOB:
        job_stop(engine, job_get(engine, order->id), order->reason);
        break;
    case ORDER_DROP_JOB:
        job_drop(engine, job_get(engine, order->id));
        break;
    case ORDER_END_SESSION:
        jobs_end_session(engine, order->id);
        objects_end_session(engine, order->id);
        break;
    case ORDER_CENSUS:
        engine_census(engine);
        break;
    case ORDER_SAVE:
        state_advance(engine);
        break;
    case ORDER_EXIT:
        break;
    }
    return STATUS_OK;
}

/* A checked command holds no unknown field, so it packs to little more than its header, and the payload has room. */
static void broadcast(Engine *engine, Order *order, Sparsed__Command **commands)
{
    Sparsed__Request request = SPARSED__REQUEST__INIT;

    request.n_commands = order->task_count;
    request.commands = commands;
    if (sparsed__request__get_packed_size(&request) > sizeof engine->payload)
        context_abort(engine->context, "a command is too large to broadcast");
    order->payload_size = sparsed__request__pack(&request, engine->payload);
    comm_broadcast_idle(engine->context, order, sizeof *order);
    if (order->payload_size)
        comm_broadcast(engine->context, engine->payload, order->payload_size);
}

Status engine_order(Engine *engine, Order *order, Task **tasks)
{
    Sparsed__Command *commands[BATCH_LIMIT] = {0};

    for (size_t i = 0; i < order->task_count; i++) {
        commands[i] = (Sparsed__Command *)task_command(tasks[i]);
        order->callers[i] = tasks[i]->caller;
    }
    if (engine->context->size > 1)
        broadcast(engine, order, commands);
    return carry_out(engine, order, commands, tasks);
}

void engine_follow(Engine *engine)
{
    Order order;

    do {
        comm_broadcast_idle(engine->context, &order, sizeof order);
        if (order.payload_size)
            comm_broadcast(engine->context, engine->payload, order.payload_size);

        const Sparsed__Request *request =
            arena_unpack(&engine->arena, &sparsed__request__descriptor, engine->payload, order.payload_size);
        if (!request)
            context_abort(engine->context, "an order from rank 0 cannot be decoded");
        carry_out(engine, &order, request->commands, NULL);
        arena_rewind(&engine->arena);
    } while (order.kind != ORDER_EXIT);
}
