/* Saving the named objects while the daemon goes on serving. */
#ifndef DAEMON_STATE_SAVE_H
#define DAEMON_STATE_SAVE_H

#include "daemon/state/replica.h"

/* Collective. Starts a save, or takes the one under way as far as it can go without waiting. */
void save_advance(Replica *replica);

#endif
