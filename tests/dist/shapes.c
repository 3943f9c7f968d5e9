/* The awkward matrices and the storage choices that the property tests run through. */
#include "tests/dist/shapes.h"

#include <math.h>
#include <stdlib.h>

#include "dist/linear/multiply.h"
#include "kernels/backend.h"

typedef struct {
    const char *name;
    int64_t rows, columns;
    void (*fill)(Oracle *a, uint64_t *seed, int parameter);
    int parameter;
} Shape;

static void scatter_entries(Oracle *a, uint64_t *seed, int64_t first_row, int64_t rows, int64_t count)
{
    for (int64_t i = 0; i < count && rows > 0 && a->columns > 0; i++) {
        int64_t row = first_row + random_below(seed, (uint32_t)rows);

        oracle_push(a, row, random_below(seed, (uint32_t)a->columns), 0);
    }
}

static void fill_random(Oracle *a, uint64_t *seed, int count)
{
    scatter_entries(a, seed, 0, a->rows, count);
}

/* Most ranks get rows, but no entries. */
static void fill_last_rows(Oracle *a, uint64_t *seed, int rows)
{
    scatter_entries(a, seed, a->rows - rows, rows, 12 * rows);
}

static void fill_dense_row(Oracle *a, uint64_t *seed, int row)
{
    scatter_entries(a, seed, 0, a->rows, 3 * a->rows);
    for (int64_t column = 0; column < a->columns; column++)
        oracle_push(a, row, column, 0);
}

static void fill_dense_column(Oracle *a, uint64_t *seed, int column)
{
    scatter_entries(a, seed, 0, a->rows, a->rows);
    for (int64_t row = 0; row < a->rows; row++)
        oracle_push(a, row, column, 0);
}

/* Five diagonals, with about `holes` in a hundred entries missing. */
static void fill_band(Oracle *a, uint64_t *seed, int holes)
{
    static const int offsets[] = {-17, -1, 0, 1, 17};

    for (int64_t row = 0; row < a->rows; row++)
        for (size_t i = 0; i < COUNT_OF(offsets); i++)
            if (row + offsets[i] >= 0 && row + offsets[i] < a->columns && (int)random_below(seed, 100) >= holes)
                oracle_push(a, row, row + offsets[i], 0);
}

static void fill_blocks(Oracle *a, uint64_t *seed, int size)
{
    for (int64_t node = 0; node < a->rows / size; node++) {
        for (int neighbour = 0; neighbour < 5; neighbour++) {
            int64_t other = neighbour == 0 ? node : random_below(seed, (uint32_t)(a->columns / size));

            for (int i = 0; i < size * size; i++)
                oracle_push(a, node * size + i / size, other * size + i % size, 0);
        }
    }
}

static void fill_power_law(Oracle *a, uint64_t *seed, int longest)
{
    for (int64_t row = 0; row < a->rows; row++)
        scatter_entries(a, seed, row, 1, longest / (1 + random_below(seed, (uint32_t)a->rows)));
}

static const Shape shapes[] = {
    {"0 x 0", 0, 0, fill_random, 0},
    {"no rows", 0, 7, fill_random, 0},
    {"no columns", 7, 0, fill_random, 0},
    {"no entries", 37, 37, fill_random, 0},
    {"1 x 1", 1, 1, fill_random, 3},
    {"2 x 2", 2, 2, fill_random, 6},
    {"random", 131, 131, fill_random, 900},
    {"mostly empty rows", 1031, 1031, fill_random, 40},
    {"empty ranks", 211, 211, fill_last_rows, 9},
    {"tall", 197, 3, fill_random, 300},
    {"wide", 3, 197, fill_random, 300},
    {"nearly dense", 67, 150, fill_random, 12000},
    {"beyond 16-bit deltas", 45, 70001, fill_random, 500},
    {"one dense row", 71, 9001, fill_dense_row, 33},
    {"one dense column", 301, 301, fill_dense_column, 5},
    {"band", 1063, 1063, fill_band, 0},
    {"band with holes", 389, 389, fill_band, 10},
    {"2 x 2 blocks", 202, 202, fill_blocks, 2},
    {"3 x 3 blocks", 303, 303, fill_blocks, 3},
    {"power law", 523, 523, fill_power_law, 900},
};

static const FormatOptions formats[] = {
    {.format = FORMAT_AUTO},
    {.format = FORMAT_CSR},
    {.format = FORMAT_CSR, .vendor = true},
    {.format = FORMAT_SELL},
    {.format = FORMAT_SELL, .slice_height = 1},
    {.format = FORMAT_SELL, .slice_height = 2, .sort_window = 7},
    {.format = FORMAT_SELL, .slice_height = 4},
    {.format = FORMAT_SELL, .slice_height = 8, .sort_window = 64},
    {.format = FORMAT_SELL, .slice_height = 16},
    {.format = FORMAT_SELL, .slice_height = 32, .sort_window = 100000},
    {.format = FORMAT_SELL, .slice_height = 64},
    {.format = FORMAT_SELL, .slice_height = 128, .sort_window = 256},
    {.format = FORMAT_SELL, .slice_height = 1024},
    {.format = FORMAT_HLL},
    {.format = FORMAT_HLL, .slice_height = 4},
    {.format = FORMAT_HLL, .slice_height = 256},
    {.format = FORMAT_ELL},
    {.format = FORMAT_HYB},
};

void reroll(uint64_t *seed, Oracle *a, ScalarType type)
{
    for (int64_t i = 0; i < a->count; i++)
        a->entries[i].value = random_whole(seed, type);
}

Oracle random_matrix(uint64_t *seed, int64_t rows, int64_t columns, int64_t count, ScalarType type)
{
    Oracle a = {.rows = rows, .columns = columns};

    scatter_entries(&a, seed, 0, rows, count);
    reroll(seed, &a, type);
    return a;
}

static void run_sample(Group *group, Property *property, size_t shape_number, size_t format, size_t type)
{
    const Shape *shape = &shapes[shape_number];
    Sample sample = {.group = group,
                     .a = {.rows = shape->rows, .columns = shape->columns},
                     .type = (ScalarType)(type % SCALAR_TYPE_COUNT),
                     .options = formats[format % COUNT_OF(formats)],
                     .seed = 1 + shape_number + 100 * format + 10000 * type};

    sample.options.vendor = sample.options.vendor && device_is_gpu(group->device) && group->device->backend->vendor;
    snprintf(sample.label, sizeof sample.label, "%s, %s, %s%s, height %d, window %d", shape->name,
             scalar_name(sample.type), sample.options.vendor ? "vendor " : "", format_name(sample.options.format),
             sample.options.slice_height, sample.options.sort_window);
    shape->fill(&sample.a, &sample.seed, shape->parameter);
    reroll(&sample.seed, &sample.a, sample.type);
    property(&sample);
    oracle_free(&sample.a);
}

void for_all_formats(Group *group, Property *property)
{
    size_t ranks = (size_t)group->size, step = 2 * ranks - 1;

    for (size_t shape = 0; shape < COUNT_OF(shapes); shape++) {
        for (size_t format = shape % step; format < COUNT_OF(formats); format += step)
            run_sample(group, property, shape, format, shape + format + ranks);
        for (size_t type = shape % step; type < SCALAR_TYPE_COUNT; type += step)
            run_sample(group, property, shape, 0, type);
    }
}

void for_all_shapes(Group *group, Property *property)
{
    size_t turn = 5 * (size_t)group->size;

    for (size_t shape = 0; shape < COUNT_OF(shapes); shape++)
        for (size_t round = 0; round < (group->size == 1 ? SCALAR_TYPE_COUNT : 1); round++, turn++)
            run_sample(group, property, shape, turn, turn);
}

void check_multiply(Sample *sample, const Matrix *a, Operation operation, int32_t k, Value alpha, Value beta)
{
    Oracle op = operation == OPERATION_NONE ? oracle_merged(&sample->a)
                                            : oracle_transposed(&sample->a, operation == OPERATION_ADJOINT);
    Value *x = random_wholes(&sample->seed, op.columns * k, sample->type);
    Value *y = random_wholes(&sample->seed, op.rows * k, sample->type);
    char label[192];

    /* With beta = 0, y must not be read. */
    for (int64_t i = 0; beta == 0 && i < op.rows * k; i++)
        y[i] = NAN;

    Vector *in = vector_from_host(sample->group, x, op.columns, k, sample->type);
    Vector *out = vector_from_host(sample->group, y, op.rows, k, sample->type);

    MUST(matrix_multiply(a, operation, number_from(alpha), in, number_from(beta), out, &check_error));
    for (int64_t i = 0; i < op.rows * k; i++)
        y[i] = beta == 0 ? 0 : beta * y[i];
    for (int32_t column = 0; column < k; column++)
        oracle_multiply(&op, alpha, x + column * op.columns, y + column * op.rows);
    snprintf(label, sizeof label, "%s, operation %d, %d columns", sample->label, operation, k);
    check_vector(out, y, label);
    vector_release(in);
    vector_release(out);
    oracle_free(&op);
    free(x);
    free(y);
}
