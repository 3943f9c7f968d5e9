/* What a client waits for, through libsparsed and a private daemon, by the client's own clock.
 *
 *   client_bench WORKLOAD MEASURE... [WORKLOAD MEASURE...]
 *
 * A measure is `assembly`, or METHOD:PC[:PARAMETERS] for a solve of A x = ones with resident vectors. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/sparsed.h"
#include "tests/bench/figures.h"

enum {
    REPEATS = 3
};

typedef struct {
    sparsed_client *client;
    const char *name;
    Workload workload;
    WorkloadCsr rows;
    void *buffer; /* shared with the daemon */
    sparsed_pattern pattern;
    sparsed_array values;
    sparsed_matrix a;
    double *x;
} ClientRun;

static void must(const ClientRun *s, sparsed_status status)
{
    if (status)
        give_up("%s: %s", s->name, sparsed_error(s->client));
}

static double ms_since(double began)
{
    return 1e3 * (seconds_now() - began);
}

/* The buffer holds the values, a vector, and then both index arrays. */
static int32_t *lay_out(ClientRun *s, int64_t entries, int64_t row_indices)
{
    int64_t rows = s->workload.rows;

    must(s, sparsed_buffer_new(s->client, 8 * (entries + rows) + 4 * (row_indices + entries), &s->buffer));
    s->x = (double *)s->buffer + entries;

    int32_t *indices = (int32_t *)(s->x + rows);

    s->values = sparsed_f64(s->buffer, entries);
    s->pattern = (sparsed_pattern){.rows = rows,
                                   .cols = rows,
                                   .row_indices = sparsed_i32(indices, row_indices),
                                   .col_indices = sparsed_i32(indices + row_indices, entries)};
    return indices;
}

static void load_rows(ClientRun *s)
{
    int64_t rows = s->workload.rows;

    s->rows = workload_rows(&s->workload, 0, rows, (int)sysconf(_SC_NPROCESSORS_ONLN), false);

    int64_t entries = s->rows.offsets[rows];
    int32_t *indices = lay_out(s, entries, rows + 1);

    for (int64_t row = 0; row <= rows; row++)
        indices[row] = (int32_t)s->rows.offsets[row];
    for (int64_t p = 0; p < entries; p++)
        indices[rows + 1 + p] = (int32_t)s->rows.columns[p];
    memcpy(s->buffer, s->rows.values, entries * sizeof(double));
}

static void unload(ClientRun *s)
{
    if (s->buffer)
        must(s, sparsed_buffer_free(s->client, s->buffer));
    s->buffer = NULL;
    workload_csr_free(&s->rows);
}

static double true_residual(const ClientRun *s)
{
    double squares = 0;

    for (int64_t row = 0; row < s->workload.rows; row++) {
        double r = 1;

        for (int64_t p = s->rows.offsets[row]; p < s->rows.offsets[row + 1]; p++)
            r -= s->rows.values[p] * s->x[s->rows.columns[p]];
        squares += r * r;
    }
    return sqrt(squares / (double)s->workload.rows);
}

typedef struct {
    double whole, first, again, setup, refresh;
} SolveTimes;

/* From the client's arrays to the answer in its memory, with a new matrix and so a new set-up. */
static SolveTimes solve_afresh(ClientRun *s, const sparsed_solve_options *options, sparsed_report *report)
{
    sparsed_vector b, x;
    SolveTimes times = {0};
    double began = seconds_now();

    must(s, sparsed_matrix_from_csr(s->client, &s->pattern, s->values, &s->a));
    must(s, sparsed_vector_new(s->client, SPARSED_F64, s->workload.rows, 1, &b));
    must(s, sparsed_vector_new(s->client, SPARSED_F64, s->workload.rows, 1, &x));
    must(s, sparsed_vector_fill(s->client, b, sparsed_real(1)));

    double solving = seconds_now();

    must(s, sparsed_solve(s->client, s->a, sparsed_resident(b), sparsed_resident_out(x), options, report));
    times.first = ms_since(solving);
    times.setup = 1e3 * report->setup_seconds;
    must(s, sparsed_vector_read(s->client, x, 0, sparsed_f64_out(s->x, s->workload.rows)));
    times.whole = ms_since(began);
    times.again = times.first - times.setup;
    if (times.first < 1000) {
        sparsed_report changed;

        solving = seconds_now();
        must(s, sparsed_solve(s->client, s->a, sparsed_resident(b), sparsed_resident_out(x), options, report));
        times.again = ms_since(solving);
        must(s, sparsed_matrix_shift(s->client, s->a, sparsed_real(1e-3)));
        must(s, sparsed_solve(s->client, s->a, sparsed_resident(b), sparsed_resident_out(x), options, &changed));
        times.refresh = 1e3 * changed.setup_seconds;
    }
    must(s, sparsed_destroy(s->client, s->a.handle));
    must(s, sparsed_destroy(s->client, b.handle));
    must(s, sparsed_destroy(s->client, x.handle));
    return times;
}

static void solve_figure(const ClientRun *s, const char *settings, const char *phase, double value, const char *remark)
{
    char measure[256];

    snprintf(measure, sizeof measure, "daemon %s %s", settings, phase);
    figure(measure, s->name, value, "%s", remark);
}

/* The best of up to three runs counts, as it does for the peers. */
static void measure_solve(ClientRun *s, const char *settings)
{
    char *words = strdup(settings), *rest = words, remark[256];
    sparsed_solve_options options = {0};
    sparsed_report report;

    options.method = strsep(&rest, ":");
    options.preconditioner = strsep(&rest, ":");
    options.parameters = comparable_parameters(options.method, rest);
    if (!s->buffer)
        load_rows(s);

    SolveTimes first = solve_afresh(s, &options, &report), best = first;
    double residual = true_residual(s);

    if (!(residual <= 1.01e-8))
        give_up("%s: the residual of %s is %g", s->name, settings, residual);
    for (int run = 1; run < REPEATS && first.first < 1000; run++) {
        SolveTimes next = solve_afresh(s, &options, &report);

        best = (SolveTimes){fmin(best.whole, next.whole), fmin(best.first, next.first), fmin(best.again, next.again),
                            fmin(best.setup, next.setup), fmin(best.refresh, next.refresh)};
    }
    snprintf(remark, sizeof remark, "%s + %s, %lld iterations, residual %.1e", report.method, report.preconditioner,
             (long long)report.iterations, residual);
    solve_figure(s, settings, "solve", best.again, remark);
    solve_figure(s, settings, "in all", best.first, remark);
    snprintf(remark, sizeof remark, "the first run took %.4g", first.first - first.again);
    solve_figure(s, settings, "set-up", best.first - best.again, remark);
    if (best.refresh > 0)
        solve_figure(s, settings, "set-up again", best.refresh / best.setup,
                     "over the first set-up, by the daemon's clock");
    solve_figure(s, settings, "arrays to answer", best.whole, "CSR arrays and x in a shared buffer");
    free(words);
}

static double time_updates(ClientRun *s, sparsed_array values)
{
    double times[11];

    for (size_t i = 0; i < COUNT_OF(times); i++) {
        double began = seconds_now();

        must(s, sparsed_matrix_update(s->client, s->a, values, NULL));
        times[i] = ms_since(began);
    }
    return median(times, COUNT_OF(times));
}

static void check_diagonal(ClientRun *s, const int32_t *rows, const int32_t *columns)
{
    must(s, sparsed_matrix_diagonal(s->client, s->a, sparsed_f64_out(s->x, s->workload.rows)));
    for (int64_t p = 0; p < s->values.count; p++)
        s->x[rows[p]] -= rows[p] == columns[p] ? ((double *)s->buffer)[p] : 0;
    for (int64_t row = 0; row < s->workload.rows; row++)
        if (!(fabs(s->x[row]) < 1e-9))
            give_up("%s: the diagonal of row %lld is off by %g", s->name, (long long)row, s->x[row]);
}

static void measure_assembly(ClientRun *s)
{
    int64_t entries = s->workload.elements * WORKLOAD_ELEMENT_ENTRIES;
    double times[REPEATS];
    sparsed_vector resident;

    unload(s);

    int32_t *indices = lay_out(s, entries, entries);

    workload_elements(&s->workload, 0, s->workload.elements, indices, indices + entries, s->buffer);
    for (int run = 0; run < REPEATS; run++) {
        double began = seconds_now();

        must(s, sparsed_matrix_from_coo(s->client, &s->pattern, s->values, &s->a));
        times[run] = ms_since(began);
        if (run + 1 < REPEATS)
            must(s, sparsed_destroy(s->client, s->a.handle));
    }

    double first = times[0];

    figure("daemon assembly pattern", s->name, median(times, REPEATS), "with the first values; the first run took %.4g",
           first);
    figure("daemon assembly shared values", s->name, time_updates(s, s->values), "from the client's shared buffer");
    must(s, sparsed_vector_from(s->client, s->values, 1, &resident));
    figure("daemon assembly values", s->name, time_updates(s, sparsed_resident(resident)), "from a resident vector");
    check_diagonal(s, indices, indices + entries);
    must(s, sparsed_destroy(s->client, resident.handle));
    must(s, sparsed_destroy(s->client, s->a.handle));
    unload(s);
}

int main(int argc, char **argv)
{
    ClientRun s = {.client = sparsed_client_new(), .name = "the daemon"};

    must(&s, sparsed_start(s.client, NULL));
    for (int i = 1; i < argc; i++) {
        Workload workload;
        Error err;

        if (workload_parse(argv[i], &workload, &err) == STATUS_OK) {
            unload(&s);
            s.name = argv[i];
            s.workload = workload;
        } else if (!s.workload.kind) {
            give_up("%s", err.message);
        } else if (strcmp(argv[i], "assembly") == 0) {
            measure_assembly(&s);
        } else {
            measure_solve(&s, argv[i]);
        }
    }
    unload(&s);
    sparsed_client_free(s.client);
    return 0;
}
