/* Presents a solve's report, and delivers its solution. */
#include "client/cli/results/report.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "client/cli/output.h"
#include "client/cli/pictures/convergence.h"
#include "client/cli/results/results.h"

static json_t *history_of(const sparsed_column_report *column, bool iterations)
{
    json_t *array = json_array();

    for (size_t i = 0; i < column->history_count; i++)
        json_array_append_new(array, iterations ? json_integer(column->history_iterations[i])
                                                : real_or_null(column->history[i]));
    return array;
}

/* The sign is a pair, as it may be complex. The logarithm of zero is null. */
static void set_facts(json_t *object, const sparsed_matrix_facts *facts)
{
    if (!facts)
        return;
    if (facts->has_inertia)
        json_object_set_new(object, "inertia",
                            json_pack("[III]", (json_int_t)facts->inertia[0], (json_int_t)facts->inertia[1],
                                      (json_int_t)facts->inertia[2]));
    set_real(object, "log_determinant", facts->log_determinant);
    json_object_set_new(
        object, "determinant_sign",
        json_pack("[oo]", real_or_null(facts->determinant_sign.re), real_or_null(facts->determinant_sign.im)));
}

static void say_facts(const Invocation *invocation, const char *indent, const sparsed_matrix_facts *facts)
{
    if (!facts)
        return;

    sparsed_number sign = facts->determinant_sign;

    say(invocation, "%slog |det| = %.12g, ", indent, facts->log_determinant);
    if (sign.im == 0)
        say(invocation, "sign %g", sign.re);
    else
        say(invocation, "angle %.9g", atan2(sign.im, sign.re));
    if (facts->has_inertia)
        say(invocation, ", inertia: %" PRId64 " positive, %" PRId64 " negative, %" PRId64 " zero", facts->inertia[0],
            facts->inertia[1], facts->inertia[2]);
    say(invocation, "\n");
}

static json_t *column_fields(const sparsed_column_report *column)
{
    json_t *object = json_object();

    set_flag(object, "converged", column->converged);
    set_text(object, "reason", column->reason);
    set_integer(object, "iterations", column->iterations);
    set_real(object, "residual", column->residual);
    set_real(object, "relative_residual", column->relative_residual);
    set_real(object, "backward_error", column->backward_error);
    set_real(object, "error_estimate", column->error_estimate);
    set_facts(object, column->facts);
    json_object_set_new(object, "history", history_of(column, false));
    json_object_set_new(object, "history_iterations", history_of(column, true));
    return object;
}

static json_t *attempt_fields(const sparsed_attempt *attempt)
{
    json_t *object = json_object();

    set_text(object, "method", attempt->method);
    set_text(object, "preconditioner", attempt->preconditioner);
    set_text(object, "parameters", attempt->parameters);
    set_text(object, "reason", attempt->reason);
    set_text(object, "message", attempt->message);
    set_integer(object, "iterations", attempt->iterations);
    set_real(object, "relative_residual", attempt->relative_residual);
    set_real(object, "setup_seconds", attempt->setup_seconds);
    set_real(object, "solve_seconds", attempt->solve_seconds);
    return object;
}

static void set_report_fields(json_t *object, const sparsed_report *report)
{
    json_t *columns = json_array(), *attempts = json_array();
    json_t *details = report->details ? json_loads(report->details, 0, NULL) : NULL;

    set_flag(object, "converged", report->converged);
    set_text(object, "reason", report->reason);
    set_integer(object, "iterations", report->iterations);
    set_real(object, "residual", report->residual);
    set_real(object, "relative_residual", report->relative_residual);
    set_real(object, "backward_error", report->backward_error);
    set_real(object, "error_estimate", report->error_estimate);
    set_text(object, "method", report->method);
    set_text(object, "preconditioner", report->preconditioner);
    set_text(object, "backend", report->backend);
    set_real(object, "setup_seconds", report->setup_seconds);
    set_real(object, "solve_seconds", report->solve_seconds);
    set_text(object, "reused", report->reused);
    set_integer(object, "batch_columns", report->batch_columns);
    set_text(object, "message", report->message);
    set_text(object, "warning", report->warning);
    set_facts(object, report->facts);
    for (size_t i = 0; i < report->column_count; i++)
        json_array_append_new(columns, column_fields(&report->columns[i]));
    for (size_t i = 0; i < report->attempt_count; i++)
        json_array_append_new(attempts, attempt_fields(&report->attempts[i]));
    json_object_set_new(object, "details", details ? details : json_object());
    json_object_set_new(object, "attempts", attempts);
    json_object_set_new(object, "columns", columns);
}

static void say_report(const Invocation *invocation, const sparsed_report *report)
{
    const char *key = NULL;
    json_t *value = NULL;

    for (size_t i = 0; i + 1 < report->attempt_count; i++)
        say(invocation, "attempt %zu: %s\n", i + 1, report->attempts[i].message);
    say(invocation, "%s%s: %s + %s, %" PRId64 " iteration%s\n", report->converged ? "" : "not solved, ", report->reason,
        report->method, report->preconditioner, report->iterations, report->iterations == 1 ? "" : "s");
    say(invocation, "true residual |b - Ax| / |b| = %.3e, backward error %.1e, estimated error in x %.1e\n",
        report->relative_residual, report->backward_error, report->error_estimate);
    for (size_t i = 0; i < report->column_count && report->column_count > 1; i++) {
        say(invocation, "  column %zu: %s, %" PRId64 " iterations, residual %.3e, estimated error %.1e\n", i + 1,
            report->columns[i].reason, report->columns[i].iterations, report->columns[i].relative_residual,
            report->columns[i].error_estimate);
        say_facts(invocation, "    ", report->columns[i].facts);
    }
    say_facts(invocation, "", report->facts);
    say(invocation, "set-up %.3g s, solve %.3g s, reused %s", report->setup_seconds, report->solve_seconds,
        report->reused);
    json_object_foreach (json_object_get(invocation->result, "details"), key, value)
        if (json_is_number(value))
            say(invocation, ", %s %.4g", key, json_number_value(value));
    say(invocation, "\n");
}

static Status present(Invocation *invocation, const sparsed_report *report, const char *title)
{
    const char *svg = option_text(invocation, OPTION_SVG);

    set_report_fields(invocation->result, report);
    say_report(invocation, report);
    if (option_text(invocation, OPTION_PLOT))
        convergence_print(report, invocation->prose ? invocation->prose : stderr);
    if (*report->warning)
        remark("warning: %s", report->warning);
    return svg ? convergence_write_svg(report, title, svg, &invocation->error) : STATUS_OK;
}

Status report_solve(Invocation *invocation, sparsed_status solved, const sparsed_report *report, const char *title,
                    sparsed_output x, int64_t rows)
{
    Status outcome = invocation_check(invocation, solved), status;
    Error cause = invocation->error;

    if (report->column_count == 0)
        return outcome;
    if ((status = present(invocation, report, title))
        || (status = (outcome == STATUS_OK ? deliver_vectors : deliver_best)(invocation, x, rows,
                                                                             (int64_t)report->column_count)))
        return status;
    invocation->error = cause;
    return outcome;
}

bool wants_solution(const Invocation *invocation)
{
    return option_text(invocation, OPTION_OUT) || option_text(invocation, OPTION_NAME)
           || option_text(invocation, OPTION_BEST);
}

JobName job_name(sparsed_job job)
{
    JobName name;

    snprintf(name.text, sizeof name.text, "%" PRIu64, job.handle.id);
    return name;
}
