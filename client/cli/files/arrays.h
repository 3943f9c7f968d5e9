/* Matrices and blocks of vectors in the host's memory, as files hold them. A complex value is two doubles. */
#ifndef CLIENT_CLI_FILES_ARRAYS_H
#define CLIENT_CLI_FILES_ARRAYS_H

#include "proto/types.h"

/* COO entries in the order of the file, with indices from 0; or if it is dense, all values, column after column. */
typedef struct {
    int64_t rows, cols, count, capacity;
    bool is_dense, is_complex;
    void *row_indices, *col_indices; /* int64_t if array_is_wide(), or else int32_t */
    double *values;
} Array;

typedef enum {
    GENERAL,
    SYMMETRIC,
    SKEW_SYMMETRIC,
    HERMITIAN,
} Symmetry;

/* The value at (j, i), given that at (i, j). */
static inline Number mirror_image(Number value, Symmetry symmetry)
{
    return (Number){symmetry == SKEW_SYMMETRIC ? -value.re : value.re, symmetry == SYMMETRIC ? value.im : -value.im};
}

static inline bool array_is_wide(const Array *a)
{
    return a->rows > INT32_MAX || a->cols > INT32_MAX;
}

static inline Number value_at(const double *values, bool is_complex, int64_t index)
{
    return is_complex ? (Number){values[2 * index], values[2 * index + 1]} : (Number){values[index], 0};
}

/* There must be room for the entry. A dense array ignores its place. */
static inline void array_append(Array *a, int64_t row, int64_t col, Number value)
{
    int64_t at = a->count++;

    if (!a->is_dense && array_is_wide(a)) {
        ((int64_t *)a->row_indices)[at] = row;
        ((int64_t *)a->col_indices)[at] = col;
    } else if (!a->is_dense) {
        ((int32_t *)a->row_indices)[at] = (int32_t)row;
        ((int32_t *)a->col_indices)[at] = (int32_t)col;
    }
    a->values[a->is_complex ? 2 * at : at] = value.re;
    if (a->is_complex)
        a->values[2 * at + 1] = value.im;
}

typedef struct {
    int64_t row, col;
    Number value;
} ArrayEntry;

ArrayEntry array_entry(const Array *a, int64_t at);
int compare_places(const void *left_entry, const void *right_entry);

/* Makes room for `count` items and a spare one. `array` is the address of any pointer, which a failure leaves alone. */
bool resize(void *array, int64_t count, size_t size);

/* These return false if memory runs out. The second sums duplicates. */
bool array_reserve(Array *a, int64_t capacity);
bool array_make_dense(Array *a);
void array_free(Array *a);

#endif
