/* The network thread's loop. */
#include "daemon/front/front.h"

#include <errno.h>
#include <libgen.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "rpc/publish.h"
#include "rpc/thread.h"

enum {
    METRICS_SECONDS = 10,
    RECEIVES_PER_PASS = 64,
    DOORBELL_READY = 1,
    COUNTER_READY = 2,
};

static void reply(Front *front, Task *task)
{
    Message *message = task_reply(task, front->instance);
    size_t bytes = 0;

    if (message) {
        message_header(message, &bytes);
        bytes += message_bytes(message);
    }
    if (!message || !server_send(front->server, &task->peer, message))
        front->traffic.dropped_replies++;

    RequestRecord record = {.tenant = task->caller.tenant,
                            .request = task_name(task),
                            .object = task->subject,
                            .message = task->err.status == STATUS_OK ? "" : task->err.message,
                            .status = task->err.status,
                            .seconds = seconds_now() - task->arrived,
                            .bytes_in = task->bytes_in,
                            .bytes_out = bytes};
    traffic_record(&front->traffic, task, record.seconds, bytes);
    log_request(front->log, &record);
    task_destroy(task);
}

static void answer(Front *front, Task *task)
{
    task->err.status = request_type(task_command(task)->kind_case)->answer(front, task, &task->results[0]);
    if (task->err.status == STATUS_OK && task->wait.kind != WAIT_NONE) {
        task->next = front->parked;
        front->parked = task;
        return;
    }
    task->done = task->err.status == STATUS_OK;
    reply(front, task);
}

static Status check_envelope(const Front *front, Task *task)
{
    const Sparsed__Request *request = task->request;
    bool hello = request->commands[0]->kind_case == SPARSED__COMMAND__KIND_HELLO;

    if (request->instance != front->instance && !(hello && !request->instance))
        return fail(
            &task->err, STATUS_STALE,
            "the connection and its handles are stale: they belong to another run of the daemon; connect again");
    if (!request->session)
        return fail(&task->err, STATUS_INVALID, "the request has no session");
    if (request->durable && !front->config->state_dir)
        return fail(&task->err, STATUS_INVALID, "nothing can be made durable: the daemon runs without --state-dir");
    for (size_t i = 0; i < request->n_commands; i++) {
        const RequestType *type = request_type(request->commands[i]->kind_case);

        if (type->flags & ADMINISTRATOR && !task->caller.administrator)
            return fail(&task->err, STATUS_DENIED, "%s is for administrators, and %s is not one", type->name,
                        task->caller.tenant);
    }
    return STATUS_OK;
}

static void admit(Front *front, Task *task)
{
    Session *session = NULL;
    Status status = task_decode(task);

    if (identities_resolve(front->identities, &task->peer, &task->caller, &task->err) != STATUS_OK)
        status = task->err.status;
    if (status == STATUS_OK)
        status = check_envelope(front, task);
    if (status == STATUS_OK)
        status = session_admit(front, task, &session);
    if (status != STATUS_OK)
        reply(front, task);
    else if (request_type(task_command(task)->kind_case)->answer)
        answer(front, task);
    else
        channel_submit(front->channel, task, &session->last_round);
}

static void receive_requests(Front *front)
{
    Peer peer;
    Message *message;

    for (int i = 0; i < RECEIVES_PER_PASS && (message = server_receive(front->server, &peer)); i++) {
        Task *task = task_new(message);

        if (task) {
            task->peer = peer;
            admit(front, task);
        }
    }
}

static void send_finished(Front *front)
{
    for (Task *task = channel_collect(front->channel), *next; task; task = next) {
        next = task->next;
        reply(front, task);
    }
}

static void revisit_parked(Front *front)
{
    Task *task = front->parked;

    front->parked = NULL;
    for (Task *next; task; task = next) {
        next = task->next;
        answer(front, task);
    }
}

static void handle_signals(Front *front)
{
    unsigned signals = atomic_exchange(&front->signals, 0);

    if (signals & (1U << SIGTERM | 1U << SIGINT))
        channel_tell(front->channel, NEWS_STOP);
    if (signals & 1U << SIGUSR1)
        channel_tell(front->channel, NEWS_SAVE);
    if (signals & 1U << SIGHUP) {
        log_reopen(front->log);
        identities_refresh(front->identities);
    }
}

static void write_metrics(Front *front)
{
    Error err;

    channel_lock(front->channel);

    char *text = metrics_text(front, &(Caller){.administrator = true});
    channel_unlock(front->channel);
    if (text && file_publish(front->config->metrics_file, text, 0644, true, &err) != STATUS_OK)
        log_event(front->log, LOG_ERROR, "%s", err.message);
    free(text);
}

static void tick(Front *front, double now)
{
    const Config *config = front->config;

    front->next_tick = now + fmin(0.5, config->lease / 4);
    sessions_expire(front, now);
    identities_refresh(front->identities);
    front->orphaned = config->exit_with && kill((pid_t)config->exit_with, 0) && errno == ESRCH;
    if (front->orphaned)
        channel_tell(front->channel, NEWS_STOP);
    if (config->metrics_file && now >= front->next_metrics) {
        front->next_metrics = now + METRICS_SECONDS;
        write_metrics(front);
    }
    if (config->metrics_file && front->next_tick >= front->next_metrics)
        channel_tell(front->channel, NEWS_CENSUS);
}

static double next_duty(const Front *front)
{
    double next = front->next_tick;

    for (const Task *task = front->parked; task; task = task->next)
        next = fmin(next, task->until);
    return next;
}

static void *front_run(void *argument)
{
    Front *front = argument;
    const int files[] = {front->channel->doorbell, front->counter};

    wait_for_memory();
    while (!front->closing) {
        double duty = next_duty(front);
        unsigned ready = server_wait(front->server, files, COUNT_OF(files), duty - seconds_now());
        eventfd_t rings;

        if (ready & DOORBELL_READY) {
            eventfd_read(front->channel->doorbell, &rings);
            send_finished(front);
            handle_signals(front);
        }
        if (ready & COUNTER_READY)
            counter_serve(front->counter, channel_redeem, front->channel);
        receive_requests(front);

        double now = seconds_now();
        if (ready & DOORBELL_READY || now >= duty)
            revisit_parked(front);
        if (now >= front->next_tick)
            tick(front, now);
    }
    return NULL;
}

void front_signal(Front *front, int number)
{
    atomic_fetch_or(&front->signals, 1U << number);
    channel_ring(front->channel);
}

Status front_open(const Config *config, const Log *log, Channel *channel, uint64_t instance, Front **out, Error *err)
{
    Front *front = *out = malloc(sizeof *front);

    if (!front)
        return fail(err, STATUS_NO_MEMORY, "no memory for the network thread");
    *front = (Front){.config = config,
                     .log = log,
                     .channel = channel,
                     .instance = instance,
                     .started = seconds_now(),
                     .counter = -1};

    Status status = counter_open(&front->counter, front->counter_name, err);
    if (status == STATUS_OK)
        status = front_listen(front, err);
    if (status != STATUS_OK)
        return status;

    int cause = thread_start(&front->thread, front_run, front);
    front->running = !cause;
    return cause ? fail(err, STATUS_INTERNAL, "cannot start the network thread: %s", strerror(cause)) : STATUS_OK;
}

static void turn_away(Front *front, Task *task)
{
    if (task->kind != TASK_REQUEST) {
        task_destroy(task);
        return;
    }
    error_set(&task->err, STATUS_UNREACHABLE, "the daemon is stopping");
    reply(front, task);
}

/* The endpoints are given up first, so that whoever learns that this daemon has stopped can start the next. */
static void send_last_replies(Front *front)
{
    server_withdraw(front->server);
    if (front->channel->farewell)
        channel_finish(front->channel, front->channel->farewell);
    send_finished(front);
    for (Task *task; (task = channel_take(front->channel));)
        turn_away(front, task);
    for (Task *task; (task = front->parked);) {
        front->parked = task->next;
        turn_away(front, task);
    }
}

void front_close(Front *front)
{
    if (!front)
        return;
    front->closing = true;
    channel_ring(front->channel);
    if (front->running)
        pthread_join(front->thread, NULL);
    if (front->connection_path[0])
        unlink(front->connection_path);
    if (front->server)
        send_last_replies(front);
    server_close(front->server);
    if (front->orphaned && front->connection_path[0])
        rmdir(dirname(front->connection_path)); /* its owner is no longer there to do so */
    sessions_free(front);
    identities_close(front->identities);
    if (front->counter >= 0)
        close(front->counter);
    free(front);
}
