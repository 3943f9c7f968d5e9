/* Allocates and converts matrices and blocks of vectors. */
#include "client/cli/files/arrays.h"

#include <stdlib.h>
#include <string.h>

ArrayEntry array_entry(const Array *a, int64_t at)
{
    Number value = value_at(a->values, a->is_complex, at);

    if (a->is_dense)
        return (ArrayEntry){at % a->rows, at / a->rows, value};
    if (array_is_wide(a))
        return (ArrayEntry){((int64_t *)a->row_indices)[at], ((int64_t *)a->col_indices)[at], value};
    return (ArrayEntry){((int32_t *)a->row_indices)[at], ((int32_t *)a->col_indices)[at], value};
}

int compare_places(const void *left_entry, const void *right_entry)
{
    const ArrayEntry *a = left_entry, *b = right_entry;

    return a->row != b->row ? (a->row > b->row) - (a->row < b->row) : (a->col > b->col) - (a->col < b->col);
}

bool resize(void *array, int64_t count, size_t size)
{
    void *resized = reallocarray(*(void **)array, count + 1, size);

    if (resized)
        memcpy(array, &resized, sizeof resized);
    return resized != NULL;
}

bool array_reserve(Array *a, int64_t capacity)
{
    size_t width = array_is_wide(a) ? sizeof(int64_t) : sizeof(int32_t);

    a->capacity = capacity;
    return resize(&a->values, capacity, (a->is_complex ? 2 : 1) * sizeof(double))
           && (a->is_dense || (resize(&a->row_indices, capacity, width) && resize(&a->col_indices, capacity, width)));
}

bool array_make_dense(Array *a)
{
    Array dense = {.rows = a->rows, .cols = a->cols, .is_dense = true, .is_complex = a->is_complex};
    int parts = a->is_complex ? 2 : 1;

    if (!__builtin_mul_overflow(a->rows, a->cols, &dense.count))
        dense.values = calloc((size_t)dense.count + 1, parts * sizeof(double));
    for (int64_t i = 0; i < a->count && dense.values; i++) {
        ArrayEntry entry = array_entry(a, i);

        for (int part = 0; part < parts; part++)
            dense.values[(entry.row + a->rows * entry.col) * parts + part] += a->values[i * parts + part];
    }
    array_free(a);
    *a = dense;
    return dense.values != NULL;
}

void array_free(Array *a)
{
    free(a->row_indices);
    free(a->col_indices);
    free(a->values);
    *a = (Array){0};
}
