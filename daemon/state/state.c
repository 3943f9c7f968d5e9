/* The state directory and its lock. */
#include "daemon/state/state.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/state/series.h"
#include "rpc/publish.h"
#include "rpc/text.h"

enum {
    FILE_NAME_ROOM = 64
};

/* With its parents. Only the owner may look inside what is made. */
static Status make_folders(const char *path, Error *err)
{
    char partial[PATH_MAX];

    for (size_t length = 1; length <= strlen(path); length++) {
        if (path[length] && path[length] != '/')
            continue;
        snprintf(partial, sizeof partial, "%.*s", (int)length, path);
        if (mkdir(partial, 0700) && errno != EEXIST)
            return fail(err, STATUS_IO, "cannot make the state directory %.400s: %s", partial, strerror(errno));
    }
    return STATUS_OK;
}

/* A file system without locks is used without one. */
static Status take_lock(State *state, const char *folder, Error *err)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/lock", folder);
    state->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (state->lock < 0)
        return fail(err, STATUS_IO, "cannot write to the state directory %.400s: %s", folder, strerror(errno));
    if (flock(state->lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
        return fail(err, STATUS_INVALID, "another daemon is using the state directory %.400s", folder);
    return STATUS_OK;
}

static bool holds_files(const char *folder)
{
    DIR *files = opendir(folder);
    const struct dirent *entry = NULL;

    while (files && (entry = readdir(files)) && entry->d_name[0] == '.')
        continue;
    if (files)
        closedir(files);
    return entry != NULL;
}

static void remove_drafts(const char *folder)
{
    static const char prefix[] = "manifest" DRAFT_MARK;
    DIR *files = opendir(folder);

    for (const struct dirent *entry; files && (entry = readdir(files));)
        if (strncmp(entry->d_name, prefix, strlen(prefix)) == 0)
            unlinkat(dirfd(files), entry->d_name, 0);
    if (files)
        closedir(files);
}

void state_sweep(const Engine *engine, json_t *manifest)
{
    manifest_sweep(engine->state->data, manifest);
    remove_drafts(engine->config->state_dir);
}

/* A manifest exists before any piece does, so pieces without one mean that it has been lost. */
static Status ensure_manifest(const State *state, const char *folder, Error *err)
{
    if (!access(state->manifest, F_OK) || errno != ENOENT)
        return STATUS_OK;
    if (holds_files(state->data))
        return fail(err, STATUS_IO, "%.200s is missing, but %.200s holds files; put it back, or move them away",
                    state->manifest, state->data);

    json_t *empty = json_pack("{ss s[]}", "written_by", SPARSED_VERSION, "objects");
    Status status = manifest_write(state->manifest, empty, err);
    json_decref(empty);
    return status == STATUS_OK ? folder_sync(folder, err) : status;
}

static Status state_prepare(Engine *engine, Error *err)
{
    const char *folder = engine->config->state_dir;

    if (strlen(folder) > PATH_MAX - FILE_NAME_ROOM)
        return fail(err, STATUS_INVALID, "the path of the state directory is too long");

    State *state = engine->state = host_calloc(1, sizeof *state);
    if (!state)
        return fail(err, STATUS_NO_MEMORY, "no memory for the saved state");
    state->lock = -1;
    state->series = engine->instance >> 1;
    snprintf(state->manifest, sizeof state->manifest, "%s/manifest", folder);
    snprintf(state->data, sizeof state->data, "%s/data", folder);
    if (engine->context->rank != 0)
        return STATUS_OK;

    Status status = make_folders(state->data, err);
    if (status == STATUS_OK)
        status = take_lock(state, folder, err);
    return status == STATUS_OK ? ensure_manifest(state, folder, err) : status;
}

Status state_open(Engine *engine, Error *err)
{
    manifest_init();
    return engine->config->state_dir ? comm_agree(engine->context, state_prepare(engine, err), err) : STATUS_OK;
}

void state_close(Engine *engine)
{
    if (engine->state && engine->state->lock >= 0)
        close(engine->state->lock);
    host_free(engine->state);
    engine->state = NULL;
}

void state_report(const Engine *engine, Census *census)
{
    const State *state = engine->state;

    if (!state)
        return;
    census->unsaved = engine->saved_changes < engine->changes;
    census->saved_at = state->saved_at;
    snprintf(census->save_error, sizeof census->save_error, "%s", state->outcome.status ? state->outcome.message : "");
    text_clean(census->save_error);
}

const char *state_unloaded_cause(const Object *object)
{
    const char *cause = json_string_value(json_object_get(object->saved, "unloaded"));

    return cause ? cause : "a saved object could not be restored";
}

ObjectKind state_unloaded_kind(const Object *object)
{
    static const char *const kinds[] = {"matrix", "vector", "solver"};
    const char *kind = json_string_value(json_object_get(object->saved, "kind"));

    for (size_t i = 0; kind && i < COUNT_OF(kinds); i++)
        if (!strcmp(kind, kinds[i]))
            return (ObjectKind)i;
    return OBJECT_UNLOADED;
}
