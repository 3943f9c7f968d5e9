/* A track is an order on one of its ranks, from its first slice to its report. It runs in a lane, and at the end of
 * each slice the ranks agree on whether all have finished. If not, the order is paused until rank 0 gives it again.
 *
 * The ranks of a paused order stand at different points, so other orders must keep off its objects. Rank 0's locks see
 * to that for commands and turns. Against drops and evictions, the objects are marked here. */
#ifndef DAEMON_RANKS_TRACKS_H
#define DAEMON_RANKS_TRACKS_H

#include "daemon/ranks/order.h"
#include "daemon/ranks/relay.h"
#include "dist/comm/lane.h"

/* What an order sets for as long as it runs, and another would overwrite. */
typedef struct {
    Account *account;
    Tenure tenure;
    uint64_t last_handle, next_job;
} Setting;

typedef struct Track {
    Replica *replica;
    Order order;
    Site *site; /* of the order's place; NULL if this rank is not in it */
    Sparsed__Command *commands[BATCH_LIMIT];
    Envelope *envelopes[BATCH_LIMIT]; /* on the leader */
    Cargo cargo[BATCH_LIMIT];
    Relay relays[BATCH_LIMIT];
    Arena arena;   /* for decoding commands */
    bool is_ready; /* without it, a leader had no memory for the commands, and the ranks only summarise */
    OrderReport report;

    /* The rest is for tracks.c. */
    void (*act)(struct Track *track);
    int lane; /* zero if the order cannot be paused */
    LaneState state;
    double slice_end;
    bool is_contested; /* in this slice */
    Setting setting;
    bool is_marked, drops_job;
    uint64_t families[ROUTE_NEEDS + 2]; /* of its operands and its job, when it began */
} Track;

/* Collective over the order's ranks. Finds it a lane; without memory for one, it will run in one piece. */
void track_open(Track *track, Replica *replica, const Order *order, void (*act)(Track *track));

/* A slice is these three calls. The second may be repeated: it runs for up to `seconds`, and is true at the end of the
 * slice. The third is collective, and fills the report. */
void track_begin_slice(Track *track, const Order *order);
bool track_run(Track *track, double seconds);
void track_end_slice(Track *track);

/* Destroys an object or a job, or leaves that to the end of the paused order that uses it. */
void tracks_drop(Track *tracks, Site *site, uint64_t id, bool is_job);

#endif
