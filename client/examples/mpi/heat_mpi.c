/* Steady heat flow in a unit square that is held at zero on its edge, -div(k grad u) = 1, on any number of MPI ranks.
 * Each rank sends the matrices of its own bilinear elements, and gets its own piece of u.
 *
 *     mpiexec -n 4 heat_mpi [CELLS [ENDPOINT]] */
#include <sparsed_mpi.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    int rank;
    int64_t cells;               /* along each side */
    int64_t first_cell, entries; /* this rank's elements have 16 entries each */
    int64_t first_row, rows;     /* its piece of b and u */
    int64_t *row_indices, *col_indices;
    double *values, *b, *u;
} Plate;

/* The unknown at a corner of a cell. Nodes on the edge get a negative index, so their entries are skipped. */
static int64_t unknown(const Plate *plate, int64_t cell, int corner)
{
    int64_t n = plate->cells, i = cell % n + corner % 2, j = cell / n + corner / 2;

    return i % n && j % n ? (i - 1) + (n - 1) * (j - 1) : -1;
}

/* The right half of the plate conducts `ratio` times as well as the left. */
static void assemble(Plate *plate, double ratio)
{
    static const double stiffness[] = {4.0 / 6, -1.0 / 6, -1.0 / 6, -2.0 / 6}; /* by how two corners differ */

    for (int64_t entry = 0; entry < plate->entries; entry++) {
        int64_t cell = plate->first_cell + entry / 16;
        int p = (int)(entry / 4 % 4), q = (int)(entry % 4);

        plate->row_indices[entry] = unknown(plate, cell, p);
        plate->col_indices[entry] = unknown(plate, cell, q);
        plate->values[entry] = (cell % plate->cells < plate->cells / 2 ? 1 : ratio) * stiffness[p ^ q];
    }
    for (int64_t i = 0; i < plate->rows; i++)
        plate->b[i] = 1.0 / (double)(plate->cells * plate->cells);
}

static void *allocate(int64_t count)
{
    void *memory = calloc((size_t)count + 1, 8);

    if (!memory)
        abort();
    return memory;
}

static Plate divide(int64_t cells)
{
    Plate plate = {.cells = cells};
    int64_t unknowns = (cells - 1) * (cells - 1);
    int ranks;

    MPI_Comm_rank(MPI_COMM_WORLD, &plate.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    plate.first_cell = cells * cells * plate.rank / ranks;
    plate.entries = 16 * (cells * cells * (plate.rank + 1) / ranks - plate.first_cell);
    plate.first_row = unknowns * plate.rank / ranks;
    plate.rows = unknowns * (plate.rank + 1) / ranks - plate.first_row;
    plate.row_indices = allocate(plate.entries);
    plate.col_indices = allocate(plate.entries);
    plate.values = allocate(plate.entries);
    plate.b = allocate(plate.rows);
    plate.u = allocate(plate.rows);
    return plate;
}

/* The rank that has the centre prints it. */
static sparsed_status solve(sparsed_mpi_matrix *a, Plate *plate)
{
    int64_t centre = (plate->cells - 1) * (plate->cells - 1) / 2 - plate->first_row;
    sparsed_report report;
    sparsed_status status =
        sparsed_mpi_solve(a, sparsed_f64(plate->b, plate->rows), sparsed_f64_out(plate->u, plate->rows), NULL, &report);

    if (!status && centre >= 0 && centre < plate->rows)
        printf("centre %.8f: %s with %s on %s, %ld iterations, reused: %s\n", plate->u[centre], report.method,
               report.preconditioner, report.backend, (long)report.iterations, report.reused);
    return status;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);

    Plate plate = divide(argc > 1 && strtol(argv[1], NULL, 10) > 1 ? strtol(argv[1], NULL, 10) : 64);
    const sparsed_array values = sparsed_f64(plate.values, plate.entries);
    const sparsed_pattern pattern = {.rows = (plate.cells - 1) * (plate.cells - 1),
                                     .cols = (plate.cells - 1) * (plate.cells - 1),
                                     .row_indices = sparsed_i64(plate.row_indices, plate.entries),
                                     .col_indices = sparsed_i64(plate.col_indices, plate.entries)};
    sparsed_mpi *mpi = sparsed_mpi_new(MPI_COMM_WORLD);
    sparsed_mpi_matrix *a = NULL;

    assemble(&plate, 1);
    int failed = (argc > 2 ? sparsed_mpi_connect(mpi, argv[2], NULL) : sparsed_mpi_start(mpi, NULL))
                 || sparsed_mpi_matrix_from_coo(mpi, &pattern, values, &a) || solve(a, &plate);

    assemble(&plate, 3);
    failed = failed || sparsed_mpi_matrix_update(a, values, NULL) || solve(a, &plate);
    if (failed && plate.rank == 0)
        fprintf(stderr, "%s\n", sparsed_mpi_error(mpi));
    sparsed_mpi_matrix_free(a);
    sparsed_mpi_free(mpi);
    free(plate.row_indices);
    free(plate.col_indices);
    free(plate.values);
    free(plate.b);
    free(plate.u);
    MPI_Finalize();
    return failed;
}
