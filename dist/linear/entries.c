/* A rank's entries by their global rows and columns. */
#include "dist/linear/entries.h"

#include <inttypes.h>
#include <math.h>

#include "kernels/arrays.h"
#include "kernels/search.h"

static Entries coordinates(Work *work, const Rows *rows, int32_t first, int32_t count, int32_t *source, int32_t size)
{
    Entries entries = {count, indices_temporary(work, count, size), indices_temporary(work, count, size), NULL};
    int32_t *row = array_groups(work, rows->csr.start, rows->csr.rows, rows->csr.entries);

    RUN(work, entry_coordinates, count, .row_out = entries.row, .column_out = entries.column, .source = source,
        .csr = rows->csr, .row = row, .ghosts = rows->ghosts.global, .first_row = rows->row_layout->first,
        .first_column = rows->column_layout->first, .owned = rows->column_layout->count, .first = first);
    work_free(work, row);
    return entries;
}

Entries entries_merged(Work *work, const Rows *rows, int32_t index_size)
{
    Entries entries = coordinates(work, rows, 0, rows->csr.entries, NULL, index_size);

    entries.values = rows->csr.values;
    return entries;
}

Entries entries_sorted(Work *work, const Rows *rows, int32_t begin, int32_t end, int32_t index_size)
{
    int32_t first = work_read(work, rows->csr.start, begin);
    int32_t count = work_read(work, rows->csr.start, end) - first;
    int32_t *source = work_alloc(work, count, sizeof *source);
    Entries entries = coordinates(work, rows, first, count, source, index_size);

    if (rows->csr.values)
        entries.values = array_gather(work, rows->csr.values, source, count, scalar_size(rows->type));
    work_free(work, source);
    return entries;
}

void entries_check_finite(Work *work, const Rows *rows, const char *what)
{
    int32_t *cell = search_begin(work);

    RUN_TYPED(work, rows->type, find_bad_value, rows->csr.entries, .first = cell, .values = rows->csr.values);

    int32_t bad = search_result(work, cell);

    if (bad < 0)
        return;

    Entries entry = coordinates(work, rows, bad, 1, NULL, 8);
    int64_t row = indices_read(work, entry.row, 0), column = indices_read(work, entry.column, 0);

    work_fail(work, STATUS_INVALID,
              "%s overflows %s in row %" PRId64 ", column %" PRId64 " (counted from 0); scale the values down%s", what,
              scalar_name(rows->type), row, column, scalar_is_single(rows->type) ? " or use double precision" : "");
}

void matrix_refuse_overflow(Work *work, const Matrix *matrix, const char *what)
{
    int64_t *found = work_alloc(work, 1, sizeof *found);

    work_set(work, found, -1, 1, sizeof *found);
    if (!work_ok(work))
        return;
    RUN_COLUMNS(work->device, matrix->type, find_non_finite, matrix->pattern->stored, 1, NULL, .x = {matrix->values, 0},
                .first = (uint64_t *)found, .count = 0);
    if (work_read64(work, found, 0) >= 0) {
        Rows rows = matrix_rows(work, matrix);

        entries_check_finite(work, &rows, what);
    }
}

void factor_check(Work *work, Number factor, ScalarType type, const char *what)
{
    if (!isfinite(factor.re) || !isfinite(factor.im))
        work_fail(work, STATUS_INVALID, "%s is NaN or Inf", what);
    else if (factor.im != 0 && !scalar_is_complex(type))
        work_fail(work, STATUS_INVALID, "%s is complex, but the matrix is %s; convert it to a complex type first", what,
                  scalar_name(type));
}
