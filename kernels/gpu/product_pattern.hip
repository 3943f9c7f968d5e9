/* The pattern of a sparse product. A few lanes collect a row's columns in a hash table in shared memory. Rows that do
 * not fit are listed and tried again with larger tables, and the longest use a bitmap of all columns. Rows that fit the
 * first table are saved while they are counted, if there is room; the others are collected again once their places are
 * known. So the workspace has a bound, whatever the number of products. */
#include "kernels/gpu/product.hpp"

extern "C" {
#include "kernels/pool.h"
}

namespace
{

constexpr int SMALLEST_TABLE = 32, LARGEST_TABLE = 2048, TABLE_WORDS_PER_LANE = 16, SAMPLES = 2048;
constexpr int64_t BITMAP_BYTES = 256 << 20, SAVED_BYTES = (int64_t)4 << 30;

/* Row i of a pass is rows[i], or i * stride without a list. */
struct Pass {
    const int32_t *rows;
    int32_t count, stride;
    int32_t *deferred, *deferred_count;
    int32_t *saved; /* while counting, optional: half a table for each row */
};

struct alignas(16) FourColumns {
    int columns[4];
};

/* One lane's view of its group's table. A row fits if it has at most size / 2 columns, so that probes stay short. */
struct Table {
    int *slots;
    int size;
    int added; /* by this lane; `size` once it has found the table full */

    __device__ void insert(int column)
    {
        unsigned home = __umulhi(column * 0x9e3779b1u, size), slot = home;

        do {
            int held = atomicCAS(&slots[slot], -1, column);

            added += held < 0;
            if (held < 0 || held == column)
                return;
            slot = (slot + 1) & (size - 1);
        } while (slot != home);
        added = size;
    }

    /* Moves the columns to the front, pads them with four that are larger than any, and counts them. The whole
     * wavefront calls it. */
    __device__ int compact(int lane, int width) const
    {
        int count = 0;

        for (int slot = lane; slot < size; slot += width) {
            int held = slots[slot];
            unsigned taken = team_ballot(held >= 0, LANES) >> (threadIdx.x % LANES - lane) & ~0u >> (LANES - width);

            wave_sync();
            if (held >= 0)
                slots[count + __popc(taken & ((1u << lane) - 1))] = held;
            count += __popc(taken);
        }
        wave_sync();
        if (lane < 4)
            slots[count + lane] = INT32_MAX;
        wave_sync();
        return count;
    }

    /* A column's place is the number of smaller ones. */
    __device__ void write_sorted(int32_t *to, int length, int lane, int width) const
    {
        for (int i = lane; i < length; i += width) {
            int column = slots[i], place = 0;

            for (int j = 0; j < length; j += 4) {
                FourColumns four = *(const FourColumns *)(slots + j);

                for (int other : four.columns)
                    place += other < column;
            }
            to[place] = column;
        }
    }
};

/* The spare words take the padding, and spread the groups over the banks. */
__host__ __device__ constexpr int table_words(int size)
{
    return size + 4;
}

__global__ __launch_bounds__(BLOCK) void collect_by_hash(Csr a, Csr b, Csr c, Pass pass, RowRange range, int size,
                                                         int width)
{
    int lane = threadIdx.x & (width - 1), group = threadIdx.x / width;
    int64_t i = range.first + block_number() * (blockDim.x / width) + group;
    int row = i >= range.end ? -1 : pass.rows ? pass.rows[i] : (int)i * pass.stride;
    bool fits = row >= 0 && (!c.column || c.start[row + 1] - c.start[row] <= size / 2);
    Table table = {dynamic_shared<int>() + group * table_words(size), size, 0};

    for (int slot = lane; slot < size; slot += width)
        table.slots[slot] = -1;
    wave_sync();
    walk_products(
        a, b, fits ? a.start[row] : 0, fits ? a.start[row + 1] : 0, width, [](int, int *, int *) {},
        [&](int, int first, int last) {
            for (int q = first; q < last && table.added < size; q += width)
                table.insert(b.column[q]);
        },
        [&] { return sum_over_group(table.added, width) <= size / 2; });
    wave_sync();

    int length = table.compact(lane, width);

    if (row < 0)
        return;
    if (!fits || length > size / 2) {
        if (lane == 0)
            pass.deferred[atomicAdd(pass.deferred_count, 1)] = row;
    } else if (c.column) {
        table.write_sorted(c.column + c.start[row], length, lane, width);
    } else {
        if (lane == 0)
            c.start[row] = length;
        if (pass.saved)
            table.write_sorted(pass.saved + (int64_t)row * (size / 2), length, lane, width);
    }
}

__global__ __launch_bounds__(BLOCK) void copy_saved(Csr c, const int32_t *saved, int room, int width)
{
    int64_t row = (block_number() * BLOCK + threadIdx.x) / width;
    int first = row < c.rows ? c.start[row] : 0, length = row < c.rows ? c.start[row + 1] - first : 0;

    for (int j = threadIdx.x & (width - 1); j < length && length <= room; j += width)
        c.column[first + j] = saved[row * room + j];
}

/* Each thread owns a stretch of the bitmap: it counts its bits, writes their columns after those of the threads before
 * it, and clears them for the next row. */
__device__ void drain_bitmap(unsigned *bitmap, int words, const Csr &c, int row)
{
    __shared__ int counts[BLOCK];
    int stretch = (words + BLOCK - 1) / BLOCK, first = min(words, (int)threadIdx.x * stretch),
        last = min(words, first + stretch);
    int own = 0, place = 0;

    for (int w = first; w < last; w++)
        own += __popc(((volatile unsigned *)bitmap)[w]);
    counts[threadIdx.x] = own;
    __syncthreads();
    for (unsigned t = 0; t < threadIdx.x; t++)
        place += counts[t];
    if (!c.column && threadIdx.x == BLOCK - 1)
        c.start[row] = place + own;
    for (int w = first; own && w < last; w++) {
        for (unsigned bits = atomicExch(&bitmap[w], 0u); c.column && bits; bits &= bits - 1)
            c.column[c.start[row] + place++] = 32 * w + __ffs(bits) - 1;
    }
}

/* The entries of a heavy row of A are taken in equal parts, each by a launch of its own. */
struct RowPart {
    int number, count;
};

/* With several parts, a block has one row, whose bitmap it keeps from one launch to the next. */
__global__ __launch_bounds__(BLOCK) void collect_by_bitmap(Csr a, Csr b, Csr c, const int32_t *rows, int32_t count,
                                                           unsigned *bitmaps, int words, RowPart part)
{
    unsigned *bitmap = bitmaps + (int64_t)blockIdx.x * words;

    for (int i = blockIdx.x; i < count; i += gridDim.x) {
        int row = rows[i];
        int64_t entries = a.start[row + 1] - a.start[row];
        int begin = a.start[row] + (int)(entries * part.number / part.count),
            end = a.start[row] + (int)(entries * (part.number + 1) / part.count);

        for (int p = begin + threadIdx.x / LANES; p < end; p += BLOCK / LANES)
            for (int q = b.start[a.column[p]] + threadIdx.x % LANES; q < b.start[a.column[p] + 1]; q += LANES)
                atomicOr(&bitmap[b.column[q] / 32], 1u << b.column[q] % 32);
        __syncthreads();
        if (part.number == part.count - 1)
            drain_bitmap(bitmap, words, c, row);
        __syncthreads();
    }
}

/* Returns the number of rows that did not fit. */
int32_t run_pass(Work *work, const Csr *a, const Csr *b, const Csr *c, const Pass &pass, int size)
{
    int width = std::min({LANES, size / 4, std::max(product_width(b), size / TABLE_WORDS_PER_LANE)});
    int threads = std::max(64, std::min(BLOCK, BLOCK * TABLE_WORDS_PER_LANE * width / size)), groups = threads / width;

    work_set(work, pass.deferred_count, 0, 1, sizeof(int32_t));
    launch_in_turns(work, pass.count, turns_of_groups(a, b), [&](RowRange range) {
        Grid grid = {grid_for(range.end - range.first, groups), threads, groups * table_words(size) * sizeof(int),
                     false};

        launch_with(work->device, collect_by_hash, grid, *a, *b, *c, pass, range, size, width);
    });
    return work_read(work, pass.deferred_count, 0);
}

/* The smallest table that takes most rows of a sample. */
int first_table(Work *work, const Csr *a, const Csr *b, const Csr *c, Pass pass)
{
    int size = SMALLEST_TABLE;

    if (a->rows < 16 * SAMPLES)
        return 512;
    pass.count = SAMPLES;
    pass.stride = (a->rows / SAMPLES - 1) | 1;
    while (size < LARGEST_TABLE && run_pass(work, a, b, c, pass, size) > SAMPLES / 8)
        size *= 2;
    return size;
}

/* Rows are counted in batches that double, so a product that cannot fit is refused within twice its limit or so. */
void run_bitmaps(Work *work, const Csr *a, const Csr *b, const Csr *c, const Pass &pass)
{
    int words = b->columns / 32 + 1,
        blocks = blocks_for(pass.count, 1, (int)std::min<int64_t>(1024, BITMAP_BYTES / 4 / words));
    unsigned *bitmaps = (unsigned *)work_zeros(work, (int64_t)blocks * words, sizeof(unsigned));
    double products = products_per_row(a, b);
    int parts = (int)std::ceil(products / (HEAVY_ROW_PRODUCTS * BLOCK / LANES));
    int32_t most = parts > 1 ? blocks : (int32_t)(HEAVY_ROWS_PER_LAUNCH * HEAVY_ROW_PRODUCTS / products);

    for (int32_t done = 0, batch; done < pass.count && work_ok(work); done += batch) {
        batch = std::min({pass.count - done, most, c->column ? most : std::max(done, blocks)});
        for (RowPart part = {0, parts}; part.number < parts; part.number++)
            launch_turn(work, batch * products / parts, true, [&] {
                launch(work->device, collect_by_bitmap, blocks, *a, *b, *c, pass.rows + done, batch, bitmaps, words,
                       part);
            });
        if (!c->column && done + batch < pass.count)
            csr_product_admits_lengths(work, c);
    }
}

/* Takes the rows of `pass`, which is left as it is, through tables from `size` on, and then through bitmaps. */
void run_passes(Work *work, const Csr *a, const Csr *b, const Csr *c, Pass pass, int size)
{
    Work inner = work_nested(work);
    int32_t *lists[2] = {(int32_t *)work_alloc(&inner, pass.count, sizeof(int32_t)),
                         (int32_t *)work_alloc(&inner, pass.count, sizeof(int32_t))};

    for (; pass.count && size <= LARGEST_TABLE;
         size *= pass.count < 16 * SAMPLES && size <= LARGEST_TABLE / 4 ? 4 : 2) {
        pass.deferred = lists[pass.rows == lists[0]];
        pass.count = run_pass(&inner, a, b, c, pass, size);
        pass.rows = pass.deferred;
    }
    if (pass.count && (c->column || csr_product_admits_operands(&inner, a, b)))
        run_bitmaps(&inner, a, b, c, pass);
    work_return(work, &inner);
}

} // namespace

void gpu_product_pattern(Work *work, const Csr *a, const Csr *b, Csr *c)
{
    Pass all = {nullptr,
                a->rows,
                1,
                (int32_t *)work_alloc(work, a->rows, sizeof(int32_t)),
                (int32_t *)work_alloc(work, 1, sizeof(int32_t)),
                nullptr};
    int size = first_table(work, a, b, c, all), room = size / 2, width = std::min(LANES, room / 4);

    if (size == LARGEST_TABLE)
        csr_product_admits_operands(work, a, b);
    if ((size_t)a->rows * room * sizeof(int32_t) <= std::min<size_t>(SAVED_BYTES, pool_available(work->device) / 4))
        all.saved = (int32_t *)work_alloc(work, a->rows, room * sizeof(int32_t));

    Pass rest = {all.deferred, run_pass(work, a, b, c, all, size), 1, nullptr, all.deferred_count, nullptr};

    run_passes(work, a, b, c, rest, 2 * size);
    if (csr_product_allocate(work, c)) {
        if (all.saved)
            launch(work->device, copy_saved, grid_for(a->rows, BLOCK / width), *c, all.saved, room, width);
        run_passes(work, a, b, c, all.saved ? rest : all, all.saved ? 2 * size : size);
    }
    work_free(work, all.deferred);
    work_free(work, all.deferred_count);
    work_free(work, all.saved);
}
