/* With LD_PRELOAD, a program sees another site:
 *
 *   SITE_ROOT     a folder whose files stand for those of the GPU drivers, the cgroups and the table of mounts
 *   SITE_DENIED   a file that the user may not open
 *   SITE_NODE     the host's name
 *   SITE_FLOCK    `alone` grants every lock, as if all others were held on other nodes; `absent` grants none
 *   SITE_MPI      what MPI says that it takes: cuda, hip or rocm, or with `cray` HIP's addresses, through Cray's query
 */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <mntent.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static bool is_set(const char *variable, const char *value)
{
    const char *set = getenv(variable);

    return set && strcmp(set, value) == 0;
}

static const char *redirect(const char *path, char room[PATH_MAX])
{
    static const char *const prefixes[] = {"/dev/kfd",       "/dev/nvidiactl",    "/dev/dxg",         "/sys/class/kfd",
                                           "/sys/fs/cgroup", "/proc/self/cgroup", "/proc/self/mounts"};
    const char *root = getenv("SITE_ROOT");

    for (size_t i = 0; root && i < sizeof prefixes / sizeof *prefixes; i++) {
        if (strncmp(path, prefixes[i], strlen(prefixes[i])) == 0) {
            snprintf(room, PATH_MAX, "%s%s", root, path);
            return room;
        }
    }
    return path;
}

FILE *fopen(const char *path, const char *mode)
{
    char room[PATH_MAX];

    return REAL(fopen)(redirect(path, room), mode);
}

FILE *setmntent(const char *path, const char *mode)
{
    char room[PATH_MAX];

    return REAL(setmntent)(redirect(path, room), mode);
}

int access(const char *path, int mode)
{
    char room[PATH_MAX];

    if (mode == F_OK || !is_set("SITE_DENIED", path))
        return REAL(access)(redirect(path, room), mode);
    errno = EACCES;
    return -1;
}

int gethostname(char *name, size_t size)
{
    const char *node = getenv("SITE_NODE");

    if (!node)
        return REAL(gethostname)(name, size);
    snprintf(name, size, "%s", node);
    return 0;
}

int flock(int file, int operation)
{
    if (!is_set("SITE_FLOCK", "absent"))
        return is_set("SITE_FLOCK", "alone") ? 0 : REAL(flock)(file, operation);
    errno = ENOSYS;
    return -1;
}

int MPIX_Query_cuda_support(void)
{
    return is_set("SITE_MPI", "cuda");
}

int MPIX_Query_hip_support(void)
{
    return is_set("SITE_MPI", "hip");
}

int MPIX_Query_rocm_support(void)
{
    return is_set("SITE_MPI", "rocm");
}

/* MPICH numbers CUDA 0, Level Zero 1 and HIP 2. */
int MPIX_GPU_query_support(int kind, int *supported)
{
    *supported = kind == 2 && is_set("SITE_MPI", "cray");
    return 0;
}
