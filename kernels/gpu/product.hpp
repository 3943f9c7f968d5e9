/* The walk that both phases of a sparse product share. */
#ifndef KERNELS_GPU_PRODUCT_HPP
#define KERNELS_GPU_PRODUCT_HPP

#include "kernels/gpu/runtime.hpp"

/* A group of `width` lanes takes the entries [begin, end) of a row of A in order, and shares out the row of B that each
 * names. The lanes first read `width` entries of A at once, which calls load(entry). Then, for each of them, the whole
 * wavefront calls turn(the lane that loaded it), and each lane calls use(fetch(q)) on its entries q of B. A turn's
 * first fetch is made a turn early, which hides its latency. `wanted()` lets a group give up. */
template <class Load, class Fetch, class Turn, class Use, class Wanted>
__device__ __forceinline__ void walk_products(const Csr &a, const Csr &b, int begin, int end, int width, Load load,
                                              Fetch fetch, Turn turn, Use use, Wanted wanted)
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

        int next = shuffle(b_begin, 0, width) + lane, next_end = shuffle(b_end, 0, width);
        auto ahead = fetch(next < next_end ? next : 0);

        for (int holder = 0; holder < width && wave_any(base + holder < end); holder++) {
            int q = next, last = next_end;
            auto item = ahead;

            next = shuffle(b_begin, (holder + 1) & (width - 1), width) + lane;
            next_end = shuffle(b_end, (holder + 1) & (width - 1), width);
            if (holder + 1 < width && next < next_end)
                ahead = fetch(next);
            turn(holder);
            while (q < last) {
                use(item);
                q += width;
                if (q < last)
                    item = fetch(q);
            }
        }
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

#endif
