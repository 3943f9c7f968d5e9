/* Measures the service through libsparsed and real daemons, on the back end that SPARSED_BACKEND names.
 *
 *     service-bench [--quick] [--ranks N] [--workload KIND:N] [ROW]... */
#include "tests/bench/service.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/workloads.h"

static const struct {
    const char *name;
    Row *run;
} rows[] = {
    {"round-trip", row_round_trip},
    {"upload", row_upload},
    {"parallel-upload", row_parallel_upload},
    {"idle", row_idle},
    {"memory", row_memory},
    {"batching", row_batching},
    {"mixed", row_mixed_load},
    {"responsiveness", row_responsiveness},
    {"placement", row_placement},
    {"sweep", row_sweep},
    {"spare-rank", row_spare_rank},
    {"parts", row_parts},
};

void must(sparsed_client *client, sparsed_status status)
{
    if (status)
        give_up("%s", sparsed_error(client));
}

sparsed_client *start_daemon(int ranks)
{
    static const char *const arguments[] = {"--log-level", "request", NULL};
    sparsed_client *client = sparsed_client_new();

    must(client, sparsed_start(client, &(sparsed_start_options){.ranks = ranks, .arguments = arguments}));
    return client;
}

sparsed_client *join_daemon(const sparsed_client *first)
{
    sparsed_client *client = sparsed_client_new();

    must(client, sparsed_connect(client, sparsed_endpoint(first), NULL));
    return client;
}

sparsed_matrix make_workload(sparsed_client *client, const char *name, sparsed_info *info, double *seconds)
{
    Workload workload;
    WorkloadCsr csr;
    sparsed_matrix a;
    Error err;

    if (workload_parse(name, &workload, &err) || workload_csr(&workload, 0, workload.rows, &csr, &err))
        give_up("%s", err.message);

    int64_t n = workload.rows, count = csr.offsets[n];
    sparsed_pattern pattern = {.rows = n,
                               .cols = n,
                               .row_indices = sparsed_i64(csr.offsets, n + 1),
                               .col_indices = sparsed_i64(csr.columns, count)};
    double start = seconds_now();
    must(client, sparsed_matrix_from_csr(client, &pattern, sparsed_f64(csr.values, count), &a));
    if (seconds)
        *seconds = seconds_now() - start;
    workload_csr_free(&csr);
    must(client, sparsed_matrix_drop_plan(client, a));
    must(client, sparsed_describe(client, a.handle, info));
    return a;
}

sparsed_vector make_filled(sparsed_client *client, int64_t length, double value)
{
    sparsed_vector v;

    must(client, sparsed_vector_new(client, SPARSED_F64, length, 1, &v));
    must(client, sparsed_vector_fill(client, v, sparsed_real(value)));
    return v;
}

static int compare(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;

    return (x > y) - (x < y);
}

double percentile(double *samples, size_t count, double share)
{
    qsort(samples, count, sizeof *samples, compare);
    return samples[(size_t)ceil(share * (double)(count - 1))];
}

void print_row(const char *name, double figure, const char *unit, bool at_most, double target, const char *detail, ...)
{
    va_list arguments;

    printf("%-34s %8.2f %-2s  ", name, figure, unit);
    if (target > 0)
        printf("target %s %-5g %-6s  ", at_most ? "<=" : ">=", target,
               (at_most ? figure <= target : figure >= target) ? "met" : "MISSED");
    else
        printf("%-24s", "no target");
    va_start(arguments, detail);
    vprintf(detail, arguments);
    va_end(arguments);
    putchar('\n');
    fflush(stdout);
}

void rank_figures(sparsed_client *client, const char *key, double *figures, int ranks)
{
    const char *text;

    must(client, sparsed_daemon_status(client, &text));

    json_t *status = json_loads(text, 0, NULL);
    for (int rank = 0; rank < ranks; rank++)
        figures[rank] =
            json_number_value(json_object_get(json_array_get(json_object_get(status, "devices"), (size_t)rank), key));
    json_decref(status);
}

void row_idle(const Settings *settings)
{
    sparsed_client *client = start_daemon(2);
    double before[2], after[2], start = seconds_now();

    rank_figures(client, "cpu_seconds", before, 2);
    usleep(settings->quick ? 100000 : 5000000);
    rank_figures(client, "cpu_seconds", after, 2);

    double scale = 100 / (seconds_now() - start), first = scale * (after[0] - before[0]),
           second = scale * (after[1] - before[1]);
    print_row("idle, share of a core", fmax(first, second), "%", true, 3, "rank 0 %.2f%%, rank 1 %.2f%%", first,
              second);
    sparsed_client_free(client);
}

typedef struct {
    double seconds, bytes, peak, entries, csr_bytes;
} Footprint;

static Footprint measure_footprint(const char *workload)
{
    sparsed_client *client = start_daemon(1);
    Footprint footprint = {.seconds = INFINITY};
    double empty;

    rank_figures(client, "used_bytes", &empty, 1);
    for (int run = 0; run < 3; run++) {
        sparsed_info info;
        double seconds;
        sparsed_matrix a = make_workload(client, workload, &info, &seconds);

        rank_figures(client, "used_bytes", &footprint.bytes, 1);
        rank_figures(client, "peak_bytes", &footprint.peak, 1);
        footprint = (Footprint){fmin(seconds, footprint.seconds), footprint.bytes - empty, footprint.peak - empty,
                                (double)info.nnz, 12.0 * (double)info.nnz + 4.0 * (double)(info.rows + 1)};
        must(client, sparsed_destroy(client, a.handle));
    }
    sparsed_client_free(client);
    return footprint;
}

/* The growth is scaled to exactly ten times the entries. */
void row_memory(const Settings *settings)
{
    Footprint small = measure_footprint(settings->quick ? "jump7:13" : "jump7:80");
    Footprint large = measure_footprint(settings->quick ? "jump7:28" : "jump7:172");
    Footprint mesh = measure_footprint(settings->quick ? "mesh:20" : "mesh:80");
    double scale = 10 * small.entries / large.entries;

    print_row("matrix memory over CSR, stencil", large.bytes / large.csr_bytes, "x", true, 1.5, "%.1f MB",
              1e-6 * large.bytes);
    print_row("matrix memory over CSR, mesh", mesh.bytes / mesh.csr_bytes, "x", true, 1.5, "%.1f MB",
              1e-6 * mesh.bytes);
    print_row("ten times the input, time", scale * large.seconds / small.seconds, "x", true, 12, "%.3f s, then %.3f s",
              small.seconds, large.seconds);
    print_row("ten times the input, peak memory", scale * large.peak / small.peak, "x", true, 12,
              "%.1f MB, then %.1f MB", 1e-6 * small.peak, 1e-6 * large.peak);
}

static Row *find_row(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (!strcmp(rows[i].name, name))
            return rows[i].run;
    give_up("there is no row or option \"%s\"", name);
}

int main(int argc, char **argv)
{
    Settings settings = {.ranks = 1};
    int first = 1;

    for (; first < argc && argv[first][0] == '-'; first++) {
        if (!strcmp(argv[first], "--quick"))
            settings.quick = true;
        else if (!strcmp(argv[first], "--ranks") && first + 1 < argc)
            settings.ranks = (int)strtol(argv[++first], NULL, 10);
        else if (!strcmp(argv[first], "--workload") && first + 1 < argc)
            settings.workload = argv[++first];
        else
            break;
    }
    for (int i = first; i < argc; i++)
        find_row(argv[i])(&settings);
    for (size_t i = 0; first == argc && i < COUNT_OF(rows); i++)
        rows[i].run(&settings);
    return EXIT_SUCCESS;
}
