/* The quick commands, and their table. */
#include "daemon/front/answers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/front/metrics.h"
#include "daemon/front/status.h"

static const double CENSUS_PATIENCE_SECONDS = 0.1;

enum {
    LONGEST_POLL_SECONDS = 60,
    LISTED_JOBS = 8192,
};

static Status no_memory(Envelope *envelope)
{
    return fail(&envelope->err, STATUS_NO_MEMORY, "no memory for the reply");
}

static Status hello_answer(Desk *desk, Envelope *envelope, Sparsed__Result *result)
{
    Sparsed__Welcome *welcome = result->welcome = arena_message(&envelope->arena, &sparsed__welcome__descriptor);

    if (!welcome)
        return no_memory(envelope);
    welcome->version = SPARSED_VERSION;
    welcome->backend = desk->channel->census.backend;
    welcome->warning = desk->channel->census.is_fallback ? desk->channel->census.reason : "";
    welcome->ranks = desk->channel->census.rank_count;
    welcome->tenant = envelope->caller.tenant;
    welcome->administrator = envelope->caller.administrator;
    welcome->lease_seconds = desk->config->lease;
    welcome->header_bytes = WIRE_HEADER_BYTES;
    welcome->frame_bytes = WIRE_FRAME_BYTES;
    welcome->message_bytes = WIRE_MESSAGE_BYTES;
    welcome->frames = WIRE_FRAMES;
    welcome->commands = WIRE_COMMANDS;
    welcome->window_bytes = WIRE_WINDOW_BYTES;
    welcome->window_requests = WIRE_WINDOW_REQUESTS;
    welcome->shipment_bytes = config_shipment_bytes(desk->config, welcome->ranks);
    welcome->buffer_socket = desk->counter_name;
    welcome->endpoint = strncmp(desk->address.endpoint, "tcp://", 6) ? "" : desk->address.endpoint;
    welcome->public_key = desk->address.server_key;
    return STATUS_OK;
}

static Status ping_answer(Desk *desk, Envelope *envelope, Sparsed__Result *result)
{
    (void)desk;
    (void)envelope;
    (void)result;
    return STATUS_OK;
}

static Status goodbye_answer(Desk *desk, Envelope *envelope, Sparsed__Result *result)
{
    (void)result;
    session_end(&desk->sessions, envelope->caller.session);
    return STATUS_OK;
}

/* Asks the ranks for fresh figures, and makes do with the last ones if they are busy. */
static Status answer_from_census(Desk *desk, Envelope *envelope, Sparsed__Result *result,
                                 char *(*compose)(const Desk *, const Caller *))
{
    Channel *channel = desk->channel;
    bool asking = envelope->wait.kind == WAIT_NONE;
    char *text = NULL;

    channel_lock(channel);
    if (asking) {
        envelope->wait = (Wait){.kind = WAIT_CENSUS, .id = channel->census.number + 1};
        envelope->until = envelope->arrived + CENSUS_PATIENCE_SECONDS;
    } else if (channel->census.number >= envelope->wait.id || seconds_now() >= envelope->until) {
        envelope->wait.kind = WAIT_NONE;
        text = compose(desk, &envelope->caller);
    }
    channel_unlock(channel);
    if (asking)
        channel_tell(channel, NEWS_CENSUS);
    if (envelope->wait.kind != WAIT_NONE)
        return STATUS_OK;
    result->text = text ? arena_text(&envelope->arena, text) : NULL;
    free(text);
    return result->text ? STATUS_OK : no_memory(envelope);
}

static Status status_answer(Desk *desk, Envelope *envelope, Sparsed__Result *result)
{
    return answer_from_census(desk, envelope, result, status_text);
}

static Status metrics_answer(Desk *desk, Envelope *envelope, Sparsed__Result *result)
{
    return answer_from_census(desk, envelope, result, metrics_text);
}

static Status key_admit_answer(Desk *desk, Envelope *envelope, Sparsed__Result *result)
{
    const Sparsed__KeyAdmit *command = envelope_command(envelope)->key_admit;

    (void)result;
    snprintf(envelope->subject, sizeof envelope->subject, "%s", command->tenant);
    return identities_admit(desk->identities, command->public_key, command->tenant, command->administrator,
                            &envelope->err);
}

static Status key_revoke_answer(Desk *desk, Envelope *envelope, Sparsed__Result *result)
{
    const char *revoked = envelope_command(envelope)->key_revoke->key_or_tenant;

    (void)result;
    snprintf(envelope->subject, sizeof envelope->subject, "%s", revoked);
    return identities_revoke(desk->identities, revoked, &envelope->err);
}

static Status job_poll_answer(Desk *desk, Envelope *envelope, Sparsed__Result *result)
{
    const Sparsed__JobPoll *command = envelope_command(envelope)->job_poll;
    Status status = STATUS_OK;

    envelope->until = envelope->arrived + fmin(command->seconds, LONGEST_POLL_SECONDS);
    envelope->wait.kind = WAIT_NONE;
    channel_lock(desk->channel);

    const JobView *job = job_view_find(desk->channel->jobs, &envelope->caller, command->job, &envelope->err);
    if (!job)
        status = STATUS_NOT_FOUND;
    else if (job->state == JOB_STATE(DONE) || seconds_now() >= envelope->until)
        status = job_describe_into(desk->channel->jobs, job, &envelope->arena, result, &envelope->err);
    else
        envelope->wait.kind = WAIT_JOB;
    channel_unlock(desk->channel);
    return status;
}

static Status job_cancel_answer(Desk *desk, Envelope *envelope, Sparsed__Result *result)
{
    (void)result;
    channel_lock(desk->channel);

    JobView *job = job_view_find(desk->channel->jobs, &envelope->caller, envelope_command(envelope)->job_cancel->job,
                                 &envelope->err);
    if (job)
        job->cancelled = true;
    channel_unlock(desk->channel);
    channel_tell(desk->channel, NEWS_CANCEL);
    return job ? STATUS_OK : STATUS_NOT_FOUND;
}

static Status job_list_answer(Desk *desk, Envelope *envelope, Sparsed__Result *result)
{
    bool whole = (result->jobs = arena_alloc(&envelope->arena, LISTED_JOBS * sizeof(void *))) != NULL;

    channel_lock(desk->channel);
    for (const JobView *job = desk->channel->jobs; whole && job && result->n_jobs < LISTED_JOBS; job = job->next)
        if (caller_sees(&envelope->caller, job->owner))
            whole = (result->jobs[result->n_jobs++] = job_describe(desk->channel->jobs, job, &envelope->arena)) != NULL;
    channel_unlock(desk->channel);
    return whole ? STATUS_OK : no_memory(envelope);
}

#define KIND(name) SPARSED__COMMAND__KIND_##name

static const AnswerRow rows[] = {
    [KIND(HELLO)] = {.answer = hello_answer},
    [KIND(PING)] = {.answer = ping_answer},
    [KIND(STATUS)] = {.answer = status_answer},
    [KIND(METRICS)] = {.answer = metrics_answer},
    [KIND(JOB_POLL)] = {.answer = job_poll_answer, .needs_jobs = true},
    [KIND(JOB_CANCEL)] = {.answer = job_cancel_answer, .needs_jobs = true},
    [KIND(JOB_LIST)] = {.answer = job_list_answer, .needs_jobs = true},
    [KIND(KEY_ADMIT)] = {.answer = key_admit_answer, .for_administrators = true},
    [KIND(KEY_REVOKE)] = {.answer = key_revoke_answer, .for_administrators = true},
    [KIND(GOODBYE)] = {.answer = goodbye_answer},
};

const AnswerRow *answer_row(Sparsed__Command__KindCase kind)
{
    return (unsigned)kind < COUNT_OF(rows) && rows[kind].answer ? &rows[kind] : NULL;
}
