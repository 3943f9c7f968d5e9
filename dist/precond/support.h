/* What the set-ups of several preconditioners share. */
#ifndef DIST_PRECOND_SUPPORT_H
#define DIST_PRECOND_SUPPORT_H

#include "dist/comm/reduce.h"
#include "dist/linear/multiply.h"
#include "dist/precond/precond.h"
#include "kernels/search.h"

/* Every state that precond_allocate() makes begins with this. */
typedef struct {
    const PrecondInput *input;
    Holdings holdings;  /* what the set-up made */
    Holdings workspace; /* what reserve() made */
    int32_t reserved;   /* columns */
} PrecondBase;

/* Local. A zeroed state of `size` bytes in *state, or NULL and a failed Work. */
void *precond_allocate(Work *work, const PrecondInput *input, size_t size, void **state);
size_t precond_base_memory(const void *state);
void precond_base_destroy(void *state);

/* Collective. Ends a reserve(): `fresh` replaces the workspace if every rank is fine, and is released otherwise. */
Status precond_commit_workspace(Work *work, PrecondBase *base, Holdings *fresh, int32_t columns);

/* Local. `columns` columns of `rows` scalars, which `holdings` keeps. */
Dense dense_keep(Work *work, Holdings *holdings, int32_t rows, int32_t columns, ScalarType type);

/* Local. The client's number of each local row, in device memory. */
const int64_t *client_rows(Work *work, const PrecondInput *input);

/* Collective. The lowest of the ranks' global rows, where -1 is none, in the client's numbering. */
int64_t first_faulty_row(Work *work, const PrecondInput *input, int64_t row);

/* Collective. Fails on every rank if a search found one of any rank's rows: "`before` row N (counting from 0)`after`".
 */
void refuse_marked_row(Work *work, const PrecondInput *input, const int32_t *marker, const char *before,
                       const char *after);

#endif
