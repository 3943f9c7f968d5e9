/* Compressed sparse rows in device memory: the form in which set-up code sees a rank's entries. */
#ifndef KERNELS_CSR_H
#define KERNELS_CSR_H

#include "kernels/work.h"

/* A view: it points at arrays and owns none. They are temporaries of the Work that made them, until csr_keep() or its
 * like holds them for longer. Columns ascend within a row, and do not repeat. */
typedef struct {
    int32_t rows, columns, entries;
    int32_t *start; /* rows + 1 */
    int32_t *column;
    void *values; /* NULL for a bare pattern */
} Csr;

/* Lets the arrays outlive the Work. */
void csr_keep(Work *work, Holdings *holdings, const Csr *csr);

/* The logarithm of the number of threads that should share one of its rows in a step; see kernels/steps/team.h. */
int32_t csr_team_shift(const Device *device, const Csr *csr);

/* Scans `lengths`, which has room for rows + 1, into the row starts, and allocates the columns for the caller to fill.
 */
Csr csr_allocate(Work *work, int32_t rows, int32_t columns, int32_t *lengths);

/* The pattern of `count` distinct entries. *source, a temporary with one number for each, is sorted along with them. */
Csr csr_from_entries(Work *work, int32_t rows, int32_t columns, int32_t count, const int32_t *row,
                     const int32_t *column, int32_t **source);

/* The pattern of the transpose. Its entry i is entry (*source)[i] of `a`. */
Csr csr_transpose(Work *work, const Csr *a, int32_t **source);

/* Some rows and columns of a pattern, as the step select_entries says. Its entry i is entry (*source)[i] of `whole`. */
Csr csr_select(Work *work, const Csr *whole, const int32_t *rows, int32_t row_count, const int32_t *map,
               int32_t column_count, int32_t **source);

/* The pattern of A B, whose size is counted in 64 bits before it is allocated. The workspace is bounded
 * whatever the number of products. The columns of A and B need not ascend. */
Csr csr_product_pattern(Work *work, const Csr *a, const Csr *b);

/* Fills c->values with A B, summing in a fixed order. `c` has the pattern of the product. A GPU is quicker on heavy
 * rows if the columns of B ascend. */
void csr_product_values(Work *work, ScalarType type, const Csr *a, const Csr *b, const Csr *c);

#endif
