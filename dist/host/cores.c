/* Counts the cores that this process may use. */
#include "dist/host/threads.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

/* The number at this place on the file's first line, or 0. */
static double number_in(const char *folder, const char *name, int place)
{
    char path[PATH_MAX + 64], line[64] = "", *next = line;
    double number = 0;

    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    if (fgets(line, sizeof line, file))
        for (int k = 0; k <= place; k++)
            number = strtod(next, &next);
    fclose(file);
    return number;
}

/* The tightest quota, in cores, of a control group and those above it. */
static double group_quota(bool unified, const char *group)
{
    char folder[PATH_MAX];
    double cores = INFINITY;

    snprintf(folder, sizeof folder, "/sys/fs/cgroup%s%s", unified ? "" : "/cpu", group);
    while (strlen(folder) >= strlen("/sys/fs/cgroup")) {
        double quota = number_in(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
        double period = unified ? number_in(folder, "cpu.max", 1) : number_in(folder, "cpu.cfs_period_us", 0);

        if (quota > 0 && period > 0)
            cores = fmin(cores, quota / period);
        *strrchr(folder, '/') = 0;
    }
    return cores;
}

int usable_cores(void)
{
    cpu_set_t allowed[8];
    double cores = sched_getaffinity(0, sizeof allowed, allowed) ? 1 : CPU_COUNT_S(sizeof allowed, allowed);
    char line[PATH_MAX / 2];
    FILE *groups = fopen("/proc/self/cgroup", "re");

    /* A line is ID:CONTROLLERS:GROUP, and the unified hierarchy names no controllers. */
    while (groups && fgets(line, sizeof line, groups)) {
        char *rest = line;

        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        for (const char *name; group && (name = strsep(&controllers, ","));)
            if (!*name || !strcmp(name, "cpu"))
                cores = fmin(cores, group_quota(!*name, group));
    }
    if (groups)
        fclose(groups);
    return (int)fmax(1, ceil(cores));
}
