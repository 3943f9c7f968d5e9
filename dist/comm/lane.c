/* A process has one set of lanes, as it has one MPI. */
#include "dist/comm/lane.h"

#include <stdlib.h>

#include "dist/comm/comm.h"
#include "dist/comm/fibre.h"
#include "dist/comm/mpi.h"
#include "dist/comm/reduce.h"

typedef struct {
    Fibre *fibre; /* NULL until the lane is open */
    LaneState state;
    bool is_cancelled, has_long_rows;
    double until;
    void (*call)(void *);
    void *argument;
} Lane;

static Lane lanes[LANE_COUNT];
static Pause *pausing;

static void stop(LaneState state)
{
    lanes[pausing->lane].state = state;
    fibre_leave();
}

static void give_way(void)
{
    stop(LANE_PAUSED);
}

static void run_calls(void)
{
    for (const Lane *lane = &lanes[pausing->lane];; stop(LANE_ENDED))
        lane->call(lane->argument);
}

/* What succeeds is kept for the next try. */
static bool open_buffers(Group *group, int lane)
{
    CommBuffers *own = &group->comm->buffers[lane];
    size_t requests = 2 * (size_t)group->comm->world_size;

    own->requests = own->requests ? own->requests : calloc(requests, sizeof(MPI_Request));
    own->statuses = own->statuses ? own->statuses : calloc(requests, sizeof(MPI_Status));
    if (!own->staging && group->comm->world_size > 1)
        own->staging = device_reserve(group->device, MEMORY_PINNED, STAGING_BYTES);
    return own->requests && own->statuses && (own->staging || group->comm->world_size == 1);
}

bool lane_open(Group *world, int lane)
{
    pausing = &world->device->pause;
    pausing->give_way = give_way;
    if (!lanes[lane].fibre && open_buffers(world, lane) && reducer_open_lane(world, lane)
        && device_open_lane(world->device, lane))
        lanes[lane].fibre = fibre_create(run_calls);
    return lanes[lane].fibre != NULL;
}

void lanes_leave(Group *group)
{
    for (GroupLane *lane = group->comm->lanes; group->size > 1 && lane < group->comm->lanes + LANE_COUNT; lane++)
        if (lane->is_open)
            MPI_Comm_free(&lane->communicator);
}

void lanes_close(Group *world)
{
    lanes_leave(world);
    for (int lane = 1; lane < LANE_COUNT; lane++) {
        CommBuffers *own = &world->comm->buffers[lane];

        fibre_destroy(lanes[lane].fibre);
        free(own->requests);
        free(own->statuses);
        device_unreserve(world->device, MEMORY_PINNED, own->staging, STAGING_BYTES);
    }
}

bool lane_join(Group *group, int lane, bool is_ready)
{
    Comm *comm = group->comm;

    comm->lanes[lane].versions = group->versions;
    if (comm->lanes[lane].is_open)
        return true;

    int64_t all_ready = is_ready && lane_open(group, lane);
    comm_minimum(group, &all_ready, 1);
    if (all_ready && group->size > 1) {
        MPI_Request request;

        MPI_Comm_idup(comm->communicator, &comm->lanes[lane].communicator, &request);
        comm_wait(group, 1, &request);
    }
    return comm->lanes[lane].is_open = all_ready;
}

void lane_part(Group *group, int lane)
{
    uint64_t versions = group->comm->lanes[lane].versions;

    group->versions = versions > group->versions ? versions : group->versions;
}

void lane_load(int lane, void (*call)(void *), void *argument)
{
    lanes[lane] = (Lane){.fibre = lanes[lane].fibre, .call = call, .argument = argument};
}

LaneState lane_run(int lane, double until)
{
    if (lanes[lane].state != LANE_PAUSED)
        return lanes[lane].state;
    *pausing = (Pause){.lane = lane,
                       .due = until,
                       .is_cancelled = lanes[lane].is_cancelled,
                       .has_long_rows = lanes[lane].has_long_rows,
                       .give_way = give_way};
    lanes[lane].until = until;
    fibre_enter(lanes[lane].fibre);
    lanes[lane].has_long_rows = pausing->has_long_rows;
    *pausing = (Pause){.give_way = give_way};
    return lanes[lane].state;
}

void lane_admit(int lane)
{
    lanes[lane].state = LANE_PAUSED;
}

void lane_cancel(int lane)
{
    lanes[lane].is_cancelled = true;
}

void lane_meet(Group *group)
{
    if (group->device->pause.lane && group->size > 1)
        stop(LANE_MEETING);
    group->device->pause.due = 0;
}

void lane_leave_meeting(Group *group)
{
    group->device->pause.due = lanes[group->device->pause.lane].until;
}

bool lane_is_cancelled(Group *group)
{
    int64_t cancelled = group->device->pause.is_cancelled;

    if (group->device->pause.lane)
        comm_sum(group, &cancelled, 1);
    return cancelled > 0;
}
