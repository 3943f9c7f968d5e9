/* Groups of ranks that work at the same time: each client with a matrix of its own, and a sweep on one matrix. */
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "tests/bench/service.h"

enum {
    RUNS = 3
};

typedef struct {
    pthread_t thread;
    sparsed_client *client;
    sparsed_matrix a;
    int64_t rows;
    double *b, *x, *answer;
    double seconds; /* for which it solves */
    double rate;    /* of its solves */
} Worker;

static const sparsed_solve_options CG_JACOBI = {.method = "cg", .preconditioner = "jacobi"};

/* A private daemon would spread every matrix, so the back end's own figure is given back to it. */
static sparsed_client *start_placing_daemon(int ranks)
{
    sparsed_client *probe = start_daemon(1), *client = sparsed_client_new();
    const char *arguments[] = {"--log-level", "request", "--min-rows-per-rank",
                               strcmp(sparsed_backend(probe), "cpu") != 0 ? "100000" : "5000", NULL};

    sparsed_client_free(probe);
    must(client, sparsed_start(client, &(sparsed_start_options){.ranks = ranks, .arguments = arguments}));
    return client;
}

static void solve(const Worker *worker, double *x)
{
    must(worker->client, sparsed_solve(worker->client, worker->a, sparsed_f64(worker->b, worker->rows),
                                       sparsed_f64_out(x, worker->rows), &CG_JACOBI, NULL));
}

static const char *workload_of(const Settings *settings)
{
    return settings->workload ? settings->workload : settings->quick ? "jump7:8" : "jump7:21";
}

/* It makes a matrix of its own, unless there is one that it `shares`. */
static Worker worker_join(const Settings *settings, const sparsed_client *first, const Worker *shares)
{
    Worker worker = {.client = join_daemon(first), .seconds = settings->quick ? 0.02 : 0.4};
    sparsed_info info;

    worker.a = shares ? shares->a : make_workload(worker.client, workload_of(settings), &info, NULL);
    worker.rows = shares ? shares->rows : info.rows;
    worker.b = host_array(3 * worker.rows, sizeof(double));
    worker.x = worker.b + worker.rows;
    worker.answer = worker.x + worker.rows;
    for (int64_t i = 0; i < worker.rows; i++)
        worker.b[i] = 1 + sin((double)i);
    solve(&worker, worker.answer);
    return worker;
}

static void worker_leave(Worker *worker)
{
    sparsed_client_free(worker->client);
    free(worker->b);
}

static void *keep_solving(void *argument)
{
    Worker *worker = argument;
    double start = seconds_now();
    int solves = 0;

    for (; seconds_now() < start + worker->seconds; solves++) {
        solve(worker, worker->x);
        if (memcmp(worker->x, worker->answer, (size_t)worker->rows * sizeof(double)) != 0)
            give_up("a solve gave other bits than before");
    }
    worker->rate = solves / (seconds_now() - start);
    return NULL;
}

/* Solves in a second, of all together; the best of the runs. */
static double throughput(Worker *workers, int count)
{
    double best = 0;

    for (int run = 0; run < RUNS; run++) {
        double rate = 0;

        for (int i = 0; i < count; i++)
            if (pthread_create(&workers[i].thread, NULL, keep_solving, &workers[i]))
                give_up("cannot start a thread");
        for (int i = 0; i < count; i++) {
            pthread_join(workers[i].thread, NULL);
            rate += workers[i].rate;
        }
        best = fmax(best, rate);
    }
    return best;
}

static void measure_scaling(const Settings *settings, const char *name, bool shared, double target)
{
    int ranks = settings->ranks > 1 ? settings->ranks : 2;
    sparsed_client *first = start_placing_daemon(ranks);
    Worker *workers = host_array(ranks, sizeof *workers);

    for (int i = 0; i < ranks; i++) {
        workers[i] = worker_join(settings, first, shared && i ? workers : NULL);
        if (memcmp(workers[i].answer, workers[0].answer, (size_t)workers[0].rows * sizeof(double)) != 0)
            give_up("client %d got other bits than the first", i);
    }

    double alone = throughput(workers, 1), together = throughput(workers, ranks);
    print_row(name, together / alone, "x", false, target * ranks, "%d ranks, %s on %s: %.0f and %.0f solves/s", ranks,
              workload_of(settings), sparsed_backend(first), together, alone);
    for (int i = ranks; i-- > 0;)
        worker_leave(&workers[i]);
    sparsed_client_free(first);
    free(workers);
}

void row_placement(const Settings *settings)
{
    measure_scaling(settings, "P clients on P ranks over one", false, 0.8);
}

void row_sweep(const Settings *settings)
{
    measure_scaling(settings, "the same with one shared matrix", true, 0);
}

/* The first two matrices of a daemon go to its first two ranks. */
void row_spare_rank(const Settings *settings)
{
    double seconds[3];

    for (int ranks = 1, row = 0; ranks <= 2; ranks++) {
        sparsed_client *first = start_placing_daemon(ranks);
        Worker workers[2];

        for (int i = 0; i < ranks; i++) {
            workers[i] = worker_join(settings, first, NULL);
            seconds[row++] = 1 / throughput(&workers[i], 1);
        }
        for (int i = 0; i < ranks; i++)
            worker_leave(&workers[i]);
        sparsed_client_free(first);
    }
    print_row("a solve beside a spare rank", fmax(seconds[1], seconds[2]) / seconds[0], "x", true, 1.2,
              "%s: %.2f ms on rank 0 and %.2f on rank 1, and %.2f with one rank", workload_of(settings),
              1e3 * seconds[1], 1e3 * seconds[2], 1e3 * seconds[0]);
}
