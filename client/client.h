/* The state behind a sparsed_client, and its connection. */
#ifndef CLIENT_CLIENT_H
#define CLIENT_CLIENT_H

#include "client/sparsed.h"
#include "rpc/buffer.h"
#include "rpc/link.h"

typedef struct Sink Sink;

/* Stores what the caller wants of one command's result. `reply` has the frames. */
typedef Status Take(sparsed_client *client, const Sink *sink, const Sparsed__Result *result, Message *reply);

struct Sink {
    Take *take; /* NULL if nothing is wanted */
    void *to;
    size_t *count;         /* for a listing */
    sparsed_output output; /* where the result's array goes, if the reply carries one */
};

/* A command that has been drafted or sent, and not answered. */
typedef struct {
    uint64_t request;
    size_t bytes; /* of its arrays, both ways */
    Sink sink;
} Pending;

/* The request that is being put together. */
typedef struct {
    Message *message;
    size_t header_size;
    unsigned char header[WIRE_HEADER_BYTES];
} Draft;

typedef struct SharedBuffer {
    struct SharedBuffer *next;
    uint64_t handle;
    char *memory;
    size_t bytes;
} SharedBuffer;

typedef struct Heartbeat Heartbeat;
typedef struct PrivateDaemon PrivateDaemon;

struct sparsed_client {
    Error err;
    Address address;
    Transport *transport; /* NULL until connected */
    Link *link;           /* NULL after a loss, until the next request */
    Heartbeat *heartbeat;
    PrivateDaemon *daemon;
    SharedBuffer *buffers;
    uint64_t instance, session, requests;
    double timeout;
    bool durable, batching;
    const Sparsed__Welcome *welcome;

    Meter *lent; /* counts the caller's memory that ZeroMQ may still read */
    Draft draft;
    size_t pending_count, pending_bytes;
    Pending pending[WIRE_COMMANDS];
    Arena reply;

    /* What the client owns on behalf of the caller, each until the next of its kind. */
    Arena greeting, report, listing, text;
};

#define client_fail(client, ...) ((sparsed_status)fail(&(client)->err, __VA_ARGS__))

/* What an option struct's size of zero stands for: up to the last field of the first release. */
#define END_OF(type, field) (offsetof(type, field) + sizeof(((type *)NULL)->field))
// clang-format off
#define FIRST_SIZE(options) _Generic((options), \
    sparsed_connect_options: END_OF(sparsed_connect_options, durable), \
    sparsed_start_options: offsetof(sparsed_start_options, connection) + sizeof(void *), \
    sparsed_storage: END_OF(sparsed_storage, partition), \
    sparsed_pattern: END_OF(sparsed_pattern, fingerprint), \
    sparsed_update_options: END_OF(sparsed_update_options, fingerprint), \
    sparsed_values: END_OF(sparsed_values, csr), \
    sparsed_result_options: END_OF(sparsed_result_options, reuse), \
    sparsed_solve_options: END_OF(sparsed_solve_options, key))
// clang-format on

typedef struct {
    void *fields;
    size_t size, first_size;
} OwnOptions;

#define OWN_OPTIONS(options) ((OwnOptions){&(options), sizeof(options), FIRST_SIZE(options)})

/* Copies options of the caller's version over the zeroed `ours`. Fields that this version lacks must be zero. */
Status options_read(sparsed_client *client, const void *theirs, OwnOptions ours);

/* Appends a command to the draft, whose message already has its frames. */
Status exchange_draft(sparsed_client *client, const Sparsed__Command *command, Sink sink, size_t bytes);
/* Sends the draft, and waits until at most half a window is unanswered. */
Status exchange_send(sparsed_client *client);
/* Drops an unsent draft and waits for all replies. `status` is how things stand, and the first failure is kept. */
Status exchange_settle(sparsed_client *client, Status status);
Status exchange_malformed(sparsed_client *client);
/* Sends a command that has no fields and needs no answer. */
Status exchange_signal(Link *link, Sparsed__Command__KindCase kind, uint64_t instance, uint64_t session, Error *err);

/* Renews the lease from a thread of its own whenever the client has been quiet for a while. Both accept NULL. */
Status heartbeat_start(sparsed_client *client);
void heartbeat_note_request(Heartbeat *heartbeat);
void heartbeat_stop(Heartbeat *heartbeat);

void client_disconnect(sparsed_client *client);
/* After a lost connection: if the private daemon has failed, its last words become the error. */
void private_daemon_explain(sparsed_client *client);
void private_daemon_stop(sparsed_client *client);

#endif
