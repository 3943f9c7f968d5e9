/* Moves test data between the host and distributed objects. */
#include "tests/dist/fixtures.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/cli/workloads.h"
#include "dist/ops/read.h"

void *values_pack(const Value *values, int64_t count, ScalarType type)
{
    void *packed = oracle_alloc(count, scalar_size(type));

    for (int64_t i = 0; i < count; i++) {
        if (type == SCALAR_F64)
            ((double *)packed)[i] = creal(values[i]);
        else if (type == SCALAR_F32)
            ((float *)packed)[i] = (float)creal(values[i]);
        else if (type == SCALAR_C128)
            ((Value *)packed)[i] = values[i];
        else
            ((float complex *)packed)[i] = (float complex)values[i];
    }
    return packed;
}

Value *values_unpack(const void *packed, int64_t count, ScalarType type)
{
    Value *values = oracle_alloc(count, sizeof *values);

    for (int64_t i = 0; i < count; i++) {
        if (type == SCALAR_F64)
            values[i] = ((const double *)packed)[i];
        else if (type == SCALAR_F32)
            values[i] = ((const float *)packed)[i];
        else if (type == SCALAR_C128)
            values[i] = ((const Value *)packed)[i];
        else
            values[i] = ((const float complex *)packed)[i];
    }
    return values;
}

Oracle oracle_from_workload(const char *name)
{
    Workload workload;
    WorkloadCsr csr;

    MUST(workload_parse(name, &workload, &check_error));
    MUST(workload_csr(&workload, 0, workload.rows, &csr, &check_error));

    Oracle a = {.rows = workload.rows, .columns = workload.rows};

    for (int64_t row = 0; row < workload.rows; row++)
        for (int64_t p = csr.offsets[row]; p < csr.offsets[row + 1]; p++)
            oracle_push(&a, row, csr.columns[p], csr.values[p]);
    workload_csr_free(&csr);
    return a;
}

Part *part_from_oracle(Group *group, const Oracle *a)
{
    int64_t *rows = oracle_alloc(a->count, sizeof *rows), *columns = oracle_alloc(a->count, sizeof *columns);
    Part *part = NULL;

    for (int64_t i = 0; i < a->count; i++) {
        rows[i] = a->entries[i].row;
        columns[i] = a->entries[i].column;
    }
    MUST(part_create(group, &(PartShape){a->rows, a->columns, a->count, false, 8, 8, 0}, &part, &check_error));
    MUST(part_write_rows(part, a->count, rows, &check_error));
    MUST(part_write_columns(part, a->count, columns, &check_error));
    MUST(part_finish(part, &check_error));
    free(rows);
    free(columns);
    return part;
}

PartValues *values_from_oracle(Part *part, const Oracle *a, ScalarType type)
{
    Value *list = oracle_alloc(a->count, sizeof *list);
    PartValues *values = NULL;

    for (int64_t i = 0; i < a->count; i++)
        list[i] = a->entries[i].value;

    void *packed = values_pack(list, a->count, type);

    MUST(part_values_create(part, type, &values, &check_error));
    MUST(part_values_write(values, a->count, packed, &check_error));
    free(packed);
    free(list);
    return values;
}

Assembly *assembly_from_oracle(Group *group, const Oracle *a, ScalarType type)
{
    Part *part = part_from_oracle(group, a);
    PartValues *values = values_from_oracle(part, a, type);
    Assembly *assembly = NULL;

    MUST(assembly_create(group, type, a->rows, a->columns, &assembly, &check_error));
    MUST(assembly_add(assembly, 0, values, &check_error));
    part_values_destroy(values);
    part_release(part);
    return assembly;
}

Matrix *matrix_from_oracle(Group *group, const Oracle *a, ScalarType type, const FormatOptions *options)
{
    Assembly *assembly = assembly_from_oracle(group, a, type);
    Matrix *matrix = NULL;

    MUST(assembly_commit(assembly, options, &matrix, &check_error));
    assembly_destroy(assembly);
    return matrix;
}

static void *read_everywhere(Group *group, const MatrixReader *reader, ReadArray array, size_t size)
{
    int64_t count = matrix_reader_entries(reader);
    void *data = oracle_alloc(count, size);

    MUST(matrix_reader_read(reader, array, 0, count, data, &check_error));
    comm_broadcast(group, data, (size_t)count * size);
    return data;
}

Oracle oracle_from_matrix(const Matrix *matrix)
{
    Group *group = matrix->pattern->group;
    Oracle a = {.rows = matrix->pattern->row_layout->size, .columns = matrix->pattern->column_layout->size};
    MatrixReader *reader = NULL;

    MUST(matrix_reader_create(matrix, 0, -1, &reader, &check_error));

    int64_t count = matrix_reader_entries(reader);
    int64_t *rows = read_everywhere(group, reader, READ_ROWS, sizeof *rows);
    int64_t *columns = read_everywhere(group, reader, READ_COLUMNS, sizeof *columns);
    void *packed = read_everywhere(group, reader, READ_VALUES, scalar_size(matrix->type));
    Value *values = values_unpack(packed, count, matrix->type);

    for (int64_t i = 0; i < count; i++)
        oracle_push(&a, rows[i], columns[i], values[i]);
    matrix_reader_destroy(reader);
    free(rows);
    free(columns);
    free(packed);
    free(values);
    return a;
}

Vector *vector_from_host(Group *group, const Value *values, int64_t rows, int32_t columns, ScalarType type)
{
    void *packed = values_pack(values, rows * columns, type);
    Vector *vector = NULL;

    MUST(vector_create(group, rows, columns, type, &vector, &check_error));
    /* Not vector_write(), which would refuse NaN. */
    for (int32_t column = 0; column < columns; column++)
        device_upload(group->device, dense_from_column(vector->dense, type, column).data,
                      (char *)packed + (size_t)(column * rows + vector->layout->first) * scalar_size(type),
                      (size_t)vector->layout->count * scalar_size(type));
    free(packed);
    return vector;
}

Value *vector_to_host(const Vector *vector)
{
    int64_t count = vector->layout->size * vector->columns;
    void *packed = oracle_alloc(count, scalar_size(vector->type));

    MUST(vector_read(vector, 0, count, packed, &check_error));
    comm_broadcast(vector->layout->group, packed, (size_t)count * scalar_size(vector->type));

    Value *values = values_unpack(packed, count, vector->type);

    free(packed);
    return values;
}

bool check_matrix(const Matrix *matrix, const Oracle *expected, const char *label)
{
    Oracle got = oracle_from_matrix(matrix), want = oracle_merged(expected);
    bool same =
        CHECK(got.rows == want.rows && got.columns == want.columns && got.count == want.count,
              "%s: %" PRId64 " x %" PRId64 " with %" PRId64 " entries, not %" PRId64 " x %" PRId64 " with %" PRId64,
              label, got.rows, got.columns, got.count, want.rows, want.columns, want.count);

    for (int64_t i = 0; same && i < want.count && i < got.count; i++) {
        Triplet a = got.entries[i], b = want.entries[i];

        same = CHECK(a.row == b.row && a.column == b.column && a.value == b.value,
                     "%s: (%" PRId64 ", %" PRId64 ") = %g%+gi, not (%" PRId64 ", %" PRId64 ") = %g%+gi", label, a.row,
                     a.column, creal(a.value), cimag(a.value), b.row, b.column, creal(b.value), cimag(b.value));
    }
    oracle_free(&got);
    oracle_free(&want);
    return same;
}

bool check_vector(const Vector *vector, const Value *expected, const char *label)
{
    Value *got = vector_to_host(vector);
    bool same = true;

    for (int64_t i = 0; same && i < vector->layout->size * vector->columns; i++)
        same = CHECK(got[i] == expected[i], "%s: element %" PRId64 " is %g%+gi, not %g%+gi", label, i, creal(got[i]),
                     cimag(got[i]), creal(expected[i]), cimag(expected[i]));
    free(got);
    return same;
}

Value random_whole(uint64_t *seed, ScalarType type)
{
    double re = (double)random_below(seed, 9) - 4, im = (double)random_below(seed, 5) - 2;

    return scalar_is_complex(type) ? re + im * I : re;
}

Value *random_wholes(uint64_t *seed, int64_t count, ScalarType type)
{
    Value *values = oracle_alloc(count, sizeof *values);

    for (int64_t i = 0; i < count; i++)
        values[i] = random_whole(seed, type);
    return values;
}
