/* A snapshot is the new entries for some writers' changes, with references to the data that is not on disk yet. */
#ifndef DAEMON_STATE_SNAPSHOT_H
#define DAEMON_STATE_SNAPSHOT_H

#include "daemon/state/replica.h"

/* What a line of the ledger becomes. */
typedef struct {
    LedgerLine *line;
    json_t *entry; /* NULL for none */
    uint64_t version;
} Revision;

typedef struct {
    StoreWriter writer; /* has this rank's pieces, and the outcome */
    double bytes;       /* of all ranks' new files */

    /* On rank 0. */
    Revision *revisions;
    size_t count;
    json_t *changes; /* for the journal. The stock holds their series, if it is not NULL */
    json_t *fresh;   /* the new series, by origin */
} Snapshot;

/* Collective. Only rank 0's `writers` count. Clear the snapshot, failure or not. */
void snapshot_take(Replica *replica, Writers writers, Snapshot *snapshot);
/* Local, after the writer is closed. */
void snapshot_clear(Snapshot *snapshot);

/* Collective. Has an object's or a job's group describe it, and gives rank 0 the content. */
json_t *snapshot_describe(Replica *replica, Place place, uint64_t id, bool is_job, StoreWriter *writer);

/* On rank 0. The version of the subject's contents, and a guess at the bytes that saving it would write. */
uint64_t line_version(const LedgerLine *line);
double line_unsaved_bytes(const LedgerLine *line, const Catalog *catalog);

#endif
