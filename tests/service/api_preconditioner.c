/* The preconditioner alone, inside a method of the caller's own. */
#include <stdlib.h>
#include <string.h>

#include "tests/service/api_test.h"

/* Richardson's iteration, x += M^-1 (b - A x), which multigrid makes converge. */
static void iterate_with_multigrid(void)
{
    enum {
        ROWS = 500
    };
    sparsed_matrix a = make_chain(ROWS, 0.001);
    sparsed_solve_options options = {.size = sizeof options, .preconditioner = "amg"};
    sparsed_report report;
    double b[ROWS], x[ROWS] = {0}, r[ROWS], z[ROWS];

    for (int i = 0; i < ROWS; i++)
        b[i] = i % 3;
    for (int step = 0; step < 20; step++) {
        OK(sparsed_multiply(client, a, sparsed_f64(x, ROWS), sparsed_f64_out(r, ROWS)));
        for (int i = 0; i < ROWS; i++)
            r[i] = b[i] - r[i];
        options.operation = step % 2 ? SPARSED_OP_TRANSPOSE : SPARSED_OP_NONE;
        OK(sparsed_precondition(client, a.handle, sparsed_f64(r, ROWS), sparsed_f64_out(z, ROWS), &options, &report));
        CHECK(!strcmp(report.reused, step ? "all" : "nothing") && !report.column_count);
        for (int i = 0; i < ROWS; i++)
            x[i] += z[i];
    }
    CHECK(chain_residual(ROWS, 0.001, x, b) < 1e-6);
    options.guess = sparsed_f64(x, ROWS);
    REFUSED(sparsed_precondition(client, a.handle, sparsed_f64(r, ROWS), sparsed_f64_out(z, ROWS), &options, NULL),
            SPARSED_INVALID, "no guess");
    OK(sparsed_destroy(client, a.handle));
}

static void apply_to_more_than_a_frame(void)
{
    enum {
        ROWS = 1000,
        COUNT = 600 * ROWS
    };
    sparsed_matrix a = make_chain(ROWS, 2);
    sparsed_solver solver;
    double *r = allocate(COUNT * sizeof *r);

    for (int i = 0; i < COUNT; i++)
        r[i] = i;
    OK(sparsed_solver_new(client, a, &(sparsed_solve_options){.preconditioner = "jacobi"}, &solver));
    OK(sparsed_precondition(client, solver.handle, sparsed_f64(r, COUNT), sparsed_f64_out(r, COUNT), NULL, NULL));
    for (int i = 0; i < COUNT; i++)
        CHECK(r[i] == i / 4.0);
    free(r);
    OK(sparsed_destroy(client, solver.handle));
    OK(sparsed_destroy(client, a.handle));
}

void test_preconditioner(void)
{
    iterate_with_multigrid();
    apply_to_more_than_a_frame();
}
