/* Broadcasts orders and carries them out. */
#include "daemon/ranks/orders.h"

#include "daemon/handlers/dispatch.h"
#include "daemon/state/save.h"
#include "dist/comm/comm.h"

Status orders_open(Replica *replica, Orders **out, Error *err)
{
    Orders *orders = *out = host_calloc(1, sizeof *orders);

    if (orders) {
        orders->replica = replica;
        orders->arena.limit = 2 * DECODED_BYTES;
    }

    bool ready = orders && arena_reserve(&orders->arena, orders->arena.limit);
    return comm_agree(replica->group, ready ? STATUS_OK : fail(err, STATUS_NO_MEMORY, "no memory for the daemon"), err);
}

void orders_close(Orders *orders)
{
    if (orders)
        arena_free(&orders->arena);
    host_free(orders);
}

static Status run_commands(Replica *replica, const Order *order, Sparsed__Command **commands, Envelope **envelopes)
{
    Request requests[BATCH_LIMIT];
    Error err = {0};

    for (size_t i = 0; i < order->envelope_count; i++)
        request_begin(&requests[i], replica, &order->callers[i], commands[i], envelopes ? envelopes[i] : NULL, &err);
    if (order->kind == ORDER_MULTIPLIES)
        return request_run_multiplies(requests, order->envelope_count);
    return request_run(requests, order->id);
}

static Status carry_out(Replica *replica, const Order *order, Sparsed__Command **commands, Envelope **envelopes)
{
    JobTable *jobs = &replica->jobs;

    switch (order->kind) {
    case ORDER_COMMAND:
    case ORDER_MULTIPLIES:
        return run_commands(replica, order, commands, envelopes);
    case ORDER_TURN:
        job_take_turn(jobs, job_get(jobs, order->id), order->seconds);
        break;
    case ORDER_STOP_JOB:
        job_stop(jobs, job_get(jobs, order->id), order->reason);
        break;
    case ORDER_DROP_JOB:
        job_drop(jobs, job_get(jobs, order->id));
        break;
    case ORDER_END_SESSION:
        jobs_end_session(jobs, order->id);
        registry_end_session(&replica->registry, order->id);
        break;
    case ORDER_CENSUS:
        replica_census(replica);
        break;
    case ORDER_SAVE:
        save_advance(replica->directory);
        break;
    case ORDER_EXIT:
        break;
    }
    return STATUS_OK;
}

/* A checked command holds no unknown field, so it packs to little more than its header, and the payload has room. */
static void broadcast(Orders *orders, Order *order, Sparsed__Command **commands)
{
    Sparsed__Request request = SPARSED__REQUEST__INIT;

    request.n_commands = order->envelope_count;
    request.commands = commands;
    if (sparsed__request__get_packed_size(&request) > sizeof orders->payload)
        group_abort(orders->replica->group, "a command is too large to broadcast");
    order->payload_size = sparsed__request__pack(&request, orders->payload);
    comm_broadcast_idle(orders->replica->group, order, sizeof *order);
    if (order->payload_size)
        comm_broadcast(orders->replica->group, orders->payload, order->payload_size);
}

Status orders_give(Orders *orders, Order *order, Envelope **envelopes)
{
    Sparsed__Command *commands[BATCH_LIMIT] = {0};

    for (size_t i = 0; i < order->envelope_count; i++) {
        commands[i] = (Sparsed__Command *)envelope_command(envelopes[i]);
        order->callers[i] = envelopes[i]->caller;
    }
    if (orders->replica->group->size > 1)
        broadcast(orders, order, commands);
    return carry_out(orders->replica, order, commands, envelopes);
}

void orders_follow(Orders *orders)
{
    Order order;

    do {
        comm_broadcast_idle(orders->replica->group, &order, sizeof order);
        if (order.payload_size)
            comm_broadcast(orders->replica->group, orders->payload, order.payload_size);

        const Sparsed__Request *request =
            arena_unpack(&orders->arena, &sparsed__request__descriptor, orders->payload, order.payload_size);
        if (!request)
            group_abort(orders->replica->group, "an order from rank 0 cannot be decoded");
        carry_out(orders->replica, &order, request->commands, NULL);
        arena_rewind(&orders->arena);
    } while (order.kind != ORDER_EXIT);
}
