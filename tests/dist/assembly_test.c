/* The contract of COO and CSR assembly, against the oracle. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dist/assembly/share.h"
#include "dist/ops/modify.h"
#include "tests/dist/shapes.h"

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

/* Gives the part only if all goes well. */
static Status send_indices(Context *context, PartShape shape, const int64_t *rows, const int64_t *columns,
                           int64_t chunk, Part **out)
{
    bool is_root = context->rank == 0;
    Part *part = NULL;
    Status status = part_create(context, &shape, &part, err);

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

/* For CSR the list must be in order of rows. */
static Part *send_list(Context *context, const Oracle *a, PartShape shape, int64_t chunk)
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
    MUST(send_indices(context, shape, rows, shape.column_size ? columns : NULL, chunk, &part));
    free(rows);
    free(columns);
    return part;
}

/* Takes over the part. */
static void add_part(Assembly *assembly, int32_t number, Part *part, const Oracle *a, ScalarType type)
{
    PartValues *values = values_from_oracle(part, a, type);

    MUST(assembly_add(assembly, number, values, err));
    part_values_destroy(values);
    part_release(part);
}

static PartValues *values_for(const Assembly *assembly, int32_t number, const Oracle *a, ScalarType type)
{
    Part *part = NULL;

    MUST(assembly_find(assembly, number, &part, err));
    return values_from_oracle(part, a, type);
}

/* Replaces *matrix if all goes well. */
static Status update(Assembly *assembly, Matrix **matrix, int32_t number, const Oracle *a, AssemblyMode mode)
{
    PartValues *values = values_for(assembly, number, a, (*matrix)->type);
    Matrix *old = *matrix;
    Status status = assembly_update(assembly, old, number, values, mode, matrix, err);

    if (status == STATUS_OK)
        matrix_release(old);
    part_values_destroy(values);
    return status;
}

static void extend(Assembly **assembly, Matrix **matrix, int32_t number, const Oracle *a)
{
    Matrix *old = *matrix;
    Part *part = part_from_oracle(old->pattern->context, a);
    PartValues *values = values_from_oracle(part, a, old->type);

    MUST(assembly_extend(assembly, old, number, values, matrix, err));
    part_values_destroy(values);
    part_release(part);
    matrix_release(old);
}

/* The vector is overwritten afterwards, which must not reach the matrix or a kept part. */
static void update_from_vector(Assembly *assembly, Matrix **matrix, int32_t number, const Oracle *a, AssemblyMode mode)
{
    Value *list = oracle_alloc(a->count, sizeof *list);
    Matrix *old = *matrix;
    PartValues *values = NULL;
    Part *part = NULL;

    for (int64_t i = 0; i < a->count; i++)
        list[i] = a->entries[i].value;

    Vector *vector = vector_from_host(old->pattern->context, list, a->count, 1, old->type);

    MUST(assembly_find(assembly, number, &part, err));
    MUST(part_values_from_vector(part, vector, &values, err));
    MUST(assembly_update(assembly, old, number, values, mode, matrix, err));
    part_values_destroy(values);
    vector_fill(vector, (Number){99, 0});
    vector_release(vector);
    matrix_release(old);
    free(list);
}

static void check_sum(const Matrix *matrix, const Oracle *lists, int count, const char *label)
{
    Oracle all = {.rows = lists->rows, .columns = lists->columns};

    for (int i = 0; i < count; i++)
        oracle_append(&all, 1, &lists[i]);
    check_matrix(matrix, &all, label);
    oracle_free(&all);
}

/* A copy with other values. */
static Oracle variant(uint64_t *seed, const Oracle *a, ScalarType type)
{
    Oracle copy = {.rows = a->rows, .columns = a->columns};

    oracle_append(&copy, 1, a);
    reroll(seed, &copy, type);
    return copy;
}

static void assembles_and_updates(Sample *sample, const Oracle *a, bool csr)
{
    uint64_t *seed = &sample->seed;
    PartShape shape = {.csr = csr, .row_size = 4 << random_below(seed, 2)};
    Assembly *assembly = NULL;
    Matrix *matrix = NULL;

    shape.column_size = 4 << random_below(seed, 2);
    shape.base = (int32_t)random_below(seed, 2);
    MUST(assembly_create(sample->context, sample->type, a->rows, a->columns, &assembly, err));
    add_part(assembly, 0, send_list(sample->context, a, shape, 1 + (a->count + a->rows) / 7), a, sample->type);
    MUST(assembly_commit(assembly, &sample->options, &matrix, err));
    check_matrix(matrix, a, sample->label);

    Matrix *first = matrix_share(matrix);
    Oracle later[] = {variant(seed, a, sample->type), variant(seed, a, sample->type)};

    update_from_vector(assembly, &matrix, 0, &later[0], ASSEMBLY_INSERT);
    MUST(update(assembly, &matrix, 0, &later[1], ASSEMBLY_ADD));
    assembly_destroy(assembly);
    CHECK(matrix->pattern == first->pattern && matrix->version != first->version, "%s: versions", sample->label);
    check_sum(matrix, later, 2, sample->label);
    check_matrix(first, a, "the old version");
    matrix_release(first);
    matrix_release(matrix);
    oracle_free(&later[0]);
    oracle_free(&later[1]);
}

static void coo_in_any_form(Sample *sample)
{
    for (int64_t i = 3; i < sample->a.count; i += 11)
        *(i % 2 ? &sample->a.entries[i].row : &sample->a.entries[i].column) = -1 - i % 5;
    assembles_and_updates(sample, &sample->a, false);
}

static void csr_in_any_form(Sample *sample)
{
    Oracle sorted = oracle_merged(&sample->a);

    /* Half of the cases have rows that are out of order, with duplicates and skipped entries. */
    for (int64_t i = 0, untidy = random_below(&sample->seed, 2); untidy && i < sorted.count; i += 3)
        sorted.entries[i].column = (int64_t)random_below(&sample->seed, (uint32_t)sorted.columns + 1) - 1;
    assembles_and_updates(sample, &sorted, true);
    oracle_free(&sorted);
}

static void coo_input(Context *context)
{
    for_all_shapes(context, coo_in_any_form);
}

/* Such input lies nearly as a vector of its values does, which has a path of its own. */
static void ordered_input(Context *context)
{
    Sample sample = {.context = context, .a = {.rows = 3001, .columns = 3001}, .seed = 8, .label = "a chain"};

    for (int i = 0; i < 4 * 3000; i++)
        oracle_push(&sample.a, i / 4 + i % 2, i / 4 + i % 4 / 2, random_whole(&sample.seed, sample.type));
    coo_in_any_form(&sample);
    oracle_free(&sample.a);
}

static void csr_input(Context *context)
{
    for_all_shapes(context, csr_in_any_form);
}

static void replace_values(uint64_t *seed, Assembly *assembly, Matrix **matrix, int32_t number, Oracle *a)
{
    reroll(seed, a, (*matrix)->type);
    update_from_vector(assembly, matrix, number, a, ASSEMBLY_INSERT);
}

static void parts_get_new_values_one_by_one(Context *context)
{
    uint64_t seed = 2;
    Oracle lists[4];
    Assembly *assembly = NULL;
    Matrix *matrix = NULL;

    MUST(assembly_create(context, SCALAR_C128, 40, 53, &assembly, err));
    for (int i = 2; i >= 0; i--) {
        lists[i] = random_matrix(&seed, 40, 53, 400 * i, SCALAR_F32);
        add_part(assembly, 10 * i, part_from_oracle(context, &lists[i]), &lists[i], SCALAR_F32);
    }
    MUST(assembly_commit(assembly, NULL, &matrix, err));
    check_sum(matrix, lists, 3, "three parts");
    lists[3] = variant(&seed, &lists[2], SCALAR_C128);
    MUST(update(assembly, &matrix, 20, &lists[3], ASSEMBLY_ADD));
    check_sum(matrix, lists, 4, "after adding to one");
    replace_values(&seed, assembly, &matrix, 10, &lists[1]);
    check_sum(matrix, lists, 4, "after inserting into another");
    replace_values(&seed, assembly, &matrix, 20, &lists[2]);
    check_sum(matrix, lists, 3, "after inserting into the first");

    AssemblyInfo info = assembly_info(assembly);

    CHECK(info.parts == 3 && info.entries == 1200 && (info.sent_entries > 0) == (context->size > 1), "wrong counts");

    int64_t freed = (int64_t)context->device->budget.used;

    assembly_destroy(assembly);
    freed -= (int64_t)context->device->budget.used;
    comm_sum(context, &freed, 1);
    CHECK(info.bytes > 1200 * 16 && freed >= info.bytes, "%d bytes were reported, and %d freed", (int)info.bytes,
          (int)freed);
    matrix_release(matrix);
    for (int i = 0; i < 4; i++)
        oracle_free(&lists[i]);
}

static void grows(Context *context, bool has_plan)
{
    uint64_t seed = 3;
    Oracle lists[3];
    Matrix *matrix = NULL;

    for (int i = 0; i < 3; i++)
        lists[i] = random_matrix(&seed, 61, 61, 300, SCALAR_F64);

    Assembly *assembly = assembly_from_oracle(context, &lists[0], SCALAR_F64);

    MUST(assembly_commit(assembly, &(FormatOptions){.format = FORMAT_HYB}, &matrix, err));
    if (!has_plan) {
        assembly_destroy(assembly);
        assembly = NULL;
    }
    for (int i = 1; i < 3; i++) {
        extend(&assembly, &matrix, i, &lists[i]);
        check_sum(matrix, lists, i + 1, "grown");
    }
    CHECK(matrix_info(matrix).a_format.format == FORMAT_HYB, "growing changed the format");
    CHECK(assembly_info(assembly).parts == 2 + has_plan, "%d parts", assembly_info(assembly).parts);
    for (int i = 2; i >= !has_plan; i--) {
        replace_values(&seed, assembly, &matrix, i, &lists[i]);
        check_sum(matrix, lists, 3, "grown, with new values");
    }

    Pattern *before = matrix->pattern;

    extend(&assembly, &matrix, 3, &lists[1]);
    CHECK(matrix->pattern == before, "entries that fit made a new pattern");
    assembly_destroy(assembly);
    matrix_release(matrix);
    for (int i = 0; i < 3; i++)
        oracle_free(&lists[i]);
}

static void the_pattern_grows(Context *context)
{
    grows(context, true);
    grows(context, false);
}

static void the_plan_follows_a_changed_pattern(Context *context)
{
    uint64_t seed = 4;
    Oracle lists[] = {random_matrix(&seed, 50, 50, 200, SCALAR_C64), {.rows = 50, .columns = 50}};
    Assembly *assembly = assembly_from_oracle(context, &lists[0], SCALAR_C64);
    Matrix *first = NULL, *shifted = NULL, *matrix = NULL;

    for (int row = 0; row < 50; row++)
        oracle_push(&lists[1], row, row, 0);
    MUST(assembly_commit(assembly, NULL, &first, err));
    MUST(matrix_shift(first, (Number){7, 0}, &shifted, err));
    MUST(matrix_convert(shifted, SCALAR_C64, &(FormatOptions){.format = FORMAT_ELL}, &matrix, err));

    Pattern *converted = matrix->pattern;

    replace_values(&seed, assembly, &matrix, 0, &lists[0]);
    CHECK(matrix->pattern == converted, "an update made a new pattern");
    check_sum(matrix, lists, 2, "inserted after a shift");
    assembly_destroy(assembly);
    matrix_release(first);
    matrix_release(shifted);
    matrix_release(matrix);
    oracle_free(&lists[0]);
    oracle_free(&lists[1]);
}

static void check_vector_sum(const Vector *vector, const Oracle *lists, int count, const char *label)
{
    Value *want = oracle_alloc(lists->rows * lists->columns, sizeof *want);

    for (const Oracle *list = lists; list < lists + count; list++)
        for (int64_t i = 0; i < list->count; i++)
            if (list->entries[i].row >= 0)
                want[list->entries[i].column * list->rows + list->entries[i].row] += list->entries[i].value;
    check_vector(vector, want, label);
    free(want);
}

static void update_vector(Assembly *assembly, Vector **vector, int32_t number, const Oracle *a, AssemblyMode mode)
{
    Vector *old = *vector;
    PartValues *values = values_for(assembly, number, a, old->type);

    MUST(assembly_update_vector(assembly, old, number, values, mode, vector, err));
    part_values_destroy(values);
    vector_release(old);
}

static void a_right_hand_side_from_parts(Context *context)
{
    uint64_t seed = 5;
    Oracle lists[3] = {random_matrix(&seed, 83, 3, 400, SCALAR_F64), random_matrix(&seed, 83, 1, 100, SCALAR_F64)};
    Assembly *assembly = assembly_from_oracle(context, &lists[0], SCALAR_F64);
    Vector *vector = NULL;

    lists[1].columns = 3;
    lists[1].entries[7].row = -1;
    add_part(assembly, 1, send_list(context, &lists[1], (PartShape){.row_size = 4, .base = 1}, 33), &lists[1],
             SCALAR_F64);
    MUST(assembly_commit_vector(assembly, &vector, err));
    check_vector_sum(vector, lists, 2, "two parts");
    lists[2] = variant(&seed, &lists[1], SCALAR_F64);
    update_vector(assembly, &vector, 1, &lists[2], ASSEMBLY_ADD);
    check_vector_sum(vector, lists, 3, "after adding");
    reroll(&seed, &lists[0], SCALAR_F64);
    update_vector(assembly, &vector, 0, &lists[0], ASSEMBLY_INSERT);
    check_vector_sum(vector, lists, 3, "after inserting");
    assembly_destroy(assembly);
    vector_release(vector);
    for (int i = 0; i < 3; i++)
        oracle_free(&lists[i]);
}

static Oracle assembled_in_chunks(Context *context, const Oracle *a, int64_t chunk)
{
    Assembly *assembly = NULL;
    Matrix *matrix = NULL;

    MUST(assembly_create(context, SCALAR_F64, a->rows, a->columns, &assembly, err));
    add_part(assembly, 0, send_list(context, a, (PartShape){.row_size = 4, .column_size = 4}, chunk), a, SCALAR_F64);
    MUST(assembly_commit(assembly, NULL, &matrix, err));

    Oracle result = oracle_from_matrix(matrix);

    assembly_destroy(assembly);
    matrix_release(matrix);
    return result;
}

/* 1e16 + 1 - 1e16 shows the order of summation. */
static void bits_do_not_depend_on_the_chunks(Context *context)
{
    static const double cycle[] = {1e16, 1, -1e16};
    uint64_t seed = 6;
    Oracle a = random_matrix(&seed, 20, 20, 6000, SCALAR_F64);
    double in_order[400] = {0};

    for (int64_t i = 0; i < a.count; i++) {
        a.entries[i].value = cycle[i % 3];
        in_order[a.entries[i].row * 20 + a.entries[i].column] += cycle[i % 3];
    }

    Oracle whole = assembled_in_chunks(context, &a, a.count), cut = assembled_in_chunks(context, &a, 101);

    if (CHECK(whole.count == cut.count, "the patterns differ"))
        CHECK(memcmp(whole.entries, cut.entries, (size_t)cut.count * sizeof *cut.entries) == 0, "the bits differ");
    for (int64_t i = 0; context->size == 1 && i < whole.count; i++)
        CHECK(whole.entries[i].value == in_order[whole.entries[i].row * 20 + whole.entries[i].column],
              "one rank does not sum in input order");
    oracle_free(&a);
    oracle_free(&whole);
    oracle_free(&cut);
}

static void reverse_order_is_as_sorted(Context *context)
{
    Oracle reversed = {.rows = 99, .columns = 99};

    for (int i = 3 * 99 - 2; i > 0; i--)
        oracle_push(&reversed, i / 3, i / 3 + i % 3 - 1, i % 3 == 1 ? 2.1 : -1.0 / i);

    Matrix *matrix = matrix_from_oracle(context, &reversed, SCALAR_F64, NULL);

    check_matrix(matrix, &reversed, "tridiagonal");
    matrix_release(matrix);
    oracle_free(&reversed);
}

static void wrong_indices_are_refused(Context *context)
{
    PartShape coo = {4, 5, 3, false, 8, 8, 0}, from_one = coo, csr = coo, huge = coo;
    const int64_t good[] = {1, 2, 3};
    Part *part = NULL;
    Assembly *assembly = NULL;

    from_one.base = 1;
    csr.csr = true;
    huge.rows = 1000000000000;
    REFUSED(send_indices(context, coo, (int64_t[]){3, 4, 9}, good, 2, &part), STATUS_INVALID, "entry 1 has row 4");
    REFUSED(send_indices(context, coo, good, (int64_t[]){0, 0, INT64_MAX}, 2, &part), STATUS_INVALID, "entry 2");
    REFUSED(send_indices(context, from_one, good, (int64_t[]){1, 0, 1}, 2, &part), STATUS_INVALID, "start at 0");
    REFUSED(send_indices(context, coo, good, NULL, 2, &part), STATUS_INVALID, "3 column indices, but 0 came");
    REFUSED(send_indices(context, csr, (int64_t[]){1, 1, 2, 3, 4}, good, 2, &part), STATUS_INVALID, "first row offset");
    REFUSED(send_indices(context, csr, (int64_t[]){0, 2, 1, 3, 3}, good, 2, &part), STATUS_INVALID, "descend at row 1");
    REFUSED(send_indices(context, csr, (int64_t[]){0, 1, 2, 2, 2}, good, 2, &part), STATUS_INVALID, "last row offset");
    REFUSED(send_indices(context, csr, (int64_t[]){0, INT64_MAX, INT64_MIN, 2, 3}, good, 9, &part), STATUS_INVALID,
            "descend");
    REFUSED(part_create(context, &huge, &part, err), STATUS_LIMIT, "rows");
    REFUSED(part_create(context, &(PartShape){4, 5, 3, false, 8, 8, 2}, &part, err), STATUS_INVALID, "0 or 1");
    REFUSED(assembly_create(context, SCALAR_F64, -1, 5, &assembly, err), STATUS_INVALID, "negative");
    MUST(part_create(context, &coo, &part, err));
    REFUSED(part_write_columns(part, 3, good, err), STATUS_INVALID, "before the rows");
    REFUSED(part_write_rows(part, 4, good, err), STATUS_INVALID, "only 3");
    part_release(part);
}

static void wrong_values_are_refused_and_change_nothing(Context *context)
{
    Oracle a = {.rows = 6, .columns = 6};
    Matrix *matrix = NULL, *out = NULL;
    Part *part = NULL;

    for (int i = 0; i < 6; i++)
        oracle_push(&a, 5 - i, i, 1);
    oracle_push(&a, 5, 0, 1);
    oracle_push(&a, -1, 0, NAN);

    Assembly *assembly = assembly_from_oracle(context, &a, SCALAR_F32);
    PartValues *again = values_for(assembly, 0, &a, SCALAR_F32),
               *complex_values = values_for(assembly, 0, &a, SCALAR_C64);

    REFUSED(assembly_add(assembly, 0, again, err), STATUS_INVALID, "already a part 0");
    REFUSED(assembly_add(assembly, 1, complex_values, err), STATUS_INVALID, "complex");
    a.entries[4].value = INFINITY;

    PartValues *infinite = values_for(assembly, 0, &a, SCALAR_F64);

    REFUSED(assembly_add(assembly, 1, infinite, err), STATUS_INVALID, "entry 4 (row 1, column 4)");
    MUST(assembly_commit(assembly, NULL, &matrix, err));
    REFUSED(assembly_commit(assembly, NULL, &out, err), STATUS_INVALID, "already committed");
    REFUSED(assembly_find(assembly, 1, &part, err), STATUS_NOT_FOUND, "no part 1");
    a.entries[2].value = NAN;
    REFUSED(update(assembly, &matrix, 0, &a, ASSEMBLY_INSERT), STATUS_INVALID, "entry 2 (row 3, column 2)");
    a.entries[2].value = a.entries[4].value = 1;
    a.entries[0].value = a.entries[6].value = 3e38;
    REFUSED(update(assembly, &matrix, 0, &a, ASSEMBLY_ADD), STATUS_INVALID, "overflows f32 in row 5, column 0");
    a.entries[0].value = a.entries[6].value = 1;
    check_matrix(matrix, &a, "after refused updates");
    part_values_destroy(again);
    part_values_destroy(complex_values);
    part_values_destroy(infinite);
    assembly_destroy(assembly);
    matrix_release(matrix);
    oracle_free(&a);
}

/* Every rank gets the whole array, as if from the saved files. */
static char *joined(Context *context, const Share *share, const void *array, size_t size)
{
    int64_t words = (share->total * (int64_t)size + 7) / 8;
    char *all = oracle_alloc(words, 8);

    if (size > 0)
        memcpy(all + (size_t)share->first * size, array, (size_t)share->count * size);
    comm_sum(context, (int64_t *)all, (int)words);
    return all;
}

static void *cut_out(char *all, const Share *share, size_t size)
{
    void *mine = host_alloc((size_t)share->count, size);

    memcpy(mine, all + (size_t)share->first * size, (size_t)share->count * size);
    free(all);
    return mine;
}

/* Divides an export in another way, as a run on another rank count would find it: rank 0 gets nothing. */
static void divide_anew(Context *context, Share *share)
{
    int64_t rank = context->rank, scale = (int64_t)context->size * context->size;
    int64_t first = rank <= 1 ? 0 : share->total * rank * rank / scale;
    int64_t end = rank == 0 && context->size > 1 ? 0 : share->total * (rank + 1) * (rank + 1) / scale;
    size_t size = (size_t)share->index_size;
    Share other = {first, end - first, share->total, share->index_size, share->value_size, NULL, NULL, NULL};

    other.rows = cut_out(joined(context, share, share->rows, size), &other, size);
    other.columns = cut_out(joined(context, share, share->columns, size), &other, size);
    other.values = cut_out(joined(context, share, share->values, share->value_size), &other, share->value_size);
    share_free(share);
    *share = other;
}

static void save_and_restore(Context *context, Assembly **assembly, Matrix **matrix)
{
    AssemblyInfo info = assembly_info(*assembly);
    Assembly *restored = NULL;
    Share share;

    MUST(matrix_export(*matrix, &share, err));
    matrix_release(*matrix);
    divide_anew(context, &share);
    MUST(matrix_import(context, info.type, info.rows, info.columns, NULL, &share, matrix, err));
    share_free(&share);
    MUST(assembly_create(context, info.type, info.rows, info.columns, &restored, err));
    for (int32_t i = 0, number; i < assembly_saved_parts(*assembly); i++) {
        MUST(assembly_export(*assembly, i, &number, &share, err));
        divide_anew(context, &share);
        MUST(assembly_import(restored, number, &share, err));
        share_free(&share);
    }
    assembly_destroy(*assembly);
    *assembly = restored;
}

static void matrices_come_back(Sample *sample)
{
    Oracle lists[] = {sample->a, random_matrix(&sample->seed, sample->a.rows, sample->a.columns, 50, sample->type)};
    Assembly *assembly = assembly_from_oracle(sample->context, &lists[0], sample->type);
    Matrix *matrix = NULL;

    MUST(assembly_commit(assembly, &sample->options, &matrix, err));
    save_and_restore(sample->context, &assembly, &matrix);
    extend(&assembly, &matrix, 1, &lists[1]);
    save_and_restore(sample->context, &assembly, &matrix);
    check_sum(matrix, lists, 2, sample->label);
    for (int i = 1; i >= 0; i--) {
        replace_values(&sample->seed, assembly, &matrix, i, &lists[i]);
        check_sum(matrix, lists, 2, sample->label);
    }
    assembly_destroy(assembly);
    matrix_release(matrix);
    oracle_free(&lists[1]);
}

static void saved_shares_come_back(Context *context)
{
    for_all_shapes(context, matrices_come_back);
    for (uint64_t type = 0, seed = 7; type < SCALAR_TYPE_COUNT; type++) {
        int64_t rows = (int64_t)(type * type * 7);
        Value *values = random_wholes(&seed, rows * 3, (ScalarType)type);
        Vector *vector = vector_from_host(context, values, rows, 3, (ScalarType)type), *back = NULL;
        Share share;

        MUST(vector_export(vector, &share, err));
        divide_anew(context, &share);
        REFUSED(vector_import(context, vector->type, rows + 1, 3, &share, &back, err), STATUS_INVALID, "rows");
        MUST(vector_import(context, vector->type, rows, 3, &share, &back, err));
        check_vector(back, values, "the restored vector");
        share_free(&share);
        vector_release(vector);
        vector_release(back);
        free(values);
    }
}

/* Only several ranks can hold that many columns. */
static void indices_beyond_32_bits(Context *context)
{
    Sample sample = {.context = context, .a = {.rows = 40, .columns = 3000000001}, .seed = 9, .label = "3e9 columns"};
    Assembly *assembly = NULL;

    if (context->size == 1) {
        REFUSED(assembly_create(context, sample.type, 40, sample.a.columns, &assembly, err), STATUS_LIMIT,
                "more ranks");
        return;
    }
    sample.a = random_matrix(&sample.seed, 40, sample.a.columns, 500, sample.type);
    matrices_come_back(&sample);
    oracle_free(&sample.a);
}

/* Rows, columns and value vectors then use different numbers of ranks. */
static void small_matrices_on_fewer_ranks(Context *context)
{
    context->min_rows_per_rank = 100;
    for_all_shapes(context, coo_in_any_form);
    context->min_rows_per_rank = 0;
}

const TestCase test_cases[] = {
    {"coo_input", coo_input},
    {"ordered_input", ordered_input},
    {"csr_input", csr_input},
    {"parts_get_new_values_one_by_one", parts_get_new_values_one_by_one},
    {"the_pattern_grows", the_pattern_grows},
    {"the_plan_follows_a_changed_pattern", the_plan_follows_a_changed_pattern},
    {"a_right_hand_side_from_parts", a_right_hand_side_from_parts},
    {"bits_do_not_depend_on_the_chunks", bits_do_not_depend_on_the_chunks},
    {"reverse_order_is_as_sorted", reverse_order_is_as_sorted},
    {"wrong_indices_are_refused", wrong_indices_are_refused},
    {"wrong_values_are_refused_and_change_nothing", wrong_values_are_refused_and_change_nothing},
    {"saved_shares_come_back", saved_shares_come_back},
    {"indices_beyond_32_bits", indices_beyond_32_bits},
    {"small_matrices_on_fewer_ranks", small_matrices_on_fewer_ranks},
    {0},
};
