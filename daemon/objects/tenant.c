/* The table of tenants. */
#include "daemon/objects/tenant.h"

#include <string.h>

Tenant *tenant_at(Tenants *tenants, int number, const char *name)
{
    Tenant *tenant = &tenants->items[number];

    if (tenant->name[0])
        return tenant;
    tenant->number = number;
    snprintf(tenant->name, sizeof tenant->name, "%s", name);
    snprintf(tenant->quota_name, sizeof tenant->quota_name, "the quota of %s", name);
    tenant->account = (Account){.name = tenant->quota_name, .limit = config_quota(tenants->config, name)};
    tenants->count = number < tenants->count ? tenants->count : number + 1;
    return tenant;
}

static Tenant *find(Tenants *tenants, const char *name)
{
    for (int i = 0, count = tenants->count; i < count; i++)
        if (!strcmp(tenants->items[i].name, name))
            return &tenants->items[i];
    return NULL;
}

Account *tenant_account(Tenants *tenants, const char *name)
{
    Tenant *tenant = find(tenants, name);

    return tenant ? &tenant->account : NULL;
}

Tenant *tenant_named(Tenants *tenants, const char *name, Error *err)
{
    Tenant *tenant = find(tenants, name);

    if (tenant)
        return tenant;
    if (tenants->count < TENANT_LIMIT)
        return tenant_at(tenants, tenants->count, name);
    error_set(err, STATUS_LIMIT, "the daemon already has %d tenants, which is the limit", TENANT_LIMIT);
    return NULL;
}
