/* Which clients have updated a part of a matrix and not yet solved with it. Such a client has a claim on those values:
 * if another replaces them first, its next solve would give the other's answer, and is refused. Everything is local. */
#ifndef DAEMON_OBJECTS_CLAIMS_H
#define DAEMON_OBJECTS_CLAIMS_H

#include "daemon/base/caller.h"

enum {
    NO_PART = -1
};

typedef enum {
    CLAIM_SETTLED, /* by a solve; it stays in the list, for the session's next update */
    CLAIM_OPEN,
    CLAIM_LOST,
} ClaimState;

/* A list. NULL is empty. */
typedef struct Claim {
    struct Claim *next;
    uint64_t session; /* zero if it is from an earlier run, and its client has not come back */
    uint64_t client;  /* the client's own number for its session, which outlasts a restart */
    int32_t part;
    ClaimState state;
    ClaimState saved_state; /* no solve settles this one, since a restart may make the client send that solve again */
    int32_t absences;       /* the runs that have begun since its client was last there */
} Claim;

Status claims_add(Claim **claims, Claim claim, Error *err);
/* Gives the caller the claims that it had in an earlier run. It comes before any of the calls below. */
void claims_return(Claim *claims, const Caller *caller);

/* Before an update, so that recording it cannot fail. */
Status claims_reserve(Claim **claims, const Caller *caller, int32_t part, Error *err);
/* After it. An update that only adds to the values replaces nobody's. */
void claims_record(Claim *claims, uint64_t session, int32_t part, bool replaces);
/* All of the matrix's values have been replaced by `session`. */
void claims_override(Claim *claims, uint64_t session);

/* Both are for a solve, and leave out the part that it brings `own_values` for, which may be NO_PART. The first gives a
 * part whose values the session has lost, or NO_PART. The second ends the session's claims. */
int32_t claims_lost_part(const Claim *claims, uint64_t session, int32_t own_values);
void claims_settle(Claim *claims, uint64_t session, int32_t own_values);

/* Hands a replaced matrix's claims to its successor. */
void claims_move(Claim **from, Claim **to);
void claims_end_session(Claim **claims, uint64_t session);
void claims_free(Claim *claims);

#endif
