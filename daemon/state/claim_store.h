/* A matrix's claims in its entry, so that a restart gives no client another's answer. */
#ifndef DAEMON_STATE_CLAIM_STORE_H
#define DAEMON_STATE_CLAIM_STORE_H

#include "daemon/objects/claims.h"
#include "daemon/store/json.h"

/* NULL without memory. */
json_t *claims_export(const Claim *claims);
Status claims_import(const json_t *list, Claim **claims, Error *err);

#endif
