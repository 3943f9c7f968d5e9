/* What must not be touched in this pass of the scheduler. A lock is on a family of objects (objects/object.h). */
#ifndef DAEMON_RANKS_LOCKS_H
#define DAEMON_RANKS_LOCKS_H

#include "daemon/channel/envelope.h"
#include "daemon/state/roster.h"

enum {
    MOST_LOCKS = 4096
};

/* The first two keep results right, the third a request whole, and the last two keep work from starving. */
typedef enum {
    LOCK_OF_COMMAND = 1 << 0,         /* or of a transfer, that is paused */
    LOCK_OF_TURN = 1 << 1,            /* that is paused */
    LOCK_OF_REQUEST = 1 << 2,         /* of several commands, that has begun */
    LOCK_OF_WAITING_JOB = 1 << 3,     /* that a command has kept out, against further commands */
    LOCK_OF_WAITING_COMMAND = 1 << 4, /* that a turn keeps out, against further turns */
    LOCKS_OF_ORDERS = LOCK_OF_COMMAND | LOCK_OF_TURN,
} LockKind;

typedef struct {
    uint64_t family;
    Place place; /* empty for all; a copy at another place is not locked */
    LockKind kind;
} Lock;

typedef struct {
    const Catalog *catalog;
    const Roster *roster;
    size_t count;
    unsigned kinds;    /* of which there are any */
    unsigned overflow; /* the kinds that did not all fit, and so hold everything */
    Lock items[MOST_LOCKS];
} Locks;

void locks_clear(Locks *locks);
void locks_add(Locks *locks, Lock lock);
/* Which of `kinds` hold the family at that place, or with an empty place at any. */
unsigned locks_on(const Locks *locks, uint64_t family, Place place, unsigned kinds);

/* These two are for the resident outputs of a family's unfinished jobs, any of which may end in one turn. */
void locks_add_outputs(Locks *locks, Lock of_jobs);
unsigned locks_on_outputs(const Locks *locks, uint64_t family, Place place, unsigned kinds);

/* And these for all objects that the rest of a request names by handle. */
void locks_add_request(Locks *locks, const Envelope *envelope);
bool locks_keep_out(const Locks *locks, const Envelope *envelope);

#endif
