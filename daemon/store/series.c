/* The files of a series, as docs/saved-state.md lays them out. */
#include "daemon/store/series.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

static const int64_t MOST_ELEMENTS = (int64_t)1 << 44;

enum {
    LARGEST_BLOCK = 4 << 20, /* and that of a description which gives none */
    LARGEST_VALUE = MAX_COLUMNS * sizeof(Number),
    ARRAYS = 3, /* rows, columns, values */
};

uint64_t series_id(const json_t *description)
{
    const char *id = text_at(description, "series");

    return strlen(id) == SERIES_ID_SIZE - 1 ? strtoull(id, NULL, 16) : 0;
}

double series_elements(const json_t *description)
{
    const json_t *pieces = json_object_get(description, "pieces");
    double count = 0;

    for (size_t i = 0; i < json_array_size(pieces); i++)
        count += json_number_value(json_array_get(pieces, i));
    return count;
}

double series_file_bytes(const json_t *description)
{
    double pieces = (double)json_array_size(json_object_get(description, "pieces"));
    double bytes =
        series_elements(description)
        * (2 * (double)number_at(description, "index_bytes") + (double)number_at(description, "value_bytes"));

    return fmax(bytes, 0) + pieces * (PIECE_HEADING_BYTES + CHECKSUM_BYTES);
}

bool series_visit(json_t *json, SeriesVisitor *visit, void *context)
{
    const char *key;
    size_t index;
    json_t *member;

    json_object_foreach (json, key, member)
        if (!series_visit(member, visit, context))
            return false;
    json_array_foreach (json, index, member)
        if (!series_visit(member, visit, context))
            return false;
    return !series_id(json) || visit(json, context);
}

static size_t width_of(const Series *series, int array)
{
    return array < 2 ? (size_t)series->index_size : series->value_size;
}

size_t series_element_bytes(const Series *series)
{
    return 2 * (size_t)series->index_size + series->value_size;
}

int64_t series_block_elements(const Series *series)
{
    return (int64_t)(series->block_bytes / series_element_bytes(series));
}

void piece_path(char path[PATH_MAX], const char *folder, uint64_t id, size_t piece)
{
    snprintf(path, PATH_MAX, "%s/%016" PRIx64 ".%zu", folder, id, piece);
}

/* The seed ties a block to its place, so that a block or a file that has been moved is found out. */
static uint64_t block_checksum(const Series *series, size_t piece, int64_t number, const char *block, int64_t count)
{
    const uint64_t place[] = {series->id, piece, (uint64_t)number};
    uint64_t sum = XXH3_64bits(place, sizeof place);

    for (int i = 0; i < ARRAYS; block += (size_t)count * width_of(series, i++))
        if (width_of(series, i))
            sum = XXH3_64bits_withSeed(block, (size_t)count * width_of(series, i), sum);
    return sum;
}

size_t block_seal(const Series *series, size_t piece, int64_t number, char *block, int64_t count)
{
    uint64_t sum = block_checksum(series, piece, number, block, count);
    size_t bytes = (size_t)count * series_element_bytes(series);

    memcpy(block + bytes, &sum, sizeof sum);
    return bytes + sizeof sum;
}

void series_remove(const char *folder, const json_t *description)
{
    char path[PATH_MAX];

    for (size_t piece = 0; piece < json_array_size(json_object_get(description, "pieces")); piece++) {
        piece_path(path, folder, series_id(description), piece);
        unlink(path);
    }
}

static bool is_stray_piece(const char *name, const json_t *kept)
{
    size_t digits = strspn(name, "0123456789abcdef");
    char id[SERIES_ID_SIZE] = {0};

    if (digits != SERIES_ID_SIZE - 1 || name[digits] != '.'
        || name[digits + 1 + strspn(name + digits + 1, "0123456789")])
        return false;
    return !json_object_get(kept, memcpy(id, name, digits));
}

void series_sweep(const char *folder, const json_t *kept)
{
    DIR *files = opendir(folder);

    for (const struct dirent *entry; files && (entry = readdir(files));)
        if (is_stray_piece(entry->d_name, kept))
            unlinkat(dirfd(files), entry->d_name, 0);
    if (files)
        closedir(files);
}

static Status unreadable(const char *path, Error *err)
{
    return fail(err, STATUS_IO, "cannot read %.400s: %s", path, strerror(errno));
}

static Status damaged(const char *path, const char *symptom, Error *err)
{
    return fail(err, STATUS_IO, "%.400s is damaged: %s", path, symptom);
}

/* The bytes of a file that holds `count` elements. */
static off_t piece_bytes(const Series *series, int64_t count)
{
    int64_t blocks = (count + series_block_elements(series) - 1) / series_block_elements(series);

    return PIECE_HEADING_BYTES + count * (off_t)series_element_bytes(series) + blocks * CHECKSUM_BYTES;
}

static Status check_size(const SeriesReader *reader, size_t piece, Error *err)
{
    int64_t count = reader->starts[piece + 1] - reader->starts[piece];
    char path[PATH_MAX];
    struct stat about;

    if (!count)
        return STATUS_OK;
    piece_path(path, reader->folder, reader->series.id, piece);
    if (stat(path, &about))
        return unreadable(path, err);
    return about.st_size == piece_bytes(&reader->series, count) ? STATUS_OK : damaged(path, "its size is wrong", err);
}

static Status read_exactly(const char *path, FILE *file, off_t offset, void *to, size_t bytes, Error *err)
{
    if (!fseeko(file, offset, SEEK_SET) && fread(to, bytes, 1, file) == 1)
        return STATUS_OK;
    return feof(file) ? damaged(path, "it ends early", err) : unreadable(path, err);
}

static Status read_block(SeriesReader *reader, const char *path, FILE *file, size_t piece, int64_t number, Error *err)
{
    const Series *series = &reader->series;
    int64_t most = series_block_elements(series), first = reader->starts[piece] + number * most;
    int64_t count = reader->starts[piece + 1] - first < most ? reader->starts[piece + 1] - first : most;
    size_t bytes = (size_t)count * series_element_bytes(series);
    char heading[PIECE_HEADING_BYTES];
    uint64_t sum;

    if (read_exactly(path, file, 0, heading, sizeof heading, err) != STATUS_OK
        || read_exactly(path, file, piece_bytes(series, number * most), reader->block, bytes + sizeof sum, err)
               != STATUS_OK)
        return err->status;
    if (memcmp(heading, PIECE_HEADING, sizeof heading) != 0)
        return damaged(path, "its first line is wrong", err);
    memcpy(&sum, reader->block + bytes, sizeof sum);
    if (sum != block_checksum(series, piece, number, reader->block, count))
        return damaged(path, "a checksum does not match", err);
    reader->block_first = first;
    reader->block_count = count;
    return STATUS_OK;
}

static Status hold_block_of(SeriesReader *reader, int64_t element, Error *err)
{
    char path[PATH_MAX];
    size_t piece = 0;

    if (element >= reader->block_first && element < reader->block_first + reader->block_count)
        return STATUS_OK;
    while (element >= reader->starts[piece + 1])
        piece++;
    piece_path(path, reader->folder, reader->series.id, piece);
    reader->block_count = 0;

    FILE *file = fopen(path, "re");
    if (!file)
        return unreadable(path, err);

    Status status = read_block(reader, path, file, piece,
                               (element - reader->starts[piece]) / series_block_elements(&reader->series), err);
    fclose(file);
    return status;
}

static Status read_range(Feed *feed, int64_t first, int64_t count, void *rows, void *columns, void *values, Error *err)
{
    SeriesReader *reader = (SeriesReader *)feed;
    char *targets[ARRAYS] = {rows, columns, values};

    if (first < 0 || count < 0 || count > feed->count - first)
        return manifest_lacks(err, "series");
    for (int64_t done = 0, run; done < count; done += run) {
        if (hold_block_of(reader, first + done, err) != STATUS_OK)
            return err->status;

        int64_t skipped = first + done - reader->block_first;
        const char *array = reader->block;

        run = reader->block_count - skipped < count - done ? reader->block_count - skipped : count - done;
        for (int i = 0; i < ARRAYS; i++) {
            size_t width = width_of(&reader->series, i);

            if (targets[i])
                memcpy(targets[i] + (size_t)done * width, array + (size_t)skipped * width, (size_t)run * width);
            array += (size_t)reader->block_count * width;
        }
    }
    return STATUS_OK;
}

static bool read_sizes(const json_t *description, Series *series)
{
    int64_t index = number_at(description, "index_bytes"), value = number_at(description, "value_bytes");
    int64_t block = json_object_get(description, "block_bytes") ? number_at(description, "block_bytes") : LARGEST_BLOCK;

    *series = (Series){series_id(description), (int32_t)index, (size_t)value, (size_t)block};
    return series->id && (index == 0 || index == 4 || index == 8) && value >= 0 && value <= LARGEST_VALUE
           && index + value > 0 && block >= 2 * index + value && block <= LARGEST_BLOCK;
}

Status series_open(SeriesReader *reader, const char *folder, const json_t *description, bool checks, Error *err)
{
    const json_t *pieces = json_object_get(description, "pieces");

    *reader = (SeriesReader){.feed.read = read_range, .folder = folder, .piece_count = json_array_size(pieces)};
    if (!read_sizes(description, &reader->series))
        return manifest_lacks(err, "series");
    if (!(reader->starts = host_calloc(reader->piece_count + 1, sizeof *reader->starts)))
        return fail(err, STATUS_NO_MEMORY, "no host memory to read it");
    for (size_t piece = 0; piece < reader->piece_count; piece++) {
        int64_t count = json_integer_value(json_array_get(pieces, piece));

        if (count < 0 || count > MOST_ELEMENTS - reader->starts[piece])
            return manifest_lacks(err, "series");
        reader->starts[piece + 1] = reader->starts[piece] + count;
        if (checks && check_size(reader, piece, err) != STATUS_OK)
            return err->status;
    }
    reader->feed.count = reader->starts[reader->piece_count];
    reader->feed.index_size = reader->series.index_size;

    size_t bytes = (size_t)reader->feed.count * series_element_bytes(&reader->series);
    reader->block =
        host_alloc((bytes < reader->series.block_bytes ? bytes : reader->series.block_bytes) + CHECKSUM_BYTES, 1);
    return reader->block ? STATUS_OK : fail(err, STATUS_NO_MEMORY, "no host memory to read it");
}

void series_close(SeriesReader *reader)
{
    host_free(reader->starts);
    host_free(reader->block);
    *reader = (SeriesReader){0};
}

bool file_write(int file, const void *data, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t written = write(file, (const char *)data + done, bytes - done);

        if (written < 0 && errno != EINTR)
            return false;
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}

/* Some file systems cannot sync a folder, and say so with EINVAL. */
Status folder_sync(const char *folder, Error *err)
{
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int cause = descriptor < 0 || fsync(descriptor) ? errno : 0;

    if (descriptor >= 0)
        close(descriptor);
    return cause && cause != EINVAL ? fail(err, STATUS_IO, "cannot sync %.400s: %s", folder, strerror(cause))
                                    : STATUS_OK;
}
