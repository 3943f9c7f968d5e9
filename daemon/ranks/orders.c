/* Sends orders, carries them out, and reports on them. */
#include "daemon/ranks/orders.h"

#include <math.h>

#include "daemon/handlers/dispatch.h"
#include "daemon/state/save.h"
#include "dist/comm/comm.h"

static const double MATES_SECONDS = 0.01;

void orders_dismiss(void *orders, Place place, uint64_t id, bool is_job)
{
    orders_give(orders, &(Order){.kind = is_job ? ORDER_DROP_JOB : ORDER_DROP_OBJECT, .place = place, .id = id}, NULL);
}

/* Lane 0's arena is reserved beforehand, so that following an order cannot fail. */
Status orders_open(Replica *replica, Orders **out, Error *err)
{
    Orders *orders = *out = host_calloc(1, sizeof *orders);
    Track *tracks = orders ? orders->tracks = host_calloc(LANE_COUNT, sizeof *tracks) : NULL;

    if (orders)
        orders->replica = replica;
    for (int lane = 0; tracks && lane < LANE_COUNT; lane++)
        tracks[lane].arena.limit = 2 * DECODED_BYTES;

    bool ready = tracks && arena_reserve(&tracks->arena, tracks->arena.limit) && lane_open(replica->group, 1);
    return comm_agree(replica->group, ready ? STATUS_OK : fail(err, STATUS_NO_MEMORY, "no memory for the daemon"), err);
}

void orders_close(Orders *orders)
{
    if (!orders)
        return;
    for (int lane = 0; orders->tracks && lane < LANE_COUNT; lane++)
        arena_free(&orders->tracks[lane].arena);
    host_free(orders->tracks);
    host_free(orders);
}

static void run_commands(Track *track)
{
    const Order *order = &track->order;
    Request requests[BATCH_LIMIT];
    Error err = {0};

    for (size_t i = 0; i < order->caller_count; i++) {
        requests[i] = (Request){.replica = track->replica,
                                .site = track->site,
                                .caller = &order->callers[i],
                                .command = track->commands[i],
                                .cargo = &track->cargo[i],
                                .envelope = track->envelopes[i],
                                .resumed = order->id,
                                .err = &err};
        request_begin(&requests[i], order->first_handle);
    }
    track->site->jobs.next_id = order->next_job;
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
    if (order->kind == ORDER_STOP_JOB) {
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

/* A paused commit may have made an assembly a matrix on some ranks only. Then there is only its shape to give. */
static void describe(Site *site, const Object *object, Sparsed__ObjectInfo *info)
{
    int64_t kinds[] = {object->type->kind, -(int64_t)object->type->kind};
    Summary summary = object_summary(object);

    if (object->lane)
        comm_minimum(site->group, kinds, COUNT_OF(kinds));
    if (kinds[0] == -kinds[1]) {
        object->type->describe(object, info);
    } else {
        info->rows = summary.rows;
        info->cols = summary.columns;
    }
}

/* Rank 0 has the source dismissed afterwards, so that it is on all of its ranks or on none. */
static void run_transfer(Track *track, Tenant *owner)
{
    Transfer transfer = track->order.transfer;

    transfer.moves = false;
    transfer_run(track->replica, &transfer, owner, &track->report.err);
}

static void act(Track *track)
{
    Replica *replica = track->replica;
    const Order *order = &track->order;
    Site *site = track->site;
    Tenant *tenant = order->caller_count ? &replica->tenants.items[order->tenants[0]] : NULL;
    Object *object = site ? object_get(&site->registry, order->id) : NULL;

    switch (order->kind) {
    case ORDER_COMMAND:
    case ORDER_MULTIPLIES:
        if (site)
            run_commands(track);
        break;
    case ORDER_TURN:
    case ORDER_STOP_JOB:
    case ORDER_FAIL_JOB:
        work_on_job(site, order);
        break;
    case ORDER_DESCRIBE:
        track->report.description = (Sparsed__ObjectInfo)SPARSED__OBJECT_INFO__INIT;
        if (object)
            describe(site, object, &track->report.description);
        break;
    case ORDER_DROP_JOB:
    case ORDER_DROP_OBJECT:
        tracks_drop(track, site, order->id, order->kind == ORDER_DROP_JOB); /* its own is the first */
        break;
    case ORDER_TRANSFER:
        run_transfer(track, tenant);
        break;
    case ORDER_EVICT:
        replica_evict(replica, order->crowded, tenant);
        break;
    case ORDER_CENSUS:
        replica_census(replica);
        break;
    case ORDER_SAVE:
        saves_advance(replica, order->id);
        break;
    case ORDER_EXIT:
        break;
    }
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

void orders_work(Orders *orders, double seconds)
{
    if (!track_run(orders->running, seconds))
        return;
    track_end_slice(orders->running);
    orders->running = NULL;
}

static void send_order(Orders *orders, Order *order, Sparsed__Command **commands, size_t count)
{
    Group *world = orders->replica->group;

    order->is_shared = orders->replica->channel->has_guests || orders->replica->tenants.count > 1;
    order->payload_size = count && order->place.first + order->place.count > 1 ? pack(orders, commands, count) : 0;
    for (int rank = 1; rank < world->size; rank++) {
        if (order_involves(order, rank)) {
            comm_send(world, rank, order, sizeof *order);
            comm_send(world, rank, orders->payload, order->payload_size);
        }
    }
    for (size_t i = 0; order->place.first != 0 && i < count; i++)
        relay_send_cargo(world, order->place.first, &orders->cargo[i]);
}

/* The other ranks of a running order take the next one only after its slice, so rank 0 must do the same. */
void orders_give(Orders *orders, Order *order, Envelope **envelopes)
{
    Track *track = &orders->tracks[order->lane];
    Sparsed__Command *commands[BATCH_LIMIT] = {0};
    size_t count = order->resumes ? 0 : order_command_count(order);

    if (orders->running && (order_involves(order, 0) || places_overlap(order->place, orders->running->order.place)))
        orders_work(orders, INFINITY);
    for (size_t i = 0; i < count; i++)
        commands[i] = (Sparsed__Command *)envelope_command(envelopes[i]);
    send_order(orders, order, commands, count);
    if (!order_involves(order, 0))
        return;
    if (!order->resumes)
        track_open(track, orders->replica, order, act);
    for (size_t i = 0; i < count; i++) {
        track->commands[i] = commands[i];
        track->envelopes[i] = envelopes[i];
        track->cargo[i] = orders->cargo[i];
    }
    track_begin_slice(track, order);
    orders->running = track;
    if (!order->lane || order->kind == ORDER_TRANSFER)
        orders_work(orders, INFINITY);
}

void orders_take_report(Orders *orders, const Order *order, Envelope **envelopes)
{
    Replica *replica = orders->replica;
    int leader = order->place.first;
    JobNews news;

    if (order_involves(order, 0)) {
        orders->report = orders->tracks[order->lane].report;
        if (orders->report.is_paused || order->kind == ORDER_TRANSFER)
            return;
        for (Job *job = job_first(&replica_site(replica, order->place)->jobs); job_take_news(&job, &news);)
            roster_take_news(&replica->roster, &news);
        return;
    }
    comm_receive(replica->group, leader, &orders->report, sizeof orders->report);
    if (orders->report.is_paused)
        return;
    for (size_t i = 0; i < orders->report.news_count; i++) {
        comm_receive(replica->group, leader, &news, sizeof news);
        roster_take_news(&replica->roster, &news);
    }
    for (size_t i = 0; i < order_command_count(order); i++)
        relay_receive_outcome(replica, leader, envelopes[i], orders->payload);
}

/* Every rank takes the news, since that changes its jobs. */
static void report(Track *track)
{
    Group *world = track->replica->group;
    Site *site = track->site;
    bool sends = site->group->rank == 0;
    JobNews news;

    track->report.news_count = 0;
    FOR_EACH_JOB (job, &site->jobs)
        track->report.news_count += job_has_news(job);
    if (sends)
        comm_send(world, 0, &track->report, sizeof track->report);
    for (Job *job = job_first(&site->jobs); !track->report.is_paused && job_take_news(&job, &news);)
        if (sends)
            comm_send(world, 0, &news, sizeof news);
}

static size_t relayed_count(const Track *track)
{
    return track->replica->group->rank == track->order.place.first ? order_command_count(&track->order) : 0;
}

static void take_commands(Orders *orders, Track *track)
{
    const Order *order = &track->order;
    Group *world = orders->replica->group;
    Arena *arena = &orders->tracks[track->lane].arena;

    arena_rewind(arena);

    const Sparsed__Request *request =
        arena_unpack(arena, &sparsed__request__descriptor, orders->payload, order->payload_size);
    if (!request)
        group_abort(world, "an order from rank 0 cannot be decoded");
    for (size_t i = 0; i < order_command_count(order); i++) {
        track->commands[i] = request->commands[i];
        track->envelopes[i] = relayed_count(track) ? &track->relays[i].envelope : NULL;
        cargo_list(&track->cargo[i], track->commands[i], order->id);
    }
    for (size_t i = 0; i < relayed_count(track); i++)
        track->is_ready &= relay_open(&track->relays[i], world, &track->cargo[i]);
    if (order->place.first != 0)
        comm_broadcast(track->site->group, &track->is_ready, sizeof track->is_ready);
}

static void follow(Orders *orders, const Order *order)
{
    Track *track = &orders->tracks[order->lane];
    Group *world = orders->replica->group;

    if (!order->resumes)
        track_open(track, orders->replica, order, act);
    if (!order->resumes && order_command_count(order))
        take_commands(orders, track);
    track_begin_slice(track, order);
    track_run(track, INFINITY);
    track_end_slice(track);
    if (order->kind <= ORDER_DESCRIBE)
        report(track);
    for (size_t i = 0; !track->report.is_paused && i < relayed_count(track); i++) {
        if (!track->is_ready && order->kind == ORDER_COMMAND)
            error_set(&track->envelopes[i]->err, STATUS_NO_MEMORY, "no host memory for the request on rank %d",
                      world->rank);
        relay_close(&track->relays[i], world, orders->payload);
    }
}

void orders_follow(Orders *orders)
{
    Group *world = orders->replica->group;
    Order order;

    do {
        comm_receive_idle(world, 0, &order, sizeof order);
        comm_receive(world, 0, orders->payload, order.payload_size);
        follow(orders, &order);
    } while (order.kind != ORDER_EXIT);
}
