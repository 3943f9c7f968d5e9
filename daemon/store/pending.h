/* The series that have been described and not yet written, and the outcome so far. */
#ifndef DAEMON_STORE_PENDING_H
#define DAEMON_STORE_PENDING_H

#include "daemon/base/place.h"
#include "daemon/store/series.h"
#include "dist/assembly/export.h"
#include "dist/assembly/share.h"

/* What a rank has of a series. */
typedef struct {
    int64_t count;
    uint64_t stamps[2];
} Holding;

/* This rank's piece of a series. */
typedef struct PendingSeries {
    struct PendingSeries *next;
    Series series;
    size_t piece; /* this rank's number in the object's group */
    Export source;
    Share share;        /* in place of the source, in transit */
    Holding holdings[]; /* room for those of all ranks */
} PendingSeries;

/* Set the first three, and leave the rest zero. */
typedef struct {
    Group *group;          /* that of the object which is being described */
    bool is_in_transit;    /* to another group, and not to disk: see transit.h */
    uint64_t *last_series; /* the last id given out */
    Place place;           /* of the group */
    PendingSeries *pending;
    Error err;
} StoreWriter;

static inline bool store_ok(const StoreWriter *writer)
{
    return writer->err.status == STATUS_OK;
}

/* Collective. Both give whether every rank is fine. */
bool store_agree(StoreWriter *writer, Status status);
bool store_agree_on_memory(StoreWriter *writer, const void *memory);
/* Collective. Lists a new series, which has only its id so far; or gives NULL. */
PendingSeries *store_new_series(StoreWriter *writer);

/* Local. Takes a series out of its list, and lets go of its source. */
void store_drop(PendingSeries **link);
/* Local, but every rank must close at the same point. */
void store_writer_close(StoreWriter *writer);

#endif
