/* Making keys, and reading and writing the files that hold them. */
#include "rpc/keys.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <string.h>
#include <unistd.h>
#include <zmq.h>

#include "rpc/publish.h"

enum {
    ADDRESS_FILE_BYTES = 4096
};

static const struct {
    const char *name;
    size_t offset, size;
} fields[] = {
    {"endpoint", offsetof(Address, endpoint), ENDPOINT_SIZE},
    {"server_key", offsetof(Address, server_key), KEY_SIZE},
    {"public_key", offsetof(Address, keys.public_key), KEY_SIZE},
    {"secret_key", offsetof(Address, keys.secret_key), KEY_SIZE},
};

Status key_pair_new(KeyPair *pair, Error *err)
{
    /* A key that starts with a dash or a hash would read as an option or a comment. */
    do {
        if (zmq_curve_keypair(pair->public_key, pair->secret_key))
            return fail(err, STATUS_UNSUPPORTED, "this build of ZeroMQ cannot make CURVE keys");
    } while (strchr("-#", pair->public_key[0]));
    return STATUS_OK;
}

bool key_is_valid(const char *key)
{
    static const char alphabet[] =
        "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
    uint8_t bytes[32];

    return strlen(key) == KEY_SIZE - 1 && strspn(key, alphabet) == KEY_SIZE - 1 && zmq_z85_decode(bytes, key);
}

static Status address_from_json(const char *path, const json_t *root, Address *address, Error *err)
{
    *address = (Address){.restart_seconds = json_number_value(json_object_get(root, "restart_seconds"))};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const json_t *value = json_object_get(root, fields[i].name);
        const char *text = json_string_value(value);

        if (!value)
            continue;
        if (!text || strlen(text) >= fields[i].size || (fields[i].size == KEY_SIZE && !key_is_valid(text)))
            return fail(err, STATUS_INVALID, "%s: \"%s\" is not valid", path, fields[i].name);
        memcpy((char *)address + fields[i].offset, text, strlen(text));
    }
    if (!address->keys.public_key[0] != !address->keys.secret_key[0])
        return fail(err, STATUS_INVALID, "%s holds half a key pair", path);
    return STATUS_OK;
}

Status address_read(const char *path, Address *address, Error *err)
{
    char text[ADDRESS_FILE_BYTES];
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = file < 0 ? -1 : read(file, text, sizeof text);
    int cause = errno;

    if (file >= 0)
        close(file);
    if (size < 0)
        return fail(err, STATUS_IO, "cannot read %s: %s", path, strerror(cause));

    json_t *root = json_loadb(text, (size_t)size, 0, NULL);
    Status status = json_is_object(root) ? address_from_json(path, root, address, err)
                                         : fail(err, STATUS_INVALID, "%s is not a connection file or a key file", path);
    json_decref(root);
    return status;
}

Status address_write(const char *path, const Address *address, mode_t mode, bool replace, Error *err)
{
    char text[ADDRESS_FILE_BYTES] = {0};
    json_t *root = json_object();
    bool built = root != NULL;

    for (size_t i = 0; built && i < COUNT_OF(fields); i++) {
        const char *value = (const char *)address + fields[i].offset;

        built = !value[0] || !json_object_set_new(root, fields[i].name, json_string(value));
    }
    if (built && address->restart_seconds > 0)
        built = !json_object_set_new(root, "restart_seconds", json_real(address->restart_seconds));

    size_t size = built ? json_dumpb(root, text, sizeof text - 2, JSON_INDENT(2)) : 0;
    json_decref(root);
    if (!size || size > sizeof text - 2)
        return fail(err, STATUS_NO_MEMORY, "no memory to write %s", path);
    text[size] = '\n';
    return file_publish(path, text, mode, replace, err);
}
