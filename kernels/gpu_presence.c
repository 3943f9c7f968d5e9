/* Finds GPUs through their drivers' files. */
#include "kernels/gpu_presence.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *next_word(const char *list)
{
    list += strcspn(list, " ");
    return list + strspn(list, " ");
}

bool architectures_meet(const char *first, const char *second)
{
    for (; *first; first = next_word(first)) {
        size_t length = strcspn(first, " :");

        for (const char *other = second; *other; other = next_word(other))
            if (strcspn(other, " :") == length && strncmp(first, other, length) == 0)
                return true;
    }
    return false;
}

/* The driver writes gfx90a as 90010, and 0 for a CPU. */
static long target_version(FILE *properties)
{
    static const char key[] = "gfx_target_version ";
    char line[128];

    while (fgets(line, sizeof line, properties))
        if (strncmp(line, key, strlen(key)) == 0)
            return strtol(line + strlen(key), NULL, 10);
    return 0;
}

static void list_amd_architectures(char *list, size_t size)
{
    for (int node = 0;; node++) {
        char path[96], name[48];

        snprintf(path, sizeof path, "/sys/class/kfd/kfd/topology/nodes/%d/properties", node);

        FILE *properties = fopen(path, "re");

        if (!properties)
            return;

        long version = target_version(properties);
        size_t used = strlen(list);

        fclose(properties);
        snprintf(name, sizeof name, "gfx%ld%lx%lx", version / 10000, version / 100 % 100, version % 100);
        if (version > 0 && !architectures_meet(name, list))
            snprintf(list + used, size - used, "%s%s", used ? " " : "", name);
    }
}

GpuPresence gpu_presence(const char *backend)
{
    bool is_amd = strcmp(backend, "hip") == 0;
    int cause = access(is_amd ? "/dev/kfd" : "/dev/nvidiactl", R_OK | W_OK) ? errno : 0;
    GpuPresence presence = {.has_driver = cause != ENOENT, .is_denied = cause == EACCES || cause == EPERM};

    if (is_amd)
        list_amd_architectures(presence.architectures, sizeof presence.architectures);
    return presence;
}
