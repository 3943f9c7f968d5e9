/* Writes Matrix Market, CSV and .npy files, through libarchive's compressors. */
#include "client/cli/files/write.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/cli/files/input/text.h"

#define NAMED(suffix) "\\." suffix "(\\.(gz|bz2|xz|zst))?$"

static int filter_of(const char *path)
{
    Span suffix = span_of(strrchr(path, '.') ? strrchr(path, '.') : "");

    return span_equals(suffix, ".gz")    ? ARCHIVE_FILTER_GZIP
           : span_equals(suffix, ".bz2") ? ARCHIVE_FILTER_BZIP2
           : span_equals(suffix, ".xz")  ? ARCHIVE_FILTER_XZ
           : span_equals(suffix, ".zst") ? ARCHIVE_FILTER_ZSTD
                                         : ARCHIVE_FILTER_NONE;
}

/* Names the draft, if there is one. Links, pipes and devices are written through, not replaced. */
static int open_destination(const char *path, char draft[PATH_MAX])
{
    struct stat about;
    bool exists = lstat(path, &about) == 0;

    if (!strcmp(path, "-"))
        return dup(STDOUT_FILENO);
    if (!exists || S_ISREG(about.st_mode)) {
        snprintf(draft, PATH_MAX, "%s.%ld.part", path, (long)getpid());
        int descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? about.st_mode & 0777 : 0666);

        if (descriptor >= 0)
            return descriptor;
        draft[0] = '\0';
    }
    return open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
}

static ssize_t feed_archive(void *archive, const char *bytes, size_t size)
{
    return archive_write_data(archive, bytes, size) < 0 ? 0 : (ssize_t)size;
}

static Status write_with(Writer *put, const Written *written, const char *path, Error *err)
{
    char draft[PATH_MAX] = "";
    struct archive *archive = archive_write_new();
    struct archive_entry *entry = archive_entry_new();
    FILE *file = archive && entry ? fopencookie(archive, "w", (cookie_io_functions_t){.write = feed_archive}) : NULL;
    int descriptor = file ? open_destination(path, draft) : -1;

    if (entry)
        archive_entry_set_filetype(entry, AE_IFREG);

    bool done = descriptor >= 0 && archive_write_add_filter(archive, filter_of(path)) >= ARCHIVE_WARN
                && !archive_write_set_format_raw(archive) && !archive_write_set_bytes_in_last_block(archive, 1)
                && !archive_write_open_fd(archive, descriptor) && !archive_write_header(archive, entry)
                && put(file, written) && !fflush(file) && !ferror(file) && !archive_write_close(archive);
    int failure = done ? 0 : archive && archive_errno(archive) > 0 ? archive_errno(archive) : errno ? errno : EIO;

    if (file)
        fclose(file);
    archive_entry_free(entry);
    archive_write_free(archive);
    if (descriptor >= 0 && (close(descriptor) != 0 || (done && *draft && rename(draft, path) != 0)) && done)
        failure = errno;
    if (failure && *draft)
        unlink(draft);
    return failure ? fail(err, STATUS_IO, "cannot write %s: %s", path, strerror(failure)) : STATUS_OK;
}

/* A line for each entry, or with `by_rows` for each row of a block. */
static bool put_values(FILE *file, const Written *a, char separator, bool by_rows)
{
    int64_t parts = scalar_is_complex(a->type) ? 2 : 1, per_line = by_rows ? a->cols : 1;
    bool is_single = scalar_is_single(a->type);

    for (int64_t i = 0; i < a->count && !ferror(file); i++) {
        int64_t first = parts * (by_rows ? i / a->cols + i % a->cols * a->rows : i);

        if (a->is_sparse)
            fprintf(file, "%" PRId64 "%c%" PRId64 "%c", a->row_indices[i] + 1, separator, a->col_indices[i] + 1,
                    separator);
        for (int64_t at = first; at < first + parts; at++)
            fprintf(file, "%.*g%c", is_single ? 9 : 17,
                    is_single ? ((float *)a->values)[at] : ((double *)a->values)[at],
                    at + 1 < first + parts || (i + 1) % per_line ? separator : '\n');
    }
    return !ferror(file);
}

static bool put_matrix_market(FILE *file, const Written *a)
{
    fprintf(file, "%%%%MatrixMarket matrix %s %s general\n%" PRId64 " %" PRId64, a->is_sparse ? "coordinate" : "array",
            scalar_is_complex(a->type) ? "complex" : "real", a->rows, a->cols);
    fprintf(file, a->is_sparse ? " %" PRId64 "\n" : "\n", a->count);
    return put_values(file, a, ' ', false);
}

/* Triplets have no sizes, so an empty last row or column gets a zero. */
static bool put_triplets(FILE *file, const Written *a)
{
    bool is_complex = scalar_is_complex(a->type), has_last_col = false;

    for (int64_t i = 0; i < a->count; i++)
        has_last_col |= a->col_indices[i] == a->cols - 1;
    fprintf(file, "row,column,%s\n", is_complex ? "re,im" : "value");
    put_values(file, a, ',', false);
    if (a->rows && a->cols && (!has_last_col || a->row_indices[a->count - 1] < a->rows - 1))
        fprintf(file, "%" PRId64 ",%" PRId64 ",0%s\n", a->rows, a->cols, is_complex ? ",0" : "");
    return !ferror(file);
}

/* The header also keeps whole numbers from looking like an index, or like decimal commas. */
static bool put_columns(FILE *file, const Written *a)
{
    for (int64_t col = 1; col <= a->cols; col++) {
        fprintf(file, scalar_is_complex(a->type) ? "x%" PRId64 "_re,x%" PRId64 "_im" : "x%" PRId64, col, col);
        fputc(col < a->cols ? ',' : '\n', file);
    }
    return put_values(file, a, ',', true);
}

NpyHeader npy_header(char kind, size_t size, int64_t rows, int64_t cols)
{
    NpyHeader header = {"\x93NUMPY\1\0\x76"}; /* the version, and the length of the rest */
    char shape[48] = "", dictionary[sizeof header];

    if (rows >= 0)
        snprintf(shape, sizeof shape, cols == 1 ? "%" PRId64 "," : "%" PRId64 ", %" PRId64, rows, cols);
    snprintf(dictionary, sizeof dictionary, "{'descr': '<%c%d', 'fortran_order': %s, 'shape': (%s), }", kind,
             (uint8_t)size, cols == 1 ? "False" : "True", shape);
    snprintf(header.bytes + 10, sizeof header - 10, "%-117.117s", dictionary);
    header.bytes[sizeof header - 1] = '\n';
    return header;
}

static bool put_npy(FILE *file, const Written *a)
{
    NpyHeader header = npy_header(scalar_is_complex(a->type) ? 'c' : 'f', scalar_size(a->type), a->rows, a->cols);

    return fwrite(&header, sizeof header, 1, file)
           && (!a->count || fwrite(a->values, scalar_size(a->type), a->count, file));
}

static bool put_text(FILE *file, const Written *written)
{
    return fputs(written->values, file) >= 0;
}

Status file_check_writable(const char *path, bool is_sparse, Error *err)
{
    struct stat about;
    bool exists = stat(path, &about) == 0;

    if (is_sparse && matches(span_of(path), NAMED("npy")))
        return fail(err, STATUS_INVALID, "%s: .npy cannot hold a sparse matrix; write .npz, .mtx or .csv", path);
    if (exists && S_ISDIR(about.st_mode))
        return fail(err, STATUS_IO, "cannot write %s: it is a folder", path);
    if (strcmp(path, "-") != 0 && access(exists ? path : dirname(strndupa(path, PATH_MAX)), W_OK) != 0)
        return fail(err, STATUS_IO, "cannot write %s: %s", path, strerror(errno));
    return STATUS_OK;
}

Status file_write(const char *path, const Written *written, Error *err)
{
    Span name = span_of(strrchr(path, '/') ? strrchr(path, '/') : path);
    Writer *put_csv = written->is_sparse ? put_triplets : put_columns;
    Writer *put = matches(name, NAMED("npy")) ? put_npy : matches(name, NAMED("npz")) ? put_npz : put_matrix_market;
    Status status = file_check_writable(path, written->is_sparse, err);

    return status == STATUS_OK ? write_with(matches(name, NAMED("csv")) ? put_csv : put, written, path, err) : status;
}

Status file_write_text(const char *path, const char *text, Error *err)
{
    return write_with(put_text, &(Written){.values = text}, path, err);
}
