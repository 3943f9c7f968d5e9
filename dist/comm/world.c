/* Starting and stopping MPI and the device. */
#include "dist/comm/world.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "dist/comm/budget.h"
#include "dist/comm/comm.h"
#include "dist/comm/lane.h"
#include "dist/comm/mpi.h"
#include "dist/comm/mpi_detection.h"
#include "dist/comm/reduce.h"

enum {
    FINALIZE_SECONDS = 10,
    GPU_ROWS_PER_RANK = 100000,
    CPU_ROWS_PER_RANK = 5000
};

static Status open_rank(Group *group, const WorldOptions *options, Error *err)
{
    Status status = check_launcher(group, err);

    if (status == STATUS_OK)
        status = device_open(options->backend, group->local_rank, &group->device, err);
    if (status == STATUS_OK && group->size > 1)
        status = device_alloc(group->device, MEMORY_PINNED, STAGING_BYTES, &group->comm->buffers->staging, err);
    if (status == STATUS_OK)
        status = reducer_create(group, err);
    if (status != STATUS_OK)
        return status;
    group->min_rows_per_rank = options->min_rows_per_rank;
    if (group->min_rows_per_rank < 0)
        group->min_rows_per_rank = device_is_gpu(group->device) ? GPU_ROWS_PER_RANK : CPU_ROWS_PER_RANK;
    return STATUS_OK;
}

static Status check_same_backend(Group *group, Error *err)
{
    char first[16] = "";

    snprintf(first, sizeof first, "%s", device_backend_name(group->device));
    comm_broadcast(group, first, sizeof first);
    if (strcmp(first, device_backend_name(group->device)) == 0)
        return STATUS_OK;
    return fail(err, STATUS_UNSUPPORTED, "rank 0 has the %s back end, but rank %d has %s: %.300s. Give --backend",
                first, group->rank, device_backend_name(group->device), group->device->reason);
}

/* Collective. Halos are staged everywhere if they must be on any rank. */
static void choose_halo_route(Group *group, bool stage_halos)
{
    Error cause;
    Status status = STATUS_OK;

    if (!device_is_host(group->device))
        status = stage_halos ? fail(&cause, STATUS_UNSUPPORTED, "that was asked for")
                             : check_device_addresses(group->device, &cause);
    group->comm->takes_device = comm_agree(group, status, &cause) == STATUS_OK;
    if (!group->comm->takes_device)
        snprintf(group->halo_route, sizeof group->halo_route, "staged through the host: %.80s", cause.message);
    else
        snprintf(group->halo_route, sizeof group->halo_route, "direct: MPI takes the device's addresses");
}

static void join_world(Group *group)
{
    Comm *comm = group->comm;
    int provided;

    /* Started alone, UCX would still listen on a TCP port. */
    if (!getenv("PMI_RANK") && !getenv("PMIX_RANK") && !getenv("PMI_PORT"))
        setenv("UCX_TLS", "self,sm", 0);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    comm->communicator = MPI_COMM_WORLD;
    MPI_Comm_rank(comm->communicator, &group->rank);
    MPI_Comm_size(comm->communicator, &group->size);
    comm->world_rank = group->rank;
    comm->world_size = group->size;
    MPI_Comm_split_type(comm->communicator, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm->node);
    MPI_Comm_rank(comm->node, &group->local_rank);
    MPI_Comm_size(comm->node, &group->local_size);
    comm->buffers->requests = calloc(2 * (size_t)group->size, sizeof(MPI_Request));
    comm->buffers->statuses = calloc(2 * (size_t)group->size, sizeof(MPI_Status));
    if (provided < MPI_THREAD_FUNNELED || !comm->buffers->requests || !comm->buffers->statuses)
        group_abort(group, "MPI lacks MPI_THREAD_FUNNELED, or there is no memory to start");
}

static void add_rank_alone(Group *world, Group *alone, Comm *comm)
{
    world->alone = alone;
    *comm = *world->comm;
    comm->communicator = MPI_COMM_SELF;
    comm->last_range = 1;
    *alone = *world;
    alone->rank = 0;
    alone->size = 1;
    alone->versions = (uint64_t)comm->last_range << VERSION_RANGE_BITS;
    alone->comm = comm;
}

Status world_start(const WorldOptions *options, Group **out, bool *is_root, Error *err)
{
    /* MPI starts once in a process. */
    static CommBuffers buffers[LANE_COUNT];
    static Comm comm = {.buffers = buffers}, own_comm;
    static Group world = {.comm = &comm}, alone;
    Group *group = &world;

    join_world(group);
    *is_root = group->rank == 0;

    Status status = comm_agree(group, open_rank(group, options, err), err);

    if (status == STATUS_OK)
        status = comm_agree(group, check_same_backend(group, err), err);
    *out = status == STATUS_OK ? group : NULL;
    if (status != STATUS_OK) {
        world_stop(group, 1);
        return status;
    }
    budgets_set(group, options->memory_limit);
    choose_halo_route(group, options->stage_halos);
    add_rank_alone(group, &alone, &own_comm);
    return STATUS_OK;
}

static void *watch_finalize(void *exit_status)
{
    for (unsigned left = FINALIZE_SECONDS; left;)
        left = sleep(left);
    _exit(*(int *)exit_status);
}

void world_stop(Group *group, int exit_status)
{
    static int status_for_watchdog;
    pthread_t watchdog;

    if (group->device) {
        lanes_close(group);
        reducer_destroy(group);
        device_free(group->device, group->comm->buffers->staging);
        device_close(group->device);
        group->device = NULL;
    }
    comm_barrier(group);
    MPI_Comm_free(&group->comm->node);
    free(group->comm->buffers->requests);
    free(group->comm->buffers->statuses);
    fflush(NULL);
    status_for_watchdog = exit_status;

    bool watched = pthread_create(&watchdog, NULL, watch_finalize, &status_for_watchdog) == 0;

    MPI_Finalize();
    if (watched && pthread_cancel(watchdog) == 0)
        pthread_join(watchdog, NULL);
}
