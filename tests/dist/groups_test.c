/* Groups of some of the ranks, and a matrix that one rank of a group holds. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "dist/comm/subgroup.h"
#include "dist/krylov/pass.h"
#include "kernels/backend.h"
#include "tests/dist/problem.h"

enum {
    ITERATIONS = 6
};

/* Every message of ours ends in a wait, which tests its requests. */
static int64_t message_waits;

int MPI_Testall(int count, MPI_Request requests[], int *done, MPI_Status statuses[])
{
    message_waits++;
    return PMPI_Testall(count, requests, done, statuses);
}

static const Backend *real_backend;
static int64_t host_trips;

static void counted_download(Device *device, void *host, const void *from, size_t bytes)
{
    host_trips++;
    real_backend->download(device, host, from, bytes);
}

static void counted_start_download(Device *device, void *pinned, const void *from, size_t bytes)
{
    host_trips++;
    real_backend->start_download(device, pinned, from, bytes);
}

static void counted_wait(Device *device)
{
    host_trips++;
    real_backend->wait(device);
}

static void iterate_and_count(const Method *method, Krylov *k)
{
    Device *device = k->group->device;
    Backend counting = *device->backend;

    counting.download = counted_download;
    counting.start_download = counted_start_download;
    counting.wait = counted_wait;
    real_backend = device->backend;
    device->backend = &counting;
    message_waits = host_trips = 0;
    if (method->start)
        method->start(k);
    for (k->deepest = 0; k->deepest < ITERATIONS; k->deepest++)
        method->iterate(k);
    device->backend = real_backend;
}

/* Runs some iterations, and returns the residual that every rank then sees. */
static double check_traffic(const Problem *p, const Method *method, const PrecondType *type)
{
    ParameterTree tree = {0};
    Diagnosis diagnosis;
    Preconditioner precond = {.type = type,
                              .input = {.group = p->group,
                                        .matrix = p->matrix,
                                        .diagnosis = &diagnosis,
                                        .parameters = parameters_top(&tree),
                                        .block_size = 1}};
    Work work = work_begin(p->group, &check_error);
    Vector *b = problem_vector(p, p->rows, 1, NULL, 1);
    Krylov k = {.adjoint = p->matrix, .columns = 1};
    Coefficients state;

    MUST(diagnose(p->matrix, &diagnosis, &check_error));
    for (Stage stage = STAGE_MORE; stage != STAGE_DONE;)
        MUST(precond_advance(&precond, &stage, &check_error));
    MUST(precond_reserve(&precond, 1, &check_error));
    k.precond = precond_calls(&precond);
    krylov_configure(&k, method, p->matrix, precond.input.parameters, 0);
    krylov_allocate(&work, &work.temporaries, &k, 1);
    MUST(work.status);

    Vector r = krylov_range(&k, RANGE_RESIDUAL);

    vector_copy(&r, b);
    krylov_load_pass(&k, &state, vector_weighted_norm(b, NULL), (PassLimits){.iterations = ITERATIONS});
    iterate_and_count(method, &k);
    if (p->matrix->pattern->row_layout->ranks_used == 1)
        CHECK(message_waits == 0 && host_trips == 0, "%s with %s: %d waits for messages, %d trips through the host",
              method->name, type->name, (int)message_waits, (int)host_trips);
    else
        CHECK(message_waits >= ITERATIONS && host_trips >= ITERATIONS, "the counters miss what %s does", method->name);
    krylov_look(&k, &state);
    CHECK(state.iterations == ITERATIONS, "%s has made %d iterations", method->name, state.iterations);
    precond_destroy(&precond);
    vector_release(b);
    MUST(work_finish(&work));
    return state.residual;
}

static void one_rank_of_several_iterates_in_silence(Group *group)
{
    Problem spread = problem_grid(group, SCALAR_F64, 24, 20, 0, 0);

    group->min_rows_per_rank = 1000;

    Problem held = problem_grid(group, SCALAR_F64, 24, 20, 0, 0);

    check_traffic(&held, &cg_method, &amg_preconditioner);
    for (size_t i = 0; method_at(i); i++) {
        if (method_at(i)->exact)
            continue;
        group->min_rows_per_rank = 1000;

        double residual = check_traffic(&held, method_at(i), &jacobi_preconditioner);

        group->min_rows_per_rank = 0;

        double expected = check_traffic(&spread, method_at(i), &jacobi_preconditioner);

        CHECK(residual > 0.999999 * expected && residual < 1.000001 * expected,
              "%s reaches %g on one rank, and %g on all", method_at(i)->name, residual, expected);
    }
    group->min_rows_per_rank = 0;
    problem_free(&spread);
    problem_free(&held);
}

/* On a group of these ranks, which the others do not wait for. Returns x on its ranks, and NULL elsewhere. */
static Value *solve_on(Group *parent, const int *ranks, int count, const char *workload, const char *preconditioner,
                       const char *parameters)
{
    Group *group = NULL;

    MUST(group_create(parent, ranks, count, &group, &check_error));
    if (!group)
        return NULL;
    CHECK(group->size == count && ranks[group->rank] == parent->rank, "the ranks are out of order");
    CHECK(group->versions > parent->alone->versions, "the group repeats older versions");

    Problem p = problem_workload(group, workload);
    Vector *b = problem_vector(&p, p.rows, 1, NULL, 1), *known = problem_vector(&p, p.rows, 1, NULL, 2);

    matrix_apply(p.matrix, known, b);

    Solved solved = problem_solve_with(&p, "auto", preconditioner, parameters, b, (SolveOptions){0});
    Value *x = vector_to_host(solved.x);

    solved_check(&p, &solved, b, (SolveOptions){0});
    solved_free(&solved);
    vector_release(known);
    vector_release(b);
    problem_free(&p);
    group_destroy(group);
    return x;
}

/* The first ranks and the last, backwards, work at the same time. */
static void bits_depend_only_on_the_size_of_a_group(Group *group)
{
    static const char *const cases[][3] = {{"jump7:7", "amg", ""},
                                           {"jump7:7", "auto", ""},
                                           {"jump7:7", "schwarz", "sub.method=cg"},
                                           {"saddle:4", "schur", ""}};
    int count = (group->size + 1) / 2, *first = oracle_alloc(count, sizeof(int)),
        *last = oracle_alloc(count, sizeof(int));
    Value ours[64], *all = oracle_alloc(group->size, sizeof ours);

    for (int i = 0; i < count; i++) {
        first[i] = i;
        last[i] = group->size - 1 - i;
    }
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Value *low = solve_on(group, first, count, cases[i][0], cases[i][1], cases[i][2]);
        Value *high = solve_on(group, last, count, cases[i][0], cases[i][1], cases[i][2]);

        memcpy(ours, high ? high : low, sizeof ours);
        comm_allgather(group, ours, all, sizeof ours);
        CHECK(memcmp((const char *)all, (const char *)ours, sizeof ours) == 0, "%s differs between groups",
              cases[i][1]);
        free(low);
        free(high);
    }
    free(first);
    free(last);
    free(all);
}

static void wrong_groups_are_refused(Group *group)
{
    Group *made;

    REFUSED(group_create(group, NULL, 0, &made, &check_error), STATUS_INVALID, "at least one");
    REFUSED(group_create(group, (int[]){group->size}, 1, &made, &check_error), STATUS_INVALID, "no rank");
    REFUSED(group_create(group, (int[]){0, 0}, 2, &made, &check_error), STATUS_INVALID, "twice");
    allocation_fault_arm(1, false);
    REFUSED(group_create(group, &group->rank, 1, &made, &check_error), STATUS_NO_MEMORY, "group");
    allocation_fault_arm(0, false);
}

const TestCase test_cases[] = {
    CASE(one_rank_of_several_iterates_in_silence),
    CASE(bits_depend_only_on_the_size_of_a_group),
    CASE(wrong_groups_are_refused),
    {0},
};
