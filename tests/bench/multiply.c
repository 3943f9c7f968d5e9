/* Multiplies, each checked against a loop over the host's rows, beside the vendor's. */
#include <math.h>
#include <stdlib.h>

#include "dist/linear/convert.h"
#include "dist/linear/info.h"
#include "dist/linear/multiply.h"
#include "kernels/arrays.h"
#include "tests/bench/bench.h"

enum {
    CHECKED_ROWS = 100000
};

typedef struct {
    const Matrix *a;
    Vector x, y;
} TimedOperands;

static double x_value(int64_t row, int column)
{
    return 1 + (double)((row + column) % 13) / 8;
}

static Vector make_x(Work *work, Layout *layout, ScalarType type, int columns)
{
    Vector x = vector_temporary(work, layout, type, columns);
    double *host = host_array(layout->count, sizeof *host);

    for (int c = 0; c < columns && work_ok(work); c++) {
        for (int32_t row = 0; row < layout->count; row++)
            host[row] = x_value(layout->first + row, c);

        Vector wide = {layout, SCALAR_F64, 1, {work_upload(work, host, layout->count, sizeof *host), 0}},
               column = vector_columns(&x, c, 1);

        vector_copy(&column, &wide);
        work_free(work, wide.dense.data);
    }
    free(host);
    return x;
}

static void check_result(Bench *bench, Work *work, const WorkloadCsr *rows, const Vector *y)
{
    int32_t count = y->layout->count, last = y->columns - 1;
    double *got =
        work_download(work, array_convert(work, vector_columns(y, last, 1).dense.data, y->type, SCALAR_F64, count),
                      count, sizeof *got);

    must(bench, work->status);
    for (int64_t row = 0; row < count; row += 1 + count / CHECKED_ROWS) {
        double sum = 0, size = 0;

        for (int64_t p = rows->offsets[row]; p < rows->offsets[row + 1]; p++) {
            sum += rows->values[p] * x_value(rows->columns[p], last);
            size += fabs(rows->values[p]);
        }
        if (!(fabs(got[row] - sum) <= (scalar_is_single(y->type) ? 1e-4 : 1e-12) * size))
            give_up("%s: row %lld is %g, not %g", bench->name, (long long)row, got[row], sum);
    }
}

static void multiply_once(Bench *bench, void *data)
{
    const TimedOperands *operands = data;

    (void)bench;
    matrix_apply(operands->a, &operands->x, &operands->y);
}

static void time_matrix(Bench *bench, const char *measure, const Matrix *a, const WorkloadCsr *rows, int columns)
{
    Work work = work_begin(bench->group, &bench->err);
    TimedOperands operands = {a, make_x(&work, a->pattern->column_layout, a->type, columns),
                              vector_temporary(&work, a->pattern->row_layout, a->type, columns)};
    MatrixInfo info = matrix_info(a);

    must(bench, work.status);

    double time = bench_time(bench, 21, device_is_gpu(work.device) ? 5 : 1, multiply_once, &operands);
    double csr_bytes = (double)info.entries * (double)(4 + scalar_size(a->type)) + 4 * (double)info.rows;

    check_result(bench, &work, rows, &operands.y);
    REPORT(bench, measure, time, "%s, sort window %d, %lld nonzeros, padding %.2f, memory %.2f of CSR's",
           format_name(info.a_format.format), info.a_format.sort_window, (long long)info.entries,
           (double)info.stored / (double)info.entries, (double)info.bytes / csr_bytes);
    work_end(&work);
}

static void time_peer(Bench *bench, const char *measure, const Matrix *a, const WorkloadCsr *rows, int columns)
{
    Work work = work_begin(bench->group, &bench->err);
    Layout *layout = a->pattern->row_layout;
    Csr csr = matrix_block_a(&work, a);
    Vector x = make_x(&work, layout, SCALAR_F64, columns);
    Vector packed = {layout,
                     SCALAR_F64,
                     columns,
                     {work_alloc(&work, (int64_t)layout->count * columns, sizeof(double)), layout->count}},
           y = packed;

    y.dense.data = work_zeros(&work, (int64_t)layout->count * columns, sizeof(double));
    must(bench, work.status);
    vector_copy(&packed, &x);
    device_wait(work.device);

    double time = bench->peer->multiply(&csr, packed.dense.data, y.dense.data, columns);

    check_result(bench, &work, rows, &y);
    REPORT(bench, measure, time, "the better of its two CSR algorithms");
    work_end(&work);
}

static void measure_both(Bench *bench, const char *ours, const char *theirs, int columns)
{
    const WorkloadCsr *rows;
    const Matrix *a = bench_matrix(bench, true, &rows);

    time_matrix(bench, ours, a, rows, columns);
    if (bench->peer)
        time_peer(bench, theirs, a, rows, columns);
}

void measure_multiply(Bench *bench)
{
    measure_both(bench, "multiply", "vendor multiply", 1);
}

void measure_columns(Bench *bench)
{
    measure_both(bench, "8 columns", "vendor 8 columns", 8);
}

/* The other types in the automatic format, and f64 in the others. */
void measure_formats(Bench *bench)
{
    static const struct {
        const char *measure;
        ScalarType type;
        FormatOptions options;
    } variants[] = {
        {"multiply f32", SCALAR_F32, {0}},
        {"multiply c64", SCALAR_C64, {0}},
        {"multiply c128", SCALAR_C128, {0}},
        {"multiply csr", SCALAR_F64, {.format = FORMAT_CSR}},
        {"multiply sell", SCALAR_F64, {.format = FORMAT_SELL}},
        {"multiply hyb", SCALAR_F64, {.format = FORMAT_HYB}},
    };
    const WorkloadCsr *rows;
    const Matrix *a = bench_matrix(bench, true, &rows);

    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        Matrix *converted;

        must(bench, matrix_convert(a, variants[i].type, &variants[i].options, &converted, &bench->err));
        time_matrix(bench, variants[i].measure, converted, rows, 1);
        matrix_release(converted);
    }
}
