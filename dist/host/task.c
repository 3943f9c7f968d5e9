/* Host work that runs off the MPI thread, with its own bounded pool of memory. */
#include "dist/host/task.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

static const size_t HUGE_PAGE = 2 << 20;

struct TaskBlock {
    _Alignas(max_align_t) TaskBlock *next;
    size_t bytes;
};

static bool admit(Task *task, size_t count, size_t size, size_t replaced)
{
    double needed = (double)(task->used - replaced) + (double)count * (double)size;

    if (task_ok(task) && needed > (double)task->budget)
        error_set(&task->err, STATUS_NO_MEMORY, "the set-up needs over %.0f bytes of host memory, and %zu are free",
                  needed, task->budget);
    return task_ok(task);
}

static void *link_block(Task *task, TaskBlock *block, size_t bytes)
{
    if (!block) {
        error_set(&task->err, STATUS_NO_MEMORY, "the host has no memory for %zu more bytes of set-up", bytes);
        return NULL;
    }
    *block = (TaskBlock){task->blocks, bytes};
    task->blocks = block;
    task->used += bytes;
    return block + 1;
}

static TaskBlock *unlink_block(Task *task, void *memory)
{
    TaskBlock *block = (TaskBlock *)memory - 1;
    TaskBlock **link = &task->blocks;

    while (*link != block)
        link = &(*link)->next;
    *link = block->next;
    task->used -= block->bytes;
    return block;
}

void *task_alloc(Task *task, size_t count, size_t size)
{
    if (!admit(task, count, size, 0))
        return NULL;
    TaskBlock *block = calloc(1, sizeof(TaskBlock) + count * size);

    if (block && count * size >= 2 * HUGE_PAGE) { /* faulting in small pages takes longer than filling them */
        char *page = (char *)block + -(uintptr_t)block % HUGE_PAGE;

        madvise(page, (size_t)((char *)block + count * size - page), MADV_HUGEPAGE);
    }
    return link_block(task, block, count * size);
}

void *task_resize(Task *task, void *memory, size_t count, size_t size)
{
    if (!admit(task, count, size, ((TaskBlock *)memory - 1)->bytes))
        return NULL;
    TaskBlock *old = unlink_block(task, memory);
    TaskBlock *block = realloc(old, sizeof(TaskBlock) + count * size);

    if (!block)
        link_block(task, old, old->bytes);
    return link_block(task, block, count * size);
}

void task_free(Task *task, void *memory)
{
    if (memory)
        free(unlink_block(task, memory));
}

bool task_ok(Task *task)
{
    if (task->err.status == STATUS_OK && atomic_load(&task->cancelled))
        error_set(&task->err, STATUS_CANCELLED, "the set-up was cancelled");
    return task->err.status == STATUS_OK;
}

static void *run_task(void *argument)
{
    Task *task = argument;

    task->run(task->argument);
    atomic_store(&task->finished, true);
    return NULL;
}

void task_start(Task *task, void (*run)(void *), void *argument)
{
    sigset_t all, before;

    task->run = run;
    task->argument = argument;
    atomic_store(&task->finished, false);
    /* Signals are for the thread that installed their handlers. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    task->threaded = pthread_create(&task->thread, NULL, run_task, task) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!task->threaded)
        run_task(task);
}

bool task_wait(Task *task, double seconds)
{
    const struct timespec pause = {.tv_nsec = 100000};

    for (int pauses = (int)(seconds * 1e4); pauses > 0 && !atomic_load(&task->finished); pauses--)
        nanosleep(&pause, NULL);
    if (!atomic_load(&task->finished))
        return false;
    if (task->threaded)
        pthread_join(task->thread, NULL);
    task->threaded = false;
    return true;
}

void task_clear(Task *task)
{
    atomic_store(&task->cancelled, true);
    if (task->threaded)
        pthread_join(task->thread, NULL);
    task->threaded = false;
    while (task->blocks)
        task_free(task, task->blocks + 1);
    task->err = (Error){0};
    atomic_store(&task->cancelled, false);
}
