/* Exchanges between device memories, staged through the host unless MPI takes device addresses. */
#include "dist/comm/exchange.h"

#include "dist/comm/mpi.h"

static ExchangeSide side_from_counts(Work *work, const int32_t *counts)
{
    ExchangeSide side = {0};
    int64_t total = 0;

    for (int rank = 0; rank < work->group->size; rank++) {
        side.peers += counts[rank] > 0;
        total += counts[rank];
    }
    side.total = work_narrow(work, total, "entries from other ranks");
    side.rank = work_host(work, side.peers, sizeof *side.rank);
    side.start = work_host(work, side.peers + 1, sizeof *side.start);
    for (int rank = 0, peer = 0; rank < work->group->size && work_ok(work); rank++) {
        if (counts[rank]) {
            side.rank[peer] = rank;
            side.start[peer + 1] = side.start[peer] + counts[rank];
            peer++;
        }
    }
    return side;
}

Exchange exchange_create(Work *work, const int32_t *send_start)
{
    Group *group = work->group;
    Exchange exchange = {.group = group};
    int32_t *counts = work_host(work, 2 * (int64_t)group->size, sizeof *counts);

    if (!work_agree(work) || !counts)
        return exchange;
    for (int rank = 0; rank < group->size; rank++)
        counts[rank] = send_start[rank + 1] - send_start[rank];
    MPI_Ialltoall(counts, 1, MPI_INT32_T, counts + group->size, 1, MPI_INT32_T, comm_collective(group),
                  comm_buffers(group)->requests);
    comm_wait(group, 1, comm_buffers(group)->requests);
    exchange.send = side_from_counts(work, counts);
    exchange.receive = side_from_counts(work, counts + group->size);
    work_free(work, counts);
    return exchange;
}

void exchange_keep(Work *work, Holdings *holdings, const Exchange *exchange)
{
    work_keep(work, holdings, exchange->send.rank);
    work_keep(work, holdings, exchange->send.start);
    work_keep(work, holdings, exchange->receive.rank);
    work_keep(work, holdings, exchange->receive.start);
}

Exchange exchange_reversed(const Exchange *exchange)
{
    return (Exchange){exchange->group, exchange->receive, exchange->send};
}

/* Posts, for each peer, the part of its message that begins `done` bytes in. Returns the number of requests. */
static int post_side(const Group *group, const ExchangeSide *side, char *data, size_t size, size_t done, bool sending,
                     MPI_Request *requests)
{
    int posted = 0;

    for (int peer = 0; peer < side->peers; peer++) {
        size_t bytes = (size_t)(side->start[peer + 1] - side->start[peer]) * size;

        if (bytes <= done)
            continue;

        char *first = data + side->start[peer] * size + done;
        int piece = (int)(bytes - done < LARGEST_MESSAGE ? bytes - done : LARGEST_MESSAGE);

        if (sending)
            MPI_Isend(first, piece, MPI_BYTE, side->rank[peer], comm_tag(group, TAG_EXCHANGE),
                      group->comm->communicator, &requests[posted++]);
        else
            MPI_Irecv(first, piece, MPI_BYTE, side->rank[peer], comm_tag(group, TAG_EXCHANGE),
                      group->comm->communicator, &requests[posted++]);
    }
    return posted;
}

static int post(const Exchange *exchange, const ExchangeBuffers *buffers, size_t size, size_t done)
{
    const Comm *comm = exchange->group->comm;
    char *send = comm->takes_device ? buffers->send : buffers->staged_send;
    char *receive = comm->takes_device ? buffers->receive : buffers->staged_receive;
    MPI_Request *requests = comm_buffers(exchange->group)->requests;
    int posted = post_side(exchange->group, &exchange->receive, receive, size, done, false, requests);

    return posted + post_side(exchange->group, &exchange->send, send, size, done, true, requests + posted);
}

/* The download is queued even when nothing is sent: its end also shows that the device has finished with what the
 * last exchange received. */
void exchange_start(const Exchange *exchange, ExchangeBuffers *buffers, size_t size)
{
    Group *group = exchange->group;

    if (device_is_host(group->device))
        buffers->pending = post(exchange, buffers, size, 0);
    else if (exchange->send.peers || exchange->receive.peers)
        device_start_download(group->device, buffers->staged_send, buffers->send,
                              group->comm->takes_device ? 0 : exchange->send.total * size);
}

void exchange_finish(const Exchange *exchange, ExchangeBuffers *buffers, size_t size)
{
    Group *group = exchange->group;

    if (!exchange->send.peers && !exchange->receive.peers)
        return;
    if (!device_is_host(group->device)) {
        device_wait_download(group->device);
        buffers->pending = post(exchange, buffers, size, 0);
    }
    for (size_t done = LARGEST_MESSAGE; buffers->pending; done += LARGEST_MESSAGE) {
        comm_wait(group, buffers->pending, comm_buffers(group)->requests);
        buffers->pending = post(exchange, buffers, size, done);
        if (buffers->pending)
            device_give_way(group->device);
    }
    if (!group->comm->takes_device)
        device_start_upload(group->device, buffers->receive, buffers->staged_receive, exchange->receive.total * size);
}

static void add_staging(Work *work, ExchangeBuffers *buffers, const Exchange *exchange, size_t size)
{
    if (work->group->comm->takes_device || (!exchange->send.peers && !exchange->receive.peers))
        return;
    buffers->staged_send = work_pinned(work, exchange->send.total, size);
    buffers->staged_receive = work_pinned(work, exchange->receive.total, size);
}

ExchangeBuffers exchange_buffers(Work *work, Holdings *holdings, const Exchange *exchange, size_t size)
{
    ExchangeBuffers buffers = {.send = work_alloc(work, exchange->send.total, size),
                               .receive = work_alloc(work, exchange->receive.total, size)};

    add_staging(work, &buffers, exchange, size);
    work_keep(work, holdings, buffers.send);
    work_keep(work, holdings, buffers.receive);
    work_keep(work, holdings, buffers.staged_send);
    work_keep(work, holdings, buffers.staged_receive);
    return buffers;
}

void *exchange_run(Work *work, const Exchange *exchange, const void *send, size_t size)
{
    ExchangeBuffers buffers = {.send = (void *)send, .receive = work_alloc(work, exchange->receive.total, size)};

    add_staging(work, &buffers, exchange, size);
    if (!work_agree(work))
        return NULL;
    exchange_start(exchange, &buffers, size);
    exchange_finish(exchange, &buffers, size);
    if (buffers.staged_receive)
        device_wait(work->device);
    work_free(work, buffers.staged_send);
    work_free(work, buffers.staged_receive);
    return buffers.receive;
}
