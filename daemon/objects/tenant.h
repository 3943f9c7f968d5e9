/* Tenants: who owns objects and jobs, and pays for their memory. */
#ifndef DAEMON_OBJECTS_TENANT_H
#define DAEMON_OBJECTS_TENANT_H

#include "daemon/base/caller.h"
#include "daemon/base/config.h"
#include "daemon/base/place.h"
#include "kernels/device.h"

enum {
    REMEMBERED_CLIENTS = 32
};

/* Where the matrix is that a client made or used last. */
typedef struct {
    uint64_t session;
    Place place;
} LastUse;

typedef struct {
    char name[TENANT_SIZE], quota_name[TENANT_SIZE + 16];
    Account account;
    int number; /* the same on every rank */
    /* On rank 0. */
    int64_t objects, buffers, unfinished_jobs, running_jobs, kept_jobs;
    Place last_place;                      /* of the matrix that any of its clients made or used last */
    LastUse last_uses[REMEMBERED_CLIENTS]; /* by the session's number */
} Tenant;

typedef struct Tenants {
    const Config *config;
    _Atomic int count; /* raised once the new tenant is whole */
    Tenant items[TENANT_LIMIT];
} Tenants;

/* Local. Finds or adds the tenant; NULL if there are too many. */
Tenant *tenant_named(Tenants *tenants, const char *name, Error *err);

/* Local. The tenant that has this number on rank 0. */
Tenant *tenant_at(Tenants *tenants, int number, const char *name);

/* For any thread of rank 0. NULL until the tenant has been added. */
Account *tenant_account(Tenants *tenants, const char *name);

#endif
