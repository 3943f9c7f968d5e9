/* One rank's place in the job: its peers and its device. */
#ifndef DIST_COMM_GROUP_H
#define DIST_COMM_GROUP_H

#include "kernels/host_memory.h"
#include "kernels/work.h"
#include "proto/units.h"

typedef struct Group {
    int rank, size;
    int local_rank, local_size; /* on this node */
    Device *device;             /* set device->account to charge a tenant */
    int64_t min_rows_per_rank;
    double stuck_seconds; /* a rank that waits this long for the others ends the job; 0 waits for ever */
    uint64_t versions;    /* the last version number given out; the same on every rank */
    char halo_route[112]; /* how halos travel, and why */
    struct Comm *comm;
    struct Reducer *reducer;
} Group;

/* Ends the whole job with a non-zero status. */
__attribute__((noreturn)) void group_abort(Group *group, const char *cause);

static inline Work work_begin(Group *group, Error *err)
{
    return (Work){.device = group->device, .group = group, .err = err};
}

#endif
