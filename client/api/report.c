/* Reports of solves and of jobs. */
#include "client/api/report.h"

#include <string.h>

#define COPY_TEXT(to, from, field) text_copy((to)->field, sizeof(to)->field, (from)->field)

static void *keep(Arena *arena, const void *items, size_t bytes)
{
    void *copy = arena_alloc(arena, bytes);

    return copy && bytes ? memcpy(copy, items, bytes) : copy;
}

static bool facts_read(Arena *arena, const Sparsed__MatrixFacts *from, const sparsed_matrix_facts **out)
{
    if (!from || !from->determinant_sign)
        return true;

    sparsed_matrix_facts facts = {.has_inertia = from->n_inertia == COUNT_OF(facts.inertia),
                                  .log_determinant = from->log_determinant,
                                  .determinant_sign = {from->determinant_sign->re, from->determinant_sign->im}};

    if (facts.has_inertia)
        memcpy(facts.inertia, from->inertia, sizeof facts.inertia);
    *out = keep(arena, &facts, sizeof facts);
    return *out != NULL;
}

static bool column_read(Arena *arena, const Sparsed__ColumnReport *from, sparsed_column_report *column)
{
    size_t count = from->n_history < from->n_history_iterations ? from->n_history : from->n_history_iterations;

    *column =
        (sparsed_column_report){.converged = from->converged,
                                .iterations = from->iterations,
                                .residual = from->residual,
                                .relative_residual = from->relative_residual,
                                .backward_error = from->backward_error,
                                .error_estimate = from->error_estimate,
                                .history = keep(arena, from->history, count * sizeof(double)),
                                .history_iterations = keep(arena, from->history_iterations, count * sizeof(int64_t)),
                                .history_count = count};
    COPY_TEXT(column, from, reason);
    return column->history && column->history_iterations && facts_read(arena, from->facts, &column->facts);
}

static void attempt_read(const Sparsed__Attempt *from, sparsed_attempt *attempt)
{
    *attempt = (sparsed_attempt){.iterations = from->iterations,
                                 .relative_residual = from->relative_residual,
                                 .setup_seconds = from->setup_seconds,
                                 .solve_seconds = from->solve_seconds};
    COPY_TEXT(attempt, from, method);
    COPY_TEXT(attempt, from, preconditioner);
    COPY_TEXT(attempt, from, reason);
    COPY_TEXT(attempt, from, parameters);
    COPY_TEXT(attempt, from, message);
}

static bool report_read(Arena *arena, const Sparsed__Report *from, sparsed_report *report)
{
    sparsed_column_report *columns = arena_alloc(arena, from->n_columns * sizeof *columns);
    sparsed_attempt *attempts = arena_alloc(arena, from->n_attempts * sizeof *attempts);
    const char *details = arena_text(arena, from->details);

    if (!columns || !attempts || !details)
        return false;
    for (size_t i = 0; i < from->n_columns; i++)
        if (!column_read(arena, from->columns[i], &columns[i]))
            return false;
    for (size_t i = 0; i < from->n_attempts; i++)
        attempt_read(from->attempts[i], &attempts[i]);
    *report = (sparsed_report){.converged = from->converged,
                               .iterations = from->iterations,
                               .residual = from->residual,
                               .relative_residual = from->relative_residual,
                               .backward_error = from->backward_error,
                               .error_estimate = from->error_estimate,
                               .setup_seconds = from->setup_seconds,
                               .solve_seconds = from->solve_seconds,
                               .batch_columns = from->batch_columns,
                               .columns = columns,
                               .column_count = from->n_columns,
                               .attempts = attempts,
                               .attempt_count = from->n_attempts,
                               .details = details};
    COPY_TEXT(report, from, reason);
    COPY_TEXT(report, from, method);
    COPY_TEXT(report, from, preconditioner);
    COPY_TEXT(report, from, backend);
    COPY_TEXT(report, from, reused);
    COPY_TEXT(report, from, message);
    COPY_TEXT(report, from, warning);
    return facts_read(arena, from->facts, &report->facts);
}

void report_clear(sparsed_client *client, sparsed_report *report)
{
    if (report)
        *report = (sparsed_report){.details = "{}"};
    if (report && client && !client->pending_count)
        arena_free(&client->report);
}

static Status take_report(sparsed_client *client, const Sink *sink, const Sparsed__Result *result, Message *reply)
{
    if (sink->to && result->report && !report_read(&client->report, result->report, sink->to))
        return fail(&client->err, STATUS_NO_MEMORY, "no memory for the report");
    return take_array(client, sink, result, reply);
}

Sink sink_report(sparsed_report *report, sparsed_output x)
{
    return (Sink){.take = take_report, .to = report, .output = x};
}

static void job_read(const sparsed_client *client, const Sparsed__JobInfo *from, sparsed_job_info *info)
{
    *info = (sparsed_job_info){.job = {{client->instance, from->job}},
                               .state = (sparsed_job_state)from->state,
                               .status = (sparsed_status)from->status,
                               .queue_position = from->queue_position,
                               .iterations = from->iterations,
                               .relative_residual = from->relative_residual,
                               .setup_progress = from->setup_progress,
                               .seconds = from->seconds,
                               .expires_in = from->expires_in,
                               .detached = from->detached,
                               .type = (sparsed_type)from->type,
                               .rows = from->rows,
                               .columns = from->columns};
    COPY_TEXT(info, from, owner);
    COPY_TEXT(info, from, matrix);
    COPY_TEXT(info, from, key);
}

static Status take_job_info(sparsed_client *client, const Sink *sink, const Sparsed__Result *result, Message *reply)
{
    (void)reply;
    if (result->n_jobs != 1)
        return exchange_malformed(client);
    job_read(client, result->jobs[0], sink->to);
    return STATUS_OK;
}

Sink sink_job_info(sparsed_job_info *info)
{
    return (Sink){.take = take_job_info, .to = info};
}

static Status take_job(sparsed_client *client, const Sink *sink, const Sparsed__Result *result, Message *reply)
{
    (void)reply;
    if (result->n_jobs != 1)
        return exchange_malformed(client);
    *(sparsed_job *)sink->to = (sparsed_job){{client->instance, result->jobs[0]->job}};
    return STATUS_OK;
}

Sink sink_job(sparsed_job *job)
{
    return (Sink){.take = take_job, .to = job};
}

Status take_jobs(sparsed_client *client, const Sink *sink, const Sparsed__Result *result, Message *reply)
{
    sparsed_job_info *jobs = listing_new(client, sink, result->n_jobs, sizeof *jobs);

    (void)reply;
    for (size_t i = 0; jobs && i < result->n_jobs; i++)
        job_read(client, result->jobs[i], &jobs[i]);
    return jobs ? STATUS_OK : STATUS_NO_MEMORY;
}
