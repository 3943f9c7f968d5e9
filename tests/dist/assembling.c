/* Feeds parts and values to an assembly in chunks, as the daemon does. */
#include "tests/dist/assembling.h"

#include <stdlib.h>
#include <string.h>

static Error *const err = &check_error;

/* Indices of `size` bytes that start one byte into their block, as a received frame's may. */
static char *unaligned(const int64_t *indices, int64_t count, int32_t size)
{
    char *block = oracle_alloc(count * size + 1, 1);

    for (int64_t i = 0; i < count; i++) {
        int32_t narrow = (int32_t)indices[i];

        memcpy(block + 1 + i * size, size == 4 ? (const void *)&narrow : &indices[i], (size_t)size);
    }
    return block;
}

typedef Status Writer(Part *part, int64_t count, const void *data, Error *err);

static Status write_in_chunks(Writer *write, Part *part, const int64_t *indices, int64_t count, int32_t size,
                              int64_t chunk, bool is_root)
{
    char *block = unaligned(indices, count, size);
    Status status = STATUS_OK;

    for (int64_t done = 0; status == STATUS_OK && done < count; done += chunk)
        status =
            write(part, count - done < chunk ? count - done : chunk, is_root ? block + 1 + done * size : NULL, err);
    free(block);
    return status;
}

Status send_indices(Group *group, PartShape shape, const int64_t *rows, const int64_t *columns, int64_t chunk,
                    Part **out)
{
    bool is_root = group->rank == 0;
    Part *part = NULL;
    Status status = part_create(group, &shape, &part, err);

    if (status == STATUS_OK)
        status = write_in_chunks(part_write_rows, part, rows, shape.csr ? shape.rows + 1 : shape.entries,
                                 shape.row_size, chunk, is_root);
    if (status == STATUS_OK && columns)
        status = write_in_chunks(part_write_columns, part, columns, shape.entries, shape.column_size, chunk, is_root);
    if (status == STATUS_OK)
        status = part_finish(part, err);
    if (status == STATUS_OK)
        *out = part;
    else
        part_release(part);
    return status;
}

Part *send_list(Group *group, const Oracle *a, PartShape shape, int64_t chunk)
{
    int64_t *rows = oracle_alloc(a->count + a->rows + 1, sizeof *rows),
            *columns = oracle_alloc(a->count, sizeof *columns);
    Part *part = NULL;

    for (int64_t i = 0; i < a->count; i++) {
        Triplet entry = a->entries[i];

        columns[i] = entry.column < 0 ? entry.column : entry.column + shape.base;
        if (shape.csr)
            rows[entry.row + 1]++;
        else
            rows[i] = entry.row < 0 ? entry.row : entry.row + shape.base;
    }
    for (int64_t row = 0; shape.csr && row <= a->rows; row++)
        rows[row] += row > 0 ? rows[row - 1] : shape.base;
    shape.rows = a->rows;
    shape.columns = a->columns;
    shape.entries = a->count;
    MUST(send_indices(group, shape, rows, shape.column_size ? columns : NULL, chunk, &part));
    free(rows);
    free(columns);
    return part;
}

void add_part(Assembly *assembly, int32_t number, Part *part, const Oracle *a, ScalarType type)
{
    PartValues *values = values_from_oracle(part, a, type);

    MUST(assembly_add(assembly, number, values, err));
    part_values_destroy(values);
    part_release(part);
}

PartValues *values_for(const Assembly *assembly, int32_t number, const Oracle *a, ScalarType type)
{
    Part *part = NULL;

    MUST(assembly_find(assembly, number, &part, err));
    return values_from_oracle(part, a, type);
}

Status update_part(Assembly *assembly, Matrix **matrix, int32_t number, const Oracle *a, AssemblyMode mode)
{
    PartValues *values = values_for(assembly, number, a, (*matrix)->type);
    Matrix *old = *matrix;
    Status status = assembly_update(assembly, old, number, values, mode, matrix, err);

    if (status == STATUS_OK)
        matrix_release(old);
    part_values_destroy(values);
    return status;
}

void extend_matrix(Assembly **assembly, Matrix **matrix, int32_t number, const Oracle *a)
{
    Matrix *old = *matrix;
    Part *part = part_from_oracle(old->pattern->group, a);
    PartValues *values = values_from_oracle(part, a, old->type);

    MUST(assembly_extend(assembly, old, number, values, matrix, err));
    part_values_destroy(values);
    part_release(part);
    matrix_release(old);
}

void update_from_vector(Assembly *assembly, Matrix **matrix, int32_t number, const Oracle *a, AssemblyMode mode)
{
    Value *list = oracle_alloc(a->count, sizeof *list);
    Matrix *old = *matrix;
    PartValues *values = NULL;
    Part *part = NULL;

    for (int64_t i = 0; i < a->count; i++)
        list[i] = a->entries[i].value;

    Vector *vector = vector_from_host(old->pattern->group, list, a->count, 1, old->type);

    MUST(assembly_find(assembly, number, &part, err));
    MUST(part_values_from_vector(part, vector, &values, err));
    MUST(assembly_update(assembly, old, number, values, mode, matrix, err));
    part_values_destroy(values);
    vector_fill(vector, (Number){99, 0});
    vector_release(vector);
    matrix_release(old);
    free(list);
}

void check_matrix_sum(const Matrix *matrix, const Oracle *lists, int count, const char *label)
{
    Oracle all = {.rows = lists->rows, .columns = lists->columns};

    for (int i = 0; i < count; i++)
        oracle_append(&all, 1, &lists[i]);
    check_matrix(matrix, &all, label);
    oracle_free(&all);
}

Oracle oracle_variant(uint64_t *seed, const Oracle *a, ScalarType type)
{
    Oracle copy = {.rows = a->rows, .columns = a->columns};

    oracle_append(&copy, 1, a);
    reroll(seed, &copy, type);
    return copy;
}

void replace_values(uint64_t *seed, Assembly *assembly, Matrix **matrix, int32_t number, Oracle *a)
{
    reroll(seed, a, (*matrix)->type);
    update_from_vector(assembly, matrix, number, a, ASSEMBLY_INSERT);
}
