/* Rank 0's main thread: decides what each group does next. */
#ifndef DAEMON_RANKS_SCHEDULER_H
#define DAEMON_RANKS_SCHEDULER_H

#include "daemon/ranks/saving.h"

typedef struct {
    Board board;
    Queue queue;
    Saving saving;
    bool census_wanted;
    double looked;       /* when it last found nothing more to do, or zero if it has since done something */
    double worked;       /* when it last did something */
    double spin_seconds; /* for which it then looks for more without sleeping */
} Scheduler;

/* If it succeeds, scheduler_finish() must follow. */
Status scheduler_open(Scheduler *scheduler, Orders *orders, Error *err);

/* Waits up to `seconds` for something to do. Then hands out work until no more can start, and does rank 0's own. */
void scheduler_step(Scheduler *scheduler, double seconds);

/* Turns away what is unfinished, saves, and lets the other ranks go. Fails if the save does. */
Status scheduler_finish(Scheduler *scheduler, Error *err);

#endif
