/* Gives jobs their turns, and paused errands their next slices: on each rank by tenant first, and then in rotation. */
#ifndef DAEMON_RANKS_TURNS_H
#define DAEMON_RANKS_TURNS_H

#include "daemon/ranks/board.h"

/* At the start of a pass. A job that commands have kept from its objects goes before the next of them. */
void turns_lock_for_jobs(Board *board);

/* Each does at most one thing, and says whether it did. The first stops a job that is cancelled or late. */
bool turns_stop_one(Board *board);
/* With `overdue_only`, only where commands have kept a contender waiting for long enough. */
bool turns_give_one(Board *board, bool overdue_only);

/* A command goes to the place. */
void turns_note_command(Board *board, Errand *errand);

/* The next time after `since` at which a job wants something; it may be infinite. */
double turns_next_event(const Replica *replica, double since);

#endif
