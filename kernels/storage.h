/* How one block of a matrix is laid out for multiplying. A Storage describes a pattern, and serves every
 * array of values of any type that is laid out its way.
 *
 * Every format is built from two parts. Slices hold rows side by side; Runs hold rows one after another.
 *
 *   CSR    Runs alone; `auto` cuts those of a large power-law graph into Spans for a GPU
 *   SELL   Slices with compressed indices, and Runs for the few rows that are far longer than the rest
 *   HLL    Slices with plain indices, as wide as the longest row of their hack, and diagonal positions
 *   ELL    Slices with plain indices, all as wide as the longest row
 *   HYB    a narrower ELL, and Runs for the entries that do not fit */
#ifndef KERNELS_STORAGE_H
#define KERNELS_STORAGE_H

#include "kernels/coefficients.h"
#include "kernels/csr.h"

enum {
    MAX_LANES = 32,
    MULTIPLY_COLUMNS = 8,
    SLOW_ROW = 1 << 15, /* entries, on which one GPU thread spends milliseconds */
};

typedef enum {
    SLICE_SHARED, /* the column is base + lane, for the lanes in the slot's mask */
    SLICE_NARROW, /* the column is base + a 16-bit index */
    SLICE_WIDE,   /* the column is a 32-bit index */
} SliceKind;

/* Slot s of a slice holds one value for each lane, from (first_slot + s) * lanes on. */
typedef struct __attribute__((aligned(16))) {
    int32_t first_slot, width;
    int32_t first_index; /* in units of `lanes` 32-bit words */
    int32_t kind;
} Slice;

typedef struct __attribute__((aligned(8))) {
    int32_t base;
    uint32_t mask;
} Slot;

/* Kernels never use padding, so NaN in x cannot reach a row through it; it is zero and points at a valid column. */
typedef struct {
    int32_t rows, count;  /* stored rows, and slices */
    int32_t lanes, shift; /* rows in a slice, and its logarithm */
    int32_t run;          /* one index serves this many consecutive columns */
    int32_t threads;      /* that share a row on a GPU; 8 gives each slice a whole block */
    Slice *slices;
    Slot *slots;
    int32_t *indices;
    int32_t *length;   /* of each stored row */
    int32_t *row;      /* of each stored row, or NULL for its own number */
    int32_t *diagonal; /* HLL: the slot of each stored row's diagonal entry, or -1 */
} Slices;

enum {
    SPAN_ENTRIES = 512,
    CODE_END = INT32_MIN, /* the entry is the last of its segment */
    CODE_HUB = 1 << 30,   /* the place is one among the hubs, and not a column */
    CODE_PLACE = CODE_HUB - 1
};

/* Runs cut into spans of SPAN_ENTRIES, whatever their rows. A segment is then the part of a row within one span. The
 * hubs are the most used columns; a multiply packs their values in x, and holds as many as it can close. */
typedef struct {
    int32_t count, hub_count;
    int32_t *code;          /* of each entry */
    int32_t *first_segment; /* of each span */
    int32_t *hub;           /* the most used first */
    void *hub_values;       /* scratch for the widest type */
} Spans;

/* Without `start`, every row is empty. A row longer than `longest` is split by nonzeros into segments, which are summed
 * first. */
typedef struct {
    int32_t rows, entries;
    int32_t threads; /* that share a row on a GPU */
    int32_t *row;    /* of each stored row, or NULL for its own number */
    int32_t *start, *column;
    int32_t longest, segments;
    int32_t *first_segment;               /* rows + 1, if there are segments */
    int32_t *segment_begin, *segment_end; /* entries; not with spans */
    void *segment_sums;                   /* scratch for the widest type: MULTIPLY_COLUMNS columns, or one with spans */
    Spans spans;
} Runs;

typedef struct {
    FormatOptions options; /* as chosen: never FORMAT_AUTO */
    Csr pattern;
    int32_t stored;        /* values, padding included: those of the slices, then those of the runs */
    int32_t sliced_values; /* where the runs' values begin */
    int32_t longest_row;
    Slices slices;
    Runs runs;
    void *vendor; /* the back end's plan, if options.vendor */
    Holdings holdings;
} Storage;

/* y = u_factor u + v_factor v + scale (alpha A x + beta z), where `scale` has one factor for each row.
 * Operands without data are left out, and so is z when beta is 0. Any of them but x may be y itself. */
typedef struct {
    int32_t columns;
    Dense y, x, z, u, v;
    Number alpha, beta;
    double u_factor, v_factor;
    const void *scale;
    Dense dot;       /* if set, the sum of conj(dot) y is found too; it must not be y */
    bool accumulate; /* y += scale alpha A x, and only that term joins the dot product */
} Multiply;

/* Shares the pattern's arrays. `type` only sizes the refusal of a format that would pad beyond memory.
 * May leave *storage half built; storage_release() accepts that. */
void storage_build(Work *work, Storage *storage, const Csr *pattern, ScalarType type, const FormatOptions *options);
void storage_release(Device *device, Storage *storage);

/* Set-up code calls it before its steps walk the pattern's rows, so that long ones keep nobody else from the GPU. */
static inline void storage_announce_rows(Device *device, const Storage *storage)
{
    device->pause.has_long_rows |= storage->longest_row > SLOW_ROW;
}

/* Moves values between the pattern's order and this layout. Storing converts from `from_type` and zeroes the padding.
 */
void storage_store(Work *work, const Storage *storage, ScalarType type, void *stored, const void *from,
                   ScalarType from_type);
void storage_load(Work *work, const Storage *storage, ScalarType type, const void *stored, void *to);

/* The same as storage_load() for `count` entries from `first` on. It allocates nothing: `bounds` is device memory for
 * four numbers. */
void storage_load_range(Work *work, const Storage *storage, ScalarType type, const void *stored, int32_t first,
                        int32_t count, int32_t *bounds, void *to);

/* positions[i] = offset + the place in this layout of the pattern's entry i. */
void storage_positions(Work *work, const Storage *storage, int32_t offset, int32_t *positions);

/* One value for each row; 0 where no diagonal entry is stored. */
void storage_diagonal(Work *work, const Storage *storage, ScalarType type, const void *stored, void *diagonal);

/* The same multiply on at most MULTIPLY_COLUMNS columns, from `first` on. */
Multiply multiply_columns(const Multiply *multiply, ScalarType type, int32_t first);

/* Allocates nothing. With `dot`, at most MULTIPLY_COLUMNS columns: the sums of up to two calls collect in
 * the device until storage_finish_dot() delivers them. */
void storage_multiply(Device *device, const Storage *storage, ScalarType type, const void *stored,
                      const Multiply *multiply);
void storage_finish_dot(Device *device, int32_t columns, const Reduction *reduction);

#endif
