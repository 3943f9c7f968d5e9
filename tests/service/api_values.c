/* Updates by position and a solve's own values through the C API, and what a failed solve leaves alone. */
#include <math.h>
#include <stdlib.h>

#include "tests/service/api_test.h"

/* make_chain()'s matrix from its last entry to its first, with the diagonal in two halves. */
typedef struct {
    int32_t *rows, *cols;
    double *values;
    int64_t count;
} Backwards;

static Backwards backwards(int32_t n, double shift)
{
    Backwards chain = {allocate(4 * sizeof(int32_t) * n), allocate(4 * sizeof(int32_t) * n),
                       allocate(4 * sizeof(double) * n), 0};

    for (int32_t row = n - 1; row >= 0; row--) {
        for (int32_t k = 0; k < 4; k++) {
            int32_t col = row + (k == 0) - (k == 3);

            chain.rows[chain.count] = row;
            chain.cols[chain.count] = col;
            chain.values[chain.count] = col == row ? 1 + shift / 2 : -1;
            chain.count += col >= 0 && col < n;
        }
    }
    return chain;
}

static void check_own_values(int32_t n)
{
    double *b = allocate(n * sizeof *b), *x = allocate(n * sizeof *x);
    Backwards chain = backwards(n, 50);
    const sparsed_pattern pattern = {.rows = n,
                                     .cols = n,
                                     .row_indices = sparsed_i32(chain.rows, chain.count),
                                     .col_indices = sparsed_i32(chain.cols, chain.count)};
    const sparsed_values placed = {.values = sparsed_f64(chain.values, chain.count), .pattern = &pattern};
    sparsed_matrix a = make_chain(n, 30);
    sparsed_entries entries;
    sparsed_solver solver;
    sparsed_job job;

    for (int32_t i = 0; i < n; i++)
        b[i] = 1 + i % 7;
    OK(sparsed_matrix_read(client, a, 0, -1, &entries));
    OK(sparsed_solver_new(client, a, NULL, &solver));
    OK(sparsed_submit_with_values(client, solver.handle, &placed, sparsed_f64(b, n), sparsed_none_out(), NULL, &job));
    OK(sparsed_job_wait(client, job, sparsed_f64_out(x, n), NULL, NULL, NULL));
    OK(sparsed_job_forget(client, job));
    CHECK(chain_residual(n, 50, x, b) < 1e-4);
    OK(sparsed_solve(client, a, sparsed_f64(b, n), sparsed_f64_out(x, n), NULL, NULL));
    CHECK(chain_residual(n, 30, x, b) < 1e-4);
    OK(sparsed_solve_with_values(client, a.handle, &placed, sparsed_f64(b, n), sparsed_f64_out(x, n), NULL, NULL));
    CHECK(chain_residual(n, 50, x, b) < 1e-4);

    OK(sparsed_matrix_update_coo(client, a, &pattern, placed.values, NULL));
    OK(sparsed_solve_with_values(client, a.handle,
                                 &(sparsed_values){.values = sparsed_f64(entries.values, entries.count)},
                                 sparsed_f64(b, n), sparsed_f64_out(x, n), NULL, NULL));
    CHECK(chain_residual(n, 30, x, b) < 1e-4);
    chain.cols[0] = 0;
    REFUSED(sparsed_matrix_update_coo(client, a, &pattern, placed.values, NULL), SPARSED_INVALID, "column 0");
    REFUSED(sparsed_solve_with_values(client, a.handle, &placed, sparsed_f64(b, n), sparsed_f64_out(x, n), NULL, NULL),
            SPARSED_INVALID, "column 0");
    OK(sparsed_solve(client, a, sparsed_f64(b, n), sparsed_f64_out(x, n), NULL, NULL));
    CHECK(chain_residual(n, 50, x, b) < 1e-4);

    OK(sparsed_destroy(client, solver.handle));
    OK(sparsed_destroy(client, a.handle));
    sparsed_entries_free(&entries);
    free(chain.rows);
    free(chain.cols);
    free(chain.values);
    free(b);
    free(x);
}

static void check_absent_entries_are_zero(void)
{
    const sparsed_pattern pattern = {.rows = 3,
                                     .cols = 3,
                                     .row_indices = sparsed_i32((int32_t[]){1, 2, 2, 2}, 4),
                                     .col_indices = sparsed_i32((int32_t[]){2}, 1),
                                     .base = 1};
    sparsed_matrix a = make_chain(3, 0);
    double y[3];

    OK(sparsed_matrix_update_csr(client, a, &pattern, sparsed_f64((double[]){7}, 1), NULL));
    OK(sparsed_multiply(client, a, sparsed_f64((double[]){1, 2, 3}, 3), sparsed_f64_out(y, 3)));
    CHECK(y[0] == 14 && y[1] == 0 && y[2] == 0);
}

static void check_failure_leaves_a_resident_x(void)
{
    const sparsed_solve_options brief = {.method = "cg", .preconditioner = "none", .max_iterations = 1};
    sparsed_matrix a = make_chain(N, 1);
    sparsed_vector x;
    sparsed_job job;
    double best[N], norm;

    OK(sparsed_vector_new(client, SPARSED_F64, N, 1, &x));
    OK(sparsed_vector_fill(client, x, sparsed_real(1)));
    CHECK(sparsed_solve(client, a, sparsed_resident(x), sparsed_resident_out(x), &brief, NULL) == SPARSED_NOT_SOLVED);
    OK(sparsed_submit(client, a, sparsed_resident(x), sparsed_resident_out(x), &brief, &job));
    CHECK(sparsed_job_wait(client, job, sparsed_f64_out(best, N), NULL, NULL, NULL) == SPARSED_NOT_SOLVED);
    OK(sparsed_job_forget(client, job));
    OK(sparsed_vector_norm(client, x, &norm, 1));
    CHECK(fabs(norm - sqrt(N)) < 1e-12 && fabs(best[0] - N / (N + 2.0)) < 1e-12);
}

static void check_sets_and_their_facts(void)
{
    const sparsed_pattern pattern = {.rows = 2,
                                     .cols = 2,
                                     .row_indices = sparsed_i32((int32_t[]){0, 1}, 2),
                                     .col_indices = sparsed_i32((int32_t[]){0, 1}, 2)};
    const double sets[] = {2, 4, -1, 8, 4, 1}, b[] = {4, 8};
    sparsed_values values = {.size = sizeof values, .values = sparsed_f64(sets, 6), .sets = 3};
    sparsed_report report;
    sparsed_matrix a;
    double x[6];

    OK(sparsed_matrix_from_coo(client, &pattern, sparsed_f64(sets, 2), &a));
    OK(sparsed_solve_with_values(client, a.handle, &values, sparsed_f64(b, 2), sparsed_f64_out(x, 6), NULL, &report));
    for (int i = 0; i < 6; i++)
        CHECK(fabs(x[i] - b[i % 2] / sets[i]) < 1e-14);

    const sparsed_matrix_facts *facts = report.columns[1].facts;

    CHECK(!report.facts && facts && facts->has_inertia && facts->inertia[0] == 1 && facts->inertia[1] == 1);
    CHECK(facts->determinant_sign.re == -1 && fabs(facts->log_determinant - log(8)) < 1e-14);
    OK(sparsed_solve(client, a, sparsed_f64(b, 2), sparsed_f64_out(x, 2), &(sparsed_solve_options){.method = "direct"},
                     &report));
    CHECK(report.facts && report.facts->inertia[0] == 2 && report.facts->determinant_sign.re == 1);
    values.sets = 4;
    REFUSED(sparsed_solve_with_values(client, a.handle, &values, sparsed_f64(b, 2), sparsed_f64_out(x, 6), NULL, NULL),
            SPARSED_INVALID, "4 sets");
}

void test_values(void)
{
    check_own_values(N);
    check_own_values(200000); /* more values than one frame holds */
    check_absent_entries_are_zero();
    check_sets_and_their_facts();
    check_failure_leaves_a_resident_x();
}
