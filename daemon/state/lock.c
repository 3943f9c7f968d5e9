/* flock() ends with its holder, which makes it the lock of choice. But many cluster file systems apply it within one
 * node only, or not at all. There the daemon also makes a claim: a symbolic link to its node's name, which every file
 * system makes atomically. A claim outlives a crash, and only its own node can then tell that it is void. */
#include "daemon/state/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static bool has_shared_locks(const struct mntent *mount)
{
    /* Those that only one node mounts, and those whose servers keep the locks. */
    static const char *const types[] = {"ext2",     "ext3",    "ext4",  "xfs",  "btrfs", "zfs", "f2fs",
                                        "bcachefs", "overlay", "tmpfs", "ceph", "nfs",   "nfs4"};

    if (strcmp(mount->mnt_type, "lustre") == 0)
        return hasmntopt(mount, "flock");
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strcmp(mount->mnt_type, types[i]) == 0)
            return !hasmntopt(mount, "nolock") && !hasmntopt(mount, "local_lock=all")
                   && !hasmntopt(mount, "local_lock=flock");
    return false;
}

/* A folder lies on the last of the longest mounts that lead to it. */
static bool flock_reaches_all_nodes(const char *folder)
{
    char path[PATH_MAX], line[4 * PATH_MAX];
    FILE *mounts = realpath(folder, path) ? setmntent("/proc/self/mounts", "re") : NULL;
    struct mntent mount;
    size_t longest = 0;
    bool reaches = false;

    while (mounts && getmntent_r(mounts, &mount, line, sizeof line)) {
        size_t length = strcmp(mount.mnt_dir, "/") == 0 ? 0 : strlen(mount.mnt_dir);

        if (length >= longest && strncmp(path, mount.mnt_dir, length) == 0 && (!path[length] || path[length] == '/')) {
            longest = length;
            reaches = has_shared_locks(&mount);
        }
    }
    if (mounts)
        endmntent(mounts);
    return reaches;
}

/* A claim that is found is honoured even where this node's own mount needs none. */
static Status claim(StateLock *lock, const char *folder, bool has_flock, Error *err)
{
    char path[PATH_MAX], node[HOST_NAME_MAX + 1] = "", holder[HOST_NAME_MAX + 1] = "";

    snprintf(path, sizeof path, "%s/claim", folder);
    gethostname(node, sizeof node - 1);
    if (readlink(path, holder, sizeof holder - 1) < 0) {
        if (has_flock && flock_reaches_all_nodes(folder))
            return STATUS_OK;
        if (symlink(node, path))
            return fail(err, errno == EEXIST ? STATUS_INVALID : STATUS_IO,
                        "cannot claim the state directory %.300s, whose locks do not reach other nodes: %s", folder,
                        errno == EEXIST ? "another daemon has just done so" : strerror(errno));
    } else if (!has_flock || strcmp(holder, node) != 0) {
        return fail(err, STATUS_INVALID,
                    "another daemon, on %s, has claimed the state directory, and this file system's locks cannot show "
                    "whether it still runs. If it has ended, remove %.250s",
                    holder, path);
    }
    memcpy(lock->claim, path, sizeof path);
    return STATUS_OK;
}

Status state_lock_take(StateLock *lock, const char *folder, Error *err)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/lock", folder);
    lock->file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    lock->is_open = lock->file >= 0;
    if (!lock->is_open)
        return fail(err, STATUS_IO, "cannot write to the state directory %.400s: %s", folder, strerror(errno));

    bool has_flock = flock(lock->file, LOCK_EX | LOCK_NB) == 0;

    if (!has_flock && errno == EWOULDBLOCK)
        return fail(err, STATUS_INVALID, "another daemon is using the state directory %.400s", folder);
    return claim(lock, folder, has_flock, err);
}

void state_lock_release(StateLock *lock)
{
    if (lock->claim[0])
        unlink(lock->claim);
    if (lock->is_open)
        close(lock->file);
}
