/* Which tenant a peer is: by its uid on ipc, and by the key list on TCP. */
#ifndef DAEMON_FRONT_IDENTITY_H
#define DAEMON_FRONT_IDENTITY_H

#include "daemon/base/caller.h"
#include "daemon/base/log.h"
#include "rpc/server.h"

typedef struct Identities Identities;

/* `path` is the key list, which need not exist yet; with NULL the list lives in memory. */
Status identities_open(const Config *config, const Log *log, const char *path, Identities **out, Error *err);
void identities_close(Identities *identities);

/* The key of the connection file, for the caller to make. It stands for the user who runs the daemon. */
KeyPair *identities_owner_keys(Identities *identities);

/* Reads the key list again if its file has changed. */
void identities_refresh(Identities *identities);

PeerCheck identities_admits;
bool identities_have_key(const Identities *identities, const char *key);
/* Fills the tenant and the administrator's flag. Fails for a key that has been revoked since its handshake. */
Status identities_resolve(Identities *identities, const Peer *peer, Caller *caller, Error *err);
/* Whether anyone could connect as this tenant: it has a key, or is a user of this machine. */
bool identities_know(Identities *identities, const char *tenant);
/* Whether the key list has a tenant other than the owner. */
bool identities_have_guests(Identities *identities);

Status identities_admit(Identities *identities, const char *key, const char *tenant, bool administrator, Error *err);
Status identities_revoke(Identities *identities, const char *key_or_tenant, Error *err);

#endif
