/* Solves, solvers and jobs through the C API, with arrays that are small, large and shared. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/service/api_test.h"

enum {
    LARGE = 600000, /* more doubles than one frame holds */
    SMALL = 40,
};

static void fill(double *values, int32_t n)
{
    for (int32_t i = 0; i < n; i++)
        values[i] = 1 + i % 7;
}

static void check_large_entries(sparsed_matrix a, double *values)
{
    sparsed_entries entries;

    for (int64_t k = 0; k < 3 * LARGE - 2; k++)
        values[k] = (double)k;
    values[2 * LARGE] = NAN;
    REFUSED(sparsed_matrix_update(client, a, sparsed_f64(values, 3 * LARGE - 2), NULL), SPARSED_INVALID, "NaN");
    values[2 * LARGE] = 2 * LARGE;
    OK(sparsed_matrix_update(client, a, sparsed_f64(values, 3 * LARGE - 2), NULL));
    OK(sparsed_matrix_read(client, a, 0, -1, &entries));
    CHECK(entries.count == 3 * LARGE - 2 && entries.row_offsets[LARGE] == entries.count);
    for (int64_t k = 0; k < entries.count; k++)
        CHECK(((double *)entries.values)[k] == k && entries.col_indices[k] == (k + 1) / 3 + (k + 1) % 3 - 1);
    sparsed_entries_free(&entries);
}

/* `memory` has room for three vectors. */
static void check_large(double *memory)
{
    double *b = memory, *x = b + LARGE, *y = x + LARGE;
    sparsed_matrix a = make_chain(LARGE, 50);
    sparsed_report report;

    fill(b, LARGE);
    fill(y, LARGE);
    OK(sparsed_solve(client, a, sparsed_f64(b, LARGE), sparsed_f64_out(x, LARGE), NULL, &report));
    CHECK(report.converged && chain_residual(LARGE, 50, x, b) < 1e-4);
    OK(sparsed_multiply_add(client, sparsed_real(2), SPARSED_OP_NONE, a, sparsed_f64(x, LARGE), sparsed_real(-1),
                            sparsed_f64_out(y, LARGE)));
    CHECK(chain_residual(LARGE, 50, x, y) < 1e-4);
    OK(sparsed_matrix_diagonal(client, a, sparsed_f64_out(y, LARGE)));
    CHECK(y[0] == 52 && y[LARGE - 1] == 52);
    REFUSED(sparsed_multiply(client, a, sparsed_f64(x, LARGE - 1), sparsed_f64_out(y, LARGE)), SPARSED_INVALID,
            "599999");

    const sparsed_solve_options brief = {.method = "cg", .max_iterations = 1};
    memset(x, 0, LARGE * sizeof *x);
    CHECK(sparsed_solve(client, a, sparsed_f64(b, LARGE), sparsed_f64_out(x, LARGE), &brief, &report)
          == SPARSED_NOT_SOLVED);
    CHECK(!strcmp(report.reason, "max_iterations") && x[LARGE - 1] > 0);
    check_large_entries(a, memory);
    OK(sparsed_destroy(client, a.handle));
}

void test_large_arrays(void)
{
    double *memory = allocate(3 * sizeof *memory * LARGE), first;
    void *shared;
    sparsed_vector v;

    check_large(memory);
    OK(sparsed_vector_new(client, SPARSED_F64, LARGE, 1, &v));
    REFUSED(sparsed_vector_write(client, v, 0, sparsed_f64(memory + 1, LARGE + 1)), SPARSED_INVALID, "600000");
    memory[LARGE] = NAN;
    REFUSED(sparsed_vector_write(client, v, 0, sparsed_f64(memory + 1, LARGE)), SPARSED_INVALID, "NaN");
    REFUSED(sparsed_vector_write(client, v, 1, sparsed_f64(memory + 2, LARGE - 1)), SPARSED_INVALID, "NaN");
    OK(sparsed_vector_read(client, v, 1, sparsed_f64_out(&first, 1)));
    CHECK(first == 0);
    OK(sparsed_vector_write(client, v, 0, sparsed_f64(memory, LARGE)));
    OK(sparsed_vector_write(client, v, 2, sparsed_f64(memory, LARGE - 2)));
    OK(sparsed_vector_read(client, v, 0, sparsed_f64_out(memory + LARGE, LARGE)));
    CHECK(memory[LARGE + 1] == 1 && memory[2 * LARGE - 1] == LARGE - 3);
    free(memory);

    OK(sparsed_buffer_new(client, 3 * sizeof(double) * LARGE, &shared));
    check_large(shared);
    OK(sparsed_buffer_free(client, shared));
}

void test_batches(void)
{
    double b[SMALL], x[SMALL], norm = -1, untouched = -1;
    sparsed_matrix a = make_chain(SMALL, 1);
    sparsed_vector r, solution;
    sparsed_entries entries;
    sparsed_report report;

    fill(b, SMALL);
    OK(sparsed_vector_from(client, sparsed_f64(b, SMALL), 1, &r));
    OK(sparsed_vector_new(client, SPARSED_F64, SMALL, 1, &solution));
    OK(sparsed_batch_begin(client));
    OK(sparsed_solve(client, a, sparsed_resident(r), sparsed_resident_out(solution), NULL, &report));
    OK(sparsed_multiply_add(client, sparsed_real(-1), SPARSED_OP_NONE, a, sparsed_resident(solution), sparsed_real(1),
                            sparsed_resident_out(r)));
    REFUSED(sparsed_matrix_read(client, a, 0, -1, &entries), SPARSED_INVALID, "batch");
    OK(sparsed_vector_norm(client, r, &norm, 1));
    OK(sparsed_vector_read(client, solution, 0, sparsed_f64_out(x, SMALL)));
    OK(sparsed_remove(client, "absent"));
    OK(sparsed_vector_norm(client, r, &untouched, 1));
    CHECK(norm == -1);
    REFUSED(sparsed_batch_end(client), SPARSED_NOT_FOUND, "absent");
    CHECK(report.converged && fabs(norm - report.residual) < 1e-12 && untouched == -1
          && chain_residual(SMALL, 1, x, b) < 1e-6);
}

static void check_null_space(void)
{
    const sparsed_pattern pattern = {
        0, 2, 2, sparsed_i32((int32_t[]){0, 0, 1, 1}, 4), sparsed_i32((int32_t[]){0, 1, 0, 1}, 4), 0, NULL, 0};
    const sparsed_solve_options choices[] = {{.constant_null_space = true},
                                             {.null_space = sparsed_f64((double[]){3, 3}, 2)}};
    sparsed_matrix a;
    sparsed_report report;
    double x[2];

    OK(sparsed_matrix_from_coo(client, &pattern, sparsed_f64((double[]){1, -1, -1, 1}, 4), &a));
    for (int i = 0; i < 2; i++) {
        OK(sparsed_solve(client, a, sparsed_f64((double[]){1, -1}, 2), sparsed_f64_out(x, 2), &choices[i], NULL));
        CHECK(fabs(x[0] - 0.5) < 1e-8 && fabs(x[1] + 0.5) < 1e-8);
    }
    CHECK(sparsed_solve(client, a, sparsed_f64((double[]){1, 0}, 2), sparsed_f64_out(x, 2), choices, &report)
          == SPARSED_NOT_SOLVED);
    CHECK(!strcmp(report.reason, "inconsistent") && report.message[0]);
}

void test_solvers(void)
{
    const sparsed_solve_options options = {
        .method = "gmres", .preconditioner = "jacobi", .parameters = "restart=20", .rtol = 1e-3};
    double b[2 * SMALL] = {0}, x[2 * SMALL];
    sparsed_matrix a = make_chain(SMALL, 1);
    sparsed_solver solver;
    sparsed_report report;
    const char *json;

    fill(b, SMALL);
    OK(sparsed_solver_new(client, a, &options, &solver));
    OK(sparsed_solver_solve(client, solver, sparsed_f64(b, 2 * SMALL), sparsed_f64_out(x, 2 * SMALL), NULL, &report));
    CHECK(!strcmp(report.method, "gmres") && report.relative_residual < 1e-3 && report.relative_residual > 1e-6);
    CHECK(report.column_count == 2 && report.columns[1].iterations == 0 && report.attempt_count == 1
          && report.details[0] == '{');
    CHECK(report.columns[0].history_count > 1 && report.columns[0].history[report.columns[0].history_count - 1] < 1e-3);

    OK(sparsed_solver_solve(client, solver, sparsed_f64(b, SMALL), sparsed_f64_out(x, SMALL),
                            &(sparsed_solve_options){.guess = sparsed_f64(x, SMALL)}, &report));
    CHECK(report.iterations == 0);
    OK(sparsed_matrix_shift(client, a, sparsed_real(1)));
    OK(sparsed_solver_solve(client, solver, sparsed_f64(b, SMALL), sparsed_f64_out(x, SMALL),
                            &(sparsed_solve_options){.rtol = 1e-12, .keep_preconditioner = true}, &report));
    CHECK(!strcmp(report.reused, "old_preconditioner") && chain_residual(SMALL, 2, x, b) < 1e-10);
    REFUSED(sparsed_solver_solve(client, solver, sparsed_f64(b, SMALL), sparsed_f64_out(x, SMALL), &options, NULL),
            SPARSED_INVALID, "its own method");
    REFUSED(sparsed_name(client, solver.handle, "solver"), SPARSED_INVALID, "name that first");
    OK(sparsed_diagnose(client, a, &json));
    CHECK(strstr(json, "\"symmetric\": true") != NULL);
    check_null_space();
}

static bool stop_once_moving(const sparsed_job_info *info, void *seen)
{
    *(int64_t *)seen = info->iterations;
    return info->iterations == 0;
}

static void check_cancel_by_callback(void)
{
    int64_t seen = 0;
    const sparsed_solve_options options = {.method = "cg",
                                           .preconditioner = "none",
                                           .max_iterations = 1000000000,
                                           .progress = stop_once_moving,
                                           .user_data = &seen};
    sparsed_matrix a = make_chain(LARGE, 0);
    sparsed_report report;
    sparsed_vector b;

    OK(sparsed_vector_new(client, SPARSED_F64, LARGE, 1, &b));
    OK(sparsed_vector_fill(client, b, sparsed_real(1)));
    CHECK(sparsed_solve(client, a, sparsed_resident(b), sparsed_resident_out(b), &options, &report)
          == SPARSED_CANCELLED);
    CHECK(seen > 0 && report.iterations >= seen && !strcmp(report.reason, "cancelled"));
}

void test_jobs(void)
{
    double b[SMALL], x[SMALL];
    sparsed_client *other = connect_again();
    const sparsed_job_info *jobs;
    size_t count, before;
    sparsed_job job;

    fill(b, SMALL);
    OK(sparsed_job_list(client, &jobs, &before));
    OK(sparsed_submit(other, make_chain(SMALL, 1), sparsed_f64(b, SMALL), sparsed_none_out(),
                      &(sparsed_solve_options){.detached = true, .key = "k"}, &job));
    sparsed_client_free(other);
    job.handle.instance = 0;
    REFUSED(sparsed_job_wait(client, job, sparsed_f64_out(x, SMALL - 1), NULL, NULL, NULL), SPARSED_INVALID, "40 by 1");
    OK(sparsed_job_wait(client, job, sparsed_f64_out(x, SMALL), NULL, NULL, NULL));
    CHECK(chain_residual(SMALL, 1, x, b) < 1e-6);
    check_cancel_by_callback();
    OK(sparsed_job_list(client, &jobs, &count));
    CHECK(count == before + 1 && jobs[before].state == SPARSED_JOB_DONE && !strcmp(jobs[before].key, "k"));
    OK(sparsed_job_forget(client, job));
    REFUSED(sparsed_job_cancel(client, job), SPARSED_NOT_FOUND, "no job");
}
