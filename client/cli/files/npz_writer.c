/* Writes a sparse matrix as SciPy's save_npz() does, in the layout csr, or vectors as the one array x. */
#include <archive.h>
#include <archive_entry.h>
#include <stdlib.h>

#include "client/cli/files/write.h"

enum {
    PIECE_SIZE = 1 << 20
};

static bool put_member(struct archive *zip, const char *name, NpyHeader header, const void *data, size_t size)
{
    struct archive_entry *entry = archive_entry_new();

    if (!entry)
        return false;
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, (int64_t)(sizeof header.bytes + size));

    bool done = archive_write_header(zip, entry) == ARCHIVE_OK
                && archive_write_data(zip, header.bytes, sizeof header.bytes) >= 0;

    for (size_t at = 0; at < size && done; at += PIECE_SIZE)
        done = archive_write_data(zip, (const char *)data + at, size - at < PIECE_SIZE ? size - at : PIECE_SIZE) >= 0;
    archive_entry_free(entry);
    return done;
}

static bool put_indices(struct archive *zip, const char *name, const int64_t *indices, int64_t count)
{
    return put_member(zip, name, npy_header('i', sizeof *indices, count, 1), indices, count * sizeof *indices);
}

static bool put_pattern(struct archive *zip, const Written *written)
{
    int64_t *offsets = calloc(written->rows + 1, sizeof *offsets);

    if (!offsets)
        return false;
    for (int64_t i = 0; i < written->count; i++)
        offsets[written->row_indices[i] + 1]++;
    for (int64_t row = 0; row < written->rows; row++)
        offsets[row + 1] += offsets[row];

    bool done = put_indices(zip, "indices.npy", written->col_indices, written->count)
                && put_indices(zip, "indptr.npy", offsets, written->rows + 1)
                && put_member(zip, "format.npy", npy_header('S', 3, -1, 1), "csr", 3)
                && put_indices(zip, "shape.npy", (int64_t[]){written->rows, written->cols}, 2);

    free(offsets);
    return done;
}

bool put_npz(FILE *file, const Written *written)
{
    struct archive *zip = archive_write_new();
    size_t size = scalar_size(written->type);
    NpyHeader header =
        npy_header(scalar_is_complex(written->type) ? 'c' : 'f', size,
                   written->is_sparse ? written->count : written->rows, written->is_sparse ? 1 : written->cols);
    bool done =
        zip && archive_write_set_format_zip(zip) == ARCHIVE_OK
        && archive_write_set_options(zip, "compression-level=1") == ARCHIVE_OK
        && archive_write_set_bytes_in_last_block(zip, 1) == ARCHIVE_OK
        && archive_write_open_FILE(zip, file) == ARCHIVE_OK && (!written->is_sparse || put_pattern(zip, written))
        && put_member(zip, written->is_sparse ? "data.npy" : "x.npy", header, written->values, written->count * size)
        && archive_write_close(zip) == ARCHIVE_OK;

    archive_write_free(zip);
    return done;
}
