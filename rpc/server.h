/* The daemon's socket, and who is on the other end of it. One thread at a time may use it. */
#ifndef RPC_SERVER_H
#define RPC_SERVER_H

#include "rpc/hosts.h"
#include "rpc/intake.h"

enum {
    SERVER_ENDPOINTS = 8,
    SERVER_WATCHED_FILES = 4,
    IDENTITY_SIZE = 1 + KEY_SIZE,
};

typedef struct Server Server;

typedef enum {
    PEER_USER,     /* on ipc */
    PEER_KEY,      /* on TCP with CURVE */
    PEER_LOOPBACK, /* on TCP without keys */
} PeerKind;

typedef struct {
    PeerKind kind;
    uid_t uid;
    char key[KEY_SIZE];
    char identity[IDENTITY_SIZE]; /* those three as one text */
    char address[HOST_SIZE];      /* empty on ipc */
    Connection connection;
    size_t route_size;
    unsigned char route[255];
} Peer;

typedef bool PeerCheck(void *user_data, const Peer *peer);

/* `admits` is asked about each handshake, with a peer that has only its identity. */
Status server_open(PeerCheck *admits, void *user_data, Server **out, Error *err);
/* Removes the sockets' files, for the next daemon to take. Connections stay. */
void server_withdraw(Server *server);
/* Withdraws, and lets replies drain for a moment. Accepts NULL. */
void server_close(Server *server);

/* Before listening. A TCP connection ends once its other host has not answered for about this long. */
void server_set_patience(Server *server, double seconds);

/* An ipc socket gets `mode`. A TCP endpoint takes `secret_key`, or else must be a loopback address. `bound` receives
 * the endpoint with its real port. */
Status server_listen(Server *server, const char *endpoint, const char *secret_key, mode_t mode,
                     char bound[ENDPOINT_SIZE], Error *err);

/* Answers handshakes and waits for a request or for one of `files`. Bit i of the result says that file i is ready. */
unsigned server_wait(Server *server, const int *files, size_t count, double seconds);
/* NULL if no request is waiting. */
Message *server_receive(Server *server, Peer *peer);
/* Frees the message. False if the peer is gone, or has left a thousand replies unread. */
bool server_send(Server *server, const Peer *peer, Message *message);

#endif
