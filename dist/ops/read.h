/* Reading a range of rows back to rank 0, in chunks. Entries come by row and then by column, numbered from 0. */
#ifndef DIST_OPS_READ_H
#define DIST_OPS_READ_H

#include "dist/assembly/spread.h"
#include "dist/linear/matrix.h"

/* Holds its own copy of the rows in device memory, so the matrix may change or go. */
typedef struct MatrixReader MatrixReader;

/* Collective. A negative `rows` takes all from `first_row` on. */
Status matrix_reader_create(const Matrix *a, int64_t first_row, int64_t rows, MatrixReader **out, Error *err);
void matrix_reader_destroy(MatrixReader *reader); /* takes NULL */

int64_t matrix_reader_rows(const MatrixReader *reader);
int64_t matrix_reader_entries(const MatrixReader *reader);

typedef enum {
    READ_OFFSETS, /* rows + 1 of int64_t, from 0 */
    READ_ROWS,    /* int64_t for each entry, in the matrix's numbering */
    READ_COLUMNS, /* the same */
    READ_VALUES,  /* in the matrix's type */
} ReadArray;

/* Collective. Elements `first` to `first + count` of one array go to rank 0's `data`, which need not be aligned. */
Status matrix_reader_read(const MatrixReader *reader, ReadArray array, int64_t first, int64_t count, void *data,
                          Error *err);

/* Collective. All of the rows, columns and values, each rank with its own. */
Status matrix_reader_spread(const MatrixReader *reader, Spread *spread, Error *err);

#endif
