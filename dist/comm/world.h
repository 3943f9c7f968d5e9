/* Starts and stops MPI and the device, and gives the group of all the ranks of the job. */
#ifndef DIST_COMM_WORLD_H
#define DIST_COMM_WORLD_H

#include "dist/comm/group.h"

typedef struct {
    const char *backend;       /* NULL for auto */
    size_t memory_limit;       /* for each rank; 0 takes it from the device and the cgroup */
    int64_t min_rows_per_rank; /* negative for the back end's default; 0 spreads everything over all ranks */
    bool stage_halos;          /* through host memory, even if MPI takes device addresses */
} WorldOptions;

/* Collective. Starts MPI with MPI_THREAD_FUNNELED, and opens the device. Install signal handlers after it.
 * On failure MPI is stopped again, and *out is NULL; `is_root` says which rank should print the cause. */
Status world_start(const WorldOptions *options, Group **out, bool *is_root, Error *err);

/* Collective. Stops MPI, under a watchdog that exits with `exit_status` if that hangs. */
void world_stop(Group *group, int exit_status);

#endif
