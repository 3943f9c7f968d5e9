/* Reading what a rank holds of a matrix, a vector or a part into host memory, a block at a time, for saved state.
 *
 * An Export holds references, so its source may change or go. Reading is local and allocates nothing. */
#ifndef DIST_ASSEMBLY_EXPORT_H
#define DIST_ASSEMBLY_EXPORT_H

#include "dist/assembly/assembly.h"

enum {
    EXPORT_BLOCK_BYTES = 1 << 20,
    EXPORT_SCRATCH_BYTES = EXPORT_BLOCK_BYTES / 2,
};

/* Working memory of EXPORT_SCRATCH_BYTES each, which all exports can share. */
typedef struct {
    void *device, *host;
} ExportScratch;

typedef enum {
    EXPORT_PATTERN,       /* a matrix's indices, by row and then by column */
    EXPORT_MATRIX_VALUES, /* in the same order */
    EXPORT_VECTOR,        /* the rank's rows of each column in turn */
    EXPORT_PART,          /* the indices of the entries that the rank holds */
    EXPORT_PART_VALUES,
    EXPORT_PART_ORDER, /* PartStretch elements, on the leader */
    EXPORT_BYTES,
} ExportKind;

/* The next `count` entries of a part, in input order, are the next that `rank` holds. */
typedef struct {
    int32_t rank, count;
} PartStretch;

/* An element is a row and a column of `index_size` bytes, or else `value_size` bytes of value. */
typedef struct {
    ExportKind kind;
    int32_t index_size;
    size_t value_size;
    int64_t count, done; /* of this rank */
    uint64_t stamps[2];  /* this rank's exports of one kind with the same stamps are equal; EXPORT_BYTES has none */

    Device *device;
    Pattern *pattern;
    Matrix *matrix;
    Vector *vector;
    Part *part;
    void *array;
    int32_t row, a_done; /* the place that a matrix has been read up to */
} Export;

/* All are local. Every rank must release its Export at the same point, since it is a reference like any other. */
Export export_pattern(const Matrix *matrix);
Export export_matrix_values(const Matrix *matrix);
Export export_vector(const Vector *vector);
/* Of the assembly's saved part `index`. */
Export export_part(const Assembly *assembly, int32_t index, ExportKind kind);
/* Takes a copy, and is false without memory. */
bool export_bytes(const void *bytes, size_t size, Export *out);
void export_release(Export *source);

typedef struct {
    int32_t number;
    bool has_values; /* a lone part has none: its result holds them */
    bool has_order;  /* the ranks do not hold its entries in rank order */
} SavedPart;

SavedPart assembly_saved_part(const Assembly *assembly, int32_t index);

/* The next `count` elements, of at most EXPORT_BLOCK_BYTES: their rows and then their columns, or their values. */
void export_read(Export *source, int32_t count, const ExportScratch *scratch, void *block);

#endif
