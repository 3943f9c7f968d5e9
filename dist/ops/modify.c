/* Scaling, shifting and zeroing rows. */
#include "dist/ops/modify.h"

#include <inttypes.h>
#include <string.h>

#include "dist/linear/entries.h"
#include "dist/linear/partition.h"
#include "dist/ops/union.h"
#include "kernels/arrays.h"
#include "kernels/search.h"

enum {
    LIST_CHUNK = 1 << 20
};

/* Ends the Work, with `rows` as the values of a new Matrix on `pattern`. */
static Status finish_with_rows(Work *work, Pattern *pattern, const Rows *rows, const char *what, Matrix **out)
{
    entries_check_finite(work, rows, what);
    return matrix_finish(work, matrix_with_values(work, pattern, rows->type, rows->csr.values, rows->type), out);
}

/* The vector's values in `type`, with room for `extra` more. NULL without a vector. */
static void *scaling_factors(Work *work, const Vector *vector, const Layout *layout, int32_t extra, ScalarType type,
                             const char *side)
{
    if (!vector)
        return NULL;
    if (vector->columns != 1 || !layout_equal(vector->layout, layout))
        work_fail(work, STATUS_INVALID, "the %s scaling needs one column of %" PRId64 " values, not %" PRId64 " x %d",
                  side, layout->size, vector->layout->size, vector->columns);
    if (scalar_is_complex(vector->type) && !scalar_is_complex(type))
        work_fail(work, STATUS_INVALID, "the %s scaling is complex, but the matrix is %s", side, scalar_name(type));

    void *factors = work_alloc(work, (int64_t)layout->count + extra, scalar_size(type));

    if (work_ok(work))
        vector_copy(&(Vector){vector->layout, type, 1, {factors, layout->count}}, vector);
    return factors;
}

Status matrix_scale(const Matrix *a, Number alpha, const Vector *left, const Vector *right, Matrix **out, Error *err)
{
    Pattern *pattern = a->pattern;
    Work work = work_begin(pattern->group, err);

    factor_check(&work, alpha, a->type, "alpha");

    void *by_row = scaling_factors(&work, left, pattern->row_layout, 0, a->type, "left");
    void *by_column = scaling_factors(&work, right, pattern->column_layout, pattern->ghosts.count, a->type, "right");

    if (right)
        halo_fill(&work, &pattern->halo, by_column, scalar_size(a->type));

    Rows rows = matrix_rows(&work, a);
    int32_t *row = left ? array_groups(&work, rows.csr.start, rows.csr.rows, rows.csr.entries) : NULL;
    void *scaled = work_alloc(&work, rows.csr.entries, scalar_size(a->type));

    RUN_TYPED(&work, a->type, scale_entries, rows.csr.entries, .to = scaled, .csr = rows.csr, .row = row,
              .left = by_row, .right = by_column, .alpha = alpha);
    rows.csr.values = scaled;
    return finish_with_rows(&work, pattern, &rows, "the scaled matrix", out);
}

/* The pattern of the identity's flagged rows, or of all without flags. */
static Rows identity_rows(Work *work, const Pattern *pattern, const int32_t *flags)
{
    int32_t count = pattern->row_layout->count;
    Rows identity = {.row_layout = pattern->row_layout, .column_layout = pattern->column_layout};
    Csr *csr = &identity.csr;

    *csr = (Csr){.rows = count, .columns = count, .entries = count};
    csr->start =
        flags ? work_clone(work, flags, (int64_t)count + 1, sizeof *flags) : array_sequence(work, (int64_t)count + 1);
    csr->column = flags ? array_select(work, csr->start, count, &csr->entries) : csr->start;
    return identity;
}

/* Collective. Adds the missing diagonal entries of the flagged rows as zeros, and returns a Pattern that has them. */
static Pattern *add_diagonal(Work *work, Pattern *pattern, const int32_t *flags, Rows *rows)
{
    Rows identity = identity_rows(work, pattern, flags);
    Union merged = rows_union(work, rows, &identity);
    size_t size = scalar_size(rows->type);

    if (work_sum(work, merged.rows.csr.entries - rows->csr.entries) == 0)
        return pattern_share(pattern);
    merged.rows.type = rows->type;
    merged.rows.csr.values = work_zeros(work, merged.rows.csr.entries, size);
    RUN(work, scatter, rows->csr.entries, .to = merged.rows.csr.values, .from = rows->csr.values,
        .index = merged.a_place, .size = (int32_t)size);
    *rows = merged.rows;

    Pattern *grown = pattern_create(work, rows, &pattern->options);

    partition_inherit(work, grown, pattern);
    return grown;
}

static bool is_nonzero(Number number)
{
    return number.re != 0 || number.im != 0;
}

/* Ends the Work. Adds `diagonal` to the diagonal of the flagged rows, after zeroing them; without flags, of all rows.
 */
static Status change_diagonal(Work *work, const Matrix *a, const int32_t *flags, Number diagonal, Matrix **out)
{
    Rows rows = matrix_rows(work, a);
    Pattern *pattern = is_nonzero(diagonal) ? add_diagonal(work, a->pattern, flags, &rows) : pattern_share(a->pattern);
    int32_t *row = array_groups(work, rows.csr.start, rows.csr.rows, rows.csr.entries);
    void *changed = work_alloc(work, rows.csr.entries, scalar_size(a->type));

    RUN_TYPED(work, a->type, change_diagonal, rows.csr.entries, .to = changed, .csr = rows.csr, .row = row,
              .flags = flags, .diagonal = diagonal, .clear = flags != NULL);
    rows.csr.values = changed;

    Status status = finish_with_rows(work, pattern, &rows, "the new diagonal", out);

    pattern_release(pattern);
    return status;
}

static void check_square(Work *work, const Pattern *pattern, const char *what)
{
    if (!layout_equal(pattern->row_layout, pattern->column_layout))
        work_fail(work, STATUS_INVALID, "%s needs a square matrix, but this one is %" PRId64 " x %" PRId64, what,
                  pattern->row_layout->size, pattern->column_layout->size);
}

Status matrix_shift(const Matrix *a, Number alpha, Matrix **out, Error *err)
{
    Work work = work_begin(a->pattern->group, err);

    check_square(&work, a->pattern, "a shift");
    factor_check(&work, alpha, a->type, "the shift");
    return change_diagonal(&work, a, NULL, alpha, out);
}

/* Collective. Flags the rank's rows among some of rank 0's list, which is NULL on the others. */
static void flag_chunk(Work *work, const Layout *layout, const void *rows, int64_t count, int32_t size, int32_t *flags)
{
    void *host = work_host(work, count, (size_t)size);

    if (!work_agree(work))
        return;
    if (rows)
        memcpy(host, rows, (size_t)(count * size));
    comm_broadcast(work->group, host, (size_t)(count * size));

    Indices listed = {work_upload(work, host, count, (size_t)size), size};
    int32_t *cell = search_begin(work);

    RUN(work, flag_listed_rows, count, .flags = flags, .first_bad = cell, .listed = listed, .first = layout->first,
        .size = layout->size, .count = layout->count);

    int32_t bad = search_result(work, cell);

    if (bad >= 0)
        work_fail(work, STATUS_INVALID, "cannot zero row %" PRId64 ": the matrix has %" PRId64 " rows, counted from 0",
                  host_index(host, size, bad), layout->size);
    work_free(work, listed.data);
    work_free(work, host);
}

Status matrix_zero_rows(const Matrix *a, int64_t count, const void *rows, int32_t index_size, Number diagonal,
                        Matrix **out, Error *err)
{
    const Layout *layout = a->pattern->row_layout;
    Work work = work_begin(layout->group, err);

    if (count < 0 || (index_size != 4 && index_size != 8))
        work_fail(&work, STATUS_INVALID, "the rows to zero must be a list of 32-bit or 64-bit integers");
    if (is_nonzero(diagonal))
        check_square(&work, a->pattern, "a diagonal in the zeroed rows");
    factor_check(&work, diagonal, a->type, "the diagonal");

    int32_t *flags = work_zeros(&work, (int64_t)layout->count + 1, sizeof *flags);

    for (int64_t done = 0; work_ok(&work) && done < count; done += LIST_CHUNK)
        flag_chunk(&work, layout, layout->group->rank == 0 ? element_at(rows, done, (size_t)index_size) : NULL,
                   count - done < LIST_CHUNK ? count - done : LIST_CHUNK, index_size, flags);
    return change_diagonal(&work, a, flags, diagonal, out);
}
