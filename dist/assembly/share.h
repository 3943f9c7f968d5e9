/* Taking objects to the ranks' host memories and back, all ranks at once, for saved state.
 *
 * Each object is a sequence of elements that does not depend on the rank count. An export gives every rank one
 * contiguous range of it, in rank order. An import takes any such division, on any rank count; even ones work best.
 * Everything here is collective, and an import checks its data as it would a client's. */
#ifndef DIST_ASSEMBLY_SHARE_H
#define DIST_ASSEMBLY_SHARE_H

#include "dist/assembly/assembly.h"

/* An import reads neither `first` nor `total`, and leaves the arrays to its caller. */
typedef struct {
    int64_t first, count, total; /* this rank's elements, and all */
    int32_t index_size;          /* 4 or 8 bytes; indices start at 0 */
    size_t value_size;           /* bytes of values in one element; 0 if there are none */
    void *rows, *columns, *values;
} Share;

/* Local. Frees the arrays of an export, which come from host_alloc(). */
void share_free(Share *share);

/* An element is one entry, by row and then by column. */
Status matrix_export(const Matrix *matrix, Share *out, Error *err);
Status matrix_import(Group *group, ScalarType type, int64_t rows, int64_t columns, const FormatOptions *options,
                     const Share *share, Matrix **out, Error *err);

/* An element is one row, with the values of all columns together. There are no indices. */
Status vector_export(const Vector *vector, Share *out, Error *err);
Status vector_import(Group *group, ScalarType type, int64_t rows, int32_t columns, const Share *share, Vector **out,
                     Error *err);

/* Local. How many parts there are to save. It counts the assembly's own, which have negative numbers. */
int32_t assembly_saved_parts(const Assembly *assembly);

/* An element is one entry of the part, in input order. A lone part has no values: its result holds them. */
Status assembly_export(const Assembly *assembly, int32_t index, int32_t *number, Share *out, Error *err);

/* Call it for each saved part of a new Assembly. That then serves the imported matrix or vector with no commit, and
 * builds its plan at the first update. */
Status assembly_import(Assembly *assembly, int32_t number, const Share *share, Error *err);

#endif
