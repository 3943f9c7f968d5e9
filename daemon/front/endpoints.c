/* Opens the daemon's endpoints with their keys, and tells its owner how to reach it. */
#include "daemon/front/endpoints.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The path that is given, or else `name` in the state directory, or else NULL. */
static const char *path_of(const Config *config, const char *given, const char *name, char path[PATH_MAX])
{
    if (given)
        snprintf(path, PATH_MAX, "%s", given);
    else if (config->state_dir)
        snprintf(path, PATH_MAX, "%s/%s", config->state_dir, name);
    return given || config->state_dir ? path : NULL;
}

static bool is_tcp(const char *endpoint)
{
    return !strncmp(endpoint, "tcp://", 6);
}

static bool takes_keys(const Config *config)
{
    for (const Word *endpoint = config->listen; endpoint; endpoint = endpoint->next)
        if (is_tcp(endpoint->text))
            return !config->insecure_loopback;
    return false;
}

/* A key that is kept in a file lets invitations outlive a restart. */
static Status load_own_keys(const Config *config, KeyPair *keys, Error *err)
{
    char room[PATH_MAX];
    const char *path = path_of(config, config->key_file, "daemon.key", room);
    Address address = {0};
    Status status;

    if (path && !access(path, F_OK))
        status = address_read(path, &address, err);
    else if ((status = key_pair_new(&address.keys, err)) == STATUS_OK && path)
        status = address_write(path, &address, 0600, false, err);
    if (status == STATUS_OK && !address.keys.secret_key[0])
        return fail(err, STATUS_INVALID, "%s holds no secret key", path);
    *keys = address.keys;
    return status;
}

static Status prepare_keys(Desk *desk, KeyPair *own, Error *err)
{
    const Config *config = desk->config;

    if (!config->connection_file && !config->keys && !config->state_dir)
        return fail(err, STATUS_INVALID,
                    "TCP takes keys, and nobody would have one: add --connection-file FILE, or --insecure-loopback to "
                    "let every user of this node in as you");

    Status status = load_own_keys(config, own, err);
    if (status == STATUS_OK)
        status = key_pair_new(identities_owner_keys(desk->identities), err);
    desk->address.keys = *identities_owner_keys(desk->identities);
    memcpy(desk->address.server_key, own->public_key, KEY_SIZE);
    return status;
}

/* Makes an endpoint good from anywhere: a wildcard becomes this host's name, and a path becomes absolute. */
static void publish_endpoint(const char *bound, char endpoint[ENDPOINT_SIZE])
{
    char text[PATH_MAX] = "";

    if ((!strncmp(bound, "tcp://0.0.0.0:", 14) || !strncmp(bound, "tcp://[::]:", 11)) && !gethostname(text, 256))
        snprintf(endpoint, ENDPOINT_SIZE, "tcp://%.256s%.8s", text, strrchr(bound, ':'));
    else if (!is_tcp(bound) && !strchr("/@", bound[6]) && realpath(bound + 6, text) && strlen(text) < 108)
        snprintf(endpoint, ENDPOINT_SIZE, "ipc://%.107s", text);
    else
        snprintf(endpoint, ENDPOINT_SIZE, "%s", bound);
}

/* The connection file names the first TCP endpoint, or else the first of all. */
static Status bind_all(Endpoints *endpoints, Desk *desk, const char *secret_key, Error *err)
{
    char *published = desk->address.endpoint;
    Listening *listening = &endpoints->listening;

    gethostname(listening->host_name, sizeof listening->host_name - 1);
    memcpy(listening->counter_name, desk->counter_name, COUNTER_NAME_SIZE);
    listening->takes_keys = secret_key != NULL;
    for (const Word *endpoint = desk->config->listen; endpoint; endpoint = endpoint->next) {
        char bound[ENDPOINT_SIZE];
        Status status =
            server_listen(endpoints->server, endpoint->text, secret_key, (mode_t)desk->config->socket_mode, bound, err);

        if (status != STATUS_OK)
            return status;
        log_event(desk->log, LOG_INFO, "listening at %s", bound);
        listening->has_ipc |= !is_tcp(bound);
        if (is_tcp(bound) && listening->host_count < COUNT_OF(listening->hosts))
            endpoint_split(bound, listening->hosts[listening->host_count++]);
        if (!published[0] || (is_tcp(bound) && !is_tcp(published)))
            publish_endpoint(bound, published);
    }
    return STATUS_OK;
}

typedef struct {
    char text[PATH_MAX + sizeof STOPPED_SUFFIX];
} NotePath;

static NotePath note_of_stop(const Endpoints *endpoints)
{
    NotePath path;

    snprintf(path.text, sizeof path.text, "%s" STOPPED_SUFFIX, endpoints->connection_path);
    return path;
}

static Status write_connection_file(Endpoints *endpoints, const Desk *desk, Error *err)
{
    char room[PATH_MAX];
    const char *path = path_of(desk->config, desk->config->connection_file, "connection.json", room);
    Status status = path ? address_write(path, &desk->address, 0600, true, err) : STATUS_OK;

    if (!path || status != STATUS_OK)
        return status;
    memcpy(endpoints->connection_path, room, sizeof room);
    unlink(note_of_stop(endpoints).text);
    return STATUS_OK;
}

void endpoints_retire(const Endpoints *endpoints, const Config *config)
{
    if (!endpoints->connection_path[0])
        return;
    if (!config->exit_with)
        address_write(note_of_stop(endpoints).text, &(Address){.restart_seconds = config->restart_seconds}, 0600, true,
                      &(Error){0});
    unlink(endpoints->connection_path);
}

bool endpoints_are_shared(Desk *desk)
{
    bool has_ipc = false;

    for (const Word *endpoint = desk->config->listen; endpoint; endpoint = endpoint->next)
        has_ipc |= !is_tcp(endpoint->text);
    return (has_ipc && desk->config->socket_mode & (S_IWGRP | S_IWOTH)) || identities_have_guests(desk->identities);
}

Status endpoints_open(Endpoints *endpoints, Desk *desk, Error *err)
{
    const Config *config = desk->config;
    const char *keys = path_of(config, config->keys, "keys", endpoints->keys_path);
    KeyPair own = {0};
    Status status = identities_open(config, desk->log, keys, &desk->identities, err);

    if (status == STATUS_OK && takes_keys(config))
        status = prepare_keys(desk, &own, err);
    if (status == STATUS_OK)
        status = server_open(identities_admits, desk->identities, &endpoints->server, err);
    if (status == STATUS_OK)
        server_set_patience(endpoints->server, config->lease);
    desk->address.restart_seconds = config->restart_seconds;
    if (status == STATUS_OK)
        status = bind_all(endpoints, desk, own.secret_key[0] ? own.secret_key : NULL, err);
    return status == STATUS_OK ? write_connection_file(endpoints, desk, err) : status;
}
