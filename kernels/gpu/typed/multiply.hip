/* Multiplying by slices and by runs. K is the most columns that an instance takes. A row's terms are added in an order
 * that depends on its layout alone, so a column's bits are the same in every instance. */
#include "kernels/gpu/typed/kernels.hpp"

namespace
{

/* Loads that a thread has in flight, and blocks that should fit on one multiprocessor. */
template <int K> constexpr int UNROLL = K == 1 && sizeof(Scalar) == 8 ? 8 : K < 8 ? 4 : 2;
template <int K>
[[maybe_unused]] constexpr int RESIDENT = K == 1               ? (sizeof(Scalar) == 4 ? 8 : 5)
                                          : sizeof(Scalar) > 8 ? 2
                                          : K < 8              ? 3
                                                               : 4;

/* Slice headers are fetched this many slices early, so that a block does not begin by waiting for memory. */
constexpr int HEADER_LEAD = 1 << 14;

/* Adds the terms `first`, `first + step`, ... below `end`. locate(term) gives a column, or -1 for padding. */
template <int K, class Locate>
__device__ __forceinline__ void add_terms(Scalar (&sum)[K], const Multiply &m, const Scalar *values, int spacing,
                                          int first, int step, int end, Locate locate)
{
    const Scalar *__restrict__ x = (const Scalar *)m.x.data;

    for (; first < end; first += UNROLL<K> * step) {
        Scalar value[UNROLL<K>];
        int column[UNROLL<K>];

#pragma unroll
        for (int u = 0; u < UNROLL<K>; u++) {
            int term = first + u * step, located = locate(min(term, end - 1));

            value[u] = term < end ? load_scalar_once(values + (int64_t)term * spacing) : from_real(0);
            column[u] = term < end ? located : -1;
        }
#pragma unroll
        for (int u = 0; u < UNROLL<K>; u++) {
#pragma unroll
            for (int c = 0; c < K; c++) {
                bool used = column[u] >= 0 && (K == 1 || c < m.columns);

                sum[c] = multiply_add(value[u], used ? x[c * m.x.stride + column[u]] : from_real(0), sum[c]);
            }
        }
    }
}

/* What finish_row() reads is asked for before the row is summed. */
__device__ __forceinline__ void prefetch_operands(const Multiply &m, int row)
{
    if (m.z.data)
        prefetch(column_of(m.z, 0) + row);
    if (m.scale)
        prefetch((const Scalar *)m.scale + row);
    if (m.v.data)
        prefetch(column_of(m.v, 0) + row);
}

/* Applies the rest of the Multiply, and returns the row's term of the dot product. A named zero would be chosen by its
 * address, which puts it in scratch memory on AMD. */
__device__ __forceinline__ Wide finish_row(const Multiply &m, int row, int c, Scalar sum)
{
    Scalar *y = column_of(m.y, c) + row;
    bool whole = !m.accumulate;
    Scalar z = whole && m.z.data ? column_of(m.z, c)[row] : from_real(0);
    Scalar scale = m.scale ? ((const Scalar *)m.scale)[row] : from_real(0);
    Scalar u = !whole ? *y : m.u.data ? column_of(m.u, c)[row] : from_real(0);
    Scalar v = whole && m.v.data ? column_of(m.v, c)[row] : from_real(0);
    Scalar dot = m.dot.data ? column_of(m.dot, c)[row] : from_real(0);
    Scalar t = multiply_add(from_number(m.beta), z, from_number(m.alpha) * sum);

    if (m.scale)
        t = scale * t;
    if (whole)
        t = multiply_add(from_real(m.v_factor), v, multiply_add(from_real(m.u_factor), u, t));
    *y = whole ? t : u + t;
    return inner(dot, t);
}

/* A block's share of the dot products. It lives in shared memory, which leaves the registers to the loads. */
template <int K> struct BlockDots {
    double totals[K * PARTS][BLOCK / LANES];

    __device__ void clear()
    {
        if (threadIdx.x % LANES == 0)
            for (int v = 0; v < K * PARTS; v++)
                totals[v][threadIdx.x / LANES] = 0;
    }

    /* Every thread calls this; `row` is -1 in those that have none. */
    __device__ __forceinline__ void finish_rows(const Multiply &m, int row, const Scalar (&sum)[K])
    {
#pragma unroll
        for (int c = 0; c < K; c++) {
            if (K > 1 && c >= m.columns)
                continue;

            Wide term = row >= 0 ? finish_row(m, row, c, sum[c]) : make_wide(0, 0);

            for (int part = 0; m.dot.data && part < PARTS; part++) {
                double total = combine_lanes<false>(part ? wide_imaginary(term) : wide_real(term));

                if (threadIdx.x % LANES == 0)
                    totals[c * PARTS + part][threadIdx.x / LANES] += total;
            }
        }
    }

    __device__ void store(int columns, double *partials)
    {
        __syncthreads();
        if ((int)threadIdx.x < columns * PARTS) {
            double total = 0;

            for (int wave = 0; wave < BLOCK / LANES; wave++)
                total += totals[threadIdx.x][wave];
            partials[threadIdx.x * DOT_CAPACITY + blockIdx.x] = total;
        }
    }
};

/* Each lane asks for one cache line beyond the `loaded` slots that come first. Slices with indices gain from it only
 * where a thread has few loads in flight. */
__device__ __forceinline__ void prefetch_slice(const Slices &s, Slice header, const Scalar *values, int loaded,
                                               int lane)
{
    int ahead = loaded * 32 + lane * (128 / sizeof(Scalar));

    if (ahead < header.width * 32)
        prefetch(values + ahead);
    if (lane && lane * 4 < header.width && header.kind != SLICE_WIDE)
        prefetch(s.slots + header.first_slot + lane * 4);
    if (header.kind != SLICE_SHARED && (lane + 2) * s.run * (header.kind == SLICE_NARROW ? 2 : 1) < header.width)
        prefetch(s.indices + ((int64_t)header.first_index + lane + 2) * 32);
}

template <int K>
__device__ __forceinline__ void sum_slice_row(Scalar (&sum)[K], const Slices &s, const Multiply &m,
                                              const Scalar *values, int i, int shift, int first, int step)
{
    int lanes = 1 << shift, lane = i & (lanes - 1);
    Slice header = s.slices[i >> shift];
    const Slot *__restrict__ slots = s.slots + header.first_slot;

    values += (int64_t)header.first_slot << shift;
    if (step == 1 && shift == 5 && (header.kind == SLICE_SHARED || UNROLL<K> < 8))
        prefetch_slice(s, header, values, UNROLL<K>, lane);
    values += lane;
    if (header.kind == SLICE_SHARED) {
        add_terms(sum, m, values, lanes, first, step, header.width, [&](int term) {
            Slot slot = slots[term];

            return slot.mask >> lane & 1 ? slot.base + lane : -1;
        });
        return;
    }

    /* __umulhi(2 term, inverse) is term / run. */
    const int32_t *__restrict__ wide = s.indices + ((int64_t)header.first_index << shift);
    unsigned inverse = s.run == 1 ? 0x80000000u : (1u << 31) / s.run + 1;

    if (header.kind == SLICE_NARROW)
        add_terms(sum, m, values, lanes, first, step, s.length[i], [&](int term) {
            int index = __umulhi(2 * term, inverse);

            return slots[index].base + load_once((const uint16_t *)wide + (index << shift) + lane) + term
                   - index * s.run;
        });
    else
        add_terms(sum, m, values, lanes, first, step, s.length[i], [&](int term) {
            int index = __umulhi(2 * term, inverse);

            return load_once(wide + (index << shift) + lane) + term - index * s.run;
        });
}

/* Adds the sums of the threads that share a row into the first of them. They lie `tile_rows` apart. */
template <int K> __device__ void join_shared_rows(Scalar (&sum)[K], int tile_rows)
{
    __shared__ Scalar parts[BLOCK];

#pragma unroll
    for (int c = 0; c < K; c++) {
        __syncthreads();
        parts[threadIdx.x] = sum[c];
        __syncthreads();
        for (int t = threadIdx.x + tile_rows; (int)threadIdx.x < tile_rows && t < BLOCK; t += tile_rows)
            sum[c] += parts[t];
    }
}

/* PLAIN is the usual shape, with constant strides: 32 rows in a slice and one thread for each. Otherwise s.threads
 * threads share a row, and with 8 a block has one slice to itself. */
template <int K, bool PLAIN>
__global__ RESIDENT_BLOCKS(BLOCK, RESIDENT<K>) void multiply_slices(Slices s, const Scalar *values, Multiply m,
                                                                    double *partials)
{
    __shared__ BlockDots<K> dots;
    int threads = PLAIN ? 1 : s.threads, shift = PLAIN ? 5 : s.shift, tile_rows = BLOCK / threads,
        part = PLAIN ? 0 : threadIdx.x / tile_rows;

    await_previous_kernel();
    if (m.dot.data)
        dots.clear();
    for (int64_t tile = (int64_t)blockIdx.x * tile_rows; tile < s.rows; tile += (int64_t)gridDim.x * tile_rows) {
        int i = (int)tile + threadIdx.x - part * tile_rows, row = i >= s.rows || part ? -1 : s.row ? s.row[i] : i;
        Scalar sum[K] = {};

        if (threadIdx.x == 0 && (i >> shift) + HEADER_LEAD < s.count)
            prefetch(s.slices + (i >> shift) + HEADER_LEAD);
        if (K == 1 && row >= 0)
            prefetch_operands(m, row);
        if (i < s.rows)
            sum_slice_row(sum, s, m, values, i, shift, part, threads);
        if (threads > 1)
            join_shared_rows(sum, tile_rows);
        dots.finish_rows(m, row, sum);
    }
    if (m.dot.data)
        dots.store(m.columns, partials);
}

template <int K>
__device__ __forceinline__ void add_entries(Scalar (&sum)[K], const Runs &runs, const Multiply &m, const Scalar *values,
                                            int first, int step, int end)
{
    add_terms(sum, m, values, 1, first, step, end, [&](int entry) { return load_once(runs.column + entry); });
}

template <int K>
__global__ RESIDENT_BLOCKS(BLOCK, RESIDENT<K>) void sum_segments(Runs runs, const Scalar *values, Multiply m)
{
    int segment = blockIdx.x * (BLOCK / LANES) + threadIdx.x / LANES, lane = threadIdx.x % LANES;
    Scalar sum[K] = {};

    await_previous_kernel();
    if (segment < runs.segments)
        add_entries(sum, runs, m, values, runs.segment_begin[segment] + lane, LANES, runs.segment_end[segment]);
#pragma unroll
    for (int c = 0; c < K; c++) {
        Scalar total = sum_lanes(sum[c], LANES);

        if (lane == 0 && segment < runs.segments)
            ((Scalar *)runs.segment_sums)[(int64_t)c * runs.segments + segment] = total;
    }
}

template <int K>
__device__ __forceinline__ void sum_run(Scalar (&sum)[K], const Runs &runs, const Multiply &m, const Scalar *values,
                                        int i, int lane)
{
    int begin = runs.start[i], end = runs.start[i + 1];

    if (end - begin <= runs.longest) {
        add_entries(sum, runs, m, values, begin + lane, runs.threads, end);
        return;
    }
#pragma unroll 4
    for (int s = runs.first_segment[i] + lane, last = runs.first_segment[i + 1]; s < last; s += runs.threads)
#pragma unroll
        for (int c = 0; c < K; c++)
            sum[c] += ((const Scalar *)runs.segment_sums)[(int64_t)c * runs.segments + s];
}

template <int K>
__global__ RESIDENT_BLOCKS(BLOCK, RESIDENT<K>) void multiply_runs(Runs runs, const Scalar *values, Multiply m,
                                                                  double *partials)
{
    __shared__ BlockDots<K> dots;
    int shift = __ffs(runs.threads) - 1, tile_rows = BLOCK >> shift, lane = threadIdx.x & (runs.threads - 1);

    await_previous_kernel();
    if (m.dot.data)
        dots.clear();
    for (int64_t tile = (int64_t)blockIdx.x * tile_rows; tile < runs.rows; tile += (int64_t)gridDim.x * tile_rows) {
        int i = (int)tile + (threadIdx.x >> shift), row = i >= runs.rows || lane ? -1 : runs.row ? runs.row[i] : i;
        Scalar sum[K] = {};

        if (i < runs.rows && runs.start)
            sum_run(sum, runs, m, values, i, lane);
#pragma unroll
        for (int c = 0; c < K; c++)
            sum[c] = sum_lanes(sum[c], runs.threads);
        dots.finish_rows(m, row, sum);
    }
    if (m.dot.data)
        dots.store(m.columns, partials);
}

template <class Part> int blocks_of(const Part &part, const Multiply &m)
{
    return blocks_for(part.rows, BLOCK / part.threads, m.dot.data ? REDUCING_BLOCKS : 1 << 22);
}

/* Where a part's blocks leave their partial dot products: after those of the multiply's earlier launches. */
double *claim_partials(Device *device, const Multiply &m, int blocks)
{
    Dots *dots = gpu_dots(device);

    if (!m.dot.data)
        return nullptr;
    if (dots->count + blocks > DOT_CAPACITY)
        device_fatal("a multiply", "dot products were collected and not delivered");
    dots->count += blocks;
    dots->parts = PARTS;
    return dots->partials + dots->count - blocks;
}

template <class Part>
void launch_part(Device *device, void (*kernel)(Part, const Scalar *, Multiply, double *), const Part &part,
                 const void *values, const Multiply &m)
{
    int blocks = blocks_of(part, m);

    launch_chained(device, kernel, blocks, BLOCK, part, (const Scalar *)values, m, claim_partials(device, m, blocks));
}

/* Spans take one column at a time, which has all of shared memory, and most of the caches, for its x. */
void launch_spans(Device *device, const Runs &runs, const void *values, const Multiply &m)
{
    int blocks = blocks_of(runs, m);
    double *partials = claim_partials(device, m, blocks);

    for (int c = 0; c < m.columns; c++) {
        Multiply one = multiply_columns(&m, SCALAR_TYPE, c);

        one.columns = 1;
        TYPED_NAME(gpu_sum_spans)(device, runs, values, one.x.data);
        launch_chained(device, multiply_runs<1>, blocks, BLOCK, runs, (const Scalar *)values, one,
                       partials ? partials + c * PARTS * DOT_CAPACITY : nullptr);
    }
}

template <int K> void launch_slices(Device *device, const Slices &slices, const void *values, const Multiply &m)
{
    bool plain = slices.lanes == 32 && slices.threads == 1;

    launch_part(device, plain ? multiply_slices<K, true> : multiply_slices<K, false>, slices, values, m);
}

template <int K> void launch_runs(Device *device, const Runs &runs, const void *values, const Multiply &m)
{
    if (runs.segments)
        launch_chained(device, sum_segments<K>, blocks_for(runs.segments, BLOCK / LANES), BLOCK, runs,
                       (const Scalar *)values, m);
    launch_part(device, multiply_runs<K>, runs, values, m);
}

} // namespace

void TYPED_NAME(gpu_multiply_slices)(Device *device, const Slices *slices, const void *values, const Multiply *m)
{
    (m->columns == 1   ? launch_slices<1>
     : m->columns <= 4 ? launch_slices<4>
                       : launch_slices<8>)(device, *slices, values, *m);
}

void TYPED_NAME(gpu_multiply_runs)(Device *device, const Runs *runs, const void *values, const Multiply *m)
{
    (runs->spans.count ? launch_spans
     : m->columns == 1 ? launch_runs<1>
     : m->columns <= 4 ? launch_runs<4>
                       : launch_runs<8>)(device, *runs, values, *m);
}
