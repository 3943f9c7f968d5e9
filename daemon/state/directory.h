/* The state directory, where named objects are saved, and what is known of the saves so far. */
#ifndef DAEMON_STATE_DIRECTORY_H
#define DAEMON_STATE_DIRECTORY_H

#include <limits.h>

#include "daemon/objects/registry.h"
#include "daemon/state/lock.h"

typedef struct Save Save;

typedef struct {
    Group *group;       /* of all ranks */
    Registry *registry; /* the catalog's */
    const Log *log;
    const char *path;
    char manifest[PATH_MAX], data[PATH_MAX];
    StateLock lock;
    uint64_t last_series;

    Save *save; /* the one under way */
    /* Both are counts of Registry.changes: those on disk, and those that the last save tried to put there. */
    uint64_t saved_changes, attempted_changes;
    Error outcome; /* of the last save */
    double saved_at;
    int64_t saves, failed_saves;
} StateDirectory;

/* Collective. Makes the directory and locks it against other daemons. Without a `path`, *out stays NULL. `instance`
 * keeps the ids of this run's series apart from those of earlier runs. After a failure, close *out all the same. */
Status directory_open(const char *path, Group *group, Registry *registry, const Log *log, uint64_t instance,
                      StateDirectory **out, Error *err);
/* No save may be under way. Accepts NULL. */
void directory_close(StateDirectory *directory);
/* Deletes what a crash during a save left behind. */
void directory_sweep(const StateDirectory *directory, json_t *manifest);

/* Both accept NULL. */
static inline bool directory_is_behind(const StateDirectory *directory)
{
    return directory && directory->saved_changes < directory->registry->changes;
}

static inline bool directory_is_saving(const StateDirectory *directory)
{
    return directory && directory->save;
}

#endif
