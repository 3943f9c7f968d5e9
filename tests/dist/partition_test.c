/* Partitioning is invisible in results, and a METIS that fails harms nothing. */
#include <stdlib.h>

#include "dist/linear/convert.h"
#include "dist/ops/metis/divide.h"
#include "dist/ops/modify.h"
#include "tests/dist/shapes.h"

static Error *const err = &check_error;

/* The twin, with its rows and columns given the client's numbers again, is the matrix. */
static void check_twin(const Matrix *matrix, const char *label)
{
    Matrix *twin = NULL;

    MUST(partition_enter(matrix, &twin, err));

    Oracle list = oracle_from_matrix(twin);
    int64_t *client = oracle_alloc(list.rows, sizeof *client);
    const Layout *layout = twin->pattern->row_layout;

    for (int64_t row = 0; row < list.rows; row++)
        client[row] = row >= layout->first && row < layout->first + layout->count ? row : 0;
    if (matrix_is_partitioned(matrix))
        device_download(layout->group->device, client + layout->first, partition_client_rows(matrix),
                        layout->count * sizeof *client);
    comm_sum(layout->group, client, (int)list.rows);
    for (int64_t i = 0; i < list.count; i++)
        list.entries[i] = (Triplet){client[list.entries[i].row], client[list.entries[i].column], list.entries[i].value};
    check_matrix(matrix, &list, label);
    matrix_release(twin);
    oracle_free(&list);
    free(client);
}

static void is_invisible(Sample *sample)
{
    Assembly *assembly = assembly_from_oracle(sample->group, &sample->a, sample->type);
    Matrix *versions[5] = {0};
    Part *part = NULL;

    MUST(assembly_commit(assembly, &sample->options, &versions[0], err));
    if (sample->a.rows != sample->a.columns) {
        REFUSED(matrix_partition(versions[0], &versions[1], err), STATUS_INVALID, "square");
    } else {
        MUST(matrix_partition(versions[0], &versions[1], err));
        check_multiply(sample, versions[1], OPERATION_NONE, 3, 2, -1);
        if (sample->a.rows < 250)
            check_twin(versions[1], sample->label);
        reroll(&sample->seed, &sample->a, sample->type);
        MUST(assembly_find(assembly, 0, &part, err));

        PartValues *values = values_from_oracle(part, &sample->a, sample->type);

        MUST(assembly_update(assembly, versions[1], 0, values, ASSEMBLY_INSERT, &versions[2], err));
        part_values_destroy(values);
        check_multiply(sample, versions[2], OPERATION_ADJOINT, 3, 2, -1);
        MUST(matrix_shift(versions[2], (Number){3, 0}, &versions[3], err));
        MUST(matrix_convert(versions[3], sample->type, &(FormatOptions){.format = FORMAT_HLL}, &versions[4], err));
        for (int64_t row = 0; row < sample->a.rows; row++)
            oracle_push(&sample->a, row, row, 3);
        check_multiply(sample, versions[4], OPERATION_NONE, 3, 2, -1);
        CHECK(matrix_is_partitioned(versions[4]) == (versions[0]->pattern->row_layout->ranks_used > 1),
              "%s: the partitioning did not last", sample->label);
    }
    assembly_destroy(assembly);
    for (size_t i = 0; i < COUNT_OF(versions); i++)
        matrix_release(versions[i]);
}

static void partitioning_is_invisible(Group *group)
{
    /* On five ranks, most of the shapes then leave some unused. */
    group->min_rows_per_rank = group->size == 5 ? 100 : 0;
    for_all_shapes(group, is_invisible);
    group->min_rows_per_rank = 0;
}

static void metis_can_be_abandoned_or_missing(Group *group)
{
    uint64_t seed = 1;
    Oracle list = random_matrix(&seed, 2000, 2000, 9000, SCALAR_F64);
    Matrix *plain = matrix_from_oracle(group, &list, SCALAR_F64, NULL), *divided = NULL;
    Partitioning *partitioning = NULL;

    MUST(partition_begin(plain, &partitioning, err));
    partition_destroy(partitioning);
    if (group->size > 1) {
        setenv("SPARSED_METIS_HELPER", "/nonexistent/sparsed-metis", 1);
        REFUSED(matrix_partition(plain, &divided, err), STATUS_UNSUPPORTED, "cannot start sparsed-metis");
        setenv("SPARSED_METIS_HELPER", "/bin/false", 1);
        REFUSED(matrix_partition(plain, &divided, err), STATUS_NO_MEMORY, "ended early");
        unsetenv("SPARSED_METIS_HELPER");
    }
    matrix_release(plain);
    oracle_free(&list);
}

const TestCase test_cases[] = {
    CASE(partitioning_is_invisible),
    CASE(metis_can_be_abandoned_or_missing),
    {0},
};
