/* Times are saved as seconds since 1970. A job's resident outputs are known by their entries' ids. */
#include "daemon/state/job_store.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "daemon/objects/solver.h"
#include "daemon/state/transfer.h"
#include "rpc/text.h"

/* What to add to seconds_now(). */
static double clock_offset(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec - seconds_now();
}

static void export_inputs(const Job *job, StoreWriter *writer, json_t **content)
{
    const ValueSets *sets = job->sets;

    json_put(content, "matrix", store_matrix(writer, job->matrix, sets ? sets->assembly : NULL));
    if (sets) {
        json_put(content, "sets", store_vector(writer, sets->values, NULL));
        json_put(content, "part", json_integer(sets->number));
    }
    json_put(content, "b", store_vector(writer, job->b, NULL));
    json_put(content, "guess", store_vector(writer, job->guess, NULL));
    json_put(content, "solver", store_solver(writer, job->solver, &job->options));
}

static void export_outcome(const Job *job, StoreWriter *writer, json_t **content)
{
    double residual = job->view.relative_residual;
    Error outcome = job->outcome;

    text_clean(outcome.message);
    json_put(content, "status", json_integer(outcome.status));
    json_put(content, "message", json_string(outcome.status == STATUS_OK ? "" : outcome.message));
    json_put(content, "iterations", json_integer(job->view.iterations));
    json_put(content, "relative_residual", isfinite(residual) ? json_real(residual) : json_null());
    json_put(content, "report", job->has_report ? store_bytes(writer, job->report, job->report_size) : json_null());
    json_put(content, "x", job->shelved ? json_incref(job->shelved) : store_vector(writer, job->x, NULL));
}

json_t *job_export(Site *site, uint64_t id, StoreWriter *writer)
{
    const Job *job = job_get(&site->jobs, id);
    Group *group = writer->group;

    writer->group = site->group;
    json_take_starvation();

    json_t *digests = json_array();
    for (size_t i = 0; i < INPUT_COUNT; i++)
        json_append(&digests, json_integer((json_int_t)job->inputs.digests[i]));

    json_t *content = json_pack("{ss sI si so sb sb}", "type", scalar_name(job->view.type), "rows",
                                (json_int_t)job->view.rows, "cols", job->view.columns, "digests", digests,
                                "overwrites_b", job->overwrites_b, "overwrites_guess", job->overwrites_guess);
    (job_is_done(job) ? export_outcome : export_inputs)(job, writer, &content);
    store_agree_on_memory(writer, json_take_starvation() ? NULL : content);
    writer->group = group;
    return content;
}

static Status load_optional(const StoreReader *reader, const json_t *content, const char *key, Vector **vector,
                            Error *err)
{
    const json_t *saved = json_object_get(content, key);

    return json_is_object(saved) ? load_vector(reader, saved, vector, NULL, err) : STATUS_OK;
}

static Status load_system(const StoreReader *reader, const json_t *content, Job *draft, Error *err)
{
    Assembly *assembly = NULL;
    Vector *values = NULL;
    Part *part;
    int32_t number = small_number_at(content, "part");
    Status status = load_matrix(reader, json_object_get(content, "matrix"), &draft->matrix, &assembly, err);

    if (status == STATUS_OK && assembly)
        status = load_vector(reader, json_object_get(content, "sets"), &values, NULL, err);
    if (status == STATUS_OK && assembly)
        status = values->type != draft->matrix->type ? manifest_lacks(err, "sets")
                                                     : assembly_find(assembly, number, &part, err);
    if (status == STATUS_OK && assembly)
        status = value_sets_create(assembly, draft->matrix, number, values, &draft->sets, err);
    if (draft->sets) {
        matrix_release(draft->matrix);
        draft->matrix = matrix_share(draft->sets->first);
    }
    vector_release(values);
    assembly_destroy(assembly);
    return status;
}

/* Jobs with the same choices on one pattern share a solver, and so its set-ups. It is the memo's. */
static Status find_solver(const StoreReader *reader, const json_t *content, Job *draft, Error *err)
{
    uint64_t key = solver_choices_hash(content, draft->matrix->pattern->version);

    if (load_solve_options(content, &draft->options, err) != STATUS_OK)
        return err->status;
    if ((draft->solver = memo_find(reader->memo, reader->group, MEMO_SOLVER, key)))
        return STATUS_OK;
    if (load_solver(reader, content, &draft->solver, err) != STATUS_OK)
        return err->status;
    return memo_keep(reader->memo, reader->group, MEMO_SOLVER, key, draft->solver, err);
}

static Status accept_again(JobTable *jobs, const json_t *content, Job draft, const StoreReader *reader, Error *err)
{
    Status status = load_system(reader, content, &draft, err);
    Job *job;

    if (status == STATUS_OK)
        status = load_vector(reader, json_object_get(content, "b"), &draft.b, NULL, err);
    if (status == STATUS_OK)
        status = load_optional(reader, content, "guess", &draft.guess, err);
    if (status == STATUS_OK)
        status = find_solver(reader, json_object_get(content, "solver"), &draft, err);
    if (status == STATUS_OK && draft.guess
        && (draft.guess->type != draft.view.type || draft.guess->layout->size != draft.view.rows
            || draft.guess->columns != draft.view.columns))
        status = manifest_lacks(err, "guess");
    if (status == STATUS_OK)
        status = job_accept(jobs, &draft, &job, err);
    matrix_release(draft.matrix);
    value_sets_release(draft.sets);
    vector_release(draft.b);
    vector_release(draft.guess);
    return status;
}

/* Its x stays on disk. */
static Status load_outcome(const json_t *content, Job *draft, const StoreReader *reader, Error *err)
{
    const json_t *report = json_object_get(content, "report"),
                 *residual = json_object_get(content, "relative_residual");
    json_t *x = json_object_get(content, "x");
    int64_t status = number_at(content, "status");

    if (status < STATUS_OK || status > STATUS_INTERNAL
        || (json_is_object(x)
            && (saved_type(x) != draft->view.type || number_at(x, "rows") != draft->view.rows
                || number_at(x, "cols") != draft->view.columns)))
        return manifest_lacks(err, "outcome");
    if (comm_agree(reader->group,
                   json_is_object(report) && reader->group->rank == 0
                       ? read_saved_bytes(reader->folder, report, &draft->report, &draft->report_size, err)
                       : STATUS_OK,
                   err)
        != STATUS_OK)
        return err->status;
    error_set(&draft->outcome, (Status)status, "%s", text_at(content, "message"));
    draft->has_report = json_is_object(report);
    draft->shelved = json_is_object(x) ? json_incref(x) : NULL;
    draft->view.iterations = number_at(content, "iterations");
    draft->view.relative_residual = json_is_number(residual) ? json_number_value(residual) : NAN;
    return STATUS_OK;
}

static Status read_terms(const json_t *entry, Job *draft, Error *err)
{
    const json_t *content = json_object_get(entry, "content");
    JobView view = {
        .type = saved_type(content), .rows = number_at(content, "rows"), .columns = small_number_at(content, "cols")};

    if ((int)view.type >= SCALAR_TYPE_COUNT || view.rows < 0 || view.rows > INT64_MAX / 2 / MAX_COLUMNS
        || view.columns < 1 || view.columns > MAX_COLUMNS)
        return manifest_lacks(err, "shape");
    draft->view = view;
    snprintf(draft->view.key, sizeof draft->view.key, "%s", text_at(entry, "key"));
    for (size_t i = 0; i < INPUT_COUNT; i++)
        draft->inputs.digests[i] = (uint64_t)json_integer_value(json_array_get(json_object_get(content, "digests"), i));
    draft->overwrites_b = flag_at(content, "overwrites_b");
    draft->overwrites_guess = flag_at(content, "overwrites_guess");
    return STATUS_OK;
}

Status job_import(Site *site, const json_t *entry, Tenant *owner, uint64_t family, StoreReader reader, Error *err)
{
    const json_t *content = json_object_get(entry, "content");
    bool is_done = !json_object_get(content, "matrix");
    Job draft = {.owner = owner, .family = family};
    Error cause;

    reader.group = site->group;
    site->jobs.next_id = (uint64_t)number_at(entry, "job");
    device_work_for(site->group->device, &owner->account, TENURE_REPLACING);

    Status status = read_terms(entry, &draft, &cause);
    if (status == STATUS_OK)
        status = is_done ? load_outcome(content, &draft, &reader, &cause)
                         : accept_again(&site->jobs, content, draft, &reader, &cause);
    if (status == STATUS_OK && !is_done)
        return STATUS_OK;
    if (status != STATUS_OK) {
        error_set(&draft.outcome, cause.status == STATUS_NO_MEMORY ? STATUS_NO_MEMORY : STATUS_IO,
                  "job %" PRIu64 " could not be restored: %.440s", site->jobs.next_id, cause.message);
        text_clean(draft.outcome.message);
        log_event(reader.log, LOG_ERROR, "%s", draft.outcome.message);
    }
    return job_accept_done(&site->jobs, &draft, err);
}

static json_int_t entry_id_of(const Catalog *catalog, uint64_t handle)
{
    const Record *record = record_get(catalog, handle);

    return record && record->base.line ? record->base.line->id : 0;
}

json_t *job_entry(const Roster *roster, const JobRecord *job)
{
    double offset = clock_offset(), kept = roster->config->keep_results - (job->view.expires - seconds_now());

    /* clang-format off */
    return json_pack("{ss ss sI ss sI ss sb sf sf sf sf sI sI}",
        "kind", "job",
        "owner", job->owner->name,
        "job", (json_int_t)job->view.id,
        "key", job->view.key,
        "tag", (json_int_t)job->view.tag,
        "matrix_name", job->view.matrix,
        "detached", job->view.detached,
        "accepted", job->view.accepted + offset,
        "ended", job_record_is_done(job) ? job->view.ended + offset : 0,
        "kept", job_record_is_done(job) ? kept : 0,
        "deadline", job->deadline > 0 ? job->deadline + offset : 0,
        "solution", entry_id_of(roster->catalog, job->news.outputs.solution),
        "best", entry_id_of(roster->catalog, job->news.outputs.best));
    /* clang-format on */
}

JobRecord job_record_from(const json_t *entry)
{
    double offset = clock_offset(), deadline = real_at(entry, "deadline"), ended = real_at(entry, "ended");
    JobRecord job = {.view = {.id = (uint64_t)number_at(entry, "job"),
                              .tag = (uint64_t)json_integer_value(json_object_get(entry, "tag")),
                              .detached = true,
                              .accepted = real_at(entry, "accepted") - offset,
                              .ended = ended > 0 ? ended - offset : seconds_now()},
                     .deadline = deadline > 0 ? fmax(deadline - offset, 1e-9) : 0};

    snprintf(job.view.key, sizeof job.view.key, "%s", text_at(entry, "key"));
    snprintf(job.view.matrix, sizeof job.view.matrix, "%s", text_at(entry, "matrix_name"));
    text_clean(job.view.key);
    text_clean(job.view.matrix);
    return job;
}

void jobs_note_ages(Roster *roster)
{
    FOR_EACH_JOB_RECORD (job, roster)
        if (job->view.detached && job_record_is_done(job))
            ledger_touch(job->line);
}

static json_t *saved_x(const JobRecord *job)
{
    json_t *x = json_object_get(json_object_get(job->line->entry, "content"), "x");

    return json_is_object(x) ? x : NULL;
}

void job_note_saved(JobRecord *job)
{
    if (job->shelving == SHELVING_NONE && saved_x(job))
        job->shelving = SHELVING_DUE;
}

bool jobs_await_shelving(const Roster *roster, Shelving shelving)
{
    FOR_EACH_JOB_RECORD (job, roster)
        if (job->shelving == shelving)
            return true;
    return false;
}

/* A result whose save has failed is not tried again. */
bool jobs_spill(Replica *replica)
{
    Ledger *ledger = &replica->ledger;
    bool is_going = false;
    Error err;

    FOR_EACH_JOB_RECORD (job, &replica->roster) {
        if (job_record_is_done(job) && job->is_submitted && job->news.keeps_solution && !job->spilled_at
            && job->shelving == SHELVING_NONE && ledger_add(ledger, job, true, &job->line, &err) == STATUS_OK) {
            ledger_touch(job->line);
            ledger_sign(ledger, &job->view.id, 1);
            job->spilled_at = ledger_want(ledger, job->view.id);
        }
        is_going |= job->shelving == SHELVING_DUE || job->shelving == SHELVING_NOW
                    || (job->spilled_at && !ledger_has_tried(ledger, job->view.id, job->spilled_at, &err));
    }
    return is_going;
}

/* Collective. Only rank 0 has the record, and it gives NULL to end the series of calls. */
static bool shelve_next(Replica *replica, const JobRecord *record)
{
    struct {
        uint64_t id;
        Place place;
    } call = {record ? record->view.id : 0, record ? record->place : (Place){0}};

    comm_broadcast(replica->group, &call, sizeof call);
    if (!call.id)
        return false;

    Site *site = replica_site(replica, call.place);
    json_t *x = json_broadcast(replica->group, record ? saved_x(record) : NULL);
    if (site && x)
        job_shelve(job_get(&site->jobs, call.id), x);
    json_decref(x);
    return true;
}

void jobs_shelve(Replica *replica)
{
    replica->directory->freed_at = seconds_now();
    FOR_EACH_JOB_RECORD (job, &replica->roster) {
        if (job->shelving == SHELVING_NOW) {
            job->shelving = SHELVING_OVER;
            shelve_next(replica, job);
        }
    }
    while (shelve_next(replica, NULL))
        continue;
}
