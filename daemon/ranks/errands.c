/* All that can fail on rank 0 is done before an order is given, so that a command which has run is also recorded. */
#include "daemon/ranks/errands.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "daemon/handlers/dispatch.h"
#include "daemon/objects/eviction.h"
#include "daemon/ranks/descriptions.h"
#include "daemon/ranks/relay.h"
#include "daemon/state/save.h"

enum {
    SOLVES_AFTER_FAILED_COPY = 64, /* before another is tried */
};

#define KIND(name) SPARSED__COMMAND__KIND_##name

static void begin_in_catalog(Request *request, Orders *orders, Envelope *envelope, size_t index, Error *err)
{
    *request = (Request){.replica = orders->replica,
                         .caller = &envelope->caller,
                         .command = envelope_command(envelope),
                         .cargo = &orders->cargo[index],
                         .envelope = envelope,
                         .resumed = envelope_resumed(envelope),
                         .err = err};
    request_begin(request, 0);
}

Status errand_route(Orders *orders, Envelope *envelope, size_t index, Route *route, Error *err)
{
    Request request;

    begin_in_catalog(&request, orders, envelope, index, err);
    request_route(&request, route);
    return request.status;
}

/* Makes what has changed since the last signature the work of these envelopes' sessions. */
static void sign_changes(Replica *replica, Envelope *const *envelopes, size_t count)
{
    uint64_t sessions[BATCH_LIMIT];

    for (size_t i = 0; i < count; i++)
        sessions[i] = envelopes[i]->caller.session;

    bool changed = count && ledger_sign(&replica->ledger, sessions, count);
    for (size_t i = 0; i < count; i++)
        envelopes[i]->changed |= changed;
}

void errand_run_in_catalog(Orders *orders, Envelope *envelope)
{
    Request request;
    Error err = {0};

    begin_in_catalog(&request, orders, envelope, 0, &err);
    request_run(&request);
    sign_changes(orders->replica, &envelope, 1);
    if (!request_ok(&request))
        return;
    for (size_t i = 0; i < request.result->n_objects; i++)
        description_complete(orders, request.caller, request.result->objects[i]);
}

static void add_caller(Order *order, const Caller *caller, const Tenant *tenant)
{
    order->callers[order->caller_count] = *caller;
    order->tenants[order->caller_count++] = tenant->number;
}

static void add_tenant(Order *order, const Tenant *tenant)
{
    Caller caller = {0};

    snprintf(caller.tenant, sizeof caller.tenant, "%s", tenant->name);
    add_caller(order, &caller, tenant);
}

void errand_bring(Orders *orders, Errand *errand)
{
    Order *order = &errand->order;
    Record *record = record_get(&orders->replica->catalog, order->transfer.handle);

    add_tenant(order, record->base.owner);
    order->operands[order->operand_count++] = (Operand){.handle = record->base.handle, .matrix = record->target};
    if (order->transfer.moves)
        record_drop_copies(record, order->place);
    orders_give(orders, order, NULL);
}

void errand_make_room(Orders *orders, const Locks *locks, Place place, const Tenant *tenant, Room room)
{
    const Registry *catalog = &orders->replica->catalog.registry;
    Order order = {.kind = ORDER_EVICT, .place = replica_everywhere(orders->replica), .crowded = place};

    if (room == ROOM_WANTED_IN_QUOTA)
        add_tenant(&order, tenant);
    for (size_t i = 0; i < catalog->count; i++)
        if (as_record(catalog->objects[i]) && (room == ROOM_WANTED || catalog->objects[i]->owner == tenant)
            && !locks_on(locks, catalog->objects[i]->family, (Place){0}, LOCK_OF_COMMAND))
            record_drop_copies(as_record(catalog->objects[i]), place);
    orders_give(orders, &order, NULL);
}

static Tenant *tenant_of(Replica *replica, const Envelope *envelope)
{
    return tenant_named(&replica->tenants, envelope->caller.tenant, &(Error){0});
}

/* Takes back an envelope's failure for want of memory, if other groups may yet free some. */
static void ask_for_room(Replica *replica, Envelope *envelope)
{
    if (envelope->err.status != STATUS_NO_MEMORY || envelope->room != ROOM_UNASKED || replica->site_count == 1)
        return;
    envelope->room = refused_payer(tenant_of(replica, envelope), &envelope->err) ? ROOM_WANTED_IN_QUOTA : ROOM_WANTED;
    envelope->err.status = STATUS_OK;
}

/* Takes back such a failure if running jobs or saves hold the memory. */
static bool wait_for_memory_of_jobs(Envelope *envelope)
{
    double now = seconds_now(), waited = now - envelope->arrived;

    if (!envelope->awaits_memory || waited > MEMORY_WAIT_SECONDS)
        return false;
    envelope->awaits_memory = false;
    envelope->has_lacked_memory = true;
    envelope->retry_at = now + fmin(fmax(waited / 8, 0.005), 1);
    envelope->room = ROOM_UNASKED;
    envelope->err.status = STATUS_OK;
    return true;
}

/* The job or the host work that a command has waited for. */
static void end_wait(Replica *replica, Wait wait)
{
    JobRecord *job = wait.kind == WAIT_JOB ? roster_get(&replica->roster, wait.id) : NULL;

    if (job)
        roster_drop(&replica->roster, job);
    if (wait.kind == WAIT_MOMENT)
        catalog_dismiss(&replica->catalog, wait.place, wait.id, false);
}

/* An upload or a reader that has lost a piece cannot go on. */
static void end_stream(Replica *replica, const Envelope *envelope, uint64_t handle, ObjectKind kind)
{
    Object *stream = object_as(object_get(&replica->catalog.registry, handle), kind);

    if (stream && caller_sees(&envelope->caller, stream->owner->name))
        object_destroy(stream);
}

void errand_refuse(Orders *orders, Envelope *envelope, const Error *err)
{
    const Sparsed__Command *command = envelope_command(envelope);

    envelope->err = *err;
    end_wait(orders->replica, envelope->wait);
    envelope->wait = (Wait){0};
    if (command && command->kind_case == KIND(UPLOAD_CHUNK))
        end_stream(orders->replica, envelope, command->upload_chunk->upload, OBJECT_UPLOAD);
}

/* A solve's refusal ends the claim, so a client that solves again gets the values as they are. */
static Status check_claims(Record *a, const Caller *caller, ClaimChange change, Error *err)
{
    uint64_t session = caller->session;

    claims_return(a->claims, caller);
    if (change.kind == CLAIM_REPLACES || change.kind == CLAIM_ADDS)
        return claims_reserve(&a->claims, caller, change.part, err);

    int32_t lost = change.kind == CLAIM_SETTLES ? claims_lost_part(a->claims, session, change.part) : NO_PART;
    if (lost == NO_PART)
        return STATUS_OK;
    claims_settle(a->claims, session, change.part);
    return fail(err, STATUS_INVALID,
                "another client has replaced the values that you gave part %d of %s, so this solve would answer its "
                "system and not yours; pass your values with the solve (values=) instead of updating the matrix",
                lost, a->base.name[0] ? a->base.name : "the matrix");
}

static void change_claims(Record *a, uint64_t session, ClaimChange change)
{
    if (change.kind == CLAIM_OVERRIDES)
        claims_override(a->claims, session);
    else if (change.kind == CLAIM_SETTLES)
        claims_settle(a->claims, session, change.part);
    else
        claims_record(a->claims, session, change.part, change.kind == CLAIM_REPLACES);
    a->solves += change.kind == CLAIM_SETTLES;
}

static Status add_job(Replica *replica, Errand *errand, const Record *a, Error *err)
{
    const Envelope *envelope = errand->envelopes[0];
    const Sparsed__Solve *command = envelope_command(envelope)->solve;
    JobRecord draft = {.view.tag = command->tag,
                       .view.detached = command->submit && command->submit->detached,
                       .owner = tenant_of(replica, envelope),
                       .place = errand->route.place,
                       .is_submitted = command->submit != NULL,
                       .is_scratch = envelope->request->scratch,
                       .matrix = a->base.handle,
                       .deadline = command->deadline > 0 ? envelope->arrived + command->deadline : 0};

    draft.session = draft.view.detached ? 0 : envelope->caller.session;
    if (command->submit && strlen(command->submit->key) <= WIRE_NAME_BYTES)
        snprintf(draft.view.key, sizeof draft.view.key, "%s", command->submit->key);
    object_label(&a->base, &envelope->caller, draft.view.matrix);

    const JobRecord *job = roster_add(&replica->roster, &draft, err);
    errand->order.next_job = errand->route.job = job ? job->view.id : 0;
    return job ? STATUS_OK : err->status;
}

static Status add_record(Replica *replica, Errand *errand, Error *err)
{
    const Envelope *envelope = errand->envelopes[0];
    const Sparsed__Command *command = envelope_command(envelope);
    Record *record = record_create(&replica->catalog, tenant_of(replica, envelope), envelope->caller.session,
                                   errand->route.place, errand->route.bytes, err);

    if (!record)
        return err->status;
    errand->created = record->base.handle;
    record->target = errand->route.target;
    if (command->kind_case == KIND(UPLOAD_BEGIN)) {
        record->purpose = command->upload_begin->purpose;
        record->part = command->upload_begin->part;
        record->adds = command->upload_begin->add;
    }
    return STATUS_OK;
}

static Status prepare(Replica *replica, Errand *errand, Error *err)
{
    const Route *route = &errand->route;
    Record *a = record_get(&replica->catalog, route->claim.matrix);
    Status status = a ? check_claims(a, &errand->envelopes[0]->caller, route->claim, err) : STATUS_OK;

    for (size_t i = 0; status == STATUS_OK && route->place.first != 0 && i < errand->envelope_count; i++)
        status = relay_reserve(errand->envelopes[i], err);
    errand->order.first_handle = replica->catalog.registry.last_handle + 1;
    if (status == STATUS_OK && route->creates)
        status = add_record(replica, errand, err);
    if (status == STATUS_OK && route->starts_job && a)
        status = add_job(replica, errand, a, err);
    replica->catalog.registry.last_handle = errand->order.first_handle + HANDLES_PER_COMMAND - 1;
    return status;
}

/* What a command uses or makes together may come to share a pattern, a plan or a set-up. A product shares none, and nor
 * does a vector unless it is assembled. */
static bool joins_family(const Sparsed__Command *command, const Record *operand)
{
    if (command->kind_case == KIND(COMBINE))
        return command->combine->formula == SPARSED__COMBINE__FORMULA__FORMULA_COPY
               || command->combine->formula == SPARSED__COMBINE__FORMULA__FORMULA_SUM;
    return operand->summary.kind != OBJECT_VECTOR || command->kind_case == KIND(UPLOAD_BEGIN);
}

static void list_operands(Replica *replica, Errand *errand)
{
    const Sparsed__Command *command = envelope_command(errand->envelopes[0]);
    Order *order = &errand->order;

    for (size_t i = 0; i < errand->envelope_count; i++)
        add_caller(order, &errand->envelopes[i]->caller, tenant_of(replica, errand->envelopes[i]));
    for (size_t i = 0; i < errand->route.need_count + (errand->created != 0); i++) {
        const Record *record = record_get(
            &replica->catalog, i < errand->route.need_count ? errand->route.needs[i].handle : errand->created);

        order->operands[order->operand_count++] =
            (Operand){record->base.handle, record->target, joins_family(command, record)};
    }
    order->job = errand->route.job;
}

bool errand_start(Orders *orders, Errand *errand)
{
    Replica *replica = orders->replica;
    Envelope *envelope = errand->envelopes[0];
    Error err;

    errand->resumed = envelope->wait;
    errand->index = envelope->done;
    errand->order.kind = errand->envelope_count > 1 ? ORDER_MULTIPLIES : ORDER_COMMAND;
    errand->order.id = envelope_resumed(envelope);
    if (prepare(replica, errand, &err) != STATUS_OK) {
        errand_refuse(orders, envelope, &err);
        return false;
    }
    for (size_t i = 0; envelope_command(envelope)->kind_case == KIND(COMBINE) && i < errand->route.need_count; i++)
        record_keep_copy(record_get(&replica->catalog, errand->route.needs[i].handle), errand->route.place);
    list_operands(replica, errand);
    orders_give(orders, &errand->order, errand->envelopes);
    return true;
}

static void update_record(Replica *replica, const Errand *errand, Record *record, Summary summary, bool changed)
{
    const Envelope *envelope = errand->envelopes[0];

    if (!place_equal(record->home, errand->order.place) || (!changed && summary.exists))
        return;
    /* A committed assembly without a name now ends with its committer. */
    if (record->summary.kind == OBJECT_ASSEMBLY && summary.kind != OBJECT_ASSEMBLY
        && record->base.owner == tenant_of(replica, envelope))
        record->base.session = envelope->caller.session;
    record_outdate_copies(record, summary.pattern_version == record->summary.pattern_version);
    record_set_summary(record, summary);
    if (!summary.exists) {
        object_destroy(&record->base);
        return;
    }
    record->solves = 0;
    object_changed(&record->base);
}

/* A reply that tells of a job waits until the job's named outputs are on disk, and a submission's until the job is. */
static void depend_on_job(const Replica *replica, const Errand *errand, const JobRecord *job)
{
    const uint64_t outputs[] = {job->news.outputs.solution, job->news.outputs.best};

    if (errand->route.claim.kind == CLAIM_SETTLES && errand->envelopes[0]->err.status == STATUS_OK)
        (job_record_is_done(job) ? ledger_depend_on : ledger_touch)(job->line);
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        const Record *output = record_get(&replica->catalog, outputs[i]);

        ledger_depend_on(output ? output->base.line : NULL);
    }
}

/* The roster knows more of a job than its group does. */
static void conclude_job(Replica *replica, const Errand *errand, Sparsed__Result *result)
{
    Envelope *envelope = errand->envelopes[0];
    JobRecord *job = roster_get(&replica->roster, errand->route.job);

    if (!job)
        return;

    Sparsed__JobInfo *info = result->n_jobs ? job_describe(replica->channel->jobs, &job->view, &envelope->arena) : NULL;
    if (info)
        result->jobs[0] = info;
    depend_on_job(replica, errand, job);
    /* A retry may come from a client that has started anew, and the job then lasts as long as that one. */
    if (errand->route.claim.kind == CLAIM_SETTLES && envelope->err.status == STATUS_OK && job->session)
        job->session = envelope->caller.session;
    if (errand->resumed.kind == WAIT_JOB || (errand->route.starts_job && envelope->err.status != STATUS_OK))
        roster_drop(&replica->roster, job);
}

static void conclude_command(Replica *replica, const Errand *errand, const Sparsed__Command *command,
                             Sparsed__Result *result)
{
    Envelope *envelope = errand->envelopes[0];
    Record *a = record_get(&replica->catalog, errand->route.claim.matrix);

    conclude_job(replica, errand, result);
    if (envelope->err.status == STATUS_OK) {
        if (a)
            change_claims(a, envelope->caller.session, errand->route.claim);
        envelope->room = ROOM_UNASKED;
        return;
    }

    Record *created = record_get(&replica->catalog, errand->created);
    if (created)
        object_destroy(&created->base);
    if (envelope->err.status == STATUS_NO_MEMORY && errand->resumed.kind == WAIT_NONE
        && !(handler_row(command->kind_case)->flags & ONCE))
        envelope->awaits_memory |= saves_make_way(replica, envelope->arrived, &envelope->save_mark);
    if (wait_for_memory_of_jobs(envelope))
        return;
    if (errand->resumed.kind == WAIT_MOMENT)
        end_wait(replica, errand->resumed);
    if (command->kind_case == KIND(UPLOAD_CHUNK))
        end_stream(replica, envelope, command->upload_chunk->upload, OBJECT_UPLOAD);
    if (command->kind_case == KIND(MATRIX_READ) && envelope->room == ROOM_MADE)
        end_stream(replica, envelope, command->matrix_read->handle, OBJECT_READER);
    if (errand->resumed.kind == WAIT_NONE && !(handler_row(command->kind_case)->flags & ONCE))
        ask_for_room(replica, envelope);
}

static void fail_transfer(Orders *orders, const Errand *errand, Error err)
{
    Replica *replica = orders->replica;
    Envelope *envelope = errand->envelopes[0];
    JobRecord *job = envelope ? NULL : roster_get(&replica->roster, errand->route.job);
    Record *a = errand->route.is_spare ? record_get(&replica->catalog, errand->route.claim.matrix) : NULL;

    if (job)
        job->is_stranded = true;
    if (a) {
        record_drop_copies(a, errand->route.place);
        a->solves = -SOLVES_AFTER_FAILED_COPY;
    }
    if (!envelope || errand->route.is_spare)
        return;
    envelope->err = err;
    ask_for_room(replica, envelope);
    if (envelope->err.status != STATUS_OK)
        errand_refuse(orders, envelope, &err);
}

/* The object may have been destroyed meanwhile. */
static void conclude_transfer(Orders *orders, const Errand *errand)
{
    Catalog *catalog = &orders->replica->catalog;
    const Transfer *transfer = &errand->order.transfer;
    Record *record = record_get(catalog, transfer->handle);

    if (orders->report.err.status != STATUS_OK) {
        fail_transfer(orders, errand, orders->report.err);
    } else if (!record) {
        catalog_dismiss(catalog, transfer->to, transfer->handle, false);
    } else if (transfer->moves) {
        catalog_dismiss(catalog, transfer->from, transfer->handle, false);
        record_move(record, transfer->to);
    } else {
        record_add_copy(record, transfer->to);
    }
}

bool errand_conclude(Orders *orders, Errand *errand)
{
    Replica *replica = orders->replica;
    const Order *order = &errand->order;

    orders_take_report(orders, order, errand->envelopes);
    if (orders->report.is_paused)
        return false;
    if (order->kind == ORDER_TRANSFER) {
        conclude_transfer(orders, errand);
        return true;
    }

    OrderReport report = orders->report;
    for (size_t i = 0; i < order->operand_count; i++) {
        Record *record = record_get(&replica->catalog, order->operands[i].handle);

        if (record)
            update_record(replica, errand, record, report.operands[i], report.changed[i]);
    }
    if (order->kind == ORDER_COMMAND) {
        Envelope *envelope = errand->envelopes[0];

        conclude_command(replica, errand, envelope->request->commands[errand->index],
                         &envelope->results[errand->index]);
    }
    sign_changes(replica, errand->envelopes, errand->envelope_count);
    for (size_t i = 0; i < errand->envelope_count; i++)
        errand->envelopes[i]->unbatched |= order->kind == ORDER_MULTIPLIES;
    return true;
}
