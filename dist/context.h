/* One rank's place in the job: its peers and its device. */
#ifndef DIST_CONTEXT_H
#define DIST_CONTEXT_H

#include "kernels/host_memory.h"
#include "kernels/work.h"
#include "proto/units.h"

typedef struct {
    const char *backend;       /* NULL for auto */
    size_t memory_limit;       /* for each rank; 0 takes it from the device and the cgroup */
    int64_t min_rows_per_rank; /* negative for the back end's default; 0 spreads everything over all ranks */
} ContextOptions;

typedef struct Context {
    int rank, size;
    int local_rank, local_size; /* on this node */
    Device *device;             /* set device->account to charge a tenant */
    int64_t min_rows_per_rank;
    double stuck_seconds; /* a rank that waits this long for the others ends the job; 0 waits for ever */
    uint64_t versions;    /* the last version number given out; the same on every rank */
    struct Comm *comm;
    struct Reducer *reducer;
} Context;

/* Collective. Starts MPI with MPI_THREAD_FUNNELED, and opens the device. Install signal handlers after it.
 * On failure MPI is stopped again, and *out is NULL; `is_root` says which rank should print the cause. */
Status context_start(const ContextOptions *options, Context **out, bool *is_root, Error *err);

/* Collective. Stops MPI, under a watchdog that exits with `exit_status` if that hangs. */
void context_stop(Context *context, int exit_status);

/* Ends the whole job with a non-zero status. */
__attribute__((noreturn)) void context_abort(Context *context, const char *cause);

static inline Work work_begin(Context *context, Error *err)
{
    return (Work){.device = context->device, .context = context, .err = err};
}

#endif
