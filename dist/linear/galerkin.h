/* The triple product R A P, where R is the transpose of P, as two products with reusable symbolic phases. */
#ifndef DIST_LINEAR_GALERKIN_H
#define DIST_LINEAR_GALERKIN_H

#include "dist/linear/rows.h"

/* A view that owns no arrays, like Csr. */
typedef struct {
    Rows r; /* a bare pattern */
    Remap to_r;
    RowsProduct ap, rap;
} Galerkin;

/* Collective. */
Galerkin galerkin_pattern(Work *work, const Rows *a, const Rows *p);
void galerkin_keep(Work *work, Holdings *holdings, const Galerkin *galerkin);

/* Collective. R with its values, conjugated if asked; then R A P. */
Rows galerkin_restriction(Work *work, const Galerkin *galerkin, const Rows *p, bool conjugated);
Rows galerkin_values(Work *work, const Galerkin *galerkin, const Rows *r, const Rows *a, const Rows *p);

#endif
