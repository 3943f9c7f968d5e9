/* What is exported for a save comes back, however it is divided among the ranks. */
#include <stdlib.h>
#include <string.h>

#include "dist/assembly/share.h"
#include "tests/dist/assembling.h"

static Error *const err = &check_error;

/* Every rank gets the whole array, as if from the saved files. */
static char *joined(Group *group, const Share *share, const void *array, size_t size)
{
    int64_t words = (share->total * (int64_t)size + 7) / 8;
    char *all = oracle_alloc(words, 8);

    if (size > 0)
        memcpy(all + (size_t)share->first * size, array, (size_t)share->count * size);
    comm_sum(group, (int64_t *)all, (int)words);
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
static void divide_anew(Group *group, Share *share)
{
    int64_t rank = group->rank, scale = (int64_t)group->size * group->size;
    int64_t first = rank <= 1 ? 0 : share->total * rank * rank / scale;
    int64_t end = rank == 0 && group->size > 1 ? 0 : share->total * (rank + 1) * (rank + 1) / scale;
    size_t size = (size_t)share->index_size;
    Share other = {first, end - first, share->total, share->index_size, share->value_size, NULL, NULL, NULL};

    other.rows = cut_out(joined(group, share, share->rows, size), &other, size);
    other.columns = cut_out(joined(group, share, share->columns, size), &other, size);
    other.values = cut_out(joined(group, share, share->values, share->value_size), &other, share->value_size);
    share_free(share);
    *share = other;
}

static void save_and_restore(Group *group, Assembly **assembly, Matrix **matrix)
{
    AssemblyInfo info = assembly_info(*assembly);
    Assembly *restored = NULL;
    Share share;

    MUST(matrix_export(*matrix, &share, err));
    matrix_release(*matrix);
    divide_anew(group, &share);
    MUST(matrix_import(group, info.type, info.rows, info.columns, NULL, &share, matrix, err));
    share_free(&share);
    MUST(assembly_create(group, info.type, info.rows, info.columns, &restored, err));
    for (int32_t i = 0, number; i < assembly_saved_parts(*assembly); i++) {
        MUST(assembly_export(*assembly, i, &number, &share, err));
        divide_anew(group, &share);
        MUST(assembly_import(restored, number, &share, err));
        share_free(&share);
    }
    assembly_destroy(*assembly);
    *assembly = restored;
}

static void matrices_come_back(Sample *sample)
{
    Oracle lists[] = {sample->a, random_matrix(&sample->seed, sample->a.rows, sample->a.columns, 50, sample->type)};
    Assembly *assembly = assembly_from_oracle(sample->group, &lists[0], sample->type);
    Matrix *matrix = NULL;

    MUST(assembly_commit(assembly, &sample->options, &matrix, err));
    save_and_restore(sample->group, &assembly, &matrix);
    extend_matrix(&assembly, &matrix, 1, &lists[1]);
    save_and_restore(sample->group, &assembly, &matrix);
    check_matrix_sum(matrix, lists, 2, sample->label);
    for (int i = 1; i >= 0; i--) {
        replace_values(&sample->seed, assembly, &matrix, i, &lists[i]);
        check_matrix_sum(matrix, lists, 2, sample->label);
    }
    assembly_destroy(assembly);
    matrix_release(matrix);
    oracle_free(&lists[1]);
}

static void saved_shares_come_back(Group *group)
{
    for_all_shapes(group, matrices_come_back);
    for (uint64_t type = 0, seed = 7; type < SCALAR_TYPE_COUNT; type++) {
        int64_t rows = (int64_t)(type * type * 7);
        Value *values = random_wholes(&seed, rows * 3, (ScalarType)type);
        Vector *vector = vector_from_host(group, values, rows, 3, (ScalarType)type), *back = NULL;
        Share share;

        MUST(vector_export(vector, &share, err));
        divide_anew(group, &share);
        REFUSED(vector_import(group, vector->type, rows + 1, 3, &share, &back, err), STATUS_INVALID, "rows");
        MUST(vector_import(group, vector->type, rows, 3, &share, &back, err));
        check_vector(back, values, "the restored vector");
        share_free(&share);
        vector_release(vector);
        vector_release(back);
        free(values);
    }
}

/* Only several ranks can hold that many columns. */
static void indices_beyond_32_bits(Group *group)
{
    Sample sample = {.group = group, .a = {.rows = 40, .columns = 3000000001}, .seed = 9, .label = "3e9 columns"};
    Assembly *assembly = NULL;

    if (group->size == 1) {
        REFUSED(assembly_create(group, sample.type, 40, sample.a.columns, &assembly, err), STATUS_LIMIT, "more ranks");
        return;
    }
    sample.a = random_matrix(&sample.seed, 40, sample.a.columns, 500, sample.type);
    matrices_come_back(&sample);
    oracle_free(&sample.a);
}

const TestCase test_cases[] = {
    CASE(saved_shares_come_back),
    CASE(indices_beyond_32_bits),
    {0},
};
