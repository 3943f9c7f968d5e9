/* Opens files through libarchive. Gzip goes through zlib first, because libarchive does not check its CRC. */
#include "client/cli/files/stream.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum {
    BLOCK_SIZE = 1 << 16,
    NAME_SIZE = 256,
    MEMBER_LIMIT = 10000,
};

static const int64_t DEFAULT_SIZE_LIMIT = INT64_C(256) << 30;

struct ByteStream {
    const FileRequest *request;
    int descriptor;
    int64_t position, size; /* in the file itself; the size is -1 for a pipe */
    int64_t produced;
    bool gzipped, between_gzip_members;
    z_stream gzip;
    struct archive *archive;
    bool has_members, has_rhs;
    Error failure; /* of the layers under libarchive */
    char name[2 * NAME_SIZE];
    unsigned char raw[BLOCK_SIZE], inflated[BLOCK_SIZE];
};

/* The members that were passed over in the search for a certain one. */
typedef struct {
    int files, matrices;
    char file[NAME_SIZE], matrix[NAME_SIZE], list[NAME_SIZE];
} Members;

static ssize_t read_file(ByteStream *stream)
{
    ssize_t total = 0;

    while (total < BLOCK_SIZE) {
        ssize_t count = read(stream->descriptor, stream->raw + total, BLOCK_SIZE - total);

        if (count == 0)
            break;
        if (count < 0 && errno != EINTR) {
            error_set(&stream->failure, STATUS_IO, "%s: %s", stream->name, strerror(errno));
            return -1;
        }
        total += count > 0 ? count : 0;
    }
    return total;
}

static ssize_t read_raw(ByteStream *stream)
{
    const FileRequest *request = stream->request;
    ssize_t count = 0;

    if (request->memory) {
        count = stream->size - stream->position < BLOCK_SIZE ? stream->size - stream->position : BLOCK_SIZE;
        memcpy(stream->raw, (const char *)request->memory + stream->position, count);
    } else {
        count = read_file(stream);
    }
    if (count > 0 && request->progress)
        request->progress(request->path, stream->position + count, stream->size);
    stream->position += count > 0 ? count : 0;
    stream->gzip.next_in = stream->raw;
    stream->gzip.avail_in = count > 0 ? (unsigned)count : 0;
    return count;
}

static ssize_t fail_gzip(ByteStream *stream, const char *cause)
{
    error_set(&stream->failure, STATUS_INVALID, "%s: the gzip data is damaged (%s); fetch the file again", stream->name,
              cause ? cause : "unknown cause");
    return -1;
}

static ssize_t read_gzip(ByteStream *stream)
{
    z_stream *gzip = &stream->gzip;

    gzip->next_out = stream->inflated;
    gzip->avail_out = BLOCK_SIZE;
    while (gzip->avail_out == BLOCK_SIZE) {
        if (gzip->avail_in == 0 && read_raw(stream) < 0)
            return -1;
        if (gzip->avail_in == 0)
            return stream->between_gzip_members ? 0 : fail_gzip(stream, "it ends too early");
        if (stream->between_gzip_members && *gzip->next_in == 0) { /* padding, as tape blocks have */
            gzip->next_in++;
            gzip->avail_in--;
            continue;
        }
        int result = inflate(gzip, Z_NO_FLUSH);

        stream->between_gzip_members = result == Z_STREAM_END;
        if (result == Z_STREAM_END)
            inflateReset(gzip);
        else if (result != Z_OK)
            return fail_gzip(stream, gzip->msg);
    }
    return BLOCK_SIZE - (ssize_t)gzip->avail_out;
}

static la_ssize_t feed_archive(struct archive *archive, void *user_data, const void **block)
{
    ByteStream *stream = user_data;

    (void)archive;
    if (!stream->gzipped) {
        bool is_first = stream->position == 0;
        ssize_t count = read_raw(stream);

        *block = stream->raw;
        if (!is_first || count < 3 || memcmp(stream->raw, "\x1f\x8b\x08", 3) != 0)
            return count;
        if (inflateInit2(&stream->gzip, 16 + MAX_WBITS) != Z_OK)
            return fail_gzip(stream, "no memory");
        stream->gzipped = true;
    }
    *block = stream->inflated;
    return read_gzip(stream);
}

static Status fail_archive(ByteStream *stream, Error *err)
{
    const char *cause = archive_error_string(stream->archive);

    if (stream->failure.status != STATUS_OK)
        return fail(err, stream->failure.status, "%s", stream->failure.message);
    return fail(err, STATUS_INVALID, "%s: the compressed data is damaged or cut short (%s); fetch the file again",
                stream->name, cause ? cause : "unknown cause");
}

static void stop_archive(ByteStream *stream)
{
    archive_read_free(stream->archive);
    stream->archive = NULL;
    if (stream->gzipped)
        inflateEnd(&stream->gzip);
    stream->gzipped = stream->between_gzip_members = false;
    stream->position = stream->produced = 0;
}

static Status start_archive(ByteStream *stream, Error *err)
{
    stream->archive = archive_read_new();
    if (!stream->archive)
        return fail(err, STATUS_NO_MEMORY, "%s: no memory to read it", stream->name);
    archive_read_support_filter_gzip(stream->archive);
    archive_read_support_filter_bzip2(stream->archive);
    archive_read_support_filter_xz(stream->archive);
    archive_read_support_filter_zstd(stream->archive);
    archive_read_support_format_tar(stream->archive);
    archive_read_support_format_zip_streamable(stream->archive);
    archive_read_support_format_raw(stream->archive);
    archive_read_support_format_empty(stream->archive);
    if (archive_read_open(stream->archive, stream, NULL, feed_archive, NULL) != ARCHIVE_OK)
        return fail_archive(stream, err);
    return STATUS_OK;
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && !strcasecmp(text + strlen(text) - strlen(end), end);
}

/* The SuiteSparse collection stores NAME/NAME.mtx beside NAME/NAME_b.mtx and others. */
static bool is_collection_member(const char *path, const char *suffix)
{
    const char *base = base_name(path), *folder = base > path ? base - 1 : base;

    while (folder > path && folder[-1] != '/')
        folder--;
    size_t length = base > path ? (size_t)(base - 1 - folder) : 0;

    return length > 0 && !strncmp(base, folder, length) && !strcasecmp(base + length, suffix);
}

static bool is_wanted(const ByteStream *stream, const char *path)
{
    Role role = stream->request->role;

    return is_collection_member(path, role == ROLE_VECTOR ? "_b.mtx" : role == ROLE_GUESS ? "_guess.mtx" : ".mtx");
}

static void note_member(Members *members, const char *path)
{
    size_t used = strlen(members->list);

    snprintf(members->list + used, sizeof members->list - used, "%s%s", used ? ", " : "", path);
    members->files++;
    snprintf(members->file, sizeof members->file, "%s", path);
    if (ends_with(path, ".mtx")) {
        members->matrices++;
        snprintf(members->matrix, sizeof members->matrix, "%s", path);
    }
}

static Status count_bytes(ByteStream *stream, int64_t count, Error *err)
{
    int64_t limit = stream->request->size_limit ? stream->request->size_limit : DEFAULT_SIZE_LIMIT;

    if (count > limit - stream->produced)
        return fail(err, STATUS_LIMIT, "%s: it unpacks to more than the limit of %" PRId64 " bytes", stream->name,
                    limit);
    stream->produced += count;
    return STATUS_OK;
}

/* Moves to the next ordinary file that is not hidden. *path is NULL at the end, and "" outside an archive. */
static Status next_member(ByteStream *stream, const char **path, Error *err)
{
    struct archive_entry *entry = NULL;

    for (*path = NULL; !*path;) {
        int result = archive_read_next_header(stream->archive, &entry);

        if (result == ARCHIVE_EOF)
            return stream->failure.status == STATUS_OK ? STATUS_OK : fail_archive(stream, err);
        if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
            return fail_archive(stream, err);
        if (archive_file_count(stream->archive) > MEMBER_LIMIT)
            return fail(err, STATUS_LIMIT, "%s: the archive has more than %d members", stream->name, MEMBER_LIMIT);
        const char *name = archive_entry_pathname(entry);

        stream->has_members = archive_format(stream->archive) != ARCHIVE_FORMAT_RAW;
        if (!stream->has_members)
            *path = "";
        else if (name && archive_entry_filetype(entry) == AE_IFREG && base_name(name)[0] != '.')
            *path = name;
    }
    stream->has_rhs |= is_collection_member(*path, "_b.mtx");
    return STATUS_OK;
}

static Status skip_member(ByteStream *stream, Error *err)
{
    char scratch[BLOCK_SIZE];
    Status status = STATUS_OK;

    for (size_t count = 1; count > 0 && status == STATUS_OK;)
        status = stream_read(stream, scratch, sizeof scratch, &count, err);
    return status;
}

/* Stops at the member called `name`, or with no name at the one that suits the request. */
static Status find_member(ByteStream *stream, const char *name, Members *passed, bool *found, Error *err)
{
    const char *path = NULL;
    Status status = start_archive(stream, err);

    while (status == STATUS_OK && (status = next_member(stream, &path, err)) == STATUS_OK && path) {
        *found = !*path || (name ? !strcmp(path, name) : is_wanted(stream, path));
        if (*found && *path)
            snprintf(stream->name, sizeof stream->name, "%.250s (%.250s)", stream->request->path, path);
        if (*found)
            break;
        note_member(passed, path);
        status = skip_member(stream, err);
    }
    return status;
}

static Status open_member(ByteStream *stream, Error *err)
{
    Members members = {0}, again = {0};
    bool found = false;
    Status status = find_member(stream, NULL, &members, &found, err);

    if (status != STATUS_OK || found)
        return status;
    if (members.files == 0)
        return fail(err, STATUS_INVALID, "%s: the file is empty", stream->name);
    if (members.matrices == 1 && is_collection_member(members.matrix, ".mtx"))
        return fail(err, STATUS_INVALID, "%s: the archive holds a matrix, but no vector", stream->name);
    if (members.files > 1 && members.matrices != 1)
        return fail(err, STATUS_INVALID, "%s: unpack the archive and name one of its files: %s", stream->name,
                    members.list);
    stop_archive(stream);
    if (!stream->request->memory && lseek(stream->descriptor, 0, SEEK_SET) != 0)
        return fail(err, STATUS_INVALID, "%s: this archive cannot be read from a pipe; name its file", stream->name);
    status = find_member(stream, members.matrices ? members.matrix : members.file, &again, &found, err);
    if (status == STATUS_OK && !found)
        return fail(err, STATUS_INVALID, "%s: a member's name is too long; unpack the archive", stream->name);
    return status;
}

Status stream_open(const FileRequest *request, ByteStream **out, Error *err)
{
    ByteStream *stream = *out = calloc(1, sizeof *stream);
    bool is_stdin = !request->memory && !strcmp(request->path, "-");
    struct stat about;

    if (!stream)
        return fail(err, STATUS_NO_MEMORY, "%s: no memory to read it", request->path);
    stream->request = request;
    stream->descriptor = -1;
    stream->size = (int64_t)request->memory_size;
    snprintf(stream->name, sizeof stream->name, "%.250s", is_stdin ? "standard input" : request->path);
    if (!request->memory) {
        stream->descriptor = is_stdin ? dup(STDIN_FILENO) : open(request->path, O_RDONLY | O_CLOEXEC);
        if (stream->descriptor < 0 || fstat(stream->descriptor, &about) != 0)
            return fail(err, STATUS_IO, "%s: %s", stream->name, strerror(errno));
        stream->size = S_ISREG(about.st_mode) ? about.st_size : -1;
    }
    return open_member(stream, err);
}

void stream_close(ByteStream *stream)
{
    if (!stream)
        return;
    stop_archive(stream);
    if (stream->descriptor >= 0)
        close(stream->descriptor);
    free(stream);
}

const char *stream_name(const ByteStream *stream)
{
    return stream->name;
}

Status stream_read(ByteStream *stream, void *buffer, size_t size, size_t *count, Error *err)
{
    la_ssize_t result = archive_read_data(stream->archive, buffer, size);

    *count = result > 0 ? (size_t)result : 0;
    if (result < 0 || stream->failure.status != STATUS_OK)
        return fail_archive(stream, err);
    return count_bytes(stream, result, err);
}

Status stream_finish(ByteStream *stream, bool *has_rhs, Error *err)
{
    const char *path = "";
    Status status = STATUS_OK;

    while (path && status == STATUS_OK) {
        status = skip_member(stream, err);
        path = NULL;
        if (status == STATUS_OK && stream->has_members)
            status = next_member(stream, &path, err);
    }
    for (ssize_t count = 1; stream->gzipped && count > 0 && status == STATUS_OK;) {
        count = read_gzip(stream);
        status = count < 0 ? fail_archive(stream, err) : count_bytes(stream, count, err);
    }
    *has_rhs |= stream->has_rhs;
    return status;
}
