/* The lock that keeps a second daemon out of a state directory, also from another node. */
#ifndef DAEMON_STATE_LOCK_H
#define DAEMON_STATE_LOCK_H

#include <limits.h>

#include "proto/types.h"

/* All zeros is one that is not held. */
typedef struct {
    bool is_open;
    int file;
    char claim[PATH_MAX]; /* the file that names this node, if one was made */
} StateLock;

/* After a failure, release it all the same. */
Status state_lock_take(StateLock *lock, const char *folder, Error *err);
void state_lock_release(StateLock *lock);

#endif
