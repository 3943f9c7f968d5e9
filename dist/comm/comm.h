/* Communication among the ranks, on host memory. Every wait yields the core. An MPI error ends the job.
 *
 * Collective set-up code follows one rule: work_agree() comes right before every communication, with nothing
 * that can fail in between. All agreements look alike, so a rank that has failed may return at once, up to
 * work_finish(): its agreement there meets the others' next one, and from then on no rank communicates.
 * Functions that take a Work and say "collective" follow the rule themselves. */
#ifndef DIST_COMM_COMM_H
#define DIST_COMM_COMM_H

#include "dist/comm/group.h"

/* Ends the whole job with a non-zero status. */
__attribute__((noreturn)) void group_abort(Group *group, const char *cause);

/* Collective. Every rank gets the status and the message of the lowest rank that failed. */
Status comm_agree(Group *group, Status status, Error *err);

/* Collective. True if every rank is fine. */
bool work_agree(Work *work);

/* Collective. Agrees, and frees the temporaries. */
Status work_finish(Work *work);

/* Takes over the status of a collective function that has a Work of its own and wrote to work->err:
 *     if (work_agree(work)) work_adopt(work, vector_create(..., work->err)); */
bool work_adopt(Work *work, Status status);

/* Collective, and these do not agree first. Any size is fine. */
void comm_broadcast(Group *group, void *data, size_t bytes); /* from rank 0 */
void comm_broadcast_from(Group *group, int root, void *data, size_t bytes);
void comm_allgather(Group *group, const void *mine, void *all, size_t bytes_each);
void comm_sum(Group *group, int64_t *values, int count);
void comm_minimum(Group *group, int64_t *values, int count);
void comm_maximum(Group *group, double *values, int count);
void comm_barrier(Group *group);

/* Collective. A broadcast that may be far off: the other ranks spin briefly, then sleep between looks. */
void comm_broadcast_idle(Group *group, void *data, size_t bytes);

/* Collective. Agrees, then sums; 0 after a failure. */
int64_t work_sum(Work *work, int64_t value);
/* Collective. Agrees, and in the same messages finds whether any rank gives true; false after a failure. */
bool work_any(Work *work, bool flag);

/* Between two ranks, in the order of the calls. */
void comm_send(Group *group, int to, const void *data, size_t bytes);
void comm_receive(Group *group, int from, void *data, size_t bytes);
void comm_receive_idle(Group *group, int from, void *data, size_t bytes); /* a message that may be far off */
bool comm_has_message(Group *group, int from);
/* The same for a receiver that may have found no room: it then gives NULL, and the bytes are dropped. */
void comm_offer(Group *group, int to, const void *data, size_t bytes);
void comm_accept(Group *group, int from, void *data, size_t bytes);

/* Collective. Both allocate nothing: they stage through a buffer that was made at the start. Moves bytes between rank
 * 0's host memory, which need not be aligned, and the device memory of `rank`. Other ranks return at once. */
void comm_to_device(Group *group, int rank, void *to, const void *root_data, size_t bytes);
void comm_from_device(Group *group, int rank, void *root_data, const void *from, size_t bytes);

#endif
