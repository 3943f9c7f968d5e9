/* Which clients have updated a part of a matrix and not yet solved with it. Such a client has a claim on those values:
 * if another replaces them first, its next solve would give the other's answer, and is refused. Everything is local. */
#ifndef DAEMON_OBJECTS_CLAIMS_H
#define DAEMON_OBJECTS_CLAIMS_H

#include "proto/types.h"

enum {
    NO_PART = -1
};

/* A list. NULL is empty. */
typedef struct Claim Claim;

/* Before an update, so that recording it cannot fail. */
Status claims_reserve(Claim **claims, uint64_t session, int32_t part, Error *err);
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
