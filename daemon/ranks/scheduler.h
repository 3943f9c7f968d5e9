/* Rank 0's main thread: decides what all ranks do next. */
#ifndef DAEMON_RANKS_SCHEDULER_H
#define DAEMON_RANKS_SCHEDULER_H

#include "daemon/ranks/orders.h"

/* Set the first two, and leave the rest zero. */
typedef struct {
    Replica *replica;
    Orders *orders;
    Envelope *waiting; /* for a job, host work or a save */
    Envelope *ready;   /* taken from the channel, in order */
    bool stopping, save_wanted;
    double next_save;      /* when the unsaved changes are due to be saved, or zero */
    double next_save_poll; /* when the save under way is next looked after, or zero */
} Scheduler;

/* Waits up to `seconds` for something to do. Then serves the waiting requests, and gives one job a turn. */
void scheduler_step(Scheduler *scheduler, double seconds);
/* Turns away what is unfinished, saves, and lets the other ranks go. Fails if the save does. */
Status scheduler_finish(Scheduler *scheduler, Error *err);

#endif
