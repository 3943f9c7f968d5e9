/* Opens files through libarchive. They pass through zlib first, because libarchive does not check gzip's CRC. */
#include "client/cli/files/input/source.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MEMBER_LIMIT = 10000,
    PADDING = 16, /* zeros after the window, so that a reader may look ahead */
};

static la_ssize_t feed_archive(struct archive *archive, void *user_data, const void **block)
{
    Source *source = user_data;
    int count = gzread(source->file, source->block, sizeof source->block);
    int64_t done = source->size < 0 ? gztell(source->file) : gzoffset(source->file);

    (void)archive;
    if (count > 0 && source->request->progress)
        source->request->progress(source->request->path, done, source->size);
    *block = source->block;
    return count;
}

/* Reports what zlib found, or else libarchive's `result`, or else that the limit is passed. */
static Status check(Source *source, la_ssize_t result)
{
    int code = Z_OK;
    const char *cause = strrchr(gzerror(source->file, &code), ':'); /* zlib puts the path first */

    cause = code == Z_BUF_ERROR ? "it ends too early" : cause ? cause + 2 : archive_error_string(source->archive);
    if (code == Z_ERRNO)
        return fail(source->err, STATUS_IO, "%s: %s", source->name, cause);
    if (code != Z_OK || result < 0)
        return refuse_at(source, 0, "the compressed data is damaged or cut short (%s)", cause ? cause : "no detail");
    if (source->produced > source->limit || archive_filter_bytes(source->archive, 0) > source->limit)
        return fail(source->err, STATUS_LIMIT, "%s: it unpacks past the limit of %" PRId64 " bytes", source->name,
                    source->limit);
    return STATUS_OK;
}

static Status start_archive(Source *source)
{
    archive_read_free(source->archive);
    source->archive = archive_read_new();
    if (!source->archive)
        return out_of_memory(source);
    archive_read_support_filter_gzip(source->archive);
    archive_read_support_filter_bzip2(source->archive);
    archive_read_support_filter_xz(source->archive);
    archive_read_support_filter_zstd(source->archive);
    archive_read_support_format_tar(source->archive);
    archive_read_support_format_zip_streamable(source->archive);
    archive_read_support_format_raw(source->archive);
    archive_read_support_format_empty(source->archive);
    return check(source, archive_read_open(source->archive, source, NULL, feed_archive, NULL));
}

/* The SuiteSparse collection stores NAME/NAME.mtx or NAME/NAME.rb, beside NAME/NAME_b.mtx and others. */
static bool is_collection_member(const char *path, Role role)
{
    const char *base = basename(path), *folder = base - (base > path);

    while (folder > path && folder[-1] != '/')
        folder--;
    if (base - folder < 2 || strncmp(base, folder, base - 1 - folder) != 0)
        return false;
    base += base - 1 - folder;
    return matches(span_of(base), role == ROLE_VECTOR  ? "^_b.mtx$"
                                  : role == ROLE_GUESS ? "^_guess.mtx$"
                                                       : "^[.](mtx|rb)$");
}

Status source_next_member(Source *source)
{
    for (source->member = NULL; !source->member;) {
        struct archive_entry *entry = NULL;
        int result = archive_read_next_header(source->archive, &entry);

        if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
            return check(source, result);
        if (archive_file_count(source->archive) > MEMBER_LIMIT)
            return fail(source->err, STATUS_LIMIT, "%s: it has more than %d members", source->name, MEMBER_LIMIT);

        const char *name = archive_entry_pathname(entry);

        if (archive_format(source->archive) == ARCHIVE_FORMAT_RAW)
            source->member = "";
        else if (name && archive_entry_filetype(entry) == AE_IFREG && basename(name)[0] != '.')
            source->member = name;
    }
    source->has_rhs |= is_collection_member(source->member, ROLE_VECTOR);
    return check(source, ARCHIVE_OK);
}

/* A member of the collection is taken on sight. Any other only once a first pass has shown that it has no rival. */
static Status find_member(Source *source)
{
    int files = 0, arrays = 0, matrices = 0, chosen = 1;
    bool is_collection = false;
    Status status = start_archive(source);

    while (status == STATUS_OK && (status = source_next_member(source)) == STATUS_OK && source->member) {
        size_t used = strlen(source->passed);
        const char *suffix = strrchr(source->member, '.');

        if (!*source->member || is_collection_member(source->member, source->request->role))
            return STATUS_OK;
        snprintf(source->passed + used, sizeof source->passed - used, "%s%s", used ? ", " : "", source->member);
        is_collection |= is_collection_member(source->member, ROLE_MATRIX);
        files++;
        arrays += suffix && !strcmp(suffix, ".npy");
        if (suffix && !strcasecmp(suffix, ".mtx") && !matrices++)
            chosen = files;
    }
    if (status != STATUS_OK || files == 0 || (files > 1 && matrices != 1 && arrays < files))
        return status;
    if (is_collection)
        return refuse_at(source, 0, "the archive holds a matrix, but no vector");
    if (gzrewind(source->file) != 0)
        return refuse_at(source, 0, "this archive cannot be read from a pipe; name its file");
    source->is_npz = arrays == files;
    for (status = start_archive(source); chosen > 0 && status == STATUS_OK; chosen--)
        status = source_next_member(source);
    return status;
}

Status source_open(const FileRequest *request, Source *source, Error *err)
{
    bool is_stdin = !strcmp(request->path, "-");
    struct stat about;

    *source = (Source){.request = request, .err = err, .window = {source->block, source->block}};
    snprintf(source->name, sizeof source->name, "%.250s", is_stdin ? "standard input" : request->path);
    source->file = is_stdin ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(request->path, "rbe");
    if (!source->file || (is_stdin ? fstat(STDIN_FILENO, &about) : stat(request->path, &about)) != 0)
        return fail(err, STATUS_IO, "%s: %s", source->name, strerror(errno));
    source->size = S_ISREG(about.st_mode) ? about.st_size : -1;
    source->limit = request->size_limit ? request->size_limit : INT64_C(256) << 30;
    gzbuffer(source->file, sizeof source->block / 2); /* so that zlib fills the block without a copy */
    if (find_member(source))
        return err->status;
    if (source->member && *source->member && !source->is_npz)
        snprintf(source->name, sizeof source->name, "%.250s (%.250s)", request->path, source->member);
    return source_fill(source, sizeof source->block / 2);
}

void source_close(Source *source)
{
    archive_read_free(source->archive);
    gzclose(source->file);
    free(source->buffer);
}

Status source_fill(Source *source, size_t length)
{
    Status status = STATUS_OK;

    while (span_length(source->window) < length && !source->at_end && status == STATUS_OK) {
        int64_t used = (int64_t)span_length(source->window), needed = used + (int64_t)sizeof source->block + PADDING;

        if (used && source->window.begin != source->buffer)
            memmove(source->buffer, source->window.begin, used);
        if (needed > source->capacity && !resize(&source->buffer, source->capacity = 2 * needed, 1))
            return out_of_memory(source);

        char *end = source->buffer + used;
        la_ssize_t count = source->member ? archive_read_data(source->archive, end, sizeof source->block) : 0;

        source->at_end = count <= 0;
        source->produced += count;
        source->window = (Span){source->buffer, memset(count > 0 ? end + count : end, 0, PADDING)};
        status = check(source, count);
    }
    source->lines_end = source->window.begin;
    return status;
}

Status source_finish(Source *source)
{
    Status status = STATUS_OK;

    for (source->line = 0; !source->at_end && status == STATUS_OK; status = source_fill(source, 1))
        source->window.begin = source->window.end;
    while (source->member && *source->member && status == STATUS_OK)
        status = source_next_member(source);
    for (int count = 1; count > 0 && status == STATUS_OK; status = check(source, ARCHIVE_OK))
        source->produced += count = gzread(source->file, source->block, sizeof source->block);
    return status;
}
