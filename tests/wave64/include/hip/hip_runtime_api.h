/* The part of HIP's host interface that kernels/gpu uses. */
#ifndef TESTS_WAVE64_HIP_RUNTIME_API_H
#define TESTS_WAVE64_HIP_RUNTIME_API_H

#include <stddef.h>

enum hipError_t {
    hipSuccess,
    hipErrorOutOfMemory,
    hipErrorInvalidConfiguration,
    hipErrorNoDevice,
    hipErrorInvalidDeviceFunction,
    hipErrorNoBinaryForGpu,
    hipErrorSharedObjectInitFailed,
    hipErrorInvalidValue,
    hipErrorNotReady
};

enum hipMemcpyKind {
    hipMemcpyHostToDevice,
    hipMemcpyDeviceToHost,
    hipMemcpyDeviceToDevice
};

enum hipDataType {
    HIP_R_64F,
    HIP_R_32F,
    HIP_C_64F,
    HIP_C_32F
};

constexpr unsigned hipStreamNonBlocking = 1, hipEventDisableTiming = 2, hipEventReleaseToSystem = 4,
                   hipHostRegisterDefault = 0;

typedef struct EmulatedStream *hipStream_t;
typedef struct EmulatedEvent *hipEvent_t;

struct hipDeviceProp_t {
    char name[256], gcnArchName[256];
    int multiProcessorCount, integrated;
    int pciDomainID, pciBusID, pciDeviceID;
    size_t sharedMemPerBlock;
};

enum hipMemAllocationType {
    hipMemAllocationTypePinned = 1
};

enum hipMemAllocationHandleType {
    hipMemHandleTypePosixFileDescriptor = 1
};

enum hipMemLocationType {
    hipMemLocationTypeDevice = 1
};

enum hipMemAccessFlags {
    hipMemAccessFlagsProtReadWrite = 3
};

struct hipMemLocation {
    hipMemLocationType type;
    int id;
};

struct hipMemAllocationProp {
    hipMemAllocationType type;
    hipMemAllocationHandleType requestedHandleType;
    hipMemLocation location;
};

struct hipMemAccessDesc {
    hipMemLocation location;
    hipMemAccessFlags flags;
};

typedef struct EmulatedAllocation *hipMemGenericAllocationHandle_t;

/* These have C's names, since clients look them up too. */
extern "C" {
#pragma GCC visibility push(default)
hipError_t hipGetDevice(int *number);
hipError_t hipSetDevice(int number);
hipError_t hipMemCreate(hipMemGenericAllocationHandle_t *handle, size_t bytes, const hipMemAllocationProp *properties,
                        unsigned long long flags);
hipError_t hipMemExportToShareableHandle(void *file, hipMemGenericAllocationHandle_t handle,
                                         hipMemAllocationHandleType type, unsigned long long flags);
hipError_t hipMemRelease(hipMemGenericAllocationHandle_t handle);
hipError_t hipMemAddressReserve(void **address, size_t bytes, size_t alignment, void *hint, unsigned long long flags);
hipError_t hipMemAddressFree(void *address, size_t bytes);
hipError_t hipMemMap(void *address, size_t bytes, size_t offset, hipMemGenericAllocationHandle_t handle,
                     unsigned long long flags);
hipError_t hipMemUnmap(void *address, size_t bytes);
hipError_t hipMemSetAccess(void *address, size_t bytes, const hipMemAccessDesc *access, size_t count);
#pragma GCC visibility pop
}

hipError_t hipGetDeviceCount(int *count);
hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int number);
hipError_t hipDeviceGetPCIBusId(char *text, int size, int number);
hipError_t hipGetLastError();
const char *hipGetErrorString(hipError_t status);

hipError_t hipMemGetInfo(size_t *free_bytes, size_t *total_bytes);
hipError_t hipMalloc(void **memory, size_t bytes);
hipError_t hipFree(void *memory);
hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes, hipMemcpyKind kind, hipStream_t stream);
hipError_t hipMemsetAsync(void *to, int byte, size_t bytes, hipStream_t stream);
#define hipHostMalloc hipMalloc
#define hipHostFree hipFree

/* Work is done when it is queued, and all memory is the host's, so these have nothing to do. */
#define NOTHING_TO_DO(name, ...) \
    inline hipError_t name(__VA_ARGS__) \
    { \
        return hipSuccess; \
    }

NOTHING_TO_DO(hipStreamCreateWithPriority, hipStream_t *, unsigned, int)
NOTHING_TO_DO(hipStreamQuery, hipStream_t)
NOTHING_TO_DO(hipStreamSynchronize, hipStream_t)
NOTHING_TO_DO(hipStreamDestroy, hipStream_t)
NOTHING_TO_DO(hipEventCreateWithFlags, hipEvent_t *, unsigned)
NOTHING_TO_DO(hipEventRecord, hipEvent_t, hipStream_t)
NOTHING_TO_DO(hipEventSynchronize, hipEvent_t)
NOTHING_TO_DO(hipEventDestroy, hipEvent_t)
NOTHING_TO_DO(hipHostRegister, void *, size_t, unsigned)
NOTHING_TO_DO(hipHostUnregister, void *)

#endif
