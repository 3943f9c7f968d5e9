/* Host work that runs off the MPI thread, with its own pool of memory. */
#include "dist/host/task.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "kernels/host_memory.h"

static const size_t RETURNED_AT_ONCE = 32 << 20;

struct TaskBlock {
    _Alignas(max_align_t) TaskBlock *next;
    size_t bytes;
};

static size_t excess(size_t a, size_t b)
{
    return a > b ? a - b : 0;
}

/* The `held` bytes are charged already, and stay so throughout: another thread would take what was given back. */
static bool admit(Task *task, size_t count, size_t size, size_t held)
{
    size_t bytes;

    if (task_ok(task) && (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2))
        error_set(&task->err, STATUS_NO_MEMORY, "the host has no memory for %zu items of %zu bytes", count, size);
    return task_ok(task) && charge_grow(&task->charge, excess(count * size, held), &task->err) == STATUS_OK;
}

/* Takes back what was admitted. */
static void *fail_for_memory(Task *task, size_t bytes)
{
    charge_shrink(&task->charge, bytes);
    error_set(&task->err, STATUS_NO_MEMORY, "the host has no memory for %zu more bytes of set-up", bytes);
    return NULL;
}

static void *link_block(Task *task, TaskBlock *block, size_t bytes)
{
    *block = (TaskBlock){task->blocks, bytes};
    task->blocks = block;
    return block + 1;
}

static TaskBlock *unlink_block(Task *task, void *memory)
{
    TaskBlock *block = (TaskBlock *)memory - 1;
    TaskBlock **link = &task->blocks;

    while (*link != block)
        link = &(*link)->next;
    *link = block->next;
    return block;
}

void *task_alloc(Task *task, size_t count, size_t size)
{
    if (!admit(task, count, size, 0))
        return NULL;
    TaskBlock *block = calloc(1, sizeof(TaskBlock) + count * size);

    if (!block)
        return fail_for_memory(task, count * size);
    host_ask_for_huge_pages(block, count * size);
    return link_block(task, block, count * size);
}

void *task_resize(Task *task, void *memory, size_t count, size_t size)
{
    size_t before = ((TaskBlock *)memory - 1)->bytes;

    if (!admit(task, count, size, before))
        return NULL;
    TaskBlock *old = unlink_block(task, memory);
    TaskBlock *block = realloc(old, sizeof(TaskBlock) + count * size);

    if (!block) {
        link_block(task, old, before);
        return fail_for_memory(task, excess(count * size, before));
    }
    charge_shrink(&task->charge, excess(before, count * size));
    return link_block(task, block, count * size);
}

/* The system takes a while to free gigabytes, so the MPI thread hands them back in stretches. */
static void return_pages(const Task *task, TaskBlock *block)
{
    char *page = (char *)(block + 1) + -(uintptr_t)(block + 1) % HUGE_PAGE, *end = (char *)block + block->bytes;

    if (!task->pause || (task->run && !atomic_load(&task->finished)))
        return;
    for (; end - page >= (ptrdiff_t)RETURNED_AT_ONCE; page += RETURNED_AT_ONCE) {
        madvise(page, RETURNED_AT_ONCE, MADV_DONTNEED);
        pause_if_due(task->pause);
    }
}

void task_free(Task *task, void *memory)
{
    if (!memory)
        return;

    TaskBlock *block = unlink_block(task, memory);
    size_t bytes = block->bytes;

    return_pages(task, block);
    free(block);
    charge_shrink(&task->charge, bytes);
}

bool task_ok(Task *task)
{
    if (task->pause && !task->run)
        pause_if_due(task->pause);
    if (task->err.status == STATUS_OK && atomic_load(&task->cancelled))
        error_set(&task->err, STATUS_CANCELLED, "the set-up was cancelled");
    return task->err.status == STATUS_OK;
}

double thread_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void task_charge_time(const Task *task, double began)
{
    account_add_compute(task->charge.tenant, thread_seconds() - began);
}

static void *run_task(void *argument)
{
    Task *task = argument;
    double began = thread_seconds();

    task->run(task->argument);
    task_charge_time(task, began);
    atomic_store(&task->finished, true);
    return NULL;
}

/* A tenant's nth task gets 1/n of a thread's usual weight, so that many do not crowd out another tenant's one. On Linux
 * each step of niceness is a factor of 1.25, belongs to the thread, and passes to its team and its helper program. */
static void *run_on_thread(void *argument)
{
    Task *task = argument;
    Charge payer = task->charge;
    id_t thread = (id_t)syscall(SYS_gettid);
    int steps = (int)lround(log(charge_count_task(&payer, 1)) / log(1.25));

    if (steps)
        setpriority(PRIO_PROCESS, thread, getpriority(PRIO_PROCESS, thread) + steps);
    run_task(task);
    charge_count_task(&payer, -1);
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
    task->threaded = pthread_create(&task->thread, NULL, run_on_thread, task) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!task->threaded)
        run_task(task);
}

static void doze(const Task *task, double seconds)
{
    for (double end = seconds_now() + seconds; !atomic_load(&task->finished) && seconds_now() < end;) {
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
        if (task->pause)
            pause_if_due(task->pause);
    }
}

bool task_wait(Task *task, double seconds)
{
    doze(task, seconds);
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
    if (task->threaded) {
        doze(task, INFINITY);
        pthread_join(task->thread, NULL);
    }
    task->threaded = false;
    while (task->blocks)
        task_free(task, task->blocks + 1);
    task->err = (Error){0};
    atomic_store(&task->cancelled, false);
}
