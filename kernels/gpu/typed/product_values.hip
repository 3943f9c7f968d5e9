/* The values of a sparse product. A few lanes sum a row. A heavy row is listed instead, and its columns are then shared
 * out among several teams. Either way each sum follows the order of A's entries, so it repeats bit for bit. */
#include "kernels/gpu/product.hpp"
#include "kernels/gpu/typed/kernels.hpp"

namespace
{

constexpr int ENTRY_BYTES = sizeof(Scalar) + sizeof(int32_t), SHARED_BYTES = 24 << 10, TEAMS = BLOCK / LANES;

/* A row is heavy if each lane would have more products than this. Its row of A or of C then has LONG_ROW entries. */
constexpr int HEAVY_LANE_PRODUCTS = 1 << 10, LONG_ROW = 64;
constexpr int LONG_WALK = 512, OUTLIER_RATIO = 16;
constexpr int MOST_SHARES = 64, SHARE_CAPACITY = (SHARED_BYTES / TEAMS / ENTRY_BYTES - 1) | 1;

struct HeavyRow {
    int32_t row, shares;
};

struct HeavyRows {
    HeavyRow *rows;
    int32_t *count;
};

/* The entries [begin, end) of A, and the `length` entries of C from `first` on that are to be summed from them. */
struct Sums {
    int begin, end, first, length;
};

/* The entries of one row of B have different columns, so the lanes of a group never meet within a turn. */
template <class Narrow>
__device__ __forceinline__ void add_products(const Csr &a, const Csr &b, int begin, int end, int width,
                                             const int32_t *columns, Scalar *sums, int length, Narrow narrow)
{
    Scalar own = from_real(0);

    walk_products(
        a, b, begin, end, width,
        [&](int p, int *b_begin, int *b_end) {
            own = ((const Scalar *)a.values)[p];
            narrow(b_begin, b_end);
        },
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

/* Up to `capacity` entries are summed in shared memory, and more in place. narrow() may shorten a row of B. */
template <class Narrow>
__device__ __forceinline__ void sum_entries(const Csr &a, const Csr &b, const Csr &c, Sums s, int capacity, int width,
                                            Narrow narrow)
{
    Scalar *memory = dynamic_shared<Scalar>();
    int lane = threadIdx.x & (width - 1), group = threadIdx.x / width, groups = BLOCK / width;
    bool fits = s.length <= capacity;
    Scalar *sums = memory + group * capacity, *result = (Scalar *)c.values + s.first;
    int32_t *columns = (int32_t *)(memory + groups * capacity) + group * capacity;

    for (int j = lane; j < s.length; j += width) {
        if (fits) {
            columns[j] = c.column[s.first + j];
            sums[j] = from_real(0);
        } else {
            result[j] = from_real(0);
        }
    }
    wave_sync();
    add_products(a, b, s.begin, fits ? s.end : s.begin, width, columns, sums, s.length, narrow);
    add_products(a, b, s.begin, fits ? s.begin : s.end, width, c.column + s.first, result, s.length, narrow);
    for (int j = lane; fits && j < s.length; j += width)
        result[j] = sums[j];
}

__device__ Sums whole_row(const Csr &a, const Csr &c, int64_t row)
{
    return {a.start[row], a.start[row + 1], c.start[row], c.start[row + 1] - c.start[row]};
}

/* Zero unless the row is heavy. Every team reads the whole row of A, so there are only as many as find a product for
 * every second lane in a row of B, unless the row is so much longer than the others that all would wait for it. */
__device__ int shares_wanted(const Csr &a, const Csr &b, Sums s, int width)
{
    int64_t entries = s.end - s.begin, most = (int64_t)HEAVY_LANE_PRODUCTS * width;
    bool may_be_heavy = entries * s.length > most;
    unsigned long long own = 0;

    if (!wave_any(may_be_heavy))
        return 0;
    for (int p = s.begin + (threadIdx.x & (width - 1)); may_be_heavy && p < s.end; p += width)
        own += b.start[a.column[p] + 1] - b.start[a.column[p]];

    int64_t products = (int64_t)sum_over_group(own, width);

    if (products <= most)
        return 0;

    bool stands_out = entries * a.rows > (int64_t)OUTLIER_RATIO * a.entries;
    int shares = max((int)(products / (entries * (LANES / 2))), stands_out ? (int)(entries / LONG_WALK) : 0);

    shares = min(min(shares, MOST_SHARES), s.length / (LANES / 2));
    return shares < 2 ? 0 : shares;
}

__global__ __launch_bounds__(BLOCK) void multiply_rows(Csr a, Csr b, Csr c, RowRange range, int capacity, int width,
                                                       HeavyRows heavy)
{
    int64_t row = range.first + block_number() * (BLOCK / width) + threadIdx.x / width;
    Sums s = row < range.end ? whole_row(a, c, row) : Sums{};
    int shares = shares_wanted(a, b, s, width);

    if (shares && threadIdx.x % width == 0)
        heavy.rows[atomicAdd(heavy.count, 1)] = {(int32_t)row, shares};
    sum_entries(a, b, c, shares ? Sums{} : s, capacity, width, [](int *, int *) {});
}

/* Each listed row has MOST_SHARES teams, of which it may use fewer. A team finds its columns in B by a search, so only
 * one is used unless they ascend. */
__global__ __launch_bounds__(BLOCK) void multiply_shares(Csr a, Csr b, Csr c, const HeavyRow *rows, bool ascends)
{
    int64_t team = block_number() * TEAMS + threadIdx.x / LANES;
    HeavyRow heavy = rows[team / MOST_SHARES];
    int share = (int)(team % MOST_SHARES), shares = ascends ? heavy.shares : 1;
    Sums s = share < shares ? whole_row(a, c, heavy.row) : Sums{};
    int skipped = (int)((int64_t)s.length * share / shares);

    s.first += skipped;
    s.length = (int)((int64_t)s.length * (share + 1) / shares) - skipped;
    sum_entries(a, b, c, s, SHARE_CAPACITY, LANES, [&](int *begin, int *end) {
        if (shares > 1) {
            *begin = lower_bound(b.column, *begin, *end, c.column[s.first]);
            *end = *begin + min(*end - *begin, s.length);
            *end = lower_bound(b.column, *begin, *end, c.column[s.first + s.length - 1] + 1);
        }
    });
}

__global__ void find_descent_in_rows(Csr b, int32_t *is_found)
{
    int64_t q = block_number() * BLOCK + threadIdx.x + 1;

    if (q < b.entries && b.column[q] < b.column[q - 1] && b.start[lower_bound(b.start, 0, b.rows, (int)q)] != q)
        *is_found = 1;
}

/* The heaviest rows have launches that fill only a part of the device, which leaves the rest to other lanes. */
void multiply_heavy_rows(Work *work, const Csr *a, const Csr *b, const Csr *c, const HeavyRow *rows, int32_t count)
{
    int32_t *descends = (int32_t *)work_zeros(work, 1, sizeof *descends);
    double products = std::max(products_per_row(a, b), HEAVY_ROW_PRODUCTS);
    Turns turns = {products, std::max<int64_t>(64, (int64_t)(PRODUCTS_PER_LAUNCH / 4 / products)), true};

    if (work_ok(work))
        launch(work->device, find_descent_in_rows, grid_for(b->entries, BLOCK), *b, descends);

    bool ascends = !work_read(work, descends, 0);

    launch_in_turns(work, count, turns, [&](RowRange range) {
        Grid grid = {(range.end - range.first) * (MOST_SHARES / TEAMS), BLOCK, TEAMS * SHARE_CAPACITY * ENTRY_BYTES,
                     false};

        launch_with(work->device, multiply_shares, grid, *a, *b, *c, rows + range.first, ascends);
    });
}

} // namespace

void TYPED_NAME(gpu_product_values)(Work *work, const Csr *a, const Csr *b, const Csr *c)
{
    int wanted = (int)std::min<int64_t>(2 * (int64_t)c->entries / c->rows + 8, SHARED_BYTES), width = product_width(b);

    while (width < LANES && BLOCK / width * wanted * ENTRY_BYTES > SHARED_BYTES)
        width *= 2;

    /* An odd capacity spreads the groups over the banks. */
    int groups = BLOCK / width, capacity = std::min(wanted, (47 << 10) / groups / ENTRY_BYTES) | 1;
    Work inner = work_nested(work);
    int64_t most_heavy = std::min<int64_t>(a->rows, ((int64_t)a->entries + c->entries) / LONG_ROW);
    HeavyRows heavy = {(HeavyRow *)work_alloc(&inner, most_heavy, sizeof(HeavyRow)),
                       (int32_t *)work_zeros(&inner, 1, sizeof(int32_t))};

    launch_in_turns(&inner, a->rows, turns_of_groups(a, b), [&](RowRange range) {
        Grid grid = {grid_for(range.end - range.first, groups), BLOCK, (size_t)groups * capacity * ENTRY_BYTES, false};

        launch_with(work->device, multiply_rows, grid, *a, *b, *c, range, capacity, width, heavy);
    });
    if (int32_t count = work_read(&inner, heavy.count, 0))
        multiply_heavy_rows(&inner, a, b, c, heavy.rows, count);
    work_return(work, &inner);
}
