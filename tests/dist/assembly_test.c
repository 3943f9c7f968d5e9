/* The contract of COO and CSR input, against the oracle. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/dist/assembling.h"

static Error *const err = &check_error;

static void assembles_and_updates(Sample *sample, const Oracle *a, bool csr)
{
    uint64_t *seed = &sample->seed;
    PartShape shape = {.csr = csr, .row_size = 4 << random_below(seed, 2)};
    Assembly *assembly = NULL;
    Matrix *matrix = NULL;

    shape.column_size = 4 << random_below(seed, 2);
    shape.base = (int32_t)random_below(seed, 2);
    MUST(assembly_create(sample->group, sample->type, a->rows, a->columns, &assembly, err));
    add_part(assembly, 0, send_list(sample->group, a, shape, 1 + (a->count + a->rows) / 7), a, sample->type);
    MUST(assembly_commit(assembly, &sample->options, &matrix, err));
    check_matrix(matrix, a, sample->label);

    Matrix *first = matrix_share(matrix);
    Oracle later[] = {oracle_variant(seed, a, sample->type), oracle_variant(seed, a, sample->type)};

    update_from_vector(assembly, &matrix, 0, &later[0], ASSEMBLY_INSERT);
    MUST(update_part(assembly, &matrix, 0, &later[1], ASSEMBLY_ADD));
    assembly_destroy(assembly);
    CHECK(matrix->pattern == first->pattern && matrix->version != first->version, "%s: versions", sample->label);
    check_matrix_sum(matrix, later, 2, sample->label);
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

static void coo_input(Group *group)
{
    for_all_shapes(group, coo_in_any_form);
}

/* Such input lies nearly as a vector of its values does, which has a path of its own. */
static void ordered_input(Group *group)
{
    Sample sample = {.group = group, .a = {.rows = 3001, .columns = 3001}, .seed = 8, .label = "a chain"};

    for (int i = 0; i < 4 * 3000; i++)
        oracle_push(&sample.a, i / 4 + i % 2, i / 4 + i % 4 / 2, random_whole(&sample.seed, sample.type));
    coo_in_any_form(&sample);
    oracle_free(&sample.a);
}

static void csr_input(Group *group)
{
    for_all_shapes(group, csr_in_any_form);
}

static Oracle assembled_in_chunks(Group *group, const Oracle *a, int64_t chunk)
{
    Assembly *assembly = NULL;
    Matrix *matrix = NULL;

    MUST(assembly_create(group, SCALAR_F64, a->rows, a->columns, &assembly, err));
    add_part(assembly, 0, send_list(group, a, (PartShape){.row_size = 4, .column_size = 4}, chunk), a, SCALAR_F64);
    MUST(assembly_commit(assembly, NULL, &matrix, err));

    Oracle result = oracle_from_matrix(matrix);

    assembly_destroy(assembly);
    matrix_release(matrix);
    return result;
}

/* 1e16 + 1 - 1e16 shows the order of summation. */
static void bits_do_not_depend_on_the_chunks(Group *group)
{
    static const double cycle[] = {1e16, 1, -1e16};
    uint64_t seed = 6;
    Oracle a = random_matrix(&seed, 20, 20, 6000, SCALAR_F64);
    double in_order[400] = {0};

    for (int64_t i = 0; i < a.count; i++) {
        a.entries[i].value = cycle[i % 3];
        in_order[a.entries[i].row * 20 + a.entries[i].column] += cycle[i % 3];
    }

    Oracle whole = assembled_in_chunks(group, &a, a.count), cut = assembled_in_chunks(group, &a, 101);

    if (CHECK(whole.count == cut.count, "the patterns differ"))
        CHECK(memcmp(whole.entries, cut.entries, (size_t)cut.count * sizeof *cut.entries) == 0, "the bits differ");
    for (int64_t i = 0; group->size == 1 && i < whole.count; i++)
        CHECK(whole.entries[i].value == in_order[whole.entries[i].row * 20 + whole.entries[i].column],
              "one rank does not sum in input order");
    oracle_free(&a);
    oracle_free(&whole);
    oracle_free(&cut);
}

static void reverse_order_is_as_sorted(Group *group)
{
    Oracle reversed = {.rows = 99, .columns = 99};

    for (int i = 3 * 99 - 2; i > 0; i--)
        oracle_push(&reversed, i / 3, i / 3 + i % 3 - 1, i % 3 == 1 ? 2.1 : -1.0 / i);

    Matrix *matrix = matrix_from_oracle(group, &reversed, SCALAR_F64, NULL);

    check_matrix(matrix, &reversed, "tridiagonal");
    matrix_release(matrix);
    oracle_free(&reversed);
}

static void wrong_indices_are_refused(Group *group)
{
    PartShape coo = {4, 5, 3, false, 8, 8, 0}, from_one = coo, csr = coo, huge = coo;
    const int64_t good[] = {1, 2, 3};
    Part *part = NULL;
    Assembly *assembly = NULL;

    from_one.base = 1;
    csr.csr = true;
    huge.rows = 1000000000000;
    REFUSED(send_indices(group, coo, (int64_t[]){3, 4, 9}, good, 2, &part), STATUS_INVALID, "entry 1 has row 4");
    REFUSED(send_indices(group, coo, good, (int64_t[]){0, 0, INT64_MAX}, 2, &part), STATUS_INVALID, "entry 2");
    REFUSED(send_indices(group, from_one, good, (int64_t[]){1, 0, 1}, 2, &part), STATUS_INVALID, "start at 0");
    REFUSED(send_indices(group, coo, good, NULL, 2, &part), STATUS_INVALID, "3 column indices, but 0 came");
    REFUSED(send_indices(group, csr, (int64_t[]){1, 1, 2, 3, 4}, good, 2, &part), STATUS_INVALID, "first row offset");
    REFUSED(send_indices(group, csr, (int64_t[]){0, 2, 1, 3, 3}, good, 2, &part), STATUS_INVALID, "descend at row 1");
    REFUSED(send_indices(group, csr, (int64_t[]){0, 1, 2, 2, 2}, good, 2, &part), STATUS_INVALID, "last row offset");
    REFUSED(send_indices(group, csr, (int64_t[]){0, INT64_MAX, INT64_MIN, 2, 3}, good, 9, &part), STATUS_INVALID,
            "descend");
    REFUSED(part_create(group, &huge, &part, err), STATUS_LIMIT, "rows");
    REFUSED(part_create(group, &(PartShape){4, 5, 3, false, 8, 8, 2}, &part, err), STATUS_INVALID, "0 or 1");
    REFUSED(assembly_create(group, SCALAR_F64, -1, 5, &assembly, err), STATUS_INVALID, "negative");
    MUST(part_create(group, &coo, &part, err));
    REFUSED(part_write_columns(part, 3, good, err), STATUS_INVALID, "before the rows");
    REFUSED(part_write_rows(part, 4, good, err), STATUS_INVALID, "only 3");
    part_release(part);
}

static void wrong_values_are_refused_and_change_nothing(Group *group)
{
    Oracle a = {.rows = 6, .columns = 6};
    Matrix *matrix = NULL, *out = NULL;
    Part *part = NULL;

    for (int i = 0; i < 6; i++)
        oracle_push(&a, 5 - i, i, 1);
    oracle_push(&a, 5, 0, 1);
    oracle_push(&a, -1, 0, NAN);

    Assembly *assembly = assembly_from_oracle(group, &a, SCALAR_F32);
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
    REFUSED(update_part(assembly, &matrix, 0, &a, ASSEMBLY_INSERT), STATUS_INVALID, "entry 2 (row 3, column 2)");
    a.entries[2].value = a.entries[4].value = 1;
    a.entries[0].value = a.entries[6].value = 3e38;
    REFUSED(update_part(assembly, &matrix, 0, &a, ASSEMBLY_ADD), STATUS_INVALID, "overflows f32 in row 5, column 0");
    a.entries[0].value = a.entries[6].value = 1;
    check_matrix(matrix, &a, "after refused updates");
    part_values_destroy(again);
    part_values_destroy(complex_values);
    part_values_destroy(infinite);
    assembly_destroy(assembly);
    matrix_release(matrix);
    oracle_free(&a);
}

/* Rows, columns and value vectors then use different numbers of ranks. */
static void small_matrices_on_fewer_ranks(Group *group)
{
    group->min_rows_per_rank = 100;
    for_all_shapes(group, coo_in_any_form);
    group->min_rows_per_rank = 0;
}

const TestCase test_cases[] = {
    CASE(coo_input),
    CASE(ordered_input),
    CASE(csr_input),
    CASE(bits_do_not_depend_on_the_chunks),
    CASE(reverse_order_is_as_sorted),
    CASE(wrong_indices_are_refused),
    CASE(wrong_values_are_refused_and_change_nothing),
    CASE(small_matrices_on_fewer_ranks),
    {0},
};
