/* Matrices and right-hand sides of several parts, which get new values and grow. */
#include <stdlib.h>

#include "dist/linear/convert.h"
#include "dist/linear/info.h"
#include "dist/ops/modify.h"
#include "tests/dist/assembling.h"

static Error *const err = &check_error;

static void parts_get_new_values_one_by_one(Group *group)
{
    uint64_t seed = 2;
    Oracle lists[4];
    Assembly *assembly = NULL;
    Matrix *matrix = NULL;

    MUST(assembly_create(group, SCALAR_C128, 40, 53, &assembly, err));
    for (int i = 2; i >= 0; i--) {
        lists[i] = random_matrix(&seed, 40, 53, 400 * i, SCALAR_F32);
        add_part(assembly, 10 * i, part_from_oracle(group, &lists[i]), &lists[i], SCALAR_F32);
    }
    MUST(assembly_commit(assembly, NULL, &matrix, err));
    check_matrix_sum(matrix, lists, 3, "three parts");
    lists[3] = oracle_variant(&seed, &lists[2], SCALAR_C128);
    MUST(update_part(assembly, &matrix, 20, &lists[3], ASSEMBLY_ADD));
    check_matrix_sum(matrix, lists, 4, "after adding to one");
    replace_values(&seed, assembly, &matrix, 10, &lists[1]);
    check_matrix_sum(matrix, lists, 4, "after inserting into another");
    replace_values(&seed, assembly, &matrix, 20, &lists[2]);
    check_matrix_sum(matrix, lists, 3, "after inserting into the first");

    AssemblyInfo info = assembly_info(assembly);

    CHECK(info.parts == 3 && info.entries == 1200 && (info.sent_entries > 0) == (group->size > 1), "wrong counts");

    int64_t freed = (int64_t)group->device->budget.used;

    assembly_destroy(assembly);
    freed -= (int64_t)group->device->budget.used;
    comm_sum(group, &freed, 1);
    CHECK(info.bytes > 1200 * 16 && freed >= info.bytes, "%d bytes were reported, and %d freed", (int)info.bytes,
          (int)freed);
    matrix_release(matrix);
    for (int i = 0; i < 4; i++)
        oracle_free(&lists[i]);
}

static void grows(Group *group, bool has_plan)
{
    uint64_t seed = 3;
    Oracle lists[3];
    Matrix *matrix = NULL;

    for (int i = 0; i < 3; i++)
        lists[i] = random_matrix(&seed, 61, 61, 300, SCALAR_F64);

    Assembly *assembly = assembly_from_oracle(group, &lists[0], SCALAR_F64);

    MUST(assembly_commit(assembly, &(FormatOptions){.format = FORMAT_HYB}, &matrix, err));
    if (!has_plan) {
        assembly_destroy(assembly);
        assembly = NULL;
    }
    for (int i = 1; i < 3; i++) {
        extend_matrix(&assembly, &matrix, i, &lists[i]);
        check_matrix_sum(matrix, lists, i + 1, "grown");
    }
    CHECK(matrix_info(matrix).a_format.format == FORMAT_HYB, "growing changed the format");
    CHECK(assembly_info(assembly).parts == 2 + has_plan, "%d parts", assembly_info(assembly).parts);
    for (int i = 2; i >= !has_plan; i--) {
        replace_values(&seed, assembly, &matrix, i, &lists[i]);
        check_matrix_sum(matrix, lists, 3, "grown, with new values");
    }

    Pattern *before = matrix->pattern;

    extend_matrix(&assembly, &matrix, 3, &lists[1]);
    CHECK(matrix->pattern == before, "entries that fit made a new pattern");
    assembly_destroy(assembly);
    matrix_release(matrix);
    for (int i = 0; i < 3; i++)
        oracle_free(&lists[i]);
}

static void the_pattern_grows(Group *group)
{
    grows(group, true);
    grows(group, false);
}

static void the_plan_follows_a_changed_pattern(Group *group)
{
    uint64_t seed = 4;
    Oracle lists[] = {random_matrix(&seed, 50, 50, 200, SCALAR_C64), {.rows = 50, .columns = 50}};
    Assembly *assembly = assembly_from_oracle(group, &lists[0], SCALAR_C64);
    Matrix *first = NULL, *shifted = NULL, *matrix = NULL;

    for (int row = 0; row < 50; row++)
        oracle_push(&lists[1], row, row, 0);
    MUST(assembly_commit(assembly, NULL, &first, err));
    MUST(matrix_shift(first, (Number){7, 0}, &shifted, err));
    MUST(matrix_convert(shifted, SCALAR_C64, &(FormatOptions){.format = FORMAT_ELL}, &matrix, err));

    Pattern *converted = matrix->pattern;

    replace_values(&seed, assembly, &matrix, 0, &lists[0]);
    CHECK(matrix->pattern == converted, "an update made a new pattern");
    check_matrix_sum(matrix, lists, 2, "inserted after a shift");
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

static void a_right_hand_side_from_parts(Group *group)
{
    uint64_t seed = 5;
    Oracle lists[3] = {random_matrix(&seed, 83, 3, 400, SCALAR_F64), random_matrix(&seed, 83, 1, 100, SCALAR_F64)};
    Assembly *assembly = assembly_from_oracle(group, &lists[0], SCALAR_F64);
    Vector *vector = NULL;

    lists[1].columns = 3;
    lists[1].entries[7].row = -1;
    add_part(assembly, 1, send_list(group, &lists[1], (PartShape){.row_size = 4, .base = 1}, 33), &lists[1],
             SCALAR_F64);
    MUST(assembly_commit_vector(assembly, &vector, err));
    check_vector_sum(vector, lists, 2, "two parts");
    lists[2] = oracle_variant(&seed, &lists[1], SCALAR_F64);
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

const TestCase test_cases[] = {
    CASE(parts_get_new_values_one_by_one),
    CASE(the_pattern_grows),
    CASE(the_plan_follows_a_changed_pattern),
    CASE(a_right_hand_side_from_parts),
    {0},
};
