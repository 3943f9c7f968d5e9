/* Sums of distributed matrices, with a symbolic phase that is reused while only values change. */
#ifndef DIST_OPS_SUM_H
#define DIST_OPS_SUM_H

#include "dist/linear/matrix.h"

typedef struct SumPlan SumPlan;

/* Collective. alpha A + beta B on the union of the patterns, in the wider of the two types. `options` may be NULL.
 * *plan starts as NULL, and is replaced when it does not fit the operands' patterns; `reused` says whether it did fit.
 * A failure leaves *plan as it was. */
Status matrix_sum(Number alpha, const Matrix *a, Number beta, const Matrix *b, const FormatOptions *options,
                  SumPlan **plan, Matrix **out, bool *reused, Error *err);

void sum_plan_destroy(SumPlan *plan); /* takes NULL */

#endif
