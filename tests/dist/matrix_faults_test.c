/* Fails each allocation of each matrix operation in turn, on one rank: once, and then from there on. All ranks must
 * report it, and the operands must stay as they were. The harness finds leaks. */
#include <stdlib.h>

#include "dist/assembly/share.h"
#include "dist/linear/convert.h"
#include "dist/linear/multiply.h"
#include "dist/linear/product.h"
#include "dist/linear/transpose.h"
#include "dist/ops/measure.h"
#include "dist/ops/metis/divide.h"
#include "dist/ops/modify.h"
#include "dist/ops/read.h"
#include "dist/ops/sum.h"
#include "tests/dist/shapes.h"

enum {
    SIZE = 48,
    ENTRIES = 200
};

static Error *const err = &check_error;
static const Number two = {2, 0};

/* The operands. `a` is assembled from `part`, and `divided` is `a` partitioned. */
typedef struct {
    Group *group;
    Oracle list, wide_list;
    Part *part;
    PartValues *values;
    Assembly *assembly;
    Matrix *a, *other, *wide, *divided;
    Value *numbers;
    Vector *x, *resident;
    Share matrix_share, vector_share;
} Scene;

/* What an attempt makes. */
typedef struct {
    Part *part;
    PartValues *values;
    Assembly *assembly;
    Matrix *matrix, *next;
    Vector *vector, *next_vector;
    SumPlan *sum;
    ProductPlan *product;
    MatrixReader *reader;
    Share share;
    bool reused;
} Made;

typedef Status Attempt(const Scene *scene, Made *made);

/* Runs a further call unless one has failed. */
#define THEN(status, call) ((status) = (status) == STATUS_OK ? (call) : (status))

static Status upload(const Scene *scene, Made *made, bool csr)
{
    int32_t indices[SIZE + 1];
    float values[SIZE] = {0};
    Status status = part_create(scene->group, &(PartShape){SIZE, SIZE, SIZE, csr, 4, 4, 0}, &made->part, err);

    for (int i = 0; i <= SIZE; i++)
        indices[i] = i;
    THEN(status, part_write_rows(made->part, 10, indices, err));
    THEN(status, part_write_rows(made->part, SIZE - 10 + csr, indices + 10, err));
    THEN(status, part_write_columns(made->part, SIZE, indices, err));
    THEN(status, part_finish(made->part, err));
    THEN(status, part_values_create(made->part, SCALAR_F32, &made->values, err));
    return THEN(status, part_values_write(made->values, SIZE, values, err));
}

static Status upload_coo(const Scene *scene, Made *made)
{
    return upload(scene, made, false);
}

static Status upload_csr(const Scene *scene, Made *made)
{
    return upload(scene, made, true);
}

static Status gather_parts(const Scene *scene, Made *made)
{
    Status status = assembly_create(scene->group, SCALAR_C64, SIZE, SIZE, &made->assembly, err);

    THEN(status, assembly_add(made->assembly, 0, scene->values, err));
    return THEN(status, assembly_add(made->assembly, 1, scene->values, err));
}

static Status commit(const Scene *scene, Made *made)
{
    Status status = gather_parts(scene, made);

    THEN(status, assembly_commit(made->assembly, NULL, &made->matrix, err));
    return THEN(status,
                assembly_update(made->assembly, made->matrix, 1, scene->values, ASSEMBLY_ADD, &made->next, err));
}

static Status commit_vector(const Scene *scene, Made *made)
{
    Status status = gather_parts(scene, made);

    THEN(status, assembly_commit_vector(made->assembly, &made->vector, err));
    return THEN(status, assembly_update_vector(made->assembly, made->vector, 1, scene->values, ASSEMBLY_INSERT,
                                               &made->next_vector, err));
}

static Status update(const Scene *scene, Made *made)
{
    Status status = part_values_from_vector(scene->part, scene->resident, &made->values, err);

    return THEN(status, assembly_update(scene->assembly, scene->a, 0, made->values, ASSEMBLY_ADD, &made->matrix, err));
}

static Status extend(const Scene *scene, Made *made)
{
    return assembly_extend(&made->assembly, scene->other, 1, scene->values, &made->matrix, err);
}

static Status export_all(const Scene *scene, Made *made)
{
    Status status = matrix_export(scene->a, &made->share, err);
    int32_t number;

    share_free(&made->share);
    THEN(status, vector_export(scene->x, &made->share, err));
    share_free(&made->share);
    return THEN(status, assembly_export(scene->assembly, 0, &number, &made->share, err));
}

static Status import_all(const Scene *scene, Made *made)
{
    Status status = vector_import(scene->group, SCALAR_F64, SIZE, 1, &scene->vector_share, &made->vector, err);

    return THEN(status, matrix_import(scene->group, SCALAR_F64, SIZE, SIZE, &(FormatOptions){.format = FORMAT_CSR},
                                      &scene->matrix_share, &made->matrix, err));
}

static Status sum(const Scene *scene, Made *made)
{
    return matrix_sum(two, scene->a, two, scene->other, NULL, &made->sum, &made->matrix, &made->reused, err);
}

static Status scale(const Scene *scene, Made *made)
{
    return matrix_scale(scene->a, two, scene->x, scene->x, &made->matrix, err);
}

static Status shift(const Scene *scene, Made *made)
{
    return matrix_shift(scene->divided, two, &made->matrix, err);
}

static Status zero_rows(const Scene *scene, Made *made)
{
    return matrix_zero_rows(scene->a, 3, (int32_t[]){1, 20, 47}, 4, two, &made->matrix, err);
}

static Status measure(const Scene *scene, Made *made)
{
    double norm;
    Status status = matrix_diagonal(scene->a, &made->vector, err);

    THEN(status, matrix_diagonal(scene->wide, &made->next_vector, err));
    return THEN(status, matrix_norm(scene->wide, MATRIX_NORM_ONE, &norm, err));
}

static Status read_back(const Scene *scene, Made *made)
{
    return matrix_reader_create(scene->wide, 5, 30, &made->reader, err);
}

static Status partition(const Scene *scene, Made *made)
{
    return matrix_partition(scene->a, &made->matrix, err);
}

/* On a new version each time, as transposes and twins are cached. */
static Status multiply(const Scene *scene, Made *made)
{
    Status status = matrix_scale(scene->divided, two, NULL, NULL, &made->matrix, err);

    THEN(status, vector_duplicate(scene->x, SCALAR_F64, &made->vector, err));
    THEN(status, matrix_multiply(made->matrix, OPERATION_NONE, two, made->vector, two, made->vector, err));
    return THEN(status, matrix_multiply(made->matrix, OPERATION_TRANSPOSE, two, scene->x, two, made->vector, err));
}

/* So that each run of the sweep makes them again. */
static void drop_transposes(Matrix *a)
{
    matrix_release(a->transposed);
    matrix_release(a->adjoint);
    a->transposed = a->adjoint = NULL;
    attachment_release(&a->pattern->transpose);
}

static Status transpose(const Scene *scene, Made *made)
{
    Status status = matrix_transpose(scene->wide, OPERATION_TRANSPOSE, &made->matrix, err);

    drop_transposes(scene->wide);
    return status;
}

static Status convert(const Scene *scene, Made *made)
{
    Status status =
        matrix_convert(scene->a, SCALAR_C64, &(FormatOptions){FORMAT_SELL, 8, 32, false}, &made->matrix, err);

    return THEN(status, matrix_convert(scene->a, SCALAR_F32, &(FormatOptions){.format = FORMAT_HYB}, &made->next, err));
}

static Status product(const Scene *scene, Made *made)
{
    return matrix_product(PRODUCT_AB, scene->a, scene->wide, NULL, &made->product, &made->matrix, &made->reused, err);
}

static Status galerkin(const Scene *scene, Made *made)
{
    return matrix_product(PRODUCT_PTAP, scene->a, scene->wide, NULL, &made->product, &made->matrix, &made->reused, err);
}

static void release_made(Made *made)
{
    part_values_destroy(made->values);
    part_release(made->part);
    assembly_destroy(made->assembly);
    matrix_release(made->matrix);
    matrix_release(made->next);
    vector_release(made->vector);
    vector_release(made->next_vector);
    sum_plan_destroy(made->sum);
    product_plan_destroy(made->product);
    matrix_reader_destroy(made->reader);
    share_free(&made->share);
}

static Scene scene_create(Group *group)
{
    uint64_t seed = 1;
    Scene scene = {.group = group, .list = random_matrix(&seed, SIZE, SIZE, ENTRIES, SCALAR_F64)};
    Oracle other = random_matrix(&seed, SIZE, SIZE, ENTRIES, SCALAR_F64);

    scene.wide_list = random_matrix(&seed, SIZE, SIZE + 13, ENTRIES, SCALAR_F64);
    scene.wide = matrix_from_oracle(group, &scene.wide_list, SCALAR_F64, NULL);
    scene.other = matrix_from_oracle(group, &other, SCALAR_F64, NULL);
    scene.assembly = assembly_from_oracle(group, &scene.list, SCALAR_F64);
    MUST(assembly_commit(scene.assembly, NULL, &scene.a, err));
    MUST(assembly_find(scene.assembly, 0, &scene.part, err));
    MUST(matrix_partition(scene.a, &scene.divided, err));
    scene.values = values_from_oracle(scene.part, &scene.list, SCALAR_F64);
    scene.numbers = random_wholes(&seed, ENTRIES, SCALAR_F64);
    scene.x = vector_from_host(group, scene.numbers, SIZE, 1, SCALAR_F64);
    scene.resident = vector_from_host(group, scene.numbers, ENTRIES, 1, SCALAR_F32);
    MUST(matrix_export(scene.a, &scene.matrix_share, err));
    MUST(vector_export(scene.x, &scene.vector_share, err));
    oracle_free(&other);
    return scene;
}

static void scene_check_and_destroy(Scene *scene)
{
    Matrix *fresh = NULL;

    MUST(assembly_update(scene->assembly, scene->a, 0, scene->values, ASSEMBLY_INSERT, &fresh, err));
    check_matrix(fresh, &scene->list, "an update after the faults");
    check_matrix(scene->a, &scene->list, "the square operand");
    check_matrix(scene->wide, &scene->wide_list, "the wide operand");
    check_vector(scene->x, scene->numbers, "the vector");
    release_made(&(Made){.values = scene->values,
                         .assembly = scene->assembly,
                         .matrix = scene->a,
                         .next = scene->other,
                         .vector = scene->x,
                         .next_vector = scene->resident,
                         .share = scene->matrix_share});
    release_made(&(Made){.matrix = scene->wide, .next = scene->divided, .share = scene->vector_share});
    matrix_release(fresh);
    oracle_free(&scene->list);
    oracle_free(&scene->wide_list);
    free(scene->numbers);
}

/* Whether the operation got as far as the fault. */
static bool try_with_fault(const Scene *scene, Attempt *attempt, const char *name, int rank, int64_t nth,
                           bool persistent)
{
    Group *group = scene->group;
    Made made = {0};

    allocation_fault_arm(group->rank == rank ? nth : 0, persistent);

    Status status = attempt(scene, &made);
    int64_t fired = group->rank == rank && allocation_fault_fired();

    allocation_fault_arm(0, false);
    release_made(&made);
    comm_sum(group, &fired, 1);
    CHECK(status == (fired ? STATUS_NO_MEMORY : STATUS_OK), "%s, allocation %d on rank %d: status %d, %s", name,
          (int)nth, rank, status, err->message);
    return fired;
}

/* With several ranks, single faults strike the last, and lasting ones the first. */
static void sweep(const Scene *scene, Attempt *attempt, const char *name)
{
    int64_t nth = 1;

    while (try_with_fault(scene, attempt, name, scene->group->size - 1, nth, false))
        nth++;
    CHECK(nth > 1, "%s allocates nothing", name);
    for (nth = 1; try_with_fault(scene, attempt, name, 0, nth, true);)
        nth++;
}

#define SWEEP(scene, attempt) sweep(scene, attempt, #attempt)

static void assembly_survives(Group *group)
{
    Scene scene = scene_create(group);

    SWEEP(&scene, upload_coo);
    SWEEP(&scene, upload_csr);
    SWEEP(&scene, commit);
    SWEEP(&scene, commit_vector);
    SWEEP(&scene, update);
    SWEEP(&scene, extend);
    SWEEP(&scene, export_all);
    SWEEP(&scene, import_all);
    scene_check_and_destroy(&scene);
}

static void operations_survive(Group *group)
{
    Scene scene = scene_create(group);

    SWEEP(&scene, sum);
    SWEEP(&scene, scale);
    SWEEP(&scene, shift);
    SWEEP(&scene, zero_rows);
    SWEEP(&scene, measure);
    SWEEP(&scene, read_back);
    SWEEP(&scene, multiply);
    SWEEP(&scene, transpose);
    SWEEP(&scene, convert);
    SWEEP(&scene, product);
    SWEEP(&scene, galerkin);
    scene_check_and_destroy(&scene);
}

static void partitioning_survives(Group *group)
{
    Scene scene = scene_create(group);

    SWEEP(&scene, partition);
    scene_check_and_destroy(&scene);
}

const TestCase test_cases[] = {
    CASE(assembly_survives),
    CASE(operations_survive),
    CASE(partitioning_survives),
    {0},
};
