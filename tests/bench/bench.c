/* Reads the measures from the command line, and keeps the current workload's matrix for those that follow.
 *
 *   [mpiexec -n N] layers_bench [--profile] WORKLOAD MEASURE... [WORKLOAD MEASURE...] */
#include "tests/bench/bench.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "dist/comm/world.h"
#include "kernels/arrays.h"
#include "tests/bench/profile.h"

static struct {
    Matrix *matrix;
    WorkloadCsr rows;
    bool varied;
} held;

void must(const Bench *bench, Status status)
{
    if (status != STATUS_OK)
        give_up("%s: %s", bench->name, bench->err.message);
}

static void drop_matrix(void)
{
    matrix_release(held.matrix);
    workload_csr_free(&held.rows);
    held.matrix = NULL;
}

static Rows upload_rows(Work *work, Layout *layout, const WorkloadCsr *host)
{
    int32_t entries = (int32_t)host->offsets[layout->count], *start = work_host(work, layout->count + 1, sizeof *start);
    int64_t *column = work_upload(work, host->columns, entries, sizeof *column);
    double *values = work_upload(work, host->values, entries, sizeof *values);
    Remap remap;

    for (int32_t row = 0; start && row <= layout->count; row++)
        start[row] = (int32_t)host->offsets[row];

    int32_t *row =
        array_groups(work, work_upload(work, start, layout->count + 1, sizeof *start), layout->count, entries);
    Rows rows = rows_move(work, entries, ghosts_globalize(work, layout, &(Ghosts){0}, row, entries), column, layout,
                          layout, &remap);

    rows.csr.values = remap_values(work, &remap, values, SCALAR_F64);
    return rows;
}

const Matrix *bench_matrix(Bench *bench, bool varied, const WorkloadCsr **host)
{
    if (held.varied != varied)
        drop_matrix();
    if (host)
        *host = &held.rows;
    if (held.matrix)
        return held.matrix;

    Workload workload = workload_named(bench->name);
    Work work = work_begin(bench->group, &bench->err);
    Layout *layout = layout_default(&work, workload.rows);

    must(bench, work.status);
    held.varied = varied;
    held.rows = workload_rows(&workload, layout->first, layout->count,
                              (int)sysconf(_SC_NPROCESSORS_ONLN) / bench->group->local_size, varied);

    Rows rows = upload_rows(&work, layout, &held.rows);

    must(bench, matrix_finish(&work, matrix_from_rows(&work, &rows, SCALAR_F64, NULL), &held.matrix));
    return held.matrix;
}

static double synchronized_clock(Group *group)
{
    device_wait(group->device);
    comm_barrier(group);
    return seconds_now();
}

double bench_time(Bench *bench, int samples, int batch, void (*call)(Bench *, void *), void *data)
{
    double *times = host_array(samples, sizeof *times);

    call(bench, data);
    for (int s = 0; s < samples; s++) {
        double began = synchronized_clock(bench->group);

        for (int b = 0; b < batch; b++)
            call(bench, data);
        times[s] = 1e3 * (synchronized_clock(bench->group) - began) / batch;
    }
    if (bench->profiled) {
        profile_start(bench->group->device);
        call(bench, data);
        profile_stop(bench->group->device, bench->name);
    }

    double result = median(times, samples);

    free(times);
    return result;
}

static const VendorPeer *load_peer(const Group *group, const char *program)
{
    char path[4096];
    PeerEntry *entry;

    snprintf(path, sizeof path, "%s-%s.so", program, device_backend_name(group->device));

    void *module = group->size == 1 ? dlopen(path, RTLD_NOW) : NULL,
         *symbol = module ? dlsym(module, "sparsed_peer") : NULL;

    memcpy(&entry, &symbol, sizeof entry);
    return symbol ? entry() : NULL;
}

static void take_argument(Bench *bench, const char *argument)
{
    static const struct {
        const char *name;
        void (*run)(Bench *);
    } measures[] = {{"multiply", measure_multiply}, {"columns", measure_columns},
                    {"formats", measure_formats},   {"product", measure_product},
                    {"sum", measure_sum},           {"assembly", measure_assembly},
                    {"solve", measure_solve},       {"iterations", measure_iterations}};
    size_t length = strcspn(argument, ":");

    for (size_t i = 0; bench->name && i < COUNT_OF(measures); i++) {
        if (strlen(measures[i].name) == length && strncmp(argument, measures[i].name, length) == 0) {
            bench->settings = argument + length + (argument[length] == ':');
            measures[i].run(bench);
            return;
        }
    }
    drop_matrix();
    bench->name = argument;
}

int main(int argc, char **argv)
{
    Bench bench = {0};
    bool is_root;

    if (world_start(&(WorldOptions){.backend = getenv("SPARSED_BACKEND")}, &bench.group, &is_root, &bench.err))
        give_up("%s", bench.err.message);
    bench.peer = load_peer(bench.group, argv[0]);
    if (is_root)
        printf("device\t%s\t%s\n", device_backend_name(bench.group->device), bench.group->device->description);
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--profile") == 0 || strcmp(argv[i], "--no-profile") == 0)
            bench.profiled = is_root && strcmp(argv[i], "--profile") == 0 && bench.group->size == 1;
        else
            take_argument(&bench, argv[i]);
    }
    drop_matrix();
    world_stop(bench.group, 0);
    return 0;
}
