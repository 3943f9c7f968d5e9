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

#include "daemon/front/admission.h"
#include "daemon/front/answers.h"
#include "daemon/front/endpoints.h"
#include "daemon/front/metrics.h"
#include "daemon/front/usage.h"
#include "rpc/publish.h"
#include "rpc/thread.h"

enum {
    METRICS_SECONDS = 10,
    RECEIVES_PER_PASS = 64,
    DOORBELL_READY = 1,
    COUNTER_READY = 2,
};

struct Front {
    Desk desk;
    Endpoints endpoints;
    int counter; /* the socket that trades tickets for shared buffers */

    pthread_t thread;
    bool running;
    bool orphaned; /* the process of --exit-with has ended */
    atomic_bool closing;
    atomic_uint signals; /* a bit for each signal number */

    Envelope *parked; /* quick requests that wait for a job or a census */
    Usage usage;
    double next_tick, next_metrics;
};

/* Such a share stands, since its tenant may yet be admitted. */
static void note_unknown_readers(Front *front, Envelope *envelope)
{
    for (size_t i = 0; i < envelope->done; i++) {
        const Sparsed__Command *command = envelope->request->commands[i];
        char text[ERROR_MESSAGE_SIZE];

        if (command->kind_case != SPARSED__COMMAND__KIND_SHARE || command->share->withdraw
            || !strcmp(command->share->tenant, "*") || identities_know(front->desk.identities, command->share->tenant))
            continue;
        snprintf(text, sizeof text,
                 "the tenant \"%s\" is unknown: it has no key, and is no user of the daemon's machine. The share takes "
                 "effect if one of that name is admitted",
                 command->share->tenant);

        char *kept = arena_text(&envelope->arena, text);
        envelope->results[i].text = kept ? kept : "the tenant is unknown";
    }
}

static void reply(Front *front, Envelope *envelope)
{
    Message *message = envelope_reply(envelope, front->desk.instance);
    size_t bytes = 0;

    if (message) {
        message_header(message, &bytes);
        bytes += message_bytes(message);
    }
    if (!message || !server_send(front->endpoints.server, &envelope->peer, message))
        front->desk.traffic.dropped_replies++;

    RequestRecord record = {.tenant = envelope->caller.tenant,
                            .request = envelope_name(envelope),
                            .object = envelope->subject,
                            .message = envelope->err.status == STATUS_OK ? "" : envelope->err.message,
                            .status = envelope->err.status,
                            .seconds = seconds_now() - envelope->arrived,
                            .bytes_in = envelope->bytes_in,
                            .bytes_out = bytes};
    traffic_record(&front->desk.traffic, envelope, &record);
    log_request(front->desk.log, &record);
    envelope_destroy(envelope);
}

static void answer(Front *front, Envelope *envelope)
{
    const AnswerRow *row = answer_row(envelope_command(envelope)->kind_case);

    if (row->needs_jobs) {
        envelope->wait.kind = front->desk.channel->is_restoring ? WAIT_RESTORE : WAIT_NONE;
        envelope->until = INFINITY;
    }
    if (envelope->wait.kind != WAIT_RESTORE)
        envelope->err.status = row->answer(&front->desk, envelope, &envelope->results[0]);
    if (envelope->err.status == STATUS_OK && envelope->wait.kind != WAIT_NONE) {
        envelope->next = front->parked;
        front->parked = envelope;
        return;
    }
    envelope->done = envelope->err.status == STATUS_OK;
    if (envelope->request->commands[0]->kind_case == SPARSED__COMMAND__KIND_KEY_ADMIT)
        front->desk.channel->has_guests = endpoints_are_shared(&front->desk);
    reply(front, envelope);
}

static void admit(Front *front, Envelope *envelope)
{
    Session *session = NULL;
    Status status = envelope_decode(envelope);

    if (identities_resolve(front->desk.identities, &envelope->peer, &envelope->caller, &envelope->err) != STATUS_OK)
        status = envelope->err.status;
    if (status == STATUS_OK)
        status = admission_check(&front->desk, envelope, &session);
    if (status != STATUS_OK)
        reply(front, envelope);
    else if (answer_row(envelope_command(envelope)->kind_case))
        answer(front, envelope);
    else
        channel_submit(front->desk.channel, envelope, &session->last_round);
}

static void receive_requests(Front *front)
{
    Peer peer;
    Message *message;

    for (int i = 0; i < RECEIVES_PER_PASS && (message = server_receive(front->endpoints.server, &peer)); i++) {
        Envelope *envelope = envelope_new(message);

        if (envelope) {
            envelope->peer = peer;
            admit(front, envelope);
        }
    }
}

static void send_finished(Front *front)
{
    for (Envelope *envelope = channel_collect(front->desk.channel), *next; envelope; envelope = next) {
        next = envelope->next;
        note_unknown_readers(front, envelope);
        front->usage.is_busy = true;
        reply(front, envelope);
    }
}

static void revisit_parked(Front *front)
{
    Envelope *envelope = front->parked;

    front->parked = NULL;
    for (Envelope *next; envelope; envelope = next) {
        next = envelope->next;
        answer(front, envelope);
    }
}

static void handle_signals(Front *front)
{
    unsigned signals = atomic_exchange(&front->signals, 0);

    if (signals & (1U << SIGTERM | 1U << SIGINT))
        channel_tell(front->desk.channel, NEWS_STOP);
    if (signals & 1U << SIGUSR1)
        channel_tell(front->desk.channel, NEWS_SAVE);
    if (signals & 1U << SIGHUP) {
        log_reopen(front->desk.log);
        identities_refresh(front->desk.identities);
    }
}

static void write_metrics(Front *front)
{
    Error err;

    channel_lock(front->desk.channel);

    char *text = metrics_text(&front->desk, &(Caller){.administrator = true});
    channel_unlock(front->desk.channel);
    if (text && file_publish(front->desk.config->metrics_file, text, 0644, true, &err) != STATUS_OK)
        log_event(front->desk.log, LOG_ERROR, "%s", err.message);
    free(text);
}

static void tick(Front *front, double now)
{
    const Config *config = front->desk.config;

    front->next_tick = now + fmin(0.5, config->lease / 4);
    sessions_expire(&front->desk.sessions, now);
    identities_refresh(front->desk.identities);
    sessions_check_keys(&front->desk.sessions, front->desk.identities);
    front->desk.channel->has_guests = endpoints_are_shared(&front->desk);
    usage_tend(&front->usage, front->desk.channel, front->desk.log, now);
    for (int cuts = intake_sweep(); cuts > 0; cuts--)
        log_event(front->desk.log, LOG_ERROR,
                  "cut off a client whose message passed %d MiB, or stalled while others waited for its memory",
                  INTAKE_CUT_BYTES >> 20);
    front->orphaned = config->exit_with && kill((pid_t)config->exit_with, 0) && errno == ESRCH;
    if (front->orphaned)
        channel_tell(front->desk.channel, NEWS_STOP);
    if (config->metrics_file && now >= front->next_metrics) {
        front->next_metrics = now + METRICS_SECONDS;
        write_metrics(front);
    }
    if (config->metrics_file && front->next_tick >= front->next_metrics)
        channel_tell(front->desk.channel, NEWS_CENSUS);
}

static double next_duty(const Front *front)
{
    double next = front->next_tick;

    for (const Envelope *envelope = front->parked; envelope; envelope = envelope->next)
        next = fmin(next, envelope->until);
    return next;
}

static void *front_run(void *argument)
{
    Front *front = argument;
    const int files[] = {front->desk.channel->doorbell, front->counter};

    wait_for_memory();
    while (!front->closing) {
        double duty = next_duty(front);
        unsigned ready = server_wait(front->endpoints.server, files, COUNT_OF(files), duty - seconds_now());
        eventfd_t rings;

        if (ready & DOORBELL_READY) {
            eventfd_read(front->desk.channel->doorbell, &rings);
            send_finished(front);
            handle_signals(front);
        }
        if (ready & COUNTER_READY)
            counter_serve(front->counter, channel_redeem, front->desk.channel);
        receive_requests(front);
        mailboxes_settle(&front->desk.sessions.mailboxes, front->desk.channel);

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
    channel_ring(front->desk.channel);
}

Status front_open(const Config *config, const Log *log, Channel *channel, uint64_t instance, Front **out, Error *err)
{
    Front *front = *out = malloc(sizeof *front);

    if (!front)
        return fail(err, STATUS_NO_MEMORY, "no memory for the network thread");
    *front = (Front){.counter = -1};
    desk_init(&front->desk, config, log, channel, instance);

    Status status = counter_open(&front->counter, front->desk.counter_name, err);
    if (status == STATUS_OK)
        status = endpoints_open(&front->endpoints, &front->desk, err);
    if (status != STATUS_OK)
        return status;

    channel->has_guests = endpoints_are_shared(&front->desk);

    int cause = thread_start(&front->thread, front_run, front);
    front->running = !cause;
    return cause ? fail(err, STATUS_INTERNAL, "cannot start the network thread: %s", strerror(cause)) : STATUS_OK;
}

const Listening *front_listening(const Front *front)
{
    return &front->endpoints.listening;
}

static void turn_away(Front *front, Envelope *envelope)
{
    if (envelope->kind != ENVELOPE_REQUEST) {
        envelope_destroy(envelope);
        return;
    }
    error_set(&envelope->err, STATUS_UNREACHABLE, "the daemon is stopping");
    reply(front, envelope);
}

/* The endpoints are given up first, so that whoever learns that this daemon has stopped can start the next. */
static void send_last_replies(Front *front)
{
    server_withdraw(front->endpoints.server);
    if (front->desk.channel->farewell)
        channel_finish(front->desk.channel, front->desk.channel->farewell);
    send_finished(front);
    for (Envelope *envelope; (envelope = channel_take(front->desk.channel));)
        turn_away(front, envelope);
    for (Envelope *envelope; (envelope = front->parked);) {
        front->parked = envelope->next;
        turn_away(front, envelope);
    }
}

void front_close(Front *front)
{
    if (!front)
        return;
    front->closing = true;
    channel_ring(front->desk.channel);
    if (front->running)
        pthread_join(front->thread, NULL);
    usage_log(&front->usage, front->desk.channel, front->desk.log);
    endpoints_retire(&front->endpoints, front->desk.config);
    if (front->endpoints.server)
        send_last_replies(front);
    server_close(front->endpoints.server);
    if (front->orphaned && front->endpoints.connection_path[0])
        rmdir(dirname(front->endpoints.connection_path)); /* its owner is no longer there to do so */
    sessions_free(&front->desk.sessions);
    identities_close(front->desk.identities);
    if (front->counter >= 0)
        close(front->counter);
    free(front);
}
