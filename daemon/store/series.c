/* The files of a series, as docs/saved-state.md lays them out. */
#include "daemon/store/series.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

static const char MAGIC[] = "sparsed-piece 1\n";

enum {
    MAGIC_BYTES = sizeof MAGIC - 1,
    BLOCK_BYTES = 4 << 20,
    CHECKSUM_BYTES = sizeof(uint64_t),
    ARRAYS = 3, /* rows, columns, values */
};

typedef struct {
    const Series *series;
    size_t number;
    size_t widths[ARRAYS], element_size;
    int64_t block_elements;
    char path[PATH_MAX];
} PieceFile;

/* The elements `from` to `to` of a piece, the first of which is number `at` of a share. */
typedef struct {
    int64_t from, to, at;
} PieceRange;

static void piece_init(PieceFile *piece, const char *folder, const Series *series, size_t number)
{
    size_t index = (size_t)series->index_size, element = 2 * index + series->value_size;

    piece->series = series;
    piece->number = number;
    piece->widths[0] = piece->widths[1] = index;
    piece->widths[2] = series->value_size;
    piece->element_size = element;
    piece->block_elements = (int64_t)(BLOCK_BYTES / element);
    snprintf(piece->path, sizeof piece->path, "%s/%016" PRIx64 ".%zu", folder, series->id, number);
}

/* The seed ties a block to its place, so that a block or a file that has been moved is found out. */
static uint64_t block_checksum(const PieceFile *piece, int64_t block, char *const arrays[ARRAYS], size_t count)
{
    const uint64_t place[] = {piece->series->id, piece->number, (uint64_t)block};
    uint64_t sum = XXH3_64bits(place, sizeof place);

    for (int i = 0; i < ARRAYS; i++)
        if (piece->widths[i])
            sum = XXH3_64bits_withSeed(arrays[i], count * piece->widths[i], sum);
    return sum;
}

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static void share_arrays(const PieceFile *piece, const Share *share, int64_t first, char *arrays[ARRAYS])
{
    char *const starts[] = {share->rows, share->columns, share->values};

    for (int i = 0; i < ARRAYS; i++)
        arrays[i] = piece->widths[i] ? starts[i] + (size_t)first * piece->widths[i] : NULL;
}

static bool write_blocks(FILE *file, const PieceFile *piece, const Share *share)
{
    bool written = fwrite(MAGIC, MAGIC_BYTES, 1, file) == 1;

    for (int64_t block = 0, first = 0; written && first < share->count; block++, first += piece->block_elements) {
        size_t count = (size_t)smaller(piece->block_elements, share->count - first);
        char *arrays[ARRAYS];

        share_arrays(piece, share, first, arrays);
        for (int i = 0; written && i < ARRAYS; i++)
            written = !piece->widths[i] || fwrite(arrays[i], piece->widths[i], count, file) == count;

        uint64_t sum = block_checksum(piece, block, arrays, count);
        written = written && fwrite(&sum, sizeof sum, 1, file) == 1;
    }
    return written && !fflush(file) && !fsync(fileno(file));
}

Status piece_write(const char *folder, const Series *series, size_t number, const Share *share, Error *err)
{
    PieceFile piece;

    if (!share->count)
        return STATUS_OK;
    piece_init(&piece, folder, series, number);

    int descriptor = open(piece.path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    int cause = file && write_blocks(file, &piece, share) ? 0 : errno ? errno : EIO;
    if (file ? fclose(file) : descriptor >= 0 && close(descriptor))
        cause = cause ? cause : errno;
    return cause ? fail(err, STATUS_IO, "cannot write %.400s: %s", piece.path, strerror(cause)) : STATUS_OK;
}

void piece_remove(const char *folder, const Series *series, size_t number)
{
    PieceFile piece;

    piece_init(&piece, folder, series, number);
    unlink(piece.path);
}

static Status unreadable(const PieceFile *piece, Error *err)
{
    return fail(err, STATUS_IO, "cannot read %.400s: %s", piece->path, strerror(errno));
}

static Status damaged(const PieceFile *piece, const char *symptom, Error *err)
{
    return fail(err, STATUS_IO, "%.400s is damaged: %s", piece->path, symptom);
}

/* The bytes of a file that holds `count` elements. */
static off_t piece_bytes(const PieceFile *piece, int64_t count)
{
    int64_t blocks = (count + piece->block_elements - 1) / piece->block_elements;

    return MAGIC_BYTES + count * (off_t)piece->element_size + blocks * CHECKSUM_BYTES;
}

static Status check_size(const PieceFile *piece, Error *err)
{
    struct stat about;

    if (stat(piece->path, &about))
        return unreadable(piece, err);
    return about.st_size == piece_bytes(piece, piece->series->pieces[piece->number])
               ? STATUS_OK
               : damaged(piece, "its size is wrong", err);
}

static Status read_exactly(const PieceFile *piece, FILE *file, off_t offset, void *to, size_t bytes, Error *err)
{
    if (!fseeko(file, offset, SEEK_SET) && fread(to, bytes, 1, file) == 1)
        return STATUS_OK;
    return feof(file) ? damaged(piece, "it ends early", err) : unreadable(piece, err);
}

/* Reads one block into `room`, and points `arrays` at its parts. */
static Status read_block(const PieceFile *piece, FILE *file, int64_t block, char *room, char *arrays[ARRAYS],
                         Error *err)
{
    int64_t first = block * piece->block_elements;
    size_t count = (size_t)smaller(piece->block_elements, piece->series->pieces[piece->number] - first);
    Status status =
        read_exactly(piece, file, piece_bytes(piece, first), room, count * piece->element_size + CHECKSUM_BYTES, err);
    uint64_t sum;

    for (int i = 0; i < ARRAYS; room += count * piece->widths[i++])
        arrays[i] = room;
    if (status != STATUS_OK)
        return status;
    memcpy(&sum, room, sizeof sum);
    return sum == block_checksum(piece, block, arrays, count) ? STATUS_OK
                                                              : damaged(piece, "a checksum does not match", err);
}

static Status read_blocks(const PieceFile *piece, FILE *file, char *room, PieceRange range, const Share *share,
                          Error *err)
{
    Status status = read_exactly(piece, file, 0, room, MAGIC_BYTES, err);

    if (status == STATUS_OK && memcmp(room, MAGIC, MAGIC_BYTES) != 0)
        return damaged(piece, "its first line is wrong", err);
    for (int64_t count; status == STATUS_OK && range.from < range.to; range.from += count, range.at += count) {
        int64_t skipped = range.from % piece->block_elements;
        char *sources[ARRAYS], *targets[ARRAYS];

        count = smaller(piece->block_elements - skipped, range.to - range.from);
        status = read_block(piece, file, range.from / piece->block_elements, room, sources, err);
        share_arrays(piece, share, range.at, targets);
        for (int i = 0; status == STATUS_OK && i < ARRAYS; i++)
            if (targets[i])
                memcpy(targets[i], sources[i] + (size_t)skipped * piece->widths[i], (size_t)count * piece->widths[i]);
    }
    return status;
}

static Status read_span(const PieceFile *piece, PieceRange range, const Share *share, Error *err)
{
    FILE *file = fopen(piece->path, "re");

    if (!file)
        return unreadable(piece, err);

    char *room = malloc(BLOCK_BYTES + CHECKSUM_BYTES);
    Status status = room ? read_blocks(piece, file, room, range, share, err)
                         : fail(err, STATUS_NO_MEMORY, "no memory to read %.400s", piece->path);
    free(room);
    fclose(file);
    return status;
}

Status series_read(const char *folder, const Series *series, const Share *share, Error *err)
{
    Status status = STATUS_OK;
    int64_t start = 0;

    for (size_t number = 0; status == STATUS_OK && number < series->piece_count; start += series->pieces[number++]) {
        int64_t from = share->first > start ? share->first - start : 0;
        PieceRange range = {from, smaller(series->pieces[number], share->first + share->count - start),
                            start + from - share->first};
        PieceFile piece;

        if (range.from >= range.to)
            continue;
        piece_init(&piece, folder, series, number);
        status = share->rows || share->values ? read_span(&piece, range, share, err) : check_size(&piece, err);
    }
    return status;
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
