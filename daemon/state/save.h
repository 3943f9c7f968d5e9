/* Saving changes while the daemon goes on serving. Several saves can be under way, each for its own writers. */
#ifndef DAEMON_STATE_SAVE_H
#define DAEMON_STATE_SAVE_H

#include "daemon/state/replica.h"

/* Collective. Begins a save for rank 0's `writers`, if there are any, and takes the others a few milliseconds further.
 * It also moves the results to disk whose records ask for that now. */
void saves_advance(Replica *replica, Writers writers);

/* The rest are for rank 0. */

/* The writers of a save that is wanted and can begin, or none. Those in `excluded` must wait. */
Writers saves_choose(const Replica *replica, Writers excluded);
/* Whether a save needs saves_advance() to go on. */
bool saves_are_writing(const StateDirectory *directory);
/* Concludes the saves whose commits are done. NEWS_COMMIT says that there are some. */
void saves_collect(Replica *replica);
/* For work that began at the time `since` and was refused memory. Sends kept results to disk, and says whether trying
 * again may help, as those or a save's old versions leave memory. *mark is the work's own, and starts as zero. */
bool saves_make_way(Replica *replica, double since, uint64_t *mark);

#endif
