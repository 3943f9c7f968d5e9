/* The service under several clients at once, each on a thread of its own. */
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "tests/bench/service.h"

enum {
    BATCH_CLIENTS = 8,
    MIXED_CLIENTS = 64,
    CHAIN = 200, /* rows of a mixed client's own matrix */
    GRID = 10,
    GRID_ROWS = GRID * GRID * GRID,
};

typedef struct {
    pthread_t thread;
    sparsed_client *client;
    int number, steps;
    sparsed_matrix a;
    sparsed_vector b, x;
    sparsed_report report;
} LoadClient;

static const sparsed_solve_options CG_JACOBI = {.method = "cg", .preconditioner = "jacobi"};

static double run_together(LoadClient *members, int count, void *(*work)(void *))
{
    double start = seconds_now();

    for (int i = 0; i < count; i++)
        if (pthread_create(&members[i].thread, NULL, work, &members[i]))
            give_up("cannot start a thread");
    for (int i = 0; i < count; i++)
        pthread_join(members[i].thread, NULL);
    return seconds_now() - start;
}

static void *solve_resident(void *argument)
{
    LoadClient *member = argument;

    must(member->client, sparsed_solve(member->client, member->a, sparsed_resident(member->b),
                                       sparsed_resident_out(member->x), &CG_JACOBI, &member->report));
    return NULL;
}

static double norm_of_x(const LoadClient *member)
{
    double norm;

    must(member->client, sparsed_vector_norm(member->client, member->x, &norm, 1));
    return norm;
}

void row_batching(const Settings *settings)
{
    sparsed_client *first = start_daemon(settings->ranks);
    bool on_gpu = strcmp(sparsed_backend(first), "cpu") != 0;
    const char *by_default = settings->quick ? "poisson27:12" : on_gpu ? "poisson27:160" : "poisson27:64";
    const char *workload = settings->workload ? settings->workload : by_default;
    LoadClient *members = host_array(BATCH_CLIENTS, sizeof *members);
    double in_turn = INFINITY, together = INFINITY, alone[BATCH_CLIENTS];
    sparsed_info info;
    sparsed_matrix a = make_workload(first, workload, &info, NULL);

    for (int i = 0; i < BATCH_CLIENTS; i++) {
        sparsed_client *client = join_daemon(first);

        members[i] = (LoadClient){.client = client,
                                  .a = a,
                                  .b = make_filled(client, info.rows, 1 + i / 7.0),
                                  .x = make_filled(client, info.rows, 0)};
    }
    for (int run = 0; run < 3; run++) {
        double start = seconds_now();

        for (int i = 0; i < BATCH_CLIENTS; i++)
            solve_resident(&members[i]);
        in_turn = fmin(in_turn, seconds_now() - start);
        for (int i = 0; i < BATCH_CLIENTS; i++)
            alone[i] = norm_of_x(&members[i]);
        together = fmin(together, run_together(members, BATCH_CLIENTS, solve_resident));
        for (int i = 0; i < BATCH_CLIENTS; i++)
            if (norm_of_x(&members[i]) != alone[i])
                give_up("client %d got another answer in the batch than alone", i);
    }
    print_row("8 solves at once over in turn", in_turn / together, "x", false, on_gpu ? 2 : 0,
              "%s on %s: %.3f s and %.3f s, %d columns, best of 3", workload, sparsed_backend(first), together, in_turn,
              members[0].report.batch_columns);
    for (int i = 0; i < BATCH_CLIENTS; i++)
        sparsed_client_free(members[i].client);
    sparsed_client_free(first);
    free(members);
}

static void expect_close(const LoadClient *member, const char *what, const double *got, const double *wanted, int count)
{
    for (int i = 0; i < count; i++)
        if (!(fabs(got[i] - wanted[i]) <= 1e-5 * (1 + fabs(wanted[i]))))
            give_up("client %d got a wrong %s: element %d is %g, not %g", member->number, what, i, got[i], wanted[i]);
}

/* The 7-point Laplacian of the shared matrix. */
static void apply_grid(const double *x, double *y)
{
    for (int row = 0; row < GRID_ROWS; row++) {
        y[row] = 6 * x[row];
        for (int stride = 1; stride < GRID_ROWS; stride *= GRID)
            y[row] -=
                (row / stride % GRID ? x[row - stride] : 0) + (row / stride % GRID < GRID - 1 ? x[row + stride] : 0);
    }
}

static void use_shared_matrix(const LoadClient *member, int step)
{
    sparsed_client *client = member->client;
    double x[GRID_ROWS], b[GRID_ROWS], got[GRID_ROWS];
    sparsed_job job;

    for (int i = 0; i < GRID_ROWS; i++)
        x[i] = sin(i + 0.1 * member->number + step);
    apply_grid(x, b);
    must(client, sparsed_multiply(client, member->a, sparsed_f64(x, GRID_ROWS), sparsed_f64_out(got, GRID_ROWS)));
    expect_close(member, "product", got, b, GRID_ROWS);
    must(client, sparsed_submit(client, member->a, sparsed_f64(b, GRID_ROWS), sparsed_none_out(), &CG_JACOBI, &job));
    must(client, sparsed_ping(client));
    must(client, sparsed_job_wait(client, job, sparsed_f64_out(got, GRID_ROWS), NULL, NULL, NULL));
    must(client, sparsed_job_forget(client, job));
    expect_close(member, "job's solution", got, x, GRID_ROWS);
}

/* A diagonal matrix that no other client has, with new values after the first solve. */
static void use_own_matrix(const LoadClient *member, int step)
{
    sparsed_client *client = member->client;
    int32_t indices[CHAIN];
    double values[CHAIN], b[CHAIN], x[CHAIN], wanted[CHAIN];
    sparsed_pattern pattern = {.rows = CHAIN,
                               .cols = CHAIN,
                               .row_indices = sparsed_i32(indices, CHAIN),
                               .col_indices = sparsed_i32(indices, CHAIN)};
    sparsed_matrix a;

    for (int i = 0; i < CHAIN; i++) {
        indices[i] = i;
        values[i] = 1 + member->number + i % 5;
        b[i] = step + i;
    }
    must(client, sparsed_matrix_from_coo(client, &pattern, sparsed_f64(values, CHAIN), &a));
    for (int copies = 1; copies <= 2; copies++) {
        for (int i = 0; i < CHAIN; i++)
            wanted[i] = b[i] / (copies * values[i]);
        must(client, sparsed_solve(client, a, sparsed_f64(b, CHAIN), sparsed_f64_out(x, CHAIN), NULL, NULL));
        expect_close(member, "solution", x, wanted, CHAIN);
        must(client,
             sparsed_matrix_update(client, a, sparsed_f64(values, CHAIN), &(sparsed_update_options){.add = true}));
    }
    must(client, sparsed_destroy(client, a.handle));
}

static void *work_mixed(void *argument)
{
    const LoadClient *member = argument;

    for (int step = 0; step < member->steps; step++)
        ((step + member->number) % 2 ? use_shared_matrix : use_own_matrix)(member, step);
    return NULL;
}

void row_mixed_load(const Settings *settings)
{
    sparsed_client *first = start_daemon(settings->ranks);
    LoadClient *members = host_array(MIXED_CLIENTS, sizeof *members);
    int steps = settings->quick ? 2 : 40;
    sparsed_info info;
    sparsed_matrix a = make_workload(first, "poisson7:10", &info, NULL);

    for (int i = 0; i < MIXED_CLIENTS; i++)
        members[i] = (LoadClient){.client = join_daemon(first), .number = i, .steps = steps, .a = a};

    double seconds = run_together(members, MIXED_CLIENTS, work_mixed);
    printf("64 clients with mixed work: all %d multiplies and %d solves came back right, in %.2f s\n",
           MIXED_CLIENTS * steps / 2, MIXED_CLIENTS * steps * 3 / 2, seconds);
    for (int i = 0; i < MIXED_CLIENTS; i++)
        sparsed_client_free(members[i].client);
    sparsed_client_free(first);
    free(members);
}

static sparsed_job start_long_solve(sparsed_client *client, sparsed_matrix a, sparsed_vector b)
{
    const sparsed_solve_options slow = {
        .method = "cg", .preconditioner = "none", .rtol = 1e-12, .max_iterations = 1000000};
    sparsed_job_info info = {0};
    sparsed_job job;

    must(client, sparsed_submit(client, a, sparsed_resident(b), sparsed_none_out(), &slow, &job));
    while (!info.iterations && info.state != SPARSED_JOB_DONE)
        must(client, sparsed_job_poll(client, job, 0.01, &info));
    return job;
}

/* A sample counts only if the long solve was still running after it. */
void row_responsiveness(const Settings *settings)
{
    size_t count = settings->quick ? 5 : 300;
    double *pings = host_array(count, sizeof *pings), *solves = host_array(count, sizeof *solves);
    sparsed_client *busy = start_daemon(settings->ranks), *client = join_daemon(busy);
    sparsed_info large, small;
    const char *workload = settings->quick                        ? "jump7:48"
                           : strcmp(sparsed_backend(busy), "cpu") ? "jump7:256"
                                                                  : "jump7:128";
    sparsed_matrix a = make_workload(busy, workload, &large, NULL);
    sparsed_vector b = make_filled(busy, large.rows, 1);
    LoadClient member = {.client = client, .a = make_workload(client, "poisson7:16", &small, NULL)};
    sparsed_job job = start_long_solve(busy, a, b);

    member.b = make_filled(client, small.rows, 1);
    member.x = make_filled(client, small.rows, 0);
    for (size_t i = 0; i < count;) {
        sparsed_job_info info;
        double start = seconds_now();

        must(client, sparsed_ping(client));
        pings[i] = 1e3 * (seconds_now() - start);
        start = seconds_now();
        solve_resident(&member);
        solves[i] = 1e3 * (seconds_now() - start);
        must(busy, sparsed_job_poll(busy, job, 0.001 * (double)(i % 7), &info));
        if (info.state == SPARSED_JOB_DONE)
            job = start_long_solve(busy, a, b);
        else
            i++;
    }
    print_row("ping during a long solve, p99", percentile(pings, count, 0.99), "ms", true, 10,
              "median %.2f ms, beside %s", percentile(pings, count, 0.5), workload);
    print_row("small solve during it, p99", percentile(solves, count, 0.99), "ms", true, 200,
              "median %.1f ms, poisson7:16", percentile(solves, count, 0.5));
    sparsed_client_free(client);
    sparsed_client_free(busy);
    free(pings);
    free(solves);
}
