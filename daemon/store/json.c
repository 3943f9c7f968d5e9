/* Helpers around Jansson. */
#include "daemon/store/json.h"

#include <stdlib.h>

#include "rpc/arena.h"

/* When an allocation fails, Jansson may leave out a character or a key and still report success. */
static _Thread_local bool json_starved;

static void *json_allocate(size_t bytes)
{
    void *memory = patient_alloc(bytes);

    json_starved |= !memory;
    return memory;
}

void json_watch_memory(void)
{
    json_set_alloc_funcs(json_allocate, free);
}

bool json_take_starvation(void)
{
    bool starved = json_starved;

    json_starved = false;
    return starved;
}

char *json_to_text(const json_t *json, size_t flags)
{
    json_take_starvation();

    char *text = json ? json_dumps(json, flags) : NULL;
    if (!json_take_starvation())
        return text;
    free(text);
    return NULL;
}

json_t *json_from_text(const char *text, size_t size, bool *is_starved)
{
    json_take_starvation();

    json_t *json = json_loadb(text, size, 0, NULL);
    if (!(*is_starved = json_take_starvation()))
        return json;
    json_decref(json);
    return NULL;
}

const char *text_at(const json_t *json, const char *key)
{
    const char *text = json_string_value(json_object_get(json, key));

    return text ? text : "";
}

int64_t number_at(const json_t *json, const char *key)
{
    const json_t *value = json_object_get(json, key);

    return json_is_integer(value) ? json_integer_value(value) : -1;
}

int32_t small_number_at(const json_t *json, const char *key)
{
    int64_t number = number_at(json, key);

    return number >= INT32_MIN && number <= INT32_MAX ? (int32_t)number : -1;
}

double real_at(const json_t *json, const char *key)
{
    return json_number_value(json_object_get(json, key));
}

bool flag_at(const json_t *json, const char *key)
{
    return json_is_true(json_object_get(json, key));
}

Status manifest_lacks(Error *err, const char *what)
{
    return fail(err, STATUS_IO, "the manifest gives no valid %s", what);
}

void json_append(json_t **list, json_t *item)
{
    if (json_array_append_new(*list, item)) {
        json_decref(*list);
        *list = NULL;
    }
}

void json_put(json_t **object, const char *key, json_t *item)
{
    if (json_object_set_new(*object, key, item)) {
        json_decref(*object);
        *object = NULL;
    }
}
