/* JSON as saved state uses it: reading members, and noticing when memory has run out. */
#ifndef DAEMON_STORE_JSON_H
#define DAEMON_STORE_JSON_H

#include <jansson.h>

#include "proto/types.h"

void json_watch_memory(void); /* before any other thread uses JSON */
/* Whether an allocation for JSON has failed on this thread since the last call. Jansson itself may not say. */
bool json_take_starvation(void);

/* Both give NULL unless the result is whole. The text is from malloc(). */
char *json_to_text(const json_t *json, size_t flags);
json_t *json_from_text(const char *text, size_t size, bool *is_starved);

/* Members of an object. One that is absent, or of another type, gives "", -1, 0 or false. */
const char *text_at(const json_t *json, const char *key);
int64_t number_at(const json_t *json, const char *key);
int32_t small_number_at(const json_t *json, const char *key);
double real_at(const json_t *json, const char *key);
bool flag_at(const json_t *json, const char *key);
/* The failure for a member that makes no sense. */
Status manifest_lacks(Error *err, const char *what);

/* Both take the item. If either is NULL, or memory runs out, the container becomes NULL, and packing it then fails. */
void json_append(json_t **list, json_t *item);
void json_put(json_t **object, const char *key, json_t *item);

#endif
