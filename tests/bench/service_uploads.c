/* P client processes upload to P ranks at once: straight to the ranks, and then through rank 0, in the same run. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/bench/service.h"

enum {
    ROUNDS = 6, /* the first warms up */
    ROW_ENTRIES = 8,
};

/* In memory that all the processes share. */
typedef struct {
    pthread_barrier_t barrier;
    char endpoint[128];
    sparsed_assembly assembly;
    int clients;
    int64_t entries; /* of each client */
} Meeting;

typedef struct {
    Meeting *meeting;
    sparsed_client *client;
    int number;
    int32_t *rows, *columns;
    double *values;
    sparsed_vector vector;
} Uploader;

static sparsed_array values_of(const Uploader *uploader)
{
    return sparsed_f64(uploader->values, uploader->meeting->entries);
}

static void write_vector(Uploader *uploader)
{
    must(uploader->client, sparsed_vector_write(uploader->client, uploader->vector, 0, values_of(uploader)));
}

static void add_part(Uploader *uploader)
{
    sparsed_pattern pattern = {.row_indices = sparsed_i32(uploader->rows, uploader->meeting->entries),
                               .col_indices = sparsed_i32(uploader->columns, uploader->meeting->entries)};

    must(uploader->client, sparsed_assembly_add(uploader->client, uploader->meeting->assembly, uploader->number,
                                                &pattern, values_of(uploader)));
}

static const struct {
    const char *name;
    void (*upload)(Uploader *uploader);
    size_t entry_bytes;
    double target;
} LOADS[] = {
    {"P uploads of vectors over rank 0's", write_vector, sizeof(double), 4},
    {"the same for parts of one matrix", add_part, sizeof(double) + 2 * sizeof(int32_t), 4},
};

static int64_t matrix_rows(const Meeting *meeting)
{
    return meeting->clients * meeting->entries / ROW_ENTRIES;
}

static void meet(Meeting *meeting)
{
    pthread_barrier_wait(&meeting->barrier);
}

/* Each has a band of the matrix's rows, as a rank of an MPI program would. Entry k has the value k. */
static Uploader uploader_new(Meeting *meeting, int number)
{
    Uploader uploader = {meeting,
                         sparsed_client_new(),
                         number,
                         .rows = host_array(meeting->entries, sizeof(int32_t)),
                         .columns = host_array(meeting->entries, sizeof(int32_t)),
                         .values = host_array(meeting->entries, sizeof(double))};

    for (int64_t i = 0, k = number * meeting->entries; i < meeting->entries; i++, k++) {
        uploader.rows[i] = (int32_t)(k / ROW_ENTRIES);
        uploader.columns[i] = (int32_t)((k / ROW_ENTRIES + k % ROW_ENTRIES) % matrix_rows(meeting));
        uploader.values[i] = (double)k;
    }
    meet(meeting);
    must(uploader.client, sparsed_connect(uploader.client, meeting->endpoint, NULL));
    uploader.vector = make_filled(uploader.client, meeting->entries, 0);
    return uploader;
}

static void check_vector(const Uploader *uploader)
{
    int64_t count = uploader->meeting->entries;
    double *found = host_array(count, sizeof *found);

    must(uploader->client, sparsed_vector_read(uploader->client, uploader->vector, 0, sparsed_f64_out(found, count)));
    if (memcmp(found, uploader->values, (size_t)count * sizeof *found) != 0)
        give_up("the vector of client %d came back changed", uploader->number);
    must(uploader->client, sparsed_vector_fill(uploader->client, uploader->vector, (sparsed_number){0}));
    free(found);
}

static void run_uploader(Meeting *meeting, int number)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);

    Uploader uploader = uploader_new(meeting, number);
    for (size_t run = 0; run < 2 * COUNT_OF(LOADS); run++) {
        setenv("SPARSED_THROUGH_RANK_0", run % 2 ? "1" : "0", true);
        for (int round = 0; round < ROUNDS; round++) {
            meet(meeting);
            LOADS[run / 2].upload(&uploader);
            meet(meeting);
        }
        if (LOADS[run / 2].upload == write_vector)
            check_vector(&uploader);
        meet(meeting);
    }
    sparsed_client_free(uploader.client);
    _exit(EXIT_SUCCESS);
}

static void check_matrix(sparsed_client *client, const Meeting *meeting)
{
    int64_t rows = matrix_rows(meeting);
    double *diagonal = host_array(rows, sizeof *diagonal);
    sparsed_matrix a;

    must(client, sparsed_assembly_commit(client, meeting->assembly, &a));
    must(client, sparsed_matrix_diagonal(client, a, sparsed_f64_out(diagonal, rows)));
    for (int64_t row = 0; row < rows; row++)
        if (diagonal[row] != (double)(row * ROW_ENTRIES))
            give_up("the matrix has %g on its diagonal in row %ld", diagonal[row], (long)row);
    free(diagonal);
}

/* In GB/s, from the start of the first upload to the end of the last; the median of the rounds. */
static double measure_rate(sparsed_client *client, Meeting *meeting, size_t load)
{
    double seconds[ROUNDS];

    for (int round = 0; round < ROUNDS; round++) {
        must(client, sparsed_assembly_new(client, SPARSED_F64, matrix_rows(meeting), matrix_rows(meeting), NULL,
                                          &meeting->assembly));

        double start = seconds_now();
        meet(meeting);
        meet(meeting);
        seconds[round] = seconds_now() - start;
        if (LOADS[load].upload == add_part && round == ROUNDS - 1)
            check_matrix(client, meeting);
        must(client, sparsed_destroy(client, meeting->assembly.handle));
    }
    meet(meeting);
    return 1e-9 * (double)(meeting->clients * meeting->entries) * (double)LOADS[load].entry_bytes
           / percentile(seconds + 1, ROUNDS - 1, 0.5);
}

static Meeting *meeting_new(const Settings *settings)
{
    Meeting *meeting = mmap(NULL, sizeof *meeting, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_barrierattr_t shared;

    if (meeting == MAP_FAILED)
        give_up("cannot share memory with the clients");
    meeting->clients = settings->ranks > 1 ? settings->ranks : 2;
    meeting->entries = settings->quick ? 1 << 18 : 1 << 23;
    pthread_barrierattr_init(&shared);
    pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&meeting->barrier, &shared, (unsigned)meeting->clients + 1);
    return meeting;
}

/* A client that fails would leave the others at the barrier. */
static void on_child(int number, siginfo_t *child, void *context)
{
    (void)number;
    (void)context;
    if (child->si_code != CLD_EXITED || child->si_status)
        _exit(EXIT_FAILURE);
}

/* Call it while this process has no other thread. */
void row_parallel_upload(const Settings *settings)
{
    Meeting *meeting = meeting_new(settings);
    pid_t *children = host_array(meeting->clients, sizeof *children);

    sigaction(SIGCHLD, &(struct sigaction){.sa_sigaction = on_child, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
    for (int i = 0; i < meeting->clients; i++) {
        if ((children[i] = fork()) < 0)
            give_up("cannot start a client");
        if (!children[i])
            run_uploader(meeting, i);
    }

    sparsed_client *client = start_daemon(meeting->clients);
    snprintf(meeting->endpoint, sizeof meeting->endpoint, "%s", sparsed_endpoint(client));
    meet(meeting);
    for (size_t load = 0; load < COUNT_OF(LOADS); load++) {
        double straight = measure_rate(client, meeting, load), relayed = measure_rate(client, meeting, load);

        print_row(LOADS[load].name, straight / relayed, "x", false, meeting->clients >= 8 ? LOADS[load].target : 0,
                  "%d ranks on %s, %.0f MB each: %.2f and %.2f GB/s", meeting->clients, sparsed_backend(client),
                  1e-6 * (double)meeting->entries * (double)LOADS[load].entry_bytes, straight, relayed);
    }
    for (int i = 0; i < meeting->clients; i++)
        waitpid(children[i], NULL, 0);
    signal(SIGCHLD, SIG_DFL);
    sparsed_client_free(client);
    munmap(meeting, sizeof *meeting);
    free(children);
}
