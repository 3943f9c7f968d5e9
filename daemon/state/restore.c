/* Rank 0 reads the entries, and hands them to the ranks one by one. */
#include "daemon/state/restore.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/objects/kinds.h"
#include "daemon/objects/unloaded.h"
#include "daemon/state/claim_store.h"
#include "daemon/state/job_store.h"
#include "daemon/state/placement.h"
#include "daemon/state/snapshot.h"
#include "daemon/state/transfer.h"
#include "rpc/text.h"

/* Where an entry goes. */
typedef struct {
    uint64_t handle, family;
    Place place;
} Destination;

typedef struct {
    Replica *replica;
    StoreReader reader;
    Memo *memo;
    json_t *patterns; /* on rank 0, by series: the first rank, the rank count and the family of those that are back */
} Restore;

static bool is_of_kind(const json_t *entry, const char *kind)
{
    return !strcmp(text_at(entry, "kind"), kind);
}

/* The content of the matrix that an entry is or holds, or NULL. */
static json_t *matrix_in(const json_t *entry)
{
    json_t *content = json_object_get(entry, "content");

    return is_of_kind(entry, "matrix") ? content : json_object_get(content, "matrix");
}

static const char *pattern_of(const json_t *entry)
{
    return text_at(json_object_get(matrix_in(entry), "data"), "series");
}

static bool add_bytes(json_t *description, void *bytes)
{
    *(double *)bytes += series_file_bytes(description);
    return true;
}

static int64_t saved_bytes(json_t *content)
{
    double bytes = 0;

    series_visit(content, add_bytes, &bytes);
    return (int64_t)fmin(bytes, 0x1p50);
}

/* The place that it had, if the ranks are divided as they were then. */
static bool had_place(const Replica *replica, const json_t *entry, Place *place)
{
    const json_t *saved = json_object_get(entry, "place");
    const Group *world = replica->group;

    *place = (Place){small_number_at(saved, "first"), small_number_at(saved, "count")};
    if (number_at(saved, "ranks") != world->size || number_at(saved, "min_rows_per_rank") != world->min_rows_per_rank)
        return false;
    return place_equal(*place, replica_everywhere(replica))
           || (world->min_rows_per_rank && place->count > 0 && !(place->count & (place->count - 1)) && place->first >= 0
               && place->first % place->count == 0 && place->count <= world->size - place->first);
}

/* On rank 0. What shares a pattern stays together, and is of one family. */
static Destination choose_destination(Restore *restore, const json_t *entry, int64_t bytes)
{
    Replica *replica = restore->replica;
    const json_t *matrix = matrix_in(entry), *content = matrix ? matrix : json_object_get(entry, "content");
    const json_t *known = json_object_get(restore->patterns, pattern_of(entry));
    Summary shape = {.kind = matrix ? OBJECT_MATRIX : OBJECT_VECTOR,
                     .rows = number_at(content, "rows"),
                     .columns = number_at(content, "cols")};
    Destination to = {.family = known ? (uint64_t)json_integer_value(json_object_get(known, "family"))
                                      : ++replica->catalog.registry.last_handle};

    if (!had_place(replica, entry, &to.place))
        to.place = known ? (Place){small_number_at(known, "first"), small_number_at(known, "count")}
                         : placement_choose(replica, placement_size_of(replica, &shape), bytes);
    return to;
}

static Status note_pattern(Restore *restore, const json_t *entry, Destination to, Error *err)
{
    if (!matrix_in(entry)
        || !json_object_set_new(
            restore->patterns, pattern_of(entry),
            json_pack("{si si sI}", "first", to.place.first, "count", to.place.count, "family", (json_int_t)to.family)))
        return STATUS_OK;
    return fail(err, STATUS_NO_MEMORY, "no memory for the saved state");
}

/* On rank 0. */
static Status add_line(Replica *replica, json_t *entry, void *subject, bool is_job, LedgerLine **line, Error *err)
{
    if (ledger_add(&replica->ledger, subject, is_job, line, err) != STATUS_OK)
        return err->status;
    (*line)->id = number_at(entry, "id");
    (*line)->entry = json_incref(entry);
    (*line)->version = subject ? line_version(*line) : 0;
    return STATUS_OK;
}

/* Collective. Tells the stock which arrays the entry's series have become, so that they are not written again. */
static void recognise(Replica *replica, const json_t *entry, Place place, uint64_t id, bool is_job)
{
    StoreWriter writer = {.group = replica->group, .last_series = &replica->directory->last_series};
    json_t *content = snapshot_describe(replica, place, id, is_job, &writer);

    if (store_ok(&writer))
        stock_recognise(&replica->directory->stock, content, json_object_get(entry, "content"));
    json_decref(content);
    store_writer_close(&writer);
}

static Status restore_readers(const json_t *readers, Object *object, Error *err)
{
    Status status = STATUS_OK;

    for (size_t i = 0; status == STATUS_OK && i < json_array_size(readers) && i < READER_LIMIT; i++) {
        const char *reader = json_string_value(json_array_get(readers, i));

        if ((status = object_make_reader_room(object, err)) == STATUS_OK)
            snprintf(object->readers[object->reader_count++], TENANT_SIZE, "%s", reader ? reader : "");
    }
    return status;
}

/* On rank 0. Places the object, and gives it all that the catalog keeps. */
static Status make_record(Restore *restore, const json_t *entry, ObjectKind kind, Tenant *owner, Record **out,
                          Destination *to, Error *err)
{
    Catalog *catalog = &restore->replica->catalog;
    const Record *matrix = as_record(
        object_as(object_named(&catalog->registry, text_at(entry, "matrix_owner"), text_at(entry, "matrix_name")),
                  OBJECT_MATRIX));
    int64_t bytes = saved_bytes(json_object_get(entry, "content"));

    if (kind == OBJECT_SOLVER && !matrix)
        return fail(err, STATUS_NOT_FOUND, "its matrix %s is not there", text_at(entry, "matrix_name"));
    *to = choose_destination(restore, entry, bytes);
    to->place = kind == OBJECT_SOLVER ? matrix->home : to->place;

    Record *record = *out = record_create(catalog, owner, 0, to->place, bytes, err);
    if (!record)
        return err->status;
    to->handle = record->base.handle;
    record->target = kind == OBJECT_SOLVER ? matrix->base.handle : 0;
    if (kind != OBJECT_MATRIX)
        return STATUS_OK;
    if (claims_import(json_object_get(entry, "claims"), &record->claims, err) != STATUS_OK)
        return err->status;
    return restore_readers(json_object_get(entry, "readers"), &record->base, err);
}

/* Collective. What does not fit its place tries the others of that size, since vectors move without being saved. */
static Status import_somewhere(Restore *restore, const json_t *entry, const ObjectType *type, Tenant *owner,
                               Destination *to, Error *err)
{
    Group *world = restore->replica->group;
    int places = type->kind == OBJECT_SOLVER ? 1 : world->size / to->place.count;

    for (int tries = 1;; tries++) {
        Site *site = replica_site(restore->replica, to->place);
        Status status =
            site ? site_import(site, type, to->handle, owner, json_object_get(entry, "content"), restore->reader, err)
                 : STATUS_OK;

        if (comm_agree(world, status, err) == STATUS_OK)
            return STATUS_OK;
        if (err->status != STATUS_NO_MEMORY || tries == places)
            return err->status;
        to->place.first = (to->place.first + to->place.count) % (places * to->place.count);
    }
}

/* Collective. *record is set on rank 0, failure or not. */
static Status restore_content(Restore *restore, const json_t *entry, const ObjectType *type, Tenant *owner,
                              Record **record, Destination *to, Error *err)
{
    Replica *replica = restore->replica;
    Group *world = replica->group;
    Status status = world->rank ? STATUS_OK : make_record(restore, entry, type->kind, owner, record, to, err);

    if (comm_agree(world, status, err) != STATUS_OK)
        return err->status;
    comm_broadcast(world, to, sizeof *to);
    if (import_somewhere(restore, entry, type, owner, to, err) != STATUS_OK)
        return err->status;

    Site *site = replica_site(replica, to->place);
    Object *object = site ? object_get(&site->registry, to->handle) : NULL;
    Summary summary = object_summary(object);

    comm_broadcast_from(world, to->place.first, &summary, sizeof summary);
    if (object)
        object->family = to->family;
    if (*record) {
        (*record)->base.family = to->family;
        record_move(*record, to->place);
        record_set_summary(*record, summary);
    }
    recognise(replica, entry, to->place, to->handle, false);
    return STATUS_OK;
}

/* `type` is what the entry says it was, or NULL. */
static Object *keep_unloaded(Replica *replica, const json_t *entry, const ObjectType *type, Tenant *owner,
                             const Error *cause, Error *err)
{
    UnloadedObject *unloaded = as_unloaded(object_create(&replica->catalog.registry, &UNLOADED_OBJECT, owner, 0, err));

    if (!unloaded)
        return NULL;
    error_set(&unloaded->cause, STATUS_IO, "%s/%s could not be restored, and its files are kept: %s", owner->name,
              text_at(entry, "name"), cause->message);
    text_clean(unloaded->cause.message);
    log_event(replica->log, LOG_ERROR, "%s", unloaded->cause.message);
    unloaded->was = type ? type->kind : OBJECT_UNLOADED;
    return &unloaded->base;
}

/* Collective. The object, or an unloaded one in its place. It fails if there is no room even for that. */
static Status restore_object(Restore *restore, json_t *entry, Tenant *owner, Error *err)
{
    Replica *replica = restore->replica;
    const ObjectType *type = object_type_saved_as(text_at(entry, "kind"));
    Record *record = NULL;
    Destination to = {0};
    Error cause;
    Status status =
        type ? restore_content(restore, entry, type, owner, &record, &to, &cause) : manifest_lacks(&cause, "kind");

    if (replica->group->rank != 0)
        return STATUS_OK;
    if (record && status != STATUS_OK)
        object_destroy(&record->base);

    Object *object = status == STATUS_OK ? (Object *)record : keep_unloaded(replica, entry, type, owner, &cause, err);
    if (!object || (status == STATUS_OK && note_pattern(restore, entry, to, err) != STATUS_OK))
        return err->status;
    snprintf(object->name, sizeof object->name, "%s", text_at(entry, "name"));
    return add_line(replica, entry, object, false, &object->line, err);
}

/* Collective. */
static Status restore_job(Restore *restore, json_t *entry, Tenant *owner, Error *err)
{
    Replica *replica = restore->replica;
    Group *world = replica->group;
    JobRecord draft = job_record_from(entry);
    Destination to = {0};
    JobNews news = {0};

    if (world->rank == 0)
        to = choose_destination(restore, entry, saved_bytes(matrix_in(entry)));
    comm_broadcast(world, &to, sizeof to);

    Site *site = replica_site(replica, to.place);
    if (comm_agree(world, site ? job_import(site, entry, owner, to.family, restore->reader, err) : STATUS_OK, err))
        return err->status;
    if (site)
        job_take_news(&(Job *){job_get(&site->jobs, draft.view.id)}, &news);
    comm_broadcast_from(world, to.place.first, &news, sizeof news);
    if (news.state != JOB_STATE(DONE))
        recognise(replica, entry, to.place, draft.view.id, true);
    if (world->rank != 0)
        return STATUS_OK;
    draft.owner = owner;
    draft.place = to.place;
    draft.family = to.family;
    draft.shelving = news.state == JOB_STATE(DONE) ? SHELVING_OVER : SHELVING_NONE;

    JobRecord *job = roster_restore(&replica->roster, &draft, &news, real_at(entry, "kept"), err);
    if (!job || note_pattern(restore, entry, to, err) != STATUS_OK)
        return err->status;
    return add_line(replica, entry, job, true, &job->line, err);
}

/* On rank 0. */
static Status check_entry(const Replica *replica, const json_t *entry, Error *err)
{
    const char *name = text_at(entry, "name"), *tenant = text_at(entry, "owner");
    int64_t job = number_at(entry, "job");
    Error cause;

    if (tenant_check_name(tenant, &cause)
        || (is_of_kind(entry, "job") ? job < 1 || job > INT64_MAX / 2 || roster_get(&replica->roster, (uint64_t)job)
                                     : text_check_name("name", name, WIRE_NAME_BYTES, &cause)
                                           || object_named(&replica->catalog.registry, tenant, name)))
        return fail(err, STATUS_IO, "%.400s is damaged: an entry has no valid owner, name or number",
                    replica->directory->paths.manifest);
    if (is_of_kind(entry, "job") && !json_is_object(json_object_get(entry, "content")))
        return fail(err, STATUS_IO, "%.400s is damaged: a job has no content", replica->directory->paths.manifest);
    return STATUS_OK;
}

/* Collective. Only rank 0 gives the entry. */
static Status restore_entry(Restore *restore, json_t *given, Error *err)
{
    Replica *replica = restore->replica;

    if (comm_agree(replica->group, given ? check_entry(replica, given, err) : STATUS_OK, err) != STATUS_OK)
        return err->status;

    json_t *entry = json_broadcast(replica->group, given);
    if (!entry)
        return fail(err, STATUS_NO_MEMORY, "no memory for the saved state");

    Tenant *owner = tenant_named(&replica->tenants, text_at(entry, "owner"), err);
    Status status =
        !owner ? err->status : (is_of_kind(entry, "job") ? restore_job : restore_object)(restore, entry, owner, err);
    json_decref(entry);
    return comm_agree(replica->group, status, err);
}

/* Only a matrix needs more memory on its way in than afterwards, so the largest goes first, while there is most room.
 * Solvers come after their matrices. */
static int compare_entries(const void *a, const void *b)
{
    const json_t *entries[] = {*(json_t *const *)a, *(json_t *const *)b};
    double ranks[2];

    for (int i = 0; i < 2; i++)
        ranks[i] = matrix_in(entries[i]) ? -1 - series_elements(json_object_get(matrix_in(entries[i]), "data"))
                   : is_of_kind(entries[i], "solver") ? 1
                                                      : 0;
    if (ranks[0] != ranks[1])
        return ranks[0] < ranks[1] ? -1 : 1;
    return number_at(entries[0], "id") < number_at(entries[1], "id") ? -1 : 1;
}

/* A job may give the id of an output that has been removed. A new vector must not get that id, or the job would write
 * it. */
static void reserve_ids(Ledger *ledger, const json_t *entry)
{
    const int64_t ids[] = {number_at(entry, "id"), number_at(entry, "solution"), number_at(entry, "best")};

    for (size_t i = 0; i < COUNT_OF(ids); i++)
        if (ids[i] > ledger->last_id && ids[i] <= INT64_MAX / 2)
            ledger->last_id = ids[i];
}

/* On rank 0. A result that was saved only to free its memory has ended with its client. */
static Status list_entries(Replica *replica, const Manifest *manifest, json_t ***list, size_t *count, Error *err)
{
    const char *id;
    json_t *entry;

    if (!(*list = host_alloc(json_object_size(manifest->entries), sizeof(json_t *)))
        || !stock_hold(&replica->directory->stock, manifest->entries))
        return fail(err, STATUS_NO_MEMORY, "no memory for the saved state");
    json_object_foreach (manifest->entries, id, entry) {
        LedgerLine *line = NULL;

        reserve_ids(&replica->ledger, entry);
        if (!is_of_kind(entry, "job") || flag_at(entry, "detached"))
            (*list)[(*count)++] = entry;
        else if (add_line(replica, entry, NULL, true, &line, err) != STATUS_OK)
            return err->status;
        ledger_strike(line);
    }
    qsort(*list, *count, sizeof(json_t *), compare_entries);
    return STATUS_OK;
}

static uint64_t vector_with_entry(const Registry *catalog, int64_t id, const JobView *job)
{
    for (size_t i = 0; id > 0 && i < catalog->count; i++) {
        const Record *x = object_as(catalog->objects[i], OBJECT_VECTOR);

        if (x && x->base.line->id == id && x->summary.rows == job->rows && x->summary.columns == job->columns)
            return x->base.handle;
    }
    return 0;
}

/* Collective. Gives each job the new handles of its outputs. */
static void link_outputs(Replica *replica)
{
    const Registry *catalog = &replica->catalog.registry;

    for (JobRecord *job = (JobRecord *)replica->channel->jobs;; job = job ? (JobRecord *)job->view.next : NULL) {
        struct {
            uint64_t id;
            Place place;
            JobOutputs outputs;
        } call = {0};

        if (job) {
            call.id = job->view.id;
            call.place = job->place;
            call.outputs.solution = vector_with_entry(catalog, number_at(job->line->entry, "solution"), &job->view);
            call.outputs.best = vector_with_entry(catalog, number_at(job->line->entry, "best"), &job->view);
            job->news.outputs = call.outputs;
        }
        comm_broadcast(replica->group, &call, sizeof call);
        if (!call.id)
            return;

        Site *site = replica_site(replica, call.place);
        if (site)
            job_get(&site->jobs, call.id)->outputs = call.outputs;
    }
}

static void tell_of_commit(void *channel)
{
    channel_tell(channel, NEWS_COMMIT);
}

static Status restore_all(Restore *restore, Manifest *manifest, Error *err)
{
    Replica *replica = restore->replica;
    json_t **entries = NULL;
    size_t count = 0;
    Status status = STATUS_OK;

    if (replica->group->rank == 0) {
        status = (restore->patterns = json_object()) ? journal_recover(&replica->directory->paths, manifest, err)
                                                     : fail(err, STATUS_NO_MEMORY, "no memory for the saved state");
        if (status == STATUS_OK)
            status = list_entries(replica, manifest, &entries, &count, err);
    }
    status = comm_agree(replica->group, status, err);
    comm_broadcast(replica->group, &count, sizeof count);
    for (size_t i = 0; status == STATUS_OK && i < count; i++)
        status = restore_entry(restore, entries ? entries[i] : NULL, err);
    host_free(entries);
    return status;
}

Status restore_state(Replica *replica, Error *err)
{
    StateDirectory *directory = replica->directory;
    Manifest manifest = {0};
    double started = seconds_now();

    if (!directory)
        return STATUS_OK;

    Restore restore = {.replica = replica,
                       .reader = {.folder = directory->paths.data, .log = replica->log, .memo = &restore.memo}};
    Status status = restore_all(&restore, &manifest, err);

    memo_clear(&restore.memo);
    json_decref(restore.patterns);
    json_decref(manifest.entries);
    if (status != STATUS_OK)
        return status;
    link_outputs(replica);
    if (replica->group->rank == 0) {
        directory_sweep(directory);
        log_event(directory->log, LOG_INFO, "read %zu saved objects and %zu jobs in %.3f s",
                  replica->catalog.registry.count, roster_count(&replica->roster), seconds_now() - started);
        status = committer_start(&directory->paths, &manifest, directory->log, tell_of_commit, replica->channel,
                                 &directory->committer, err);
        replica->channel->is_restoring = false;
        channel_ring(replica->channel);
    }
    return comm_agree(replica->group, status, err);
}
