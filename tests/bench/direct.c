/* Times the direct solver phase by phase, and each kind of call within its factorisation and its solve.
 *
 *   direct_bench FILE...
 *
 * A file has four 32-bit numbers: the rows, the entries, the ScalarType and the FrontSymmetry. Then come the arrays of
 * a CSR matrix with sorted rows: the starts, the columns and the values. */
#include "dist/comm/world.h"
#include "dist/direct/factors.h"
#include "proto/units.h"
#include "tests/bench/figures.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    Work work;
    double mark;
    Csr a;
    ScalarType type;
    FrontSymmetry symmetry;
} DirectRun;

static double lap(DirectRun *run)
{
    double before = run->mark;

    device_wait(run->work.device);
    if (!work_ok(&run->work))
        give_up("%s", run->work.err->message);
    run->mark = seconds_now();
    return 1e3 * (run->mark - before);
}

static void *read_array(DirectRun *run, FILE *file, int64_t count, size_t size)
{
    void *host = host_array(count, size);

    if (fread(host, size, (size_t)count, file) != (size_t)count)
        give_up("the file ends early");
    void *uploaded = work_upload(&run->work, host, count, size);

    free(host);
    return uploaded;
}

static void read_matrix(DirectRun *run, const char *path)
{
    FILE *file = fopen(path, "rb");
    int32_t header[4];

    if (!file || fread(header, sizeof header, 1, file) != 1)
        give_up("cannot read %s", path);
    run->a = (Csr){.rows = header[0], .columns = header[0], .entries = header[1]};
    run->type = (ScalarType)header[2];
    run->symmetry = (FrontSymmetry)header[3];
    run->a.start = read_array(run, file, header[0] + 1, sizeof(int32_t));
    run->a.column = read_array(run, file, header[1], sizeof(int32_t));
    run->a.values = read_array(run, file, header[1], scalar_size(run->type));
    fclose(file);
}

static Elimination *analyse(DirectRun *run)
{
    EliminationOptions options = {run->symmetry == FRONTS_GENERAL, MATCHING_AUTO, scalar_size(run->type)};

    lap(run);

    Elimination *e = elimination_begin(&run->work, &run->a, run->type, &options);

    printf("  inspect %.1f", lap(run));
    while (!elimination_poll(e, 0.01))
        continue;
    printf(", host %.1f", lap(run));
    elimination_finish(&run->work, e, &run->a);
    printf(", place %.1f; %d fronts in %d levels, the largest %d; %.1f M entries, %.0f Gflop, updates %.0f M\n",
           lap(run), e->schedule.front_count, e->schedule.levels, e->schedule.largest_front,
           1e-6 * (double)e->schedule.entries * (1 + options.general), 1e-9 * e->schedule.flops,
           1e-6 * (double)e->schedule.update_size);
    return e;
}

static void begin(DirectRun *run, Factors *factors, Elimination *e)
{
    factors_release(factors);
    factors_begin(&run->work, factors, e, &run->a, (Dense){run->a.values, 0}, 1, run->type, run->symmetry, run->type);
}

/* Waiting after each call adds its launch's delay. */
static void profile(DirectRun *run, const FrontArrays *arrays, const FrontCall *calls, int64_t count)
{
    static const char *const names[] = {"assemble", "tile", "scale", "update", "forward", "below", "backward", "above"};
    double times[COUNT_OF(names)] = {0};
    int counts[COUNT_OF(names)] = {0};

    lap(run);
    for (const FrontCall *call = calls; call < calls + count; call++) {
        fronts_run(run->work.device, run->type, arrays, call, 1);
        times[call->operation] += lap(run);
        counts[call->operation]++;
    }
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (counts[i] > 0)
            printf(" %s %.1f (%d)", names[i], times[i], counts[i]);
}

static void measure_solve(DirectRun *run, const Factors *factors)
{
    const Schedule *schedule = &factors->elimination->schedule;
    FactorsWorkspace workspace = factors_workspace(&run->work, &run->work.temporaries, factors, 1);
    Dense x = {work_zeros(&run->work, run->a.rows, scalar_size(run->type)), 0};
    FrontArrays arrays = factors->arrays;
    double best = INFINITY;

    lap(run);
    for (int repeat = 0; repeat < 3; repeat++) {
        factors_solve(factors, &workspace, OPERATION_NONE, x, x, 1);
        best = fmin(best, lap(run));
    }
    printf("  solve %.2f:", best);
    arrays.x = workspace.x;
    arrays.carried = workspace.carried;
    profile(run, &arrays, schedule->calls + schedule->factor_calls, schedule->forward_calls + schedule->backward_calls);
    printf("\n");
}

static void measure(DirectRun *run)
{
    Elimination *e = analyse(run);
    Factors factors = {0};

    for (int again = 0; again < 2; again++) {
        begin(run, &factors, e);
        printf("  load %.1f", lap(run));
        while (!factors_advance(&run->work, &factors))
            continue;
        printf(", factor %.1f;", lap(run));
    }
    printf(" %lld perturbed, growth %.0e\n", (long long)factors.summaries->perturbed, factors.summaries->growth);
    measure_solve(run, &factors);
    begin(run, &factors, e);
    printf(" ");
    profile(run, &factors.arrays, e->schedule.calls, e->schedule.factor_calls);
    printf("\n");
    factors_release(&factors);
    elimination_release(e);
}

int main(int argc, char **argv)
{
    Group *group;
    Error err;
    bool is_root;

    if (world_start(&(WorldOptions){.backend = getenv("SPARSED_BACKEND")}, &group, &is_root, &err))
        give_up("%s", err.message);
    for (int i = 1; i < argc; i++) {
        DirectRun run = {.work = work_begin(group, &err)};

        printf("%s, in ms\n", argv[i]);
        read_matrix(&run, argv[i]);
        measure(&run);
        work_end(&run.work);
        fflush(stdout);
    }
    world_stop(group, 0);
    return 0;
}
