/* Chooses the ranks for an object or a solve. It runs on rank 0, and sees only the catalog. */
#ifndef DAEMON_STATE_PLACEMENT_H
#define DAEMON_STATE_PLACEMENT_H

#include "daemon/state/replica.h"

/* The size of the smallest places that have as many ranks as a dimension of `size` can use. */
int placement_size(const Replica *replica, int64_t size);
/* The same for an object. */
int placement_size_of(const Replica *replica, const Summary *summary);

/* Whether the ranks seem to have room for `bytes` between them. */
bool placement_fits(const Replica *replica, Place place, int64_t bytes);

/* The least loaded place of `count` ranks, among those with room for `bytes` if there are any. */
Place placement_choose(const Replica *replica, int count, int64_t bytes);

/* Where a solve that may use any copy of the matrix should run. It may be an idle rank that has none yet. */
Place placement_for_solve(const Replica *replica, const Record *matrix);

#endif
