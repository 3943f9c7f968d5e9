/* Small inputs of the kinds that break solvers, each with its right result. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/dist/problem.h"

static const SolveOptions DEFAULTS = {0};

typedef struct {
    Problem p;
    Vector *b;
} Case;

static Case case_of(Group *group, int32_t rows, const double *a, const double *b, bool zeros)
{
    Case c = {.p = problem_dense(group, rows, rows, a, zeros)};

    c.b = problem_vector(&c.p, rows, 1, b, 1);
    return c;
}

static Case case_from(Problem p, int32_t columns)
{
    return (Case){p, problem_vector(&p, p.rows, columns, NULL, 2)};
}

static void case_free(Case *c)
{
    vector_release(c->b);
    problem_free(&c->p);
}

/* With `x`, the solution must be near it. */
static void expect_solved(const Case *c, const char *method, const char *preconditioner, const double *x)
{
    Solved solved = problem_solve_with(&c->p, method, preconditioner, "", c->b, DEFAULTS);
    Value *got = vector_to_host(solved.x);

    solved_check(&c->p, &solved, c->b, DEFAULTS);
    for (int32_t i = 0; x && i < c->p.columns; i++) {
        double expected = x[i]; // NOLINT(clang-analyzer-core.uninitialized.Assign): x has one value for each column

        CHECK(cabs(got[i] - expected) < 1e-7, "%s gives x[%d] = %g", method, i, creal(got[i]));
    }
    free(got);
    solved_free(&solved);
}

/* Returns the iterations. The reported residual must be that of the x that comes back, and no worse than at x = 0. */
static int64_t expect_failure(const Case *c, const char *method, const char *preconditioner, SolveOptions options,
                              StopReason reason, const char *words)
{
    Solved solved = problem_solve_with(&c->p, method, preconditioner, "", c->b, options);
    const SolveReport *report = solved.report;
    double residual = problem_residual(&c->p, OPERATION_NONE, c->b, solved.x, 0, NULL);
    int64_t iterations = report->iterations;

    REFUSED(solve_finish(solved.solve, &check_error), STATUS_NOT_SOLVED, words);
    CHECK(report->reason == reason, "%s with %s: %s: %s", method, preconditioner, stop_name(report->reason),
          report->message);
    CHECK(residual <= 1 && fabs(residual - report->relative_residual) < 1e-11, "the residual is %g, and %g is reported",
          residual, report->relative_residual);
    solved_free(&solved);
    return iterations;
}

static void only_the_true_residual_counts(Group *group)
{
    Case c = case_of(group, 2, (double[]){1, 0, 100, 1e10}, (double[]){1, 1}, false);

    expect_solved(&c, "gmres", "jacobi", (double[]){1, -99e-10});
    case_free(&c);
}

static void an_impossible_tolerance_stagnates(Group *group)
{
    Case c = case_from(problem_grid(group, SCALAR_F64, 1000, 1, 0, 0), 1);
    SolveOptions options = {.rtol = 1e-20};

    CHECK(expect_failure(&c, "cg", "ic0", options, STOP_STAGNATED, "Loosen --rtol") < 200, "it went on too long");
    if (group->size == 1)
        CHECK(expect_failure(&c, "auto", "auto", options, STOP_STAGNATED, "Rounding") < 5000, "it went on too long");
    case_free(&c);
}

static void nothing_to_do(Group *group)
{
    Case two = case_of(group, 1, (double[]){2}, (double[]){2}, false);
    Case swap = case_of(group, 2, (double[]){0, 1, 1, 0}, (double[]){0, 0}, false);
    Vector *one = problem_vector(&two.p, 1, 1, (double[]){1}, 0), *junk = problem_vector(&swap.p, 2, 1, NULL, 3);
    Solver *solvers[] = {problem_solver(&two.p, "cg", "jacobi", ""), problem_solver(&swap.p, "gmres", "ilu0", "")};
    Solved solved[] = {solved_begin(&two.p, solvers[0], two.b, one, DEFAULTS),
                       solved_begin(&swap.p, solvers[1], swap.b, junk, DEFAULTS)};

    for (int i = 0; i < 2; i++) {
        solved_wait(&solved[i]);
        CHECK(solved[i].report->converged && solved[i].report->iterations == 0
                  && solved[i].report->relative_residual == 0 && solved[i].report->backward_error == 0,
              "case %d", i);
        CHECK(problem_same_bits(solved[i].x, 0, i == 0 ? one : swap.b, 0), "case %d has the wrong x", i);
        solved_free(&solved[i]);
        solver_destroy(solvers[i]);
    }
    vector_release(one);
    vector_release(junk);
    case_free(&two);
    case_free(&swap);
}

static void zero_pivots_are_named(Group *group)
{
    for (int zeros = 0; zeros < 2; zeros++) {
        Case c = case_of(group, 2, (double[]){0, 1, 1, 0}, (double[]){2, 3}, zeros);

        expect_failure(&c, "gmres", "ilu0", DEFAULTS, STOP_SETUP_FAILED, "zero pivot in row 0");
        expect_solved(&c, "auto", "auto", (double[]){3, 2});
        expect_solved(&c, "minres", "none", (double[]){3, 2});
        case_free(&c);
    }
    Case c = case_of(group, 3, (double[]){1, 1, 0, 1, 1, 1, 0, 1, 1}, (double[]){3, 6, 5}, false);
    Solved whole = problem_solve_with(&c.p, "gmres", "ilu0", "subdomain=whole", c.b, DEFAULTS);

    REFUSED(solve_finish(whole.solve, &check_error), STATUS_NOT_SOLVED, "zero pivot in row 1");
    expect_solved(&c, "auto", "auto", (double[]){1, 2, 3});
    solved_free(&whole);
    case_free(&c);
}

static void a_zero_pivot_on_the_last_rank_has_its_global_row(Group *group)
{
    Problem p = problem_begin(group, SCALAR_F64, 40, 40);

    for (int32_t row = 0; row < 40; row++)
        oracle_push(&p.a, row, row < 38 ? row : 77 - row, 1);
    problem_commit(&p);
    Case c = case_from(p, 1);

    expect_failure(&c, "gmres", "ilu0", DEFAULTS, STOP_SETUP_FAILED, "row 38");
    expect_failure(&c, "gmres", "jacobi", DEFAULTS, STOP_SETUP_FAILED, "row 38");
    case_free(&c);
}

static void the_order_of_entries_does_not_matter(Group *group)
{
    Case c = case_from(problem_grid(group, SCALAR_F64, 20, 1, 1, 0), 1);
    Problem reversed = problem_begin(group, SCALAR_F64, 20, 20);

    for (const Triplet *entry = c.p.a.entries + c.p.a.count; entry-- > c.p.a.entries;)
        oracle_push(&reversed.a, entry->row, entry->column, entry->value);
    reversed.matrix = matrix_from_oracle(group, &reversed.a, SCALAR_F64, NULL);
    Solved first = problem_solve_with(&c.p, "gmres", "ilu0", "", c.b, DEFAULTS);
    Solved second = problem_solve_with(&reversed, "gmres", "ilu0", "", c.b, DEFAULTS);

    CHECK(problem_same_bits(first.x, 0, second.x, 0) && second.report->converged, "the answers differ");
    solved_free(&first);
    solved_free(&second);
    problem_free(&reversed);
    case_free(&c);
}

static void cholesky_shifts_past_a_negative_pivot(Group *group)
{
    Case c = case_of(group, 4, (double[]){3, -2, 0, 2, -2, 3, -2, 0, 0, -2, 3, -2, 2, 0, -2, 3}, NULL, false);
    Solved solved = problem_solve_with(&c.p, "cg", "ic0", "subdomain=whole", c.b, DEFAULTS);

    solved_check(&c.p, &solved, c.b, DEFAULTS);
    CHECK(solved_note(&solved, "shift") > 0 && solved_note(&solved, "shift") < 1, "the shift is %g",
          solved_note(&solved, "shift"));
    solved_free(&solved);
    case_free(&c);
}

static void singular_systems(Group *group)
{
    static const double laplacian[] = {1, -1, -1, 1}, rank_one[] = {1, 2, 3, 6};
    Case consistent = case_of(group, 2, laplacian, (double[]){1, -1}, false);
    Case inconsistent = case_of(group, 2, laplacian, (double[]){1, 0}, false);
    Case unsymmetric = case_of(group, 2, rank_one, (double[]){1, 0}, false);
    Case in_range = case_of(group, 2, rank_one, (double[]){1, 3}, false);

    expect_solved(&consistent, "auto", "auto", (double[]){0.5, -0.5});
    expect_solved(&in_range, "auto", "auto", NULL);
    expect_failure(&inconsistent, "auto", "auto", DEFAULTS, STOP_INCONSISTENT, "inconsistent");
    expect_failure(&inconsistent, "cg", "none", DEFAULTS, STOP_INCONSISTENT, "inconsistent");
    expect_failure(&unsymmetric, "auto", "auto", DEFAULTS, STOP_INCONSISTENT, "singular");
    expect_failure(&unsymmetric, "direct", "auto", DEFAULTS, STOP_SINGULAR, "singular");
    case_free(&consistent);
    case_free(&inconsistent);
    case_free(&unsymmetric);
    case_free(&in_range);
}

/* One velocity between two cells, with only the difference of their pressures determined. */
static void an_enclosed_flow_needs_no_given_null_space(Group *group)
{
    static const double a[] = {2, 1, -1, 1, 0, 0, -1, 0, 0};
    Case balanced = case_of(group, 3, a, (double[]){4, 1, -1}, false);
    Case leaking = case_of(group, 3, a, (double[]){4, 1, 1}, false);

    expect_solved(&balanced, "gmres", "schur", (double[]){1, 1, -1});
    expect_solved(&balanced, "auto", "auto", (double[]){1, 1, -1});
    CHECK(expect_failure(&leaking, "auto", "auto", DEFAULTS, STOP_INCONSISTENT, "inconsistent") < 9, "it went on");
    case_free(&balanced);
    case_free(&leaking);
}

static void unsuitable_choices_are_refused_with_their_reason(Group *group)
{
    Case c = case_of(group, 3, (double[]){2, 0, 1, 0, 2, 1, 1, 1, 0}, (double[]){3, 3, 2}, false);
    Case wind = case_from(problem_grid(group, SCALAR_F64, 5, 4, 9, 0), 1);
    Case indefinite = case_of(group, 2, (double[]){1, 2, 2, 1}, (double[]){1, -1}, false);

    expect_solved(&c, "auto", "auto", (double[]){1, 1, 1});
    expect_solved(&c, "auto", "schur", (double[]){1, 1, 1});
    expect_failure(&c, "gmres", "jacobi", DEFAULTS, STOP_SETUP_FAILED, "the diagonal is zero in row 2");
    expect_failure(&c, "cg", "ic0", DEFAULTS, STOP_SETUP_FAILED, "not positive definite");
    expect_failure(&wind, "cg", "ic0", DEFAULTS, STOP_SETUP_FAILED, "not symmetric");
    expect_failure(&wind, "gmres", "schur", DEFAULTS, STOP_SETUP_FAILED, "no saddle-point system");
    expect_failure(&wind, "cg", "none", (SolveOptions){.max_iterations = 9}, STOP_MAX_ITERATIONS, "not symmetric");
    expect_failure(&indefinite, "cg", "none", DEFAULTS, STOP_INDEFINITE_MATRIX, "minres");
    case_free(&c);
    case_free(&wind);
    case_free(&indefinite);
}

static void empty_matrices(Group *group)
{
    Case none = case_of(group, 0, NULL, NULL, false), zero = case_of(group, 2, (double[4]){0}, NULL, false);

    expect_solved(&none, "auto", "auto", NULL);
    expect_solved(&none, "gmres", "ilu0", NULL);
    expect_failure(&zero, "auto", "auto", DEFAULTS, STOP_INCONSISTENT, "singular");
    expect_failure(&zero, "direct", "auto", DEFAULTS, STOP_INCONSISTENT, "singular");
    case_free(&none);
    case_free(&zero);
}

static void extreme_scales_and_signs(Group *group)
{
    static const double factors[] = {-1, 1e-120, 1e120};

    for (size_t i = 0; i < COUNT_OF(factors); i++) {
        Case c = case_from(problem_grid(group, SCALAR_F64, 5, 4, 0, 0), 1);

        for (int64_t entry = 0; entry < c.p.a.count; entry++)
            c.p.a.entries[entry].value *= factors[i];
        problem_commit(&c.p);
        vector_axpby(c.b, (Number){pow(fabs(factors[i]), 1.5), 0}, c.b, (Number){0, 0});
        expect_solved(&c, "cg", "ic0", NULL);
        expect_solved(&c, "gmres", "none", NULL);
        case_free(&c);
    }
}

/* The third column meets p'Ap = 0 at once. */
static void no_column_spoils_another(Group *group)
{
    static const double a[] = {1, 0, 0, 0, 2, 0, 0, 0, -1}, b[] = {0, 0, 0, 1, 1, 0, 1, 0, 1};
    Problem p = problem_dense(group, 3, 3, a, false);
    Vector *all = problem_vector(&p, 3, 3, b, 0), *ordinary = problem_vector(&p, 3, 1, b + 3, 0);
    Solver *solver = problem_solver(&p, "cg", "none", "");
    Solved before = problem_solve(&p, solver, ordinary, DEFAULTS), three = problem_solve(&p, solver, all, DEFAULTS);
    Solved after = problem_solve(&p, solver, ordinary, DEFAULTS);
    const ColumnReport *columns = three.report->columns;

    CHECK(columns[0].reason == STOP_CONVERGED && columns[0].iterations == 0, "the zero column");
    CHECK(columns[1].reason == STOP_CONVERGED && columns[1].iterations == 2, "the ordinary column");
    CHECK(columns[2].reason == STOP_INDEFINITE_MATRIX && three.report->reason == columns[2].reason, "the third column");
    REFUSED(solve_finish(three.solve, &check_error), STATUS_NOT_SOLVED, "column 2");
    CHECK(problem_same_bits(before.x, 0, three.x, 1), "its batch mates changed a column");
    CHECK(problem_same_bits(before.x, 0, after.x, 0), "a breakdown changed the next solve");
    solved_free(&before);
    solved_free(&three);
    solved_free(&after);
    solver_destroy(solver);
    vector_release(all);
    vector_release(ordinary);
    problem_free(&p);
}

static void a_large_row_hides_no_other(Group *group)
{
    Case c = case_of(group, 2, (double[]){1, 0, 0, 1e-12}, (double[]){1, 1e-12}, false);
    Solved hidden = problem_solve_with(&c.p, "cg", "none", "stop=residual", c.b, DEFAULTS);
    Solved exact = problem_solve_with(&c.p, "cg", "none", "", c.b, DEFAULTS);
    Value *x = vector_to_host(exact.x);

    CHECK(hidden.report->converged && hidden.report->backward_error > 0.99, "the backward error is %g",
          hidden.report->backward_error);
    CHECK(cabs(x[0] - 1) + cabs(x[1] - 1) < 1e-8 && !*exact.report->warning, "x is (%g, %g)", creal(x[0]), creal(x[1]));
    free(x);
    solved_free(&hidden);
    solved_free(&exact);
    case_free(&c);
}

static void bad_options_are_refused(Group *group)
{
    static const struct {
        SolverOptions options;
        const char *words;
    } cases[] = {
        {{.method = "sor"}, "choose one of auto, cg"},
        {{.preconditioner = "ilu"}, "no preconditioner 'ilu'"},
        {{"cg", .preconditioner = "ilut"}, "symmetric preconditioner"},
        {{"direct", .preconditioner = "jacobi"}, "takes no preconditioner"},
        {{.parameters = "restart=9,restrat=9"}, "no solver parameter 'restrat'"},
        {{.parameters = "restart=2.5"}, "whole number from 1 to 1000"},
        {{.parameters = "drop=nan"}, "number from 0 to 1"},
        {{.parameters = "ordering=amd"}, "natural|rcm|multicolor"},
        {{.parameters = "restart"}, "key=value"},
        {{.block_size = -1}, "block size"},
    };
    Solver *solver = NULL;

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        REFUSED(solver_create(group, &cases[i].options, &solver, &check_error), STATUS_INVALID, cases[i].words);
    REFUSED(solve_check_options(&(SolveOptions){.rtol = NAN}, &check_error), STATUS_INVALID, "rtol");
    REFUSED(solve_check_options(&(SolveOptions){.atol = -1}, &check_error), STATUS_INVALID, "atol");
    REFUSED(solve_check_options(&(SolveOptions){.max_iterations = -1}, &check_error), STATUS_INVALID, "iteration");
}

static void expect_refusal(const Problem *p, SolverOptions options, const Vector *b, Status status, const char *words)
{
    Vector *x = problem_vector(p, p->columns, 1, NULL, 4);
    Solver *solver = NULL;
    Solve *solve = NULL;

    MUST(solver_create(p->group, &options, &solver, &check_error));
    Status got = solve_begin(solver, p->matrix, b, x, &DEFAULTS, &solve, &check_error);

    while (got == STATUS_OK && !solve_done(solve))
        got = solve_advance(solve, 1, &check_error);
    REFUSED(got, status, words);
    solve_destroy(solve);
    solver_destroy(solver);
    vector_release(x);
}

static void bad_operands_are_refused(Group *group)
{
    Case c = case_from(problem_grid(group, SCALAR_F64, 3, 3, 0, 0), 1);
    Problem tall = problem_dense(group, 9, 1, (double[9]){1}, false);
    Vector *short_b = problem_vector(&c.p, 8, 1, NULL, 5), *pair = problem_vector(&c.p, 9, 2, NULL, 6);

    expect_refusal(&c.p, (SolverOptions){0}, short_b, STATUS_INVALID, "has 8 rows, and the matrix needs 9");
    expect_refusal(&c.p, (SolverOptions){0}, pair, STATUS_INVALID, "2 columns");
    expect_refusal(&c.p, (SolverOptions){.near_null = short_b}, c.b, STATUS_INVALID, "near-null vectors has 8 rows");
    expect_refusal(&c.p, (SolverOptions){.null_space = pair}, c.b, STATUS_INVALID, "null space is not in it");
    expect_refusal(&c.p, (SolverOptions){.block_size = 2}, c.b, STATUS_INVALID, "does not divide");
    expect_refusal(&c.p, (SolverOptions){"direct", .parameters = "lu_max_rows=8"}, c.b, STATUS_LIMIT,
                   "limit of 8 rows");
    expect_refusal(&tall, (SolverOptions){.method = "cg"}, c.b, STATUS_INVALID, "9 x 1");
    vector_fill(c.b, (Number){INFINITY, 0});
    expect_refusal(&c.p, (SolverOptions){0}, c.b, STATUS_INVALID, "right-hand side");
    vector_release(short_b);
    vector_release(pair);
    problem_free(&tall);
    case_free(&c);
}

static void a_broken_helper_is_survived(Group *group)
{
    Case c = case_of(group, 2, (double[]){0, 1, 1, 0}, (double[]){2, 3}, false);

    setenv("SPARSED_LU_HELPER", "/bin/false", 1);
    expect_refusal(&c.p, (SolverOptions){.method = "direct", .preconditioner = "superlu"}, c.b, STATUS_NO_MEMORY,
                   "ended early");
    unsetenv("SPARSED_LU_HELPER");

    Solved solved = problem_solve_with(&c.p, "direct", "superlu", "", c.b, DEFAULTS);

    solved_check(&c.p, &solved, c.b, DEFAULTS);
    solved_free(&solved);
    case_free(&c);
}

static Diagnosis diagnosis_of(Problem p)
{
    Diagnosis diagnosis;

    MUST(solver_diagnose(p.matrix, &diagnosis, &check_error));
    problem_free(&p);
    return diagnosis;
}

static void diagnoses(Group *group)
{
    Problem bent = problem_grid(group, SCALAR_F64, 20, 20, 0, 0);
    Diagnosis d = diagnosis_of(problem_grid(group, SCALAR_C64, 9, 9, 0, 0.5));

    CHECK(d.hermitian && !d.symmetric && d.dominant_rows == 81 && strcmp(d.method, "direct") == 0, "%s", d.summary);
    bent.a.entries[2].value *= 1 + 1e-8;
    problem_commit(&bent);
    d = diagnosis_of(bent);
    CHECK(!d.symmetric && d.asymmetry < 1e-8 && strstr(d.summary, "Nearly symmetric"), "%s", d.summary);
    d = diagnosis_of(problem_dense(group, 3, 3, (double[]){0, 3, 0, -4, 0, 0, 12, 0, 0}, true));
    CHECK(d.structural_rank == 2 && d.zero_diagonals == 3 && d.empty_rows == 0, "%s", d.summary);
    CHECK(fabs(d.frobenius_norm - 13) < 1e-13 && d.largest_row == 12 && fabs(d.smallest_row - 3) < 1e-14, "the norms");
}

static void a_network_is_told_from_a_mesh(Group *group)
{
    Diagnosis d = diagnosis_of(problem_workload(group, "rmat:15"));

    CHECK(d.network && strcmp(d.preconditioner, "jacobi") == 0, "%s", d.summary);
    d = diagnosis_of(problem_workload(group, "scrambled:40"));
    CHECK(!d.network && strcmp(d.preconditioner, "amg") == 0, "%s", d.summary);
}

const TestCase test_cases[] = {
    CASE(only_the_true_residual_counts),
    CASE(an_impossible_tolerance_stagnates),
    CASE(nothing_to_do),
    CASE(zero_pivots_are_named),
    CASE(a_zero_pivot_on_the_last_rank_has_its_global_row),
    CASE(the_order_of_entries_does_not_matter),
    CASE(cholesky_shifts_past_a_negative_pivot),
    CASE(singular_systems),
    CASE(an_enclosed_flow_needs_no_given_null_space),
    CASE(unsuitable_choices_are_refused_with_their_reason),
    CASE(empty_matrices),
    CASE(extreme_scales_and_signs),
    CASE(no_column_spoils_another),
    CASE(a_large_row_hides_no_other),
    CASE(bad_options_are_refused),
    CASE(bad_operands_are_refused),
    CASE(a_broken_helper_is_survived),
    CASE(diagnoses),
    CASE(a_network_is_told_from_a_mesh),
    {0},
};
