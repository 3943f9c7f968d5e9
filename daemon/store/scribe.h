/* A rank's thread that writes pieces, and all the memory that saving needs. That is taken from the budget at the start,
 * so a full budget can still be saved. The main thread fills blocks, and never waits for the disk. */
#ifndef DAEMON_STORE_SCRIBE_H
#define DAEMON_STORE_SCRIBE_H

#include <stdatomic.h>

#include "daemon/store/pending.h"

typedef struct Scribe Scribe;

/* One rank's pieces of one save. Start with the list, and the rest zero. */
typedef struct {
    PendingSeries *next; /* that has more to hand over */
    uint64_t last_fed;   /* by the count of all blocks */
    bool is_handed_over;
    atomic_bool has_failed;
    atomic_bool is_done; /* the pieces and their folder are synced, or `err` says why not */

    /* The thread's, until it is done. */
    int file;
    Error err;
} Manuscript;

/* Everything here is local. */
Status scribe_start(Device *device, const char *folder, Scribe **out, Error *err);
/* Accepts NULL. */
void scribe_stop(Scribe *scribe);

/* Hands over the next block, and is false if there is none or no room for it. */
bool scribe_feed(Scribe *scribe, Manuscript *manuscript);

/* Puts the bytes of a piece that has at most one block at `to` instead, and gives their number. */
size_t scribe_render(Scribe *scribe, PendingSeries *pending, char *to);

#endif
