/* Runs a command's handler on every rank, tries again after evicting set-ups, and rolls a failure back. */
#include "daemon/handlers/dispatch.h"

#include "daemon/handlers/multiply.h"
#include "daemon/handlers/operands.h"
#include "daemon/objects/eviction.h"

#define KIND(name) SPARSED__COMMAND__KIND_##name
#define MATRIX KINDS(OBJECT_MATRIX)
#define VECTOR KINDS(OBJECT_VECTOR)

static const HandlerRow rows[COMMAND_KINDS] = {
    [KIND(SAVE)] = {.run = save_run},
    [KIND(SHUTDOWN)] = {.flags = ADMINISTRATOR | ALONE, .run = shutdown_run},
    [KIND(BUFFER_CREATE)] = {.flags = GROWS, .run = buffer_create_run},
    [KIND(NAME)] = {.run = name_run},
    [KIND(OPEN)] = {.run = open_run},
    [KIND(DESTROY)] = {.run = destroy_run},
    [KIND(REMOVE)] = {.run = remove_run},
    [KIND(DESCRIBE)] = {.run = describe_run, .route = describe_route},
    [KIND(LIST)] = {.run = list_run, .route = list_route},
    [KIND(SHARE)] = {.run = share_run},
    [KIND(UPLOAD_BEGIN)] = {.flags = GROWS, .run = upload_begin_run, .route = upload_begin_route},
    [KIND(UPLOAD_CHUNK)] = {.flags = ONCE | WRITES, .run = upload_chunk_run, .subject = KINDS(OBJECT_UPLOAD)},
    [KIND(UPLOAD_FINISH)] = {.flags = GROWS,
                             .run = upload_finish_run,
                             .resume = partition_resume,
                             .route = upload_finish_route},
    [KIND(SHIPMENT_OPEN)] = {.flags = ONCE, .run = shipment_open_run, .route = shipment_open_route},
    [KIND(SHIPMENT_COMMIT)] = {.flags = ONCE, .run = shipment_commit_run, .route = shipment_commit_route},
    [KIND(ASSEMBLY_CREATE)] = {.flags = GROWS, .run = assembly_create_run, .route = assembly_create_route},
    [KIND(ASSEMBLY_COMMIT)] = {.flags = WRITES | GROWS,
                               .run = assembly_commit_run,
                               .resume = partition_resume,
                               .subject = KINDS(OBJECT_ASSEMBLY)},
    [KIND(DROP_PLAN)] = {.flags = WRITES, .run = drop_plan_run, .subject = MATRIX | VECTOR},
    [KIND(UPDATE)] = {.run = update_run, .route = update_route},
    [KIND(MULTIPLY)] = {.run = multiply_run, .subject = MATRIX},
    [KIND(COMBINE)] = {.flags = GROWS, .run = combine_run, .resume = partition_resume, .route = combine_route},
    [KIND(CONVERT)] = {.flags = WRITES | GROWS, .run = convert_run, .resume = partition_resume, .subject = MATRIX},
    [KIND(SCALE)] = {.flags = WRITES, .run = scale_run, .subject = MATRIX},
    [KIND(SHIFT)] = {.flags = WRITES, .run = shift_run, .subject = MATRIX},
    [KIND(ZERO_ROWS)] = {.flags = WRITES, .run = zero_rows_run, .subject = MATRIX},
    [KIND(DIAGONAL)] = {.run = diagonal_run, .subject = MATRIX},
    [KIND(NORM)] = {.flags = REDUCES, .run = norm_run, .subject = MATRIX | VECTOR},
    [KIND(MATRIX_READ)] = {.run = matrix_read_run, .route = matrix_read_route},
    [KIND(VECTOR_CREATE)] = {.flags = GROWS, .run = vector_create_run, .route = vector_create_route},
    [KIND(VECTOR_WRITE)] = {.flags = WRITES, .run = vector_write_run, .subject = VECTOR},
    [KIND(VECTOR_READ)] = {.run = vector_read_run, .route = vector_read_route},
    [KIND(VECTOR_FILL)] = {.flags = WRITES, .run = vector_fill_run, .subject = VECTOR},
    [KIND(VECTOR_COPY)] = {.run = vector_copy_run, .route = vector_copy_route},
    [KIND(AXPBY)] = {.run = axpby_run, .route = axpby_route},
    [KIND(DOT)] = {.run = dot_run, .route = dot_route},
    [KIND(SOLVE)] = {.run = solve_run, .resume = solve_resume, .route = solve_route},
    [KIND(SOLVER_CREATE)] = {.flags = GROWS, .run = solver_create_run, .route = solver_create_route},
    [KIND(DIAGNOSE)] = {.run = diagnose_run, .subject = MATRIX},
    [KIND(JOB_COLLECT)] = {.flags = ONCE, .run = job_collect_run, .route = job_collect_route},
    [KIND(JOB_FORGET)] = {.run = job_forget_run},
};

const HandlerRow *handler_row(Sparsed__Command__KindCase kind)
{
    return (unsigned)kind < COUNT_OF(rows) && rows[kind].run ? &rows[kind] : NULL;
}

void request_begin(Request *request, uint64_t first_handle)
{
    Envelope *envelope = request->envelope;

    request->registry = request->site ? &request->site->registry : &request->replica->catalog.registry;
    request->group = request->registry->group;
    request->tenant = tenant_named(&request->replica->tenants, request->caller->tenant, request->err);
    request->result = envelope ? &envelope->results[envelope->done] : &request->unsent;
    request->first_handle = request->site ? first_handle : request->registry->last_handle + 1;
    request->status = request->tenant ? STATUS_OK : STATUS_LIMIT;
}

static uint64_t first_field(const Sparsed__Command *command)
{
    const ProtobufCMessage *message = &command->hello->base; /* all kinds share that pointer */

    return *(const uint64_t *)((const char *)message + message->descriptor->fields[0].offset);
}

void request_route(Request *request, Route *route)
{
    const HandlerRow *row = handler_row(request->command->kind_case);
    const Cargo *cargo = request->cargo;

    *route = (Route){.claim.part = NO_PART};
    if (!request_ok(request))
        return;
    if (request->resumed)
        resume_route(request, route);
    else if (row->route)
        row->route(request, route);
    else if (row->subject)
        route_to(
            request, route,
            (row->flags & WRITES ? request_write : request_read)(request, first_field(request->command), row->subject),
            row->flags & REDUCES);
    cargo_bind(request);
    for (const CargoVector *vector = cargo->vectors; vector < cargo->vectors + cargo->vector_count; vector++)
        route_bring(route, (vector->is_output ? request_write : request_read)(request, vector->handle, VECTOR), true);
}

static void release_temporaries(Request *request)
{
    while (request->temporary_count)
        vector_release(request->temporaries[--request->temporary_count]);
}

static void roll_back(Request *request, size_t frames)
{
    for (uint64_t i = HANDLES_PER_COMMAND; i-- > 0;) {
        Object *made = object_get(request->registry, request->first_handle + i);

        if (made)
            object_destroy(made);
    }
    request->wait = (Wait){0};
    if (request->envelope && !request->envelope->failure_has_result) {
        message_truncate(request->envelope->out, frames);
        sparsed__result__init(request->result);
    }
}

/* A submitted job's result stays until it is forgotten, while another goes with its reply. */
static Tenure tenure_of(const Sparsed__Command *command)
{
    if (command->kind_case == KIND(SOLVE))
        return command->solve->submit ? TENURE_LASTING : TENURE_PASSING;
    return handler_row(command->kind_case)->flags & GROWS ? TENURE_LASTING : TENURE_REPLACING;
}

static void attempt(Request *request, Handler *handler)
{
    size_t frames = request->envelope ? message_frames(request->envelope->out) : 0;

    request->status = STATUS_OK;
    request->starved = false;
    request->registry->last_handle = request->site ? request->first_handle - 1 : request->registry->last_handle;
    device_work_for(request->group->device, &request->tenant->account, tenure_of(request->command));
    handler(request);
    release_temporaries(request);
    if (request->starved)
        request->status = fail(request->err, STATUS_NO_MEMORY, "no memory for the reply");
    else if (request->envelope)
        request->envelope->failure_has_result = !request_ok(request) && request->result->n_jobs;
    request->status = comm_agree(request->group, request->status, request->err);
    if (!request_ok(request))
        roll_back(request, frames);
}

/* What a command may need to spread or gather its arrays. */
static size_t staging_bytes(const Cargo *cargo)
{
    size_t bytes = 0;

    for (const CargoArray *item = cargo->arrays; item < cargo->arrays + cargo->array_count; item++)
        bytes += item->is_present ? 2 * item->size : 0;
    return bytes;
}

/* Says whether a failure is for want of memory that other work is about to free. */
static bool attempt_with_eviction(Request *request, const HandlerRow *row)
{
    const Crowd *crowd = &request->replica->crowd;
    int tries = 0;

    device_work_for(request->group->device, &request->tenant->account, tenure_of(request->command));
    if (row->flags & ONCE && crowd_is_in_way(crowd, staging_bytes(request->cargo), request->group)) {
        request_fail(request, STATUS_NO_MEMORY, "running jobs hold the memory that the request needs");
        return true;
    }
    do
        attempt(request, row->run);
    while (request->status == STATUS_NO_MEMORY && !(row->flags & ONCE)
           && evict_setups(request->registry, refused_payer(request->tenant, request->err), tries++, NULL));
    return request->status == STATUS_NO_MEMORY && request->site && !(row->flags & ONCE)
           && crowd_holds_memory(crowd, STANDING_OUTSIDE, request->group);
}

Status request_run(Request *request)
{
    const HandlerRow *row = handler_row(request->command->kind_case);
    Envelope *envelope = request->envelope;
    bool awaits_memory = false;

    if (request_ok(request) && request->resumed)
        attempt(request, row->resume);
    else if (request_ok(request))
        awaits_memory = attempt_with_eviction(request, row);
    if (!envelope)
        return request->status;
    envelope->wait = request->wait;
    envelope->awaits_memory = awaits_memory;
    envelope->done += request_ok(request) && (request->wait.kind == WAIT_NONE || !row->resume);
    if (!request_ok(request))
        error_set(&envelope->err, request->status, "%s", request->err->message);
    return request->status;
}

Status request_run_multiplies(Request *requests, size_t count)
{
    Status status = STATUS_OK;

    multiply_together(requests, count);
    for (Request *request = requests; request < requests + count; request++) {
        release_temporaries(request);
        status = request_ok(request) ? status : request->status;
    }
    for (Request *request = requests; request < requests + count; request++) {
        if (status != STATUS_OK)
            roll_back(request, 0);
        else if (request->envelope)
            request->envelope->done++;
    }
    return status;
}
