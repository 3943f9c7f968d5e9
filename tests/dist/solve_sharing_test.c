/* What a shared daemon needs from solves: reuse, batching, turns, stopping, eviction, and failing cleanly. */
#include <math.h>
#include <string.h>

#include "dist/ops/metis/divide.h"
#include "tests/dist/problem.h"

static const SolveOptions DEFAULTS = {0};

static void change_values(Problem *p)
{
    for (Triplet *entry = p->a.entries; entry < p->a.entries + p->a.count; entry++)
        entry->value *= entry->row == entry->column ? 1 + (double)(entry->row % 5) / 4 : 0.9;
    problem_commit(p);
}

static Solved expect_reuse(const Problem *p, Solver *solver, const Vector *b, SolveOptions options, Reuse reuse)
{
    Solved solved = problem_solve(p, solver, b, options);

    solved_check(p, &solved, b, options);
    CHECK(solved.report->reused == reuse, "%s reused %s, not %s", solved.report->preconditioner,
          reuse_name(solved.report->reused), reuse_name(reuse));
    return solved;
}

static void check_reuse(Group *group, const char *method, const char *preconditioner, const char *parameters)
{
    Problem p = problem_grid(group, SCALAR_C128, 6, 5, 0, 0);
    Vector *b = problem_vector(&p, p.rows, 1, NULL, 1);
    Solver *solver = problem_solver(&p, method, preconditioner, parameters);
    Solved solved[6];

    solved[0] = expect_reuse(&p, solver, b, DEFAULTS, REUSE_NOTHING);
    solved[1] = expect_reuse(&p, solver, b, (SolveOptions){.rtol = 1e-3}, REUSE_ALL);
    change_values(&p);
    solved[2] = expect_reuse(&p, solver, b, (SolveOptions){.keep_preconditioner = true}, REUSE_PRECONDITIONER);
    solved[3] = expect_reuse(&p, solver, b, DEFAULTS, REUSE_PATTERN);
    CHECK(solver_memory(solver) > 0 && solver_evict(solver) > 0 && solver_memory(solver) == 0, "nothing was evicted");
    solved[4] = expect_reuse(&p, solver, b, DEFAULTS, REUSE_NOTHING);
    CHECK(problem_same_bits(solved[3].x, 0, solved[4].x, 0)
              && solved[3].report->iterations == solved[4].report->iterations,
          "%s differs when it is refreshed", preconditioner);
    problem_free(&p);
    p = problem_grid(group, SCALAR_C128, 5, 6, 0, 0);
    solved[5] = expect_reuse(&p, solver, b, (SolveOptions){.keep_preconditioner = true}, REUSE_NOTHING);
    solver_destroy(solver);
    for (size_t i = 0; i < COUNT_OF(solved); i++)
        solved_free(&solved[i]);
    vector_release(b);
    problem_free(&p);
}

static void set_ups_are_reused(Group *group)
{
    check_reuse(group, "auto", "auto", "");
    check_reuse(group, "cg", "ic0", "triangular_sweeps=2");
    check_reuse(group, "bicg", "ilu0", "");
    check_reuse(group, "bicg", "iluk", "overlap=1,ordering=rcm,triangular=host");
    check_reuse(group, "gmres", "ilut", "drop=0.02");
    check_reuse(group, "gmres", "lu", "");
    check_reuse(group, "cg", "schwarz", "sub.pc=chebyshev");
    check_reuse(group, "fgmres", "schwarz", "sub.method=bicg,sub.pc=ilu0,sub.max_iterations=2");
}

static void a_set_up_can_be_made_ahead(Group *group)
{
    Problem p = problem_grid(group, SCALAR_F64, 6, 5, 1, 0);
    Vector *b = problem_vector(&p, p.rows, 1, NULL, 1);
    Solver *solver = problem_solver(&p, NULL, NULL, NULL);
    Solved ahead = {0};

    MUST(solve_begin(solver, p.matrix, NULL, NULL, &DEFAULTS, &ahead.solve, &check_error));
    solved_wait(&ahead);
    MUST(solve_finish(ahead.solve, &check_error));
    Solved solved = expect_reuse(&p, solver, b, DEFAULTS, REUSE_ALL);

    CHECK(solver_matches(solver, &(SolverOptions){"auto", "", .block_size = 1})
              && !solver_matches(solver, &(SolverOptions){.parameters = "direct=off"}),
          "matching is wrong");
    solved_free(&ahead);
    solved_free(&solved);
    solver_destroy(solver);
    vector_release(b);
    problem_free(&p);
}

static void auto_escalates_and_remembers(Group *group)
{
    Problem p = problem_grid(group, SCALAR_F64, 40, 35, 0, -2.5);
    Vector *b = problem_vector(&p, p.rows, 1, NULL, 1);
    Solver *solver = problem_solver(&p, NULL, NULL, "direct=off");
    Solved first = problem_solve(&p, solver, b, DEFAULTS), second = expect_reuse(&p, solver, b, DEFAULTS, REUSE_ALL);

    solved_check(&p, &first, b, DEFAULTS);
    CHECK(first.report->attempt_count > 1 && strstr(first.report->attempts[0].message, "definite"), "%d attempts: %s",
          first.report->attempt_count, first.report->attempts[0].message);
    CHECK(second.report->attempt_count == 1 && problem_same_bits(first.x, 0, second.x, 0), "it did not remember");
    solved_free(&first);
    solved_free(&second);
    solver_destroy(solver);
    vector_release(b);
    problem_free(&p);
}

static void take_turns(Solved *solved, int turns)
{
    for (int turn = 0; turn < turns && !solve_done(solved->solve); turn++)
        MUST(solve_advance(solved->solve, 0, &check_error));
}

static void check_same_column(const Solved *alone, int32_t column, const Solved *batched, int32_t batched_column)
{
    const ColumnReport *a = &alone->report->columns[column], *b = &batched->report->columns[batched_column];

    CHECK(problem_same_bits(alone->x, column, batched->x, batched_column) && a->iterations == b->iterations
              && a->history_count == b->history_count && a->residual == b->residual,
          "%s: column %d depends on its batch", alone->report->method, batched_column);
}

/* Solves join at odd moments, with other tolerances, and one leaves halfway. The last has more columns than seats. */
static void check_batching(Group *group, const char *method, const char *preconditioner, const char *parameters)
{
    static const SolveOptions options[] = {{.rtol = 1e-12}, {.rtol = 1e-3}, {.rtol = 1e-9}, {.rtol = 1e-2}};
    Problem p = problem_grid(group, SCALAR_F64, 7, 5, 0, 0);
    Solver *solver = problem_solver(&p, method, preconditioner, parameters);
    Vector *b[4];
    Solved together[4];

    for (int i = 0; i < 4; i++) {
        b[i] = problem_vector(&p, p.rows, i == 3 ? 18 : 1 + i % 2, NULL, (uint64_t)i);
        together[i] = solved_begin(&p, solver, b[i], NULL, options[i]);
        while (solve_report(together[i].solve)->iterations < 1)
            take_turns(&together[i], 1);
    }
    solved_free(&together[2]);
    for (int i = 0; i < 4; i += 1 + i % 2) {
        Vector last = vector_columns(b[i], b[i]->columns - 1, 1);
        Solved alone = problem_solve_with(&p, method, preconditioner, parameters, &last, options[i]);

        solved_wait(&together[i]);
        check_same_column(&alone, 0, &together[i], b[i]->columns - 1);
        CHECK(together[i].report->converged && together[i].report->batch_width > b[0]->columns, "it ran alone");
        solved_free(&alone);
        solved_free(&together[i]);
    }
    for (int i = 0; i < 4; i++)
        vector_release(b[i]);
    solver_destroy(solver);
    problem_free(&p);
}

static void columns_do_not_depend_on_their_batch(Group *group)
{
    check_batching(group, "cg", "jacobi", "");
    check_batching(group, "minres", "ic0", "triangular_sweeps=1");
    check_batching(group, "gmres", "schwarz", "restart=3");
    check_batching(group, "fgmres", "jacobi", "restart=11");
    check_batching(group, "bicgstab", "none", "");
    check_batching(group, "fgmres", "schwarz", "sub.method=gmres,sub.pc=jacobi,sub.rtol=0.3");
}

static void a_solve_keeps_the_values_it_began_with(Group *group)
{
    Problem p = problem_grid(group, SCALAR_F64, 7, 5, 0, 0), old = problem_grid(group, SCALAR_F64, 7, 5, 0, 0);
    Vector *b = problem_vector(&p, p.rows, 1, NULL, 1);
    Solver *solver = problem_solver(&p, "cg", "ic0", "");
    Solved early = solved_begin(&p, solver, b, NULL, DEFAULTS);

    take_turns(&early, 8);
    change_values(&p);
    CHECK(solver_evict(solver) == 0, "a set-up in use was evicted");
    Solved late = expect_reuse(&p, solver, b, DEFAULTS, REUSE_NOTHING);

    solver_destroy(solver);
    solved_wait(&early);
    solved_check(&old, &early, b, DEFAULTS);
    solved_free(&early);
    solved_free(&late);
    vector_release(b);
    problem_free(&p);
    problem_free(&old);
}

static void check_stopping(const Problem *p, const char *method, const char *preconditioner, const Vector *b)
{
    for (int turns = 0; turns < 11; turns++) {
        Solver *solver = problem_solver(p, method, preconditioner, "");
        Solved solved = solved_begin(p, solver, b, NULL, (SolveOptions){.rtol = 1e-30});

        take_turns(&solved, turns);
        const SolveReport *report = solve_report(solved.solve);
        double live = report->relative_residual;
        bool running = !solve_done(solved.solve);

        solve_stop(solved.solve, turns % 2 ? STOP_DEADLINE : STOP_CANCELLED);
        if (running)
            REFUSED(solve_finish(solved.solve, &check_error), turns % 2 ? STATUS_DEADLINE : STATUS_CANCELLED,
                    "iterations");
        double residual = problem_residual(p, OPERATION_NONE, b, solved.x, 0, NULL);

        CHECK(solve_done(solved.solve) && report->iterations <= turns, "a turn of no length did several iterations");
        CHECK(fabs(residual - fmin(live, 1)) < 1e-10 && fabs(residual - report->relative_residual) < 1e-12,
              "%s after %d turns: x has the residual %g, and %g was shown", method, turns, residual, live);
        solved_free(&solved);
        solver_destroy(solver);
    }
}

static void a_stopped_solve_gives_its_iterate(Group *group)
{
    Problem p = problem_grid(group, SCALAR_F64, 7, 5, 0, 0);
    Vector *b = problem_vector(&p, p.rows, 1, NULL, 1);

    check_stopping(&p, "cg", "jacobi", b);
    check_stopping(&p, "minres", "jacobi", b);
    check_stopping(&p, "gmres", "ilu0", b);
    check_stopping(&p, "direct", "auto", b);
    vector_release(b);
    problem_free(&p);
}

static void a_long_history_is_thinned(Group *group)
{
    Problem p = problem_grid(group, SCALAR_F64, 60, 1, 0, 0);
    Vector *b = problem_vector(&p, p.rows, 1, NULL, 1);
    Solved solved = problem_solve_with(&p, "gmres", "none", "restart=2", b, (SolveOptions){.max_iterations = 601});
    const ColumnReport *column = solved.report->columns;
    const HistoryPoint *last = column->history + column->history_count - 1;

    CHECK(column->reason == STOP_MAX_ITERATIONS && column->history_count == 302, "%d points", column->history_count);
    CHECK(column->history[0].relative_residual == 1 && last->iteration == 601
              && last->relative_residual == column->relative_residual,
          "the ends are wrong");
    for (const HistoryPoint *point = column->history; point < last; point++)
        CHECK(point[1].relative_residual < point->relative_residual, "GMRES's residual rose");
    solved_free(&solved);
    vector_release(b);
    problem_free(&p);
}

static void partitioning_is_invisible(Group *group)
{
    Problem p = problem_workload(group, "scrambled:6");
    Vector *b = problem_vector(&p, p.rows, 2, NULL, 1), *guess = problem_vector(&p, p.rows, 2, NULL, 2);
    Solver *solver = problem_solver(&p, "gmres", "ilu0", "");
    SolveOptions options = {.operation = OPERATION_TRANSPOSE};
    Matrix *plain = p.matrix;

    MUST(matrix_partition(plain, &p.matrix, &check_error));
    Solved solved = solved_begin(&p, solver, b, guess, options);

    solved_wait(&solved);
    solved_check(&p, &solved, b, options);
    solved_free(&solved);
    solver_destroy(solver);
    matrix_release(plain);
    vector_release(b);
    vector_release(guess);
    problem_free(&p);
}

static Status solve_once(const Problem *p, Solver *solver, const Vector *b, Vector *x)
{
    Solve *solve = NULL;
    Status status = solve_begin(solver, p->matrix, b, x, &(SolveOptions){.max_iterations = 2}, &solve, &check_error);

    while (status == STATUS_OK && !solve_done(solve))
        status = solve_advance(solve, 1, &check_error);
    solve_destroy(solve);
    return status;
}

/* The harness fails the case if any path leaks, and a rank that left a collective call early would hang it. */
static void sweep_allocations(const Problem *p, const char *method, const char *preconditioner, const char *parameters)
{
    Group *group = p->group;
    Vector *b = problem_vector(p, p->rows, 1, NULL, 1), *x = problem_vector(p, p->rows, 1, NULL, 2);
    Solver *solver = problem_solver(p, method, preconditioner, parameters);
    int64_t fired = 1, stride = group->size == 1 && !device_is_gpu(group->device) ? 1 : 13;

    for (int64_t nth = 1; fired; nth += stride) {
        allocation_fault_arm(group->rank == group->size - 1 ? nth : 0, nth % 2);
        Status status = solve_once(p, solver, b, x);

        fired = allocation_fault_fired();
        allocation_fault_arm(0, false);
        comm_sum(group, &fired, 1);
        CHECK(status == (fired ? STATUS_NO_MEMORY : STATUS_OK), "%s at allocation %lld: %s", preconditioner,
              (long long)nth, check_error.message);
        solver_evict(solver);
    }
    solver_destroy(solver);
    vector_release(b);
    vector_release(x);
}

static void allocations_may_fail(Group *group)
{
    Problem grid = problem_grid(group, SCALAR_F64, 5, 4, 0, 0), saddle = problem_workload(group, "saddle:2");

    sweep_allocations(&grid, "bicg", "iluk", "overlap=1,ordering=rcm,triangular_sweeps=1");
    sweep_allocations(&grid, "bicg", "chebyshev", "");
    sweep_allocations(&grid, "fgmres", "schwarz", "sub.method=bicg,sub.pc=jacobi");
    sweep_allocations(&saddle, "gmres", "schur", "");
    problem_free(&grid);
    problem_free(&saddle);
}

const TestCase test_cases[] = {
    CASE(set_ups_are_reused),
    CASE(a_set_up_can_be_made_ahead),
    CASE(auto_escalates_and_remembers),
    CASE(columns_do_not_depend_on_their_batch),
    CASE(a_solve_keeps_the_values_it_began_with),
    CASE(a_stopped_solve_gives_its_iterate),
    CASE(a_long_history_is_thinned),
    CASE(partitioning_is_invisible),
    CASE(allocations_may_fail),
    {0},
};
