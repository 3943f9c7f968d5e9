/* Writes Matrix Market, CSV and .npy files. */
#include "client/cli/files/write.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BUFFER_SIZE = 1 << 16,
    LONGEST_PIECE = 256,
    NPY_HEADER_SIZE = 128,
};

typedef struct {
    const char *suffix;
    int filter;
} Compression;

static const Compression compressions[] = {
    {".gz", ARCHIVE_FILTER_GZIP},  {".bz2", ARCHIVE_FILTER_BZIP2}, {".xz", ARCHIVE_FILTER_XZ},
    {".zst", ARCHIVE_FILTER_ZSTD}, {"", ARCHIVE_FILTER_NONE},
};

typedef struct {
    const char *path;
    char draft[PATH_MAX]; /* where it is written before it is renamed, or "" */
    int descriptor;
    struct archive *archive;
    int failure; /* the first errno */
    size_t used;
    char buffer[BUFFER_SIZE];
} OutputFile;

static bool has_suffix(const char *path, const char *suffix, size_t ignored)
{
    size_t length = strlen(path) - ignored;

    return length >= strlen(suffix) && !strncasecmp(path + length - strlen(suffix), suffix, strlen(suffix));
}

static const Compression *compression_of(const char *path)
{
    const Compression *compression = compressions;

    while (compression->filter != ARCHIVE_FILTER_NONE && !has_suffix(path, compression->suffix, 0))
        compression++;
    return compression;
}

static bool has_format(const char *path, const char *suffix)
{
    return has_suffix(path, suffix, strlen(compression_of(path)->suffix));
}

static void check(OutputFile *sink, bool succeeded)
{
    if (!succeeded && !sink->failure)
        sink->failure = sink->archive && archive_errno(sink->archive) > 0 ? archive_errno(sink->archive)
                        : errno                                           ? errno
                                                                          : EIO;
}

static void put_bytes(OutputFile *sink, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size && !sink->failure; done += BUFFER_SIZE)
        check(sink,
              archive_write_data(sink->archive, bytes + done, size - done < BUFFER_SIZE ? size - done : BUFFER_SIZE)
                  >= 0);
}

static void flush(OutputFile *sink)
{
    put_bytes(sink, sink->buffer, sink->used);
    sink->used = 0;
}

__attribute__((format(printf, 2, 3))) static void put(OutputFile *sink, const char *format, ...)
{
    va_list arguments;

    if (sink->used + LONGEST_PIECE > BUFFER_SIZE)
        flush(sink);
    va_start(arguments, format);
    sink->used += vsnprintf(sink->buffer + sink->used, LONGEST_PIECE, format, arguments);
    va_end(arguments);
}

/* Links, pipes and devices are written through, not replaced. */
static int open_destination(OutputFile *sink)
{
    struct stat about;
    bool exists = lstat(sink->path, &about) == 0;

    if (!strcmp(sink->path, "-"))
        return dup(STDOUT_FILENO);
    if (!exists || S_ISREG(about.st_mode)) {
        snprintf(sink->draft, sizeof sink->draft, "%s.%ld.part", sink->path, (long)getpid());
        int descriptor =
            open(sink->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? about.st_mode & 0777 : 0666);

        if (descriptor >= 0)
            return descriptor;
        sink->draft[0] = '\0';
    }
    return open(sink->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
}

static void sink_open(OutputFile *sink, const char *path)
{
    struct archive_entry *entry = archive_entry_new();

    *sink = (OutputFile){.path = path, .archive = archive_write_new()};
    sink->descriptor = open_destination(sink);
    check(sink, sink->descriptor >= 0 && entry && sink->archive);
    if (!sink->failure) {
        archive_entry_set_filetype(entry, AE_IFREG);
        check(sink, archive_write_add_filter(sink->archive, compression_of(path)->filter) >= ARCHIVE_WARN
                        && archive_write_set_format_raw(sink->archive) == ARCHIVE_OK
                        && archive_write_set_bytes_in_last_block(sink->archive, 1) == ARCHIVE_OK
                        && archive_write_open_fd(sink->archive, sink->descriptor) == ARCHIVE_OK
                        && archive_write_header(sink->archive, entry) == ARCHIVE_OK);
    }
    archive_entry_free(entry);
}

static Status sink_close(OutputFile *sink, Error *err)
{
    flush(sink);
    if (!sink->failure)
        check(sink, archive_write_close(sink->archive) == ARCHIVE_OK);
    archive_write_free(sink->archive);
    sink->archive = NULL;
    if (sink->descriptor >= 0)
        check(sink, close(sink->descriptor) == 0);
    if (*sink->draft && !sink->failure)
        check(sink, rename(sink->draft, sink->path) == 0);
    if (*sink->draft && sink->failure)
        unlink(sink->draft);
    return sink->failure ? fail(err, STATUS_IO, "cannot write %s: %s", sink->path, strerror(sink->failure)) : STATUS_OK;
}

/* One value, with `separator` between the parts of a complex one, and then `end`. */
static void put_value(OutputFile *sink, const Written *written, int64_t index, char separator, char end)
{
    int parts = scalar_is_complex(written->type) ? 2 : 1;

    for (int part = 0; part < parts; part++) {
        int64_t at = index * parts + part;
        char after = (char)(part + 1 < parts ? separator : end);

        if (scalar_is_single(written->type))
            put(sink, "%.9g%c", ((const float *)written->values)[at], after);
        else
            put(sink, "%.17g%c", ((const double *)written->values)[at], after);
    }
}

static void put_entries(OutputFile *sink, const Written *written, char separator)
{
    for (int64_t i = 0; i < written->count && !sink->failure; i++) {
        if (written->is_sparse)
            put(sink, "%" PRId64 "%c%" PRId64 "%c", written->row_indices[i] + 1, separator, written->col_indices[i] + 1,
                separator);
        put_value(sink, written, i, separator, '\n');
    }
}

static void put_matrix_market(OutputFile *sink, const Written *written)
{
    put(sink, "%%%%MatrixMarket matrix %s %s general\n%" PRId64 " %" PRId64,
        written->is_sparse ? "coordinate" : "array", scalar_is_complex(written->type) ? "complex" : "real",
        written->rows, written->cols);
    if (written->is_sparse)
        put(sink, " %" PRId64, written->count);
    put(sink, "\n");
    put_entries(sink, written, ' ');
}

/* The header also keeps two columns of whole numbers from looking like one with decimal commas. */
static void put_csv(OutputFile *sink, const Written *written)
{
    if (written->is_sparse) {
        put(sink, "row,column,%s\n", scalar_is_complex(written->type) ? "re,im" : "value");
        put_entries(sink, written, ',');
        return;
    }
    for (int64_t col = 1; col <= written->cols; col++) {
        char end = col < written->cols ? ',' : '\n';

        if (scalar_is_complex(written->type))
            put(sink, "x%" PRId64 "_re,x%" PRId64 "_im%c", col, col, end);
        else
            put(sink, "x%" PRId64 "%c", col, end);
    }
    for (int64_t row = 0; row < written->rows && !sink->failure; row++)
        for (int64_t col = 0; col < written->cols; col++)
            put_value(sink, written, row + col * written->rows, ',', col + 1 < written->cols ? ',' : '\n');
}

static void put_npy(OutputFile *sink, const Written *written)
{
    char columns[24] = "", dictionary[NPY_HEADER_SIZE];
    int length = NPY_HEADER_SIZE - 10;

    if (written->cols != 1)
        snprintf(columns, sizeof columns, " %" PRId64, written->cols);
    snprintf(dictionary, sizeof dictionary, "{'descr': '<%c%zu', 'fortran_order': %s, 'shape': (%" PRId64 ",%s), }",
             scalar_is_complex(written->type) ? 'c' : 'f', scalar_size(written->type), *columns ? "True" : "False",
             written->rows, columns);
    put(sink, "\x93NUMPY%c%c%c%c%-*s\n", 1, 0, length, 0, length - 1, dictionary);
    flush(sink);
    put_bytes(sink, written->values, written->count * scalar_size(written->type));
}

Status file_check_writable(const char *path, bool is_sparse, Error *err)
{
    char copy[PATH_MAX];
    struct stat about;
    bool exists = stat(path, &about) == 0;

    snprintf(copy, sizeof copy, "%s", path);
    if (is_sparse && has_format(path, ".npy"))
        return fail(err, STATUS_INVALID, "%s: .npy cannot hold a sparse matrix; write .mtx or .csv", path);
    if (exists && S_ISDIR(about.st_mode))
        return fail(err, STATUS_IO, "cannot write %s: it is a folder", path);
    if (strcmp(path, "-") != 0 && access(exists ? path : dirname(copy), W_OK) != 0)
        return fail(err, STATUS_IO, "cannot write %s: %s", path, strerror(errno));
    return STATUS_OK;
}

Status file_write(const char *path, const Written *written, Error *err)
{
    Status status = file_check_writable(path, written->is_sparse, err);
    OutputFile sink;

    if (status != STATUS_OK)
        return status;
    sink_open(&sink, path);
    if (has_format(path, ".npy"))
        put_npy(&sink, written);
    else if (has_format(path, ".csv"))
        put_csv(&sink, written);
    else
        put_matrix_market(&sink, written);
    return sink_close(&sink, err);
}

Status file_write_text(const char *path, const char *text, Error *err)
{
    OutputFile sink;

    sink_open(&sink, path);
    put_bytes(&sink, text, strlen(text));
    return sink_close(&sink, err);
}
