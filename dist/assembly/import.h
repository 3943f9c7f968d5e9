/* Making matrices, vectors and parts from saved elements, a few at a time, on any rank count. None needs more memory
 * than it took to make the first time. All are collective, and check their data as they would a client's. */
#ifndef DIST_ASSEMBLY_IMPORT_H
#define DIST_ASSEMBLY_IMPORT_H

#include "dist/assembly/assembly.h"

/* Saved elements, of which any rank can read any range into host memory. An array that is not wanted is NULL. */
typedef struct Feed {
    int64_t count;
    int32_t index_size;
    Status (*read)(struct Feed *feed, int64_t first, int64_t count, void *rows, void *columns, void *values,
                   Error *err);
} Feed;

/* Indices come by row and then by column. The caller releases the pattern. */
Status import_pattern(Group *group, ScalarType type, int64_t rows, int64_t columns, const FormatOptions *options,
                      Feed *indices, Pattern **out, Error *err);
/* `indices` are those that the pattern was imported from. */
Status import_matrix(Pattern *pattern, ScalarType type, Feed *indices, Feed *values, Matrix **out, Error *err);

/* An element is one value, column after column; or with `by_rows` one row, with the values of all columns. */
Status import_vector(Group *group, ScalarType type, int64_t rows, int32_t columns, Feed *values, bool by_rows,
                     Vector **out, Error *err);

/* Entries come in input order, and are placed as a client's would be. The caller releases the results. */
Status import_part(Group *group, int64_t rows, int64_t columns, Feed *indices, Part **out, Error *err);
Status import_part_values(Part *part, ScalarType type, Feed *values, PartValues **out, Error *err);

/* For each saved part of a new Assembly, which then needs no commit, and builds its plan at the first update. `values`
 * may be NULL. */
Status assembly_adopt(Assembly *assembly, int32_t number, Part *part, const PartValues *values, Error *err);

#endif
