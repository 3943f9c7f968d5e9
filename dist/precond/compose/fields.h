/* Fields of unknowns, the blocks of a matrix between them, and the inner solver of a block. */
#ifndef DIST_PRECOND_COMPOSE_FIELDS_H
#define DIST_PRECOND_COMPOSE_FIELDS_H

#include "dist/linear/product.h"
#include "dist/precond/support.h"

/* Some of a matrix's unknowns, numbered on their own. Each stays on its rank. A view that owns no arrays, like Csr. */
typedef struct {
    Layout *layout;
    int32_t *rows;        /* device: their local rows in the matrix */
    const int64_t *names; /* device: the client's numbers of those rows */
    Ghosts ghosts;        /* the members among the matrix's ghosts */
    int32_t *map;         /* device, for each column of the merged rows: its local number in the field, or -1 */
} Field;

/* Collective. The field of the input's rows whose flag is 1, kept by `holdings`. `flags` has room for one more than the
 * columns of the merged rows, and is used up. */
Field field_create(Work *work, Holdings *holdings, const PrecondInput *input, int32_t *flags);

/* Local. A block with its values. NULL stands for all rows, or all columns. */
Rows field_cut(Work *work, const Rows *whole, const Field *rows, const Field *columns);

/* Local. Copies the field's rows out of a whole vector, or into one. */
void field_take(const Field *field, const Vector *whole, const Vector *part);
void field_place(const Field *field, const Vector *part, const Vector *whole);

/* Collective. Makes *block from the rows. If there is one already, they have its pattern, which is kept. */
void block_update(Work *work, Matrix **block, const Rows *rows);
size_t block_memory(const Matrix *block); /* takes NULL */

/* The first is collective, and makes what the second gives. The block keeps its adjoint for as long as it lives. */
void block_prepare_adjoint(Work *work, const Matrix *block);
const Matrix *block_adjoint(const Matrix *block);

/* A matrix on one field that stands in for the whole: a combination of all equations, in that field's unknowns. All
 * zeros is an empty one. */
typedef struct {
    Matrix *weights; /* the field's rows by all columns */
    Matrix *columns; /* the field's columns of the whole */
    Matrix *product;
    ProductPlan *plan;
} ReducedSystem;

/* Collective. Makes it, or gives it new values on the same patterns. */
void reduced_update(Work *work, ReducedSystem *reduced, const Rows *whole, const Field *field, const Rows *weights);
size_t reduced_memory(const ReducedSystem *reduced);
void reduced_release(ReducedSystem *reduced);

#endif
