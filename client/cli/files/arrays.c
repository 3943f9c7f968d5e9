/* Allocates and converts matrices and blocks of vectors. */
#include "client/cli/files/arrays.h"

#include <inttypes.h>
#include <stdlib.h>

static bool resize(void **array, int64_t count, size_t size)
{
    void *resized = reallocarray(*array, count + 1, size);

    if (resized)
        *array = resized;
    return resized != NULL;
}

Status sparse_reserve(Sparse *a, int64_t capacity, Error *err)
{
    size_t index_size = sparse_is_wide(a) ? sizeof(int64_t) : sizeof(int32_t);
    void *values = a->values;
    bool fits = resize(&a->row_indices, capacity, index_size) && resize(&a->col_indices, capacity, index_size)
                && resize(&values, capacity, (a->is_complex ? 2 : 1) * sizeof(double));

    a->values = values;
    if (!fits)
        return fail(err, STATUS_NO_MEMORY, "no memory for %" PRId64 " entries", capacity);
    a->capacity = capacity;
    return STATUS_OK;
}

void sparse_free(Sparse *a)
{
    free(a->row_indices);
    free(a->col_indices);
    free(a->values);
    *a = (Sparse){0};
}

Status dense_create(int64_t rows, int64_t cols, bool is_complex, VectorBlock *out, Error *err)
{
    int64_t count = 0;

    *out = (VectorBlock){.rows = rows, .cols = cols, .is_complex = is_complex};
    if (!__builtin_mul_overflow(rows, cols, &count))
        out->values = calloc((size_t)count + 1, (is_complex ? 2 : 1) * sizeof(double));
    if (!out->values)
        return fail(err, STATUS_NO_MEMORY, "no memory for %" PRId64 " x %" PRId64 " values", rows, cols);
    return STATUS_OK;
}

void dense_free(VectorBlock *block)
{
    free(block->values);
    *block = (VectorBlock){0};
}

Status sparse_from_dense(const VectorBlock *block, Sparse *out, Error *err)
{
    int64_t count = block->rows * block->cols;

    *out = (Sparse){.rows = block->rows, .cols = block->cols, .is_complex = block->is_complex};
    Status status = sparse_reserve(out, count, err);

    for (int64_t i = 0; i < count && status == STATUS_OK; i++)
        sparse_append(out, i % block->rows, i / block->rows, value_at(block->values, block->is_complex, i));
    return status;
}

Status dense_from_sparse(const Sparse *a, VectorBlock *out, Error *err)
{
    Status status = dense_create(a->rows, a->cols, a->is_complex, out, err);

    for (int64_t i = 0; i < a->count && status == STATUS_OK; i++) {
        int64_t place = sparse_index(a, a->row_indices, i) + a->rows * sparse_index(a, a->col_indices, i);
        Number sum = value_at(out->values, a->is_complex, place), term = value_at(a->values, a->is_complex, i);

        value_set(out->values, a->is_complex, place, (Number){sum.re + term.re, sum.im + term.im});
    }
    return status;
}
