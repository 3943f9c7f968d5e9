/* Waiting for memory that other work on the same ranks holds only until it ends. */
#ifndef DAEMON_STATE_CROWD_H
#define DAEMON_STATE_CROWD_H

#include "dist/comm/group.h"

/* The long work of one rank, over all its groups. */
typedef struct {
    int working, waiting;
    int paused;    /* commands and transfers, whose temporaries are about to be free */
    int vacancies; /* work that has ended since anything began to wait. Each lets one waiter try again */
} Crowd;

typedef enum {
    STANDING_OUTSIDE,
    STANDING_WORKING,
    STANDING_WAITING,
} Standing;

/* Local. Records that a job, or any work whose memory is passing, begins, waits or ends. */
void crowd_move(Crowd *crowd, Standing *standing, Standing next);

/* Collective, after memory was refused to work of this standing, which has let go of it. Whether the end of other work
 * may make room. */
bool crowd_holds_memory(const Crowd *crowd, Standing standing, Group *group);
/* Collective. The same before a refusal: whether `bytes` do not fit now, but may then. */
bool crowd_is_in_way(const Crowd *crowd, size_t bytes, Group *group);

/* Collective. Whether the work may take a turn, in which case it counts as working. */
bool crowd_admits(Crowd *crowd, Standing *standing, Group *group);

/* Collective. Whether a working job has others beside it, working or waiting. */
bool crowd_has_company(const Crowd *crowd, Group *group);

#endif
