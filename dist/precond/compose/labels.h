/* Which field each row belongs to: by the user's labels, by the block size, or from the matrix itself. */
#ifndef DIST_PRECOND_COMPOSE_LABELS_H
#define DIST_PRECOND_COMPOSE_LABELS_H

#include "dist/precond/support.h"

enum {
    FIELD_LIMIT = 32
};

/* A view that owns no arrays, like Csr. */
typedef struct {
    int32_t *of_column; /* device, for each owned row and then each ghost */
    int64_t *leader;    /* device, for each owned row: the first row of its node; NULL if nodes are not known */
    int32_t count;
    int32_t values[FIELD_LIMIT]; /* those in use, ascending */
} Labels;

/* Collective. `rows` are those of the input's matrix. The arrays are temporaries. */
Labels labels_find(Work *work, const PrecondInput *input, const Rows *rows);

/* The field that is most like a pressure: a constant in it loads the equations least. */
typedef struct {
    int32_t index;   /* among the labels' values */
    bool stands_out; /* it alone is elliptic */
} EllipticField;

/* Collective. */
EllipticField labels_elliptic_field(Work *work, const Labels *labels, const Rows *rows);

/* Collective. Whether the matrix has several unknowns at each node, of which just one is elliptic. False if there is no
 * memory to find out. */
bool matrix_has_pressure(const Matrix *a, int32_t block_size);

#endif
