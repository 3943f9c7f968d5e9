/* Rank 0's main thread: decides what all ranks do next. */
#ifndef DAEMON_SCHEDULER_H
#define DAEMON_SCHEDULER_H

#include "daemon/engine.h"

/* Zero but for the engine at the start. */
typedef struct {
    Engine *engine;
    Task *waiting; /* for a job, host work or a save */
    Task *ready;   /* taken from the channel, in order */
    bool stopping, save_wanted;
    double next_save, next_save_poll; /* zero if none is due */
} Scheduler;

/* Waits up to `seconds` for something to do. Then serves the waiting requests, and gives one job a turn. */
void scheduler_step(Scheduler *scheduler, double seconds);
/* Turns away what is unfinished, saves, and lets the other ranks go. Fails if the save does. */
Status scheduler_finish(Scheduler *scheduler, Error *err);

#endif
