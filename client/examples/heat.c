/* Steady heat flow in a unit square that is held at zero on its edge: -div(k grad u) = 1, on bilinear elements.
 * The element matrices are sent as they come, and a new conductivity k is only new values on the same pattern. */
#include <sparsed.h>
#include <stdio.h>

enum {
    CELLS = 64, /* along each side */
    UNKNOWNS = (CELLS - 1) * (CELLS - 1),
    ENTRIES = 16 * CELLS * CELLS,
};

static int32_t rows[ENTRIES], cols[ENTRIES];
static double values[ENTRIES], b[UNKNOWNS], u[UNKNOWNS];

/* The unknown at a corner of a cell. Nodes on the edge get a negative index, so their entries are skipped. */
static int32_t unknown(int cell, int corner)
{
    int i = cell % CELLS + corner % 2, j = cell / CELLS + corner / 2;

    return i % CELLS && j % CELLS ? (i - 1) + (CELLS - 1) * (j - 1) : -1;
}

/* The right half of the plate conducts `ratio` times as well as the left. */
static void assemble(double ratio)
{
    static const double stiffness[] = {4.0 / 6, -1.0 / 6, -1.0 / 6, -2.0 / 6}; /* by how two corners differ */

    for (int entry = 0; entry < ENTRIES; entry++) {
        int cell = entry / 16, p = entry / 4 % 4, q = entry % 4;

        rows[entry] = unknown(cell, p);
        cols[entry] = unknown(cell, q);
        values[entry] = (cell % CELLS < CELLS / 2 ? 1 : ratio) * stiffness[p ^ q];
    }
    for (int i = 0; i < UNKNOWNS; i++)
        b[i] = 1.0 / (CELLS * CELLS);
}

static sparsed_status solve(sparsed_client *client, sparsed_matrix a)
{
    sparsed_report report;
    sparsed_status status =
        sparsed_solve(client, a, sparsed_f64(b, UNKNOWNS), sparsed_f64_out(u, UNKNOWNS), NULL, &report);

    if (!status)
        printf("centre %.5f: %s with %s, %ld iterations, true residual %.1e, reused: %s\n", u[UNKNOWNS / 2],
               report.method, report.preconditioner, (long)report.iterations, report.relative_residual, report.reused);
    return status;
}

int main(int argc, char **argv)
{
    const sparsed_pattern pattern = {.rows = UNKNOWNS,
                                     .cols = UNKNOWNS,
                                     .row_indices = sparsed_i32(rows, ENTRIES),
                                     .col_indices = sparsed_i32(cols, ENTRIES)};
    sparsed_client *client = sparsed_client_new();
    sparsed_matrix a;

    assemble(1);
    int failed = (argc > 1 ? sparsed_connect(client, argv[1], NULL) : sparsed_start(client, NULL))
                 || sparsed_matrix_from_coo(client, &pattern, sparsed_f64(values, ENTRIES), &a) || solve(client, a);

    assemble(3);
    failed = failed || sparsed_matrix_update(client, a, sparsed_f64(values, ENTRIES), NULL) || solve(client, a);
    if (failed)
        fprintf(stderr, "%s\n", sparsed_error(client));
    sparsed_client_free(client);
    return failed;
}
