/* MPI's objects, which only this folder sees. */
#ifndef DIST_COMM_MPI_H
#define DIST_COMM_MPI_H

#include <mpi.h>

#include "proto/types.h"

enum {
    TAG_DIRECT = 1,
    TAG_EXCHANGE = 2,
    TAG_NEW_GROUP = 3,
    STAGING_BYTES = 4 << 20
};

/* MPICH aborts on messages above 2 GiB. */
enum {
    LARGEST_MESSAGE = 1 << 30
};

/* Each group numbers its versions in a range of its own. The world has range 0, and a rank alone range 1. */
enum {
    VERSION_RANGE_BITS = 36
};

/* All but the communicator is the process's own, and its groups share it. */
typedef struct Comm {
    MPI_Comm communicator;
    int world_rank;
    int64_t last_range;    /* of versions; kept in the Comm of the rank alone */
    MPI_Comm node;         /* the ranks on this one */
    MPI_Request *requests; /* two for each rank */
    MPI_Status *statuses;
    void *staging;     /* pinned, of STAGING_BYTES */
    bool takes_device; /* MPI can read and write device memory */
} Comm;

struct Group;

/* Waits for requests of this group, and yields the core meanwhile. */
void comm_wait(struct Group *group, int count, MPI_Request *requests);

#endif
