/* Queues and records that rank 0's threads share under one lock. */
#include "daemon/channel.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "rpc/thread.h"

Status channel_create(int ranks, Channel **out, Error *err)
{
    Channel *channel = calloc(1, sizeof *channel);

    if (!channel)
        return fail(err, STATUS_NO_MEMORY, "no memory for the daemon's queues");
    thread_condition_init(&channel->arrival);
    pthread_mutex_init(&channel->mutex, NULL);
    channel->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    channel->census.rank_count = ranks;
    channel->census.ranks = calloc((size_t)ranks, sizeof(RankCensus));
    if (channel->doorbell < 0 || !channel->census.ranks) {
        error_set(err, STATUS_NO_MEMORY, "cannot make the daemon's queues: %s", strerror(errno));
        channel_destroy(channel);
        return STATUS_NO_MEMORY;
    }
    *out = channel;
    return STATUS_OK;
}

static void free_tasks(Task *task)
{
    for (Task *next; task; task = next) {
        next = task->next;
        task_destroy(task);
    }
}

void channel_destroy(Channel *channel)
{
    if (!channel)
        return;
    free_tasks(channel->inbox);
    free_tasks(channel->outbox);
    if (channel->doorbell >= 0)
        close(channel->doorbell);
    pthread_cond_destroy(&channel->arrival);
    pthread_mutex_destroy(&channel->mutex);
    free(channel->census.ranks);
    free(channel);
}

void channel_lock(Channel *channel)
{
    pthread_mutex_lock(&channel->mutex);
}

void channel_unlock(Channel *channel)
{
    pthread_mutex_unlock(&channel->mutex);
}

/* A session's tasks get ascending rounds, so they keep their order, and a busy session cannot crowd out a quiet one. */
void channel_submit(Channel *channel, Task *task, uint64_t *last_round)
{
    Task **link = &channel->inbox;

    channel_lock(channel);
    task->round = *last_round = 1 + (*last_round > channel->round ? *last_round : channel->round);
    while (*link && (*link)->round <= task->round)
        link = &(*link)->next;
    task->next = *link;
    *link = task;
    channel_unlock(channel);
    pthread_cond_signal(&channel->arrival);
}

void channel_tell(Channel *channel, News news)
{
    channel_lock(channel);
    channel->news |= news;
    channel_unlock(channel);
    pthread_cond_signal(&channel->arrival);
}

Task *channel_collect(Channel *channel)
{
    Task *oldest = NULL;

    channel_lock(channel);
    while (channel->outbox) {
        Task *task = channel->outbox;

        channel->outbox = task->next;
        task->next = oldest;
        oldest = task;
    }
    channel_unlock(channel);
    return oldest;
}

unsigned channel_wait(Channel *channel, double seconds)
{
    struct timespec until = thread_time_after(seconds);

    channel_lock(channel);
    while (seconds > 0 && !channel->inbox && !channel->news
           && !pthread_cond_timedwait(&channel->arrival, &channel->mutex, &until))
        continue;

    unsigned news = channel->news;
    channel->news = 0;
    channel_unlock(channel);
    return news;
}

Task *channel_take(Channel *channel)
{
    channel_lock(channel);

    Task *task = channel->inbox;
    if (task) {
        channel->inbox = task->next;
        channel->round = task->round;
        task->next = NULL;
    }
    channel_unlock(channel);
    return task;
}

void channel_finish(Channel *channel, Task *task)
{
    channel_lock(channel);
    task->next = channel->outbox;
    channel->outbox = task;
    channel_unlock(channel);
    channel_ring(channel);
}

void channel_ring(const Channel *channel)
{
    eventfd_write(channel->doorbell, 1);
}

void channel_offer(Channel *channel, Offer *offer)
{
    channel_lock(channel);
    offer->next = channel->offers;
    channel->offers = offer;
    channel_unlock(channel);
}

int channel_redeem(void *user_data, const Ticket *ticket)
{
    Channel *channel = user_data;
    int file = -1;

    channel_lock(channel);
    for (Offer **link = &channel->offers; *link; link = &(*link)->next) {
        if (!memcmp(&(*link)->ticket, ticket, sizeof *ticket)) {
            file = (*link)->file;
            *link = (*link)->next;
            break;
        }
    }
    channel_unlock(channel);
    return file;
}

void channel_withdraw(Channel *channel, Offer *offer)
{
    int file = channel_redeem(channel, &offer->ticket);

    if (file >= 0)
        close(file);
}

bool caller_sees(const Caller *caller, const char *owner)
{
    return caller->administrator || !strcmp(caller->tenant, owner);
}

JobView *channel_find_job(const Channel *channel, const Caller *caller, uint64_t id, Error *err)
{
    for (JobView *job = channel->jobs; job; job = job->next)
        if (job->id == id && caller_sees(caller, job->owner))
            return job;
    error_set(err, STATUS_NOT_FOUND,
              "you have no job %" PRIu64 ": it was forgotten, expired, ended with its client or with an earlier daemon",
              id);
    return NULL;
}

static int32_t queue_position(const Channel *channel, const JobView *job)
{
    int32_t position = 1;

    for (const JobView *other = channel->jobs; other != job; other = other->next)
        position += other->state == SPARSED__JOB_INFO__STATE__STATE_QUEUED && other->owner == job->owner;
    return position;
}

Sparsed__JobInfo *job_describe(const Channel *channel, const JobView *job, Arena *arena)
{
    Sparsed__JobInfo *info = arena_message(arena, &sparsed__job_info__descriptor);
    bool done = job->state == SPARSED__JOB_INFO__STATE__STATE_DONE;
    double now = seconds_now();

    if (!info)
        return NULL;
    info->job = job->id;
    info->state = job->state;
    info->status = (Sparsed__Status)job->status;
    info->queue_position = job->state == SPARSED__JOB_INFO__STATE__STATE_QUEUED ? queue_position(channel, job) : 0;
    info->iterations = job->iterations;
    info->relative_residual = job->relative_residual;
    info->seconds = (done ? job->ended : now) - job->accepted;
    info->expires_in = done ? fmax(job->expires - now, 0) : 0;
    info->detached = job->detached;
    info->type = (Sparsed__Type)job->type;
    info->rows = job->rows;
    info->columns = job->columns;
    info->owner = arena_text(arena, job->owner);
    info->matrix = arena_text(arena, job->matrix);
    info->key = arena_text(arena, job->key);
    return info->owner && info->matrix && info->key ? info : NULL;
}

Status job_describe_into(const Channel *channel, const JobView *job, Arena *arena, Sparsed__Result *result, Error *err)
{
    result->jobs = arena_alloc(arena, sizeof(void *));
    if (!result->jobs || !(result->jobs[0] = job_describe(channel, job, arena)))
        return fail(err, STATUS_NO_MEMORY, "no memory for the reply");
    result->n_jobs = 1;
    return STATUS_OK;
}
