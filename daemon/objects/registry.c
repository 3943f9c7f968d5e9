/* A sorted array of objects. */
#include "daemon/objects/registry.h"

#include <string.h>

Status registry_make_room(Registry *registry, Error *err)
{
    if (registry->count + LANE_COUNT < registry->capacity)
        return STATUS_OK;

    size_t capacity = 2 * registry->capacity + 64;
    Object **objects = host_realloc(registry->objects, capacity, sizeof(Object *));
    if (!objects)
        return fail(err, STATUS_NO_MEMORY, "no memory for the table of objects");
    registry->objects = objects;
    registry->capacity = capacity;
    return STATUS_OK;
}

static Status make_room(Registry *registry, const Tenant *owner, Error *err)
{
    if (registry->is_catalog && owner->objects >= OBJECT_LIMIT)
        return fail(err, STATUS_LIMIT, "%s already has %d objects, which is the limit", owner->name, OBJECT_LIMIT);
    return registry_make_room(registry, err);
}

/* Collective. `status` is this rank's so far. */
static Object *allocate(Registry *registry, const ObjectType *type, Status status, Error *err)
{
    Object *object = status == STATUS_OK ? host_calloc(1, type->size) : NULL;

    if (status == STATUS_OK && !object)
        status = fail(err, STATUS_NO_MEMORY, "no memory for an object");
    if (comm_agree(registry->group, status, err) != STATUS_OK || !object) {
        host_free(object);
        return NULL;
    }
    *object = (Object){.type = type, .registry = registry, .version = 1};
    return object;
}

Object *object_allocate(Registry *registry, const ObjectType *type, Error *err)
{
    return allocate(registry, type, STATUS_OK, err);
}

/* The first position whose handle is not smaller. */
static size_t position_of(const Registry *registry, uint64_t handle)
{
    size_t low = 0, high = registry->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (registry->objects[middle]->handle < handle)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

Object *object_create(Registry *registry, const ObjectType *type, Tenant *owner, uint64_t session, Error *err)
{
    Object *object = allocate(registry, type, make_room(registry, owner, err), err);

    if (!object)
        return NULL;
    object->family = object->handle = ++registry->last_handle;
    object->owner = owner;
    object->session = session;
    owner->objects += registry->is_catalog;

    size_t position = position_of(registry, object->handle);
    memmove(&registry->objects[position + 1], &registry->objects[position],
            (registry->count++ - position) * sizeof(Object *));
    return registry->objects[position] = object;
}

void object_free(Object *object)
{
    if (object->type->release)
        object->type->release(object);
    host_free(object->readers);
    host_free(object);
}

void object_supplant(Object *old, Object *successor)
{
    Registry *registry = old->registry;

    successor->handle = old->handle;
    successor->owner = old->owner;
    successor->session = old->session;
    successor->family = old->family;
    successor->lane = old->lane;
    successor->is_dropped = old->is_dropped;
    successor->version = old->version;
    registry->objects[position_of(registry, old->handle)] = successor;
    object_free(old);
    object_changed(successor);
}

void object_destroy(Object *object)
{
    Registry *registry = object->registry;
    size_t position = position_of(registry, object->handle);

    ledger_strike(object->line);
    registry->count--;
    memmove(&registry->objects[position], &registry->objects[position + 1],
            (registry->count - position) * sizeof(Object *));
    object->owner->objects -= registry->is_catalog;
    object_free(object);
}

void registry_close(Registry *registry)
{
    while (registry->count)
        object_destroy(registry->objects[registry->count - 1]);
    host_free(registry->objects);
}

void registry_end_session(Registry *registry, uint64_t session)
{
    for (size_t i = registry->count; i-- > 0;) {
        Object *object = registry->objects[i];

        if (object->session == session && !object->name[0])
            object_destroy(object);
        else if (object->type->end_session)
            object->type->end_session(object, session);
    }
}

void registry_join_families(Registry *registry, uint64_t family, uint64_t other)
{
    for (size_t i = 0; i < registry->count; i++)
        if (registry->objects[i]->family == other)
            registry->objects[i]->family = family;
}

Object *object_get(const Registry *registry, uint64_t handle)
{
    size_t position = position_of(registry, handle);

    return position < registry->count && registry->objects[position]->handle == handle ? registry->objects[position]
                                                                                       : NULL;
}

Object *object_named(const Registry *registry, const char *owner, const char *name)
{
    for (size_t i = 0; name[0] && i < registry->count; i++)
        if (!strcmp(registry->objects[i]->name, name) && !strcmp(registry->objects[i]->owner->name, owner))
            return registry->objects[i];
    return NULL;
}

Summary object_summary(const Object *object)
{
    if (!object)
        return (Summary){0};

    Summary summary = {.exists = true, .kind = object->type->kind, .version = object->version};
    if (object->type->summarise)
        object->type->summarise(object, &summary);
    return summary;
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
    return !object->registry->is_catalog || caller_sees(caller, object->owner->name);
}

void object_label(const Object *object, const Caller *caller, char label[LABEL_SIZE])
{
    bool foreign = object->name[0] && strcmp(object->owner->name, caller->tenant) != 0;

    snprintf(label, LABEL_SIZE, "%s%s%s", foreign ? object->owner->name : "", foreign ? "/" : "", object->name);
}

void object_relabelled(const Object *object)
{
    if (object->type->kind != OBJECT_ASSEMBLY)
        ledger_touch(object->line);
}

void object_changed(Object *object)
{
    object->version++;
    object_relabelled(object);
}
