/* Summing the segments of Spans for one column of x. A graph's multiply is bound by its scattered reads of x, so each
 * multiprocessor runs one block, which keeps the leading hubs in shared memory. */
#include "kernels/gpu/typed/kernels.hpp"

namespace
{

constexpr int THREADS = 1024, TEAMS = THREADS / LANES, UNROLL = 4;

__global__ void pack_hubs(Spans spans, const Scalar *x)
{
    int place = blockIdx.x * BLOCK + threadIdx.x;

    await_previous_kernel();
    if (place < spans.hub_count)
        ((Scalar *)spans.hub_values)[place] = x[spans.hub[place]];
}

/* The sum of the segment that is not yet complete. While no lane has an end, each adds to its own `spread`. */
struct OpenSegment {
    Scalar *result;
    Scalar carried, spread;
    bool is_spread;

    /* Takes one consecutive entry from each lane of a team. */
    __device__ __forceinline__ void add(Scalar value, Scalar x, bool is_end, int lane)
    {
        unsigned ends = team_ballot(is_end, LANES), ends_before = ends & ((1u << lane) - 1);

        if (!ends) {
            spread = multiply_add(value, x, spread);
            is_spread = true;
            return;
        }
        if (is_spread)
            carried += sum_lanes(spread, LANES);

        Scalar sum = multiply_add(value, x, lane ? from_real(0) : carried);
        int first_lane = 32 - __clz(ends_before);

#pragma unroll
        for (int distance = 1; distance < LANES; distance *= 2) {
            Scalar earlier = shuffle_scalar(sum, (lane - distance) & (LANES - 1), LANES);

            if (lane - distance >= first_lane)
                sum += earlier;
        }
        if (is_end)
            result[__popc(ends_before)] = sum;
        *this = {result + __popc(ends), shuffle_scalar(is_end ? from_real(0) : sum, LANES - 1, LANES), {}, false};
    }
};

/* Entries past the last span's end read column 0, and join no segment. */
__device__ __forceinline__ void load_codes(int32_t (&code)[UNROLL], const Runs &runs, int first)
{
#pragma unroll
    for (int u = 0; u < UNROLL; u++)
        code[u] = first + u * LANES < runs.entries ? load_once(runs.spans.code + first + u * LANES) : 0;
}

__global__ __launch_bounds__(THREADS) void sum_spans(Runs runs, const Scalar *values, const Scalar *__restrict__ x,
                                                     int held_count)
{
    Scalar *held = dynamic_shared<Scalar>();
    const Scalar *__restrict__ hubs = (const Scalar *)runs.spans.hub_values;
    int lane = threadIdx.x % LANES;

    await_previous_kernel();
    for (int place = threadIdx.x; place < held_count; place += THREADS)
        held[place] = hubs[place];
    __syncthreads();
    for (int span = blockIdx.x * TEAMS + threadIdx.x / LANES; span < runs.spans.count; span += gridDim.x * TEAMS) {
        OpenSegment open = {(Scalar *)runs.segment_sums + runs.spans.first_segment[span], {}, {}, false};
        int32_t code[UNROLL];

        load_codes(code, runs, span * SPAN_ENTRIES + lane);
        for (int done = 0; done < SPAN_ENTRIES; done += UNROLL * LANES) {
            int first = span * SPAN_ENTRIES + done + lane;
            Scalar value[UNROLL], operand[UNROLL];
            bool is_end[UNROLL];

#pragma unroll
            for (int u = 0; u < UNROLL; u++) {
                int place = code[u] & CODE_PLACE;
                bool is_hub = code[u] & CODE_HUB;

                value[u] = load_scalar_once(values + min(first + u * LANES, runs.entries - 1));
                operand[u] = is_hub && place < held_count ? held[place] : (is_hub ? hubs : x)[place];
                is_end[u] = code[u] & CODE_END;
            }
            if (done + UNROLL * LANES < SPAN_ENTRIES)
                load_codes(code, runs, first + UNROLL * LANES);
#pragma unroll
            for (int u = 0; u < UNROLL; u++)
                open.add(value[u], operand[u], is_end[u], lane);
        }
    }
}

} // namespace

void TYPED_NAME(gpu_sum_spans)(Device *device, const Runs &runs, const void *values, const void *x)
{
    const Gpu *gpu = gpu_of(device);
    int held_count = std::min<int>(runs.spans.hub_count, gpu->spare_shared_bytes / sizeof(Scalar));

    GPU_CHECK(allow_shared_bytes(sum_spans, gpu->spare_shared_bytes));
    launch_chained(device, pack_hubs, blocks_for(runs.spans.hub_count, BLOCK), BLOCK, runs.spans, (const Scalar *)x);
    launch_with(device, sum_spans, {gpu->multiprocessors, THREADS, held_count * sizeof(Scalar), true}, runs,
                (const Scalar *)values, (const Scalar *)x, held_count);
}
