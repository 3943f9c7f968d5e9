/* The envelopes that have a command to run. Sessions take turns, and each one's envelopes keep their order. */
#ifndef DAEMON_RANKS_QUEUE_H
#define DAEMON_RANKS_QUEUE_H

#include "daemon/ranks/turns.h"

typedef struct {
    Envelope *ready;   /* the first of each session, with its others `behind` it */
    Envelope *waiting; /* for a job, host work or a save */
    /* Nothing may seem to come between the commands of a request. So one of several commands locks the ranks that it
     * has used, and meanwhile only single commands on other ranks start, which might as well have come before it. */
    Envelope *under_way;
    bool stopping, save_wanted;
} Queue;

void queue_take_arrivals(Queue *queue, Channel *channel);
void queue_resume_waiting(Queue *queue, Replica *replica);

/* Both say whether they did anything. The first is for the request under way, which goes before all else. The second
 * starts the first command whose ranks are free. */
bool queue_go_on(Queue *queue, Board *board);
bool queue_serve_one(Queue *queue, Board *board);

/* After an errand is concluded. Its envelopes go on with their next commands, wait, or are finished. */
void queue_take_back(Queue *queue, Board *board, const Errand *errand);

/* When no errand is out. Answers all that is left. */
void queue_turn_away(Queue *queue, Replica *replica);

#endif
