/* The only file that knows the vendor. The source is HIP; under nvcc, this maps the names in use onto CUDA and
 * cuSPARSE. It also gives one spelling to the few things that the two spell differently. */
#ifndef KERNELS_GPU_VENDOR_HPP
#define KERNELS_GPU_VENDOR_HPP

#include <cstdio>
#include <cstring>

#ifdef __NVCC__

#include <cuda.h>
#include <cuda_runtime.h>
#include <dlfcn.h>
#define DISABLE_CUSPARSE_DEPRECATED
#include <cusparse.h>

#define BACKEND_NAME "cuda"
#define GPU_TARGETS nullptr /* newer GPUs compile the PTX, so no list is whole */
#define MOST_FACTOR_ROWS INT32_MAX
#define GRID_CONSTANT __grid_constant__
#define RESIDENT_BLOCKS(threads, blocks) __launch_bounds__(threads, blocks)
#define EVENT_FLAGS cudaEventDisableTiming
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];

// clang-format off
#define hipDeviceProp_t cudaDeviceProp
#define hipError_t cudaError_t
#define hipEvent_t cudaEvent_t
#define hipStream_t cudaStream_t
#define hipDataType cudaDataType
#define hipSuccess cudaSuccess
#define hipErrorNotReady cudaErrorNotReady
#define hipErrorOutOfMemory cudaErrorMemoryAllocation
#define hipStreamNonBlocking cudaStreamNonBlocking
#define hipHostRegisterDefault cudaHostRegisterDefault
#define hipMemcpyDeviceToDevice cudaMemcpyDeviceToDevice
#define hipMemcpyDeviceToHost cudaMemcpyDeviceToHost
#define hipMemcpyHostToDevice cudaMemcpyHostToDevice
#define HIP_R_32F CUDA_R_32F
#define HIP_R_64F CUDA_R_64F
#define HIP_C_32F CUDA_C_32F
#define HIP_C_64F CUDA_C_64F
#define hipDeviceGetPCIBusId cudaDeviceGetPCIBusId
#define hipEventCreateWithFlags cudaEventCreateWithFlags
#define hipEventDestroy cudaEventDestroy
#define hipEventRecord cudaEventRecord
#define hipEventSynchronize cudaEventSynchronize
#define hipFree cudaFree
#define hipGetDevice cudaGetDevice
#define hipGetDeviceCount cudaGetDeviceCount
#define hipGetDeviceProperties cudaGetDeviceProperties
#define hipGetErrorString cudaGetErrorString
#define hipGetLastError cudaGetLastError
#define hipHostFree cudaFreeHost
#define hipHostMalloc cudaMallocHost
#define hipHostRegister cudaHostRegister
#define hipHostUnregister cudaHostUnregister
#define hipMalloc cudaMalloc
#define hipMemGetInfo cudaMemGetInfo
#define hipMemcpyAsync cudaMemcpyAsync
#define hipMemsetAsync cudaMemsetAsync
#define hipSetDevice cudaSetDevice
#define hipStreamCreateWithPriority cudaStreamCreateWithPriority
#define hipStreamDestroy cudaStreamDestroy
#define hipStreamQuery cudaStreamQuery
#define hipStreamSynchronize cudaStreamSynchronize

#define hipsparseDnVecDescr_t cusparseDnVecDescr_t
#define hipsparseHandle_t cusparseHandle_t
#define hipsparseSpMatDescr_t cusparseSpMatDescr_t
#define hipsparseStatus_t cusparseStatus_t
#define HIPSPARSE_INDEX_32I CUSPARSE_INDEX_32I
#define HIPSPARSE_INDEX_BASE_ZERO CUSPARSE_INDEX_BASE_ZERO
#define HIPSPARSE_OPERATION_NON_TRANSPOSE CUSPARSE_OPERATION_NON_TRANSPOSE
#define HIPSPARSE_SPMV_ALG_DEFAULT CUSPARSE_SPMV_ALG_DEFAULT
#define HIPSPARSE_STATUS_ALLOC_FAILED CUSPARSE_STATUS_ALLOC_FAILED
#define HIPSPARSE_STATUS_SUCCESS CUSPARSE_STATUS_SUCCESS
#define hipsparseCreate cusparseCreate
#define hipsparseCreateCsr cusparseCreateCsr
#define hipsparseCreateDnVec cusparseCreateDnVec
#define hipsparseDestroy cusparseDestroy
#define hipsparseDestroyDnVec cusparseDestroyDnVec
#define hipsparseDestroySpMat cusparseDestroySpMat
#define hipsparseSetStream cusparseSetStream
#define hipsparseSpMV cusparseSpMV
#define hipsparseSpMV_bufferSize cusparseSpMV_bufferSize
#define hipsparseSpMV_preprocess cusparseSpMV_preprocess
#define hipsparseSpMatSetValues cusparseSpMatSetValues

#define hipComplex cuComplex
#define hipDoubleComplex cuDoubleComplex
#define hipsparseDiagType_t cusparseDiagType_t
#define hipsparseFillMode_t cusparseFillMode_t
#define hipsparseMatDescr_t cusparseMatDescr_t
#define hipsparseSpSVDescr_t cusparseSpSVDescr_t
#define HIPSPARSE_DIAG_TYPE_NON_UNIT CUSPARSE_DIAG_TYPE_NON_UNIT
#define HIPSPARSE_DIAG_TYPE_UNIT CUSPARSE_DIAG_TYPE_UNIT
#define HIPSPARSE_FILL_MODE_LOWER CUSPARSE_FILL_MODE_LOWER
#define HIPSPARSE_FILL_MODE_UPPER CUSPARSE_FILL_MODE_UPPER
#define HIPSPARSE_SOLVE_POLICY_USE_LEVEL CUSPARSE_SOLVE_POLICY_USE_LEVEL
#define HIPSPARSE_SPMAT_DIAG_TYPE CUSPARSE_SPMAT_DIAG_TYPE
#define HIPSPARSE_SPMAT_FILL_MODE CUSPARSE_SPMAT_FILL_MODE
#define HIPSPARSE_SPSV_ALG_DEFAULT CUSPARSE_SPSV_ALG_DEFAULT
#define hipsparseCreateCsrilu02Info cusparseCreateCsrilu02Info
#define hipsparseCreateMatDescr cusparseCreateMatDescr
#define hipsparseDestroyCsrilu02Info cusparseDestroyCsrilu02Info
#define hipsparseDestroyMatDescr cusparseDestroyMatDescr
#define hipsparseSpMatSetAttribute cusparseSpMatSetAttribute
#define hipsparseSpSV_analysis cusparseSpSV_analysis
#define hipsparseSpSV_bufferSize cusparseSpSV_bufferSize
#define hipsparseSpSV_createDescr cusparseSpSV_createDescr
#define hipsparseSpSV_destroyDescr cusparseSpSV_destroyDescr
#define hipsparseSpSV_solve cusparseSpSV_solve
#define ILU_CALL(letter, stage) cusparse##letter##csrilu02##stage
#define ILU_MEASURE(letter) ILU_CALL(letter, _bufferSize)
using IluBytes = int;
// clang-format on

/* Only the driver maps memory. It is looked up, not linked, so that the module builds and loads without one. */
#define MAPPING(name) ((decltype(&cuMem##name))dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuMem" #name))
#define MAPPING_BY_FILE CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR
#define MAPPING_NO_MEMORY CUDA_ERROR_OUT_OF_MEMORY
#define MAPPING_READ_WRITE CU_MEM_ACCESS_FLAGS_PROT_READWRITE
using MappingAccess = CUmemAccessDesc;
using MappingAddress = CUdeviceptr;
using MappingHandle = CUmemGenericAllocationHandle;
using MappingLocation = CUmemLocation;
using MappingProperties = CUmemAllocationProp;
using MappingStatus = CUresult;

inline MappingProperties properties_to_export()
{
    MappingProperties properties = {};

    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties.requestedHandleTypes = MAPPING_BY_FILE;
    return properties;
}

/* Each 32 neighbouring threads must make a shuffle together. `width` is a power of two up to 32. */
template <class T> __device__ inline T shuffle(T value, int lane, int width)
{
    return __shfl_sync(~0u, value, lane, width);
}

template <class T> __device__ inline T shuffle_xor(T value, int bits, int width)
{
    return __shfl_xor_sync(~0u, value, bits, width);
}

__device__ inline bool wave_any(bool condition)
{
    return __any_sync(~0u, condition);
}

/* Orders the wavefront's memory accesses before it with those after it. */
__device__ inline void wave_sync()
{
    __syncwarp();
}

/* The same among `width` neighbouring lanes alone, whatever the rest of the wavefront is doing. */
__device__ inline unsigned team_mask(int width)
{
    return ~0u >> (32 - width) << (threadIdx.x % 32 & -width);
}

/* A mask that differs between the lanes is slow. So whole teams that are here together use one mask for them all. */
template <class Call> __device__ inline auto with_team_mask(int width, Call call)
{
    unsigned here = __activemask(), own = team_mask(width);

    if (__all_sync(here, (here & own) == own))
        return call(here);
    return call(own);
}

__device__ inline double team_shuffle_xor(double value, int bits, int width)
{
    return with_team_mask(width, [&](unsigned mask) { return __shfl_xor_sync(mask, value, bits, width); });
}

/* Bit i is the condition in the team's lane i. */
__device__ inline unsigned team_ballot(bool condition, int width)
{
    unsigned all = width == 32 ? __ballot_sync(~0u, condition)
                               : with_team_mask(width, [&](unsigned mask) { return __ballot_sync(mask, condition); });

    return (all & team_mask(width)) >> (threadIdx.x % 32 & -width);
}

/* For data that is read once, and should not push other data out of the caches. */
template <class T> __device__ inline T load_once(const T *address)
{
    return __ldcs(address);
}

__device__ inline void prefetch(const void *address)
{
    asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
}

#define HAS_MATRIX_CORES (__CUDA_ARCH__ >= 800)

/* A wavefront adds the product of a 16 x 4 and a 4 x 8 matrix to its sums. Lane 4 g + t gives entry t of rows g and
 * g + 8 on the left, and of column g on the right. It has columns 2 t and 2 t + 1 of the same rows of the sums. */
__device__ inline void multiply_fragments(double (&top)[2], double (&bottom)[2], double left_top, double left_bottom,
                                          double right)
{
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : "+d"(top[0]), "+d"(top[1]), "+d"(bottom[0]), "+d"(bottom[1])
        : "d"(left_top), "d"(left_bottom), "d"(right));
#elif __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%4}, {%6}, {%0,%1};\n\t"
        "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%2,%3}, {%5}, {%6}, {%2,%3};"
        : "+&d"(top[0]), "+&d"(top[1]), "+&d"(bottom[0]), "+&d"(bottom[1])
        : "d"(left_top), "d"(left_bottom), "d"(right));
#endif
}

/* A chained kernel may start while the one before it ends, so it calls this before it touches memory. */
__device__ inline void await_previous_kernel()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;" : : : "memory");
#endif
}

/* False for older GPUs, and for code that was compiled for them. */
template <class Kernel> bool can_chain(Kernel kernel)
{
    cudaFuncAttributes attributes;

    return cudaFuncGetAttributes(&attributes, kernel) == cudaSuccess && attributes.ptxVersion >= 90;
}

inline void name_architecture(char *name, size_t size, const hipDeviceProp_t &properties)
{
    snprintf(name, size, "sm_%d%d", properties.major, properties.minor);
}

inline bool means_no_code(hipError_t status)
{
    return status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction
           || status == cudaErrorUnsupportedPtxVersion;
}

/* Shared memory is carved out of the first cache, which needs the rest for its reads in flight. */
inline size_t spare_shared_bytes(const hipDeviceProp_t &properties)
{
    return properties.sharedMemPerBlockOptin / 10 * 7;
}

template <class Kernel> hipError_t allow_shared_bytes(Kernel kernel, size_t bytes)
{
    return cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, (int)bytes);
}

template <class... Parameters, class... Arguments>
void start_kernel(void (*kernel)(Parameters...), dim3 grid, int threads, size_t shared_bytes, hipStream_t stream,
                  bool chained, const Arguments &...arguments)
{
    cudaLaunchAttribute attribute = {cudaLaunchAttributeProgrammaticStreamSerialization};
    cudaLaunchConfig_t config = {grid, dim3(threads), shared_bytes, stream, &attribute, chained};

    attribute.val.programmaticStreamSerializationAllowed = 1;
    (void)cudaLaunchKernelEx(&config, kernel, arguments...);
}

#ifdef WITH_PRIMITIVES
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

inline hipError_t exclusive_scan(void *scratch, size_t &bytes, uint32_t *counts, int count, hipStream_t stream)
{
    return cub::DeviceScan::ExclusiveSum(scratch, bytes, counts, counts, count, stream);
}

/* Stable. Sorts the first array of each pair, and swaps a pair if the result is in its second. */
template <class Key>
hipError_t sort_pairs(void *scratch, size_t &bytes, Key *keys[2], int32_t *values[2], int count, int bits,
                      hipStream_t stream)
{
    cub::DoubleBuffer<Key> k(keys[0], keys[1]);
    cub::DoubleBuffer<int32_t> v(values[0], values[1]);
    hipError_t status = cub::DeviceRadixSort::SortPairs(scratch, bytes, k, v, count, 0, bits, stream);

    keys[0] = k.Current(), keys[1] = k.Alternate(), values[0] = v.Current(), values[1] = v.Alternate();
    return status;
}
#endif

#else

#include <hip/hip_runtime.h>
#include <hipsparse/hipsparse.h>

#define BACKEND_NAME "hip"
#define HAS_MATRIX_CORES 0
/* rocSPARSE counts 64 threads for each row of a factor in 32 bits, and ignores the launch that then fails. */
#define MOST_FACTOR_ROWS (1 << 25)
#define GRID_CONSTANT
/* HIP reads a second bound as wavefronts for each execution unit, not as blocks. */
#define RESIDENT_BLOCKS(threads, blocks) __launch_bounds__(threads)
/* By default an event orders memory only within the device, and the host and MPI read after ours. */
#define EVENT_FLAGS (hipEventDisableTiming | hipEventReleaseToSystem)

#define ILU_CALL(letter, stage) hipsparse##letter##csrilu02##stage
#define ILU_MEASURE(letter) ILU_CALL(letter, _bufferSizeExt)
using IluBytes = size_t;

#define MAPPING(name) hipMem##name
#define MAPPING_BY_FILE hipMemHandleTypePosixFileDescriptor
#define MAPPING_NO_MEMORY hipErrorOutOfMemory
#define MAPPING_READ_WRITE hipMemAccessFlagsProtReadWrite
using MappingAccess = hipMemAccessDesc;
using MappingAddress = void *;
using MappingHandle = hipMemGenericAllocationHandle_t;
using MappingLocation = hipMemLocation;
using MappingProperties = hipMemAllocationProp;
using MappingStatus = hipError_t;

inline MappingProperties properties_to_export()
{
    MappingProperties properties = {};

    properties.type = hipMemAllocationTypePinned;
    properties.location.type = hipMemLocationTypeDevice;
    properties.requestedHandleType = MAPPING_BY_FILE;
    return properties;
}

template <class T> __device__ inline T shuffle(T value, int lane, int width)
{
    return __shfl(value, lane, width);
}

template <class T> __device__ inline T shuffle_xor(T value, int bits, int width)
{
    return __shfl_xor(value, bits, width);
}

__device__ inline bool wave_any(bool condition)
{
    return __any(condition);
}

/* A wavefront runs in lockstep, so only the compiler and the caches need telling. */
__device__ inline void wave_sync()
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

__device__ inline double team_shuffle_xor(double value, int bits, int width)
{
    return __shfl_xor(value, bits, width);
}

__device__ inline unsigned team_ballot(bool condition, int width)
{
    return (unsigned)(__ballot(condition) >> (__lane_id() & -width)) & ~0u >> (32 - width);
}

template <class T> __device__ inline T load_once(const T *address)
{
    return *address;
}

__device__ inline void prefetch(const void *)
{
}

__device__ inline void await_previous_kernel()
{
}

template <class Kernel> bool can_chain(Kernel)
{
    return false;
}

inline void name_architecture(char *name, size_t size, const hipDeviceProp_t &properties)
{
    snprintf(name, size, "%.*s", (int)strcspn(properties.gcnArchName, ":"), properties.gcnArchName);
}

inline bool means_no_code(hipError_t status)
{
    return status == hipErrorNoBinaryForGpu || status == hipErrorInvalidDeviceFunction
           || status == hipErrorSharedObjectInitFailed;
}

inline size_t spare_shared_bytes(const hipDeviceProp_t &properties)
{
    return properties.sharedMemPerBlock;
}

template <class Kernel> hipError_t allow_shared_bytes(Kernel, size_t)
{
    return hipSuccess;
}

template <class... Parameters, class... Arguments>
void start_kernel(void (*kernel)(Parameters...), dim3 grid, int threads, size_t shared_bytes, hipStream_t stream, bool,
                  const Arguments &...arguments)
{
    hipLaunchKernelGGL(kernel, grid, dim3(threads), shared_bytes, stream, arguments...);
}

#ifdef WITH_PRIMITIVES
#include <rocprim/device/device_radix_sort.hpp>
#include <rocprim/device/device_scan.hpp>

inline hipError_t exclusive_scan(void *scratch, size_t &bytes, uint32_t *counts, int count, hipStream_t stream)
{
    return rocprim::exclusive_scan(scratch, bytes, counts, counts, 0u, count, rocprim::plus<uint32_t>(), stream);
}

template <class Key>
hipError_t sort_pairs(void *scratch, size_t &bytes, Key *keys[2], int32_t *values[2], int count, int bits,
                      hipStream_t stream)
{
    rocprim::double_buffer<Key> k(keys[0], keys[1]);
    rocprim::double_buffer<int32_t> v(values[0], values[1]);
    hipError_t status = rocprim::radix_sort_pairs(scratch, bytes, k, v, count, 0, bits, stream);

    keys[0] = k.current(), keys[1] = k.alternate(), values[0] = v.current(), values[1] = v.alternate();
    return status;
}
#endif

#endif

/* The shared memory whose size the launch gave. */
template <class T> __device__ inline T *dynamic_shared()
{
    HIP_DYNAMIC_SHARED(double2, dynamic_memory)

    return reinterpret_cast<T *>(dynamic_memory);
}

#endif
