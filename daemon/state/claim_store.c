/* Nothing tells the daemon of a client that ended while it was away, so claims that nobody comes back for lapse. */
#include "daemon/state/claim_store.h"

enum {
    MOST_ABSENCES = 32
};

json_t *claims_export(const Claim *claims)
{
    json_t *list = json_array();

    for (const Claim *claim = claims; claim; claim = claim->next)
        if (claim->saved_state != CLAIM_SETTLED)
            json_append(&list, json_pack("{sI si sb si}", "client", (json_int_t)claim->client, "part", claim->part,
                                         "lost", claim->saved_state == CLAIM_LOST, "absences", claim->absences));
    return list;
}

Status claims_import(const json_t *list, Claim **claims, Error *err)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *saved = json_array_get(list, i);
        ClaimState state = flag_at(saved, "lost") ? CLAIM_LOST : CLAIM_OPEN;
        int32_t absences = small_number_at(saved, "absences");

        if (absences < 0 || absences >= MOST_ABSENCES)
            continue;

        Claim claim = {.client = (uint64_t)json_integer_value(json_object_get(saved, "client")),
                       .part = small_number_at(saved, "part"),
                       .state = state,
                       .saved_state = state,
                       .absences = absences + 1};
        if (claims_add(claims, claim, err) != STATUS_OK)
            return err->status;
    }
    return STATUS_OK;
}
