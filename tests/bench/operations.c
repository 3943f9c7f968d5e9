/* Sparse products and sums beside the vendor's, and the two phases of assembly. Each result is checked through its
 * product with a vector. */
#include <math.h>
#include <stdlib.h>

#include "dist/assembly/assembly.h"
#include "dist/linear/convert.h"
#include "dist/linear/multiply.h"
#include "dist/linear/product.h"
#include "dist/linear/transpose.h"
#include "dist/ops/sum.h"
#include "tests/bench/bench.h"

typedef struct {
    const Matrix *a, *b;
    Matrix *result;
    ProductPlan *product;
    SumPlan *sum;
    bool keep_plan;
} Binary;

static void operate(Bench *bench, void *data)
{
    Binary *o = data;
    bool reused;

    matrix_release(o->result);
    if (!o->keep_plan) {
        product_plan_destroy(o->product);
        sum_plan_destroy(o->sum);
        o->product = NULL;
        o->sum = NULL;
    }

    const FormatOptions csr = {.format = FORMAT_CSR};

    must(bench,
         o->b ? matrix_sum((Number){2, 0}, o->a, (Number){3, 0}, o->b, &csr, &o->sum, &o->result, &reused, &bench->err)
              : matrix_product(PRODUCT_AB, o->a, o->a, &csr, &o->product, &o->result, &reused, &bench->err));
}

/* Compares result 1 with A (A 1), or with 2 A 1 + 3 B 1. */
static void check_operation(Bench *bench, const Binary *o)
{
    Work work = work_begin(bench->group, &bench->err);
    Vector all = vector_temporary(&work, o->a->pattern->row_layout, SCALAR_F64, 3);
    Vector ones = vector_columns(&all, 0, 1), first = vector_columns(&all, 1, 1), expected = vector_columns(&all, 2, 1);
    double size, error;

    must(bench, work.status);
    vector_fill(&ones, (Number){1, 0});
    matrix_apply(o->a, &ones, &first);
    matrix_apply(o->b ? o->b : o->a, o->b ? &ones : &first, &expected);
    if (o->b)
        vector_axpby(&expected, (Number){2, 0}, &first, (Number){3, 0});
    matrix_residual(o->result, &ones, &expected, &first);
    vector_norm(&expected, &size);
    vector_norm(&first, &error);
    if (!(error <= 1e-9 * size))
        give_up("%s: the result is off by %g of %g", bench->name, error, size);
    work_end(&work);
}

static void time_operation(Bench *bench, Binary *o, const char *first, const char *repeated)
{
    double time = bench_time(bench, 3, 1, operate, o);

    REPORT(bench, first, time, "%lld nonzeros in the result", (long long)o->result->pattern->entries);
    o->keep_plan = true;
    time = bench_time(bench, 3, 1, operate, o);
    check_operation(bench, o);
    REPORT(bench, repeated, time, "new values on the same patterns");
    matrix_release(o->result);
    product_plan_destroy(o->product);
    sum_plan_destroy(o->sum);
}

static Matrix *as_csr(Bench *bench, Operation operation)
{
    Matrix *applied, *csr;

    must(bench, matrix_transpose(bench_matrix(bench, true, NULL), operation, &applied, &bench->err));
    must(bench, matrix_convert(applied, SCALAR_F64, &(FormatOptions){.format = FORMAT_CSR}, &csr, &bench->err));
    matrix_release(applied);
    return csr;
}

/* A CSR matrix's own arrays. */
static Csr arrays_of(const Matrix *matrix)
{
    Csr csr = matrix->pattern->a.pattern;

    csr.values = matrix->values;
    device_wait(matrix->pattern->group->device);
    device_trim(matrix->pattern->group->device);
    return csr;
}

void measure_product(Bench *bench)
{
    Matrix *a = as_csr(bench, OPERATION_NONE);
    int64_t entries = 0;

    time_operation(bench, &(Binary){.a = a}, "product", "product again");
    if (bench->peer) {
        Csr csr = arrays_of(a);
        double time = bench->peer->product(&csr, &entries);

        REPORT(bench, "vendor product", time, "%s", time < 0 ? "it ran out of resources" : "its default algorithm");
    }
    matrix_release(a);
}

void measure_sum(Bench *bench)
{
    Matrix *a = as_csr(bench, OPERATION_NONE), *b = as_csr(bench, OPERATION_TRANSPOSE);

    time_operation(bench, &(Binary){.a = a, .b = b}, "sum", "sum again");
    if (bench->peer) {
        Csr first = arrays_of(a), second = arrays_of(b);

        REPORT(bench, "vendor sum", bench->peer->sum(&first, &second), "csrgeam2");
    }
    matrix_release(a);
    matrix_release(b);
}

typedef struct {
    int64_t size, entries;
    int32_t *rows, *columns;
    double *values;
    Part *part;
    PartValues *resident;
    Assembly *assembly;
    Matrix *matrix;
} Elements;

static PartValues *send_values(Bench *bench, const Elements *e)
{
    PartValues *values;

    must(bench, part_values_create(e->part, SCALAR_F64, &values, &bench->err));
    must(bench, part_values_write(values, e->entries, e->values, &bench->err));
    return values;
}

static void drop_assembly(Elements *e)
{
    part_values_destroy(e->resident);
    matrix_release(e->matrix);
    assembly_destroy(e->assembly);
    part_release(e->part);
}

/* The first values are part of it, since a commit needs them. */
static void assemble_pattern(Bench *bench, void *data)
{
    Elements *e = data;
    Error *err = &bench->err;

    drop_assembly(e);
    must(bench, part_create(bench->group, &(PartShape){e->size, e->size, e->entries, false, 4, 4, 0}, &e->part, err));
    must(bench, part_write_rows(e->part, e->entries, e->rows, err));
    must(bench, part_write_columns(e->part, e->entries, e->columns, err));
    must(bench, part_finish(e->part, err));
    e->resident = send_values(bench, e);
    must(bench, assembly_create(bench->group, SCALAR_F64, e->size, e->size, &e->assembly, err));
    must(bench, assembly_add(e->assembly, 0, e->resident, err));
    must(bench, assembly_commit(e->assembly, NULL, &e->matrix, err));
}

static void update_with(Bench *bench, Elements *e, const PartValues *values)
{
    Matrix *updated;

    must(bench, assembly_update(e->assembly, e->matrix, 0, values, ASSEMBLY_INSERT, &updated, &bench->err));
    matrix_release(e->matrix);
    e->matrix = updated;
}

static void update_from_device(Bench *bench, void *data)
{
    update_with(bench, data, ((Elements *)data)->resident);
}

static void update_from_host(Bench *bench, void *data)
{
    PartValues *values = send_values(bench, data);

    update_with(bench, data, values);
    part_values_destroy(values);
}

/* x'Ax from the entries as sent, against the assembled matrix. */
static void check_assembly(Bench *bench, const Elements *e)
{
    double *host = host_array(e->size, sizeof *host), expected = 0;
    Vector *x, *y;
    Number got;

    for (int64_t row = 0; row < e->size; row++)
        host[row] = (double)(row * row % 17);
    for (int64_t p = 0; e->rows && p < e->entries; p++)
        expected += host[e->rows[p]] * e->values[p] * host[e->columns[p]];
    must(bench, vector_create(bench->group, e->size, 1, SCALAR_F64, &x, &bench->err));
    must(bench, vector_write(x, 0, e->size, host, SCALAR_F64, &bench->err));
    must(bench, vector_duplicate(x, SCALAR_F64, &y, &bench->err));
    matrix_apply(e->matrix, x, y);
    vector_dot(x, y, &got);
    if (e->rows && !(fabs(got.re - expected) <= 1e-8 * fabs(expected)))
        give_up("%s: x'Ax is %g, not %g", bench->name, got.re, expected);
    vector_release(x);
    vector_release(y);
    free(host);
}

void measure_assembly(Bench *bench)
{
    Workload workload = workload_named(bench->name);
    Elements e = {.size = workload.rows, .entries = workload.elements * WORKLOAD_ELEMENT_ENTRIES};
    Device *device = bench->group->device;

    if (bench->group->rank == 0) {
        e.values = host_array(e.entries, 2 * sizeof(double));
        e.rows = (int32_t *)(e.values + e.entries);
        e.columns = e.rows + e.entries;
        workload_elements(&workload, 0, workload.elements, e.rows, e.columns, e.values);
        device_pin(device, e.values, e.entries * 2 * sizeof(double));
    }

    double time = bench_time(bench, 3, 1, assemble_pattern, &e);
    AssemblyInfo info = assembly_info(e.assembly);

    REPORT(bench, "assembly pattern", time, "with the first values; %.1f%% of the entries pass through send buffers",
           100 * (double)info.sent_entries / (double)info.entries);
    time = bench_time(bench, 11, 1, update_from_device, &e);
    REPORT(bench, "assembly values", time, "from device memory");
    time = bench_time(bench, 3, 1, update_from_host, &e);
    REPORT(bench, "assembly host values", time, "from rank 0's pinned memory");
    check_assembly(bench, &e);
    drop_assembly(&e);
    device_unpin(device, e.values);
    free(e.values);
}
