/* Many sets of values for one part of a matrix. They keep the other parts as they were, whatever is updated later. */
#ifndef DIST_ASSEMBLY_VALUE_SETS_H
#define DIST_ASSEMBLY_VALUE_SETS_H

#include "dist/assembly/assembly.h"

typedef struct {
    int references;
    Vector *values; /* a column for each set, in the order in which the part's entries were sent */
    Matrix *first;  /* the matrix with the first set; all the others have its pattern */
    Assembly *assembly;
    int32_t number; /* of the part */
} ValueSets;

/* Collective. `values` has the assembly's type and must not change; `current` is as for assembly_update(). */
Status value_sets_create(const Assembly *assembly, const Matrix *current, int32_t number, Vector *values,
                         ValueSets **out, Error *err);
ValueSets *value_sets_share(ValueSets *sets); /* both take NULL */
void value_sets_release(ValueSets *sets);

/* Collective. The matrix with one set, for the caller to release. */
Status value_sets_matrix(const ValueSets *sets, int32_t set, Matrix **out, Error *err);

/* Local, and the same on every rank. Whether rank 0 has the whole matrix and all the values. */
bool value_sets_on_first_rank(const ValueSets *sets);

/* Local, for rank 0 if so. Sums some sets into the columns of `to`, in the order of the pattern's rows. */
void value_sets_assemble(Work *work, const ValueSets *sets, int32_t first, int32_t count, Dense to);

#endif
