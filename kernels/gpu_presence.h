/* What the kernel's drivers say about this machine's GPUs. It needs no GPU library, so it works where those do not. */
#ifndef KERNELS_GPU_PRESENCE_H
#define KERNELS_GPU_PRESENCE_H

#include "proto/types.h"

typedef struct {
    bool has_driver;        /* its device file exists */
    bool is_denied;         /* and this user may not open it */
    char architectures[64]; /* "gfx942 gfx90a"; empty where the driver does not say */
} GpuPresence;

/* `backend` is hip or cuda. */
GpuPresence gpu_presence(const char *backend);

/* Whether two lists of architectures have one in common. Features, as in gfx90a:xnack-, are ignored. */
bool architectures_meet(const char *first, const char *second);

#endif
