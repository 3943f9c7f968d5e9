/* Partitioning keeps the halo small, and ordered input keeps the send buffers small. */
#include <stdlib.h>

#include "client/cli/workloads.h"
#include "dist/linear/info.h"
#include "dist/ops/metis/divide.h"
#include "tests/dist/fixtures.h"

static Error *const err = &check_error;

static void partitioning_cuts_the_halo_tenfold(Group *group)
{
    Oracle mesh = oracle_from_workload("scrambled:40");
    Matrix *plain = matrix_from_oracle(group, &mesh, SCALAR_F64, NULL), *divided = NULL, *twin = NULL;

    MUST(matrix_partition(plain, &divided, err));
    MUST(partition_enter(divided, &twin, err));

    MatrixInfo before = matrix_info(plain), after = matrix_info(divided);
    const Layout *layout = twin->pattern->row_layout;

    if (group->rank == 0)
        printf("halo: %ld before, %ld after\n", (long)before.halo_size, (long)after.halo_size);
    CHECK(10 * after.halo_size <= before.halo_size, "the halo is not ten times smaller");
    CHECK((int64_t)layout->count * group->size < layout->size * 11 / 10, "this rank has %d rows", layout->count);
    matrix_release(plain);
    matrix_release(divided);
    matrix_release(twin);
    oracle_free(&mesh);
}

/* Sends the indices; or with `values`, those. */
static void send_elements(Group *group, const Workload *workload, Part *part, PartValues *values)
{
    enum {
        ELEMENTS = 4000,
        ENTRIES = ELEMENTS * WORKLOAD_ELEMENT_ENTRIES
    };
    int32_t *rows = oracle_alloc(ENTRIES, sizeof *rows), *columns = oracle_alloc(ENTRIES, sizeof *columns);
    double *numbers = oracle_alloc(ENTRIES, sizeof *numbers);

    for (int64_t first = 0; first < workload->elements; first += ELEMENTS) {
        int64_t count = workload->elements - first < ELEMENTS ? workload->elements - first : ELEMENTS;

        if (group->rank == 0)
            workload_elements(workload, first, count, rows, columns, numbers);
        if (values) {
            MUST(part_values_write(values, count * WORKLOAD_ELEMENT_ENTRIES, numbers, err));
            continue;
        }
        MUST(part_write_rows(part, count * WORKLOAD_ELEMENT_ENTRIES, rows, err));
        MUST(part_write_columns(part, count * WORKLOAD_ELEMENT_ENTRIES, columns, err));
    }
    free(rows);
    free(columns);
    free(numbers);
}

static void check_vectors_are_read_in_place(Group *group, Part *part)
{
    Vector *vector = NULL;
    PartValues *values = NULL;

    MUST(vector_create(group, part_shape(part)->entries, 1, SCALAR_F32, &vector, err));

    size_t used = group->device->budget.used;

    MUST(part_values_from_vector(part, vector, &values, err));
    CHECK(group->device->budget.used - used < 1000, "resident values were copied");
    part_values_destroy(values);
    vector_release(vector);
}

static void ordered_elements_are_mostly_local(Group *group)
{
    Workload q1;
    Part *part = NULL;
    PartValues *values = NULL;
    Assembly *assembly = NULL;
    Matrix *matrix = NULL;

    MUST(workload_parse("q1:64", &q1, err));

    PartShape shape = {q1.rows, q1.rows, q1.elements * WORKLOAD_ELEMENT_ENTRIES, false, 4, 4, 0};

    MUST(part_create(group, &shape, &part, err));
    send_elements(group, &q1, part, NULL);
    MUST(part_finish(part, err));
    MUST(part_values_create(part, SCALAR_F64, &values, err));
    send_elements(group, &q1, part, values);
    MUST(assembly_create(group, SCALAR_F64, q1.rows, q1.rows, &assembly, err));
    MUST(assembly_add(assembly, 0, values, err));
    MUST(assembly_commit(assembly, NULL, &matrix, err));

    AssemblyInfo info = assembly_info(assembly);

    if (group->rank == 0)
        printf("sent: %ld of %ld entries\n", (long)info.sent_entries, (long)info.entries);
    CHECK(10 * info.sent_entries < info.entries, "a tenth or more of the entries were sent");
    CHECK(matrix->pattern->entries == 190 * 190 * 190, "the matrix does not have (3 N - 2)^3 entries");
    if (group->size <= 4)
        check_vectors_are_read_in_place(group, part);
    part_values_destroy(values);
    part_release(part);
    assembly_destroy(assembly);
    matrix_release(matrix);
}

const TestCase test_cases[] = {
    CASE(partitioning_cuts_the_halo_tenfold),
    CASE(ordered_elements_are_mostly_local),
    {0},
};
