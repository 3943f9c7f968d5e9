/* Solves without a daemon, for profiles and for the CPU's comparison. The settings are METHOD:PC[:PARAMETERS]. */
#include <stdlib.h>
#include <string.h>

#include "dist/linear/multiply.h"
#include "dist/ops/modify.h"
#include "dist/solver/solver.h"
#include "tests/bench/bench.h"
#include "tests/bench/profile.h"

typedef struct {
    SolverOptions options;
    Solver *solver;
    Vector *b, *x;
    SolveReport report;
} SolveRun;

static double run_solve(Bench *bench, SolveRun *run, const Matrix *a, bool setup_only, const char *profile)
{
    Device *device = bench->group->device;
    Solve *solve;

    if (profile)
        profile_start(device);
    device_wait(device);

    double began = seconds_now();

    must(bench, solve_begin(run->solver, (Matrix *)a, setup_only ? NULL : run->b, setup_only ? NULL : run->x,
                            &(SolveOptions){0}, &solve, &bench->err));
    while (!solve_done(solve))
        must(bench, solve_advance(solve, 0.05, &bench->err));
    must(bench, solve_finish(solve, &bench->err));
    device_wait(device);

    double time = 1e3 * (seconds_now() - began);

    if (profile)
        profile_stop(device, profile);
    run->report = *solve_report(solve);
    solve_destroy(solve);
    return time;
}

static void renew_solver(Bench *bench, SolveRun *run)
{
    solver_destroy(run->solver);
    must(bench, solver_create(bench->group, &run->options, &run->solver, &bench->err));
}

static void describe(const SolveRun *run, char *text, size_t size)
{
    size_t used = snprintf(text, size, "%lld iterations, residual %.1e", (long long)run->report.iterations,
                           run->report.relative_residual);

    for (int32_t i = 0; i < run->report.notes.count && used < size; i++)
        used += snprintf(text + used, size - used, ", %s %.3g", run->report.notes.items[i].key,
                         run->report.notes.items[i].value);
}

static void report_as(Bench *bench, const char *phase, double time, const char *remark)
{
    char measure[256];

    snprintf(measure, sizeof measure, "%s %s", bench->settings, phase);
    REPORT(bench, measure, time, "%s", remark);
}

/* Short runs are repeated, and the best counts, as it does for the peers. */
static void time_phases(Bench *bench, SolveRun *run, const Matrix *a, const Matrix *changed)
{
    double first = 0, setup = 1e300, solve = 1e300, refresh = 1e300, total = 0;
    char remark[512];

    for (int turn = 0; turn < 3 && total < 1500; turn++) {
        renew_solver(bench, run);

        double times[] = {run_solve(bench, run, a, true, NULL), run_solve(bench, run, a, false, NULL), 0};

        describe(run, remark, sizeof remark);
        times[2] = run_solve(bench, run, changed, true, NULL);
        comm_maximum(bench->group, times, COUNT_OF(times));
        first = turn ? first : times[0];
        setup = times[0] < setup ? times[0] : setup;
        solve = times[1] < solve ? times[1] : solve;
        refresh = times[2] < refresh ? times[2] : refresh;
        total += times[0] + times[1];
    }
    report_as(bench, "solve", solve, remark);
    snprintf(remark, sizeof remark, "the first took %.4g", first);
    report_as(bench, "set-up", setup, remark);
    report_as(bench, "set-up again", refresh, "new values on the same pattern");
}

/* Returns the words that the options point into. */
static char *run_begin(Bench *bench, SolveRun *run, const Matrix *a)
{
    char *words = strdup(bench->settings), *rest = words;

    run->options.method = strsep(&rest, ":");
    run->options.preconditioner = strsep(&rest, ":");
    run->options.parameters = comparable_parameters(run->options.method, rest);
    must(bench, vector_create(bench->group, a->pattern->row_layout->size, 1, SCALAR_F64, &run->b, &bench->err));
    must(bench, vector_duplicate(run->b, SCALAR_F64, &run->x, &bench->err));
    vector_fill(run->b, (Number){1, 0});
    renew_solver(bench, run);
    return words;
}

static void run_end(SolveRun *run, char *words)
{
    solver_destroy(run->solver);
    vector_release(run->b);
    vector_release(run->x);
    free(words);
}

void measure_iterations(Bench *bench)
{
    const Matrix *a = bench_matrix(bench, false, NULL);
    SolveRun run = {0};
    char *words = run_begin(bench, &run, a);

    run_solve(bench, &run, a, false, NULL);
    REPORT(bench, "iterations", (double)run.report.iterations, "%s", bench->settings);
    run_end(&run, words);
}

void measure_solve(Bench *bench)
{
    const Matrix *a = bench_matrix(bench, false, NULL);
    SolveRun run = {0};
    char *words = run_begin(bench, &run, a);
    Matrix *changed;

    must(bench, matrix_shift(a, (Number){1e-3, 0}, &changed, &bench->err));
    time_phases(bench, &run, a, changed);
    if (bench->profiled) {
        renew_solver(bench, &run);
        run_solve(bench, &run, a, true, "the set-up");
        run_solve(bench, &run, a, false, "the solve");
        run_solve(bench, &run, changed, true, "the set-up for new values");
    }
    matrix_release(changed);
    run_end(&run, words);
}
