/* A client's mapping of a buffer on the daemon's GPU. The GPU's driver is loaded on first use, and is not linked. */
#ifndef CLIENT_TRANSPORT_GPU_MAPPING_H
#define CLIENT_TRANSPORT_GPU_MAPPING_H

#include "proto/types.h"

/* All zeros is none. */
typedef struct {
    void *driver;
    bool is_cuda;
    int number;    /* of the GPU, in this process */
    void *context; /* CUDA's primary one, which its runtime uses too */
    void *memory;
    size_t bytes;
} GpuMapping;

/* Maps the whole allocation behind `file`, which stays the caller's. `backend` is cuda or hip. */
Status gpu_map(GpuMapping *mapping, const char *backend, const char *pci_address, int file, size_t bytes, Error *err);

/* Both wait until this process's streams on that GPU are idle. The first is false if one of them has failed. */
bool gpu_wait(const GpuMapping *mapping);
void gpu_unmap(GpuMapping *mapping);

#endif
