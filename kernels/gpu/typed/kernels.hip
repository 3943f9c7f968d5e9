/* The table of one scalar type, and its two summing kernels. Neither uses atomics, so both repeat bit for bit. */
#include "kernels/gpu/product.hpp"
#include "kernels/gpu/typed/kernels.hpp"

namespace
{

/* The entries of one row of B have different columns, so the lanes of a group never meet within a turn. */
__device__ __forceinline__ void sum_products(const Csr &a, const Csr &b, int begin, int end, int width,
                                             const int32_t *columns, Scalar *sums, int length)
{
    Scalar own = from_real(0);

    walk_products(
        a, b, begin, end, width, [&](int p) { own = ((const Scalar *)a.values)[p]; },
        [&](int holder, int first, int last) {
            Scalar factor = shuffle_scalar(own, holder, width);

            for (int q = first; q < last; q += width) {
                Scalar value = ((const Scalar *)b.values)[q];
                int column = b.column[q], place = 0;

                for (int left = length; left > 1; left -= left / 2)
                    place += columns[place + left / 2] <= column ? left / 2 : 0;
                sums[place] = multiply_add(factor, value, sums[place]);
            }
            wave_sync();
        },
        [] { return true; });
}

/* A row of up to `capacity` entries is summed in shared memory, and a longer one in place. A piece goes on from the
 * sums of those before it. */
__global__ __launch_bounds__(BLOCK) void multiply_rows(Csr a, Csr b, Csr c, int capacity, int width, Piece piece)
{
    Scalar *memory = dynamic_shared<Scalar>();
    int lane = threadIdx.x & (width - 1), group = threadIdx.x / width, groups = BLOCK / width;
    int64_t row = block_number() * groups + group;
    bool active = row < a.rows;
    int first = active ? c.start[row] : 0, length = active ? c.start[row + 1] - first : 0;
    int begin = active ? a.start[row] : 0, end = active ? a.start[row + 1] : 0;
    bool fits = length <= capacity;
    Scalar *sums = memory + group * capacity, *result = (Scalar *)c.values + first;
    int32_t *columns = (int32_t *)(memory + groups * capacity) + group * capacity;

    piece.narrow(&begin, &end);
    for (int j = lane; j < length; j += width) {
        if (fits) {
            columns[j] = c.column[first + j];
            sums[j] = piece.number ? result[j] : from_real(0);
        } else if (!piece.number) {
            result[j] = from_real(0);
        }
    }
    wave_sync();
    sum_products(a, b, begin, fits ? end : begin, width, columns, sums, length);
    sum_products(a, b, begin, fits ? begin : end, width, c.column + first, result, length);
    for (int j = lane; fits && j < length; j += width)
        result[j] = sums[j];
}

void product_values(Work *work, const Csr *a, const Csr *b, const Csr *c)
{
    constexpr int ENTRY_BYTES = sizeof(Scalar) + sizeof(int32_t), SHARED_BYTES = 24 << 10;
    int wanted = (int)std::min<int64_t>(2 * (int64_t)c->entries / c->rows + 8, SHARED_BYTES), width = product_width(b);

    while (width < LANES && BLOCK / width * wanted * ENTRY_BYTES > SHARED_BYTES)
        width *= 2;

    /* An odd capacity spreads the groups over the banks. */
    int groups = BLOCK / width, capacity = std::min(wanted, (47 << 10) / groups / ENTRY_BYTES) | 1;

    double products = products_per_row(a, b);
    int pieces = (int)std::ceil(products / HEAVY_ROW_PRODUCTS);
    int64_t most = pieces > 1 ? HEAVY_ROWS_PER_LAUNCH : (int64_t)(PRODUCTS_PER_LAUNCH / products);

    launch_in_turns(work, a->rows, most, products, pieces, false, [&](int32_t first, int32_t rows, Piece piece) {
        Csr a_rows = *a, c_rows = *c;

        a_rows.rows = rows;
        a_rows.start += first;
        c_rows.start += first;
        launch_with(work->device, multiply_rows,
                    {grid_for(rows, groups), BLOCK, (size_t)groups * capacity * ENTRY_BYTES, false}, a_rows, *b, c_rows,
                    capacity, width, piece);
    });
}

constexpr int OUTPUTS = 2, LOADS = sizeof(Scalar) > 8 ? 4 : 6, STAGED = LOADS * BLOCK;

/* A block reads the inputs of its outputs into shared memory with independent loads, and then each thread adds up its
 * own. */
__global__ __launch_bounds__(BLOCK) void sum_gathered(GatherSum g)
{
    __shared__ Scalar staged[STAGED];
    int tile = blockIdx.x * (OUTPUTS * BLOCK), last = g.start[min(g.count, tile + OUTPUTS * BLOCK)];
    int begin[OUTPUTS], end[OUTPUTS];
    Scalar sum[OUTPUTS];

#pragma unroll
    for (int o = 0; o < OUTPUTS; o++) {
        int i = tile + o * BLOCK + threadIdx.x;

        begin[o] = g.start[min(i, g.count)];
        end[o] = g.start[min(i + 1, g.count)];
        sum[o] = from_real(0);
    }
    for (int base = g.start[tile]; base < last; base += STAGED) {
        int source[LOADS];

#pragma unroll
        for (int l = 0; l < LOADS; l++)
            source[l] =
                base + l * BLOCK + (int)threadIdx.x < last ? load_once(g.source + base + l * BLOCK + threadIdx.x) : -1;
#pragma unroll
        for (int l = 0; l < LOADS; l++)
            staged[l * BLOCK + threadIdx.x] = source[l] >= 0 ? ((const Scalar *)g.from)[source[l]] : from_real(0);
        __syncthreads();
#pragma unroll
        for (int o = 0; o < OUTPUTS; o++)
            for (int p = max(begin[o], base); p < min(end[o], base + STAGED); p++)
                sum[o] += staged[p - base];
        __syncthreads();
    }
#pragma unroll
    for (int o = 0; o < OUTPUTS; o++) {
        int i = tile + o * BLOCK + threadIdx.x;

        if (i >= g.count)
            return;

        Scalar total = g.add_to ? ((const Scalar *)g.add_to)[i] + sum[o] : sum[o];

        ((Scalar *)g.to)[i] = total;
        if (!is_finite(total))
            atomicMin(g.first_non_finite, i);
    }
}

void gather_sum(Device *device, const GatherSum *sum)
{
    if (sum->count)
        launch(device, sum_gathered, blocks_for(sum->count, OUTPUTS * BLOCK, INT32_MAX), *sum);
}

} // namespace

const Kernels *TYPED_NAME(gpu_kernels)()
{
    static const Kernels table = {TYPED_NAME(gpu_steps)(),
                                  TYPED_NAME(gpu_multiply_slices),
                                  TYPED_NAME(gpu_multiply_runs),
                                  product_values,
                                  gather_sum,
                                  TYPED_NAME(gpu_run_fronts)};

    return &table;
}
