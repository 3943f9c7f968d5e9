/* The table of objects, and the eviction of their cached set-ups. */
#include "daemon/registry.h"

#include <string.h>

const char *object_kind_name(ObjectKind kind)
{
    static const char *const names[] = {"a matrix",    "a vector",    "a solver",
                                        "an assembly", "an upload",   "a reader",
                                        "a buffer",    "a partition", "an object that could not be restored"};

    return names[kind];
}

static Status object_prepare(Engine *engine, const Tenant *owner, Object **object, Error *err)
{
    if (owner->objects >= OBJECT_LIMIT)
        return fail(err, STATUS_LIMIT, "%s already has %d objects, which is the limit", owner->name, OBJECT_LIMIT);
    if (engine->object_count == engine->object_capacity) {
        size_t capacity = 2 * engine->object_capacity + 64;
        Object **objects = host_realloc(engine->objects, capacity, sizeof(Object *));

        if (!objects)
            return fail(err, STATUS_NO_MEMORY, "no memory for the table of objects");
        engine->objects = objects;
        engine->object_capacity = capacity;
    }
    *object = host_calloc(1, sizeof **object);
    return *object ? STATUS_OK : fail(err, STATUS_NO_MEMORY, "no memory for an object");
}

Object *object_create(Engine *engine, ObjectKind kind, Tenant *owner, uint64_t session, Error *err)
{
    Object *object = NULL;

    if (comm_agree(engine->context, object_prepare(engine, owner, &object, err), err) != STATUS_OK || !object) {
        host_free(object);
        return NULL;
    }
    object->handle = ++engine->handles;
    object->kind = kind;
    object->owner = owner;
    object->session = session;
    object->version = 1;
    owner->objects++;
    owner->buffers += kind == OBJECT_BUFFER;
    return engine->objects[engine->object_count++] = object;
}

/* The first position whose handle is not smaller. */
static size_t position_of(const Engine *engine, uint64_t handle)
{
    size_t low = 0, high = engine->object_count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (engine->objects[middle]->handle < handle)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

Account *buffer_account(Engine *engine)
{
    Device *device = engine->context->device;

    return device_is_host(device) ? &device->budget : &engine->buffers;
}

Status account_check(const Account *account, const char *what, size_t bytes, Error *err)
{
    size_t room = account->limit > account->used ? account->limit - account->used : 0;

    if (account->limit && bytes > room)
        return fail(err, STATUS_NO_MEMORY, "%s needs %.1f MiB, but %s has only %.1f MiB free", what,
                    (double)bytes / 0x1p20, account->name, (double)room / 0x1p20);
    return STATUS_OK;
}

static void release_buffer(Engine *engine, Object *object)
{
    Buffer *buffer = &object->buffer;

    if (!buffer->memory)
        return;
    channel_withdraw(engine->channel, &buffer->offer);
    device_unpin(engine->context->device, buffer->memory);
    buffer_unmap(buffer->memory, buffer->bytes);
    buffer_account(engine)->used -= buffer->bytes;
    object->owner->account.used -= buffer->bytes;
}

static void release_contents(Engine *engine, Object *object)
{
    for (int i = 0; i < SETUP_SLOTS; i++)
        solver_destroy(object->setups[i].solver);
    part_values_destroy(object->upload.values);
    part_release(object->upload.part);
    partition_destroy(object->partitioning);
    matrix_reader_destroy(object->reader);
    product_plan_destroy(object->product_plan);
    sum_plan_destroy(object->sum_plan);
    assembly_destroy(object->assembly);
    matrix_release(object->matrix);
    vector_release(object->vector);
    claims_free(object->claims);
    release_buffer(engine, object);
    json_decref(object->saved);
    host_free(object->readers);
}

void object_destroy(Engine *engine, Object *object)
{
    size_t position = position_of(engine, object->handle);

    object_relabelled(engine, object);
    engine->object_count--;
    memmove(&engine->objects[position], &engine->objects[position + 1],
            (engine->object_count - position) * sizeof(Object *));
    object->owner->objects--;
    object->owner->buffers -= object->kind == OBJECT_BUFFER;
    release_contents(engine, object);
    host_free(object);
}

void objects_end_session(Engine *engine, uint64_t session)
{
    for (size_t i = engine->object_count; i-- > 0;) {
        claims_end_session(&engine->objects[i]->claims, session);
        if (engine->objects[i]->session == session && !engine->objects[i]->name[0])
            object_destroy(engine, engine->objects[i]);
    }
}

Object *object_get(const Engine *engine, uint64_t handle)
{
    size_t position = position_of(engine, handle);

    return position < engine->object_count && engine->objects[position]->handle == handle ? engine->objects[position]
                                                                                          : NULL;
}

Object *object_named(const Engine *engine, const char *owner, const char *name)
{
    for (size_t i = 0; name[0] && i < engine->object_count; i++)
        if (!strcmp(engine->objects[i]->name, name) && !strcmp(engine->objects[i]->owner->name, owner))
            return engine->objects[i];
    return NULL;
}

Status object_make_reader_room(Object *object, Error *err)
{
    void *readers = host_realloc(object->readers, object->reader_count + 1, TENANT_SIZE);

    if (!readers)
        return fail(err, STATUS_NO_MEMORY, "no memory for the list of readers");
    object->readers = readers;
    return STATUS_OK;
}

bool object_is_readable(const Object *object, const Caller *caller)
{
    for (size_t i = 0; i < object->reader_count; i++)
        if (!strcmp(object->readers[i], "*") || !strcmp(object->readers[i], caller->tenant))
            return true;
    return caller_sees(caller, object->owner->name);
}

void object_label(const Object *object, const Caller *caller, char label[TENANT_SIZE + NAME_SIZE])
{
    bool foreign = object->name[0] && strcmp(object->owner->name, caller->tenant) != 0;

    snprintf(label, TENANT_SIZE + NAME_SIZE, "%s%s%s", foreign ? object->owner->name : "", foreign ? "/" : "",
             object->name);
}

void object_relabelled(Engine *engine, const Object *object)
{
    engine->changes += object->name[0] && object->kind != OBJECT_ASSEMBLY;
}

void object_changed(Engine *engine, Object *object)
{
    object->version++;
    object_relabelled(engine, object);
}

void object_set_matrix(Engine *engine, Object *object, Matrix *matrix)
{
    matrix_release(object->matrix);
    object->matrix = matrix;
    object_changed(engine, object);
}

void object_set_vector(Engine *engine, Object *object, Vector *vector)
{
    vector_release(object->vector);
    object->vector = vector;
    object_changed(engine, object);
}

int64_t object_cached_bytes(const Object *object)
{
    size_t bytes = 0;

    for (int i = 0; i < SETUP_SLOTS; i++)
        bytes += object->setups[i].solver ? solver_memory(object->setups[i].solver) : 0;
    return (int64_t)bytes;
}

/* The least recently used of those that were used after `after`, and that `payer` pays for unless that is NULL. */
static Setup *next_oldest(const Engine *engine, const Tenant *payer, uint64_t after)
{
    Setup *oldest = NULL;

    for (size_t i = 0; i < engine->object_count; i++)
        for (Setup *setup = engine->objects[i]->setups; setup < engine->objects[i]->setups + SETUP_SLOTS; setup++)
            if (setup->solver && setup->last_use > after && (!payer || setup->payer == payer)
                && (!oldest || setup->last_use < oldest->last_use))
                oldest = setup;
    return oldest;
}

/* Collective. Whether any rank has gained memory, which may be workspace or an old version of the matrix. */
static bool evict(Context *context, Solver *solver)
{
    int64_t freed = (int64_t)context->device->budget.used;

    freed += (int64_t)solver_evict(solver);
    freed -= (int64_t)context->device->budget.used;
    comm_sum(context, &freed, 1);
    return freed > 0;
}

bool evict_setups(Engine *engine, const Tenant *tenant, const Error *refusal, int attempt, const Solver *spared)
{
    const Tenant *payer = tenant && strstr(refusal->message, tenant->quota_name) ? tenant : NULL;
    int64_t wanted = (int64_t)1 << (attempt < 32 ? attempt : 32), evicted = 0;

    for (const Setup *setup = NULL;
         evicted < wanted && (setup = next_oldest(engine, payer, setup ? setup->last_use : 0));)
        evicted += setup->solver != spared && evict(engine->context, setup->solver);
    engine->counters.evictions += evicted;
    return evicted > 0;
}
