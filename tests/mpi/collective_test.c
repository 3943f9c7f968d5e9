/* The collective client against the daemon at argv[1]. Right-hand sides are made from a known x. */
#include <complex.h>
#include <math.h>
#include <sparsed_mpi.h>
#include <stdio.h>
#include <string.h>

enum {
    N = 200
};

#define CHECK(condition) check(condition, #condition, __LINE__)
#define REFUSED(call, words) CHECK((call) == SPARSED_INVALID && strstr(sparsed_mpi_error(mpi), words))

static sparsed_mpi *mpi;
static int rank, ranks, first, rows;

static void check(bool holds, const char *condition, int line)
{
    if (holds)
        return;
    fprintf(stderr, "rank %d, line %d: %s\nlast error: %s\n", rank, line, condition, sparsed_mpi_error(mpi));
    MPI_Abort(MPI_COMM_WORLD, 1);
}

/* The pieces are uneven, and with several ranks that of rank 0 is empty. */
static int start_of(int owner)
{
    return ranks == 1 ? N * owner : owner ? N * (owner - 1) * (owner - 1) / ((ranks - 1) * (ranks - 1)) : 0;
}

static double exact(int row, int column)
{
    return row < 0 || row >= N ? 0 : 1 + (row + 3 * column) % 7 / 7.0;
}

typedef struct {
    double below, diagonal, above;
} Stencil;

static const Stencil FLOW = {-1, 4, -2}, FLOW_TRANSPOSED = {-2, 4, -1}, DOUBLED = {-2, 8, -4};

/* This rank's rows, with indices from 1. Entries beyond the ends are skipped, and hold NaN. */
typedef struct {
    int32_t offsets[N + 1];
    int64_t columns[3 * N];
    double storage[3 * N];
    sparsed_pattern pattern;
    sparsed_array values;
} Band;

static void band_fill(Band *band, Stencil stencil)
{
    *band = (Band){0};
    for (int i = 0; i < 3 * rows; i++) {
        int column = first + i / 3 + i % 3;

        band->columns[i] = column >= 1 && column <= N ? column : -1;
        band->storage[i] =
            band->columns[i] < 0 ? NAN : (double[]){stencil.below, stencil.diagonal, stencil.above}[i % 3];
    }
    for (int i = 0; i <= rows; i++)
        band->offsets[i] = 1 + 3 * i;
    band->values = sparsed_f64(band->storage, 3L * rows);
    band->pattern = (sparsed_pattern){.rows = N,
                                      .cols = N,
                                      .base = 1,
                                      .row_indices = sparsed_i32(band->offsets, rows + 1),
                                      .col_indices = sparsed_i64(band->columns, 3L * rows)};
}

static sparsed_mpi_matrix *band_matrix(Band *band, Stencil stencil)
{
    sparsed_mpi_matrix *a;

    band_fill(band, stencil);
    CHECK(!sparsed_mpi_matrix_from_csr(mpi, &band->pattern, band->values, &a));
    return a;
}

static sparsed_array load(double *b, Stencil stencil, int columns)
{
    for (int i = 0; i < rows * columns; i++) {
        int row = first + i % rows, column = i / rows;

        b[i] = stencil.below * exact(row - 1, column) + stencil.diagonal * exact(row, column)
               + stencil.above * exact(row + 1, column);
    }
    return sparsed_f64(b, (int64_t)rows * columns);
}

static bool is_exact(const double *x, int columns, double tolerance)
{
    for (int i = 0; i < rows * columns; i++)
        if (!(fabs(x[i] - exact(first + i % rows, i / rows)) < tolerance))
            return false;
    return true;
}

static bool solves(sparsed_mpi_matrix *a, Stencil stencil, const sparsed_solve_options *options)
{
    double b[2 * N], x[2 * N] = {0};

    return !sparsed_mpi_solve(a, load(b, stencil, 2), sparsed_f64_out(x, 2L * rows), options, NULL)
           && is_exact(x, 2, 1e-6);
}

static void test_rows_and_new_values(void)
{
    Band band;
    sparsed_mpi_matrix *a = band_matrix(&band, FLOW);

    CHECK(solves(a, FLOW, NULL));
    CHECK(solves(a, FLOW_TRANSPOSED, &(sparsed_solve_options){.operation = SPARSED_OP_TRANSPOSE}));
    CHECK(!sparsed_mpi_matrix_update(a, band.values, &(sparsed_update_options){.add = true}));
    CHECK(solves(a, DOUBLED, NULL));
    band_fill(&band, FLOW_TRANSPOSED);
    CHECK(!sparsed_mpi_matrix_update(a, band.values, NULL));
    CHECK(solves(a, FLOW_TRANSPOSED, NULL));
    sparsed_mpi_matrix_free(a);
}

static void test_a_refused_update_changes_nothing(void)
{
    Band band;
    sparsed_mpi_matrix *a = band_matrix(&band, FLOW);
    char words[64];

    band_fill(&band, DOUBLED);
    band.values.count -= rank == ranks - 1;
    REFUSED(sparsed_mpi_matrix_update(a, band.values, NULL), "values for its");
    band_fill(&band, DOUBLED);
    band.storage[4] = rank == ranks - 1 ? INFINITY : band.storage[4];
    snprintf(words, sizeof words, "rank %d: the value of entry 4 is NaN or Inf", ranks - 1);
    REFUSED(sparsed_mpi_matrix_update(a, band.values, NULL), words);
    CHECK(solves(a, FLOW, NULL));
    sparsed_mpi_matrix_free(a);
}

/* Only the daemon can see that a sum overflows, and by then other ranks' values are there. */
static void test_an_update_that_fails_halfway_is_not_solved_with(void)
{
    Band band;
    sparsed_mpi_matrix *a = band_matrix(&band, (Stencil){-1, rank == ranks - 1 ? 1e308 : 4, -2});

    REFUSED(sparsed_mpi_matrix_update(a, band.values, &(sparsed_update_options){.add = true}), "the sum");
    CHECK(!solves(a, FLOW, NULL) && strstr(sparsed_mpi_error(mpi), "halfway"));
    band_fill(&band, FLOW);
    CHECK(!sparsed_mpi_matrix_update(a, band.values, NULL) && solves(a, FLOW, NULL));
    sparsed_mpi_matrix_free(a);
}

static void test_bad_matrices(void)
{
    Band band;
    sparsed_mpi_matrix *a;

    band_fill(&band, FLOW);
    band.pattern.rows = N + 1;
    REFUSED(sparsed_mpi_matrix_from_csr(mpi, &band.pattern, band.values, &a), "the ranks give 200 rows");
    band.pattern.rows = rows + 1;
    REFUSED(sparsed_mpi_matrix_from_csr(mpi, &band.pattern, band.values, &a), ranks > 1 ? "differ" : "give 200");
    band_fill(&band, FLOW);
    band.offsets[2] = rank == ranks - 1 ? 2 : band.offsets[2];
    REFUSED(sparsed_mpi_matrix_from_csr(mpi, &band.pattern, band.values, &a), "descend");
    band_fill(&band, FLOW);
    band.columns[1] = rank == ranks - 1 ? N + 5 : band.columns[1];
    REFUSED(sparsed_mpi_matrix_from_csr(mpi, &band.pattern, band.values, &a), "out of range");
    REFUSED(sparsed_mpi_matrix_from_coo(mpi, &band.pattern, band.values, &a), "the row indices");
    CHECK(a == NULL);
}

static void test_bad_vectors(void)
{
    Band band;
    sparsed_mpi_matrix *a = band_matrix(&band, FLOW);
    double b[N], x[N];
    sparsed_array piece = load(b, FLOW, 1);

    REFUSED(sparsed_mpi_solve(a, piece, sparsed_f64_out(x, rows - (rank == ranks - 1)), NULL, NULL), "199 elements");
    REFUSED(sparsed_mpi_solve(a, sparsed_f64(NULL, rows), sparsed_f64_out(x, rows), NULL, NULL), "b must be an array");
    REFUSED(sparsed_mpi_solve(a, piece, sparsed_f64_out(x, rows), &(sparsed_solve_options){.method = "magic"}, NULL),
            "magic");
    b[0] = rank == ranks - 1 ? NAN : 1;
    REFUSED(sparsed_mpi_solve(a, piece, sparsed_f64_out(x, rows), NULL, NULL), "in b");
    CHECK(solves(a, FLOW, NULL));
    sparsed_mpi_matrix_free(a);
}

static void test_the_best_iterate_the_guess_and_the_report(void)
{
    Band band;
    sparsed_mpi_matrix *a = band_matrix(&band, FLOW);
    sparsed_solve_options options = {.method = "gmres", .preconditioner = "none", .rtol = 1e-12, .max_iterations = 12};
    double b[N], x[N] = {0};
    sparsed_report report;

    CHECK(sparsed_mpi_solve(a, load(b, FLOW, 1), sparsed_f64_out(x, rows), &options, &report) == SPARSED_NOT_SOLVED);
    CHECK(is_exact(x, 1, 0.05) && !strcmp(report.reason, "max_iterations") && report.iterations == 12);
    CHECK(report.column_count == 1 && report.columns[0].history_count > 10 && report.details[0] == '{');
    CHECK(report.columns[0].history[10] < 0.05 && !strcmp(report.attempts[0].method, "gmres"));

    options = (sparsed_solve_options){.method = "gmres", .preconditioner = "none", .rtol = 0.05};
    options.guess = sparsed_f64(x, rows);
    CHECK(!sparsed_mpi_solve(a, load(b, FLOW, 1), sparsed_f64_out(x, rows), &options, &report));
    CHECK(report.iterations == 0 && is_exact(x, 1, 0.05));

    options = (sparsed_solve_options){.method = "direct"};
    CHECK(!sparsed_mpi_solve(a, load(b, FLOW, 1), sparsed_f64_out(x, rows), &options, &report));
    CHECK(report.facts && fabs(report.facts->log_determinant - N * log(2 + sqrt(2))) < 1);
    sparsed_mpi_matrix_free(a);
}

/* A ring of springs, dealt to the ranks in turn, is singular. x has the differences of exact(), and a mean of zero. */
static void test_a_solver_with_a_null_space(void)
{
    int32_t row[4 * N], column[4 * N];
    double values[4 * N], b[N], x[N], ones[N], mean = 0;
    int count = 0;
    sparsed_mpi_matrix *a;
    sparsed_mpi_solver *solver;
    sparsed_report report;

    for (int spring = rank; spring < N; spring += ranks) {
        for (int i = 0; i < 4; i++, count++) {
            row[count] = (spring + i / 2) % N;
            column[count] = (spring + i % 2) % N;
            values[count] = i == 0 || i == 3 ? 1 : -1;
        }
    }
    for (int i = 0; i < N; i++) {
        int node = (first + i) % N;

        b[i] = 2 * exact(node, 0) - exact((node + 1) % N, 0) - exact((node + N - 1) % N, 0);
        ones[i] = 1;
        mean += exact(i, 0) / N;
    }

    const sparsed_pattern pattern = {
        .rows = N, .cols = N, .row_indices = sparsed_i32(row, count), .col_indices = sparsed_i32(column, count)};
    CHECK(!sparsed_mpi_matrix_from_coo(mpi, &pattern, sparsed_f64(values, count), &a));
    CHECK(!sparsed_mpi_solver_new(a, &(sparsed_solve_options){.null_space = sparsed_f64(ones, rows)}, &solver));
    for (int again = 0; again < 2; again++)
        CHECK(!sparsed_mpi_solver_solve(solver, sparsed_f64(b, rows), sparsed_f64_out(x, rows), NULL, &report));
    for (int i = 0; i < rows; i++)
        x[i] += mean;
    CHECK(is_exact(x, 1, 1e-6) && !strcmp(report.reused, "all"));
    sparsed_mpi_solver_free(solver);
    sparsed_mpi_matrix_free(a);
}

/* Each rank gives one equation, i x = rank, so x is -i times their mean. The last rank takes it. */
static void test_complex_least_squares(void)
{
    const int32_t zero = 0;
    const float complex value = I, b = (float)rank;
    const sparsed_pattern pattern = {
        .rows = ranks, .cols = 1, .row_indices = sparsed_i32(&rank, 1), .col_indices = sparsed_i32(&zero, 1)};
    float complex x = 9;
    sparsed_mpi_matrix *a;

    CHECK(!sparsed_mpi_matrix_from_coo(mpi, &pattern, sparsed_c64(&value, 1), &a));
    CHECK(!sparsed_mpi_solve(a, sparsed_c64(&b, 1), rank == ranks - 1 ? sparsed_c64_out(&x, 1) : sparsed_none_out(),
                             NULL, NULL));
    CHECK(rank < ranks - 1 || cabs(x + I * (ranks - 1) / 2.0) < 1e-5);
    sparsed_mpi_matrix_free(a);
}

static void test_a_named_matrix_stays(void)
{
    Band band;
    sparsed_mpi_matrix *a = band_matrix(&band, FLOW);
    sparsed_client *client = sparsed_mpi_client(mpi);

    CHECK(rank != ranks - 1 || !sparsed_name(client, sparsed_mpi_matrix_handle(a).handle, "collective"));
    sparsed_mpi_matrix_free(a);
    CHECK(rank != 0 || !sparsed_remove(client, "collective"));
}

static void test_nothing_is_left(void)
{
    const char *metrics;

    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(!sparsed_daemon_metrics(sparsed_mpi_client(mpi), &metrics));
    CHECK(strstr(metrics, "\"matrix\"} 0") && strstr(metrics, "\"vector\"} 0") && strstr(metrics, "\"solver\"} 0"));
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    first = start_of(rank);
    rows = start_of(rank + 1) - first;
    mpi = sparsed_mpi_new(MPI_COMM_WORLD);
    REFUSED(sparsed_mpi_connect(mpi, rank == ranks - 1 ? "carrier://pigeon" : argv[1], NULL), "pigeon");
    CHECK(!sparsed_mpi_connect(mpi, argv[1], NULL));
    test_rows_and_new_values();
    test_a_refused_update_changes_nothing();
    test_an_update_that_fails_halfway_is_not_solved_with();
    test_bad_matrices();
    test_bad_vectors();
    test_the_best_iterate_the_guess_and_the_report();
    test_a_solver_with_a_null_space();
    test_complex_least_squares();
    test_a_named_matrix_stays();
    test_nothing_is_left();
    sparsed_mpi_free(mpi);
    MPI_Finalize();
    return 0;
}
