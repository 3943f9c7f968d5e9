/* Versions of a matrix's values. */
#include "dist/matrix.h"

#include "dist/ops/entries.h"
#include "dist/partition.h"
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
        .pattern = pattern_share(pattern), .references = 1, .version = ++work->context->versions, .type = type};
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
        RUN(work, split_values, b->entries ? a->rows : 0, a->start, b->start, (void *)values, a_values, b_values,
            (int32_t)size, false);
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
    device_free(matrix->pattern->context->device, matrix->values);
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

void matrix_refuse_overflow(Work *work, const Matrix *matrix, const char *what)
{
    int64_t *found = work_alloc(work, 1, sizeof *found);

    work_set(work, found, -1, 1, sizeof *found);
    if (!work_ok(work))
        return;
    RUN_COLUMNS(work->device, matrix->type, find_non_finite, matrix->pattern->stored, 1, NULL, {matrix->values, 0},
                (uint64_t *)found, 0);
    if (work_read64(work, found, 0) >= 0) {
        Rows rows = matrix_rows(work, matrix);

        entries_check_finite(work, &rows, what);
    }
}

Status matrix_convert(const Matrix *matrix, ScalarType type, const FormatOptions *options, Matrix **out, Error *err)
{
    Work work = work_begin(matrix->pattern->context, err);

    if ((unsigned)type >= SCALAR_TYPE_COUNT)
        return fail(err, STATUS_INVALID, "unknown scalar type %d", type);
    if (scalar_is_complex(matrix->type) && !scalar_is_complex(type))
        return fail(err, STATUS_INVALID, "a %s matrix does not fit the real type %s", scalar_name(matrix->type),
                    scalar_name(type));

    Rows rows = matrix_rows(&work, matrix);
    Matrix *converted = options ? matrix_from_rows(&work, &rows, type, options)
                                : matrix_with_values(&work, matrix->pattern, type, rows.csr.values, rows.type);

    if (converted && options)
        partition_inherit(&work, converted->pattern, matrix->pattern);
    if (converted && scalar_is_single(type) && !scalar_is_single(matrix->type))
        matrix_refuse_overflow(&work, converted, "the matrix");
    return matrix_finish(&work, converted, out);
}

/* Collective. The format of the rank whose block is largest. */
static FormatOptions leading_format(Context *context, const Storage *storage)
{
    const FormatOptions *own = &storage->options;
    int64_t key = -(int64_t)storage->pattern.entries * context->size + context->rank, leader = key;
    int64_t fields[] = {own->format, own->slice_height, own->sort_window, own->vendor};

    comm_minimum(context, &leader, 1);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        fields[i] = key == leader ? fields[i] : 0;
    comm_sum(context, fields, COUNT_OF(fields));
    return (FormatOptions){(Format)fields[0], (int32_t)fields[1], (int32_t)fields[2], fields[3] != 0};
}

/* Of the pattern and one set of values. */
static size_t device_bytes(const Pattern *pattern, ScalarType type)
{
    return pattern_size(pattern) + (size_t)pattern->stored * scalar_size(type);
}

/* A partitioned matrix is described by its twin, which does the multiplying; only its memory counts both. */
MatrixInfo matrix_info(const Matrix *matrix)
{
    const Pattern *own = matrix->pattern, *pattern = partition_pattern(own);
    Context *context = pattern->context;
    size_t twin_bytes = pattern != own ? partition_size(own) + device_bytes(pattern, matrix->type) : 0;
    int64_t sums[] = {(int64_t)pattern->a.stored + pattern->b.stored,
                      (int64_t)(device_bytes(own, matrix->type) + twin_bytes)};

    comm_sum(context, sums, COUNT_OF(sums));

    MatrixInfo info = {
        .rows = pattern->row_layout->size,
        .columns = pattern->column_layout->size,
        .entries = pattern->entries,
        .b_entries = pattern->b_entries,
        .halo_size = pattern->halo_size,
        .stored = sums[0],
        .bytes = sums[1],
        .ranks_used = pattern->row_layout->ranks_used,
        .type = matrix->type,
        .pattern_version = own->version,
        .values_version = matrix->version,
    };

    info.a_format = leading_format(context, &pattern->a);
    info.b_format = leading_format(context, &pattern->b);
    return info;
}
