/* What both phases of a sparse product share: the walk over a row, and the division of rows among launches. */
#ifndef KERNELS_GPU_PRODUCT_HPP
#define KERNELS_GPU_PRODUCT_HPP

#include "kernels/gpu/aside.hpp"

/* A group of `width` lanes takes the entries [begin, end) of a row of A in order, and shares out the row of B that each
 * names. The lanes first read `width` entries at once, which calls load(entry, &b_begin, &b_end) and may shorten that
 * row of B. Then visit(holder, first, last) is called for each of them, where `holder` is the lane that loaded it and
 * [first, last) is this lane's start and the end of B's row. wanted() lets a group give up. The whole wavefront stays
 * in the loops together, so the last two may shuffle. */
template <class Load, class Visit, class Wanted>
__device__ inline void walk_products(const Csr &a, const Csr &b, int begin, int end, int width, Load load, Visit visit,
                                     Wanted wanted)
{
    int lane = threadIdx.x & (width - 1);

    for (int base = begin; wave_any(wanted() && base < end); base += width) {
        int b_begin = 0, b_end = 0;

        if (base + lane < end) {
            int k = a.column[base + lane];

            b_begin = b.start[k];
            b_end = b.start[k + 1];
            load(base + lane, &b_begin, &b_end);
        }
        for (int holder = 0; holder < width && wave_any(base + holder < end); holder++)
            visit(holder, shuffle(b_begin, holder, width) + lane, shuffle(b_end, holder, width));
    }
}

template <class T> __device__ inline T sum_over_group(T own, int width)
{
    for (int bits = width / 2; bits; bits /= 2)
        own += shuffle_xor(own, bits, width);
    return own;
}

/* Enough lanes to take an average row of B in two turns. More would often be idle. */
inline int product_width(const Csr *b)
{
    int width = 4;

    while (width < LANES && 2 * (int64_t)width * b->rows < b->entries)
        width *= 2;
    return width;
}

/* The products of one launch take a few milliseconds. So may those of one heavy row, which only a few lanes share. */
constexpr double PRODUCTS_PER_LAUNCH = 1 << 30, HEAVY_ROW_PRODUCTS = 1 << 15;
constexpr int HEAVY_ROWS_PER_LAUNCH = 8192;

/* The rows that one launch takes. */
struct RowRange {
    int32_t first, end;
};

struct Turns {
    double row_products;
    int64_t rows; /* of a launch */
    bool are_long;
};

inline double products_per_row(const Csr *a, const Csr *b)
{
    return 1 + (double)a->entries / a->rows * b->entries / b->rows;
}

/* For a kernel that gives each row to one group of lanes. */
inline Turns turns_of_groups(const Csr *a, const Csr *b)
{
    double products = products_per_row(a, b);
    bool is_heavy = products > HEAVY_ROW_PRODUCTS;

    return {products, is_heavy ? HEAVY_ROWS_PER_LAUNCH : (int64_t)(PRODUCTS_PER_LAUNCH / products), is_heavy};
}

/* Other work comes in between two turns. */
template <class Launches> void launch_turn(Work *work, double products, bool is_long, Launches launches)
{
    Device *device = work->device;

    if (!work_goes_on(work))
        return;
    device_pace(device, (int64_t)products);
    launch_aside_if(is_long || device->pause.has_long_rows, device, launches);
}

/* Calls launch_rows(range) until `count` rows are done. */
template <class LaunchRows> void launch_in_turns(Work *work, int32_t count, Turns turns, LaunchRows launch_rows)
{
    for (int64_t first = 0; first < count && work_ok(work); first += turns.rows) {
        RowRange range = {(int32_t)first, (int32_t)std::min<int64_t>(first + turns.rows, count)};

        launch_turn(work, (range.end - range.first) * turns.row_products, turns.are_long, [&] { launch_rows(range); });
    }
}

#endif
