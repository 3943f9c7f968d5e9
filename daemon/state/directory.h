/* The state directory, where named objects and detached jobs are saved, and what is known of the saves so far. */
#ifndef DAEMON_STATE_DIRECTORY_H
#define DAEMON_STATE_DIRECTORY_H

#include "daemon/state/lock.h"
#include "daemon/store/scribe.h"
#include "daemon/store/stock.h"

typedef struct Save Save;

typedef struct {
    Group *group; /* of all ranks */
    const Log *log;
    StorePaths paths;
    uint64_t last_series;
    Scribe *scribe;
    Save *saves; /* under way, oldest first */

    /* On rank 0. */
    StateLock lock;
    Committer *committer; /* from the restore on */
    Stock stock;
    uint64_t saves_begun;
    double freed_at; /* when a save last let go of memory */
    Error outcome;   /* of the last save */
    double saved_at;
    int64_t saves_done, failed_saves;
} StateDirectory;

/* Collective. Makes the directory and locks it against other daemons. Without a `path`, *out stays NULL. `instance`
 * keeps the ids of this run's series apart from those of earlier runs. After a failure, close *out all the same. */
Status directory_open(const char *path, Group *group, const Log *log, uint64_t instance, StateDirectory **out,
                      Error *err);
/* No save may be under way. Accepts NULL. */
void directory_close(StateDirectory *directory);
/* Deletes what a crash has left behind, once the stock holds all that is saved. */
void directory_sweep(const StateDirectory *directory);

#endif
