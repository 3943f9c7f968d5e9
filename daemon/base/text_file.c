/* Reads a small file whole. */
#include "daemon/base/text_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static Status read_open_file(FILE *file, const char *path, size_t limit, char **text, size_t *size, Error *err)
{
    struct stat about;

    if (fstat(fileno(file), &about) || !S_ISREG(about.st_mode) || (size_t)about.st_size > limit)
        return fail(err, STATUS_IO, "cannot read %s: it is not a regular file of at most %zu bytes", path, limit);
    *text = malloc((size_t)about.st_size + 1);
    if (!*text)
        return fail(err, STATUS_NO_MEMORY, "no memory to read %s", path);
    *size = fread(*text, 1, (size_t)about.st_size, file);
    (*text)[*size] = '\0';
    if (!ferror(file))
        return STATUS_OK;
    error_set(err, STATUS_IO, "cannot read %s: %s", path, strerror(errno));
    free(*text);
    *text = NULL;
    return STATUS_IO;
}

Status text_file_read(const char *path, size_t limit, char **text, size_t *size, Error *err)
{
    FILE *file = fopen(path, "re");

    *text = NULL;
    *size = 0;
    if (!file) {
        Status status = errno == ENOENT ? STATUS_NOT_FOUND : STATUS_IO;

        return fail(err, status, "cannot read %s: %s", path, strerror(errno));
    }

    Status status = read_open_file(file, path, limit, text, size, err);
    fclose(file);
    return status;
}
