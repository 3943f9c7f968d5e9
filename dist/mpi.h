/* MPI's objects, for the three files that call it: context.c, comm.c and exchange.c. */
#ifndef DIST_MPI_H
#define DIST_MPI_H

#include <mpi.h>

#include "dist/context.h"

enum {
    TAG_DIRECT = 1,
    TAG_EXCHANGE = 2,
    STAGING_BYTES = 4 << 20
};

/* MPICH aborts on messages above 2 GiB. */
enum {
    LARGEST_MESSAGE = 1 << 30
};

typedef struct Comm {
    MPI_Comm world;
    MPI_Request *requests; /* two for each rank */
    MPI_Status *statuses;
    void *staging;     /* pinned, of STAGING_BYTES */
    bool takes_device; /* MPI can read and write device memory */
} Comm;

void comm_wait(Context *context, int count, MPI_Request *requests);

#endif
