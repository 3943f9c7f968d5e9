/* The requests that the network thread answers itself, whatever the ranks are doing. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/front/front.h"

static const double CENSUS_PATIENCE_SECONDS = 0.1;

enum {
    LONGEST_POLL_SECONDS = 60,
    LISTED_JOBS = 8192,
};

static Status no_memory(Task *task)
{
    return fail(&task->err, STATUS_NO_MEMORY, "no memory for the reply");
}

Status hello_answer(Front *front, Task *task, Sparsed__Result *result)
{
    Sparsed__Welcome *welcome = result->welcome = arena_message(&task->arena, &sparsed__welcome__descriptor);

    if (!welcome)
        return no_memory(task);
    welcome->version = SPARSED_VERSION;
    welcome->backend = front->channel->census.backend;
    welcome->ranks = front->channel->census.rank_count;
    welcome->tenant = task->caller.tenant;
    welcome->administrator = task->caller.administrator;
    welcome->lease_seconds = front->config->lease;
    welcome->header_bytes = WIRE_HEADER_BYTES;
    welcome->frame_bytes = WIRE_FRAME_BYTES;
    welcome->message_bytes = WIRE_MESSAGE_BYTES;
    welcome->frames = WIRE_FRAMES;
    welcome->commands = WIRE_COMMANDS;
    welcome->window_bytes = WIRE_WINDOW_BYTES;
    welcome->window_requests = WIRE_WINDOW_REQUESTS;
    welcome->buffer_socket = front->counter_name;
    welcome->endpoint = strncmp(front->address.endpoint, "tcp://", 6) ? "" : front->address.endpoint;
    welcome->public_key = front->address.server_key;
    return STATUS_OK;
}

Status ping_answer(Front *front, Task *task, Sparsed__Result *result)
{
    (void)front;
    (void)task;
    (void)result;
    return STATUS_OK;
}

Status goodbye_answer(Front *front, Task *task, Sparsed__Result *result)
{
    (void)result;
    session_end(front, task->caller.session);
    return STATUS_OK;
}

/* Asks the ranks for fresh figures, and makes do with the last ones if they are busy. */
static Status answer_from_census(Front *front, Task *task, Sparsed__Result *result,
                                 char *(*compose)(const Front *, const Caller *))
{
    Channel *channel = front->channel;
    bool asking = task->wait.kind == WAIT_NONE;
    char *text = NULL;

    channel_lock(channel);
    if (asking) {
        task->wait = (Wait){WAIT_CENSUS, channel->census.number + 1};
        task->until = task->arrived + CENSUS_PATIENCE_SECONDS;
    } else if (channel->census.number >= task->wait.id || seconds_now() >= task->until) {
        task->wait.kind = WAIT_NONE;
        text = compose(front, &task->caller);
    }
    channel_unlock(channel);
    if (asking)
        channel_tell(channel, NEWS_CENSUS);
    if (task->wait.kind != WAIT_NONE)
        return STATUS_OK;
    result->text = text ? arena_text(&task->arena, text) : NULL;
    free(text);
    return result->text ? STATUS_OK : no_memory(task);
}

Status status_answer(Front *front, Task *task, Sparsed__Result *result)
{
    return answer_from_census(front, task, result, status_text);
}

Status metrics_answer(Front *front, Task *task, Sparsed__Result *result)
{
    return answer_from_census(front, task, result, metrics_text);
}

Status key_admit_answer(Front *front, Task *task, Sparsed__Result *result)
{
    const Sparsed__KeyAdmit *command = task_command(task)->key_admit;

    (void)result;
    snprintf(task->subject, sizeof task->subject, "%s", command->tenant);
    return identities_admit(front->identities, command->public_key, command->tenant, command->administrator,
                            &task->err);
}

Status key_revoke_answer(Front *front, Task *task, Sparsed__Result *result)
{
    const char *revoked = task_command(task)->key_revoke->key_or_tenant;

    (void)result;
    snprintf(task->subject, sizeof task->subject, "%s", revoked);
    return identities_revoke(front->identities, revoked, &task->err);
}

Status job_poll_answer(Front *front, Task *task, Sparsed__Result *result)
{
    const Sparsed__JobPoll *command = task_command(task)->job_poll;
    Status status = STATUS_OK;

    task->until = task->arrived + fmin(command->seconds, LONGEST_POLL_SECONDS);
    task->wait.kind = WAIT_NONE;
    channel_lock(front->channel);

    const JobView *job = channel_find_job(front->channel, &task->caller, command->job, &task->err);
    if (!job)
        status = STATUS_NOT_FOUND;
    else if (job->state == SPARSED__JOB_INFO__STATE__STATE_DONE || seconds_now() >= task->until)
        status = job_describe_into(front->channel, job, &task->arena, result, &task->err);
    else
        task->wait.kind = WAIT_JOB;
    channel_unlock(front->channel);
    return status;
}

Status job_cancel_answer(Front *front, Task *task, Sparsed__Result *result)
{
    (void)result;
    channel_lock(front->channel);

    JobView *job = channel_find_job(front->channel, &task->caller, task_command(task)->job_cancel->job, &task->err);
    if (job)
        job->cancelled = true;
    channel_unlock(front->channel);
    channel_tell(front->channel, NEWS_CANCEL);
    return job ? STATUS_OK : STATUS_NOT_FOUND;
}

Status job_list_answer(Front *front, Task *task, Sparsed__Result *result)
{
    bool whole = (result->jobs = arena_alloc(&task->arena, LISTED_JOBS * sizeof(void *))) != NULL;

    channel_lock(front->channel);
    for (const JobView *job = front->channel->jobs; whole && job && result->n_jobs < LISTED_JOBS; job = job->next)
        if (caller_sees(&task->caller, job->owner))
            whole = (result->jobs[result->n_jobs++] = job_describe(front->channel, job, &task->arena)) != NULL;
    channel_unlock(front->channel);
    return whole ? STATUS_OK : no_memory(task);
}
