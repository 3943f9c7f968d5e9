/* Every kernel shape of the multiply, fused terms and dot product included, and the sparse product, on blocks large
 * enough to reach each of them. The reference is a loop over host arrays in long double. */
#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dist/comm/reduce.h"
#include "dist/linear/multiply.h"
#include "kernels/arrays.h"
#include "kernels/backend.h"
#include "tests/dist/check.h"

typedef double complex Value;

typedef enum {
    BANDED,
    BLOCKS,
    NEARBY,
    SCATTERED,
    SKEWED,
    WIDE,
    MOSTLY_EMPTY,
    SHAPE_COUNT,
    GRAPH /* too large to try in every format */
} RowShape;

static const int32_t shape_rows[SHAPE_COUNT] = {17011, 4002, 17011, 3001, 5003, 301, 2003};
static const int32_t shape_columns[SHAPE_COUNT] = {17011, 4002, 17011, 70001, 9001, 2003, 2003};

static int32_t row_length(RowShape shape, int32_t row, uint64_t *seed)
{
    if (shape == SKEWED)
        return row == 77        ? 9001
               : row % 500 == 3 ? 100 + (int32_t)random_below(seed, 900)
                                : (int32_t)random_below(seed, 6);
    if (shape == MOSTLY_EMPTY)
        return row % 9 ? 0 : 1 + (int32_t)random_below(seed, 5);
    return shape == WIDE ? 60 + (int32_t)random_below(seed, 30) : (int32_t)random_below(seed, 9);
}

static int32_t fill_row(RowShape shape, int32_t row, uint64_t *seed, int32_t *column)
{
    static const int32_t offsets[] = {-700, -41, -1, 0, 1, 41, 700};
    int32_t count = 0, columns = shape_columns[shape], length = row_length(shape, row, seed);
    int32_t run = shape == BLOCKS ? 3 : 1, gap = shape == NEARBY ? 40 : columns / run / (length + 1) + 1;

    for (size_t j = 0; shape == BANDED && j < COUNT_OF(offsets); j++)
        if (row + offsets[j] >= 0 && row + offsets[j] < columns && (offsets[j] != -1 || row % 41))
            column[count++] = row + offsets[j];
    for (int32_t j = 0, next = shape == NEARBY ? row : 0; shape != BANDED && j < length; j++, next++) {
        next += (int32_t)random_below(seed, gap);
        for (int32_t within = 0; within < run && (next + 1) * run <= columns; within++)
            column[count++] = next * run + within;
    }
    return count;
}

static Value *random_values(Work *work, int64_t count, ScalarType type, uint64_t *seed)
{
    Value *values = work_host(work, count, sizeof *values);

    for (int64_t i = 0; i < count; i++) {
        float re = (float)random_real(seed), im = (float)random_real(seed);

        values[i] = scalar_is_complex(type) ? re + im * I : re;
    }
    return values;
}

/* Rows from empty to several spans long, whose columns crowd around the middle. */
static Csr host_graph(Work *work, ScalarType type, uint64_t *seed)
{
    enum {
        LONGEST = 3000,
        ENTRIES = 4300000
    };
    Csr a = {.columns = 300007, .column = work_host(work, ENTRIES + LONGEST, sizeof(int32_t))};
    double middle = a.columns / 2.0;

    a.start = work_host(work, ENTRIES / 10, sizeof(int32_t));
    for (; a.entries < ENTRIES; a.start[++a.rows] = a.entries) {
        int32_t length = (int32_t)random_below(seed, a.rows % 150 ? 20 : LONGEST), least = 0;

        for (int32_t j = 0; j < length; j++) {
            double t = (2 * j + 1 + random_real(seed)) / length - 1;
            int32_t column = (int32_t)(middle + (middle - LONGEST) * t * t * t * t * t);

            least = 1 + (a.column[a.entries++] = column > least ? column : least);
        }
    }
    a.values = random_values(work, a.entries, type, seed);
    return a;
}

static Csr host_block(Work *work, RowShape shape, ScalarType type, uint64_t *seed)
{
    if (shape == GRAPH)
        return host_graph(work, type, seed);

    Csr a = {shape_rows[shape], shape_columns[shape], 0, NULL, work_host(work, 200000, sizeof(int32_t)), NULL};

    a.start = work_host(work, a.rows + 1, sizeof(int32_t));
    for (int32_t row = 0; row < a.rows; row++)
        a.start[row + 1] = a.entries += fill_row(shape, row, seed, a.column + a.entries);
    a.values = random_values(work, a.entries, type, seed);
    return a;
}

static void *to_device(Work *work, const Value *values, int64_t count, ScalarType type)
{
    return array_convert(work, work_upload(work, values, count, sizeof *values), SCALAR_C128, type, count);
}

static Value *to_host(Work *work, const void *values, int64_t count, ScalarType type)
{
    return work_download(work, array_convert(work, values, type, SCALAR_C128, count), count, sizeof(Value));
}

static Csr device_block(Work *work, const Csr *a, ScalarType type)
{
    return (Csr){a->rows,
                 a->columns,
                 a->entries,
                 work_upload(work, a->start, a->rows + 1, sizeof(int32_t)),
                 work_upload(work, a->column, a->entries, sizeof(int32_t)),
                 to_device(work, a->values, a->entries, type)};
}

static double tolerance(ScalarType type)
{
    return scalar_is_single(type) ? 1e-5 : 1e-13;
}

typedef struct {
    Value *x, *z, *u, *v, *scale, *dot;
} MultiplyInputs;

static void check_column(const Csr *a, const MultiplyInputs *o, int32_t c, bool fused, const Value *y, Number dot,
                         ScalarType type)
{
    long double complex expected_dot = 0;
    double dot_size = 0;

    for (int32_t row = 0; row < a->rows; row++) {
        int64_t i = (int64_t)c * a->rows + row;
        long double complex sum = 0;
        double size = 4;

        for (int32_t p = a->start[row]; p < a->start[row + 1]; p++, size++)
            sum += ((Value *)a->values)[p] * (long double complex)o->x[(int64_t)c * a->columns + a->column[p]];
        sum = -0.5 * sum + 2 * o->z[i];
        sum = fused ? o->scale[row] * sum + 3 * o->u[i] - 0.25 * o->v[i] : sum;
        expected_dot += conj(o->dot[i]) * sum;
        dot_size += size;
        CHECK(cabs(y[i] - (Value)sum) <= tolerance(type) * size, "row %d of column %d is off by %g", row, c,
              cabs(y[i] - (Value)sum));
    }
    CHECK(!fused || cabs(dot.re + dot.im * I - (Value)expected_dot) <= tolerance(type) * dot_size / 10,
          "the dot product of column %d is off", c);
}

static Dense operand(Work *work, Value **host, int32_t rows, int32_t columns, ScalarType type, uint64_t *seed)
{
    *host = random_values(work, (int64_t)rows * columns, type, seed);
    return (Dense){to_device(work, *host, (int64_t)rows * columns, type), rows};
}

/* Returns y, and the dot products after it. */
static Value *run_multiply(Work *work, const Storage *storage, ScalarType type, const void *stored, Multiply m,
                           bool fused)
{
    int64_t count = m.y.stride * m.columns;
    Number *dots = work_zeros(work, m.columns, sizeof *dots);

    m.z = m.y = (Dense){work_clone(work, m.z.data, count, scalar_size(type)), m.y.stride};
    if (!fused)
        m = (Multiply){.columns = m.columns, .y = m.y, .x = m.x, .z = m.z, .alpha = m.alpha, .beta = m.beta};
    storage_multiply(work->device, storage, type, stored, &m);
    if (fused)
        storage_finish_dot(work->device, m.columns, &(Reduction){.results = dots, .stride = 1});
    return work_download(
        work,
        array_join(work, array_convert(work, m.y.data, type, SCALAR_C128, count), count, dots, m.columns, sizeof *dots),
        count + m.columns, sizeof(Value));
}

static void check_multiplies(Work *work, const Csr *a, const Storage *storage, ScalarType type, const void *stored,
                             int32_t k, uint64_t *seed)
{
    MultiplyInputs o;
    Multiply m = {
        .columns = k, .y = {NULL, a->rows}, .alpha = {-0.5, 0}, .beta = {2, 0}, .u_factor = 3, .v_factor = -0.25};

    m.x = operand(work, &o.x, a->columns, k, type, seed);
    m.z = operand(work, &o.z, a->rows, k, type, seed);
    m.u = operand(work, &o.u, a->rows, k, type, seed);
    m.v = operand(work, &o.v, a->rows, k, type, seed);
    m.dot = operand(work, &o.dot, a->rows, k, type, seed);
    m.scale = operand(work, &o.scale, a->rows, 1, type, seed).data;
    for (int fused = 0; fused < 2; fused++) {
        Value *y = run_multiply(work, storage, type, stored, m, fused), *dots = y + (int64_t)k * a->rows;
        Value *alone = run_multiply(work, storage, type, stored, multiply_columns(&m, type, k - 1), fused);

        for (int32_t c = 0; c < k; c++)
            check_column(a, &o, c, fused, y, (Number){creal(dots[c]), cimag(dots[c])}, type);
        for (int32_t row = 0; row <= a->rows && !storage->vendor; row++)
            CHECK(alone[row] == (row < a->rows ? y[(int64_t)(k - 1) * a->rows + row] : dots[k - 1]),
                  "row %d differs when its column is alone", row);
    }
}

static void check_diagonal(Work *work, const Csr *a, const Storage *storage, ScalarType type, const void *stored)
{
    void *diagonal = work_alloc(work, a->rows, scalar_size(type));

    storage_diagonal(work, storage, type, stored, diagonal);

    const Value *got = to_host(work, diagonal, a->rows, type);

    for (int32_t row = 0; row < a->rows; row++) {
        Value expected = 0;

        for (int32_t p = a->start[row]; p < a->start[row + 1]; p++)
            expected += a->column[p] == row ? ((Value *)a->values)[p] : 0;
        CHECK(got[row] == expected, "the diagonal is wrong in row %d", row);
    }
}

/* Walks the spans as a GPU does, which the test back end does not. */
static void check_spans(Work *work, const Csr *a, const Runs *runs)
{
    const Spans *spans = &runs->spans;
    const int32_t *code = work_download(work, spans->code, a->entries, sizeof *code);
    const int32_t *hub = work_download(work, spans->hub, spans->hub_count, sizeof *hub);
    const int32_t *of_span = work_download(work, spans->first_segment, spans->count, sizeof *of_span);
    const int32_t *of_row = work_download(work, runs->first_segment, a->rows + 1, sizeof *of_row);
    int32_t segment = 0, in_hubs = 0;

    for (int32_t row = 0; row < a->rows; row++) {
        CHECK(of_row[row] == segment, "row %d starts at the wrong segment", row);
        for (int32_t p = a->start[row]; p < a->start[row + 1]; p++) {
            int32_t place = code[p] & CODE_PLACE;

            CHECK((code[p] & CODE_HUB ? hub[place] : place) == a->column[p], "entry %d has the wrong column", p);
            CHECK(p % SPAN_ENTRIES || (of_span[p / SPAN_ENTRIES] == segment && (!p || code[p - 1] & CODE_END)),
                  "the span at entry %d does not start its segment", p);
            CHECK(p + 1 < a->start[row + 1] || code[p] & CODE_END, "row %d has no end", row);
            segment += (code[p] & CODE_END) != 0;
            in_hubs += (code[p] & CODE_HUB) != 0;
        }
    }
    CHECK(segment == runs->segments && segment == of_row[a->rows], "there are %d segments", segment);
    CHECK(in_hubs > a->entries / 3, "the hubs serve only %d entries", in_hubs);
}

static void check_format(Group *group, RowShape shape, ScalarType type, const FormatOptions *options, int32_t k)
{
    Work work = work_begin(group, &check_error);
    uint64_t seed = shape + 10 * type;
    Csr host = host_block(&work, shape, type, &seed), a = device_block(&work, &host, type);
    Storage storage;

    storage_build(&work, &storage, &a, type, options);

    void *stored = work_alloc(&work, storage.stored, scalar_size(type)),
         *back = work_alloc(&work, a.entries, scalar_size(type));

    storage_store(&work, &storage, type, stored, a.values, type);
    storage_load(&work, &storage, type, stored, back);
    MUST(work.status);

    Value *loaded = to_host(&work, back, a.entries, type);

    for (int32_t p = 0; p < a.entries; p++)
        CHECK(loaded[p] == ((Value *)host.values)[p], "entry %d changes in shape %d, %s", p, shape,
              format_name(options->format));
    CHECK((storage.runs.spans.count > 0) == (shape == GRAPH && device_is_gpu(work.device)), "shape %d has %d spans",
          shape, storage.runs.spans.count);
    if (storage.runs.spans.count)
        check_spans(&work, &host, &storage.runs);
    check_diagonal(&work, &host, &storage, type, stored);
    check_multiplies(&work, &host, &storage, type, stored, k, &seed);
    storage_release(work.device, &storage);
    MUST(work_end(&work));
}

/* The ranks share out the combinations, since a Storage is local. */
static void fused_multiplies(Group *group)
{
    static const FormatOptions formats[] = {
        {FORMAT_AUTO, 0, 0, false},  {FORMAT_CSR, 0, 0, false},  {FORMAT_CSR, 0, 0, true}, {FORMAT_SELL, 0, 0, false},
        {FORMAT_SELL, 8, 64, false}, {FORMAT_HLL, 64, 0, false}, {FORMAT_HYB, 0, 0, false}};
    static const int32_t columns[] = {1, 3, 8, 2, 5};
    int turn = 0;

    for (RowShape shape = 0; shape < SHAPE_COUNT; shape++)
        for (size_t f = 0; f < COUNT_OF(formats); f++)
            for (int pair = 0; pair < 2; pair++, turn++)
                if (turn % group->size == group->rank)
                    check_format(group, shape, (ScalarType)((2 * pair + shape + f / 2) % SCALAR_TYPE_COUNT),
                                 &formats[f], columns[turn % COUNT_OF(columns)]);
}

/* Only a GPU has a kernel of each type for them. */
static void graphs_get_spans(Group *group)
{
    int types = group->device->backend->vendor ? SCALAR_TYPE_COUNT : 1;

    for (int type = group->rank; type < types; type += group->size)
        check_format(group, GRAPH, (ScalarType)type, &(FormatOptions){0}, 1 + type);
}

static int64_t index_bytes(Group *group, RowShape shape, int32_t *entries)
{
    Work work = work_begin(group, &check_error);
    Csr host = host_block(&work, shape, SCALAR_F64, &(uint64_t){1}), a = device_block(&work, &host, SCALAR_F64);
    Storage storage;

    storage_build(&work, &storage, &a, SCALAR_F64, &(FormatOptions){.format = FORMAT_SELL});

    int64_t bytes = (int64_t)device_size_of(work.device, storage.slices.indices);

    *entries = storage.stored;
    storage_release(work.device, &storage);
    MUST(work_end(&work));
    return bytes;
}

static void indices_are_compressed(Group *group)
{
    int32_t stored;
    int64_t bytes = index_bytes(group, BANDED, &stored);

    CHECK(bytes < stored / 10, "a band has %lld bytes of indices", (long long)bytes);
    bytes = index_bytes(group, BLOCKS, &stored);
    CHECK(bytes < stored, "blocks have %lld bytes of indices", (long long)bytes);
    bytes = index_bytes(group, NEARBY, &stored);
    CHECK(bytes < 2.5 * stored, "nearby columns have %lld bytes of indices", (long long)bytes);
}

static void check_product_row(const Csr *a, const Csr *b, const Csr *c, int32_t row, Value *dense, int32_t *seen_in,
                              ScalarType type)
{
    int32_t count = 0;

    for (int32_t p = a->start[row]; p < a->start[row + 1]; p++) {
        for (int32_t q = b->start[a->column[p]]; q < b->start[a->column[p] + 1]; q++) {
            int32_t column = b->column[q];
            bool is_new = seen_in[column] != row + 1;

            dense[column] = (is_new ? 0 : dense[column]) + ((Value *)a->values)[p] * ((Value *)b->values)[q];
            seen_in[column] = row + 1;
            count += is_new;
        }
    }
    CHECK(count == c->start[row + 1] - c->start[row], "row %d of the product has the wrong length", row);
    for (int32_t p = c->start[row]; p < c->start[row + 1]; p++)
        CHECK(seen_in[c->column[p]] == row + 1 && (p == c->start[row] || c->column[p] > c->column[p - 1])
                  && cabs(dense[c->column[p]] - ((Value *)c->values)[p])
                         <= tolerance(type) * (1 + a->start[row + 1] - a->start[row]),
              "entry %d of the product is wrong", p);
}

static Csr host_copy(Work *work, const Csr *c, ScalarType type)
{
    return (Csr){c->rows,
                 c->columns,
                 c->entries,
                 work_download(work, c->start, c->rows + 1, sizeof(int32_t)),
                 work_download(work, c->column, c->entries, sizeof(int32_t)),
                 to_host(work, c->values, c->entries, type)};
}

static void check_product(Work *work, const Csr *a, const Csr *b, ScalarType type)
{
    Csr c = csr_product_pattern(work, a, b);

    c.values = work_alloc(work, c.entries, scalar_size(type));
    csr_product_values(work, type, a, b, &c);

    Csr host_a = host_copy(work, a, type), host_b = host_copy(work, b, type), host_c = host_copy(work, &c, type);
    Value *dense = work_host(work, c.columns, sizeof *dense);
    int32_t *seen_in = work_host(work, c.columns, sizeof *seen_in);

    MUST(work->status);
    for (int32_t row = 0; row < a->rows; row++)
        check_product_row(&host_a, &host_b, &host_c, row, dense, seen_in, type);
}

/* A A' has rows from empty to thousands of entries, so it passes through every size of the GPU's hash tables. */
static void products_of_all_sizes(Group *group)
{
    for (RowShape shape = group->rank; shape < SHAPE_COUNT; shape += group->size) {
        Work work = work_begin(group, &check_error);
        ScalarType type = (ScalarType)(shape % SCALAR_TYPE_COUNT);
        Csr host_a = host_block(&work, shape, type, &(uint64_t){shape}), a = device_block(&work, &host_a, type);
        int32_t *source;
        Csr b = csr_transpose(&work, &a, &source);

        b.values = array_gather(&work, a.values, source, a.entries, scalar_size(type));
        check_product(&work, &a, &b, type);
        MUST(work_end(&work));
    }
}

/* Every third row is empty or nearly so. The others have about `length` entries. */
static Csr uneven_block(Work *work, int32_t rows, int32_t columns, int32_t length, bool descends, ScalarType type)
{
    uint64_t seed = (uint64_t)columns;
    Csr a = {rows, columns, 0, work_host(work, rows + 1, sizeof(int32_t)), NULL, NULL};

    a.column = work_host(work, 2 * (int64_t)rows * length, sizeof(int32_t));
    for (int32_t row = 0; row < rows; a.start[++row] = a.entries)
        for (int32_t j = 0; j < columns; j++)
            if ((int32_t)random_below(&seed, columns) < (row % 3 ? length : 1))
                a.column[a.entries++] = descends ? columns - 1 - j : j;
    a.values = random_values(work, a.entries, type, &seed);
    return device_block(work, &a, type);
}

/* A GPU shares out the columns of such a row, in shared memory or in place, unless those of B do not ascend. */
static void products_of_heavy_rows(Group *group)
{
    static const struct {
        int32_t inner, columns, length;
        bool descends;
    } cases[] = {{300, 1500, 300, false}, {300, 20000, 300, false}, {300, 1500, 300, true}, {40, 4000, 3000, false}};

    for (size_t i = (size_t)group->rank; i < COUNT_OF(cases); i += (size_t)group->size) {
        Work work = work_begin(group, &check_error);
        ScalarType type = (ScalarType)(i % SCALAR_TYPE_COUNT);
        Csr a = uneven_block(&work, 5, cases[i].inner, cases[i].inner, false, type);
        Csr b = uneven_block(&work, cases[i].inner, cases[i].columns, cases[i].length, cases[i].descends, type);

        check_product(&work, &a, &b, type);
        MUST(work_end(&work));
    }
}

const TestCase test_cases[] = {
    CASE(fused_multiplies),      CASE(graphs_get_spans),       CASE(indices_are_compressed),
    CASE(products_of_all_sizes), CASE(products_of_heavy_rows), {0},
};
