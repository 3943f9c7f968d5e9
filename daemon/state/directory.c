/* The state directory and its lock. */
#include "daemon/state/directory.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dist/comm/comm.h"
#include "rpc/publish.h"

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

void directory_sweep(const StateDirectory *directory)
{
    series_sweep(directory->paths.data, directory->stock.uses);
    remove_drafts(directory->paths.folder);
}

/* A manifest exists before any piece does, so pieces without one mean that it has been lost. */
static Status ensure_manifest(const StateDirectory *directory, Error *err)
{
    if (!access(directory->paths.manifest, F_OK) || errno != ENOENT)
        return STATUS_OK;
    if (holds_files(directory->paths.data))
        return fail(err, STATUS_IO, "%.200s is missing, but %.200s holds files; put it back, or move them away",
                    directory->paths.manifest, directory->paths.data);

    Status status = manifest_write(directory->paths.manifest, &(Manifest){.journal = 1}, err);
    return status == STATUS_OK ? folder_sync(directory->paths.folder, err) : status;
}

/* On rank 0. */
static Status take_possession(StateDirectory *directory, Error *err)
{
    Status status = make_folders(directory->paths.data, err);

    if (status == STATUS_OK)
        status = state_lock_take(&directory->lock, directory->paths.folder, err);
    return status == STATUS_OK ? ensure_manifest(directory, err) : status;
}

Status directory_open(const char *path, Group *group, const Log *log, uint64_t instance, StateDirectory **out,
                      Error *err)
{
    json_watch_memory();
    if (!path)
        return STATUS_OK;
    if (strlen(path) > PATH_MAX - FILE_NAME_ROOM)
        return fail(err, STATUS_INVALID, "the path of the state directory is too long");

    StateDirectory *directory = *out = host_alloc(1, sizeof *directory);
    if (!directory)
        return comm_agree(group, fail(err, STATUS_NO_MEMORY, "no memory for the saved state"), err);
    *directory = (StateDirectory){.group = group, .log = log, .paths.folder = path, .last_series = instance >> 1};
    snprintf(directory->paths.manifest, sizeof directory->paths.manifest, "%s/manifest", path);
    snprintf(directory->paths.data, sizeof directory->paths.data, "%s/data", path);

    Status status = group->rank ? STATUS_OK : take_possession(directory, err);
    if (status == STATUS_OK)
        status = scribe_start(group->device, directory->paths.data, &directory->scribe, err);
    return comm_agree(group, status, err);
}

void directory_close(StateDirectory *directory)
{
    if (!directory)
        return;
    scribe_stop(directory->scribe);
    committer_stop(directory->committer);
    stock_clear(&directory->stock);
    state_lock_release(&directory->lock);
    host_free(directory);
}
