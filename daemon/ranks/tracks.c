/* Runs an order slice by slice, and keeps what it uses from being destroyed meanwhile. */
#include "daemon/ranks/tracks.h"

#include <math.h>

#include "daemon/objects/solver.h"
#include "dist/comm/comm.h"

/* Collective over the order's ranks. Those of a transfer have no communicator in common, and go through rank 0. */
static void take_least(const Track *track, int64_t values[2])
{
    Group *world = track->replica->group;
    int64_t theirs[2];

    if (track->order.kind != ORDER_TRANSFER) {
        comm_minimum(track->site->group, values, 2);
        return;
    }
    if (world->rank != 0) {
        comm_send(world, 0, values, sizeof theirs);
        comm_receive(world, 0, values, sizeof theirs);
        return;
    }
    for (int rank = 1; rank < world->size; rank++) {
        if (!order_involves(&track->order, rank))
            continue;
        comm_receive(world, rank, theirs, sizeof theirs);
        for (int i = 0; i < 2; i++)
            values[i] = theirs[i] < values[i] ? theirs[i] : values[i];
    }
    for (int rank = 1; rank < world->size; rank++)
        if (order_involves(&track->order, rank))
            comm_send(world, rank, values, sizeof theirs);
}

static Site *source_of(const Track *track)
{
    return track->order.kind == ORDER_TRANSFER ? replica_site(track->replica, track->order.transfer.from) : NULL;
}

static bool find_lane(Track *track)
{
    Group *world = track->replica->group;
    Site *source = source_of(track);
    int lane = track->order.lane;
    bool has_room = world->rank == 0 || track->arena.blocks || arena_reserve(&track->arena, track->arena.limit);

    if (track->order.kind != ORDER_TRANSFER)
        return lane_join(track->site->group, lane, has_room);

    int64_t is_open[2] = {lane_open(world, lane)};
    is_open[0] &= !source || lane_join(source->group, lane, has_room);
    is_open[0] &= !track->site || lane_join(track->site->group, lane, has_room);
    take_least(track, is_open);
    return is_open[0];
}

static void join_families(const Track *track)
{
    const Order *order = &track->order;
    const Object *first = NULL;

    for (size_t i = 0; i < order->operand_count; i++) {
        const Object *object = object_get(&track->site->registry, order->operands[i].handle);

        if (!object || !order->operands[i].joins)
            continue;
        first = first ? first : object;
        if (object->family == first->family)
            continue;
        FOR_EACH_JOB (job, &track->site->jobs)
            job->family = job->family == object->family ? first->family : job->family;
        registry_join_families(&track->site->registry, first->family, object->family);
    }
}

static void prepare_operands(Track *track)
{
    const Order *order = &track->order;

    join_families(track);
    for (size_t i = 0; i < order->operand_count; i++) {
        Object *object = object_get(&track->site->registry, order->operands[i].handle);

        track->report.operands[i] = object_summary(object);
        track->families[i] = object ? object->family : 0;
        if (as_solver(object))
            as_solver(object)->matrix = order->operands[i].matrix;
    }

    const Job *job = order->job ? job_get(&track->site->jobs, order->job) : NULL;
    track->families[order->operand_count] = job ? job->family : 0;
}

static void summarise_operands(Track *track)
{
    const Order *order = &track->order;
    OrderReport *report = &track->report;

    join_families(track);
    for (size_t i = 0; i < order->operand_count; i++) {
        Summary now = object_summary(object_get(&track->site->registry, order->operands[i].handle));

        report->changed[i] = now.version != report->operands[i].version;
        report->operands[i] = now;
    }
}

static void call_act(void *argument)
{
    Track *track = argument;

    if (track->is_ready)
        track->act(track);
}

void track_open(Track *track, Replica *replica, const Order *order, void (*act)(Track *track))
{
    track->replica = replica;
    track->order = *order;
    track->site = replica_site(replica, order->place);
    track->act = act;
    track->is_ready = true;
    track->is_marked = track->drops_job = false;
    track->state = LANE_PAUSED;
    track->setting = (Setting){.tenure = TENURE_REPLACING};
    track->lane = order->lane && find_lane(track) ? order->lane : 0;
    for (size_t i = 0; i < order->caller_count; i++)
        tenant_at(&replica->tenants, order->tenants[i], order->callers[i].tenant);
    if (track->site)
        prepare_operands(track);
    if (track->lane)
        lane_load(track->lane, call_act, track);
}

/* A turn's job is in the crowd already. */
static void count_as_paused(Track *track, int change)
{
    if (track->order.kind != ORDER_TURN)
        track->replica->crowd.paused += change;
}

void track_begin_slice(Track *track, const Order *order)
{
    Device *device = track->replica->group->device;

    account_set_shared(&device->budget, order->is_shared);
    account_set_shared(&device->host_budget, order->is_shared);
    track->slice_end = seconds_now() + order->slice;
    track->is_contested = order->is_contested;
    if (order->resumes)
        count_as_paused(track, -1);
    if (order->is_cancelled)
        lane_cancel(track->lane);
}

static void swap_setting(Track *track)
{
    Device *device = track->replica->group->device;
    Site *site = track->site;
    Setting own = track->setting;

    track->setting = (Setting){device->account, device->tenure, site ? site->registry.last_handle : 0,
                               site ? site->jobs.next_id : 0};
    device_work_for(device, own.account, own.tenure);
    if (site) {
        site->registry.last_handle = own.last_handle;
        site->jobs.next_id = own.next_job;
    }
}

static void charge_time(const Track *track, double seconds)
{
    const Order *order = &track->order;
    Replica *replica = track->replica;

    replica->busy_seconds += seconds;
    for (size_t i = 0; i < order->caller_count; i++)
        account_add_compute(&replica->tenants.items[order->tenants[i]].account, seconds / (double)order->caller_count);
    if (order->kind == ORDER_TURN)
        account_add_compute(track->setting.account, seconds);
}

bool track_run(Track *track, double seconds)
{
    double began = seconds_now();

    swap_setting(track);
    if (!track->lane)
        call_act(track);
    track->state = track->lane ? lane_run(track->lane, fmin(began + seconds, track->slice_end)) : LANE_ENDED;
    swap_setting(track);

    bool is_over = track->state != LANE_PAUSED || seconds_now() >= track->slice_end;

    /* Otherwise the next order would spend its own slice on what this one has left in a GPU's queue. */
    if (is_over && track->state == LANE_PAUSED && track->is_contested)
        device_wait(track->replica->group->device);
    if (track->order.kind != ORDER_CENSUS)
        charge_time(track, seconds_now() - began);
    return is_over;
}

static void mark_family(Site *site, uint64_t family, int lane)
{
    for (size_t i = 0; i < site->registry.count; i++)
        if (site->registry.objects[i]->family == family)
            site->registry.objects[i]->lane = lane;
    FOR_EACH_JOB (job, &site->jobs)
        if (job->family == family)
            job->lane = lane;
}

static void mark(Track *track)
{
    Site *source = source_of(track);

    for (size_t i = 0; track->site && i <= track->order.operand_count; i++)
        if (track->families[i])
            mark_family(track->site, track->families[i], track->lane);
    if (source)
        mark_family(source, object_get(&source->registry, track->order.transfer.handle)->family, track->lane);
    track->is_marked = true;
}

static void unmark(Site *site, int lane)
{
    for (size_t i = site->registry.count; i-- > 0;) {
        Object *object = site->registry.objects[i];

        object->lane = object->lane == lane ? 0 : object->lane;
        if (object->is_dropped && !object->lane)
            object_destroy(object);
    }
    for (Job *job = job_first(&site->jobs), *next; job; job = next) {
        next = job_next(job);
        job->lane = job->lane == lane ? 0 : job->lane;
        if (job->is_dropped && !job->lane)
            job_drop(&site->jobs, job);
    }
}

static void finish(Track *track)
{
    Site *sites[] = {track->site, source_of(track)};

    if (track->site)
        summarise_operands(track);
    for (size_t i = 0; i < COUNT_OF(sites); i++) {
        if (sites[i] && track->lane)
            lane_part(sites[i]->group, track->lane);
        if (sites[i] && track->is_marked)
            unmark(sites[i], track->lane);
    }

    Job *dropped = track->drops_job && track->site ? job_get(&track->site->jobs, track->order.job) : NULL;
    if (dropped)
        job_drop(&track->site->jobs, dropped);
    track->is_marked = false;
}

void track_end_slice(Track *track)
{
    int64_t least[] = {track->state, -(int64_t)track->state};

    while (track->lane && (take_least(track, least), least[0] == LANE_MEETING && -least[1] == LANE_MEETING)) {
        lane_admit(track->lane);
        track_run(track, INFINITY);
        least[0] = track->state;
        least[1] = -(int64_t)track->state;
    }
    track->report.is_paused = least[0] != LANE_ENDED;
    if (!track->report.is_paused) {
        finish(track);
        return;
    }
    count_as_paused(track, 1);
    if (!track->is_marked)
        mark(track);
}

/* A job that is still being accepted may exist on some ranks only. */
static void drop_job(Track *tracks, Site *site, uint64_t id)
{
    Job *job = job_get(&site->jobs, id);
    bool is_put_off = job && job->lane;

    for (Track *track = tracks; track < tracks + LANE_COUNT; track++)
        if (track->is_marked && track->order.job == id)
            is_put_off = track->drops_job = true;
    if (job && is_put_off) {
        job->is_dropped = job->lane != 0;
        job->view.key[0] = '\0';
    } else if (job) {
        job_drop(&site->jobs, job);
    }
}

void tracks_drop(Track *tracks, Site *site, uint64_t id, bool is_job)
{
    Object *object = is_job ? NULL : object_get(&site->registry, id);

    if (is_job)
        drop_job(tracks, site, id);
    else if (object && object->lane)
        object->is_dropped = true;
    else if (object)
        object_destroy(object);
}
