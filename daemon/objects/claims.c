/* The claims of clients on the values that they have sent. */
#include "daemon/objects/claims.h"

#include "kernels/host_memory.h"

typedef enum {
    CLAIM_SETTLED, /* by a solve; it stays in the list, for the session's next update */
    CLAIM_OPEN,
    CLAIM_LOST,
} ClaimState;

struct Claim {
    Claim *next;
    uint64_t session;
    int32_t part;
    ClaimState state;
};

static bool has_claim(const Claim *claim, uint64_t session, int32_t part)
{
    while (claim && (claim->session != session || claim->part != part))
        claim = claim->next;
    return claim != NULL;
}

Status claims_reserve(Claim **claims, uint64_t session, int32_t part, Error *err)
{
    if (has_claim(*claims, session, part))
        return STATUS_OK;

    Claim *claim = host_alloc(1, sizeof *claim);
    if (!claim)
        return fail(err, STATUS_NO_MEMORY, "no memory to record the update");
    *claim = (Claim){.next = *claims, .session = session, .part = part, .state = CLAIM_SETTLED};
    *claims = claim;
    return STATUS_OK;
}

void claims_record(Claim *claims, uint64_t session, int32_t part, bool replaces)
{
    for (Claim *claim = claims; claim; claim = claim->next) {
        if (claim->part != part)
            continue;
        if (claim->session == session && (replaces || claim->state == CLAIM_SETTLED))
            claim->state = CLAIM_OPEN;
        else if (replaces && claim->state == CLAIM_OPEN)
            claim->state = CLAIM_LOST;
    }
}

void claims_override(Claim *claims, uint64_t session)
{
    for (Claim *claim = claims; claim; claim = claim->next)
        if (claim->state != CLAIM_SETTLED)
            claim->state = claim->session == session ? CLAIM_SETTLED : CLAIM_LOST;
}

/* The lowest, since the order of the list may differ between ranks after one of them ran out of memory. */
int32_t claims_lost_part(const Claim *claims, uint64_t session, int32_t own_values)
{
    int32_t lowest = NO_PART;

    for (const Claim *claim = claims; claim; claim = claim->next)
        if (claim->session == session && claim->state == CLAIM_LOST && claim->part != own_values
            && (lowest == NO_PART || claim->part < lowest))
            lowest = claim->part;
    return lowest;
}

void claims_settle(Claim *claims, uint64_t session, int32_t own_values)
{
    for (Claim *claim = claims; claim; claim = claim->next)
        if (claim->session == session && claim->part != own_values)
            claim->state = CLAIM_SETTLED;
}

void claims_move(Claim **from, Claim **to)
{
    while (*from) {
        Claim *claim = *from;

        *from = claim->next;
        if (claim->state == CLAIM_SETTLED) {
            host_free(claim);
        } else {
            claim->next = *to;
            *to = claim;
        }
    }
}

void claims_end_session(Claim **claims, uint64_t session)
{
    while (*claims) {
        Claim *claim = *claims;

        if (claim->session == session) {
            *claims = claim->next;
            host_free(claim);
        } else {
            claims = &claim->next;
        }
    }
}

void claims_free(Claim *claims)
{
    while (claims) {
        Claim *next = claims->next;

        host_free(claims);
        claims = next;
    }
}
