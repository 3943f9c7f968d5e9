/* An Envelope carries a client's request through rank 0, and its reply back. One thread at a time owns it. */
#ifndef DAEMON_CHANNEL_ENVELOPE_H
#define DAEMON_CHANNEL_ENVELOPE_H

#include "daemon/base/caller.h"
#include "daemon/base/place.h"
#include "rpc/server.h"

enum {
    DECODED_BYTES = 1 << 20,  /* the most that a header may unpack to */
    RESULT_BYTES = 32 << 20,  /* and the most that its results may take */
    MEMORY_WAIT_SECONDS = 60, /* for which a request waits for memory that other work holds */
    COMMAND_KINDS = 128,      /* above every field number of Command */
};

typedef enum {
    ENVELOPE_REQUEST,
    ENVELOPE_END_SESSION, /* has a caller and nothing else */
    ENVELOPE_REVOCATION,  /* the same, of a session that has lost its key */
} EnvelopeKind;

typedef enum {
    WAIT_NONE,
    WAIT_JOB,     /* until job `id` is done */
    WAIT_MOMENT,  /* for host work that the handler polls */
    WAIT_SAVE,    /* until the `writer`'s changes up to number `id` are on disk */
    WAIT_CENSUS,  /* until census number `id` is taken */
    WAIT_RESTORE, /* until the saved jobs are back */
} WaitKind;

typedef struct {
    WaitKind kind;
    uint64_t id;
    Place place; /* of the host work */
    uint64_t writer;
} Wait;

/* Whether other groups must free memory for a command or a job, which is tried once. */
typedef enum {
    ROOM_UNASKED,
    ROOM_WANTED,
    ROOM_WANTED_IN_QUOTA,
    ROOM_MADE,
} Room;

static inline bool room_is_wanted(Room room)
{
    return room == ROOM_WANTED || room == ROOM_WANTED_IN_QUOTA;
}

typedef struct Envelope {
    struct Envelope *next;
    EnvelopeKind kind;
    Caller caller;
    Peer peer;
    uint64_t round; /* sessions take turns: lower rounds are served first */
    double arrived;
    double until; /* when a wait is looked at again */
    Wait wait;
    struct Envelope *behind; /* in the scheduler's queue: the session's next one */
    bool away;               /* a group is running its command */
    bool has_begun;          /* it has several commands, and locks their objects */
    bool unbatched;          /* its batch has failed, so it runs alone */
    Room room;
    bool awaits_memory;     /* its command has failed for memory that other work is about to free */
    bool has_lacked_memory; /* it has waited for that */
    double retry_at;        /* it is then not tried before this time */
    uint64_t save_mark;     /* for saves_make_way() */
    bool changed;           /* something that is saved has changed, which the reply waits for */
    bool stopping;          /* once its change is saved, the daemon stops */

    Message *in, *out;
    Meter *window, *unanswered; /* the session's bytes and requests */
    Meter *queued;              /* the bytes of its tenant's requests */
    size_t bytes_in;
    Arena arena;
    const Sparsed__Request *request; /* NULL if it is malformed */
    size_t done;                     /* commands that have succeeded */
    bool failure_has_result;         /* the command that failed has a result too: the report of a solve */
    Sparsed__Result *results;
    Error err;                /* its status is the reply's */
    char subject[LABEL_SIZE]; /* the name that the log gives */
} Envelope;

/* Takes the message, even when it gives NULL for want of memory. */
Envelope *envelope_new(Message *message);
void envelope_destroy(Envelope *envelope);

/* Unpacks the header, and checks all that needs no state: the version, the limits, and every field's range. */
Status envelope_decode(Envelope *envelope);
/* Counts the envelope against its session until it is freed, and its reply until that is sent. */
Status envelope_admit(Envelope *envelope, Meter *window, Meter *unanswered, Meter *queued);
/* Whether `more` bytes fit `allowance` times its session's window, and its tenant's. */
Status envelope_check_windows(const Envelope *envelope, const Meter *window, size_t more, int allowance, Error *err);

/* Whether it should wait a moment, since its tenant's unread replies leave too little memory for another. */
bool envelope_awaits_readers(const Envelope *envelope, double now);
/* Appends a frame to the reply, within its limits and the session's window. */
Status envelope_add_frame(Envelope *envelope, size_t bytes, void **data, Error *err);

/* The id of the wait after which its command resumes, or zero. */
uint64_t envelope_resumed(const Envelope *envelope);

/* The command that runs next, or that failed; NULL if there is none. */
const Sparsed__Command *envelope_command(const Envelope *envelope);
/* For the log: the name of its command, or "batch". */
const char *envelope_name(const Envelope *envelope);
/* As the schema spells it; NULL for an unknown kind. */
const char *command_name(Sparsed__Command__KindCase kind);

/* The reply with its header, for the caller to send or free; NULL without memory. */
Message *envelope_reply(Envelope *envelope, uint64_t instance);

#endif
