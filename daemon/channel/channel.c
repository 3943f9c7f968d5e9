/* Queues and records that rank 0's threads share under one lock. */
#include "daemon/channel/channel.h"

#include <errno.h>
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

static void free_envelopes(Envelope *envelope)
{
    for (Envelope *next; envelope; envelope = next) {
        next = envelope->next;
        envelope_destroy(envelope);
    }
}

void channel_destroy(Channel *channel)
{
    if (!channel)
        return;
    free_envelopes(channel->inbox);
    free_envelopes(channel->outbox);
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

/* A session's envelopes get ascending rounds, so they keep their order, and a busy session cannot crowd out a quiet
 * one. */
void channel_submit(Channel *channel, Envelope *envelope, uint64_t *last_round)
{
    Envelope **link = &channel->inbox;

    channel_lock(channel);
    envelope->round = *last_round = 1 + (*last_round > channel->round ? *last_round : channel->round);
    while (*link && (*link)->round <= envelope->round)
        link = &(*link)->next;
    envelope->next = *link;
    *link = envelope;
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

Envelope *channel_collect(Channel *channel)
{
    Envelope *oldest = NULL;

    channel_lock(channel);
    while (channel->outbox) {
        Envelope *envelope = channel->outbox;

        channel->outbox = envelope->next;
        envelope->next = oldest;
        oldest = envelope;
    }
    channel_unlock(channel);
    return oldest;
}

bool channel_is_quiet(Channel *channel, double seconds)
{
    struct timespec until = thread_time_after(seconds);

    channel_lock(channel);
    while (seconds > 0 && !channel->inbox && !channel->news
           && !pthread_cond_timedwait(&channel->arrival, &channel->mutex, &until))
        continue;

    bool quiet = !channel->inbox && !channel->news;
    channel_unlock(channel);
    return quiet;
}

unsigned channel_take_news(Channel *channel)
{
    channel_lock(channel);

    unsigned news = channel->news;
    channel->news = 0;
    channel_unlock(channel);
    return news;
}

Envelope *channel_take(Channel *channel)
{
    channel_lock(channel);

    Envelope *envelope = channel->inbox;
    if (envelope) {
        channel->inbox = envelope->next;
        channel->round = envelope->round;
        envelope->next = NULL;
    }
    channel_unlock(channel);
    return envelope;
}

void channel_finish(Channel *channel, Envelope *envelope)
{
    channel_lock(channel);
    envelope->next = channel->outbox;
    channel->outbox = envelope;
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
