/* Gives jobs their turns: on each rank by tenant first, and then by job. */
#ifndef DAEMON_RANKS_TURNS_H
#define DAEMON_RANKS_TURNS_H

#include "daemon/ranks/board.h"

/* The turn of a group that rank 0 belongs to. While other groups are in use it is cut into slices, between which rank 0
 * hands out their work. */
typedef struct {
    uint64_t job; /* zero for none */
    Place place;
    double seconds_left;
    bool has_begun;
} OwnTurn;

/* Each does at most one thing, and says whether it did. The first stops a job that is cancelled or late. */
bool turns_stop_one(Board *board);
/* With `overdue_only`, only where commands have kept a job waiting for long enough. */
bool turns_give_one(Board *board, OwnTurn *own, bool overdue_only);

void turns_take_slice(Board *board, OwnTurn *own);
/* A command goes to the place. */
void turns_note_command(Board *board, Place place);

/* The next time after `since` at which a job wants something; it may be infinite. */
double turns_next_event(const Replica *replica, double since);

#endif
