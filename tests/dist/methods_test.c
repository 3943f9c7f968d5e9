/* Every method and preconditioner, in every type, against the oracle and against what theory says of them. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/dist/problem.h"

static const SolveOptions DEFAULTS = {0};

/* With a tolerance the residual alone decides, so no iterations go into checking the error. */
static const SolveOptions TO_A_RESIDUAL = {.rtol = 1e-8};

typedef struct {
    const char *method, *preconditioner, *parameters;
} Pairing;

static int64_t iterations_of(const Problem *p, Pairing pairing, const Vector *b, SolveOptions options)
{
    Solved solved = problem_solve_with(p, pairing.method, pairing.preconditioner, pairing.parameters, b, options);
    int64_t iterations = solved.report->iterations;

    solved_check(p, &solved, b, options);
    CHECK(solved.report->attempt_count == 1 && strcmp(solved.report->method, pairing.method) == 0,
          "%s was overridden by %s", pairing.method, solved.report->method);
    solved_free(&solved);
    return iterations;
}

static void solve_in_every_type(Group *group, double wind, double shift, const Pairing *pairings, size_t count)
{
    for (int type = 0; type < SCALAR_TYPE_COUNT; type++) {
        Problem p = problem_grid(group, (ScalarType)type, 7, 5, wind, shift);
        Vector *b = problem_vector(&p, p.rows, 2, NULL, 1);

        for (size_t i = 0; i < count; i++) {
            SolveOptions options = {.operation = (Operation)((i + (size_t)type) % 3)};
            int64_t iterations = iterations_of(&p, pairings[i], b, options);

            /* Restarts from the true residual would let a wrong recurrence converge too, but not this fast. */
            CHECK(iterations <= 2 * p.rows, "%s with %s took %lld iterations in %s", pairings[i].method,
                  pairings[i].preconditioner, (long long)iterations, scalar_name(p.type));
        }
        vector_release(b);
        problem_free(&p);
    }
}

static void definite_systems(Group *group)
{
    static const Pairing pairings[] = {
        {"cg", "none", ""},
        {"cg", "jacobi", ""},
        {"cg", "ic0", ""},
        {"cg", "ic0", "ordering=multicolor"},
        {"cg", "ic0", "triangular_sweeps=2,triangular_precision=single,factor_sweeps=2"},
        {"cg", "chebyshev", ""},
        {"cg", "schwarz", ""},
        {"minres", "iluk", "ordering=rcm"},
    };

    solve_in_every_type(group, 0, 0, pairings, COUNT_OF(pairings));
}

static void unsymmetric_systems(Group *group)
{
    static const Pairing pairings[] = {
        {"gmres", "ilu0", "restart=4"},
        {"gmres", "none", "reorthogonalize=on"},
        {"fgmres", "ilut", "drop=0.05,restart=9"},
        {"bicgstab", "jacobi", ""},
        {"bicgstab", "banded", "bandwidth=2,triangular=host"},
        {"bicg", "jacobi", ""},
        {"bicg", "chebyshev", "degree=3"},
        {"bicg", "schwarz", "overlap=2,triangular_sweeps=3"},
        {"bicg", "ilut", "drop=0.1"},
        {"lsqr", "ilu0", ""},
        {"direct", "auto", ""},
    };

    solve_in_every_type(group, 1.5, 0, pairings, COUNT_OF(pairings));
}

static void indefinite_systems(Group *group)
{
    static const Pairing pairings[] = {{"minres", "none", ""}, {"minres", "jacobi", "jacobi=rows"}};

    solve_in_every_type(group, 0, -1.5, pairings, COUNT_OF(pairings));
}

/* Each of these is the whole LU factorisation by another road, and BiCG needs its adjoint to be exact as well. */
static void complete_factors_solve_at_once(Group *group)
{
    static const Pairing pairings[] = {
        {"gmres", "lu", ""},
        {"gmres", "banded", "subdomain=whole"},
        {"gmres", "iluk", "level=30,subdomain=whole,ordering=multicolor,matching=on"},
        {"gmres", "iluk", "level=30,overlap=12,factor_sweeps=40,triangular_sweeps=40"},
        {"gmres", "ilut", "drop=0,fill=100,subdomain=whole,pivot=1"},
        {"gmres", "ilut", "drop=0,fill=100,subdomain=whole,matching=off,triangular=host"},
        {"lsqr", "lu", ""},
        {"lsqr", "iluk", "level=30,overlap=12,ordering=rcm"},
    };
    Problem p = problem_grid(group, SCALAR_C128, 6, 5, 1.5, 0);
    Vector *b = problem_vector(&p, p.rows, 1, NULL, 2);

    for (int32_t i = 0; i < p.a.count; i++)
        p.a.entries[i].value *= ldexp(1, (int)(p.a.entries[i].row % 5 - p.a.entries[i].column % 7));
    problem_commit(&p);
    for (size_t i = 0; i < COUNT_OF(pairings); i++)
        CHECK(iterations_of(&p, pairings[i], b, TO_A_RESIDUAL) == 1, "%s with %s", pairings[i].preconditioner,
              pairings[i].parameters);
    vector_release(b);
    problem_free(&p);
}

/* On a Hermitian definite matrix BiCG is CG, and MINRES and GMRES are each other. */
static void equivalent_methods_agree(Group *group)
{
    Problem p = problem_grid(group, SCALAR_C128, 9, 8, 0, 0);
    Vector *b = problem_vector(&p, p.rows, 1, NULL, 3);
    static const Pairing pairs[][2] = {
        {{"cg", "ic0", ""}, {"bicg", "ilu0", ""}},
        {{"cg", "chebyshev", ""}, {"bicg", "chebyshev", ""}},
        {{"minres", "none", ""}, {"gmres", "none", "restart=99"}},
        {{"gmres", "ilu0", "restart=5"}, {"fgmres", "ilu0", "restart=5"}},
    };

    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        int64_t first = iterations_of(&p, pairs[i][0], b, DEFAULTS),
                second = iterations_of(&p, pairs[i][1], b, DEFAULTS);

        CHECK(llabs(first - second) <= 1, "%s took %lld iterations, and %s %lld", pairs[i][0].method, (long long)first,
              pairs[i][1].method, (long long)second);
    }
    CHECK(2 * iterations_of(&p, pairs[1][0], b, DEFAULTS)
              < iterations_of(&p, (Pairing){"cg", "jacobi", ""}, b, DEFAULTS),
          "Chebyshev does not halve Jacobi's iterations");
    vector_release(b);
    problem_free(&p);
}

static void block_jacobi_inverts_blocks(Group *group)
{
    Problem p = problem_begin(group, SCALAR_C128, 3 * 1200, 3 * 1200);
    uint64_t seed = 4;

    for (int32_t i = 0; i < 3 * p.rows; i++)
        if (i / 3 != i / 9 * 3 + i % 3) /* a zero diagonal, so that pivoting is needed */
            oracle_push(&p.a, i / 3, i / 9 * 3 + i % 3, 2 + random_real(&seed) + random_real(&seed) * I);
    problem_commit(&p);
    Vector *b = problem_vector(&p, p.rows, 2, NULL, 5);

    for (int adjoint = 0; adjoint < 2; adjoint++) {
        SolverOptions options = {adjoint ? "lsqr" : "gmres", "block_jacobi", .block_size = 3};
        Solver *solver = NULL;

        MUST(solver_create(group, &options, &solver, &check_error));
        Solved solved = problem_solve(&p, solver, b, TO_A_RESIDUAL);

        solved_check(&p, &solved, b, DEFAULTS);
        CHECK(solved.report->iterations == 1, "%lld iterations", (long long)solved.report->iterations);
        solved_free(&solved);
        solver_destroy(solver);
    }
    vector_release(b);
    problem_free(&p);
}

static void saddle_point_systems(Group *group)
{
    static const Pairing pairings[] = {
        {"gmres", "schur", ""},
        {"fgmres", "schur", "schur=commutator"},
        {"minres", "schur", "schur=product"},
    };
    Problem p = problem_workload(group, "saddle:4");
    Vector *b = problem_vector(&p, p.rows, 2, NULL, 6);

    for (size_t i = 0; i < COUNT_OF(pairings); i++)
        CHECK(iterations_of(&p, pairings[i], b, TO_A_RESIDUAL) < 120, "%s is slow", pairings[i].parameters);
    vector_release(b);
    problem_free(&p);
}

static void least_squares(Group *group)
{
    Problem p = problem_begin(group, SCALAR_C128, 31, 12);
    uint64_t seed = 7;

    for (int32_t i = 0; i < 3 * p.rows; i++)
        oracle_push(&p.a, i / 3, (i / 3 + i % 3 * 5) % p.columns, random_real(&seed) + random_real(&seed) * I);
    problem_commit(&p);
    Vector *b = problem_vector(&p, p.rows, 1, NULL, 8), *short_b = problem_vector(&p, p.columns, 1, NULL, 9);
    SolveOptions adjoint = {.operation = OPERATION_ADJOINT};
    Solved wide = problem_solve_with(&p, "auto", "auto", "", short_b, adjoint);

    solved_check(&p, &wide, short_b, adjoint);
    for (int scaled = 0; scaled < 2; scaled++) {
        Solved tall = problem_solve_with(&p, "auto", scaled ? "jacobi" : "auto", "", b, DEFAULTS);
        double normal, residual = problem_residual(&p, OPERATION_NONE, b, tall.x, 0, &normal);

        CHECK(tall.report->converged && tall.report->reason == STOP_LEAST_SQUARES, "%s", tall.report->message);
        CHECK(normal <= 1e-8 && fabs(residual - tall.report->relative_residual) < 1e-12, "|A'r| is %g", normal);
        solved_free(&tall);
    }
    /* The solution of least norm lies in the range of A. */
    Solved back = problem_solve_with(&p, "lsqr", "none", "", wide.x, DEFAULTS);

    solved_check(&p, &back, wide.x, DEFAULTS);
    solved_free(&back);
    solved_free(&wide);
    vector_release(b);
    vector_release(short_b);
    problem_free(&p);
}

static Problem neumann_chain(Group *group, int32_t rows)
{
    Problem p = problem_grid(group, SCALAR_F64, rows, 1, 0, 0);

    for (int32_t i = 0; i < p.a.count; i++)
        if (p.a.entries[i].row == p.a.entries[i].column && p.a.entries[i].row % (rows - 1) == 0)
            p.a.entries[i].value = 1;
    /* The null vector becomes (1, 1/2, 1, 1/2, ...), which the solver cannot guess. */
    for (int32_t i = 0; i < p.a.count; i++)
        p.a.entries[i].value *= (1 + p.a.entries[i].row % 2) * (1 + p.a.entries[i].column % 2);
    problem_commit(&p);
    return p;
}

static void every_method_takes_a_null_space_and_a_guess(Group *group)
{
    static const char *const methods[] = {"cg", "minres", "gmres", "fgmres", "bicg", "bicgstab", "lsqr"};
    static const double null[] = {2, 1, 2, 1, 2, 1, 2, 1}, rhs[] = {1, -2, 0, 0, 3, 0, 0, -6};
    Problem p = neumann_chain(group, 8);
    Vector *basis = problem_vector(&p, 8, 1, null, 0), *b = problem_vector(&p, 8, 1, rhs, 0);
    Vector *guess = problem_vector(&p, 8, 1, NULL, 10);

    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        Solver *solver = NULL;
        Number product;

        MUST(solver_create(group, &(SolverOptions){methods[i], "jacobi", .null_space = basis}, &solver, &check_error));
        Solved solved = solved_begin(&p, solver, b, guess, DEFAULTS);

        solved_wait(&solved);
        solved_check(&p, &solved, b, DEFAULTS);
        vector_dot(basis, solved.x, &product);
        CHECK(fabs(product.re) < 1e-12, "%s leaves %g in the null space", methods[i], product.re);
        solved_free(&solved);
        solver_destroy(solver);
    }
    vector_release(basis);
    vector_release(b);
    vector_release(guess);
    problem_free(&p);
}

const TestCase test_cases[] = {
    CASE(definite_systems),
    CASE(unsymmetric_systems),
    CASE(indefinite_systems),
    CASE(complete_factors_solve_at_once),
    CASE(equivalent_methods_agree),
    CASE(block_jacobi_inverts_blocks),
    CASE(saddle_point_systems),
    CASE(least_squares),
    CASE(every_method_takes_a_null_space_and_a_guess),
    {0},
};
