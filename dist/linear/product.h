/* Sparse products of distributed matrices, with a symbolic phase that is reused while only values change. */
#ifndef DIST_LINEAR_PRODUCT_H
#define DIST_LINEAR_PRODUCT_H

#include "dist/linear/matrix.h"

typedef enum {
    PRODUCT_AB,   /* A B */
    PRODUCT_PTAP, /* B' A B, with the plain transpose */
} ProductKind;

typedef struct ProductPlan ProductPlan;

/* Collective. The result has the wider of the two types. *plan starts as NULL, and is replaced when it does not fit
 * the operands' patterns; `reused` says whether it did fit. A failure leaves *plan as it was. */
Status matrix_product(ProductKind kind, const Matrix *a, const Matrix *b, const FormatOptions *options,
                      ProductPlan **plan, Matrix **out, bool *reused, Error *err);

void product_plan_destroy(ProductPlan *plan); /* takes NULL */

#endif
