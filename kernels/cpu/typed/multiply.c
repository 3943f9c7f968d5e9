/* Multiplying on the CPU, 32 rows at a time. The loops over lanes are plain C, which the compiler turns into vector
 * instructions once for each level that cpu_open() can pick. */
#include "kernels/cpu/typed/kernels.h"

#define FOR_LANES(lane) for (int lane = 0; lane < lanes; lane++) // NOLINT(bugprone-macro-parentheses)

enum {
    TILE_BYTES = 128 << 10
};

/* How many bytes ahead the values are fetched. Cores with AVX-512 do best far ahead into the second-level cache, which
 * leaves the first to x; older ones do best near ahead into the first. */
typedef enum {
    FETCH_NONE = 0,
    FETCH_NEAR = 1024,
    FETCH_FAR = 8192
} Fetch;

/* One sum for each lane keeps the dot product free of a serial chain. */
typedef Wide LaneDots[MULTIPLY_COLUMNS][MAX_LANES];

STEP int32_t row_at(const int32_t *map, int32_t first, int lane)
{
    return map ? map[first + lane] : first + lane;
}

STEP void add_scaled(Scalar *restrict t, const int32_t *map, int32_t first, int lanes, Scalar factor,
                     const Scalar *from)
{
    FOR_LANES (l)
        t[l] = multiply_add(factor, from[row_at(map, first, l)], t[l]);
}

/* Applies the rest of a Multiply to the products `t` of the stored rows from `first` on. */
STEP void finish_rows(const Multiply *m, int column, const int32_t *map, int32_t first, int lanes, Scalar *restrict t,
                      Wide *restrict dots)
{
    Scalar *y = column_of(m->y, column), alpha = from_number(m->alpha);
    const Scalar *scale = m->scale;

    if (alpha != 1)
        FOR_LANES (l)
            t[l] = multiply_add(alpha, t[l], 0);
    if (!m->accumulate && m->z.data)
        add_scaled(t, map, first, lanes, from_number(m->beta), column_of(m->z, column));
    if (scale)
        FOR_LANES (l)
            t[l] = multiply_add(scale[row_at(map, first, l)], t[l], 0);
    if (!m->accumulate && m->u.data)
        add_scaled(t, map, first, lanes, from_real(m->u_factor), column_of(m->u, column));
    if (!m->accumulate && m->v.data)
        add_scaled(t, map, first, lanes, from_real(m->v_factor), column_of(m->v, column));
    if (m->dot.data)
        FOR_LANES (l)
            dots[l] += inner(column_of(m->dot, column)[row_at(map, first, l)], t[l]);
    if (m->accumulate)
        FOR_LANES (l)
            y[row_at(map, first, l)] += t[l];
    else
        FOR_LANES (l)
            y[row_at(map, first, l)] = t[l];
}

/* The first call has constant arguments, which gives it contiguous, unrolled loops. */
STEP void finish_batch(const Multiply *m, int column, const int32_t *map, int32_t first, int lanes, Scalar *restrict t,
                       Wide *restrict dots)
{
    if (!map && lanes == MAX_LANES)
        finish_rows(m, column, NULL, first, MAX_LANES, t, dots);
    else
        finish_rows(m, column, map, first, lanes, t, dots);
}

static void collect_dots(Device *device, const Multiply *m, LaneDots dots)
{
    Number *total = cpu_dots(device);

    for (int column = 0; m->dot.data && column < m->columns; column++) {
        for (int lane = 0; lane < MAX_LANES; lane++) {
            total[column].re += wide_real(dots[column][lane]);
            total[column].im += wide_imaginary(dots[column][lane]);
        }
    }
}

STEP void prefetch_values(const Scalar *values, int lanes, Fetch fetch)
{
    for (size_t byte = 0; byte < lanes * sizeof *values; byte += 64) {
        if (fetch == FETCH_NEAR)
            __builtin_prefetch((const char *)values + fetch + byte, 0, 3);
        else if (fetch == FETCH_FAR)
            __builtin_prefetch((const char *)values + fetch + byte, 0, 2);
    }
}

STEP void sum_shared(const Slot *slots, int32_t width, Fetch fetch, int lanes, const Scalar *values, const Scalar *x,
                     Scalar *restrict t)
{
    for (int32_t s = 0; s < width; s++, values += lanes) {
        Slot slot = slots[s];

        prefetch_values(values, lanes, fetch);
        if (slot.mask == UINT32_MAX >> (32 - lanes))
            FOR_LANES (l)
                t[l] = multiply_add(values[l], x[(int64_t)slot.base + l], t[l]);
        else
            FOR_LANES (l)
                t[l] = multiply_add(values[l], slot.mask & (1u << l) ? x[(int64_t)slot.base + l] : 0, t[l]);
    }
}

/* Padding points at a valid column, so x is read before it is known to be wanted, and no branch is needed. */
STEP void sum_indexed(const Slices *s, int32_t slice, bool narrow, Fetch fetch, int lanes, const Scalar *values,
                      const Scalar *x, Scalar *restrict t)
{
    Slice header = s->slices[slice];
    const int32_t *length = s->length + (int64_t)slice * lanes,
                  *wide = s->indices + (int64_t)header.first_index * lanes;
    const uint16_t *deltas = (const uint16_t *)wide;

    for (int32_t slot = 0, index = 0, within = 0; slot < header.width; slot++, values += lanes) {
        const Scalar *from = x + within + (narrow ? s->slots[header.first_slot + index].base : 0);
        const int64_t first = (int64_t)index * lanes;

        prefetch_values(values, lanes, fetch);
        FOR_LANES (l) {
            Scalar operand = from[narrow ? deltas[first + l] : wide[first + l]];

            t[l] = multiply_add(values[l], slot < length[l] ? operand : 0, t[l]);
        }
        within = within + 1 == s->run ? 0 : within + 1;
        index += within == 0;
    }
}

STEP void multiply_slice(const Slices *s, int32_t slice, Fetch fetch, int lanes, const Scalar *values,
                         const Multiply *m, int column, Wide *restrict dots)
{
    Slice header = s->slices[slice];
    const Scalar *own = values + (int64_t)header.first_slot * lanes, *x = column_of(m->x, column);
    int32_t first = slice * lanes;
    Scalar t[MAX_LANES];

    FOR_LANES (l)
        t[l] = 0;
    if (header.kind == SLICE_SHARED)
        sum_shared(s->slots + header.first_slot, header.width, column == 0 ? fetch : FETCH_NONE, lanes, own, x, t);
    else if (header.kind == SLICE_NARROW)
        sum_indexed(s, slice, true, fetch, lanes, own, x, t);
    else
        sum_indexed(s, slice, false, fetch, lanes, own, x, t);
    finish_batch(m, column, s->row, first, s->rows - first < lanes ? s->rows - first : lanes, t, dots);
}

/* Columns take turns on a tile of slices that stays in the cache. Taking turns on each slice would give the hardware's
 * prefetcher more streams than it can follow. */
STEP void multiply_lanes(Pause *pause, const Slices *s, Fetch fetch, int lanes, const Scalar *values, const Multiply *m,
                         LaneDots dots)
{
    int32_t tile_slots = (int32_t)(TILE_BYTES / sizeof *values) / lanes;

    for (int32_t begin = 0, end = 0; begin < s->count; begin = end) {
        while (end < s->count && s->slices[end].first_slot - s->slices[begin].first_slot < tile_slots)
            end++;
        for (int column = 0; column < m->columns; column++)
            for (int32_t slice = begin; slice < end; slice++)
                multiply_slice(s, slice, fetch, lanes, values, m, column, dots[column]);
        pause_after(pause, (int64_t)tile_slots * lanes * m->columns);
    }
}

static void multiply_short_slices(Pause *pause, const Slices *s, const Scalar *values, const Multiply *m, LaneDots dots)
{
    multiply_lanes(pause, s, FETCH_FAR, s->lanes, values, m, dots);
}

static void multiply_portable(Pause *pause, const Slices *s, const Scalar *values, const Multiply *m, LaneDots dots)
{
    multiply_lanes(pause, s, FETCH_NEAR, MAX_LANES, values, m, dots);
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static void multiply_avx2(Pause *pause, const Slices *s, const Scalar *values,
                                                          const Multiply *m, LaneDots dots)
{
    multiply_lanes(pause, s, FETCH_NEAR, MAX_LANES, values, m, dots);
}

__attribute__((target("avx512f,avx512vl,avx512bw,avx512dq"))) static void
multiply_avx512(Pause *pause, const Slices *s, const Scalar *values, const Multiply *m, LaneDots dots)
{
    multiply_lanes(pause, s, FETCH_FAR, MAX_LANES, values, m, dots);
}
#else
#define multiply_avx2 multiply_portable
#define multiply_avx512 multiply_portable
#endif

void TYPED_NAME(cpu_multiply_slices)(Device *device, const Slices *slices, const void *values, const Multiply *multiply)
{
    static void (*const levels[])(Pause *, const Slices *, const Scalar *, const Multiply *,
                                  LaneDots) = {multiply_portable, multiply_avx2, multiply_avx512};
    LaneDots dots = {{0}};

    (slices->lanes < MAX_LANES ? multiply_short_slices : levels[((CpuState *)device->state)->vectors])(
        &device->pause, slices, values, multiply, dots);
    collect_dots(device, multiply, dots);
}

/* Two sums halve the chain of dependent additions. */
STEP Scalar sum_entries(const int32_t *column, const Scalar *values, const Scalar *x, int32_t begin, int32_t end)
{
    Scalar even = 0, odd = 0;

    for (; begin + 1 < end; begin += 2) {
        even = multiply_add(values[begin], x[column[begin]], even);
        odd = multiply_add(values[begin + 1], x[column[begin + 1]], odd);
    }
    return (begin < end ? multiply_add(values[begin], x[column[begin]], even) : even) + odd;
}

STEP Scalar sum_run(const Runs *runs, int32_t i, const Scalar *values, const Scalar *x)
{
    Scalar sum = 0;

    if (runs->spans.count || runs->start[i + 1] - runs->start[i] <= runs->longest)
        return sum_entries(runs->column, values, x, runs->start[i], runs->start[i + 1]);
    for (int32_t s = runs->first_segment[i]; s < runs->first_segment[i + 1]; s++)
        sum += sum_entries(runs->column, values, x, runs->segment_begin[s], runs->segment_end[s]);
    return sum;
}

void TYPED_NAME(cpu_multiply_runs)(Device *device, const Runs *runs, const void *values, const Multiply *multiply)
{
    LaneDots dots = {{0}};

    for (int32_t first = 0; first < runs->rows; first += MAX_LANES) {
        int lanes = runs->rows - first < MAX_LANES ? runs->rows - first : MAX_LANES;

        for (int column = 0; column < multiply->columns; column++) {
            Scalar t[MAX_LANES] = {0};

            if (runs->start)
                FOR_LANES (l)
                    t[l] = sum_run(runs, first + l, values, column_of(multiply->x, column));
            finish_batch(multiply, column, runs->row, first, lanes, t, dots[column]);
            pause_after(&device->pause, lanes + (runs->start ? runs->start[first + lanes] - runs->start[first] : 0));
        }
    }
    collect_dots(device, multiply, dots);
}
