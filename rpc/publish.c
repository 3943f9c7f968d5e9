/* Writes a draft beside the file, and then gives it the name. */
#include "rpc/publish.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool write_text(int file, const char *text)
{
    for (size_t left = strlen(text); left;) {
        ssize_t written = write(file, text, left);

        if (written < 0 && errno != EINTR)
            return false;
        if (written > 0) {
            text += written;
            left -= (size_t)written;
        }
    }
    return true;
}

/* So that the new name outlasts a power cut. The file has it already, so a folder that cannot be read is no error. */
static void sync_folder_of(char *path)
{
    int folder = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
}

Status file_publish(const char *path, const char *text, mode_t mode, bool replace, Error *err)
{
    char draft[PATH_MAX];
    struct stat existing;

    if (snprintf(draft, sizeof draft, "%s" DRAFT_MARK "XXXXXX", path) >= (int)sizeof draft)
        return fail(err, STATUS_INVALID, "the path %.100s... is too long", path);
    if (!stat(path, &existing) && !S_ISREG(existing.st_mode))
        return fail(err, STATUS_IO, "cannot write %s: it is not a regular file", path);

    int file = mkostemp(draft, O_CLOEXEC);
    if (file < 0)
        return fail(err, STATUS_IO, "cannot write %s: %s", path, strerror(errno));

    bool done = write_text(file, text) && !fchmod(file, mode) && !fsync(file)
                && !(replace ? rename(draft, path) : link(draft, path));
    int cause = errno;
    close(file);
    if (!done || !replace)
        unlink(draft);
    if (done)
        sync_folder_of(draft);
    return done ? STATUS_OK : fail(err, STATUS_IO, "cannot write %s: %s", path, strerror(cause));
}
