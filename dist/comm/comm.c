/* Collective and direct messages. Blocking MPI calls spin without yielding, which stalls ranks that share a core,
 * so every call here is the nonblocking one and a wait. */
#include "dist/comm/comm.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "dist/comm/mpi.h"

void group_abort(Group *group, const char *cause)
{
    dprintf(STDERR_FILENO, "sparsed: rank %d ends the job: %s\n", group->comm->world_rank, cause);
    sleep(1); /* an abort makes the launcher drop the output that it has not yet passed on */
    MPI_Abort(MPI_COMM_WORLD, 1);
    _exit(1);
}

static void sleep_for(double seconds)
{
    nanosleep(&(struct timespec){.tv_nsec = (long)(seconds * 1e9)}, NULL);
}

/* Yields for `spin` seconds, then sleeps between looks: up to a millisecond, and longer once all is quiet. In a
 * lane that can be paused the others may be slow or paused themselves, so there the wait has no limit. */
static void wait_patiently(Group *group, int count, MPI_Request *requests, double spin, double limit)
{
    double began = 0;

    for (int done = 0, looks = 0; looks++, MPI_Testall(count, requests, &done, comm_buffers(group)->statuses), !done;) {
        if (looks % 4)
            continue;
        looks = 0;

        double now = seconds_now(), waited = began ? now - began : 0;

        began = began ? began : now;
        if (group->device && group->device->pause.due > 0)
            device_give_way(group->device);
        else if (limit > 0 && waited > limit)
            group_abort(group, "a collective call is stuck: another rank has not answered in time");
        if (waited < spin)
            sched_yield();
        else
            sleep_for(waited < 0.02 ? waited / 20 : waited < 0.5 ? 1e-3 : 3e-3);
    }
}

void comm_wait(Group *group, int count, MPI_Request *requests)
{
    wait_patiently(group, count, requests, 0.05, group->stuck_seconds);
}

static void broadcast_from(Group *group, int root, void *data, size_t bytes, bool idle)
{
    for (size_t done = 0; group->size > 1 && done < bytes; done += LARGEST_MESSAGE) {
        MPI_Request request;

        MPI_Ibcast((char *)data + done, (int)(bytes - done < LARGEST_MESSAGE ? bytes - done : LARGEST_MESSAGE),
                   MPI_BYTE, root, comm_collective(group), &request);
        if (idle && group->rank != root)
            wait_patiently(group, 1, &request, 2e-3, 0);
        else
            comm_wait(group, 1, &request);
    }
}

void comm_broadcast(Group *group, void *data, size_t bytes)
{
    broadcast_from(group, 0, data, bytes, false);
}

void comm_broadcast_from(Group *group, int root, void *data, size_t bytes)
{
    broadcast_from(group, root, data, bytes, false);
}

void comm_broadcast_idle(Group *group, void *data, size_t bytes)
{
    broadcast_from(group, 0, data, bytes, true);
}

void comm_allgather(Group *group, const void *mine, void *all, size_t bytes_each)
{
    MPI_Request request;

    if (group->size == 1) {
        memcpy(all, mine, bytes_each);
        return;
    }
    MPI_Iallgather(mine, (int)bytes_each, MPI_BYTE, all, (int)bytes_each, MPI_BYTE, comm_collective(group), &request);
    comm_wait(group, 1, &request);
}

static void all_reduce(Group *group, void *values, int count, MPI_Datatype type, MPI_Op operation)
{
    MPI_Request request;

    if (group->size == 1)
        return;
    MPI_Iallreduce(MPI_IN_PLACE, values, count, type, operation, comm_collective(group),
                   &request); // NOLINT(performance-no-int-to-ptr)
    comm_wait(group, 1, &request);
}

void comm_sum(Group *group, int64_t *values, int count)
{
    all_reduce(group, values, count, MPI_INT64_T, MPI_SUM);
}

void comm_minimum(Group *group, int64_t *values, int count)
{
    all_reduce(group, values, count, MPI_INT64_T, MPI_MIN);
}

void comm_maximum(Group *group, double *values, int count)
{
    all_reduce(group, values, count, MPI_DOUBLE, MPI_MAX);
}

void comm_barrier(Group *group)
{
    comm_sum(group, &(int64_t){0}, 1);
}

static uint64_t *version_counter(Group *group)
{
    return comm_lane(group) ? &group->comm->lanes[comm_lane(group)].versions : &group->versions;
}

/* Lanes count side by side, each in its own residue class. */
uint64_t group_next_version(Group *group)
{
    uint64_t *last = version_counter(group);

    return *last = group->size == 1 ? *last + 1 : (*last / LANE_COUNT + 1) * LANE_COUNT + (uint64_t)comm_lane(group);
}

/* It also levels the version counter, which a rank that failed early has not advanced, and raises *flag on all ranks
 * if any has raised it. */
static Status agree_with_flag(Group *group, Status status, bool *flag, Error *err)
{
    int64_t least[] = {status == STATUS_OK ? group->size : group->rank, -(int64_t)*version_counter(group), !*flag};

    comm_minimum(group, least, COUNT_OF(least));
    *version_counter(group) = (uint64_t)-least[1];
    *flag = !least[2];
    if (least[0] == group->size)
        return STATUS_OK;
    err->status = status;
    broadcast_from(group, (int)least[0], err, sizeof *err, false);
    return err->status;
}

Status comm_agree(Group *group, Status status, Error *err)
{
    return agree_with_flag(group, status, &(bool){false}, err);
}

bool work_any(Work *work, bool flag)
{
    return !work->all_failed && work_adopt(work, agree_with_flag(work->group, work->status, &flag, work->err)) && flag;
}

bool work_agree(Work *work)
{
    if (!work->all_failed)
        work_adopt(work, comm_agree(work->group, work->status, work->err));
    return work_ok(work);
}

bool work_adopt(Work *work, Status status)
{
    if (status != STATUS_OK) {
        work->status = status;
        work->all_failed = true;
    }
    return work_ok(work);
}

Status work_finish(Work *work)
{
    work_agree(work);
    return work_end(work);
}

int64_t work_sum(Work *work, int64_t value)
{
    if (!work_agree(work))
        return 0;
    comm_sum(work->group, &value, 1);
    return value;
}

static void transfer(Group *group, int peer, char *data, size_t bytes, bool sending, bool idle)
{
    for (size_t done = 0; done < bytes; done += LARGEST_MESSAGE) {
        int piece = (int)(bytes - done < LARGEST_MESSAGE ? bytes - done : LARGEST_MESSAGE);
        MPI_Request request;

        if (sending)
            MPI_Isend(data + done, piece, MPI_BYTE, peer, comm_tag(group, TAG_DIRECT), group->comm->communicator,
                      &request);
        else
            MPI_Irecv(data + done, piece, MPI_BYTE, peer, comm_tag(group, TAG_DIRECT), group->comm->communicator,
                      &request);
        if (idle)
            wait_patiently(group, 1, &request, 2e-3, 0);
        else
            comm_wait(group, 1, &request);
        if (group->device)
            pause_after(&group->device->pause, piece);
    }
}

void comm_send(Group *group, int to, const void *data, size_t bytes)
{
    transfer(group, to, (char *)data, bytes, true, false);
}

void comm_receive(Group *group, int from, void *data, size_t bytes)
{
    transfer(group, from, data, bytes, false, false);
}

void comm_receive_idle(Group *group, int from, void *data, size_t bytes)
{
    transfer(group, from, data, bytes, false, true);
}

bool comm_has_message(Group *group, int from)
{
    int found = 0;

    /* The first look may only take the message off the network. */
    for (int look = 0; look < 2 && !found; look++)
        MPI_Iprobe(from, comm_tag(group, TAG_DIRECT), group->comm->communicator, &found, MPI_STATUS_IGNORE);
    return found;
}

void comm_offer(Group *group, int to, const void *data, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += STAGING_BYTES)
        comm_send(group, to, (const char *)data + done, bytes - done < STAGING_BYTES ? bytes - done : STAGING_BYTES);
}

void comm_accept(Group *group, int from, void *data, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += STAGING_BYTES)
        comm_receive(group, from, data ? (char *)data + done : comm_buffers(group)->staging,
                     bytes - done < STAGING_BYTES ? bytes - done : STAGING_BYTES);
}

static size_t staged_piece(size_t left)
{
    return left < STAGING_BYTES ? left : STAGING_BYTES;
}

void comm_to_device(Group *group, int rank, void *to, const void *root_data, size_t bytes)
{
    if (rank == 0 && group->rank == 0)
        device_upload(group->device, to, root_data, bytes);
    for (size_t done = 0, piece; rank != 0 && done < bytes; done += piece) {
        piece = staged_piece(bytes - done);
        if (group->rank == 0) {
            comm_send(group, rank, (const char *)root_data + done, piece);
        } else if (group->rank == rank && device_is_host(group->device)) {
            comm_receive(group, 0, (char *)to + done, piece);
        } else if (group->rank == rank) {
            comm_receive(group, 0, comm_buffers(group)->staging, piece);
            device_upload(group->device, (char *)to + done, comm_buffers(group)->staging, piece);
        }
    }
}

void comm_from_device(Group *group, int rank, void *root_data, const void *from, size_t bytes)
{
    if (rank == 0 && group->rank == 0)
        device_download(group->device, root_data, from, bytes);
    for (size_t done = 0, piece; rank != 0 && done < bytes; done += piece) {
        piece = staged_piece(bytes - done);
        if (group->rank == 0) {
            comm_receive(group, rank, (char *)root_data + done, piece);
        } else if (group->rank == rank && device_is_host(group->device)) {
            comm_send(group, 0, (const char *)from + done, piece);
        } else if (group->rank == rank) {
            device_download(group->device, comm_buffers(group)->staging, (const char *)from + done, piece);
            comm_send(group, 0, comm_buffers(group)->staging, piece);
        }
    }
}
