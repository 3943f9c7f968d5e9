/* Multiplies in every format and type, against the oracle. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dist/linear/info.h"
#include "dist/linear/multiply.h"
#include "tests/dist/shapes.h"

static const Number one = {1, 0}, zero = {0, 0};

/* Wide operands get few columns, to keep the test quick. */
static int32_t some_columns(Sample *sample)
{
    static const int32_t choices[] = {2, 3, 4, 5, 8, 9, 17};

    return sample->a.columns > 5000 ? 2 : choices[random_below(&sample->seed, COUNT_OF(choices))];
}

/* One entry of x is Inf or NaN: only the rows that have an entry in its column may notice. */
static void check_poison(Sample *sample, const Matrix *a, int64_t poisoned, double poison, int32_t k)
{
    int64_t rows = sample->a.rows, columns = sample->a.columns;
    Value *x = random_wholes(&sample->seed, columns * k, sample->type), *want = oracle_alloc(rows * k, sizeof *want);

    x[poisoned] = poison;

    Vector *in = vector_from_host(sample->group, x, columns, k, sample->type);
    Vector *out = vector_from_host(sample->group, want, rows, k, sample->type);

    MUST(matrix_multiply(a, OPERATION_NONE, one, in, zero, out, &check_error));
    for (int32_t column = 0; column < k; column++)
        oracle_multiply(&sample->a, 1, x + column * columns, want + column * rows);

    Value *got = vector_to_host(out);

    for (int64_t i = 0; i < rows * k; i++)
        if (!CHECK(isfinite(cabs(want[i])) ? got[i] == want[i] : !isfinite(cabs(got[i])),
                   "%s: with x[%d] = %g, y[%d] is %g, not %g", sample->label, (int)poisoned, poison, (int)i,
                   creal(got[i]), creal(want[i])))
            break;
    vector_release(in);
    vector_release(out);
    free(x);
    free(want);
    free(got);
}

static void multiplies_right(Sample *sample)
{
    Matrix *a = sample_matrix(sample);
    int64_t columns = sample->a.columns;
    Value alpha = random_whole(&sample->seed, sample->type), beta = random_whole(&sample->seed, sample->type);
    MatrixInfo info = matrix_info(a);

    check_matrix(a, &sample->a, sample->label);
    CHECK(sample->options.format == FORMAT_AUTO ? info.a_format.format != FORMAT_AUTO
                                                : info.a_format.format == sample->options.format,
          "%s: stored as %s", sample->label, format_name(info.a_format.format));
    CHECK(info.stored >= info.entries, "%s: fewer stored values than entries", sample->label);
    check_multiply(sample, a, OPERATION_NONE, 1, 1, 0);
    check_multiply(sample, a, OPERATION_NONE, some_columns(sample), alpha, beta);
    if (columns < 5000 || sample->options.format == FORMAT_AUTO) {
        check_multiply(sample, a, OPERATION_TRANSPOSE, 1, alpha, beta);
        check_multiply(sample, a, OPERATION_ADJOINT, 2, 1, 0);
    }
    if (columns > 0) {
        check_poison(sample, a, 0, NAN, 1);
        check_poison(sample, a, columns - 1, INFINITY, 2);
        check_poison(sample, a, random_below(&sample->seed, (uint32_t)columns), NAN, 1);
    }
    matrix_release(a);
}

static Value random_value(uint64_t *seed, ScalarType type)
{
    double re = random_real(seed), im = random_real(seed);

    return scalar_is_complex(type) ? re + im * I : re;
}

static Value *product_of(const Sample *sample, const Matrix *a, const Value *x, int32_t k)
{
    Vector *in = vector_from_host(sample->group, x, sample->a.columns, k, sample->type), *out = NULL;

    MUST(vector_create(sample->group, sample->a.rows, k, sample->type, &out, &check_error));
    MUST(matrix_multiply(a, OPERATION_NONE, (Number){0.3, 0}, in, zero, out, &check_error));

    Value *y = vector_to_host(out);

    vector_release(in);
    vector_release(out);
    return y;
}

/* Every value is at most sqrt(2) in magnitude, so a row of n entries is off by less than 2 n (n + 4) roundings. */
static void check_rounding(const Sample *sample, const Value *x, const Value *got)
{
    Value *want = oracle_alloc(sample->a.rows, sizeof *want);
    double *length = oracle_alloc(sample->a.rows, sizeof *length);
    double rounding = scalar_is_single(sample->type) ? 0x1p-24 : 0x1p-53;

    oracle_multiply(&sample->a, 0.3, x, want);
    for (int64_t i = 0; i < sample->a.count; i++)
        length[sample->a.entries[i].row]++;
    for (int64_t i = 0; i < sample->a.rows; i++)
        if (!CHECK(cabs(got[i] - want[i]) <= 2 * length[i] * (length[i] + 4) * rounding, "%s: row %d is off by %g",
                   sample->label, (int)i, cabs(got[i] - want[i])))
            break;
    free(want);
    free(length);
}

static void columns_do_not_interact(Sample *sample)
{
    int32_t k = some_columns(sample);
    int64_t rows = sample->a.rows, columns = sample->a.columns;
    Value *x = oracle_alloc(columns * k, sizeof *x);

    for (int64_t i = 0; i < sample->a.count; i++)
        sample->a.entries[i].value = random_value(&sample->seed, sample->type);
    for (int64_t i = 0; i < columns * k; i++)
        x[i] = random_value(&sample->seed, sample->type);

    Matrix *a = sample_matrix(sample);
    Value *together = product_of(sample, a, x, k);

    check_rounding(sample, x, together);
    for (int32_t column = 0; !sample->options.vendor && column < k; column += k - 1) {
        Value *alone = product_of(sample, a, x + column * columns, 1);

        CHECK(memcmp(alone, together + column * rows, (size_t)rows * sizeof *alone) == 0,
              "%s: column %d of %d has other bits than alone", sample->label, column, k);
        free(alone);
    }
    matrix_release(a);
    free(together);
    free(x);
}

static void every_format_multiplies(Group *group)
{
    for_all_formats(group, multiplies_right);
}

static void k_columns_give_the_bits_of_one(Group *group)
{
    for_all_formats(group, columns_do_not_interact);
}

static void wrong_operands_are_refused(Group *group)
{
    uint64_t seed = 1;
    Oracle list = random_matrix(&seed, 9, 7, 30, SCALAR_F64);
    Matrix *a = matrix_from_oracle(group, &list, SCALAR_F64, NULL);
    Vector *x = NULL, *y = NULL, *complex_x = NULL;

    MUST(vector_create(group, 7, 1, SCALAR_F64, &x, &check_error));
    MUST(vector_create(group, 9, 1, SCALAR_F64, &y, &check_error));
    MUST(vector_create(group, 7, 1, SCALAR_C128, &complex_x, &check_error));
    REFUSED(matrix_multiply(a, OPERATION_NONE, one, y, zero, y, &check_error), STATUS_INVALID, "9");
    REFUSED(matrix_multiply(a, OPERATION_TRANSPOSE, one, x, zero, y, &check_error), STATUS_INVALID, "7");
    REFUSED(matrix_multiply(a, OPERATION_NONE, one, complex_x, zero, y, &check_error), STATUS_INVALID, "c128");
    vector_release(x);
    vector_release(y);
    vector_release(complex_x);
    matrix_release(a);
    oracle_free(&list);
}

/* ELL would pad 150,000 rows to the length of the dense one. */
static void padding_beyond_memory_is_refused(Group *group)
{
    Oracle list = {.rows = 200000 * group->size, .columns = 200000 * group->size};
    Matrix *a = NULL;

    for (int64_t i = 1; i < 150000; i++) {
        oracle_push(&list, 0, i, 1);
        oracle_push(&list, i, i, 1);
    }

    Assembly *assembly = assembly_from_oracle(group, &list, SCALAR_F64);
    Status status = assembly_commit(assembly, &(FormatOptions){.format = FORMAT_ELL}, &a, &check_error);

    CHECK((status == STATUS_NO_MEMORY || status == STATUS_LIMIT) && strstr(check_error.message, "pad"), "status %d: %s",
          status, check_error.message);
    MUST(assembly_commit(assembly, NULL, &a, &check_error));
    CHECK(matrix_info(a).stored < 2 * list.count, "auto pads a matrix of one dense row");
    assembly_destroy(assembly);
    matrix_release(a);
    oracle_free(&list);
}

const TestCase test_cases[] = {
    CASE(every_format_multiplies),
    CASE(k_columns_give_the_bits_of_one),
    CASE(wrong_operands_are_refused),
    CASE(padding_beyond_memory_is_refused),
    {0},
};
