/* New values for a finite-element matrix of many parts, against those for the same matrix as one part. */
#include <math.h>
#include <stdlib.h>

#include "tests/bench/service.h"

enum {
    PARTS = 64,
    RUNS = 9
};

typedef struct {
    sparsed_client *client;
    Workload workload;
    int32_t *rows, *columns;
    double *values;
    sparsed_vector diagonal;
} Mesh;

static int64_t first_entry(const Mesh *mesh, int part, int parts)
{
    return mesh->workload.elements * part / parts * WORKLOAD_ELEMENT_ENTRIES;
}

static sparsed_array values_of(const Mesh *mesh, int part, int parts)
{
    int64_t first = first_entry(mesh, part, parts);

    return sparsed_f64(mesh->values + first, first_entry(mesh, part + 1, parts) - first);
}

static sparsed_matrix assemble(const Mesh *mesh, int parts)
{
    sparsed_client *client = mesh->client;
    sparsed_assembly assembly;
    sparsed_matrix a;

    must(client, sparsed_assembly_new(client, SPARSED_F64, mesh->workload.rows, mesh->workload.rows, NULL, &assembly));
    for (int part = 0; part < parts; part++) {
        sparsed_array values = values_of(mesh, part, parts);
        int64_t first = first_entry(mesh, part, parts);
        sparsed_pattern pattern = {.row_indices = sparsed_i32(mesh->rows + first, values.count),
                                   .col_indices = sparsed_i32(mesh->columns + first, values.count)};

        must(client, sparsed_assembly_add(client, assembly, part, &pattern, values));
    }
    must(client, sparsed_assembly_commit(client, assembly, &a));
    return a;
}

static double busy_seconds(const Mesh *mesh)
{
    double seconds;

    rank_figures(mesh->client, "busy_seconds", &seconds, 1);
    return seconds;
}

/* The least seconds that a round of updates has taken, up to a first use of the matrix. */
typedef struct {
    double busy;    /* of rank 0, without the threads that receive */
    double elapsed; /* for the client */
} Cost;

static void time_round(const Mesh *mesh, sparsed_matrix a, int parts, bool add, Cost *cost)
{
    double before = busy_seconds(mesh), start = seconds_now();

    for (int part = 0; part < parts; part++)
        must(mesh->client, sparsed_matrix_update(mesh->client, a, values_of(mesh, part, parts),
                                                 &(sparsed_update_options){.part = part, .add = add}));
    must(mesh->client, sparsed_matrix_diagonal(mesh->client, a, sparsed_resident_out(mesh->diagonal)));
    cost->elapsed = fmin(cost->elapsed, seconds_now() - start);
    cost->busy = fmin(cost->busy, busy_seconds(mesh) - before);
}

static void measure(const Mesh *mesh, const char *name, bool add, int runs)
{
    sparsed_matrix whole = assemble(mesh, 1), divided = assemble(mesh, PARTS);
    Cost one = {INFINITY, INFINITY}, many = one;
    double norms[2];

    for (int run = 0; run < runs; run++) {
        for (int64_t i = 0; i < first_entry(mesh, 1, 1); i++)
            mesh->values[i] *= 1.5;
        time_round(mesh, whole, 1, add, &one);
        time_round(mesh, divided, PARTS, add, &many);
    }
    must(mesh->client, sparsed_matrix_norm(mesh->client, whole, SPARSED_NORM_FROBENIUS, &norms[0]));
    must(mesh->client, sparsed_matrix_norm(mesh->client, divided, SPARSED_NORM_FROBENIUS, &norms[1]));
    if (!(fabs(norms[1] / norms[0] - 1) < 1e-12))
        give_up("the parts give another matrix than the whole");
    print_row(name, many.busy / one.busy, "x", true, 2, "%.1f ms against %.1f; for the client %.1f against %.1f",
              1e3 * many.busy, 1e3 * one.busy, 1e3 * many.elapsed, 1e3 * one.elapsed);
}

void row_parts(const Settings *settings)
{
    Mesh mesh = {.client = start_daemon(settings->ranks),
                 .workload = workload_named(settings->quick ? "q1:6" : "q1:44")};
    int64_t entries = first_entry(&mesh, 1, 1);
    int runs = settings->quick ? 1 : RUNS;

    mesh.rows = host_array(entries, sizeof *mesh.rows);
    mesh.columns = host_array(entries, sizeof *mesh.columns);
    mesh.values = host_array(entries, sizeof *mesh.values);
    workload_elements(&mesh.workload, 0, mesh.workload.elements, mesh.rows, mesh.columns, mesh.values);
    mesh.diagonal = make_filled(mesh.client, mesh.workload.rows, 0);
    measure(&mesh, "64 parts over one, inserted", false, runs);
    measure(&mesh, "64 parts over one, added", true, runs);
    /* The whole is large enough for a shipment, whose copying is not the main thread's. Each part is too small. */
    if (settings->ranks > 1) {
        setenv("SPARSED_THROUGH_RANK_0", "1", true);
        measure(&mesh, "inserted, all through rank 0", false, runs);
        measure(&mesh, "added, all through rank 0", true, runs);
        unsetenv("SPARSED_THROUGH_RANK_0");
    }
    free(mesh.rows);
    free(mesh.columns);
    free(mesh.values);
    sparsed_client_free(mesh.client);
}
