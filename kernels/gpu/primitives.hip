/* Scan and sort, from the vendor's library of primitives. */
#define WITH_PRIMITIVES
#include "kernels/gpu/runtime.hpp"

namespace
{

/* Also clears the place after the last count, which the scan reads. */
__global__ void total_counts(int32_t *counts, int64_t count, unsigned long long *total)
{
    unsigned long long sum = 0;

    for (int64_t i = blockIdx.x * (int64_t)BLOCK + threadIdx.x; i < count; i += (int64_t)gridDim.x * BLOCK)
        sum += counts[i];
    for (int bits = LANES / 2; bits; bits /= 2)
        sum += shuffle_xor(sum, bits, LANES);
    if (threadIdx.x % LANES == 0 && sum)
        atomicAdd(total, sum);
    if (blockIdx.x == 0 && threadIdx.x == 0)
        counts[count] = 0;
}

template <class Key> void sort_keys(Work *work, void **keys, int32_t **values, int count, int bits)
{
    hipStream_t stream = gpu_of(work->device)->stream;
    Key *key_pair[2] = {(Key *)*keys, (Key *)work_alloc(work, count, sizeof(Key))};
    int32_t *value_pair[2] = {*values, (int32_t *)work_alloc(work, count, sizeof(int32_t))};
    size_t bytes = 0;

    GPU_CHECK(sort_pairs(nullptr, bytes, key_pair, value_pair, count, bits, stream));

    void *scratch = work_alloc(work, (int64_t)bytes, 1);

    if (work_ok(work))
        GPU_CHECK(sort_pairs(scratch, bytes, key_pair, value_pair, count, bits, stream));
    *keys = key_pair[0];
    *values = value_pair[0];
    work_free(work, key_pair[1]);
    work_free(work, value_pair[1]);
    work_free(work, scratch);
}

} // namespace

int64_t gpu_scan(Work *work, int32_t *counts, int64_t count)
{
    hipStream_t stream = gpu_of(work->device)->stream;
    int places = work_narrow(work, count, "entries") + 1;
    size_t bytes = 0;

    GPU_CHECK(exclusive_scan(nullptr, bytes, (uint32_t *)counts, places, stream));

    int64_t *total = (int64_t *)work_zeros(work, 1, sizeof *total);
    void *scratch = work_alloc(work, (int64_t)bytes, 1);

    if (work_ok(work)) {
        launch(work->device, total_counts, blocks_for(count, 4 * BLOCK, 1024), counts, count,
               (unsigned long long *)total);
        GPU_CHECK(exclusive_scan(scratch, bytes, (uint32_t *)counts, places, stream));
    }

    int64_t result = work_read64(work, total, 0);

    work_free(work, total);
    work_free(work, scratch);
    return result;
}

void gpu_sort(Work *work, void **keys, size_t key_size, int32_t **values, int64_t count, int bits)
{
    (key_size == 4 ? sort_keys<uint32_t> : sort_keys<uint64_t>)(work, keys, values, (int)count, bits);
}
