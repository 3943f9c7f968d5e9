/* A team of threads for a host task: parallel loops, recursion, and memory that the task pays for. */
#include "dist/host/threads.h"

#include <sched.h>
#include <setjmp.h>
#include <stdlib.h>
#include <unistd.h>

#include "kernels/host_memory.h"

enum {
    MOST_THREADS = 64,
    MOST_RESULTS = 16,
    LINE = 64,
    SMALLEST_CHUNK = 1 << 16
};
/* An idle thread yields so many times before it sleeps, since the next loop usually follows at once. */
enum {
    IDLE_YIELDS = 400
};

typedef struct TeamChunk {
    struct TeamChunk *next;
    size_t bytes;
    char memory[];
} TeamChunk;

typedef struct Loop {
    struct Loop *next;
    TeamLoopBody *body;
    void *argument;
    int32_t count, grain;
    bool forked;
    atomic_llong taken;
    atomic_int helpers;
} Loop;

typedef struct ThreadTeam ThreadTeam;

struct Worker {
    _Alignas(LINE) ThreadTeam *team;
    pthread_t thread;
    jmp_buf *escape;
    ScratchMark stack, kept;
    TeamChunk *spare, *zeros;
};

struct ThreadTeam {
    Task *task;
    int threads;
    atomic_bool failed;
    /* Guards the task, and the three fields below. */
    pthread_mutex_t memory_lock;
    TeamChunk *idle_chunks;
    void *results[MOST_RESULTS];
    int result_count;
    /* Guards the fields below. `news` counts the changes that an idle thread should see. */
    pthread_mutex_t lock;
    pthread_cond_t wake;
    atomic_uint news;
    Loop *loops;
    bool dismissed;
    Worker workers[MOST_THREADS];
};

static _Noreturn void abandon(Worker *worker)
{
    atomic_store(&worker->team->failed, true);
    longjmp(*worker->escape, 1);
}

void team_check(Worker *worker)
{
    if (atomic_load(&worker->team->failed) || atomic_load(&worker->team->task->cancelled))
        abandon(worker);
}

void team_fail(Worker *worker, Status status, const char *format, ...)
{
    ThreadTeam *team = worker->team;
    char message[ERROR_MESSAGE_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    pthread_mutex_lock(&team->memory_lock);
    if (task_ok(team->task))
        error_set(&team->task->err, status, "%s", message);
    pthread_mutex_unlock(&team->memory_lock);
    abandon(worker);
}

static void free_chunks(ThreadTeam *team, TeamChunk *chunk)
{
    for (TeamChunk *next; chunk; chunk = next) {
        next = chunk->next;
        size_t bytes = chunk->bytes;

        free(chunk);
        pthread_mutex_lock(&team->memory_lock);
        charge_shrink(&team->task->charge, bytes);
        pthread_mutex_unlock(&team->memory_lock);
    }
}

/* Whether there was one to free. */
static bool free_an_idle_chunk(ThreadTeam *team)
{
    pthread_mutex_lock(&team->memory_lock);
    TeamChunk *chunk = team->idle_chunks;
    if (chunk) {
        team->idle_chunks = chunk->next;
        chunk->next = NULL;
    }
    pthread_mutex_unlock(&team->memory_lock);
    free_chunks(team, chunk);
    return chunk != NULL;
}

/* Takes the memory lock, once the budget has room for so many bytes or nothing more can be freed. */
static void lock_with_room(ThreadTeam *team, size_t bytes)
{
    pthread_mutex_lock(&team->memory_lock);
    while (bytes > charge_room(&team->task->charge) && team->idle_chunks) {
        pthread_mutex_unlock(&team->memory_lock);
        free_an_idle_chunk(team);
        pthread_mutex_lock(&team->memory_lock);
    }
}

/* It is charged to the task, but is not from its pool, which would zero it with the lock held. */
static TeamChunk *new_chunk(Worker *worker, size_t bytes, bool zeroed)
{
    ThreadTeam *team = worker->team;
    Error err;

    lock_with_room(team, bytes);
    Status status = charge_grow(&team->task->charge, bytes, &err);
    pthread_mutex_unlock(&team->memory_lock);
    if (status != STATUS_OK)
        team_fail(worker, status, "%s", err.message);

    TeamChunk *chunk = zeroed ? calloc(1, sizeof *chunk + bytes) : malloc(sizeof *chunk + bytes);
    if (!chunk) {
        pthread_mutex_lock(&team->memory_lock);
        charge_shrink(&team->task->charge, bytes);
        pthread_mutex_unlock(&team->memory_lock);
        team_fail(worker, STATUS_NO_MEMORY, "the host has no memory for %zu more bytes of set-up", bytes);
    }
    host_ask_for_huge_pages(chunk, bytes);
    *chunk = (TeamChunk){.bytes = bytes};
    return chunk;
}

/* The smallest free chunk that is large enough, or a new one. */
static TeamChunk *take_chunk(Worker *worker, size_t bytes)
{
    ThreadTeam *team = worker->team;
    TeamChunk **best = NULL, *chunk = NULL;

    pthread_mutex_lock(&team->memory_lock);
    for (TeamChunk **link = &team->idle_chunks; *link; link = &(*link)->next)
        if ((*link)->bytes >= bytes && (!best || (*link)->bytes < (*best)->bytes))
            best = link;
    if (best) {
        chunk = *best;
        *best = chunk->next;
    }
    pthread_mutex_unlock(&team->memory_lock);
    return chunk ? chunk : new_chunk(worker, bytes, false);
}

static void return_chunk(ThreadTeam *team, TeamChunk *chunk)
{
    pthread_mutex_lock(&team->memory_lock);
    chunk->next = team->idle_chunks;
    team->idle_chunks = chunk;
    pthread_mutex_unlock(&team->memory_lock);
}

static void *push(Worker *worker, ScratchMark *stack, size_t bytes)
{
    bytes = (bytes + 15) & ~(size_t)15;
    if (!stack->chunk || bytes > stack->chunk->bytes - stack->used) {
        TeamChunk *chunk = worker->spare;
        /* Chunks double up to two huge pages, so that a small job takes little and a large one takes few. */
        size_t least = stack->chunk ? 2 * stack->chunk->bytes : SMALLEST_CHUNK;

        if (least > 2 * (size_t)HUGE_PAGE)
            least = 2 * (size_t)HUGE_PAGE;
        if (chunk && chunk->bytes >= bytes)
            worker->spare = NULL;
        else
            chunk = take_chunk(worker, bytes > least ? bytes : least);
        chunk->next = stack->chunk;
        *stack = (ScratchMark){chunk, 0};
    }
    stack->used += bytes;
    return stack->chunk->memory + stack->used - bytes;
}

void *team_scratch(Worker *worker, size_t count, size_t size)
{
    return push(worker, &worker->stack, count * size);
}

void *team_keep(Worker *worker, size_t count, size_t size)
{
    return push(worker, &worker->kept, count * size);
}

ScratchMark team_mark(Worker *worker)
{
    return worker->stack;
}

void team_release(Worker *worker, ScratchMark mark)
{
    while (worker->stack.chunk != mark.chunk) {
        TeamChunk *chunk = worker->stack.chunk;

        worker->stack.chunk = chunk->next;
        if (worker->spare)
            return_chunk(worker->team, worker->spare);
        worker->spare = chunk;
    }
    worker->stack = mark;
}

int32_t *team_zeros(Worker *worker, size_t count)
{
    if (!worker->zeros || count * sizeof(int32_t) > worker->zeros->bytes) {
        free_chunks(worker->team, worker->zeros);
        worker->zeros = NULL;
        worker->zeros = new_chunk(worker, count * sizeof(int32_t), true);
    }
    return (int32_t *)worker->zeros->memory;
}

void *team_result(Worker *worker, size_t count, size_t size)
{
    ThreadTeam *team = worker->team;

    if (team->result_count == MOST_RESULTS)
        team_fail(worker, STATUS_INTERNAL, "a team of threads has more than %d results", MOST_RESULTS);
    lock_with_room(team, count * size);
    void *memory = team->results[team->result_count++] = task_alloc(team->task, count, size);
    pthread_mutex_unlock(&team->memory_lock);
    if (!memory)
        abandon(worker);
    return memory;
}

/* Calls `work`, and returns when it ends or is abandoned. */
static void attempt(Worker *worker, TeamWork *work, void *argument)
{
    jmp_buf escape, *outer = worker->escape;
    ScratchMark mark = worker->stack;

    worker->escape = &escape;
    if (!setjmp(escape)) {
        team_check(worker);
        work(worker, argument);
    }
    worker->escape = outer;
    /* After a failure, other threads may still be reading this stack. */
    if (!atomic_load(&worker->team->failed))
        team_release(worker, mark);
}

static void run_ranges(Worker *worker, void *argument)
{
    Loop *loop = argument;
    ScratchMark mark = worker->stack;

    for (long long first; (first = atomic_fetch_add(&loop->taken, loop->grain)) < loop->count;) {
        team_check(worker);
        loop->body(worker, loop->argument, first,
                   first + loop->grain < loop->count ? first + loop->grain : loop->count);
        team_release(worker, mark);
    }
}

static void announce_and_unlock(ThreadTeam *team)
{
    atomic_fetch_add(&team->news, 1);
    pthread_mutex_unlock(&team->lock);
    pthread_cond_broadcast(&team->wake);
}

static void await_news(ThreadTeam *team)
{
    unsigned seen = atomic_load(&team->news);

    pthread_mutex_unlock(&team->lock);
    for (int k = 0; k < IDLE_YIELDS && atomic_load(&team->news) == seen; k++)
        sched_yield();
    pthread_mutex_lock(&team->lock);
    while (atomic_load(&team->news) == seen)
        pthread_cond_wait(&team->wake, &team->lock);
}

/* Helps with the oldest loop that has ranges left, or waits for news. It has the lock, but lets go of it meanwhile. */
static void help_or_wait(Worker *worker)
{
    ThreadTeam *team = worker->team;
    Loop *loop = team->loops;

    while (loop && atomic_load(&loop->taken) >= loop->count)
        loop = loop->next;
    if (!loop || atomic_load(&team->failed)) {
        await_news(team);
        return;
    }
    bool forked = loop->forked;
    atomic_fetch_add(&loop->helpers, 1);
    pthread_mutex_unlock(&team->lock);
    attempt(worker, run_ranges, loop);
    atomic_fetch_sub(&loop->helpers, 1);
    pthread_mutex_lock(&team->lock);
    if (forked) {
        announce_and_unlock(team);
        pthread_mutex_lock(&team->lock);
    }
}

static Loop **link_to(ThreadTeam *team, const Loop *loop)
{
    Loop **link = &team->loops;

    while (*link != loop)
        link = &(*link)->next;
    return link;
}

static void run_loop(Worker *worker, Loop *loop)
{
    ThreadTeam *team = worker->team;

    if (loop->count <= loop->grain || team->threads == 1) {
        run_ranges(worker, loop);
        return;
    }
    pthread_mutex_lock(&team->lock);
    *link_to(team, NULL) = loop;
    announce_and_unlock(team);
    attempt(worker, run_ranges, loop);
    pthread_mutex_lock(&team->lock);
    *link_to(team, loop) = loop->next;
    while (loop->forked && atomic_load(&loop->helpers))
        help_or_wait(worker);
    pthread_mutex_unlock(&team->lock);
    while (atomic_load(&loop->helpers))
        sched_yield();
    team_check(worker);
}

void team_for(Worker *worker, int32_t count, int32_t grain, TeamLoopBody *body, void *argument)
{
    run_loop(worker, &(Loop){.body = body, .argument = argument, .count = count, .grain = grain});
}

void team_fork(Worker *worker, int32_t count, TeamLoopBody *body, void *argument)
{
    run_loop(worker, &(Loop){.body = body, .argument = argument, .count = count, .grain = 1, .forked = true});
}

/* Returning pages to the system takes long enough to share. */
static void free_memory(Worker *worker)
{
    team_release(worker, (ScratchMark){0});
    if (worker->spare)
        return_chunk(worker->team, worker->spare);
    free_chunks(worker->team, worker->kept.chunk);
    free_chunks(worker->team, worker->zeros);
    while (free_an_idle_chunk(worker->team))
        ;
}

static void *serve(void *argument)
{
    Worker *worker = argument;

    pthread_mutex_lock(&worker->team->lock);
    while (!worker->team->dismissed)
        help_or_wait(worker);
    pthread_mutex_unlock(&worker->team->lock);
    free_memory(worker);
    task_charge_time(worker->team->task, 0);
    return NULL;
}

bool team_run(Task *task, int threads, TeamWork *work, void *argument)
{
    ThreadTeam team = {.task = task,
                       .threads = 1,
                       .memory_lock = PTHREAD_MUTEX_INITIALIZER,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .wake = PTHREAD_COND_INITIALIZER};

    for (int k = 0; k < MOST_THREADS; k++)
        team.workers[k].team = &team;
    while (team.threads < threads && team.threads < MOST_THREADS
           && !pthread_create(&team.workers[team.threads].thread, NULL, serve, &team.workers[team.threads]))
        team.threads++;
    attempt(team.workers, work, argument);
    pthread_mutex_lock(&team.lock);
    team.dismissed = true;
    announce_and_unlock(&team);
    free_memory(team.workers);
    for (int k = 1; k < team.threads; k++)
        pthread_join(team.workers[k].thread, NULL);
    bool ok = task_ok(task);
    for (int k = 0; !ok && k < team.result_count; k++)
        task_free(task, team.results[k]);
    return ok;
}
