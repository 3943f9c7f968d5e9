/* The two threads, and their queue. */
#include "daemon/store/committer.h"

#include <errno.h>
#include <string.h>

#include "rpc/thread.h"

enum {
    COMMITS_AT_ONCE = 32,
    JOURNAL_BYTES = 8 << 20, /* a longer one is folded */
};

struct Committer {
    const StorePaths *paths;
    const Log *log;
    void (*notify)(void *context);
    void *context;
    pthread_t thread;

    pthread_mutex_t mutex;
    pthread_cond_t arrival;
    Commit *commits;
    json_t *discarded;
    bool is_stopping;

    /* The thread's own. */
    Journal journal;
    bool is_outdated; /* the manifest has an earlier version, whose readers would miss a journal */
    bool has_folder;
    pthread_t folder;
    int64_t fold_end;
    atomic_bool is_folding;
};

static void *fold(void *argument)
{
    Committer *committer = argument;
    Error err;

    if (journal_fold(committer->paths, committer->fold_end, &err) != STATUS_OK)
        log_event(committer->log, LOG_ERROR, "the journal stays, as it could not be folded: %s", err.message);
    committer->is_folding = false;
    return NULL;
}

/* Ends the journal. */
static void prepare_fold(Committer *committer)
{
    if (committer->has_folder)
        pthread_join(committer->folder, NULL);
    journal_end(&committer->journal);
    committer->fold_end = committer->journal.number;
}

static void append(Committer *committer, Commit **commits, size_t count)
{
    struct iovec bodies[2 * COMMITS_AT_ONCE];
    bool may_stand = false;
    Error err = {0};

    for (size_t i = 0; i < count; i++) {
        bodies[2 * i] = commits[i]->pieces;
        bodies[2 * i + 1] = commits[i]->changes;
    }
    if (committer->is_outdated)
        committer->is_outdated = journal_fold(committer->paths, committer->journal.number, &err) != STATUS_OK;
    if (!committer->is_outdated)
        journal_append(&committer->journal, committer->paths, bodies, 2 * count, &may_stand, &err);
    for (size_t i = 0; i < count; i++) {
        commits[i]->err = err;
        commits[i]->may_stand = may_stand;
        commits[i]->is_done = true;
    }
    committer->notify(committer->context);
    if (committer->journal.size > JOURNAL_BYTES && !committer->is_folding) {
        prepare_fold(committer);
        committer->is_folding = true;
        if (!(committer->has_folder = !thread_start(&committer->folder, fold, committer)))
            fold(committer);
    }
}

static void *run(void *argument)
{
    Committer *committer = argument;

    for (bool goes_on = true; goes_on;) {
        Commit *commits[COMMITS_AT_ONCE];
        size_t count = 0;

        pthread_mutex_lock(&committer->mutex);
        while (!committer->commits && !json_array_size(committer->discarded) && !committer->is_stopping)
            pthread_cond_wait(&committer->arrival, &committer->mutex);
        for (; committer->commits && count < COMMITS_AT_ONCE; committer->commits = committer->commits->next)
            commits[count++] = committer->commits;

        /* Deleting comes second, but keeps pace. */
        json_t *discarded[2 * COMMITS_AT_ONCE];
        size_t discards = 0;
        for (size_t left; (left = json_array_size(committer->discarded)) && discards < COUNT_OF(discarded);) {
            discarded[discards++] = json_incref(json_array_get(committer->discarded, left - 1));
            json_array_remove(committer->discarded, left - 1);
        }
        pthread_mutex_unlock(&committer->mutex);

        if (count)
            append(committer, commits, count);
        for (size_t i = 0; i < discards; i++) {
            series_remove(committer->paths->data, discarded[i]);
            json_decref(discarded[i]);
        }
        goes_on = count || discards;
    }
    return NULL;
}

static void destroy(Committer *committer)
{
    pthread_cond_destroy(&committer->arrival);
    pthread_mutex_destroy(&committer->mutex);
    json_decref(committer->discarded);
    host_free(committer);
}

Status committer_start(const StorePaths *paths, const Manifest *manifest, const Log *log, void (*notify)(void *context),
                       void *context, Committer **out, Error *err)
{
    Committer *committer = host_alloc(1, sizeof *committer);

    if (!committer)
        return fail(err, STATUS_NO_MEMORY, "no memory for the saved state");
    *committer = (Committer){.paths = paths,
                             .log = log,
                             .notify = notify,
                             .context = context,
                             .discarded = json_array(),
                             .journal = {.number = manifest->journal, .file = -1},
                             .is_outdated = manifest->version < FORMAT_VERSION,
                             .fold_end = manifest->journal};
    pthread_mutex_init(&committer->mutex, NULL);
    pthread_cond_init(&committer->arrival, NULL);

    int cause = committer->discarded ? thread_start(&committer->thread, run, committer) : ENOMEM;
    if (cause) {
        destroy(committer);
        return fail(err, STATUS_NO_MEMORY, "cannot start the thread that saves: %s", strerror(cause));
    }
    *out = committer;
    return STATUS_OK;
}

void committer_submit(Committer *committer, Commit *commit)
{
    Commit **link = &committer->commits;

    pthread_mutex_lock(&committer->mutex);
    while (*link)
        link = &(*link)->next;
    *link = commit;
    pthread_mutex_unlock(&committer->mutex);
    pthread_cond_signal(&committer->arrival);
}

/* The thread gets a copy: Jansson's counts of references do not order one thread's reads before another's free(). */
void committer_discard(Committer *committer, json_t *description)
{
    json_t *copy = json_deep_copy(description);

    pthread_mutex_lock(&committer->mutex);
    json_array_append_new(committer->discarded, copy);
    pthread_mutex_unlock(&committer->mutex);
    pthread_cond_signal(&committer->arrival);
}

void committer_stop(Committer *committer)
{
    if (!committer)
        return;
    pthread_mutex_lock(&committer->mutex);
    committer->is_stopping = true;
    pthread_mutex_unlock(&committer->mutex);
    pthread_cond_signal(&committer->arrival);
    pthread_join(committer->thread, NULL);

    bool has_journal = committer->journal.file >= 0;
    prepare_fold(committer);
    if (has_journal)
        fold(committer);
    destroy(committer);
}
