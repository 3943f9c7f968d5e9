/* Multigrid: iteration counts on the problems that it is for, and a reason on those that it is not. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/dist/beam.h"

/* Solves, checks the answer against the oracle, and returns the report's note `key`. */
static double expect_solved(const Problem *p, Solver *solver, const Vector *b, int64_t most, const char *label,
                            const char *key)
{
    Solved solved = problem_solve(p, solver, b, (SolveOptions){0});
    double note = solved_note(&solved, key);

    solved_check(p, &solved, b, (SolveOptions){0});
    CHECK(solved_note(&solved, "memory_bytes") > 0, "%s reports no memory", label);
    CHECK(solved.report->iterations <= most, "%s takes %lld iterations, more than %lld", label,
          (long long)solved.report->iterations, (long long)most);
    solved_free(&solved);
    solver_destroy(solver);
    return note;
}

static double expect_with(const Problem *p, const char *method, const char *parameters, int64_t most, const char *key)
{
    Vector *b = problem_vector(p, p->rows, 1, NULL, 1);
    double note = expect_solved(p, problem_solver(p, method, "amg", parameters), b, most, parameters, key);

    vector_release(b);
    return note;
}

static void model_problems(Group *group)
{
    static const struct {
        const char *name, *method;
        int most;
    } cases[] = {{"jump7:32", "cg", 30},
                 {"poisson27:16", "cg", 20},
                 {"anisotropic:24", "cg", 40},
                 {"mesh:24", "cg", 40},
                 {"convection:20", "gmres", 40}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Problem p = problem_workload(group, cases[i].name);
        Vector *b = problem_vector(&p, p.rows, 1, NULL, i);

        CHECK(expect_solved(&p, problem_solver(&p, cases[i].method, "amg", ""), b, cases[i].most, cases[i].name,
                            "coarsest_ranks")
                  == 1,
              "the coarsest level of %s is on several ranks", cases[i].name);
        vector_release(b);
        problem_free(&p);
    }
}

static void smoothers_and_cycles(Group *group)
{
    static const char *const settings[] = {
        "amg_smoother=jacobi",    "amg_smoother=l1",
        "amg_smoother=chebyshev", "amg_smoother=chebyshev,amg_sweeps=3",
        "amg_sweeps=2",           "amg_cycle=w",
        "amg_method=aggregation", "amg_method=aggregation,amg_cycle=w,amg_smoother=l1"};
    Problem p = problem_workload(group, "poisson7:14");

    for (size_t i = 0; i < COUNT_OF(settings); i++)
        CHECK(expect_with(&p, "cg", settings[i], 28, "cycle_bits") == 32, "%s does not cycle in f32", settings[i]);
    CHECK(expect_with(&p, "cg", "amg_precision=full", 20, "cycle_bits") == 64, "full precision is not kept");
    CHECK(expect_with(&p, "cg", "amg_levels=2", 40, "levels") == 2, "the limit on levels is not kept");
    problem_free(&p);
}

static void every_type(Group *group)
{
    for (int type = 0; type < SCALAR_TYPE_COUNT; type++) {
        Problem p = problem_grid(group, type, 50, 41, 0, 0);

        CHECK(expect_with(&p, "cg", "", 25, "levels") > 1, "%s has one level", scalar_name(type));
        problem_free(&p);
    }
}

static void scale_values(Problem *p, double factor)
{
    for (int64_t i = 0; i < p->a.count; i++)
        p->a.entries[i].value *= factor;
    problem_commit(p);
}

static void values_beyond_single_precision(Group *group)
{
    Problem p = problem_workload(group, "poisson7:12");
    Vector *b = problem_vector(&p, p.rows, 1, NULL, 1);

    vector_axpby(b, (Number){0, 0}, b, (Number){1e-70, 0});
    CHECK(expect_solved(&p, problem_solver(&p, "cg", "amg", ""), b, 20, "a tiny b", "cycle_bits") == 32,
          "a tiny b widens the cycle");
    scale_values(&p, 1e-45);
    CHECK(expect_with(&p, "cg", "", 20, "cycle_bits") == 64, "tiny values are held in f32");
    vector_release(b);
    problem_free(&p);
}

/* Two grids with no boundary and no link between them, so the null space has two dimensions. */
static void singular_neumann(Group *group)
{
    enum {
        SIDE = 40,
        SMALL = 9,
        ROWS = SIDE * SIDE + SMALL
    };
    Problem p = problem_begin(group, SCALAR_F64, ROWS, ROWS);
    double *degree = oracle_alloc(ROWS, sizeof *degree), *values = oracle_alloc(ROWS, sizeof *values);

    for (int32_t row = 0; row < ROWS; row++) {
        int32_t left = (row < SIDE * SIDE ? row % SIDE : row - SIDE * SIDE) ? row - 1 : -1,
                below = row < SIDE * SIDE ? row - SIDE : -1;
        int32_t others[] = {left, below};

        for (int n = 0; n < 2; n++) {
            double weight = 1 + row % 7 / 3.0, flow = sin(row + n);

            if (others[n] < 0)
                continue;
            oracle_push(&p.a, row, others[n], -weight);
            oracle_push(&p.a, others[n], row, -weight);
            degree[row] += weight, degree[others[n]] += weight;
            values[row] += flow, values[others[n]] -= flow;
        }
    }
    for (int32_t row = 0; row < ROWS; row++)
        oracle_push(&p.a, row, row, degree[row]);
    problem_commit(&p);

    Vector *b = problem_vector(&p, ROWS, 1, values, 0);

    expect_solved(&p, problem_solver(&p, "cg", "amg", ""), b, 30, "Neumann", "levels");
    expect_solved(&p, problem_solver(&p, "cg", "amg", "amg_coarsest=4"), b, 30, "Neumann, coarsened to the end",
                  "levels");
    expect_solved(&p, problem_solver(&p, "cg", "amg", "amg_method=aggregation"), b, 30, "Neumann by aggregation",
                  "levels");
    vector_release(b);
    free(degree);
    free(values);
    problem_free(&p);
}

static void coarsening_stops_on_the_identity(Group *group)
{
    Problem p = problem_begin(group, SCALAR_F64, 3500, 3500);

    for (int32_t row = 0; row < p.rows; row++)
        oracle_push(&p.a, row, row, 1);
    problem_commit(&p);
    CHECK(expect_with(&p, "cg", "", 2, "levels") == 1, "the identity is coarsened");
    CHECK(expect_with(&p, "cg", "amg_method=aggregation", 2, "levels") == 1, "the identity is aggregated");
    problem_free(&p);
}

static void tiny_systems(Group *group)
{
    for (int32_t rows = 1; rows < 8; rows += 3) {
        Problem p = problem_grid(group, SCALAR_F64, rows, 1, 0, 0);

        expect_with(&p, "cg", "", rows + 1, "levels");
        problem_free(&p);
    }
}

static void expect_reason(Problem *p, const char *words)
{
    Vector *b = problem_vector(p, p->rows, 1, NULL, 1);
    Solved solved = problem_solve_with(p, "gmres", "amg", "", b, (SolveOptions){0});

    CHECK(solved.report->reason == STOP_SETUP_FAILED && strstr(solved.report->message, words), "the reason is: %s",
          solved.report->message);
    solved_free(&solved);
    vector_release(b);
    problem_free(p);
}

static void unsuitable_matrices_get_a_reason(Group *group)
{
    Problem p = problem_dense(group, 3, 3, (double[]){2, 0, 1, 0, 2, 1, 1, 1, 0}, false);

    expect_reason(&p, "row 2 has a zero diagonal");
    p = problem_grid(group, SCALAR_F64, 60, 60, 0, -1.5);
    expect_reason(&p, "indefinite");
}

static void columns_do_not_mix(Group *group)
{
    Problem p = problem_workload(group, "jump7:14");
    Vector *b = problem_vector(&p, p.rows, 11, NULL, 5), ninth = vector_columns(b, 9, 1), *alone;
    Solver *solver = problem_solver(&p, "cg", "amg", "");

    vector_axpby(&ninth, (Number){0, 0}, &ninth, (Number){1e30, 0});
    MUST(vector_duplicate(&ninth, SCALAR_F64, &alone, &check_error));

    Solved one = problem_solve(&p, solver, alone, (SolveOptions){0}),
           all = problem_solve(&p, solver, b, (SolveOptions){0});

    solved_check(&p, &all, b, (SolveOptions){0});
    CHECK(problem_same_bits(all.x, 9, one.x, 0), "a column's answer depends on the others");
    solved_free(&all);
    solved_free(&one);
    solver_destroy(solver);
    vector_release(alone);
    vector_release(b);
    problem_free(&p);
}

/* The same values give the same bits through the kept structure; smoothly rescaled ones are solved about as fast. */
static void new_values_reuse_the_structure(Group *group)
{
    static const char *const settings[] = {"", "amg_method=aggregation", "amg_reuse=off"};

    for (size_t s = 0; s < COUNT_OF(settings); s++) {
        Problem p = problem_workload(group, "jump7:16");
        Vector *b = problem_vector(&p, p.rows, 1, NULL, 2);
        Solver *solver = problem_solver(&p, "cg", "amg", settings[s]);
        Solved first = problem_solve(&p, solver, b, (SolveOptions){0});
        int64_t iterations = first.report->iterations;

        scale_values(&p, 1);

        Solved again = problem_solve(&p, solver, b, (SolveOptions){0});

        CHECK(again.report->reused == REUSE_PATTERN && problem_same_bits(first.x, 0, again.x, 0),
              "a repeated set-up differs");
        for (Triplet *entry = p.a.entries; entry < p.a.entries + p.a.count; entry++)
            entry->value *= (3 + (double)entry->row / p.rows) * (3 + (double)entry->column / p.rows);
        problem_commit(&p);
        solved_free(&first);
        solved_free(&again);
        expect_solved(&p, solver, b, iterations + 4, "new values", "levels");
        vector_release(b);
        problem_free(&p);
    }
}

static Solver *beam_solver(Group *group, const Vector *near_null, const Vector *coordinates)
{
    SolverOptions options = {
        .method = "cg", .preconditioner = "amg", .block_size = 3, .near_null = near_null, .coordinates = coordinates};
    Solver *solver = NULL;

    MUST(solver_create(group, &options, &solver, &check_error));
    return solver;
}

static void clamped_elastic_beam(Group *group)
{
    Problem p = beam_problem(group);
    Vector *b = problem_vector(&p, p.rows, 1, NULL, 3), *geometry = beam_geometry(&p),
           *wrong = problem_vector(&p, p.rows - 3, 6, NULL, 1), *x;
    Vector coordinates = vector_columns(geometry, 0, 3), one = vector_columns(geometry, 3, 1),
           six = vector_columns(geometry, 3, 6);
    Solver *refusing = beam_solver(group, wrong, NULL);
    Solve *solve;

    CHECK(expect_solved(&p, beam_solver(group, &six, NULL), b, 60, "the beam with 6 modes", "levels") > 1,
          "the beam has one level");
    expect_solved(&p, beam_solver(group, NULL, &coordinates), b, 60, "the beam with coordinates", "levels");
    expect_solved(&p, beam_solver(group, NULL, NULL), b, 150, "the beam with no modes", "levels");
    expect_solved(&p, beam_solver(group, &one, NULL), b, 300, "the beam with 1 mode", "levels");
    MUST(vector_duplicate(b, SCALAR_F64, &x, &check_error));
    REFUSED(solve_begin(refusing, p.matrix, b, x, &(SolveOptions){0}, &solve, &check_error), STATUS_INVALID, "rows");
    solver_destroy(refusing);
    vector_release(x);
    vector_release(wrong);
    vector_release(geometry);
    vector_release(b);
    problem_free(&p);
}

static Status try_setup(const Problem *p, const char *method, const char *parameters, int64_t nth)
{
    Solver *solver = problem_solver(p, method, "amg", parameters);
    Solve *solve = NULL;

    allocation_fault_arm(p->group->rank == p->group->size / 2 ? nth : 0, nth % 2);

    Status status = solve_begin(solver, p->matrix, NULL, NULL, &(SolveOptions){0}, &solve, &check_error);

    while (status == STATUS_OK && !solve_done(solve))
        status = solve_advance(solve, 1, &check_error);
    if (status == STATUS_OK)
        status = solve_finish(solve, &check_error);
    allocation_fault_arm(0, false);
    solve_destroy(solve);
    solver_destroy(solver);
    return status;
}

/* The harness finds leaks, and a rank that leaves on its own hangs the rest. */
static void fail_allocations(const Problem *p, const char *method, const char *parameters, int64_t stride)
{
    int64_t nth = 1;

    for (Status status; (status = try_setup(p, method, parameters, nth)) != STATUS_OK; nth += stride)
        CHECK(status == STATUS_NO_MEMORY, "allocation %lld: %s", (long long)nth, check_error.message);
    CHECK(nth > 100, "only %lld allocations could fail", (long long)nth);
}

/* A GPU, or many ranks, take a sample. */
static void set_up_survives_failed_allocations(Group *group)
{
    Problem p = problem_grid(group, SCALAR_F64, 9, 8, 0, 0);
    int64_t stride = device_is_gpu(group->device) ? 37 : group->size > 2 ? 11 : 1;

    fail_allocations(&p, "cg", "amg_coarsest=12", stride);
    fail_allocations(&p, "cg", "amg_coarsest=12,amg_method=aggregation", stride);
    for (Triplet *entry = p.a.entries; entry < p.a.entries + p.a.count; entry++)
        entry->value *= (double)(1 + entry->column % 5);
    problem_commit(&p);
    fail_allocations(&p, "gmres", "amg_levels=2,amg_coarsest=4,amg_smoother=fsai", stride + 2);
    problem_free(&p);
}

static void rotations_are_found_without_hints(Group *group)
{
    Problem p = beam_problem(group);

    CHECK(expect_with(&p, "cg", "stop=residual", 60, "near_null_vectors") == 6, "the rotations are not found");
    fail_allocations(&p, "cg", "", device_is_gpu(group->device) || group->size > 1 ? 397 : 53);
    problem_free(&p);
}

const TestCase test_cases[] = {
    CASE(model_problems),
    CASE(smoothers_and_cycles),
    CASE(every_type),
    CASE(values_beyond_single_precision),
    CASE(singular_neumann),
    CASE(coarsening_stops_on_the_identity),
    CASE(tiny_systems),
    CASE(unsuitable_matrices_get_a_reason),
    CASE(columns_do_not_mix),
    CASE(new_values_reuse_the_structure),
    CASE(clamped_elastic_beam),
    CASE(rotations_are_found_without_hints),
    CASE(set_up_survives_failed_allocations),
    {0},
};
