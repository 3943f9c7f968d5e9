/* Rank 0's thread that appends to the journal. Commits that come while it syncs share its next sync. A second thread
 * folds a long journal into the manifest. */
#ifndef DAEMON_STORE_COMMITTER_H
#define DAEMON_STORE_COMMITTER_H

#include <stdatomic.h>

#include "daemon/base/log.h"
#include "daemon/store/journal.h"

/* The thread owns it from committer_submit() until it is done. */
typedef struct Commit {
    struct Commit *next;
    struct iovec pieces, changes; /* journal items */
    Error err;
    bool may_stand; /* although it has failed */
    atomic_bool is_done;
} Commit;

typedef struct Committer Committer;

/* `notify` is called on the thread when commits are done. */
Status committer_start(const StorePaths *paths, const Manifest *manifest, const Log *log, void (*notify)(void *context),
                       void *context, Committer **out, Error *err);
void committer_submit(Committer *committer, Commit *commit);
/* Has the files of a series deleted. */
void committer_discard(Committer *committer, json_t *description);
/* Finishes what it has been given, and leaves only a manifest if it can. Accepts NULL. */
void committer_stop(Committer *committer);

#endif
