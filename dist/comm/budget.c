/* The memory that a rank may use when the user has given no limit. */
#include "dist/comm/budget.h"

#include <stdlib.h>
#include <string.h>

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

        size_t limit = number_in_file(path);

        least = limit < least ? limit : least;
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
        least = limit < least ? limit : least;
    }
    if (groups)
        fclose(groups);
    return least;
}

size_t default_budget(const Group *group)
{
    const Device *device = group->device;
    int sharers = (group->local_size + device->devices_on_node - 1) / device->devices_on_node;
    size_t cgroup = cgroup_limit();

    if (device_is_host(device))
        return (cgroup < device->memory_size ? cgroup : device->memory_size) / 10 * 8 / sharers;
    return device->memory_size / 10 * 9 / sharers;
}
