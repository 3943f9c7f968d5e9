/* The emulator's calls for virtual memory, for the daemon and for its clients. An allocation is a memory file, and its
 * handle that file's descriptor. As on a GPU, a mapping cannot be touched until it is given access. */
#include <cstdint>
#include <cstring>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <hip/hip_runtime_api.h>

namespace
{

constexpr int RESERVED = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

hipError_t checked(bool is_well)
{
    return is_well ? hipSuccess : hipErrorInvalidValue;
}

int file_of(const void *handle)
{
    return (int)(intptr_t)handle;
}

hipError_t adopt(int file, hipMemGenericAllocationHandle_t *handle)
{
    *handle = (hipMemGenericAllocationHandle_t)(intptr_t)file;
    return checked(file >= 0);
}

} // namespace

extern "C" {
#pragma GCC visibility push(default)

hipError_t hipGetDevice(int *number)
{
    *number = 0;
    return hipSuccess;
}

hipError_t hipMemCreate(hipMemGenericAllocationHandle_t *handle, size_t bytes, const hipMemAllocationProp *properties,
                        unsigned long long)
{
    int file = properties->requestedHandleType ? memfd_create("emulated-device", MFD_CLOEXEC) : -1;

    return adopt(ftruncate(file, (off_t)bytes) ? -1 : file, handle);
}

hipError_t hipMemExportToShareableHandle(void *file, hipMemGenericAllocationHandle_t handle, hipMemAllocationHandleType,
                                         unsigned long long)
{
    return checked((*(int *)file = dup(file_of(handle))) >= 0);
}

hipError_t hipMemRelease(hipMemGenericAllocationHandle_t handle)
{
    return checked(close(file_of(handle)) == 0);
}

hipError_t hipMemAddressReserve(void **address, size_t bytes, size_t, void *, unsigned long long)
{
    return checked((*address = mmap(nullptr, bytes, PROT_NONE, RESERVED, -1, 0)) != MAP_FAILED);
}

hipError_t hipMemAddressFree(void *address, size_t bytes)
{
    return checked(munmap(address, bytes) == 0);
}

/* An allocation is mapped whole or not at all. */
hipError_t hipMemMap(void *address, size_t bytes, size_t offset, hipMemGenericAllocationHandle_t handle,
                     unsigned long long)
{
    struct stat file;

    return checked(!offset && !fstat(file_of(handle), &file) && (size_t)file.st_size == bytes
                   && mmap(address, bytes, PROT_NONE, MAP_SHARED | MAP_FIXED, file_of(handle), 0) != MAP_FAILED);
}

hipError_t hipMemUnmap(void *address, size_t bytes)
{
    return checked(mmap(address, bytes, PROT_NONE, RESERVED | MAP_FIXED, -1, 0) != MAP_FAILED);
}

hipError_t hipMemSetAccess(void *address, size_t bytes, const hipMemAccessDesc *access, size_t count)
{
    return checked(count == 1 && access->location.type == hipMemLocationTypeDevice
                   && access->flags == hipMemAccessFlagsProtReadWrite
                   && !mprotect(address, bytes, PROT_READ | PROT_WRITE));
}

/* The rest is for clients, which see one GPU, under ROCm 7.1. */

hipError_t hipMemImportFromShareableHandle(hipMemGenericAllocationHandle_t *handle, void *file,
                                           hipMemAllocationHandleType type)
{
    return adopt(type == hipMemHandleTypePosixFileDescriptor ? dup(file_of(file)) : -1, handle);
}

hipError_t hipDeviceGetByPCIBusId(int *number, const char *address)
{
    *number = 0;
    return checked(strcmp(address, "0000:00:00.0") == 0);
}

hipError_t hipRuntimeGetVersion(int *version)
{
    *version = 70100000;
    return hipSuccess;
}

hipError_t hipSetDevice(int number)
{
    return checked(number >= 0);
}

hipError_t hipDeviceSynchronize()
{
    return hipSuccess;
}

#pragma GCC visibility pop
}
