/* Writes and reads the manifest, and removes the files that it no longer needs. */
#include "daemon/store/manifest.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "daemon/store/series.h"
#include "rpc/arena.h"
#include "rpc/publish.h"

static const char MAGIC[] = "sparsed-state ";

enum {
    FORMAT_VERSION = 1,
    HEADING_SIZE = 64,
};

/* When an allocation fails, Jansson may leave out a character or a key and still report success. */
static _Thread_local bool json_starved;

static void *json_allocate(size_t bytes)
{
    void *memory = patient_alloc(bytes);

    json_starved |= !memory;
    return memory;
}

void manifest_init(void)
{
    json_set_alloc_funcs(json_allocate, free);
}

bool manifest_take_starvation(void)
{
    bool starved = json_starved;

    json_starved = false;
    return starved;
}

static void format_heading(const char *body, size_t size, char heading[HEADING_SIZE])
{
    snprintf(heading, HEADING_SIZE, "%s%d %016" PRIx64 "\n", MAGIC, FORMAT_VERSION, (uint64_t)XXH3_64bits(body, size));
}

char *manifest_format(const json_t *manifest)
{
    char heading[HEADING_SIZE], *text = NULL;

    manifest_take_starvation();

    char *body = json_dumps(manifest, JSON_INDENT(1));
    if (!body || manifest_take_starvation()) {
        free(body);
        return NULL;
    }
    format_heading(body, strlen(body), heading);
    if (asprintf(&text, "%s%s", heading, body) < 0)
        text = NULL;
    free(body);
    return text;
}

Status manifest_write(const char *path, const json_t *manifest, Error *err)
{
    char *text = manifest_format(manifest);
    Status status =
        text ? file_publish(path, text, 0600, true, err) : fail(err, STATUS_NO_MEMORY, "no memory for the manifest");

    free(text);
    return status;
}

Status manifest_parse(const char *path, const char *text, size_t size, json_t **manifest, Error *err)
{
    const char *end = memchr(text, '\n', size);
    char heading[HEADING_SIZE];

    if (!end || size < sizeof MAGIC || strncmp(text, MAGIC, strlen(MAGIC)) != 0)
        return fail(err, STATUS_IO, "%.400s is damaged: its first line is wrong", path);

    size_t heading_size = (size_t)(end + 1 - text);
    snprintf(heading, sizeof heading, "%.*s", (int)(heading_size - strlen(MAGIC)), text + strlen(MAGIC));

    long version = strtol(heading, NULL, 10);
    if (version > FORMAT_VERSION)
        return fail(err, STATUS_UNSUPPORTED, "%.400s has format version %ld, and this release reads up to %d", path,
                    version, FORMAT_VERSION);
    format_heading(end + 1, size - heading_size, heading);
    if (strlen(heading) != heading_size || memcmp(heading, text, heading_size) != 0)
        return fail(err, STATUS_IO, "%.400s is damaged: its checksum does not match", path);
    manifest_take_starvation();
    *manifest = json_loadb(end + 1, size - heading_size, 0, NULL);
    if (manifest_take_starvation()) {
        json_decref(*manifest);
        *manifest = NULL;
        return fail(err, STATUS_NO_MEMORY, "no memory to read %.400s", path);
    }
    return *manifest ? STATUS_OK : fail(err, STATUS_IO, "%.400s is damaged: it holds no JSON", path);
}

/* Adds the id of each series at any depth to the keys of `ids`. False without memory. */
static bool collect_series(json_t *json, json_t *ids)
{
    const char *id = json_string_value(json_object_get(json, "series")), *key;
    bool whole = !id || !json_object_set_new(ids, id, json_true());
    size_t index;
    json_t *member;

    json_object_foreach (json, key, member)
        whole = whole && collect_series(member, ids);
    json_array_foreach (json, index, member)
        whole = whole && collect_series(member, ids);
    return whole;
}

static bool is_stray_piece(const char *name, const json_t *ids)
{
    size_t digits = strspn(name, "0123456789abcdef");
    char id[SERIES_ID_SIZE] = {0};

    if (digits != SERIES_ID_SIZE - 1 || name[digits] != '.'
        || name[digits + 1 + strspn(name + digits + 1, "0123456789")])
        return false;
    return !json_object_get(ids, memcpy(id, name, digits));
}

void manifest_sweep(const char *folder, json_t *manifest)
{
    json_t *ids = json_object();
    DIR *files = ids && collect_series(manifest, ids) ? opendir(folder) : NULL;

    for (const struct dirent *entry; files && (entry = readdir(files));)
        if (is_stray_piece(entry->d_name, ids))
            unlinkat(dirfd(files), entry->d_name, 0);
    if (files)
        closedir(files);
    json_decref(ids);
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
