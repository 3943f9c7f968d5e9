/* The manifest lists what is saved. It is a line with its version and checksum, and then JSON. */
#ifndef DAEMON_STORE_MANIFEST_H
#define DAEMON_STORE_MANIFEST_H

#include <jansson.h>

#include "proto/types.h"

void manifest_init(void); /* before any other thread uses JSON */
/* Whether an allocation for JSON has failed on this thread since the last call. Jansson itself may not say. */
bool manifest_take_starvation(void);
/* The text, from malloc(). */
char *manifest_format(const json_t *manifest);
/* Replaces the file in one step. */
Status manifest_write(const char *path, const json_t *manifest, Error *err);
Status manifest_parse(const char *path, const char *text, size_t size, json_t **manifest, Error *err);
/* Deletes the pieces in `folder` of every series that the manifest does not mention. */
void manifest_sweep(const char *folder, json_t *manifest);

/* Members of an object. One that is absent, or of another type, gives "", -1 or false. */
const char *text_at(const json_t *json, const char *key);
int64_t number_at(const json_t *json, const char *key);
int32_t small_number_at(const json_t *json, const char *key);
bool flag_at(const json_t *json, const char *key);
/* The failure for a member that makes no sense. */
Status manifest_lacks(Error *err, const char *what);

/* Takes the item. If either is NULL, or memory runs out, the list becomes NULL, and packing it then fails. */
void json_append(json_t **list, json_t *item);

#endif
