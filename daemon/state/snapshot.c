/* Rank 0 calls up the subjects whose contents have changed, one by one, and makes their entries. */
#include "daemon/state/snapshot.h"

#include "daemon/objects/unloaded.h"
#include "daemon/state/claim_store.h"
#include "daemon/state/job_store.h"
#include "daemon/state/transfer.h"

/* The last has no id. */
typedef struct {
    uint64_t id;
    Place place;
    bool is_job;
} Call;

/* The series of one snapshot have the ids after `base`. */
typedef struct {
    uint64_t base, count;
    bool *is_needed;
    double bytes;
} NeededSeries;

uint64_t line_version(const LedgerLine *line)
{
    return line->is_job ? 1U + job_record_is_done(line->subject) : ((const Object *)line->subject)->version;
}

static bool has_entry(const LedgerLine *line)
{
    const Object *object = line->subject;

    if (line->is_job || !object)
        return object != NULL;
    return as_unloaded(object)
           || (object->type->saved_as && (object->type->kind != OBJECT_SOLVER || record_matrix(object)));
}

static bool has_new_contents(const LedgerLine *line)
{
    return has_entry(line) && (!line->entry || line->version != line_version(line));
}

double line_unsaved_bytes(const LedgerLine *line, const Catalog *catalog)
{
    const JobRecord *job = line->subject;

    if (!has_new_contents(line))
        return 0;
    if (!line->is_job)
        return as_record(line->subject) ? (double)as_record(line->subject)->summary.bytes : 0;

    const Record *matrix = job_record_is_done(job) ? NULL : record_get(catalog, job->matrix);
    return (double)job->view.rows * job->view.columns * (double)scalar_size(job->view.type)
           + (matrix && !matrix->base.line ? (double)matrix->summary.bytes : 0);
}

json_t *snapshot_describe(Replica *replica, Place place, uint64_t id, bool is_job, StoreWriter *writer)
{
    Site *site = replica_site(replica, place);
    Group *world = replica->group;
    json_t *content = NULL;

    writer->place = place;
    if (site)
        content = is_job ? job_export(site, id, writer) : site_export(site, id, writer);
    comm_broadcast_from(world, place.first, writer->last_series, sizeof *writer->last_series);
    if (place.first != 0 && world->rank == place.first)
        json_send(world, 0, content);
    if (world->rank != 0) {
        json_decref(content);
        content = NULL;
    } else if (place.first != 0) {
        content = json_receive(world, place.first);
    }
    if (store_agree(writer, writer->err.status))
        store_agree_on_memory(writer, world->rank == 0 ? (void *)content : writer);
    return content;
}

static json_t *object_entry(const Object *object)
{
    const Record *matrix = record_matrix(object);
    json_t *readers = json_array();

    for (size_t i = 0; i < object->reader_count; i++)
        json_append(&readers, json_string(object->readers[i]));
    /* clang-format off */
    return json_pack("{ss ss ss so ss* ss*}",
        "kind", object->type->saved_as,
        "owner", object->owner->name,
        "name", object->name,
        "readers", readers,
        "matrix_owner", matrix ? matrix->base.owner->name : NULL,
        "matrix_name", matrix ? matrix->base.name : NULL);
    /* clang-format on */
}

static Place place_of(const LedgerLine *line)
{
    return line->is_job ? ((const JobRecord *)line->subject)->place : as_record(line->subject)->home;
}

/* Takes the content. */
static json_t *entry_of(const Replica *replica, const LedgerLine *line, json_t *content)
{
    json_t *entry = line->is_job ? job_entry(&replica->roster, line->subject) : object_entry(line->subject);
    Place place = place_of(line);

    if (!line->is_job && as_record(line->subject)->claims)
        json_put(&entry, "claims", claims_export(as_record(line->subject)->claims));
    json_put(&entry, "id", json_integer(line->id));
    json_put(&entry, "place",
             json_pack("{si si si sI}", "first", place.first, "count", place.count, "ranks", replica->group->size,
                       "min_rows_per_rank", (json_int_t)replica->group->min_rows_per_rank));
    json_put(&entry, "content", content);
    return entry;
}

static json_t *describe_next(Replica *replica, Snapshot *snapshot, Call *call)
{
    comm_broadcast(replica->group, call, sizeof *call);
    return call->id ? snapshot_describe(replica, call->place, call->id, call->is_job, &snapshot->writer) : NULL;
}

/* On rank 0. False without memory. */
static bool revise(Replica *replica, Snapshot *snapshot, LedgerLine *line, json_t **changes)
{
    Revision *revision = &snapshot->revisions[snapshot->count++];
    json_t *content = NULL;

    *revision = (Revision){.line = line};
    if (!has_entry(line)) {
        if (line->entry)
            json_append(changes, json_pack("{sI}", "id", (json_int_t)line->id));
        return *changes;
    }
    revision->version = line_version(line);
    if (!line->is_job && as_unloaded(line->subject)) {
        revision->entry = json_incref(line->entry);
        json_append(changes, json_incref(line->entry));
        return *changes;
    }
    if (has_new_contents(line)) {
        uint64_t id = line->is_job ? ((JobRecord *)line->subject)->view.id : ((Object *)line->subject)->handle;

        content = describe_next(replica, snapshot, &(Call){id, place_of(line), line->is_job});
        if (!stock_resolve(&replica->directory->stock, content, snapshot->fresh)) {
            json_decref(content);
            return false;
        }
    } else {
        content = json_incref(json_object_get(line->entry, "content"));
    }
    json_take_starvation();
    revision->entry = entry_of(replica, line, content);
    json_append(changes, json_incref(revision->entry));
    return *changes && !json_take_starvation();
}

/* On rank 0. False without memory. */
static bool call_up(Replica *replica, Writers writers, Snapshot *snapshot)
{
    json_t *changes = json_array();
    size_t count = 0;

    for (const LedgerLine *line = replica->ledger.changed; line; line = line->next)
        count += (line->writers & writers) != 0;
    snapshot->revisions = host_calloc(count, sizeof *snapshot->revisions);
    snapshot->fresh = json_object();

    bool is_whole = changes && snapshot->revisions && snapshot->fresh;
    for (LedgerLine *line = replica->ledger.changed; is_whole && store_ok(&snapshot->writer) && line; line = line->next)
        is_whole = !(line->writers & writers) || revise(replica, snapshot, line, &changes);
    describe_next(replica, snapshot, &(Call){0});
    if (is_whole && store_ok(&snapshot->writer) && stock_hold(&replica->directory->stock, changes))
        snapshot->changes = changes;
    else
        json_decref(changes);
    return snapshot->changes;
}

static bool note_need(json_t *description, void *context)
{
    NeededSeries *needs = context;
    uint64_t index = series_id(description) - needs->base - 1;

    if (index < needs->count && !needs->is_needed[index]) {
        needs->is_needed[index] = true;
        needs->bytes += series_file_bytes(description);
    }
    return true;
}

/* Collective. Lets go of the series that have turned out to be on disk. */
static void keep_needed(Snapshot *snapshot, uint64_t base)
{
    StoreWriter *writer = &snapshot->writer;
    NeededSeries needs = {.base = base, .count = *writer->last_series - base};

    needs.is_needed = host_calloc(needs.count, sizeof *needs.is_needed);
    if (store_agree_on_memory(writer, needs.is_needed) && needs.is_needed) {
        series_visit(snapshot->changes, note_need, &needs);
        comm_broadcast(writer->group, needs.is_needed, needs.count * sizeof *needs.is_needed);
        comm_broadcast(writer->group, &needs.bytes, sizeof needs.bytes);
        snapshot->bytes = needs.bytes;
        for (PendingSeries **link = &writer->pending; *link;) {
            if (needs.is_needed[(*link)->series.id - base - 1])
                link = &(*link)->next;
            else
                store_drop(link);
        }
    }
    host_free(needs.is_needed);
}

void snapshot_take(Replica *replica, Writers writers, Snapshot *snapshot)
{
    StoreWriter *writer = &snapshot->writer;
    uint64_t base = replica->directory->last_series;
    bool is_whole = true;

    *snapshot = (Snapshot){.writer = {.group = replica->group, .last_series = &replica->directory->last_series}};
    if (replica->group->rank == 0)
        is_whole = call_up(replica, writers, snapshot);
    for (Call call = {.id = 1}; replica->group->rank != 0 && call.id;)
        describe_next(replica, snapshot, &call);
    if (store_agree_on_memory(writer, is_whole ? writer : NULL))
        keep_needed(snapshot, base);
}

void snapshot_clear(Snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->count; i++)
        json_decref(snapshot->revisions[i].entry);
    host_free(snapshot->revisions);
    json_decref(snapshot->changes);
    json_decref(snapshot->fresh);
}
