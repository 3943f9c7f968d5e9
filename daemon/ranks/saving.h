/* When saves begin, and their turns. All of it does nothing without a state directory. */
#ifndef DAEMON_RANKS_SAVING_H
#define DAEMON_RANKS_SAVING_H

#include "daemon/ranks/queue.h"

/* All zeros to start with. Either time may be zero, for none. */
typedef struct {
    double next_round; /* when the changes that nobody waits for are saved */
    double next_step;  /* when the saves under way have their next turn */
} Saving;

/* Concludes the saves that are done, and asks for those that are due. It needs no rank. */
void saving_catch_up(Saving *saving, Replica *replica);
/* Within a pass. Gives the order to save if there is a reason and all ranks are free, and says whether it did. */
bool saving_tend(Saving *saving, Board *board, const Queue *queue);
/* When no errand is under way. Saves all that has changed, and waits for that. */
Status saving_finish(Board *board, Error *err);

#endif
