/* A team of threads for a host task: parallel loops, recursion, and memory from the task's budget. */
#include "dist/host/threads.h"

#include <sched.h>
#include <setjmp.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_THREADS = 64,
    MOST_RESULTS = 16,
    LINE = 64,
    SMALLEST_CHUNK = 1 << 16,
    HUGE_PAGE = 1 << 21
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

typedef struct Team Team;

struct Worker {
    _Alignas(LINE) Team *team;
    pthread_t thread;
    jmp_buf *escape;
    ScratchMark stack, kept;
    TeamChunk *spare;
    int32_t *zeros;
    size_t zero_count;
};

struct Team {
    Task *task;
    int threads;
    atomic_bool failed;
    /* Guards the task, and the two fields below. */
    pthread_mutex_t memory_lock;
    TeamChunk *free_chunks;
    void *results[MOST_RESULTS];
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
    Team *team = worker->team;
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

static void free_chunks(Task *task, TeamChunk *chunk)
{
    for (TeamChunk *next; chunk; chunk = next) {
        next = chunk->next;
        task_free(task, chunk);
    }
}

/* Zeroed memory from the task. Faults on fresh pages cost as much as the work on them, so it asks for huge pages. */
static void *allocate(Worker *worker, size_t bytes)
{
    Team *team = worker->team;

    pthread_mutex_lock(&team->memory_lock);
    if (bytes > team->task->budget - team->task->used) {
        free_chunks(team->task, team->free_chunks);
        team->free_chunks = NULL;
    }
    char *memory = task_alloc(team->task, bytes, 1);
    pthread_mutex_unlock(&team->memory_lock);
    if (!memory)
        abandon(worker);
    if (bytes >= HUGE_PAGE) {
        size_t into_page = (uintptr_t)memory % (size_t)getpagesize();
        madvise(memory - into_page, bytes + into_page, MADV_HUGEPAGE);
    }
    return memory;
}

/* The smallest free chunk that is large enough, or a new one. */
static TeamChunk *take_chunk(Worker *worker, size_t bytes)
{
    Team *team = worker->team;
    TeamChunk **best = NULL, *chunk = NULL;

    pthread_mutex_lock(&team->memory_lock);
    for (TeamChunk **link = &team->free_chunks; *link; link = &(*link)->next)
        if ((*link)->bytes >= bytes && (!best || (*link)->bytes < (*best)->bytes))
            best = link;
    if (best) {
        chunk = *best;
        *best = chunk->next;
    }
    pthread_mutex_unlock(&team->memory_lock);
    if (!chunk) {
        chunk = allocate(worker, sizeof *chunk + bytes);
        chunk->bytes = bytes;
    }
    return chunk;
}

static void return_chunk(Team *team, TeamChunk *chunk)
{
    pthread_mutex_lock(&team->memory_lock);
    chunk->next = team->free_chunks;
    team->free_chunks = chunk;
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
    if (!worker->zeros || count > worker->zero_count) {
        pthread_mutex_lock(&worker->team->memory_lock);
        task_free(worker->team->task, worker->zeros);
        pthread_mutex_unlock(&worker->team->memory_lock);
        worker->zeros = NULL;
        worker->zeros = allocate(worker, count * sizeof(int32_t));
        worker->zero_count = count;
    }
    return worker->zeros;
}

void *team_result(Worker *worker, size_t count, size_t size)
{
    Team *team = worker->team;

    for (int k = 0; k < MOST_RESULTS; k++)
        if (!team->results[k])
            return team->results[k] = allocate(worker, count * size);
    team_fail(worker, STATUS_INTERNAL, "a team of threads has more than %d results", MOST_RESULTS);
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

static void announce_and_unlock(Team *team)
{
    atomic_fetch_add(&team->news, 1);
    pthread_mutex_unlock(&team->lock);
    pthread_cond_broadcast(&team->wake);
}

static void await_news(Team *team)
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
    Team *team = worker->team;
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

static Loop **link_to(Team *team, const Loop *loop)
{
    Loop **link = &team->loops;

    while (*link != loop)
        link = &(*link)->next;
    return link;
}

static void run_loop(Worker *worker, Loop *loop)
{
    Team *team = worker->team;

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

static void *serve(void *argument)
{
    Worker *worker = argument;

    pthread_mutex_lock(&worker->team->lock);
    while (!worker->team->dismissed)
        help_or_wait(worker);
    pthread_mutex_unlock(&worker->team->lock);
    return NULL;
}

static void free_team_memory(Team *team, bool results_too)
{
    for (Worker *worker = team->workers; worker < team->workers + team->threads; worker++) {
        free_chunks(team->task, worker->stack.chunk);
        free_chunks(team->task, worker->kept.chunk);
        task_free(team->task, worker->spare);
        task_free(team->task, worker->zeros);
    }
    free_chunks(team->task, team->free_chunks);
    for (int k = 0; results_too && k < MOST_RESULTS; k++)
        task_free(team->task, team->results[k]);
}

bool team_run(Task *task, int threads, TeamWork *work, void *argument)
{
    Team team = {.task = task,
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
    for (int k = 1; k < team.threads; k++)
        pthread_join(team.workers[k].thread, NULL);
    bool ok = task_ok(task);
    free_team_memory(&team, !ok);
    return ok;
}
