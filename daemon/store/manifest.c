/* Writes and reads the manifest. */
#include "daemon/store/manifest.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "daemon/base/text_file.h"
#include "rpc/publish.h"

static const char MAGIC[] = "sparsed-state ";

enum {
    HEADING_SIZE = 64,
    MANIFEST_BYTES = 1 << 30,
};

static void format_heading(long version, const char *body, size_t size, char heading[HEADING_SIZE])
{
    snprintf(heading, HEADING_SIZE, "%s%ld %016" PRIx64 "\n", MAGIC, version, (uint64_t)XXH3_64bits(body, size));
}

Status manifest_write(const char *path, const Manifest *manifest, Error *err)
{
    char heading[HEADING_SIZE], *text = NULL;
    const char *id;
    json_t *entry, *list = json_array();

    json_take_starvation();
    json_object_foreach (manifest->entries, id, entry)
        json_append(&list, json_incref(entry));

    json_t *whole = json_pack("{ss sI so}", "written_by", SPARSED_VERSION, "journal", (json_int_t)manifest->journal,
                              "objects", list);
    char *body = json_take_starvation() ? NULL : json_to_text(whole, JSON_INDENT(1));
    json_decref(whole);
    if (body)
        format_heading(FORMAT_VERSION, body, strlen(body), heading);
    if (body && asprintf(&text, "%s%s", heading, body) < 0)
        text = NULL;
    free(body);

    Status status =
        text ? file_publish(path, text, 0600, true, err) : fail(err, STATUS_NO_MEMORY, "no memory for the manifest");
    free(text);
    return status;
}

Status manifest_apply(Manifest *manifest, const json_t *changes, const char *path, Error *err)
{
    char key[24];

    if (!json_is_array(changes))
        return fail(err, STATUS_IO, "%.400s is damaged: it has no list of objects", path);
    for (size_t i = 0; i < json_array_size(changes); i++) {
        json_t *entry = json_array_get(changes, i);
        int64_t id = number_at(entry, "id");

        if (id < 1 || id > INT64_MAX / 2)
            return fail(err, STATUS_IO, "%.400s is damaged: an entry has no valid id", path);
        snprintf(key, sizeof key, "%" PRId64, id);
        if (!json_object_get(entry, "kind"))
            json_object_del(manifest->entries, key);
        else if (json_object_set(manifest->entries, key, entry))
            return fail(err, STATUS_NO_MEMORY, "no memory to read %.400s", path);
    }
    return STATUS_OK;
}

static Status check_heading(const char *path, const char *text, size_t size, Manifest *manifest, size_t *heading_size,
                            Error *err)
{
    const char *end = memchr(text, '\n', size);
    char heading[HEADING_SIZE];

    if (!end || size < sizeof MAGIC || strncmp(text, MAGIC, strlen(MAGIC)) != 0)
        return fail(err, STATUS_IO, "%.400s is damaged: its first line is wrong", path);
    *heading_size = (size_t)(end + 1 - text);
    manifest->version = strtol(text + strlen(MAGIC), NULL, 10);
    if (manifest->version > FORMAT_VERSION)
        return fail(err, STATUS_UNSUPPORTED, "%.400s has format version %ld, and this release reads up to %d", path,
                    manifest->version, FORMAT_VERSION);
    format_heading(manifest->version, end + 1, size - *heading_size, heading);
    if (manifest->version < 1 || strlen(heading) != *heading_size || memcmp(heading, text, *heading_size) != 0)
        return fail(err, STATUS_IO, "%.400s is damaged: its checksum does not match", path);
    return STATUS_OK;
}

/* Version 1 has no journal, and its entries have no ids. */
static Status read_body(const char *path, const json_t *body, Manifest *manifest, Error *err)
{
    const json_t *list = json_object_get(body, "objects");

    manifest->journal = manifest->version == 1 ? 1 : number_at(body, "journal");
    if (manifest->journal < 1 || manifest->journal > INT64_MAX / 2)
        return fail(err, STATUS_IO, "%.400s is damaged: it names no journal", path);
    manifest->entries = json_object();
    for (size_t i = 0; manifest->version == 1 && i < json_array_size(list); i++)
        json_object_set_new(json_array_get(list, i), "id", json_integer((json_int_t)i + 1));
    if (json_take_starvation())
        return fail(err, STATUS_NO_MEMORY, "no memory to read %.400s", path);
    return manifest_apply(manifest, list, path, err);
}

Status manifest_read(const char *path, Manifest *manifest, Error *err)
{
    char *text = NULL;
    size_t size = 0, skipped = 0;
    bool is_starved = false;

    *manifest = (Manifest){0};

    Status status = text_file_read(path, MANIFEST_BYTES, &text, &size, err);
    if (status == STATUS_OK)
        status = check_heading(path, text, size, manifest, &skipped, err);

    json_t *body = status == STATUS_OK ? json_from_text(text + skipped, size - skipped, &is_starved) : NULL;
    free(text);
    if (is_starved)
        status = fail(err, STATUS_NO_MEMORY, "no memory to read %.400s", path);
    else if (status == STATUS_OK && !body)
        status = fail(err, STATUS_IO, "%.400s is damaged: it holds no JSON", path);
    else if (status == STATUS_OK)
        status = read_body(path, body, manifest, err);
    json_decref(body);
    return status;
}
