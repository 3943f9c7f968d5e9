/* Host work that runs off the MPI thread, with its own pool of memory. */
#ifndef DIST_HOST_TASK_H
#define DIST_HOST_TASK_H

#include "kernels/account.h"
#include "kernels/pause.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct TaskBlock TaskBlock;

/* Starts as all zeros but for `charge`, which pays for its memory and its time. The first failure sticks, and every
 * later allocation returns NULL. */
typedef struct {
    Charge charge;
    Pause *pause; /* or NULL. The MPI thread gives way while it waits for the task, or does its work itself */
    TaskBlock *blocks;
    Error err;
    atomic_bool cancelled, finished;
    bool threaded;
    pthread_t thread;
    void (*run)(void *argument);
    void *argument;
} Task;

/* Zeroed memory that lasts until task_free() or task_clear(). */
void *task_alloc(Task *task, size_t count, size_t size);
/* Keeps the contents and does not zero the rest. On failure the old block stays in the pool. */
void *task_resize(Task *task, void *memory, size_t count, size_t size);
void task_free(Task *task, void *memory);
/* False after a failure or a cancellation. Long loops ask now and then. */
bool task_ok(Task *task);

/* Charges the calling thread's time since `began`, a value of thread_seconds(), to the task's tenant. */
void task_charge_time(const Task *task, double began);
double thread_seconds(void);

/* Calls run(argument) on a new thread, or here if no thread can be had. */
void task_start(Task *task, void (*run)(void *), void *argument);
/* Whether the call has returned, waiting for it no longer than `seconds`. */
bool task_wait(Task *task, double seconds);
/* Cancels and joins the call, frees the pool, and leaves the task ready for another start. */
void task_clear(Task *task);

#endif
