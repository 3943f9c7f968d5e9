/* All that rank 0's two threads share: envelopes on their way in and out, the jobs' progress, and the last census. */
#ifndef DAEMON_CHANNEL_CHANNEL_H
#define DAEMON_CHANNEL_CHANNEL_H

#include <pthread.h>
#include <stdatomic.h>

#include "daemon/channel/census.h"
#include "daemon/channel/envelope.h"
#include "daemon/channel/job_view.h"
#include "rpc/buffer.h"

/* A shared buffer whose descriptor its client has yet to fetch. */
typedef struct Offer {
    struct Offer *next;
    Ticket ticket;
    int file;
} Offer;

/* What the network thread tells the main one, besides requests. */
typedef enum {
    NEWS_STOP = 1 << 0,
    NEWS_SAVE = 1 << 1,
    NEWS_CENSUS = 1 << 2,
    NEWS_CANCEL = 1 << 3,
    NEWS_COMMIT = 1 << 4, /* from the thread that saves */
} News;

typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t arrival;
    int doorbell; /* an eventfd that wakes the network thread */
    unsigned news;
    atomic_bool has_guests;   /* someone other than the owner could connect */
    uint64_t round;           /* of the envelope last taken */
    atomic_bool is_restoring; /* the saved jobs are not all listed yet */
    Envelope *inbox, *outbox;
    Envelope *farewell; /* the shutdown request, which is answered last of all */
    JobView *jobs;      /* oldest first */
    Offer *offers;
    Census census;
    Account *host_budget;    /* that messages are charged to, */
    struct Tenants *tenants; /* beside these */
} Channel;

Status channel_create(int ranks, Channel **out, Error *err);
void channel_destroy(Channel *channel);
void channel_lock(Channel *channel);
void channel_unlock(Channel *channel);

/* The network thread's side. `last_round` is the round that the session's previous envelope got. */
void channel_submit(Channel *channel, Envelope *envelope, uint64_t *last_round);
void channel_tell(Channel *channel, News news);
Envelope *channel_collect(Channel *channel); /* all finished envelopes, oldest first */
TicketCheck channel_redeem;

/* The main thread's side. The first waits up to `seconds` for an envelope or news, and is true if neither has come. */
bool channel_is_quiet(Channel *channel, double seconds);
unsigned channel_take_news(Channel *channel);
Envelope *channel_take(Channel *channel);
void channel_finish(Channel *channel, Envelope *envelope);
void channel_offer(Channel *channel, Offer *offer);
void channel_withdraw(Channel *channel, Offer *offer);

/* Wakes the network thread. A signal handler may call it. */
void channel_ring(const Channel *channel);

#endif
