/* What both phases of a sparse product share: the walk over a row, and the division of rows among launches. */
#ifndef KERNELS_GPU_PRODUCT_HPP
#define KERNELS_GPU_PRODUCT_HPP

#include "kernels/gpu/aside.hpp"

/* A group of `width` lanes takes the entries [begin, end) of a row of A in order, and shares out the row of B that each
 * names. The lanes first read `width` entries at once, which calls load(entry). Then visit(holder, first, last) is
 * called for each of them, where `holder` is the lane that loaded it and [first, last) is this lane's start and the end
 * of B's row. The whole wavefront stays in the loops together, so both may shuffle. `wanted()` lets a group give up. */
template <class Load, class Visit, class Wanted>
__device__ inline void walk_products(const Csr &a, const Csr &b, int begin, int end, int width, Load load, Visit visit,
                                     Wanted wanted)
{
    int lane = threadIdx.x & (width - 1);

    for (int base = begin; wave_any(base < end && wanted()); base += width) {
        int b_begin = 0, b_end = 0;

        if (base + lane < end) {
            int k = a.column[base + lane];

            b_begin = b.start[k];
            b_end = b.start[k + 1];
            load(base + lane);
        }
        for (int holder = 0; holder < width && wave_any(base + holder < end); holder++)
            visit(holder, shuffle(b_begin, holder, width) + lane, shuffle(b_end, holder, width));
    }
}

/* Enough lanes to take an average row of B in one turn. */
inline int product_width(const Csr *b)
{
    int width = 4;

    while (width < LANES && (int64_t)width * b->rows < b->entries)
        width *= 2;
    return width;
}

/* The products of one launch take a few milliseconds. So may those of one heavy row, which only a few lanes share. */
constexpr double PRODUCTS_PER_LAUNCH = 1 << 30, HEAVY_ROW_PRODUCTS = 1 << 15;
constexpr int HEAVY_ROWS_PER_LAUNCH = 8192;

/* One of the equal shares of a heavy row of A, each of which has a launch of its own. */
struct Piece {
    int number, count;

    __device__ void narrow(int *begin, int *end) const
    {
        int64_t entries = *end - *begin;

        if (count > 1) {
            *end = *begin + (int)(entries * (number + 1) / count);
            *begin += (int)(entries * number / count);
        }
    }
};

inline double products_per_row(const Csr *a, const Csr *b)
{
    return 1 + (double)a->entries / a->rows * b->entries / b->rows;
}

/* Calls launch_rows(first, rows, piece) for up to `most` rows at a time, and for each of their pieces in order. Other
 * work comes in between. `products` are those of a row. */
template <class LaunchRows>
void launch_in_turns(Work *work, int32_t count, int64_t most, double products, int pieces, bool is_long,
                     LaunchRows launch_rows)
{
    Device *device = work->device;

    for (int64_t first = 0; first < count; first += most) {
        int32_t rows = (int32_t)std::min(most, count - first);

        for (int piece = 0; piece < pieces && work_goes_on(work); piece++) {
            device_pace(device, (int64_t)(rows * products / pieces));
            launch_aside_if(is_long || device->pause.has_long_rows, device, [&] {
                launch_rows((int32_t)first, rows, Piece{piece, pieces});
            });
        }
    }
}

#endif
