/* A ROUTER socket whose every connection passes through a ZAP handler, which stamps it with an identity. */
#include "rpc/server.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>
#include <zmq.h>

enum {
    UNREAD_REPLIES = 1024,
    KEEPALIVE_PROBES = 4,
    DRAIN_MILLISECONDS = 500,
    PATH_SIZE = sizeof((struct sockaddr_un *)0)->sun_path,
};

/* The array frames of a ZAP request. */
enum {
    ZAP_ID,
    ZAP_DOMAIN,
    ZAP_ADDRESS,
    ZAP_ROUTE,
    ZAP_MECHANISM,
    ZAP_KEY,
};

typedef struct {
    char path[PATH_SIZE], lock_path[PATH_SIZE + 8];
    int lock;
    bool bound;
} SocketFile;

struct Server {
    void *context, *router, *zap;
    PeerCheck *admits;
    void *user_data;
    bool is_private; /* on ipc: to this user and root */
    bool is_first;   /* of this process */
    int bell;        /* the intake's */
    size_t file_count;
    SocketFile files[SERVER_ENDPOINTS];
};

static bool set_option(void *socket, int option, int value)
{
    return !zmq_setsockopt(socket, option, &value, sizeof value);
}

static bool open_sockets(Server *server)
{
    int64_t frame_limit = WIRE_SEALED_FRAME_BYTES;

    server->is_first = intake_start(&server->bell);
    if (server->is_first && server->bell < 0)
        return false;
    server->context = zmq_ctx_new();
    if (!server->context)
        return false;
    server->zap = zmq_socket(server->context, ZMQ_REP);
    server->router = zmq_socket(server->context, ZMQ_ROUTER);
    return server->zap && server->router && set_option(server->zap, ZMQ_LINGER, 0)
           && !zmq_bind(server->zap, "inproc://zeromq.zap.01")
           && set_option(server->router, ZMQ_LINGER, DRAIN_MILLISECONDS)
           && set_option(server->router, ZMQ_ROUTER_MANDATORY, 1) && set_option(server->router, ZMQ_BACKLOG, 1024)
           && set_option(server->router, ZMQ_SNDHWM, UNREAD_REPLIES)
           && set_option(server->router, ZMQ_RCVHWM, WIRE_WINDOW_REQUESTS)
           && set_option(server->router, ZMQ_TCP_KEEPALIVE, 1)
           && !zmq_setsockopt(server->router, ZMQ_MAXMSGSIZE, &frame_limit, sizeof frame_limit);
}

Status server_open(PeerCheck *admits, void *user_data, Server **out, Error *err)
{
    Server *server = calloc(1, sizeof *server);

    if (!server || !open_sockets(server)) {
        error_set(err, STATUS_INTERNAL, "cannot open a socket: %s", zmq_strerror(errno));
        server_close(server);
        return STATUS_INTERNAL;
    }
    server->admits = admits;
    server->user_data = user_data;
    *out = server;
    return STATUS_OK;
}

void server_set_patience(Server *server, double seconds)
{
    int interval = (int)fmax(1, fmin(seconds / (KEEPALIVE_PROBES + 1), INT16_MAX));

    set_option(server->router, ZMQ_TCP_KEEPALIVE_IDLE, interval);
    set_option(server->router, ZMQ_TCP_KEEPALIVE_INTVL, interval);
    set_option(server->router, ZMQ_TCP_KEEPALIVE_CNT, KEEPALIVE_PROBES);
}

void server_withdraw(Server *server)
{
    for (SocketFile *file = server->files; file < server->files + server->file_count; file++) {
        if (file->bound)
            unlink(file->path);
        unlink(file->lock_path);
        close(file->lock);
    }
    server->file_count = 0;
}

void server_close(Server *server)
{
    if (!server)
        return;
    server_withdraw(server);
    if (server->router)
        zmq_close(server->router);
    if (server->zap)
        zmq_close(server->zap);
    while (server->context && zmq_ctx_term(server->context) && errno == EINTR)
        continue;
    free(server);
}

static bool someone_listens(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    memcpy(address.sun_path, path, strlen(path));
    bool listens = probe >= 0 && (!connect(probe, (struct sockaddr *)&address, sizeof address) || errno == EAGAIN);
    if (probe >= 0)
        close(probe);
    return listens;
}

/* ZeroMQ deletes whatever is at the path, so first make sure that it is at most a dead socket. */
static Status claim_path(Server *server, const char *path, Error *err)
{
    SocketFile *file = &server->files[server->file_count];
    struct stat existing;

    if (server->file_count == SERVER_ENDPOINTS)
        return fail(err, STATUS_INVALID, "a daemon listens on at most %d ipc sockets", SERVER_ENDPOINTS);
    if (strlen(path) >= PATH_SIZE)
        return fail(err, STATUS_INVALID, "the socket path %s is longer than %d bytes", path, PATH_SIZE - 1);
    if (!lstat(path, &existing) && !S_ISSOCK(existing.st_mode))
        return fail(err, STATUS_INVALID, "cannot listen at %s: a file that is not a socket is there", path);
    snprintf(file->path, sizeof file->path, "%s", path);
    snprintf(file->lock_path, sizeof file->lock_path, "%s.lock", path);
    file->lock = open(file->lock_path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (file->lock < 0)
        return fail(err, STATUS_IO, "cannot listen at %s: %s", path, strerror(errno));
    if ((flock(file->lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) || someone_listens(path)) {
        close(file->lock);
        return fail(err, STATUS_INVALID, "another daemon already listens at %s", path);
    }
    server->file_count++;
    return STATUS_OK;
}

/* A listener keeps the options that the socket has when it is bound. The ZAP domain tells the listeners apart. */
static Status bind_endpoint(Server *server, const char *endpoint, const char *domain, const char *secret_key,
                            char *bound, Error *err)
{
    size_t size = ENDPOINT_SIZE;

    if (!set_option(server->router, ZMQ_CURVE_SERVER, secret_key != NULL)
        || (secret_key && zmq_setsockopt(server->router, ZMQ_CURVE_SECRETKEY, secret_key, KEY_SIZE))
        || !set_option(server->router, ZMQ_IPV6, strchr(endpoint, '[') != NULL)
        || zmq_setsockopt(server->router, ZMQ_ZAP_DOMAIN, domain, strlen(domain)) || zmq_bind(server->router, endpoint)
        || zmq_getsockopt(server->router, ZMQ_LAST_ENDPOINT, bound, &size))
        return fail(err, STATUS_INVALID, "cannot listen at %s: %s", endpoint, zmq_strerror(errno));
    return STATUS_OK;
}

static Status listen_ipc(Server *server, const char *endpoint, mode_t mode, char *bound, Error *err)
{
    const char *path = endpoint + strlen("ipc://");

    server->is_private = !(mode & (S_IWGRP | S_IWOTH));
    if (path[0] == '@')
        return bind_endpoint(server, endpoint, "ipc", NULL, bound, err);

    Status status = claim_path(server, path, err);
    if (status == STATUS_OK)
        status = bind_endpoint(server, endpoint, "ipc", NULL, bound, err);
    if (status != STATUS_OK)
        return status;
    server->files[server->file_count - 1].bound = true;
    if (chmod(path, mode))
        return fail(err, STATUS_IO, "cannot set the mode of %s: %s", path, strerror(errno));
    return STATUS_OK;
}

static bool is_loopback(const char *address)
{
    return (!strncmp(address, "127.", 4) && address[strspn(address, "0123456789.")] == ':')
           || !strncmp(address, "[::1]:", 6);
}

Status server_listen(Server *server, const char *endpoint, const char *secret_key, mode_t mode,
                     char bound[ENDPOINT_SIZE], Error *err)
{
    char numeric[ENDPOINT_SIZE];

    if (!strncmp(endpoint, "ipc://", 6) && endpoint[6] && endpoint[6] != '*')
        return listen_ipc(server, endpoint, mode, bound, err);
    if (strncmp(endpoint, "tcp://", 6) != 0)
        return fail(err, STATUS_INVALID, "the endpoint \"%s\" is neither ipc://PATH nor tcp://ADDRESS:PORT", endpoint);
    if (!strncmp(endpoint, "tcp://localhost:", 16)) {
        snprintf(numeric, sizeof numeric, "tcp://127.0.0.1:%s", endpoint + 16);
        endpoint = numeric;
    }
    if (!secret_key && !is_loopback(endpoint + 6))
        return fail(err, STATUS_INVALID, "%s is not a loopback address, so it cannot be used without keys", endpoint);
    return bind_endpoint(server, endpoint, secret_key ? "curve" : "loopback", secret_key, bound, err);
}

static void frame_text(Message *message, size_t index, char *text, size_t room)
{
    size_t size = 0;
    const char *data = message_frame(message, index, &size);

    snprintf(text, room, "%.*s", data ? (int)size : 0, data ? data : "");
}

/* The mode alone would not do: an abstract socket has none, and a file gets its own only after it is bound. */
static bool admits_user(const Server *server, unsigned long uid)
{
    return !server->is_private || uid == geteuid() || uid == 0;
}

static bool read_identity(const char *identity, Peer *peer)
{
    if (!identity || !identity[0])
        return false;
    peer->kind = identity[0] == 'u' ? PEER_USER : identity[0] == 'k' ? PEER_KEY : PEER_LOOPBACK;
    peer->uid = peer->kind == PEER_USER ? (uid_t)strtoul(identity + 1, NULL, 10) : (uid_t)-1;
    snprintf(peer->key, sizeof peer->key, "%s", peer->kind == PEER_KEY ? identity + 1 : "");
    snprintf(peer->identity, sizeof peer->identity, "%s", identity);
    return true;
}

/* The identity is a letter for the PeerKind, and then the uid or the key. It is empty for a refusal. */
static void identify(Server *server, Message *request, char identity[IDENTITY_SIZE])
{
    char domain[16], address[128];
    size_t size = 0;
    const uint8_t *key = message_frame(request, ZAP_KEY, &size);

    frame_text(request, ZAP_DOMAIN, domain, sizeof domain);
    frame_text(request, ZAP_ADDRESS, address, sizeof address);

    const char *uid = strchr(address, ':'); /* on ipc the address is HOST:UID:GID:PID */
    if (!strcmp(domain, "ipc") && uid && uid[1] >= '0' && uid[1] <= '9'
        && admits_user(server, strtoul(uid + 1, NULL, 10)))
        snprintf(identity, IDENTITY_SIZE, "u%lu", strtoul(uid + 1, NULL, 10));
    else if (!strcmp(domain, "loopback"))
        identity[0] = 'l';
    else if (key && size == 32 && zmq_z85_encode(identity + 1, key, size))
        identity[0] = 'k';

    Peer peer = {0};
    if (!read_identity(identity, &peer) || !server->admits(server->user_data, &peer))
        identity[0] = '\0';
}

static void answer_handshake(Server *server)
{
    char id[16] = "1", identity[IDENTITY_SIZE] = {0};
    Message *request = message_receive(server->zap, ZMQ_DONTWAIT);

    if (request) {
        frame_text(request, ZAP_ID, id, sizeof id);
        identify(server, request, identity);
        message_free(request);
    }

    const char *const reply[] = {"1.0", id, identity[0] ? "200" : "400", "", identity, ""};
    for (size_t i = 0; i < COUNT_OF(reply); i++)
        zmq_send(server->zap, reply[i], strlen(reply[i]), i + 1 < COUNT_OF(reply) ? ZMQ_SNDMORE : 0);
}

unsigned server_wait(Server *server, const int *files, size_t count, double seconds)
{
    zmq_pollitem_t items[3 + SERVER_WATCHED_FILES] = {{.socket = server->router, .events = ZMQ_POLLIN},
                                                      {.socket = server->zap, .events = ZMQ_POLLIN},
                                                      {.fd = server->bell, .events = ZMQ_POLLIN}};
    unsigned ready = 0;

    if (server->is_first)
        intake_note_pass();
    for (size_t i = 0; i < count; i++)
        items[3 + i] = (zmq_pollitem_t){.fd = files[i], .events = ZMQ_POLLIN};
    if (zmq_poll(items, (int)(3 + count), seconds > 0 ? (long)ceil(1e3 * seconds) : 0) <= 0)
        return 0;
    if (items[1].revents)
        answer_handshake(server);
    if (items[2].revents)
        eventfd_read(server->bell, &(eventfd_t){0});
    for (size_t i = 0; i < count; i++)
        ready |= items[3 + i].revents ? 1U << i : 0;
    return ready;
}

static bool read_peer(zmq_msg_t *route, const Message *message, Peer *peer)
{
    if (!read_identity(message_sender(message), peer) || zmq_msg_size(route) > sizeof peer->route)
        return false;
    snprintf(peer->address, sizeof peer->address, "%s", peer->kind == PEER_USER ? "" : message_address(message));
    peer->route_size = zmq_msg_size(route);
    memcpy(peer->route, zmq_msg_data(route), peer->route_size);
    return true;
}

Message *server_receive(Server *server, Peer *peer)
{
    zmq_msg_t route;
    Message *message = NULL;

    zmq_msg_init(&route);
    if (zmq_msg_recv(&route, server->router, ZMQ_DONTWAIT) >= 0) {
        message = message_receive(server->router, ZMQ_DONTWAIT);
        peer->connection = message ? intake_deliver(message) : (Connection){0};
        if (message && !read_peer(&route, message, peer)) {
            message_free(message);
            message = NULL;
        }
    } else if (server->is_first) {
        intake_note_drained();
    }
    zmq_msg_close(&route);
    return message;
}

bool server_send(Server *server, const Peer *peer, Message *message)
{
    if (zmq_send(server->router, peer->route, peer->route_size, ZMQ_SNDMORE | ZMQ_DONTWAIT) < 0) {
        message_free(message);
        return false;
    }
    return message_send(message, server->router);
}
