/* The state behind a sparsed_client: its connection, the requests under way, and the results that it owns. */
#ifndef CLIENT_TRANSPORT_CLIENT_H
#define CLIENT_TRANSPORT_CLIENT_H

#include "client/sparsed.h"
#include "client/transport/gpu_mapping.h"
#include "client/transport/names.h"
#include "rpc/buffer.h"
#include "rpc/link.h"

typedef struct Sink Sink;

/* Stores what the caller wants of one command's result. `reply` has the frames. */
typedef Status Take(sparsed_client *client, const Sink *sink, const Sparsed__Result *result, Message *reply);

/* Where a command's result goes once its reply comes. */
struct Sink {
    Take *take; /* NULL if nothing is wanted */
    void *to;
    const char *name;      /* that the command opens, gives or removes */
    uint64_t object;       /* that it names or destroys */
    size_t *count;         /* for a listing */
    sparsed_output output; /* where the result's array goes, if the reply carries one */
};

/* A command that has been drafted or sent, and not answered. */
typedef struct {
    uint64_t request;
    size_t bytes; /* of its arrays, both ways */
    Sink sink;
    bool is_repeatable;
} Pending;

/* What is known of the requests that were under way when the daemon went away. The worst case counts. */
typedef enum {
    LOSS_NONE,
    LOSS_REFUSED,    /* a stopping daemon or a later one has turned them away */
    LOSS_REPEATABLE, /* they may have run */
    LOSS_UNREPEATABLE,
} Loss;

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
typedef struct Origin Origin;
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
    bool durable, scratch, batching;
    const Sparsed__Welcome *welcome;

    /* For going on after a restart. */
    Origin *origin;
    KnownName *names;
    uint64_t restarts;
    Loss loss;
    bool rides;
    bool is_aside; /* the present call only tidies up, and waits for no restart */
    bool upload_adds;

    Meter *lent; /* bytes of the caller's arrays that ZeroMQ may still read; no call returns before they are zero */
    Draft draft;
    size_t pending_count, pending_bytes;
    Pending pending[WIRE_COMMANDS];
    Arena reply;

    /* What the client owns on behalf of the caller, each until the next of its kind. */
    Arena greeting, report, listing, description, text;
    char share_warning[ERROR_MESSAGE_SIZE];
};

#define client_fail(client, ...) ((sparsed_status)fail(&(client)->err, __VA_ARGS__))

#endif
