/* Runs a command's handler on every rank, tries again after evicting set-ups, and rolls a failure back. */
#include "daemon/handlers/dispatch.h"

#include "daemon/handlers/multiply.h"
#include "daemon/objects/eviction.h"

#define KIND(name) SPARSED__COMMAND__KIND_##name

static const HandlerRow rows[COMMAND_KINDS] = {
    [KIND(SAVE)] = {.run = save_run},
    [KIND(SHUTDOWN)] = {.flags = ADMINISTRATOR | ALONE, .run = shutdown_run},
    [KIND(BUFFER_CREATE)] = {.run = buffer_create_run},
    [KIND(NAME)] = {.run = name_run},
    [KIND(OPEN)] = {.run = open_run},
    [KIND(DESTROY)] = {.run = destroy_run},
    [KIND(REMOVE)] = {.run = remove_run},
    [KIND(DESCRIBE)] = {.run = describe_run},
    [KIND(LIST)] = {.run = list_run},
    [KIND(SHARE)] = {.run = share_run},
    [KIND(UPLOAD_BEGIN)] = {.run = upload_begin_run},
    [KIND(UPLOAD_CHUNK)] = {.flags = ONCE, .run = upload_chunk_run},
    [KIND(UPLOAD_FINISH)] = {.run = upload_finish_run, .resume = partition_resume},
    [KIND(ASSEMBLY_CREATE)] = {.run = assembly_create_run},
    [KIND(ASSEMBLY_COMMIT)] = {.run = assembly_commit_run, .resume = partition_resume},
    [KIND(DROP_PLAN)] = {.run = drop_plan_run},
    [KIND(UPDATE)] = {.run = update_run},
    [KIND(MULTIPLY)] = {.run = multiply_run},
    [KIND(COMBINE)] = {.run = combine_run, .resume = partition_resume},
    [KIND(CONVERT)] = {.run = convert_run, .resume = partition_resume},
    [KIND(SCALE)] = {.run = scale_run},
    [KIND(SHIFT)] = {.run = shift_run},
    [KIND(ZERO_ROWS)] = {.run = zero_rows_run},
    [KIND(DIAGONAL)] = {.run = diagonal_run},
    [KIND(NORM)] = {.run = norm_run},
    [KIND(MATRIX_READ)] = {.run = matrix_read_run},
    [KIND(VECTOR_CREATE)] = {.run = vector_create_run},
    [KIND(VECTOR_WRITE)] = {.run = vector_write_run},
    [KIND(VECTOR_READ)] = {.run = vector_read_run},
    [KIND(VECTOR_FILL)] = {.run = vector_fill_run},
    [KIND(VECTOR_COPY)] = {.run = vector_copy_run},
    [KIND(AXPBY)] = {.run = axpby_run},
    [KIND(DOT)] = {.run = dot_run},
    [KIND(SOLVE)] = {.run = solve_run, .resume = solve_resume},
    [KIND(SOLVER_CREATE)] = {.run = solver_create_run},
    [KIND(DIAGNOSE)] = {.run = diagnose_run},
    [KIND(JOB_COLLECT)] = {.flags = ONCE, .run = job_collect_run},
    [KIND(JOB_FORGET)] = {.run = job_forget_run},
};

const HandlerRow *handler_row(Sparsed__Command__KindCase kind)
{
    return (unsigned)kind < COUNT_OF(rows) && rows[kind].run ? &rows[kind] : NULL;
}

void request_begin(Request *request, Replica *replica, const Caller *caller, const Sparsed__Command *command,
                   Envelope *envelope, Error *err)
{
    *request = (Request){.replica = replica,
                         .registry = &replica->registry,
                         .group = replica->group,
                         .caller = caller,
                         .tenant = tenant_named(&replica->tenants, caller->tenant, err),
                         .command = command,
                         .envelope = envelope,
                         .result = envelope ? &envelope->results[envelope->done] : &request->unsent,
                         .err = err,
                         .first_handle = replica->registry.last_handle + 1};
    request->status = request->tenant ? STATUS_OK : STATUS_LIMIT;
}

static void release_temporaries(Request *request)
{
    while (request->temporary_count)
        vector_release(request->temporaries[--request->temporary_count]);
}

static void roll_back(Request *request, size_t frames)
{
    const Registry *registry = request->registry;

    while (registry->count && registry->objects[registry->count - 1]->handle >= request->first_handle)
        object_destroy(registry->objects[registry->count - 1]);
    request->wait = (Wait){0};
    if (request->envelope && !request->envelope->failure_has_result) {
        message_truncate(request->envelope->out, frames);
        sparsed__result__init(request->result);
    }
}

static void attempt(Request *request, Handler *handler)
{
    size_t frames = request->envelope ? message_frames(request->envelope->out) : 0;

    request->status = STATUS_OK;
    request->starved = false;
    request->group->device->account = &request->tenant->account;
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

static void attempt_with_eviction(Request *request, const HandlerRow *row)
{
    int tries = 0;

    do
        attempt(request, row->run);
    while (request->status == STATUS_NO_MEMORY && !(row->flags & ONCE)
           && evict_setups(request->registry, request->tenant, request->err, tries++, NULL));
}

Status request_run(Request *request, uint64_t resumed)
{
    const HandlerRow *row = handler_row(request->command->kind_case);
    uint64_t changes = request->registry->changes;
    Envelope *envelope = request->envelope;

    request->resumed = resumed;
    if (request_ok(request) && resumed)
        attempt(request, row->resume);
    else if (request_ok(request))
        attempt_with_eviction(request, row);
    if (!envelope)
        return request->status;
    envelope->wait = request->wait;
    envelope->changed |= request->registry->changes != changes;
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
