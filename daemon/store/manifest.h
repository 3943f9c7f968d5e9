/* The manifest lists what is saved. It is a line with its version and checksum, and then JSON. */
#ifndef DAEMON_STORE_MANIFEST_H
#define DAEMON_STORE_MANIFEST_H

#include "daemon/store/json.h"

enum {
    FORMAT_VERSION = 2
};

typedef struct {
    long version;
    int64_t journal; /* the number of the first journal whose changes it lacks */
    json_t *entries; /* an object, whose keys are the entries' ids */
} Manifest;

/* The caller releases the entries, failure or not. */
Status manifest_read(const char *path, Manifest *manifest, Error *err);
/* Replaces the file in one step. */
Status manifest_write(const char *path, const Manifest *manifest, Error *err);

/* Each of a list of entries replaces the one with its id. One without a kind only removes that. `path` is where they
 * come from. */
Status manifest_apply(Manifest *manifest, const json_t *changes, const char *path, Error *err);

#endif
