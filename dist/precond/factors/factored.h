/* What every preconditioner made of triangular factors shares. Each rank factors its subdomain: the host finds orders,
 * and a pattern or the factors, where that is needed; the device does ILU(0) on a pattern, and applies the factors. */
#ifndef DIST_PRECOND_FACTORS_FACTORED_H
#define DIST_PRECOND_FACTORS_FACTORED_H

#include "dist/ops/subdomain.h"
#include "dist/precond/factors/recipe.h"
#include "dist/precond/factors/triangular.h"
#include "dist/precond/support.h"

typedef struct {
    const char *label; /* for messages */
    Recipe recipe;
    TriangularOptions triangular;
    int32_t overlap;
    int32_t factor_sweeps; /* 0 for the exact ILU(0) */
    double shift;
    bool definite; /* Cholesky: the shift grows until every pivot is positive */
} FactorOptions;

typedef enum {
    PHASE_START,
    PHASE_HOST,
    PHASE_FACTOR,
    PHASE_PREPARE,
} FactorPhase;

typedef struct {
    SubdomainBuffers buffers;
    TriangularWorkspace triangular;
    Dense local, permuted;
} FactoredWorkspace;

typedef struct {
    PrecondBase base;
    FactorOptions options;
    FactorPhase phase;
    Subdomain subdomain;
    HostJob job;
    Triangular forward, adjoint;
    /* In device memory, and kept with the factors. Any may be NULL. */
    int32_t *source, *adjoint_source, *row_order, *column_order;
    int32_t *lu_order; /* host: the column order that LU chose, for new values */
    double shift;
    int64_t entries, replaced_pivots; /* over all ranks */
    double colours;
    FactoredWorkspace workspace;
} Factored;

/* ILU(0) on overlapping subdomains: what `schwarz` uses unless it is given an inner solver. */
extern const PrecondType schwarz_factors_preconditioner;

Status factored_create(const PrecondInput *input, const FactorOptions *options, void **state, Error *err);
Status factored_advance(void *state, Stage *stage, Error *err);
Status factored_refresh(void *state, Error *err);
size_t factored_memory(const void *state);
void factored_describe(const void *state, Notes *notes);
void factored_destroy(void *state);

Status factored_reserve(void *state, int32_t columns, Error *err);
void factored_apply(void *state, const Vector *r, Vector *z);
Status factored_prepare_adjoint(void *state, Error *err);
void factored_apply_adjoint(void *state, const Vector *r, Vector *z);

#endif
