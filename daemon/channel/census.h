/* The figures that status and metrics show. The ranks gather them on request, and the network thread reads them. */
#ifndef DAEMON_CHANNEL_CENSUS_H
#define DAEMON_CHANNEL_CENSUS_H

#include "daemon/base/caller.h"
#include "daemon/base/place.h"
#include "kernels/device.h"

enum {
    UNLOADED_SHOWN = 16,
    PLACED_SHOWN = 256,
};

typedef struct {
    char host[64], device[128];
    int64_t used, peak, limit, host_limit, reserved, resident, host_blocks;
    int64_t matrices, vectors, copies, jobs; /* of which the rank has a part */
    double cpu_seconds, busy_seconds;
} RankCensus;

/* Where a named object is. */
typedef struct {
    char owner[TENANT_SIZE], name[NAME_SIZE];
    Place home;
    int copies;
} PlacedCensus;

typedef struct {
    char name[TENANT_SIZE];
    int64_t bytes, quota, objects;
    double compute_seconds;
} TenantCensus;

/* Counted since the start. */
typedef struct {
    int64_t solves, unsolved, iterations, batched_solves, batched_multiplies, evictions, pauses, saves, failed_saves;
} Counters;

typedef struct {
    uint64_t number;
    int rank_count, tenant_count;
    RankCensus *ranks;
    TenantCensus tenants[TENANT_LIMIT];
    int placed_count;
    PlacedCensus placed[PLACED_SHOWN];
    char backend[16], reason[REASON_SIZE], halo_route[112];
    bool is_fallback; /* to the CPU, from a GPU that cannot be used */
    int64_t matrices, vectors, solvers, cached_bytes, unloaded;
    Counters counters;
    bool unsaved;
    double saved_at; /* seconds since 1970, or zero */
    char save_error[ERROR_MESSAGE_SIZE], unloaded_causes[UNLOADED_SHOWN][ERROR_MESSAGE_SIZE];
} Census;

#endif
