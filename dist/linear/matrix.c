/* Versions of a matrix's values. */
#include "dist/linear/matrix.h"

#include "kernels/steps.h"

void *matrix_b_values(const Matrix *matrix)
{
    return (char *)matrix->values + matrix->pattern->b_offset * scalar_size(matrix->type);
}

Matrix *matrix_allocate(Work *work, Pattern *pattern, ScalarType type)
{
    Matrix *matrix = work_ok(work) ? host_calloc(1, sizeof *matrix) : NULL;

    if (!matrix) {
        work_fail(work, STATUS_NO_MEMORY, "the host has no memory for a matrix");
        return NULL;
    }
    *matrix = (Matrix){
        .pattern = pattern_share(pattern), .references = 1, .version = group_next_version(work->group), .type = type};
    work->status =
        device_alloc(work->device, MEMORY_DEVICE, pattern->stored * scalar_size(type), &matrix->values, work->err);
    if (work_ok(work))
        return matrix;
    matrix_release(matrix);
    return NULL;
}

Matrix *matrix_with_values(Work *work, Pattern *pattern, ScalarType type, const void *values, ScalarType values_type)
{
    if (!work_ok(work))
        return NULL;

    const Csr *a = &pattern->a.pattern, *b = &pattern->b.pattern;
    size_t size = scalar_size(values_type);
    void *a_values = b->entries ? work_alloc(work, a->entries, size) : NULL;
    void *b_values = b->entries ? work_alloc(work, b->entries, size) : NULL;
    Matrix *matrix = matrix_allocate(work, pattern, type);

    if (matrix) {
        RUN(work, split_values, b->entries ? a->rows : 0, .a_start = a->start, .b_start = b->start,
            .merged = (void *)values, .a = a_values, .b = b_values, .size = (int32_t)size, .back = false);
        storage_store(work, &pattern->a, type, matrix->values, b->entries ? a_values : values, values_type);
        work_set(work, (char *)matrix->values + pattern->a.stored * scalar_size(type), 0,
                 pattern->b_offset - pattern->a.stored, scalar_size(type));
        storage_store(work, &pattern->b, type, matrix_b_values(matrix), b_values, values_type);
    }
    work_free(work, a_values);
    work_free(work, b_values);
    return matrix;
}

Matrix *matrix_from_rows(Work *work, const Rows *rows, ScalarType type, const FormatOptions *options)
{
    Pattern *pattern = pattern_create(work, rows, options);
    Matrix *matrix = pattern ? matrix_with_values(work, pattern, type, rows->csr.values, rows->type) : NULL;

    pattern_release(pattern);
    return matrix;
}

Status matrix_finish(Work *work, Matrix *matrix, Matrix **out)
{
    Status status = work_finish(work);

    if (status == STATUS_OK)
        *out = matrix;
    else
        matrix_release(matrix);
    return status;
}

Matrix *matrix_share(const Matrix *matrix)
{
    Matrix *shared = (Matrix *)matrix;

    shared->references++;
    return shared;
}

void matrix_release(Matrix *matrix)
{
    if (!matrix || --matrix->references)
        return;
    matrix_release(matrix->transposed);
    matrix_release(matrix->adjoint);
    attachment_release(&matrix->renumbered);
    device_free(matrix->pattern->group->device, matrix->values);
    pattern_release(matrix->pattern);
    host_free(matrix);
}

static void *plain_values(Work *work, const Storage *storage, ScalarType type, const void *stored)
{
    void *values = work_alloc(work, storage->pattern.entries, scalar_size(type));

    storage_load(work, storage, type, stored, values);
    return values;
}

Csr matrix_block_a(Work *work, const Matrix *matrix)
{
    const Storage *a = &matrix->pattern->a;
    Csr block = a->pattern;

    storage_announce_rows(work->device, a);
    block.values = a->slices.rows ? plain_values(work, a, matrix->type, matrix->values) : matrix->values;
    return block;
}

void *matrix_merged_values(Work *work, const Matrix *matrix)
{
    const Pattern *pattern = matrix->pattern;

    if (!pattern->b.pattern.entries)
        return matrix_block_a(work, matrix).values;
    return pattern_merge(work, pattern, plain_values(work, &pattern->a, matrix->type, matrix->values),
                         plain_values(work, &pattern->b, matrix->type, matrix_b_values(matrix)),
                         scalar_size(matrix->type));
}

Rows matrix_rows(Work *work, const Matrix *matrix)
{
    Rows rows = pattern_rows(work, matrix->pattern);

    rows.type = matrix->type;
    rows.csr.values = matrix_merged_values(work, matrix);
    return rows;
}

void *matrix_diagonal_values(Work *work, const Matrix *matrix)
{
    void *diagonal = work_alloc(work, matrix->pattern->row_layout->count, scalar_size(matrix->type));

    storage_diagonal(work, &matrix->pattern->a, matrix->type, matrix->values, diagonal);
    return diagonal;
}
