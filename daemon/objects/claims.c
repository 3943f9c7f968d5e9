/* The claims of clients on the values that they have sent. */
#include "daemon/objects/claims.h"

#include "kernels/host_memory.h"

static bool has_claim(const Claim *claim, uint64_t session, int32_t part)
{
    while (claim && (claim->session != session || claim->part != part))
        claim = claim->next;
    return claim != NULL;
}

Status claims_add(Claim **claims, Claim claim, Error *err)
{
    Claim *added = host_alloc(1, sizeof *added);

    if (!added)
        return fail(err, STATUS_NO_MEMORY, "no memory to record the update");
    *added = claim;
    added->next = *claims;
    *claims = added;
    return STATUS_OK;
}

void claims_return(Claim *claims, const Caller *caller)
{
    for (Claim *claim = claims; claim; claim = claim->next) {
        if (!claim->session && claim->client == caller->credentials.session) {
            claim->session = caller->session;
            claim->absences = 0;
        }
    }
}

Status claims_reserve(Claim **claims, const Caller *caller, int32_t part, Error *err)
{
    Claim claim = {.session = caller->session, .client = caller->credentials.session, .part = part};

    return has_claim(*claims, caller->session, part) ? STATUS_OK : claims_add(claims, claim, err);
}

static void lose(Claim *claim)
{
    if (claim->state == CLAIM_OPEN)
        claim->state = CLAIM_LOST;
    if (claim->saved_state == CLAIM_OPEN)
        claim->saved_state = CLAIM_LOST;
}

void claims_record(Claim *claims, uint64_t session, int32_t part, bool replaces)
{
    for (Claim *claim = claims; claim; claim = claim->next) {
        if (claim->part != part)
            continue;
        if (claim->session == session && (replaces || claim->state == CLAIM_SETTLED))
            claim->state = claim->saved_state = CLAIM_OPEN;
        else if (replaces)
            lose(claim);
    }
}

void claims_override(Claim *claims, uint64_t session)
{
    for (Claim *claim = claims; claim; claim = claim->next) {
        if (claim->session == session)
            claim->state = claim->saved_state = CLAIM_SETTLED;
        else
            lose(claim);
    }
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
        if (claim->saved_state == CLAIM_SETTLED
            || (claim->state == CLAIM_SETTLED && has_claim(*to, claim->session, claim->part))) {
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
