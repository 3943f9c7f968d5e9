/* Reads a range of rows back to rank 0. Each rank puts its part of the range in order once, and chunks are cut from
 * that. */
#include "dist/ops/read.h"

#include <inttypes.h>

#include "dist/assembly/placement.h"
#include "dist/linear/entries.h"

struct MatrixReader {
    Group *group;
    ScalarType type;
    Placement offsets, entries;
    void *arrays[READ_VALUES + 1];
    Holdings holdings;
};

static int32_t local_row(const Layout *layout, int64_t row)
{
    int64_t local = row - layout->first;

    return local < 0 ? 0 : local > layout->count ? layout->count : (int32_t)local;
}

/* Collective. The last rank has the offset that ends the range as well. */
static void fill_reader(Work *work, MatrixReader *reader, const Matrix *a, int32_t begin, int32_t end)
{
    Group *group = work->group;
    Rows rows = matrix_rows(work, a);
    Entries entries = entries_sorted(work, &rows, begin, end, sizeof(int64_t));
    int32_t count = end - begin + (group->rank == group->size - 1);
    Indices offsets = indices_temporary(work, count, sizeof(int64_t));
    Indices start = {element_at(rows.csr.start, begin, sizeof(int32_t)), sizeof(int32_t)};

    placement_in_rank_order(work, &reader->offsets, count);

    int64_t before = placement_in_rank_order(work, &reader->entries, entries.count);
    int64_t shift = before - indices_read(work, start, 0);

    RUN(work, rebase_indices, count, .to = offsets, .from = start, .shift = shift);
    reader->arrays[READ_OFFSETS] = work_keep(work, &reader->holdings, offsets.data);
    reader->arrays[READ_ROWS] = work_keep(work, &reader->holdings, entries.row.data);
    reader->arrays[READ_COLUMNS] = work_keep(work, &reader->holdings, entries.column.data);
    reader->arrays[READ_VALUES] = work_keep(work, &reader->holdings, entries.values);
}

Status matrix_reader_create(const Matrix *a, int64_t first_row, int64_t rows, MatrixReader **out, Error *err)
{
    const Layout *layout = a->pattern->row_layout;

    if (first_row < 0 || first_row > layout->size || rows > layout->size - first_row)
        return fail(err, STATUS_INVALID, "cannot read %" PRId64 " rows from row %" PRId64 ": the matrix has %" PRId64,
                    rows < 0 ? 0 : rows, first_row, layout->size);

    Work work = work_begin(layout->group, err);
    MatrixReader *reader = host_alloc(1, sizeof *reader);

    if (reader) {
        *reader = (MatrixReader){.group = layout->group, .type = a->type};
        fill_reader(&work, reader, a, local_row(layout, first_row),
                    local_row(layout, rows < 0 ? layout->size : first_row + rows));
    } else {
        work_fail(&work, STATUS_NO_MEMORY, "no host memory for reading the matrix");
    }

    Status status = work_finish(&work);

    if (status == STATUS_OK)
        *out = reader;
    else
        matrix_reader_destroy(reader);
    return status;
}

void matrix_reader_destroy(MatrixReader *reader)
{
    if (!reader)
        return;
    placement_release(&reader->offsets);
    placement_release(&reader->entries);
    holdings_release(reader->group->device, &reader->holdings);
    host_free(reader);
}

int64_t matrix_reader_rows(const MatrixReader *reader)
{
    return reader->offsets.placed - 1;
}

int64_t matrix_reader_entries(const MatrixReader *reader)
{
    return reader->entries.placed;
}

Status matrix_reader_read(const MatrixReader *reader, ReadArray array, int64_t first, int64_t count, void *data,
                          Error *err)
{
    const Placement *placement = array == READ_OFFSETS ? &reader->offsets : &reader->entries;

    if (first < 0 || count < 0 || count > placement->placed - first)
        return fail(err, STATUS_INVALID, "cannot read %" PRId64 " elements from %" PRId64 " on: there are %" PRId64,
                    count, first, placement->placed);
    placement_gather(reader->group, placement, first, count, data, reader->arrays[array],
                     array == READ_VALUES ? scalar_size(reader->type) : sizeof(int64_t));
    return STATUS_OK;
}

Status matrix_reader_spread(const MatrixReader *reader, Spread *spread, Error *err)
{
    const size_t sizes[] = {sizeof(int64_t), sizeof(int64_t), scalar_size(reader->type)};

    return spread_of_arrays(spread, reader->group, &reader->entries, reader->arrays + READ_ROWS, sizes, COUNT_OF(sizes),
                            err);
}
