/* Shares out a node's memory, within its cgroup, and each GPU's among the ranks that use it. */
#include "dist/comm/budget.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "dist/comm/comm.h"
#include "dist/comm/mpi.h"

static size_t lesser(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t number_in_file(const char *path)
{
    char text[32] = "";
    FILE *file = fopen(path, "re");

    if (file && !fgets(text, sizeof text, file))
        text[0] = 0;
    if (file)
        fclose(file);

    size_t number = strtoull(text, NULL, 10);

    return number ? number : SIZE_MAX;
}

/* The tightest limit on the way from a cgroup up to the root. */
static size_t limit_above(char *cgroup, const char *mount, const char *name)
{
    size_t least = SIZE_MAX;

    for (char *end = cgroup + strcspn(cgroup, "\n"); end; end = strrchr(cgroup, '/')) {
        char path[1200];

        *end = 0;
        snprintf(path, sizeof path, "%s%s/%s", mount, cgroup, name);
        least = lesser(least, number_in_file(path));
    }
    return least;
}

static size_t cgroup_limit(void)
{
    FILE *groups = fopen("/proc/self/cgroup", "re");
    size_t least = SIZE_MAX;
    char line[1024];

    while (groups && fgets(line, sizeof line, groups)) {
        char *version1 = strstr(line, ":memory:");
        size_t limit = SIZE_MAX;

        if (strncmp(line, "0::", 3) == 0)
            limit = limit_above(line + 3, "/sys/fs/cgroup", "memory.max");
        else if (version1)
            limit = limit_above(version1 + 8, "/sys/fs/cgroup/memory", "memory.limit_in_bytes");
        least = lesser(least, limit);
    }
    if (groups)
        fclose(groups);
    return least;
}

/* A scheduler may show each rank a different GPU under the same number, so only identities tell who shares one. */
static size_t count_sharers(Group *group)
{
    const Device *device = group->device;
    int size = sizeof device->identity;
    char *identities = calloc((size_t)group->local_size, (size_t)size);
    size_t others = 0;
    MPI_Request request;

    if (!identities)
        group_abort(group, "there is no memory to start");
    MPI_Iallgather(device->identity, size, MPI_CHAR, identities, size, MPI_CHAR, group->comm->node, &request);
    comm_wait(group, 1, &request);
    for (int rank = 0; rank < group->local_size; rank++)
        others += rank != group->local_rank && strcmp(identities + rank * size, device->identity) == 0;
    free(identities);
    return others + 1;
}

/* Each share leaves a margin for what the pool does not see. */
void budgets_set(Group *group, size_t device_limit)
{
    Device *device = group->device;
    size_t physical = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    size_t host_share = lesser(physical, cgroup_limit()) / 10 * 8 / (size_t)group->local_size;
    size_t device_share = device->memory_size / 10 * 9 / count_sharers(group);

    if (device->shares_host_memory)
        device_share = lesser(device_share, host_share);

    /* The budgets are for users' objects, so they start after the job's own small buffers. */
    device->budget.limit = device->budget.used + (device_limit ? device_limit : device_share);
    device->host_budget.limit = device->host_budget.used + host_share;
}
