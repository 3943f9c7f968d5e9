/* What a daemon without a state directory loses when it stops: its named objects and its detached jobs. */
#ifndef DAEMON_STATE_DISCARDS_H
#define DAEMON_STATE_DISCARDS_H

#include "daemon/state/replica.h"

/* Both are for rank 0. The first gives a JSON list, from malloc(), which is empty with a state directory. */
char *discards_text(const Replica *replica);
void discards_log(const Replica *replica);

#endif
