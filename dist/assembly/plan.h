/* The plan of an assembly: which input values sum into which stored ones. */
#ifndef DIST_ASSEMBLY_PLAN_H
#define DIST_ASSEMBLY_PLAN_H

#include "dist/linear/entries.h"

typedef struct {
    Group *group;
    int references;
    ScalarType type;
    uint64_t pattern_version; /* 0 for a vector */
    int64_t sent;             /* over all ranks */

    /* Stored value i is the sum of the rank's own inputs source[start[i]] up to source[start[i + 1]]. */
    int32_t stored, sources;
    int32_t *start, *source;

    /* Inputs `send_index` go to the owners of their rows. Received value merge_source[i] adds into merge_target[i]. */
    Exchange exchange;
    ExchangeBuffers buffers;
    int32_t *send_index, *merge_source;
    uint32_t *merge_target;
    Holdings holdings;
} CooPlan;

/* All three are collective, and take this rank's inputs, whose rows may be any rank's, or -1. The caller releases the
 * results, failure or not. The first makes a Pattern of the inputs. */
CooPlan *coo_plan_for_new_matrix(Work *work, const Entries *inputs, Layout *row_layout, Layout *column_layout,
                                 ScalarType type, const FormatOptions *options, Pattern **pattern);

/* *fitted has the values of `current` on a Pattern that holds the inputs too; if its own does, it is `current`. */
CooPlan *coo_plan_for_matrix(Work *work, const Entries *inputs, const Matrix *current, Matrix **fitted);
CooPlan *coo_plan_for_vector(Work *work, const Entries *inputs, const Vector *vector);

CooPlan *coo_plan_share(CooPlan *plan); /* both take NULL */
void coo_plan_release(CooPlan *plan);

/* Collective. to = add_to + the sums of `inputs`, where add_to may be NULL. Whether all results are finite, on every
 * rank; true after a failure. */
bool coo_plan_apply(Work *work, CooPlan *plan, const void *inputs, const void *add_to, void *to);

#endif
