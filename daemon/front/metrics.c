/* Writes all figures in Prometheus's text format. */
#include "daemon/front/metrics.h"

#include <inttypes.h>
#include <stdlib.h>

static void put_heading(FILE *out, const char *name, const char *type, const char *help)
{
    fprintf(out, "# HELP sparsed_%s %s\n# TYPE sparsed_%s %s\n", name, help, name, type);
}

static void put_name(FILE *out, const char *name, const char *label, const char *text)
{
    fprintf(out, "sparsed_%s{%s=\"", name, label);
    for (; *text; text++)
        fprintf(out, *text == '"' || *text == '\\' ? "\\%c" : "%c", *text);
    fputs("\"} ", out);
}

static void put_labelled(FILE *out, const char *name, const char *label, const char *text, int64_t value)
{
    put_name(out, name, label, text);
    fprintf(out, "%" PRId64 "\n", value);
}

static void put_requests(FILE *out, const Traffic *traffic)
{
    int64_t count = 0;

    put_heading(out, "requests_total", "counter", "Requests answered, by their first command and their status.");
    for (int kind = 0; kind < COMMAND_KINDS; kind++)
        for (int status = 0; status <= STATUS_INTERNAL; status++)
            if (traffic->requests[kind][status])
                fprintf(out, "sparsed_requests_total{request=\"%s\",status=\"%s\"} %" PRId64 "\n",
                        kind ? command_name((Sparsed__Command__KindCase)kind) : "malformed",
                        status_name((Status)status), traffic->requests[kind][status]);
    put_heading(out, "request_duration_seconds", "histogram", "Time from a request's arrival to its reply.");
    for (int bucket = 0; bucket <= LATENCY_BUCKETS; bucket++) {
        char bound[16] = "+Inf";

        if (bucket < LATENCY_BUCKETS)
            snprintf(bound, sizeof bound, "%g", LATENCY_BOUNDS[bucket]);
        put_labelled(out, "request_duration_seconds_bucket", "le", bound, count += traffic->latency[bucket]);
    }
    fprintf(out, "sparsed_request_duration_seconds_sum %.6f\nsparsed_request_duration_seconds_count %" PRId64 "\n",
            traffic->seconds, count);
}

static void put_plain_figures(FILE *out, const Desk *desk)
{
    const Census *census = &desk->channel->census;
    const Counters *counters = &census->counters;
    const struct {
        const char *name, *type;
        int64_t value;
        const char *help;
    } figures[] = {
        {"ranks", "gauge", census->rank_count, "Ranks of the job."},
        {"clients", "gauge", sessions_count(&desk->sessions, NULL), "Clients that hold a lease."},
        {"uptime_seconds", "gauge", (int64_t)(seconds_now() - desk->started), "Time since the start."},
        {"received_bytes_total", "counter", desk->traffic.bytes_in, "Bytes of requests."},
        {"sent_bytes_total", "counter", desk->traffic.bytes_out, "Bytes of replies."},
        {"shipped_bytes_total", "counter", desk->traffic.shipped_bytes,
         "Those of both that did not pass through rank 0."},
        {"dropped_replies_total", "counter", desk->traffic.dropped_replies, "Replies that no client took."},
        {"solves_total", "counter", counters->solves, "Solves that have ended."},
        {"unsolved_total", "counter", counters->unsolved, "Solves that ended without an answer."},
        {"iterations_total", "counter", counters->iterations, "Iterations of the solves that have ended."},
        {"batched_solves_total", "counter", counters->batched_solves, "Solves that ran together with others."},
        {"batched_multiplies_total", "counter", counters->batched_multiplies, "Multiplies that ran together."},
        {"pauses_total", "counter", counters->pauses, "Times that long work was paused for other requests."},
        {"cached_bytes", "gauge", census->cached_bytes, "Memory of cached set-ups."},
        {"evictions_total", "counter", counters->evictions, "Set-ups dropped to make room."},
        {"saves_total", "counter", counters->saves, "Saves that reached the disk."},
        {"failed_saves_total", "counter", counters->failed_saves, "Saves that failed."},
        {"last_save_timestamp_seconds", "gauge", (int64_t)census->saved_at, "When the last save ended."},
        {"unloaded_objects", "gauge", census->unloaded, "Saved objects that could not be restored."},
    };

    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        put_heading(out, figures[i].name, figures[i].type, figures[i].help);
        fprintf(out, "sparsed_%s %" PRId64 "\n", figures[i].name, figures[i].value);
    }
}

static void put_holdings(FILE *out, const Channel *channel)
{
    static const char *const states[] = {"queued", "running", "done"};

    put_heading(out, "jobs", "gauge", "Jobs, by their state.");
    for (size_t state = 0; state < COUNT_OF(states); state++)
        put_labelled(out, "jobs", "state", states[state],
                     job_views_count(channel->jobs, NULL, (Sparsed__JobInfo__State)state));
    put_heading(out, "objects", "gauge", "Objects, by their kind.");
    put_labelled(out, "objects", "kind", "matrix", channel->census.matrices);
    put_labelled(out, "objects", "kind", "vector", channel->census.vectors);
    put_labelled(out, "objects", "kind", "solver", channel->census.solvers);
}

static void put_memory(FILE *out, const Census *census, const Caller *caller)
{
    put_heading(out, "memory_used_bytes", "gauge", "Memory charged to each rank's budget.");
    for (int i = 0; i < census->rank_count; i++)
        fprintf(out, "sparsed_memory_used_bytes{rank=\"%d\"} %" PRId64 "\n", i, census->ranks[i].used);
    put_heading(out, "memory_limit_bytes", "gauge", "Each rank's budget.");
    for (int i = 0; i < census->rank_count; i++)
        fprintf(out, "sparsed_memory_limit_bytes{rank=\"%d\"} %" PRId64 "\n", i, census->ranks[i].limit);
    put_heading(out, "busy_seconds_total", "counter", "Time that each rank has spent on commands and turns.");
    for (int i = 0; i < census->rank_count; i++)
        fprintf(out, "sparsed_busy_seconds_total{rank=\"%d\"} %.6f\n", i, census->ranks[i].busy_seconds);
    put_heading(out, "tenant_memory_bytes", "gauge", "Memory charged to each tenant, on all ranks.");
    for (int i = 0; i < census->tenant_count; i++)
        if (caller_sees(caller, census->tenants[i].name))
            put_labelled(out, "tenant_memory_bytes", "tenant", census->tenants[i].name, census->tenants[i].bytes);
    put_heading(out, "tenant_compute_seconds_total", "counter",
                "Time that ranks and their threads spent on each tenant.");
    for (int i = 0; i < census->tenant_count; i++) {
        if (caller_sees(caller, census->tenants[i].name)) {
            put_name(out, "tenant_compute_seconds_total", "tenant", census->tenants[i].name);
            fprintf(out, "%.6f\n", census->tenants[i].compute_seconds);
        }
    }
}

char *metrics_text(const Desk *desk, const Caller *caller)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    if (!out)
        return NULL;
    put_plain_figures(out, desk);
    put_holdings(out, desk->channel);
    put_memory(out, &desk->channel->census, caller);
    put_requests(out, &desk->traffic);
    if (!fclose(out))
        return text;
    free(text);
    return NULL;
}
