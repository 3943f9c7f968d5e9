/* Tenants: who owns objects and jobs, and pays for their memory. */
#ifndef DAEMON_OBJECTS_TENANT_H
#define DAEMON_OBJECTS_TENANT_H

#include "daemon/base/caller.h"
#include "daemon/base/config.h"
#include "kernels/device.h"

typedef struct {
    char name[TENANT_SIZE], quota_name[TENANT_SIZE + 16];
    Account account;
    int64_t objects, buffers, unfinished_jobs, running_jobs, kept_jobs;
    uint64_t last_turn; /* the number of the last turn that one of its jobs had */
} Tenant;

typedef struct {
    const Config *config;
    int count;
    Tenant items[TENANT_LIMIT];
} Tenants;

/* Local. Finds or adds the tenant; NULL if there are too many. */
Tenant *tenant_named(Tenants *tenants, const char *name, Error *err);

/* Refuses what would not fit, with the size needed and the size free. */
Status account_check(const Account *account, const char *what, size_t bytes, Error *err);

#endif
