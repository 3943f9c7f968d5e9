/* The table of objects, with their handles, names and owners. Everything here is local unless it says so. */
#ifndef DAEMON_OBJECTS_REGISTRY_H
#define DAEMON_OBJECTS_REGISTRY_H

#include "daemon/objects/object.h"

enum {
    OBJECT_LIMIT = 10000, /* of one tenant */
    READER_LIMIT = 256,   /* tenants that one matrix is shared with by name */
};

struct Registry {
    Group *group;
    bool is_catalog;  /* which checks access and counts the tenants' objects, so that no other needs to */
    Object **objects; /* by ascending handle */
    size_t count, capacity;
    uint64_t last_handle;
    int64_t evictions;
};

/* For one more object in each lane. */
Status registry_make_room(Registry *registry, Error *err);

/* Destroys every object. */
void registry_close(Registry *registry);
/* Destroys the session's unnamed objects. */
void registry_end_session(Registry *registry, uint64_t session);

/* Collective. An object with empty contents and the handle after `last_handle`, or NULL on every rank. */
Object *object_create(Registry *registry, const ObjectType *type, Tenant *owner, uint64_t session, Error *err);
void object_destroy(Object *object);

/* These change an object's kind. The first is collective, and gives an empty object that is not in the table. Once that
 * is filled, the second puts it in the place of `old`, with its handle and owner; or else the third frees it. */
Object *object_allocate(Registry *registry, const ObjectType *type, Error *err);
void object_supplant(Object *old, Object *successor);
void object_free(Object *object);

/* Makes the members of `other` members of `family`. */
void registry_join_families(Registry *registry, uint64_t family, uint64_t other);

/* These check no access, and give NULL for what does not exist. */
Object *object_get(const Registry *registry, uint64_t handle);
Object *object_named(const Registry *registry, const char *owner, const char *name);

/* Takes NULL. */
Summary object_summary(const Object *object);

/* For one more reader. */
Status object_make_reader_room(Object *object, Error *err);
bool object_is_readable(const Object *object, const Caller *caller);
/* NAME, or OWNER/NAME for another tenant's; empty if it has none. */
void object_label(const Object *object, const Caller *caller, char label[LABEL_SIZE]);

/* To be called after each change of an object's contents, and of its name or its readers. */
void object_changed(Object *object);
void object_relabelled(const Object *object);

#endif
