/* Sends orders, carries them out, and reports on them. */
#include "daemon/ranks/orders.h"

#include "daemon/handlers/dispatch.h"
#include "daemon/objects/solver.h"
#include "daemon/state/save.h"
#include "dist/comm/comm.h"

static const double MATES_SECONDS = 0.01;

void orders_dismiss(void *orders, Place place, uint64_t id, bool is_job)
{
    orders_give(orders, &(Order){.kind = is_job ? ORDER_DROP_JOB : ORDER_DROP_OBJECT, .place = place, .id = id}, NULL);
}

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

static size_t command_count(const Order *order)
{
    return order->kind == ORDER_COMMAND || order->kind == ORDER_MULTIPLIES ? order->caller_count : 0;
}

static void run_commands(Orders *orders, Site *site, const Order *order, Sparsed__Command **commands,
                         Envelope **envelopes)
{
    Request requests[BATCH_LIMIT];
    Error err = {0};

    for (size_t i = 0; i < order->caller_count; i++) {
        requests[i] = (Request){.replica = orders->replica,
                                .site = site,
                                .caller = &order->callers[i],
                                .command = commands[i],
                                .cargo = &orders->cargo[i],
                                .envelope = envelopes ? envelopes[i] : NULL,
                                .resumed = order->id,
                                .err = &err};
        request_begin(&requests[i], order->first_handle);
    }
    site->jobs.next_id = order->next_job;
    if (order->kind == ORDER_MULTIPLIES)
        request_run_multiplies(requests, order->caller_count);
    else
        request_run(requests);
}

static void work_on_job(Site *site, const Order *order)
{
    Job *job = job_get(&site->jobs, order->id);
    Error err;

    if (!job)
        return;
    if (order->kind == ORDER_DROP_JOB) {
        job_drop(&site->jobs, job);
    } else if (order->kind == ORDER_STOP_JOB) {
        job_stop(&site->jobs, job, order->reason);
    } else if (order->kind == ORDER_FAIL_JOB) {
        error_set(&err, STATUS_NO_MEMORY, "no memory to bring the solve's resident output back to its ranks");
        job_fail(&site->jobs, job, &err);
    } else {
        jobs_start_together(&site->jobs, order->mates, order->mate_count, MATES_SECONDS);
        if (!job_is_done(job) && !room_is_wanted(job->room))
            job_take_turn(&site->jobs, job, order->seconds);
    }
}

static void act(Orders *orders, Site *site, const Order *order, Sparsed__Command **commands, Envelope **envelopes)
{
    Replica *replica = orders->replica;
    Tenant *tenant = order->caller_count ? &replica->tenants.items[order->tenants[0]] : NULL;
    Object *object = site ? object_get(&site->registry, order->id) : NULL;

    switch (order->kind) {
    case ORDER_COMMAND:
    case ORDER_MULTIPLIES:
        run_commands(orders, site, order, commands, envelopes);
        break;
    case ORDER_TURN:
    case ORDER_STOP_JOB:
    case ORDER_FAIL_JOB:
    case ORDER_DROP_JOB:
        work_on_job(site, order);
        break;
    case ORDER_DESCRIBE:
        orders->report.description = (Sparsed__ObjectInfo)SPARSED__OBJECT_INFO__INIT;
        if (object)
            object->type->describe(object, &orders->report.description);
        break;
    case ORDER_DROP_OBJECT:
        if (object)
            object_destroy(object);
        break;
    case ORDER_TRANSFER:
        transfer_run(replica, &order->transfer, tenant, &orders->err);
        break;
    case ORDER_EVICT:
        replica_evict(replica, order->crowded, tenant);
        break;
    case ORDER_CENSUS:
        replica_census(replica);
        break;
    case ORDER_SAVE:
        save_advance(replica);
        break;
    case ORDER_EXIT:
        break;
    }
}

static void prepare_operands(Site *site, const Order *order, OrderReport *report)
{
    for (size_t i = 0; i < order->operand_count; i++) {
        Object *object = object_get(&site->registry, order->operands[i].handle);

        report->operands[i] = object_summary(object);
        if (as_solver(object))
            as_solver(object)->matrix = order->operands[i].matrix;
    }
}

static void summarise_operands(const Site *site, const Order *order, OrderReport *report)
{
    for (size_t i = 0; i < order->operand_count; i++) {
        Summary now = object_summary(object_get(&site->registry, order->operands[i].handle));

        report->changed[i] = now.version != report->operands[i].version;
        report->operands[i] = now;
    }
}

/* Without `is_ready`, a leader had no memory for the commands, and the ranks only summarise. */
static void carry_out(Orders *orders, const Order *order, Sparsed__Command **commands, Envelope **envelopes,
                      bool is_ready)
{
    Replica *replica = orders->replica;
    Site *site = replica_site(replica, order->place);
    Device *device = replica->group->device;
    double began = seconds_now();

    for (size_t i = 0; i < order->caller_count; i++)
        tenant_at(&replica->tenants, order->tenants[i], order->callers[i].tenant);
    account_set_shared(&device->budget, order->is_shared);
    account_set_shared(&device->host_budget, order->is_shared);
    device_work_for(device, NULL, TENURE_REPLACING);
    prepare_operands(site, order, &orders->report);
    if (is_ready)
        act(orders, site, order, commands, envelopes);
    summarise_operands(site, order, &orders->report);

    double seconds = order->kind == ORDER_CENSUS ? 0 : seconds_now() - began;
    replica->busy_seconds += seconds;
    for (size_t i = 0; i < order->caller_count; i++)
        account_add_compute(&replica->tenants.items[order->tenants[i]].account, seconds / (double)order->caller_count);
    if (order->kind == ORDER_TURN)
        account_add_compute(device->account, seconds);
}

/* A checked command holds no unknown field, so it packs to little more than its header, and the payload has room. */
static size_t pack(Orders *orders, Sparsed__Command **commands, size_t count)
{
    Sparsed__Request request = SPARSED__REQUEST__INIT;

    request.n_commands = count;
    request.commands = commands;
    if (sparsed__request__get_packed_size(&request) > sizeof orders->payload)
        group_abort(orders->replica->group, "a command is too large to send");
    return sparsed__request__pack(&request, orders->payload);
}

static bool involves(const Order *order, int rank)
{
    return order->kind == ORDER_TRANSFER ? transfer_involves(&order->transfer, rank) : place_has(order->place, rank);
}

void orders_give(Orders *orders, Order *order, Envelope **envelopes)
{
    Replica *replica = orders->replica;
    Sparsed__Command *commands[BATCH_LIMIT] = {0};
    size_t count = command_count(order);

    order->is_shared = replica->channel->has_guests || replica->tenants.count > 1;
    for (size_t i = 0; i < count; i++)
        commands[i] = (Sparsed__Command *)envelope_command(envelopes[i]);
    if (count && order->place.first + order->place.count > 1)
        order->payload_size = pack(orders, commands, count);
    for (int rank = 1; rank < replica->group->size; rank++) {
        if (involves(order, rank)) {
            comm_send(replica->group, rank, order, sizeof *order);
            comm_send(replica->group, rank, orders->payload, order->payload_size);
        }
    }
    for (size_t i = 0; order->place.first != 0 && i < count; i++)
        relay_send_cargo(replica->group, order->place.first, &orders->cargo[i]);
    if (involves(order, 0))
        carry_out(orders, order, commands, envelopes, true);
}

void orders_take_report(Orders *orders, const Order *order, Envelope **envelopes)
{
    Replica *replica = orders->replica;
    int leader = order->place.first;
    JobNews news;

    if (leader == 0) {
        for (Job *job = job_first(&replica_site(replica, order->place)->jobs); job_take_news(&job, &news);)
            roster_take_news(&replica->roster, &news);
        return;
    }
    comm_receive(replica->group, leader, &orders->report, sizeof orders->report);
    for (size_t i = 0; i < orders->report.news_count; i++) {
        comm_receive(replica->group, leader, &news, sizeof news);
        roster_take_news(&replica->roster, &news);
    }
    for (size_t i = 0; i < command_count(order); i++)
        relay_receive_outcome(replica, leader, envelopes[i], orders->payload);
}

/* Every rank takes the news, since that changes its jobs. */
static void report(Orders *orders, Site *site)
{
    Group *world = orders->replica->group;
    bool sends = site->group->rank == 0;
    JobNews news;

    orders->report.news_count = 0;
    FOR_EACH_JOB (job, &site->jobs)
        orders->report.news_count += job->has_news;
    if (sends)
        comm_send(world, 0, &orders->report, sizeof orders->report);
    for (Job *job = job_first(&site->jobs); job_take_news(&job, &news);)
        if (sends)
            comm_send(world, 0, &news, sizeof news);
}

static void follow(Orders *orders, const Order *order, Sparsed__Command **commands)
{
    Site *site = replica_site(orders->replica, order->place);
    Group *world = orders->replica->group;
    size_t count = command_count(order), relayed = world->rank == order->place.first ? count : 0;
    Relay relays[BATCH_LIMIT];
    Envelope *envelopes[BATCH_LIMIT];
    bool is_ready = true;

    for (size_t i = 0; i < count; i++)
        cargo_list(&orders->cargo[i], commands[i], order->id);
    for (size_t i = 0; i < relayed; i++) {
        is_ready &= relay_open(&relays[i], world, &orders->cargo[i]);
        envelopes[i] = &relays[i].envelope;
    }
    if (count && order->place.first != 0)
        comm_broadcast(site->group, &is_ready, sizeof is_ready);
    carry_out(orders, order, commands, relayed ? envelopes : NULL, is_ready);
    if (order->kind <= ORDER_DESCRIBE)
        report(orders, site);
    for (size_t i = 0; i < relayed; i++) {
        if (!is_ready && order->kind == ORDER_COMMAND)
            error_set(&envelopes[i]->err, STATUS_NO_MEMORY, "no host memory for the request on rank %d", world->rank);
        relay_close(&relays[i], world, orders->payload);
    }
}

void orders_follow(Orders *orders)
{
    Group *world = orders->replica->group;
    Order order;

    do {
        comm_receive_idle(world, 0, &order, sizeof order);
        comm_receive(world, 0, orders->payload, order.payload_size);

        const Sparsed__Request *request =
            arena_unpack(&orders->arena, &sparsed__request__descriptor, orders->payload, order.payload_size);
        if (!request)
            group_abort(world, "an order from rank 0 cannot be decoded");
        follow(orders, &order, request->commands);
        arena_rewind(&orders->arena);
    } while (order.kind != ORDER_EXIT);
}
