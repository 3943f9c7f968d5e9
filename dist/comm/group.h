/* A group: some ranks that hold objects together, and make every collective call on them together.
 *
 * Every layout belongs to a group, and through it every vector, matrix and solver. "Every rank", "rank 0" and
 * "collective" in dist/ always refer to that group. Groups that share no rank work independently, and results depend on
 * a group's size but not on which ranks it has. Only the thread that started MPI may use a group. */
#ifndef DIST_COMM_GROUP_H
#define DIST_COMM_GROUP_H

#include "kernels/host_memory.h"
#include "kernels/work.h"
#include "proto/units.h"

typedef struct Group {
    int rank, size;
    int local_rank, local_size; /* among all the job's ranks on this node */
    Device *device;             /* set device->account to charge a tenant */
    int64_t min_rows_per_rank;
    double stuck_seconds; /* a rank that waits this long for the others ends the job; 0 waits for ever */
    uint64_t versions;    /* the last version number given out; the same on every rank, and unique to this group */
    char halo_route[112]; /* how halos travel, and why */
    struct Group *alone;  /* the group of this rank by itself, whose calls send no message */
    struct Comm *comm;
    struct Reducer *reducer; /* one for each lane, which a rank's groups share */
} Group;

/* A number that this group has not given out before, and the same on every rank that asks at the same point. */
uint64_t group_next_version(Group *group);

static inline Work work_begin(Group *group, Error *err)
{
    return (Work){.device = group->device, .group = group, .err = err};
}

#endif
