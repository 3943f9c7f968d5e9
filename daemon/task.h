/* A client's request on its way through rank 0, from its arrival to its reply. One thread at a time owns it. */
#ifndef DAEMON_TASK_H
#define DAEMON_TASK_H

#include "rpc/server.h"

enum {
    NAME_SIZE = WIRE_NAME_BYTES + 1,
    TENANT_SIZE = WIRE_TENANT_BYTES + 1,
    DECODED_BYTES = 1 << 20, /* the most that a header may unpack to */
};

typedef struct {
    char tenant[TENANT_SIZE];
    bool administrator;
    uint64_t session; /* the daemon's own number for it, which is never reused */
} Caller;

typedef enum {
    TASK_REQUEST,
    TASK_END_SESSION, /* has a caller and nothing else */
} TaskKind;

typedef enum {
    WAIT_NONE,
    WAIT_JOB,    /* until job `id` is done */
    WAIT_MOMENT, /* for host work that the handler polls */
    WAIT_SAVE,   /* until change number `id` is on disk */
    WAIT_CENSUS, /* until census number `id` is taken */
} WaitKind;

typedef struct {
    WaitKind kind;
    uint64_t id;
} Wait;

typedef struct Task {
    struct Task *next;
    TaskKind kind;
    Caller caller;
    Peer peer;
    uint64_t round; /* sessions take turns: lower rounds are served first */
    double arrived, until;
    Wait wait;
    bool changed;  /* a named object */
    bool stopping; /* once its change is saved, the daemon stops */

    Message *in, *out;
    Meter *window, *unanswered; /* the session's bytes and requests */
    size_t bytes_in;
    Arena arena;
    const Sparsed__Request *request; /* NULL if it is malformed */
    size_t done;                     /* commands that have succeeded */
    bool failure_has_result;
    Sparsed__Result *results;
    Error err; /* its status is the reply's */
    char subject[TENANT_SIZE + NAME_SIZE];
} Task;

/* Takes the message, even when it gives NULL for want of memory. */
Task *task_new(Message *message);
void task_destroy(Task *task);

/* Unpacks the header, and checks all that needs no state: the version, the limits, and every field's range. */
Status task_decode(Task *task);
/* Counts the task against its session until it is freed, and its reply until that is sent. */
Status task_admit(Task *task, Meter *window, Meter *unanswered);
/* Whether `more` bytes fit `allowance` times its session's window, and its tenant's. */
Status task_check_windows(const Task *task, const Meter *window, size_t more, int allowance, Error *err);

/* The command that runs next, or that failed; NULL if there is none. */
const Sparsed__Command *task_command(const Task *task);
const char *task_name(const Task *task);

/* The reply with its header, for the caller to send or free; NULL without memory. */
Message *task_reply(Task *task, uint64_t instance);

#endif
