/* Rank 0's network thread. It owns the socket, admits requests, answers the quick ones and sends every reply. */
#ifndef DAEMON_FRONT_FRONT_H
#define DAEMON_FRONT_FRONT_H

#include <limits.h>

#include "daemon/channel.h"
#include "daemon/front/identity.h"
#include "daemon/requests.h"

enum {
    LATENCY_BUCKETS = 7 /* up to 100 microseconds, and then by tens */
};

/* A client: the same tenant and session id, on any number of sockets. */
typedef struct Session {
    struct Session *next;
    Caller caller;
    uint64_t id, last_round;
    double heard;
    Meter *window, *unanswered; /* the window's parent is the tenant's */
} Session;

typedef struct {
    int64_t requests[REQUEST_KINDS][STATUS_INTERNAL + 1]; /* by the first command; row 0 is for malformed ones */
    int64_t latency[LATENCY_BUCKETS + 1], bytes_in, bytes_out, dropped_replies;
    double seconds;
} Traffic;

struct Front {
    const Config *config;
    const Log *log;
    Channel *channel;
    uint64_t instance;
    double started;

    Server *server;
    Identities *identities;
    int counter;
    char counter_name[COUNTER_NAME_SIZE], keys_path[PATH_MAX], connection_path[PATH_MAX];
    Address address; /* as the connection file gives it */

    pthread_t thread;
    bool running, orphaned;
    atomic_bool closing;
    atomic_uint signals; /* a bit for each signal number */

    Session *sessions;
    uint64_t session_count; /* ever */
    Task *parked;
    Traffic traffic;
    double next_tick, next_metrics;
};

/* Binds the endpoints, starts the thread and writes the connection file. After a failure, close *out all the same. */
Status front_open(const Config *config, const Log *log, Channel *channel, uint64_t instance, Front **out, Error *err);
/* Sends the replies that are left, and refuses whatever still waits. Accepts NULL. */
void front_close(Front *front);
/* Hands a signal to the thread. A signal handler may call it. */
void front_signal(Front *front, int number);

/* endpoints.c */
Status front_listen(Front *front, Error *err);

/* sessions.c. Admitting finds or opens the task's session, renews its lease and charges its window. */
Status session_admit(Front *front, Task *task, Session **out);
void session_end(Front *front, uint64_t session);
void sessions_expire(Front *front, double now);
void sessions_free(Front *front);
int64_t sessions_count(const Front *front, const char *tenant); /* of all tenants for NULL */

/* status.c and metrics.c. Both need the lock, and give text from malloc(), or NULL. */
char *status_text(const Front *front, const Caller *caller);
char *metrics_text(const Front *front, const Caller *caller);
int64_t jobs_count(const Channel *channel, const char *tenant, Sparsed__JobInfo__State state);
void traffic_record(Traffic *traffic, const Task *task, double seconds, size_t bytes_out);

#endif
