/* The commands that list, collect and stop jobs. */
#include <inttypes.h>
#include <string.h>

#include "client/cli/commands/commands.h"
#include "client/cli/results/report.h"
#include "client/cli/terminal.h"

/* A job is named by its number, or by the key that it was submitted with. */
static Status find_job(Invocation *invocation, sparsed_job *job)
{
    const char *text = invocation->arguments.operands[0];
    const sparsed_job_info *jobs = NULL;
    size_t count = 0;
    Status status = invocation_connect(invocation);

    if (status != STATUS_OK
        || (status = invocation_check(invocation, sparsed_job_list(invocation->client, &jobs, &count))))
        return status;
    for (int by_key = 0; by_key < 2; by_key++) {
        for (size_t i = 0; i < count && *text; i++) {
            *job = jobs[i].job;
            if (!strcmp(text, by_key ? jobs[i].key : job_name(*job).text)) {
                set_text(invocation->result, "job", job_name(*job).text);
                return STATUS_OK;
            }
        }
    }
    return fail(&invocation->error, STATUS_NOT_FOUND,
                "you have no job '%.140s'; it may have expired, or the daemon may have restarted. See 'sparsectl jobs'",
                text);
}

Status run_wait(Invocation *invocation, Operands *operands)
{
    sparsed_report report = {0};
    sparsed_output x = sparsed_none_out();
    sparsed_job_info info;
    sparsed_job job;
    Status status = find_job(invocation, &job);

    if (status != STATUS_OK
        || (status = invocation_check(invocation, sparsed_job_poll(invocation->client, job, 0, &info))))
        return status;
    operands->type = (ScalarType)info.type;
    if (wants_solution(invocation) && (status = operands_reserve_result(operands, info.rows * info.columns, &x)))
        return status;
    progress_catch_interrupts();

    sparsed_status solved = sparsed_job_wait(invocation->client, job, x, progress_of_job, NULL, &report);

    status = report_solve(invocation, solved, &report, *info.matrix ? info.matrix : invocation->arguments.operands[0],
                          x, info.rows);
    if (option_text(invocation, OPTION_FORGET) && status == (Status)solved) {
        sparsed_status forgotten = sparsed_job_forget(invocation->client, job);

        status = status == STATUS_OK ? invocation_check(invocation, forgotten) : status;
    }
    return status;
}

Status run_cancel(Invocation *invocation, Operands *operands)
{
    sparsed_job job;
    Status status = find_job(invocation, &job);

    (void)operands;
    if (status != STATUS_OK)
        return status;
    return invocation_check(invocation, option_text(invocation, OPTION_FORGET)
                                            ? sparsed_job_forget(invocation->client, job)
                                            : sparsed_job_cancel(invocation->client, job));
}

static json_t *job_fields(const sparsed_job_info *job, const char *state)
{
    json_t *object = json_object();

    set_text(object, "job", job_name(job->job).text);
    set_text(object, "state", state);
    set_text(object, "owner", job->owner);
    set_text(object, "matrix", job->matrix);
    set_text(object, "key", job->key);
    set_flag(object, "detached", job->detached);
    set_integer(object, "iterations", job->iterations);
    set_real(object, "relative_residual", job->relative_residual);
    set_real(object, "setup_progress", job->setup_progress);
    set_real(object, "seconds", job->seconds);
    if (job->state == SPARSED_JOB_QUEUED)
        set_integer(object, "queue_position", job->queue_position);
    if (job->state == SPARSED_JOB_DONE) {
        set_text(object, "status", sparsed_status_name(job->status));
        set_real(object, "expires_in", job->expires_in);
    }
    return object;
}

Status run_jobs(Invocation *invocation, Operands *operands)
{
    const sparsed_job_info *jobs = NULL;
    size_t count = 0;
    Status status = invocation_connect(invocation);

    (void)operands;
    if (status != STATUS_OK
        || (status = invocation_check(invocation, sparsed_job_list(invocation->client, &jobs, &count))))
        return status;

    json_t *list = json_array();

    say(invocation, "%-20s %-11s %10s %9s %9s  %-12s %-16s %s\n", "JOB", "STATE", "ITERATIONS", "RESIDUAL", "SECONDS",
        "OWNER", "MATRIX", "KEY");
    for (const sparsed_job_info *job = jobs; job < jobs + count; job++) {
        const char *state = job->state == SPARSED_JOB_DONE     ? "done"
                            : job->state == SPARSED_JOB_QUEUED ? "queued"
                                                               : "running";

        json_array_append_new(list, job_fields(job, state));
        say(invocation, "%-20s %-11s %10" PRId64 " %9.2e %9.2f  %-12s %-16s %s\n", job_name(job->job).text,
            job->state == SPARSED_JOB_DONE && job->status ? sparsed_status_name(job->status) : state, job->iterations,
            job->relative_residual, job->seconds, job->owner, *job->matrix ? job->matrix : "-", job->key);
    }
    json_object_set_new(invocation->result, "jobs", list);
    return STATUS_OK;
}
