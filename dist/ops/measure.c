/* The diagonal and the norms of a matrix. */
#include "dist/ops/measure.h"

#include <float.h>
#include <math.h>

#include "dist/comm/reduce.h"
#include "dist/linear/entries.h"
#include "dist/linear/redistribute.h"

/* Collective. Rows and columns are divided differently, so a diagonal entry may lie in either block. */
static void *rectangular_diagonal(Work *work, const Matrix *a, const Layout *layout)
{
    const Layout *row_layout = a->pattern->row_layout;
    Rows rows = matrix_rows(work, a);
    Entries entries = entries_merged(work, &rows, index_size_for(row_layout->size, a->pattern->column_layout->size));
    void *by_row = work_zeros(work, row_layout->count, scalar_size(a->type));

    RUN_TYPED(work, a->type, pick_diagonal, entries.count, .diagonal = by_row, .values = entries.values,
              .row = entries.row, .column = entries.column, .first_row = row_layout->first);
    return redistribute(work, row_layout, layout, by_row, scalar_size(a->type));
}

Status matrix_diagonal(const Matrix *a, Vector **out, Error *err)
{
    const Pattern *pattern = a->pattern;
    int64_t rows = pattern->row_layout->size, columns = pattern->column_layout->size;
    Vector *diagonal = NULL;
    Status status = vector_create(pattern->group, rows < columns ? rows : columns, 1, a->type, &diagonal, err);

    if (status != STATUS_OK)
        return status;

    Work work = work_begin(pattern->group, err);
    void *values =
        rows == columns ? matrix_diagonal_values(&work, a) : rectangular_diagonal(&work, a, diagonal->layout);

    work_copy(&work, diagonal->dense.data, values, diagonal->layout->count, scalar_size(a->type));
    status = work_finish(&work);
    if (status == STATUS_OK)
        *out = diagonal;
    else
        vector_release(diagonal);
    return status;
}

/* Padding is zero, so the stored values serve as they are. Scaling by the largest keeps the squares in range. */
static double frobenius_norm(const Matrix *a)
{
    Group *group = a->pattern->group;
    int32_t count = a->pattern->stored;
    Number largest, squares;

    REDUCE_TO_HOST(group, a->type, largest_magnitude, count, 1, &largest, .x = {a->values, count});
    if (largest.re == 0 || isinf(largest.re))
        return largest.re;

    double scale = ldexp(1, -ilogb(fmax(largest.re, DBL_MIN)));

    REDUCE_TO_HOST(group, a->type, scaled_squares, count, 1, &squares, .x = {a->values, count}, .scale = scale);
    return sqrt(squares.re) / scale;
}

static double largest_sum(Work *work, const Matrix *a, bool of_columns)
{
    Rows rows = matrix_rows(work, a);
    Csr csr = rows.csr;
    Number largest = {0};

    if (of_columns && work_ok(work)) {
        Remap remap = {0};

        csr = rows_transpose(work, &rows, &remap).csr;
        csr.values = remap_values(work, &remap, rows.csr.values, a->type);
    }
    if (work_agree(work))
        REDUCE_TO_HOST(work->group, a->type, largest_row_sum, csr.rows, 1, &largest, .csr = csr);
    return largest.re;
}

Status matrix_norm(const Matrix *a, MatrixNorm norm, double *result, Error *err)
{
    Work work = work_begin(a->pattern->group, err);

    if (norm == MATRIX_NORM_FROBENIUS)
        *result = frobenius_norm(a);
    else if (norm == MATRIX_NORM_ONE || norm == MATRIX_NORM_INFINITY)
        *result = largest_sum(&work, a, norm == MATRIX_NORM_ONE);
    else
        work_fail(&work, STATUS_INVALID, "there is no matrix norm %d; choose Frobenius, 1 or infinity", norm);
    return work_finish(&work);
}
