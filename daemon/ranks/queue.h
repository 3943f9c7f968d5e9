/* The envelopes that have a command to run. Sessions take turns, and each one's envelopes keep their order. */
#ifndef DAEMON_RANKS_QUEUE_H
#define DAEMON_RANKS_QUEUE_H

#include "daemon/ranks/turns.h"

typedef struct {
    Envelope *ready;   /* the first of each session, with its others `behind` it */
    Envelope *waiting; /* for a job, host work or a save */
    bool stopping;
} Queue;

void queue_take_arrivals(Queue *queue, Board *board);
void queue_resume_waiting(Queue *queue, Replica *replica);

/* At the start of a pass. Nothing may come between the commands of a request on the objects that it names, so one that
 * has begun locks them all. */
void queue_lock_for_requests(const Queue *queue, Board *board);

/* Starts the first command whose ranks and objects are free, and says whether there was one. */
bool queue_serve_one(Queue *queue, Board *board);

/* After an errand is concluded. Its envelopes go on with their next commands, wait, or are finished. */
void queue_take_back(Queue *queue, Board *board, const Errand *errand);

/* When no errand is under way. Answers all that is left. */
void queue_turn_away(Queue *queue, Replica *replica);

#endif
