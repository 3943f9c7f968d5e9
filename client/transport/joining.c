/* A daemon is waited for while its connection file, or the note that it left in place of that, says that it may return.
 */
#include "client/transport/joining.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "client/transport/exchange.h"
#include "client/transport/heartbeat.h"
#include "rpc/text.h"

static const double USUAL_RESTART_SECONDS = 30; /* for a file that states none, such as an invitation */
static const double PAUSE_SECONDS = 0.1;

/* The arguments of sparsed_connect(), with the environment's defaults. An empty text is not given. */
struct Origin {
    char place[PATH_MAX], key_file[PATH_MAX], server_key[2 * KEY_SIZE];
    double wait;
};

static bool is_file(const Origin *origin)
{
    return !strstr(origin->place, "://");
}

static const char *setting(const char *given, const char *variable)
{
    const char *value = given && given[0] ? given : getenv(variable);

    return value ? value : "";
}

/* The caller may change its directory before the file is read again. */
static void copy_absolute(char to[PATH_MAX], const char *path)
{
    size_t length = 0;

    if (path[0] && path[0] != '/' && !strstr(path, "://") && getcwd(to, PATH_MAX / 2)) {
        length = strlen(to);
        to[length++] = '/';
    }
    text_copy(to + length, PATH_MAX - length, path);
}

static Status find_own_keys(Address *address, const char *key_file, Error *err)
{
    Address own;

    if (!key_file[0])
        return fail(err, STATUS_DENIED,
                    "the daemon at %s asks for a key: make one with `sparsectl keygen`, have it admitted, and set "
                    "SPARSED_KEY_FILE",
                    address->endpoint);

    Status status = address_read(key_file, &own, err);
    if (status != STATUS_OK)
        return status;
    address->keys = own.keys;
    return own.keys.secret_key[0] ? STATUS_OK : fail(err, STATUS_INVALID, "%.400s holds no secret key", key_file);
}

static Status find_address(const Origin *origin, Address *address, Error *err)
{
    Error cause;

    if (!origin->place[0])
        return fail(err, STATUS_INVALID, "no endpoint is given, and SPARSED_ENDPOINT is not set");
    if (!is_file(origin))
        text_copy(address->endpoint, sizeof address->endpoint, origin->place);
    else if (address_read(origin->place, address, &cause) != STATUS_OK)
        return fail(err, cause.status == STATUS_IO ? STATUS_UNREACHABLE : cause.status,
                    "%.400s; an endpoint is ipc://PATH, tcp://HOST:PORT or a running daemon's connection file",
                    cause.message);
    if (!strncmp(address->endpoint, "ipc://", 6))
        return STATUS_OK;
    if (strncmp(address->endpoint, "tcp://", 6) != 0)
        return fail(err, STATUS_INVALID, "%.400s gives neither ipc://PATH nor tcp://HOST:PORT", origin->place);
    if (origin->server_key[0] && !address->server_key[0]) {
        if (!key_is_valid(origin->server_key))
            return fail(err, STATUS_INVALID, "the daemon's key is not 40 characters of Z85");
        text_copy(address->server_key, KEY_SIZE, origin->server_key);
    }
    if (!address->server_key[0] || address->keys.secret_key[0])
        return STATUS_OK;
    return find_own_keys(address, origin->key_file, err);
}

/* An earlier welcome stays, as the caller may hold its texts. */
static Status take_welcome(sparsed_client *client, const Sink *sink, const Sparsed__Result *result, Message *reply)
{
    (void)sink;
    (void)reply;
    if (!result->welcome)
        return exchange_malformed(client);

    void *packed = arena_alloc(&client->greeting, sparsed__welcome__get_packed_size(result->welcome));
    const Sparsed__Welcome *welcome = packed ? arena_unpack(&client->greeting, &sparsed__welcome__descriptor, packed,
                                                            sparsed__welcome__pack(result->welcome, packed))
                                             : NULL;
    if (!welcome)
        return fail(&client->err, STATUS_NO_MEMORY, "no memory for a connection");
    client->welcome = welcome;
    return STATUS_OK;
}

static Status ask(sparsed_client *client, Sparsed__Command__KindCase kind, void *body, Sink sink)
{
    Sparsed__Command command;

    wire_command_set(&command, kind, body);
    client->draft.message = message_new(NULL);

    Status status = client->draft.message ? exchange_draft(client, &command, sink, 0)
                                          : fail(&client->err, STATUS_NO_MEMORY, "no memory for a request");
    return exchange_settle(client, status == STATUS_OK ? exchange_send(client) : status);
}

static Status greet(sparsed_client *client)
{
    Sparsed__Empty empty = SPARSED__EMPTY__INIT;
    Address address = {0};
    Status status = find_address(client->origin, &address, &client->err);

    if (status != STATUS_OK)
        return status;
    link_close(client->link);
    client->link = NULL;
    client->address = address;
    client->instance = 0;
    return ask(client, SPARSED__COMMAND__KIND_HELLO, &empty, (Sink){.take = take_welcome});
}

static Status take_opened(sparsed_client *client, const Sink *sink, const Sparsed__Result *result, Message *reply)
{
    (void)reply;
    names_learn(&client->names, sink->name, (sparsed_handle){client->instance, result->handle});
    return STATUS_OK;
}

/* A name is opened by its kind, which naming an object does not tell. */
static Status open_again(sparsed_client *client, const char *name)
{
    Sparsed__Open command = SPARSED__OPEN__INIT;
    Status status = STATUS_NOT_FOUND;
    char copy[SPARSED_NAME_SIZE];

    text_copy(copy, sizeof copy, name);
    command.name = copy;
    for (int kind = SPARSED_KIND_MATRIX; status != STATUS_OK && kind <= SPARSED_KIND_ASSEMBLY; kind++) {
        command.kind = (Sparsed__Kind)kind;
        status = ask(client, SPARSED__COMMAND__KIND_OPEN, &command, (Sink){.take = take_opened, .name = copy});
        if (status == STATUS_UNREACHABLE || status == STATUS_STALE)
            return STATUS_UNREACHABLE;
    }
    return STATUS_OK;
}

/* Learning a name of a new run changes entries and adds one in front, but removes none. */
static Status open_names_again(sparsed_client *client)
{
    Status status = STATUS_OK;

    for (const KnownName *known = client->names; status == STATUS_OK && known; known = known->next)
        if (known->present.instance != client->instance)
            status = open_again(client, known->name);
    return status;
}

static double stated_seconds(const char *path)
{
    Address address;

    if (address_read(path, &address, &(Error){0}) != STATUS_OK)
        return 0;
    return address.restart_seconds > 0 ? address.restart_seconds : USUAL_RESTART_SECONDS;
}

/* For how long the daemon is waited for, by a client that has waited for `waited` seconds. */
static double patience(const Origin *origin, double waited)
{
    char note[PATH_MAX + sizeof STOPPED_SUFFIX];
    struct stat about;

    if (origin->wait != 0 || !is_file(origin))
        return origin->wait;
    snprintf(note, sizeof note, "%s" STOPPED_SUFFIX, origin->place);

    /* A daemon writes either file before it removes the other. */
    double seconds = stated_seconds(origin->place);
    if (seconds == 0 && !stat(note, &about) && (seconds = stated_seconds(note)) > 0)
        return fmin(seconds, waited + seconds + 1 - difftime(time(NULL), about.st_mtime));
    return seconds > 0 ? seconds : stated_seconds(origin->place);
}

/* `stopping` is a run that will not do, or zero. A key is refused for a moment while a new daemon writes its file. */
static Status greet_patiently(sparsed_client *client, uint64_t stopping)
{
    double began = seconds_now();

    for (int denials = 0;;) {
        Status status = greet(client);

        if (status == STATUS_OK && client->instance == stopping)
            status = fail(&client->err, STATUS_UNREACHABLE, "the daemon is stopping");
        if (status == STATUS_OK)
            status = open_names_again(client);
        denials = status == STATUS_DENIED ? denials + 1 : 0;
        if (status != STATUS_UNREACHABLE && denials != 1)
            return status;

        double waited = seconds_now() - began;
        if (waited >= patience(client->origin, waited)) {
            Error cause = client->err;

            return waited < 1 ? status : fail(&client->err, status, "%.440s (waited %.0f s)", cause.message, waited);
        }
        nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * PAUSE_SECONDS)}, NULL);
    }
}

static Status join(sparsed_client *client, uint64_t stopping)
{
    uint64_t before = client->instance;

    heartbeat_stop(client->heartbeat);
    client->heartbeat = NULL;

    Status status = greet_patiently(client, stopping);
    client->loss = LOSS_NONE;
    if (status == STATUS_OK && (status = heartbeat_start(client)) == STATUS_OK && client->instance != before) {
        client->restarts++;
        for (SharedBuffer *buffer = client->buffers; buffer; buffer = buffer->next)
            buffer->handle = 0;
    }
    if (status != STATUS_OK) {
        link_close(client->link);
        client->link = NULL;
        client->instance = before;
    }
    return status;
}

Status join_first(sparsed_client *client, const char *endpoint, const sparsed_connect_options *options)
{
    Origin *origin = client->origin = malloc(sizeof *origin);

    if (!origin)
        return fail(&client->err, STATUS_NO_MEMORY, "no memory for a connection");
    copy_absolute(origin->place, setting(endpoint, "SPARSED_ENDPOINT"));
    copy_absolute(origin->key_file, setting(options->key_file, "SPARSED_KEY_FILE"));
    text_copy(origin->server_key, sizeof origin->server_key, setting(options->server_key, "SPARSED_SERVER_KEY"));
    origin->wait = isnan(options->wait) ? 0 : options->wait;
    client->rides = origin->wait > 0 || (origin->wait == 0 && is_file(origin));
    return join(client, 0);
}

void join_forget(sparsed_client *client)
{
    free(client->origin);
    client->origin = NULL;
    client->rides = false;
    names_free(&client->names);
}

Status join_if_lost(sparsed_client *client)
{
    if (!client->rides || client->is_aside || client->batching || client->pending_count
        || (client->link && !link_is_broken(client->link)))
        return STATUS_OK;
    return join(client, 0);
}

Status join_after_failure(sparsed_client *client, Status status)
{
    Loss loss = client->loss;
    uint64_t before = client->instance;
    Error cause = client->err;

    client->loss = LOSS_NONE;
    if (!client->rides || client->is_aside || loss == LOSS_NONE
        || (status != STATUS_UNREACHABLE && status != STATUS_STALE))
        return status;
    if (loss == LOSS_UNREPEATABLE)
        return fail(&client->err, STATUS_UNREACHABLE, "%.400s; the request may have run, and is not safe to repeat",
                    cause.message);

    Status joined = join(client, loss == LOSS_REFUSED ? before : 0);
    if (joined != STATUS_OK)
        return joined;
    if (client->instance == before) /* only the connection was lost, so the request may still be running */
        return (client->err = cause).status;
    return fail(&client->err, STATUS_STALE, "the daemon has restarted during the call, which can be made again");
}

bool try_again(Tries *tries, const sparsed_client *client, sparsed_status status)
{
    uint64_t restarts = client ? client->restarts : 0;
    bool was_cut = restarts != tries->restarts && (status == SPARSED_STALE || status == SPARSED_NOT_FOUND);

    tries->restarts = restarts;
    return tries->count++ == 0 || (was_cut && !tries->only_once && tries->count <= 1 + MOST_REPEATS);
}
