/* A naive sparse matrix on the host. */
#include "tests/dist/oracle.h"

#include <stdlib.h>
#include <string.h>

void *oracle_alloc(int64_t count, size_t size)
{
    void *memory = calloc((size_t)count + 1, size);

    if (!memory)
        abort();
    return memory;
}

void oracle_push(Oracle *a, int64_t row, int64_t column, Value value)
{
    if (a->count == a->capacity) {
        Triplet *entries = oracle_alloc(a->capacity = 2 * a->capacity + 16, sizeof *entries);

        if (a->entries)
            memcpy(entries, a->entries, (size_t)a->count * sizeof *entries);
        free(a->entries);
        a->entries = entries;
    }
    a->entries[a->count++] = (Triplet){row, column, value};
}

void oracle_free(Oracle *a)
{
    free(a->entries);
    *a = (Oracle){.rows = a->rows, .columns = a->columns};
}

void oracle_append(Oracle *a, Value factor, const Oracle *b)
{
    for (int64_t i = 0; i < b->count; i++)
        oracle_push(a, b->entries[i].row, b->entries[i].column, factor * b->entries[i].value);
}

static int compare_places(const void *left, const void *right)
{
    const Triplet *a = left, *b = right;

    if (a->row != b->row)
        return a->row < b->row ? -1 : 1;
    return (a->column > b->column) - (a->column < b->column);
}

/* Consumes the list. */
static Oracle merge(Oracle list)
{
    Oracle merged = {.rows = list.rows, .columns = list.columns};

    if (list.count > 0)
        qsort(list.entries, (size_t)list.count, sizeof *list.entries, compare_places);
    for (int64_t i = 0; i < list.count; i++) {
        const Triplet *entry = &list.entries[i];

        if (entry->row < 0 || entry->column < 0)
            continue;
        if (merged.count > 0 && compare_places(entry, &merged.entries[merged.count - 1]) == 0)
            merged.entries[merged.count - 1].value += entry->value;
        else
            oracle_push(&merged, entry->row, entry->column, entry->value);
    }
    oracle_free(&list);
    return merged;
}

Oracle oracle_merged(const Oracle *a)
{
    Oracle copy = {.rows = a->rows, .columns = a->columns};

    oracle_append(&copy, 1, a);
    return merge(copy);
}

Oracle oracle_transposed(const Oracle *a, bool conjugate)
{
    Oracle list = {.rows = a->columns, .columns = a->rows};

    for (int64_t i = 0; i < a->count; i++) {
        Triplet entry = a->entries[i];

        oracle_push(&list, entry.column, entry.row, conjugate ? conj(entry.value) : entry.value);
    }
    return merge(list);
}

Oracle oracle_product(const Oracle *a, const Oracle *b)
{
    Oracle left = oracle_transposed(a, false), right = oracle_merged(b),
           list = {.rows = a->rows, .columns = b->columns};

    /* Column k of A meets row k of B; both lists ascend in k. */
    for (int64_t i = 0, first = 0; i < left.count; i++) {
        Triplet entry = left.entries[i];

        while (first < right.count && right.entries[first].row < entry.row)
            first++;
        for (int64_t j = first; j < right.count && right.entries[j].row == entry.row; j++)
            oracle_push(&list, entry.column, right.entries[j].column, entry.value * right.entries[j].value);
    }
    oracle_free(&left);
    oracle_free(&right);
    return merge(list);
}

void oracle_multiply(const Oracle *a, Value alpha, const Value *x, Value *y)
{
    for (int64_t i = 0; i < a->count; i++) {
        Triplet entry = a->entries[i];

        if (entry.row >= 0 && entry.column >= 0)
            y[entry.row] += alpha * entry.value * x[entry.column];
    }
}
