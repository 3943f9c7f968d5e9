/* Watches, collects and ends jobs. */
#include <inttypes.h>

#include "client/api/report.h"
#include "client/calls/shipments.h"

static const double PROGRESS_SECONDS = 0.1;
static const double QUIET_POLL_SECONDS = 60;

sparsed_status sparsed_job_poll(sparsed_client *client, sparsed_job job, double seconds, sparsed_job_info *info)
{
    Sparsed__JobPoll command = SPARSED__JOB_POLL__INIT;
    double end = seconds_now() + seconds;
    Call call;

    call_begin_alone(&call, client, "waiting for a job");
    call_require(&call, info, "the place for the result");
    command.job = call_job(&call, job);
    command.seconds = seconds;
    do
        call_ask(&call, KIND(JOB_POLL), &command, sink_job_info(info));
    while (call.status == STATUS_OK && info->state != SPARSED_JOB_DONE && (command.seconds = end - seconds_now()) > 0);
    return call_end(&call);
}

static sparsed_status await_job(sparsed_client *client, sparsed_job job, sparsed_progress progress, void *user_data,
                                sparsed_job_info *info)
{
    for (;;) {
        sparsed_status status = sparsed_job_poll(client, job, progress ? PROGRESS_SECONDS : QUIET_POLL_SECONDS, info);

        if (status || info->state == SPARSED_JOB_DONE)
            return status;
        if (progress && !progress(info, user_data)) {
            progress = NULL;
            status = sparsed_job_cancel(client, job);
        }
        if (status)
            return status;
    }
}

static void post_collect(Call *call, sparsed_job job, int64_t first, sparsed_output x, sparsed_report *report)
{
    Sparsed__JobCollect command = SPARSED__JOB_COLLECT__INIT;

    command.job = job.handle.id;
    command.first = first;
    command.x = x.vector.handle.id || x.data ? call_destination(call, x) : NULL;
    call_post(call, KIND(JOB_COLLECT), &command, sink_report(report, x));
}

static bool has_iterate(Status status)
{
    return status == STATUS_OK || status == STATUS_NOT_SOLVED || status == STATUS_CANCELLED
           || status == STATUS_DEADLINE;
}

static bool fetch_solution(Call *call, sparsed_job job, sparsed_output x)
{
    Sparsed__JobCollect command = SPARSED__JOB_COLLECT__INIT;

    if (!call_ships(call, output_as_array(x)))
        return false;
    command.job = job.handle.id;
    command.x = call_destination(call, x);
    command.ship = true;
    return ship_from_ranks(call, KIND(JOB_COLLECT), &command, x);
}

/* The first piece comes with the report and the job's own status. */
static void collect(Call *call, sparsed_job job, sparsed_output x, sparsed_report *report)
{
    sparsed_output piece = x.vector.handle.id ? x : output_piece(call->client, x, 0);

    post_collect(call, job, 0, piece, report);
    call_wait(call);

    Error outcome = call->client->err;
    outcome.status = call->status;
    if (!has_iterate(outcome.status))
        return;
    call->status = STATUS_OK;
    for (int64_t done = piece.count; call->status == STATUS_OK && done < x.count; done += piece.count) {
        piece = output_piece(call->client, x, done);
        post_collect(call, job, done, piece, NULL);
    }
    if (call_wait(call) && outcome.status != STATUS_OK) {
        call->client->err = outcome;
        call->status = outcome.status;
    }
}

static sparsed_status wait_once(sparsed_client *client, sparsed_job job, sparsed_output x, sparsed_progress progress,
                                void *user_data, sparsed_report *report)
{
    sparsed_job_info info;
    Call call;

    report_clear(client, report);

    sparsed_status status = await_job(client, job, progress, user_data, &info);
    if (status)
        return status;
    call_begin(&call, client);
    if (!x.vector.handle.id && call_check_array(&call, output_as_array(x)) && x.data
        && (info.rows < 0 || info.rows > INT64_MAX / INT32_MAX || x.count != info.rows * info.columns))
        call_fail(&call, STATUS_INVALID, "x has room for %" PRId64 " elements, but the solution is %" PRId64 " by %d",
                  x.count, info.rows, info.columns);
    if (fetch_solution(&call, job, x))
        x = sparsed_none_out();
    if (call.status == STATUS_OK)
        collect(&call, job, x, report);
    return call_end(&call);
}

sparsed_status sparsed_job_wait(sparsed_client *client, sparsed_job job, sparsed_output x, sparsed_progress progress,
                                void *user_data, sparsed_report *report)
{
    sparsed_status status = SPARSED_OK;

    for (Tries tries = {0}; try_again(&tries, client, status);)
        status = wait_once(client, job, x, progress, user_data, report);
    return status;
}

static sparsed_status job_command(sparsed_client *client, Sparsed__Command__KindCase kind, sparsed_job job)
{
    Sparsed__JobId command = SPARSED__JOB_ID__INIT;
    Call call;

    call_begin(&call, client);
    command.job = call_job(&call, job);
    return call_finish(&call, kind, &command, NO_SINK);
}

sparsed_status sparsed_job_cancel(sparsed_client *client, sparsed_job job)
{
    return job_command(client, KIND(JOB_CANCEL), job);
}

sparsed_status sparsed_job_forget(sparsed_client *client, sparsed_job job)
{
    return job_command(client, KIND(JOB_FORGET), job);
}

sparsed_status sparsed_job_list(sparsed_client *client, const sparsed_job_info **jobs, size_t *count)
{
    return call_listing(client, KIND(JOB_LIST), take_jobs, jobs, count);
}
