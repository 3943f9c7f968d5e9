/* MPI's objects, which only this folder sees.
 *
 * Only the main thread calls MPI, and an error in it is fatal. All ranks start a communicator's nonblocking collectives
 * in the same order, and testing a request must make progress. The launcher must end all ranks when one dies. */
#ifndef DIST_COMM_MPI_H
#define DIST_COMM_MPI_H

#include <mpi.h>

#include "dist/comm/group.h"

enum {
    TAG_DIRECT = 1,
    TAG_EXCHANGE = 2,
    TAG_NEW_GROUP = 3,
    TAGS_PER_LANE = 8,
    STAGING_BYTES = 4 << 20
};

/* MPI may copy a whole message in one call, during which the rank cannot give way. */
enum {
    LARGEST_MESSAGE = 8 << 20
};

/* Each group numbers its versions in a range of its own. The world has range 0, and a rank alone range 1. */
enum {
    VERSION_RANGE_BITS = 40
};

/* One lane's. */
typedef struct {
    MPI_Request *requests; /* two for each rank */
    MPI_Status *statuses;
    void *staging; /* pinned, of STAGING_BYTES */
} CommBuffers;

/* What a group keeps apart for each lane but the first. */
typedef struct {
    bool is_open;
    MPI_Comm communicator; /* for collective calls, which have no tags */
    uint64_t versions;
} GroupLane;

/* All but the communicator and the lanes is the process's own, and its groups share it. */
typedef struct Comm {
    MPI_Comm communicator;
    GroupLane lanes[LANE_COUNT];
    int world_rank, world_size;
    int64_t last_range;   /* of versions; kept in the Comm of the rank alone */
    MPI_Comm node;        /* the ranks on this one */
    CommBuffers *buffers; /* of each lane */
    bool takes_device;    /* MPI can read and write device memory */
} Comm;

/* These are the running lane's. */
static inline CommBuffers *comm_buffers(const Group *group)
{
    return &group->comm->buffers[group->device ? group->device->pause.lane : 0];
}

/* A group of one rank needs nothing kept apart, and counts as being in lane 0. */
static inline int comm_lane(const Group *group)
{
    return group->size > 1 && group->device ? group->device->pause.lane : 0;
}

static inline MPI_Comm comm_collective(const Group *group)
{
    return comm_lane(group) ? group->comm->lanes[comm_lane(group)].communicator : group->comm->communicator;
}

static inline int comm_tag(const Group *group, int tag)
{
    return tag + TAGS_PER_LANE * comm_lane(group);
}

/* Waits for requests of this group, and yields the core meanwhile. */
void comm_wait(Group *group, int count, MPI_Request *requests);

#endif
