/* Solvers within solvers: the tree of parameters, and what `schwarz` and `schur` do with its branches. */
#include <string.h>

#include "dist/precond/compose/nesting.h"
#include "tests/dist/beam.h"

static const SolveOptions TO_A_RESIDUAL = {.rtol = 1e-8};

typedef struct {
    const char *method, *preconditioner, *parameters;
} Nest;

/* Solves for a known x, and compares with it. */
static int64_t iterations_of(const Problem *p, Nest nest, SolveOptions options)
{
    Vector *known = problem_vector(p, p->rows, 2, NULL, 1), *b = problem_vector(p, p->rows, 2, NULL, 2);
    double errors[2], sizes[2];

    MUST(matrix_multiply(p->matrix, options.operation, (Number){1, 0}, known, (Number){0, 0}, b, &check_error));

    Solved solved = problem_solve_with(p, nest.method, nest.preconditioner, nest.parameters, b, options);
    int64_t iterations = solved.report->iterations;

    solved_check(p, &solved, b, options);
    vector_norm(known, sizes);
    vector_axpby(known, (Number){-1, 0}, solved.x, (Number){1, 0});
    vector_norm(known, errors);
    for (int c = 0; c < 2; c++)
        CHECK(errors[c] < (scalar_is_single(p->type) ? 1e-3 : 1e-4) * sizes[c], "%s leaves an error of %g",
              nest.parameters, errors[c] / sizes[c]);
    solved_free(&solved);
    vector_release(known);
    vector_release(b);
    return iterations;
}

static const Parameter *any_number(const char *key, bool in_branch)
{
    static const Parameter row = {.maximum = 100};

    (void)key, (void)in_branch;
    return &row;
}

static void branches_inherit_what_they_do_not_set(Group *group)
{
    ParameterTree tree;

    (void)group;
    MUST(parameters_parse("a=1,b=2 split=7,split.1.a=3,split.c=4,split.1.a=5", any_number, &tree, &check_error));
    MUST(parameters_add_defaults(&tree, "a=8,d=9", &check_error));

    Parameters top = parameters_top(&tree), split = parameters_branch(top, "split");
    Parameters first = parameters_branch(split, "1"), second = parameters_branch(split, "2");

    CHECK(parameter_number(top, "a", 0) == 1 && parameter_number(top, "d", 0) == 9, "a default overrides the user");
    CHECK(parameter_number(top, "split", 0) == 7 && !parameter_given(top, "c"), "a branch leaks upwards");
    CHECK(parameter_number(first, "a", 0) == 5 && parameter_number(first, "b", 0) == 2, "the nearest key must count");
    CHECK(parameter_number(second, "a", 0) == 1 && parameter_number(second, "c", 0) == 4, "a sibling leaks");
    CHECK(!parameter_own(second, "c") && !parameter_own(parameters_branch(second, "1"), "a"), "a missing branch owns");
}

static void schwarz_takes_any_inner_solver(Group *group)
{
    static const Nest nests[] = {
        {"cg", "schwarz", "sub.pc=amg,sub.amg_coarsest=4"},
        {"cg", "schwarz", "sub.pc=lu"},
        {"minres", "schwarz", "sub.pc=chebyshev,overlap=0"},
        {"bicg", "schwarz", "sub.pc=ilut,overlap=2"},
        {"bicg", "schwarz", "sub.pc=amg"},
        {"gmres", "schwarz", "sub.pc=schwarz,sub.sub.pc=jacobi"},
        {"auto", "schwarz", "sub.method=cg"},
        {"fgmres", "schwarz", "sub.method=minres,sub.pc=jacobi,subdomain=whole"},
        {"fgmres", "schwarz", "sub.method=bicgstab,sub.max_iterations=2"},
        {"fgmres", "schwarz", "sub.method=lsqr,sub.pc=ilu0"},
        {"fgmres", "schwarz", "sub.method=fgmres,sub.max_iterations=3,sub.pc=schwarz,sub.sub.method=gmres"},
    };

    for (size_t i = 0; i < 2 * COUNT_OF(nests); i++) {
        Problem p = problem_grid(group, (ScalarType)((i + i / 2) % SCALAR_TYPE_COUNT), 7, 5, 0, 0);

        iterations_of(&p, nests[i / 2], (SolveOptions){.operation = (Operation)(i % 3)});
        problem_free(&p);
    }
}

static void inner_solvers_act_as_theory_says(Group *group)
{
    Problem p = problem_grid(group, SCALAR_F64, 12, 11, 1.5, 0);
    int64_t usual = iterations_of(&p, (Nest){"gmres", "schwarz", ""}, TO_A_RESIDUAL);
    int64_t exact = iterations_of(&p, (Nest){"gmres", "schwarz", "sub.pc=lu"}, TO_A_RESIDUAL);
    const char *converged = "sub.method=gmres,sub.rtol=1e-13,sub.max_iterations=60";

    CHECK(exact < usual, "LU on the subdomains takes %d iterations, and ILU(0) %d", (int)exact, (int)usual);
    CHECK(iterations_of(&p, (Nest){"gmres", "schwarz", "sub.pc=ilu0"}, TO_A_RESIDUAL) == usual,
          "ilu0 on the pieces differs from the default");
    CHECK(iterations_of(&p, (Nest){"fgmres", "schwarz", converged}, TO_A_RESIDUAL) == exact,
          "a converged inner solve differs from LU");
    CHECK(iterations_of(&p, (Nest){"fgmres", "schwarz", "sub.method=gmres,sub.max_iterations=1"}, TO_A_RESIDUAL)
              > exact,
          "the inner limit is ignored");
    CHECK(iterations_of(&p, (Nest){"fgmres", "schwarz", "sub.method=gmres,sub.rtol=0.9"}, TO_A_RESIDUAL) > exact,
          "the inner tolerance is ignored");
    CHECK(iterations_of(&p, (Nest){"gmres", "schwarz", "sub.pc=lu,overlap=16"}, TO_A_RESIDUAL) == 1,
          "subdomains that cover the matrix must solve at once");
    problem_free(&p);
}

static int64_t iterations_on_beam(const Problem *p, const Vector *coordinates)
{
    SolverOptions options = {"cg", "schwarz", "sub.pc=amg,sub.amg_coarsest=30", 3, .coordinates = coordinates};
    Solver *solver = NULL;

    MUST(solver_create(p->group, &options, &solver, &check_error));

    Vector *b = problem_vector(p, p->rows, 1, NULL, 1);
    Solved solved = problem_solve(p, solver, b, (SolveOptions){.rtol = 1e-3});
    int64_t iterations = solved.report->iterations;

    solved_check(p, &solved, b, (SolveOptions){.rtol = 1e-3});
    solved_free(&solved);
    solver_destroy(solver);
    vector_release(b);
    return iterations;
}

static void coordinates_reach_the_subdomains(Group *group)
{
    Problem p = beam_problem(group);
    Vector *geometry = beam_geometry(&p), coordinates = vector_columns(geometry, 0, 3);
    int64_t with = iterations_on_beam(&p, &coordinates), without = iterations_on_beam(&p, NULL);

    CHECK(with < without, "%d iterations with coordinates, and %d without", (int)with, (int)without);
    vector_release(geometry);
    problem_free(&p);
}

static void schur_takes_inner_solvers(Group *group)
{
    Problem p = problem_workload(group, "saddle:4");
    int64_t weak = iterations_of(&p, (Nest){"gmres", "schur", "primal.pc=jacobi,restart=300"}, TO_A_RESIDUAL);
    int64_t exact = iterations_of(&p, (Nest){"gmres", "schur", "primal.pc=lu,restart=300"}, TO_A_RESIDUAL);

    CHECK(exact < weak, "LU for the primal block takes %d iterations, and Jacobi %d", (int)exact, (int)weak);
    iterations_of(&p, (Nest){"auto", "schur", "primal.method=cg,primal.pc=schwarz,primal.sub.pc=ic0"}, TO_A_RESIDUAL);
    iterations_of(&p, (Nest){"fgmres", "schur", "schur=commutator,constraints.method=cg,constraints.pc=jacobi"},
                  TO_A_RESIDUAL);
    problem_free(&p);
}

static void expect_setup_failure(const Problem *p, const char *parameters, const char *words)
{
    Vector *b = problem_vector(p, p->rows, 1, NULL, 1);
    Solved solved = problem_solve_with(p, "fgmres", "schwarz", parameters, b, TO_A_RESIDUAL);

    CHECK(solved.report->reason == STOP_SETUP_FAILED && strstr(solved.report->message, words), "%s: %s", parameters,
          solved.report->message);
    solved_free(&solved);
    vector_release(b);
}

static void an_inner_failure_reaches_every_rank(Group *group)
{
    Problem p = problem_grid(group, SCALAR_F64, 7, 5, 1.5, 0);

    expect_setup_failure(&p, "sub.method=cg", "the inner method cg needs a symmetric");
    for (Triplet *entry = p.a.entries; entry < p.a.entries + p.a.count; entry++)
        entry->value = entry->row == 24 && entry->column == 24 ? 0 : entry->value;
    problem_commit(&p);
    expect_setup_failure(&p, "sub.pc=jacobi", "the diagonal is zero in row 24 ");
    problem_free(&p);
}

static void wrong_trees_are_refused(Group *group)
{
    static const struct {
        Nest nest;
        Status status;
        const char *words;
    } cases[] = {
        {{"cg", "schwarz", "sub.method=cg"}, STATUS_INVALID, "cg needs a linear preconditioner"},
        {{"gmres", "schur", "primal.pc=schwarz,primal.sub.method=cg"}, STATUS_INVALID, "try --method fgmres"},
        {{"", "schwarz", "sub.method=cg,sub.pc=schwarz,sub.sub.method=cg"}, STATUS_INVALID, "try sub.method=fgmres"},
        {{"cg", "schwarz", "sub.pc=ilut"}, STATUS_INVALID, "symmetric preconditioner, which ilut is not"},
        {{"", "amg", "sub.pc=lu"}, STATUS_INVALID, "amg has no inner solver 'sub'"},
        {{"", "schur", "sub.pc=lu"}, STATUS_INVALID, "it has primal|constraints"},
        {{"", "", "sub.pc=lu"}, STATUS_INVALID, "--pc schwarz"},
        {{"", "schwarz", "sub.sub.pc=lu"}, STATUS_INVALID, "sub.pc=schwarz"},
        {{"", "schwarz", "sub.pc=magic"}, STATUS_INVALID, "no preconditioner 'magic'"},
        {{"", "schwarz", "sub.method=magic"}, STATUS_INVALID, "no method 'magic'"},
        {{"", "schwarz", "sub.method=direct"}, STATUS_INVALID, "sub.pc=lu"},
        {{"", "schwarz", "sub.rtol=0.1"}, STATUS_INVALID, "give sub.method too"},
        {{"", "schwarz", "sub.level=-1"}, STATUS_INVALID, "parameter sub.level is '-1'"},
        {{"", "schwarz", "pc=lu"}, STATUS_INVALID, "no solver parameter 'pc'"},
        {{"", "schwarz", "sub..pc=lu"}, STATUS_INVALID, "no solver parameter 'sub..pc'"},
        {{"", "schwarz", "sub.=lu"}, STATUS_INVALID, "no solver parameter 'sub.'"},
        {{"", "schwarz", "sub.sub.sub.sub.sub.pc=lu"}, STATUS_LIMIT, "nests 5 inner solvers"},
        {{"", "schwarz", "sub.method=fgmres,sub.max_iterations=40,sub.pc=schwarz,sub.sub.method=cg"},
         STATUS_LIMIT,
         "1600 iterations"},
    };
    char many[PARAMETERS_LENGTH_LIMIT] = "";

    (void)group;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const Nest *nest = &cases[i].nest;
        SolverOptions options = {nest->method, nest->preconditioner, .parameters = nest->parameters};

        REFUSED(solver_check_options(&options, &check_error), cases[i].status, cases[i].words);
    }
    for (int i = 0; i < 40; i++)
        snprintf(many + strlen(many), sizeof many - strlen(many), "%d.a.b.level=1,", i);
    REFUSED(solver_check_options(&(SolverOptions){.parameters = many}, &check_error), STATUS_LIMIT, "more than 128");
}

static const Parameter *inner_row(const char *key, bool in_branch)
{
    (void)in_branch;
    return parameter_find(inner_parameters, key);
}

static void an_inner_solve_allocates_nothing(Group *group)
{
    Problem p = problem_grid(group, SCALAR_F64, 7, 5, 0, 0);
    Vector *r = problem_vector(&p, p.rows, 3, NULL, 1), *z = problem_vector(&p, p.rows, 3, NULL, 2);
    Preconditioner inner = {0};
    ParameterTree tree;
    Diagnosis diagnosis;

    MUST(parameters_parse("method=fgmres,rtol=1e-9,pc=schwarz,sub.method=cg,sub.pc=amg", inner_row, &tree,
                          &check_error));
    MUST(diagnose(p.matrix, &diagnosis, &check_error));
    inner_prepare(&inner,
                  (PrecondInput){.group = group,
                                 .matrix = p.matrix,
                                 .diagnosis = &diagnosis,
                                 .parameters = parameters_top(&tree),
                                 .block_size = 1},
                  NULL);
    for (Stage stage = STAGE_MORE; stage != STAGE_DONE;)
        MUST(precond_advance(&inner, &stage, &check_error));
    MUST(precond_reserve(&inner, 3, &check_error));
    allocation_fault_arm(1, true);
    precond_apply(&inner, r, z);
    CHECK(!allocation_fault_fired(), "an application has allocated memory");
    allocation_fault_arm(0, false);
    for (int32_t c = 0; c < 3; c++)
        CHECK(problem_residual(&p, OPERATION_NONE, r, z, c, NULL) < 2e-9, "column %d is not solved", c);
    precond_destroy(&inner);
    vector_release(r);
    vector_release(z);
    problem_free(&p);
}

const TestCase test_cases[] = {
    CASE(branches_inherit_what_they_do_not_set),
    CASE(schwarz_takes_any_inner_solver),
    CASE(inner_solvers_act_as_theory_says),
    CASE(coordinates_reach_the_subdomains),
    CASE(schur_takes_inner_solvers),
    CASE(an_inner_failure_reaches_every_rank),
    CASE(wrong_trees_are_refused),
    CASE(an_inner_solve_allocates_nothing),
    {0},
};
