/* Transposes, products, sums and the other matrix operations, against the oracle. */
#include <math.h>
#include <stdlib.h>

#include "dist/linear/convert.h"
#include "dist/linear/info.h"
#include "dist/linear/product.h"
#include "dist/linear/transpose.h"
#include "dist/ops/measure.h"
#include "dist/ops/modify.h"
#include "dist/ops/read.h"
#include "dist/ops/sum.h"
#include "tests/dist/assembling.h"
#include "tests/dist/shapes.h"

/* Checks, and releases both. */
static void check_result(Matrix *matrix, Oracle expected, const Sample *sample, const char *operation)
{
    char label[192];

    snprintf(label, sizeof label, "%s of %s", operation, sample->label);
    check_matrix(matrix, &expected, label);
    matrix_release(matrix);
    oracle_free(&expected);
}

static ScalarType any_type(Sample *sample)
{
    return (ScalarType)random_below(&sample->seed, SCALAR_TYPE_COUNT);
}

static ScalarType wider(ScalarType a, ScalarType b)
{
    return scalar_type_of(scalar_is_complex(a) || scalar_is_complex(b), scalar_is_single(a) && scalar_is_single(b));
}

/* What an operation keeps from one call to the next. */
typedef struct {
    Oracle other;
    Matrix *b;
    SumPlan *sum;
    ProductPlan *product;
} OperationInputs;

typedef void Repeated(Sample *sample, const Matrix *a, OperationInputs *operands, bool again);

/* Runs an operation on the sample and a random matrix of that size, and again after the sample has new values. */
static void run_twice(Sample *sample, Repeated *operation, int64_t rows, int64_t columns, int64_t entries)
{
    ScalarType type = any_type(sample);
    OperationInputs operands = {.other = random_matrix(&sample->seed, rows, columns, entries, type)};
    Assembly *assembly = assembly_from_oracle(sample->group, &sample->a, sample->type);
    Matrix *a = NULL;

    operands.b = matrix_from_oracle(sample->group, &operands.other, type, NULL);
    MUST(assembly_commit(assembly, &sample->options, &a, &check_error));
    operation(sample, a, &operands, false);
    replace_values(&sample->seed, assembly, &a, 0, &sample->a);
    operation(sample, a, &operands, true);
    sum_plan_destroy(operands.sum);
    product_plan_destroy(operands.product);
    matrix_release(operands.b);
    oracle_free(&operands.other);
    matrix_release(a);
    assembly_destroy(assembly);
}

static void transpose_once(Sample *sample, const Matrix *a, OperationInputs *operands, bool again)
{
    Matrix *result = NULL;

    (void)operands;
    MUST(matrix_transpose(a, again ? OPERATION_ADJOINT : OPERATION_TRANSPOSE, &result, &check_error));
    check_result(result, oracle_transposed(&sample->a, again), sample, "the transpose");
}

static void sum_once(Sample *sample, const Matrix *a, OperationInputs *operands, bool again)
{
    ScalarType type = wider(sample->type, operands->b->type);
    Value alpha = random_whole(&sample->seed, type), beta = random_whole(&sample->seed, type);
    Oracle want = {.rows = sample->a.rows, .columns = sample->a.columns};
    Matrix *result = NULL;
    bool reused = !again;

    MUST(matrix_sum(number_from(alpha), a, number_from(beta), operands->b, &sample->options, &operands->sum, &result,
                    &reused, &check_error));
    CHECK(reused == again && result->type == type, "%s: reuse %d, type %d", sample->label, reused, result->type);
    oracle_append(&want, alpha, &sample->a);
    oracle_append(&want, beta, &operands->other);
    check_result(result, want, sample, "the sum");
}

static void product_once(Sample *sample, const Matrix *a, OperationInputs *operands, bool again)
{
    Matrix *result = NULL;
    bool reused = !again;

    MUST(matrix_product(PRODUCT_AB, a, operands->b, &sample->options, &operands->product, &result, &reused,
                        &check_error));
    CHECK(reused == again && result->type == wider(a->type, operands->b->type), "%s: reuse %d, type %d", sample->label,
          reused, result->type);
    check_result(result, oracle_product(&sample->a, &operands->other), sample, "A B");
}

static void galerkin_once(Sample *sample, const Matrix *a, OperationInputs *operands, bool again)
{
    Oracle restriction = oracle_transposed(&operands->other, false),
           half = oracle_product(&sample->a, &operands->other);
    Matrix *result = NULL;
    bool reused = !again;

    MUST(matrix_product(PRODUCT_PTAP, a, operands->b, NULL, &operands->product, &result, &reused, &check_error));
    CHECK(reused == again, "%s: reuse %d", sample->label, reused);
    check_result(result, oracle_product(&restriction, &half), sample, "P' A P");
    oracle_free(&restriction);
    oracle_free(&half);
}

static void transposes(Sample *sample)
{
    run_twice(sample, transpose_once, 0, 0, 0);
}

static void sums(Sample *sample)
{
    run_twice(sample, sum_once, sample->a.rows, sample->a.columns, sample->a.count / 2 + 5);
}

static void products(Sample *sample)
{
    int64_t inner = sample->a.columns;

    run_twice(sample, product_once, inner, random_below(&sample->seed, 2) ? 5003 : 41,
              inner < 5000 ? 3 * inner : 12000);
    if (sample->a.rows == inner)
        run_twice(sample, galerkin_once, inner, (inner + 2) / 3, 2 * inner);
}

static void converts(Sample *sample)
{
    ScalarType type = scalar_type_of(scalar_is_complex(sample->type) || random_below(&sample->seed, 2),
                                     random_below(&sample->seed, 2));
    FormatOptions options = {.format = (Format)random_below(&sample->seed, FORMAT_COUNT)};
    Matrix *a = sample_matrix(sample), *result = NULL;

    MUST(matrix_convert(a, type, &options, &result, &check_error));
    CHECK(result->type == type && (!options.format || matrix_info(result).a_format.format == options.format),
          "%s: not converted to %s", sample->label, format_name(options.format));
    check_result(result, oracle_merged(&sample->a), sample, "the conversion");
    matrix_release(a);
}

static void check_scale(Sample *sample, const Matrix *a, bool by_row, bool by_column)
{
    Value alpha = random_whole(&sample->seed, sample->type);
    Value *left = random_wholes(&sample->seed, sample->a.rows, sample->type);
    Value *right = random_wholes(&sample->seed, sample->a.columns, SCALAR_F32);
    Vector *l = vector_from_host(sample->group, left, sample->a.rows, 1, sample->type);
    Vector *r = vector_from_host(sample->group, right, sample->a.columns, 1, SCALAR_F32);
    Oracle want = oracle_merged(&sample->a);
    Matrix *result = NULL;

    for (Triplet *entry = want.entries; entry && entry < want.entries + want.count; entry++)
        entry->value *= alpha * (by_row ? left[entry->row] : 1) * (by_column ? right[entry->column] : 1);
    MUST(matrix_scale(a, number_from(alpha), by_row ? l : NULL, by_column ? r : NULL, &result, &check_error));
    CHECK(result->pattern == a->pattern, "%s: scaling made a new pattern", sample->label);
    check_result(result, want, sample, "the scaling");
    vector_release(l);
    vector_release(r);
    free(left);
    free(right);
}

static void check_shift(Sample *sample, const Matrix *a)
{
    Value alpha = 5 + random_whole(&sample->seed, sample->type);
    Oracle want = oracle_merged(&sample->a);
    Matrix *result = NULL, *back = NULL;

    for (int64_t row = 0; row < want.rows; row++)
        oracle_push(&want, row, row, alpha);
    MUST(matrix_shift(a, number_from(alpha), &result, &check_error));
    MUST(matrix_shift(result, number_from(-alpha), &back, &check_error));
    CHECK(back->pattern == result->pattern, "%s: a second shift made a new pattern", sample->label);
    matrix_release(back);
    check_result(result, want, sample, "the shift");
}

static void check_zero_rows(Sample *sample, const Matrix *a, Value diagonal)
{
    Oracle want = oracle_merged(&sample->a);
    int64_t count = want.rows / 3 + 2;
    int32_t *listed = oracle_alloc(count, sizeof *listed);
    bool *zeroed = oracle_alloc(want.rows, sizeof *zeroed);
    Matrix *result = NULL;

    for (int64_t i = 0; i < count; i++) {
        listed[i] = (int32_t)random_below(&sample->seed, (uint32_t)want.rows + 1) - 1;
        if (listed[i] >= 0)
            zeroed[listed[i]] = true;
    }
    for (int64_t i = 0; i < want.count; i++)
        if (zeroed[want.entries[i].row])
            want.entries[i].value = 0;
    for (int64_t row = 0; diagonal != 0 && row < want.rows; row++)
        if (zeroed[row])
            oracle_push(&want, row, row, diagonal);
    MUST(matrix_zero_rows(a, count, listed, sizeof *listed, number_from(diagonal), &result, &check_error));
    check_result(result, want, sample, "zeroing rows");
    free(listed);
    free(zeroed);
}

static void modifications(Sample *sample)
{
    Matrix *a = sample_matrix(sample);

    check_scale(sample, a, true, true);
    check_scale(sample, a, random_below(&sample->seed, 2), false);
    check_zero_rows(sample, a, 0);
    if (sample->a.rows == sample->a.columns) {
        check_shift(sample, a);
        check_zero_rows(sample, a, 5 + random_whole(&sample->seed, sample->type));
    }
    check_result(a, oracle_merged(&sample->a), sample, "the operand");
}

static void check_norm(const Sample *sample, const Matrix *a, MatrixNorm norm, const double *sums, int64_t count)
{
    double want = 0, got = -1;

    for (int64_t i = 0; i < count; i++)
        want = fmax(want, sums[i]);
    MUST(matrix_norm(a, norm, &got, &check_error));
    CHECK(fabs(got - want) <= 1e-12 * want, "%s: norm %d is %.17g, not %.17g", sample->label, norm, got, want);
}

static void measures(Sample *sample)
{
    Oracle list = oracle_merged(&sample->a);
    Matrix *a = sample_matrix(sample);
    double *by_row = oracle_alloc(list.rows, sizeof *by_row),
           *by_column = oracle_alloc(list.columns, sizeof *by_column);
    Value *want = oracle_alloc(list.rows, sizeof *want);
    double squares = 0;
    Vector *diagonal = NULL;

    for (int64_t i = 0; i < list.count; i++) {
        Triplet entry = list.entries[i];

        by_row[entry.row] += cabs(entry.value);
        by_column[entry.column] += cabs(entry.value);
        squares += creal(entry.value * conj(entry.value));
        if (entry.row == entry.column)
            want[entry.row] = entry.value;
    }
    check_norm(sample, a, MATRIX_NORM_INFINITY, by_row, list.rows);
    check_norm(sample, a, MATRIX_NORM_ONE, by_column, list.columns);
    check_norm(sample, a, MATRIX_NORM_FROBENIUS, &(double){sqrt(squares)}, 1);
    MUST(matrix_diagonal(a, &diagonal, &check_error));
    if (CHECK(diagonal->layout->size == (list.rows < list.columns ? list.rows : list.columns), "%s: diagonal's length",
              sample->label))
        check_vector(diagonal, want, sample->label);
    vector_release(diagonal);
    matrix_release(a);
    oracle_free(&list);
    free(by_row);
    free(by_column);
    free(want);
}

/* In two chunks, on rank 0. */
static int64_t *read_indices(const MatrixReader *reader, ReadArray array, int64_t count)
{
    int64_t *indices = oracle_alloc(count, sizeof *indices), cut = count / 3;

    MUST(matrix_reader_read(reader, array, cut, count - cut, indices + cut, &check_error));
    MUST(matrix_reader_read(reader, array, 0, cut, indices, &check_error));
    return indices;
}

static void reads_ranges(Sample *sample)
{
    Oracle list = oracle_merged(&sample->a);
    int64_t first = random_below(&sample->seed, (uint32_t)list.rows + 1), entry = 0;
    int64_t rows = random_below(&sample->seed, (uint32_t)(list.rows - first) + 1);
    Matrix *a = sample_matrix(sample);
    MatrixReader *reader = NULL;

    MUST(matrix_reader_create(a, first, rows, &reader, &check_error));
    matrix_release(a);

    int64_t *offsets = read_indices(reader, READ_OFFSETS, rows + 1);
    int64_t *columns = read_indices(reader, READ_COLUMNS, matrix_reader_entries(reader));
    bool same = matrix_reader_rows(reader) == rows && offsets[0] == 0 && offsets[rows] == matrix_reader_entries(reader);

    while (entry < list.count && list.entries[entry].row < first)
        entry++;
    for (int64_t row = 0, read = 0; same && row < rows; row++) {
        for (; same && entry < list.count && list.entries[entry].row == first + row; entry++)
            same = read < offsets[rows] && columns[read++] == list.entries[entry].column;
        same = same && offsets[row + 1] == read;
    }
    CHECK(same || sample->group->rank != 0, "%s: %d rows from %d differ", sample->label, (int)rows, (int)first);
    matrix_reader_destroy(reader);
    oracle_free(&list);
    free(offsets);
    free(columns);
}

static void every_shape_transposes_and_converts(Group *group)
{
    for_all_shapes(group, transposes);
    for_all_shapes(group, converts);
}

static void every_shape_adds(Group *group)
{
    for_all_shapes(group, sums);
}

static void every_shape_forms_products(Group *group)
{
    for_all_shapes(group, products);
}

static void every_shape_scales_shifts_and_zeroes(Group *group)
{
    for_all_shapes(group, modifications);
}

static void every_shape_measures_and_reads_back(Group *group)
{
    for_all_shapes(group, measures);
    for_all_shapes(group, reads_ranges);
}

static Matrix *filled(Group *group, int64_t rows, int64_t columns, double value, ScalarType type)
{
    Oracle list = {.rows = rows, .columns = columns};

    for (int64_t i = 0; i < rows * columns; i++)
        oracle_push(&list, i / columns, i % columns, value);

    Matrix *matrix = matrix_from_oracle(group, &list, type, NULL);

    oracle_free(&list);
    return matrix;
}

static void a_sum_shares_patterns_and_replaces_a_stale_plan(Group *group)
{
    Oracle corner = {.rows = 9, .columns = 9};

    oracle_push(&corner, 0, 8, 1);

    Matrix *full = filled(group, 9, 9, 2, SCALAR_F64), *small = matrix_from_oracle(group, &corner, SCALAR_F64, NULL);
    const Matrix *pairs[][2] = {{full, full}, {full, small}, {small, full}};
    const double want[] = {9 * 8, 9 * 2 + 3, 9 * 6 + 1};
    SumPlan *plan = NULL;

    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        Matrix *sum = NULL;
        bool reused = true;
        double norm = 0;

        MUST(matrix_sum((Number){1, 0}, pairs[i][0], (Number){3, 0}, pairs[i][1], NULL, &plan, &sum, &reused,
                        &check_error));
        MUST(matrix_norm(sum, MATRIX_NORM_INFINITY, &norm, &check_error));
        CHECK(!reused && sum->pattern == full->pattern && norm == want[i], "pair %d: norm %g", (int)i, norm);
        matrix_release(sum);
    }
    sum_plan_destroy(plan);
    matrix_release(full);
    matrix_release(small);
    oracle_free(&corner);
}

static void the_frobenius_norm_neither_overflows_nor_vanishes(Group *group)
{
    static const double sizes[] = {1e300, 1e-300, 0x1p-1070};

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        Matrix *a = filled(group, 4, 4, sizes[i], SCALAR_F64);
        double norm = 0;

        MUST(matrix_norm(a, MATRIX_NORM_FROBENIUS, &norm, &check_error));
        CHECK(fabs(norm / sizes[i] - 4) < 1e-14, "the norm of 16 times %g is %g", sizes[i], norm);
        matrix_release(a);
    }
}

static void wrong_operands_are_refused(Group *group)
{
    Matrix *square = filled(group, 5, 5, 3e38, SCALAR_F32), *wide = filled(group, 4, 5, 1, SCALAR_F32), *out = NULL;
    Number one = {1, 0};
    Error *err = &check_error;
    SumPlan *sum = NULL;
    ProductPlan *product = NULL;
    MatrixReader *reader = NULL;
    Vector *four = NULL;
    bool reused;

    MUST(vector_create(group, 4, 1, SCALAR_C64, &four, err));
    REFUSED(matrix_sum(one, square, one, wide, NULL, &sum, &out, &reused, err), STATUS_INVALID, "5 x 5 and 4 x 5");
    REFUSED(matrix_sum(one, square, one, square, NULL, &sum, &out, &reused, err), STATUS_INVALID, "overflows f32");
    REFUSED(matrix_sum(one, wide, (Number){0, 1}, wide, NULL, &sum, &out, &reused, err), STATUS_INVALID, "complex");
    REFUSED(matrix_product(PRODUCT_AB, square, wide, NULL, &product, &out, &reused, err), STATUS_INVALID, "4");
    REFUSED(matrix_scale(square, (Number){2, 0}, NULL, NULL, &out, err), STATUS_INVALID, "row 0, column 0");
    REFUSED(matrix_scale(square, (Number){NAN, 0}, NULL, NULL, &out, err), STATUS_INVALID, "NaN");
    REFUSED(matrix_scale(wide, one, NULL, four, &out, err), STATUS_INVALID, "one column of 5");
    REFUSED(matrix_scale(wide, one, four, NULL, &out, err), STATUS_INVALID, "complex");
    REFUSED(matrix_shift(wide, one, &out, err), STATUS_INVALID, "square");
    REFUSED(matrix_zero_rows(square, 2, (int64_t[]){1, 5}, 8, one, &out, err), STATUS_INVALID, "row 5");
    REFUSED(matrix_zero_rows(wide, 1, (int64_t[]){1}, 8, one, &out, err), STATUS_INVALID, "square");
    REFUSED(matrix_reader_create(wide, 2, 3, &reader, err), STATUS_INVALID, "the matrix has 4");
    CHECK(!out && !sum && !product && !reader, "a refused call gave a result");
    vector_release(four);
    matrix_release(square);
    matrix_release(wide);
}

/* 46341 squared is just over 2^31, which only one rank cannot hold. */
static void an_outer_product_is_counted_in_64_bits(Group *group)
{
    if (group->size > 1)
        return;

    Matrix *column = filled(group, 46341, 1, 1, SCALAR_F64), *row = filled(group, 1, 46341, 1, SCALAR_F64);
    Account *budget = &group->device->budget;
    ProductPlan *plan = NULL;
    Matrix *out = NULL;
    bool reused;

    budget->peak = budget->used;
    REFUSED(matrix_product(PRODUCT_AB, column, row, NULL, &plan, &out, &reused, &check_error), STATUS_LIMIT,
            "2147488281");
    CHECK(budget->peak - budget->used < (1 << 28), "%zu bytes were allocated first", budget->peak - budget->used);
    matrix_release(column);
    matrix_release(row);
}

const TestCase test_cases[] = {
    CASE(every_shape_transposes_and_converts),
    CASE(every_shape_adds),
    CASE(every_shape_forms_products),
    CASE(every_shape_scales_shifts_and_zeroes),
    CASE(every_shape_measures_and_reads_back),
    CASE(a_sum_shares_patterns_and_replaces_a_stale_plan),
    CASE(the_frobenius_norm_neither_overflows_nor_vanishes),
    CASE(wrong_operands_are_refused),
    CASE(an_outer_product_is_counted_in_64_bits),
    {0},
};
