/* Saved state: named objects in the state directory. Without one, opening and restoring do nothing. */
#ifndef DAEMON_STATE_STATE_H
#define DAEMON_STATE_STATE_H

#include <limits.h>

#include "daemon/registry.h"

typedef struct Save Save;

struct State {
    char manifest[PATH_MAX], data[PATH_MAX];
    int lock;
    uint64_t series;  /* the last id given out */
    Save *save;       /* the one under way */
    Error outcome;    /* of the last one, */
    uint64_t covered; /* which held the changes up to this number */
    double saved_at;
};

/* Collective. Makes the directory and locks it against other daemons. */
Status state_open(Engine *engine, Error *err);
/* No save may be under way. */
void state_close(Engine *engine);
/* Deletes what a crash during a save left behind. */
void state_sweep(const Engine *engine, json_t *manifest);

/* Collective. Fails if the manifest is damaged. An object that cannot be restored becomes OBJECT_UNLOADED. */
Status state_restore(Engine *engine, Error *err);
/* Collective. The same, from a manifest's JSON. */
Status state_restore_objects(Engine *engine, const json_t *manifest, Error *err);

/* Collective. Starts a save, or takes the one under way as far as it can go without waiting. */
void state_advance(Engine *engine);

static inline bool state_is_saving(const Engine *engine)
{
    return engine->state && engine->state->save;
}

void state_report(const Engine *engine, Census *census);
const char *state_unloaded_cause(const Object *object);
/* What it was when it was saved; OBJECT_UNLOADED if the manifest does not say. */
ObjectKind state_unloaded_kind(const Object *object);

/* manifest.c. A manifest is a line with its version and checksum, and then JSON. The text comes from malloc(). */
void manifest_init(void); /* before any other thread uses JSON */
/* Whether an allocation for JSON has failed on this thread since the last call. Jansson itself may not say. */
bool manifest_take_starvation(void);
char *manifest_format(const json_t *manifest);
/* Replaces the file in one step. */
Status manifest_write(const char *path, const json_t *manifest, Error *err);
Status manifest_parse(const char *path, const char *text, size_t size, json_t **manifest, Error *err);
/* Deletes the pieces in `folder` of every series that the manifest does not mention. */
void manifest_sweep(const char *folder, json_t *manifest);

#endif
