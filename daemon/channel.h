/* All that rank 0's two threads share: tasks on their way in and out, the jobs' progress, and the last census. */
#ifndef DAEMON_CHANNEL_H
#define DAEMON_CHANNEL_H

#include <pthread.h>
#include <stdatomic.h>

#include "daemon/task.h"
#include "rpc/buffer.h"

enum {
    TENANT_LIMIT = 1024,
    UNLOADED_SHOWN = 16,
};

/* What a client may see of a job. Only the main thread writes to it, and it holds the lock for that. */
typedef struct JobView {
    struct JobView *next;
    uint64_t id;
    const char *owner;
    char matrix[TENANT_SIZE + NAME_SIZE], key[NAME_SIZE];
    bool detached;
    ScalarType type;
    int64_t rows;
    int32_t columns;
    Sparsed__JobInfo__State state;
    Status status;
    int64_t iterations;
    double relative_residual, accepted, ended, expires;
    atomic_bool cancelled; /* set by the network thread */
} JobView;

/* A shared buffer whose descriptor its client has yet to fetch. */
typedef struct Offer {
    struct Offer *next;
    Ticket ticket;
    int file;
} Offer;

typedef struct {
    char host[64], device[128];
    int64_t used, peak, limit, reserved, resident, host_blocks;
    double cpu_seconds;
} RankCensus;

typedef struct {
    char name[TENANT_SIZE];
    int64_t bytes, quota, objects;
} TenantCensus;

/* Counted since the start. */
typedef struct {
    int64_t solves, unsolved, iterations, batched_solves, batched_multiplies, evictions, saves, failed_saves;
} Counters;

typedef struct {
    uint64_t number;
    int rank_count, tenant_count;
    RankCensus *ranks;
    TenantCensus tenants[TENANT_LIMIT];
    char backend[16], reason[384];
    int64_t matrices, vectors, solvers, cached_bytes, unloaded;
    Counters counters;
    bool unsaved;
    double saved_at; /* seconds since 1970, or zero */
    char save_error[ERROR_MESSAGE_SIZE], unloaded_causes[UNLOADED_SHOWN][ERROR_MESSAGE_SIZE];
} Census;

typedef enum {
    NEWS_STOP = 1 << 0,
    NEWS_SAVE = 1 << 1,
    NEWS_CENSUS = 1 << 2,
    NEWS_CANCEL = 1 << 3,
} News;

typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t arrival;
    int doorbell; /* an eventfd that wakes the network thread */
    unsigned news;
    uint64_t round; /* of the task last taken */
    Task *inbox, *outbox;
    Task *farewell; /* the shutdown request, which is answered last of all */
    JobView *jobs;  /* oldest first */
    Offer *offers;
    Census census;
} Channel;

Status channel_create(int ranks, Channel **out, Error *err);
void channel_destroy(Channel *channel);
void channel_lock(Channel *channel);
void channel_unlock(Channel *channel);

/* The network thread's side. `last_round` is the session's. */
void channel_submit(Channel *channel, Task *task, uint64_t *last_round);
void channel_tell(Channel *channel, News news);
Task *channel_collect(Channel *channel); /* all finished tasks, oldest first */
TicketCheck channel_redeem;

/* The main thread's side. Waiting ends at once if there is a task or news; it returns the news and clears it. */
unsigned channel_wait(Channel *channel, double seconds);
Task *channel_take(Channel *channel);
void channel_finish(Channel *channel, Task *task);
void channel_offer(Channel *channel, Offer *offer);
void channel_withdraw(Channel *channel, Offer *offer);

/* Wakes the network thread. A signal handler may call it. */
void channel_ring(const Channel *channel);

/* The rest need the lock on the network thread. The first is NULL unless the caller may see the job. */
JobView *channel_find_job(const Channel *channel, const Caller *caller, uint64_t id, Error *err);
bool caller_sees(const Caller *caller, const char *owner);
Sparsed__JobInfo *job_describe(const Channel *channel, const JobView *job, Arena *arena);
Status job_describe_into(const Channel *channel, const JobView *job, Arena *arena, Sparsed__Result *result, Error *err);

#endif
