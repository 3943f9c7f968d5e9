/* A part is one client's list of entries, spread over the ranks as it arrives. Its indices and each set of its values
 * are appended in chunks of any size, from rank 0's host memory, which need not be aligned.
 *
 * Rows and columns may take turns, as long as an entry's row comes first; for CSR, all offsets come first.
 * Functions that return a Status are collective, and only rank 0's `data` is read. After a failed write, the part or
 * the values are good only for releasing. */
#ifndef DIST_ASSEMBLY_PART_H
#define DIST_ASSEMBLY_PART_H

#include "dist/linear/vector.h"

typedef struct Part Part;
typedef struct PartValues PartValues;

typedef struct {
    int64_t rows, columns; /* of the whole matrix or right-hand side */
    int64_t entries;       /* duplicates and skipped entries included */
    bool csr;              /* the row array is rows + 1 offsets, which start at `base` */
    int32_t row_size;      /* bytes in a row index or offset: 4 or 8 */
    int32_t column_size;   /* the same, or 0 without a column array: every entry is then in the first column */
    int32_t base;          /* 0 or 1; an entry with a negative index is skipped under both */
} PartShape;

Status part_create(Group *group, const PartShape *shape, Part **out, Error *err);
Status part_write_rows(Part *part, int64_t count, const void *data, Error *err);
Status part_write_columns(Part *part, int64_t count, const void *data, Error *err);

/* A COO part's entries go in blocks to the owners of the blocks' first rows. Given just those rows, part_place()
 * decides that beforehand, as writing all of them would. */
int64_t part_block_length(const Part *part);
Status part_place(Part *part, int64_t count, const void *samples, Error *err);

/* Checks that all indices have come and are in range, naming the first that is not. The part is then immutable. */
Status part_finish(Part *part, Error *err);

const PartShape *part_shape(const Part *part);
Part *part_share(Part *part);
void part_release(Part *part); /* takes NULL */

/* One value for each entry of a part, in input order, written once it is finished. They hold a reference to the part.
 */
Status part_values_create(Part *part, ScalarType type, PartValues **out, Error *err);
Status part_values_write(PartValues *values, int64_t count, const void *data, Error *err);
/* Both at once, for all of the part's values. */
Status part_values_from_array(Part *part, ScalarType type, const void *data, PartValues **out, Error *err);

/* The values of a resident vector of one column. Where they lie right they are not copied: use and destroy them before
 * the vector changes. */
Status part_values_from_vector(Part *part, const Vector *vector, PartValues **out, Error *err);

/* Makes complete values those of another part with the same entries, however that is placed. */
Status part_values_move(PartValues *values, Part *part, Error *err);

void part_values_destroy(PartValues *values); /* takes NULL */

#endif
