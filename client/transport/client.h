/* The state behind a sparsed_client: its connection, the requests under way, and the results that it owns. */
#ifndef CLIENT_TRANSPORT_CLIENT_H
#define CLIENT_TRANSPORT_CLIENT_H

#include "client/sparsed.h"
#include "client/transport/gpu_mapping.h"
#include "rpc/buffer.h"
#include "rpc/link.h"

typedef struct Sink Sink;

/* Stores what the caller wants of one command's result. `reply` has the frames. */
typedef Status Take(sparsed_client *client, const Sink *sink, const Sparsed__Result *result, Message *reply);

/* Where a command's result goes once its reply comes. */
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
    GpuMapping gpu; /* it has the memory too, if that is a GPU's */
    bool is_own;    /* it has no handle, as it was made on another node than rank 0's */
    int file;       /* of such a one, which goes to the ranks with each shipment */
} SharedBuffer;

typedef struct Heartbeat Heartbeat;
typedef struct PrivateDaemon PrivateDaemon;
typedef struct RankLink RankLink;

struct sparsed_client {
    Error err;
    Address address;
    Transport *transport; /* NULL until connected */
    Link *link;           /* NULL after a loss, until the next request */
    RankLink *rank_links;
    uint64_t unshippable; /* the instance of a daemon whose ranks could not be reached */
    Heartbeat *heartbeat;
    PrivateDaemon *daemon;
    SharedBuffer *buffers;
    uint64_t instance, session, requests;
    double timeout;
    bool durable, batching;
    const Sparsed__Welcome *welcome;

    Meter *lent; /* bytes of the caller's arrays that ZeroMQ may still read; no call returns before they are zero */
    Draft draft;
    size_t pending_count, pending_bytes;
    Pending pending[WIRE_COMMANDS];
    Arena reply;

    /* What the client owns on behalf of the caller, each until the next of its kind. */
    Arena greeting, report, listing, text;
};

#define client_fail(client, ...) ((sparsed_status)fail(&(client)->err, __VA_ARGS__))

#endif
