/* A team of threads for a host task: parallel loops, recursion, and memory that the task pays for.
 *
 * No call here returns a failure. When memory runs out, the task is cancelled or someone calls team_fail(), each
 * thread abandons its work at its next call, and team_run() returns false. So work may hold nothing but team memory. */
#ifndef DIST_HOST_THREADS_H
#define DIST_HOST_THREADS_H

#include "dist/host/task.h"

/* The cores that this process may use, by its affinity and its control group's quota. At least 1. */
int usable_cores(void);

/* One thread of a team. */
typedef struct Worker Worker;
typedef void TeamWork(Worker *worker, void *argument);
typedef void TeamLoopBody(Worker *worker, void *argument, int32_t first, int32_t end);

/* Calls `work` here, with up to `threads` - 1 others to help. Frees all team memory but the results of a success. */
bool team_run(Task *task, int threads, TeamWork *work, void *argument);
/* Calls `body` on each range [k * grain, (k + 1) * grain) of [0, count), and waits for all. Loops may nest. */
void team_for(Worker *worker, int32_t count, int32_t grain, TeamLoopBody *body, void *argument);
/* Calls `body` on each of [0, count) alone, and does other work of the team while it waits. For recursion. */
void team_fork(Worker *worker, int32_t count, TeamLoopBody *body, void *argument);
/* Long loops call this now and then, to notice a failure or a cancellation. */
void team_check(Worker *worker);
__attribute__((format(printf, 3, 4))) _Noreturn void team_fail(Worker *worker, Status status, const char *format, ...);

/* Memory that is not zeroed, from the worker's stack. It lasts until the loop body returns, or until
 * team_release() of an earlier mark. */
__attribute__((returns_nonnull, malloc)) void *team_scratch(Worker *worker, size_t count, size_t size);
#define SCRATCH_ARRAY(worker, type, count) ((type *)team_scratch(worker, (size_t)(count), sizeof(type)))
typedef struct {
    struct TeamChunk *chunk;
    size_t used;
} ScratchMark;
ScratchMark team_mark(Worker *worker);
void team_release(Worker *worker, ScratchMark mark);
/* Memory that is not zeroed, and lasts until team_run() returns. */
__attribute__((returns_nonnull, malloc)) void *team_keep(Worker *worker, size_t count, size_t size);
/* The worker's own array of zeros, which must be all zeros again before the next loop or call of this. */
__attribute__((returns_nonnull)) int32_t *team_zeros(Worker *worker, size_t count);
/* As task_alloc(): it outlasts a team that succeeds. Only for the function given to team_run(). */
__attribute__((returns_nonnull, malloc)) void *team_result(Worker *worker, size_t count, size_t size);

#endif
