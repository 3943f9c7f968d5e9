/* The cost of the service's transport, beside bare ZeroMQ between two processes in the same run. */
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zmq.h>

#include "tests/bench/service.h"

enum {
    ROUNDS = 7,
    FRAME_BYTES = 4 << 20,
    FRAMES_UNDER_WAY = 4,
    SMALL_BYTES = 64,
};

typedef struct {
    pid_t server;
    void *context, *socket;
} Echo;

/* Answers each message with its first few bytes. */
static void serve_echo(const char *endpoint)
{
    void *socket = zmq_socket(zmq_ctx_new(), ZMQ_ROUTER);
    zmq_msg_t route, body;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    zmq_bind(socket, endpoint);
    zmq_msg_init(&route);
    zmq_msg_init(&body);
    while (zmq_msg_recv(&route, socket, 0) >= 0 && zmq_msg_recv(&body, socket, 0) >= 0) {
        zmq_msg_send(&route, socket, ZMQ_SNDMORE);
        zmq_send(socket, zmq_msg_data(&body), SMALL_BYTES, 0);
    }
    _exit(EXIT_FAILURE);
}

/* Call it while this process has no other thread. */
static Echo echo_start(void)
{
    char endpoint[64];
    Echo echo;

    snprintf(endpoint, sizeof endpoint, "ipc://@sparsed-bench-%d", getpid());
    echo.server = fork();
    if (echo.server < 0)
        give_up("cannot start the echo server");
    if (!echo.server)
        serve_echo(endpoint);
    echo.context = zmq_ctx_new();
    echo.socket = zmq_socket(echo.context, ZMQ_DEALER);
    zmq_connect(echo.socket, endpoint);
    return echo;
}

static void echo_stop(Echo *echo)
{
    zmq_close(echo->socket);
    zmq_ctx_term(echo->context);
    kill(echo->server, SIGKILL);
    waitpid(echo->server, NULL, 0);
}

/* Sends the bytes in frames, without copying them and with several under way, and gives the time. */
static double echo_send(const Echo *echo, const char *bytes, size_t frames, size_t frame_bytes)
{
    char answer[SMALL_BYTES];
    double start = seconds_now();

    for (size_t sent = 0, answered = 0; answered < frames;) {
        if (sent < frames && sent < answered + FRAMES_UNDER_WAY)
            zmq_send_const(echo->socket, bytes + frame_bytes * sent++, frame_bytes, 0);
        else if (zmq_recv(echo->socket, answer, sizeof answer, 0) == SMALL_BYTES)
            answered++;
        else
            give_up("the echo server does not answer");
    }
    return seconds_now() - start;
}

void row_round_trip(const Settings *settings)
{
    size_t each = settings->quick ? 20 : 1000, count = ROUNDS * each;
    double *bare = host_array(count, sizeof *bare), *served = host_array(count, sizeof *served), first;
    const char message[SMALL_BYTES] = {0};
    Echo echo = echo_start();
    sparsed_client *client = start_daemon(1);
    sparsed_info info;
    sparsed_matrix a = make_workload(client, "poisson7:8", &info, NULL);
    sparsed_vector x = make_filled(client, info.rows, 1), y = make_filled(client, info.rows, 0);

    for (size_t round = 0; round < count; round += each) {
        for (size_t i = round; i < round + each; i++)
            bare[i] = echo_send(&echo, message, 1, sizeof message);
        for (size_t i = round; i < round + each; i++) {
            double start = seconds_now();

            must(client, sparsed_multiply(client, a, sparsed_resident(x), sparsed_resident_out(y)));
            served[i] = seconds_now() - start;
        }
    }
    must(client, sparsed_vector_read(client, y, 0, sparsed_f64_out(&first, 1)));
    if (first != 3)
        give_up("a corner of A times ones is %g, not 3", first);

    double ours = 1e6 * percentile(served, count, 0.5), theirs = 1e6 * percentile(bare, count, 0.5);
    print_row("small multiply over a bare echo", ours / theirs, "x", true, 3, "%.0f us and %.0f us, medians", ours,
              theirs);
    sparsed_client_free(client);
    echo_stop(&echo);
    free(bare);
    free(served);
}

void row_upload(const Settings *settings)
{
    size_t frames = settings->quick ? 3 : 64, count = frames * FRAME_BYTES / sizeof(double);
    double bare[ROUNDS], served[ROUNDS], last;
    Echo echo = echo_start();
    double *values = host_array(count, sizeof *values);
    sparsed_client *client = start_daemon(1);
    sparsed_vector v = make_filled(client, (int64_t)count, 0);

    for (size_t i = 0; i < count; i++)
        values[i] = (double)i;
    for (int round = 0; round < ROUNDS; round++) {
        bare[round] = echo_send(&echo, (const char *)values, frames, FRAME_BYTES);

        double start = seconds_now();
        must(client, sparsed_vector_write(client, v, 0, sparsed_f64(values, (int64_t)count)));
        must(client, sparsed_vector_read(client, v, (int64_t)count - 1, sparsed_f64_out(&last, 1)));
        served[round] = seconds_now() - start;
        if (last != values[count - 1])
            give_up("the uploaded vector ends in %g", last);
    }

    double gigabytes = 1e-9 * (double)(frames * FRAME_BYTES);
    double ours = gigabytes / percentile(served, ROUNDS, 0.5), theirs = gigabytes / percentile(bare, ROUNDS, 0.5);
    print_row("upload rate of bare ZeroMQ's", 100 * ours / theirs, "%", false, 70, "%.2f GB/s and %.2f GB/s, medians",
              ours, theirs);
    sparsed_client_free(client);
    echo_stop(&echo);
    free(values);
}
