/* The square piece of a matrix that one rank factors: its own rows, those and some layers around them, or, on rank 0,
 * all of it. Its rows are the rank's own and then its ghosts. */
#ifndef DIST_OPS_SUBDOMAIN_H
#define DIST_OPS_SUBDOMAIN_H

#include "dist/linear/matrix.h"

enum {
    OVERLAP_WHOLE = -1
};

typedef struct {
    const Layout *layout;
    bool exchanges; /* false where each rank has just its A block */
    int32_t owned, rows;
    Ghosts ghosts;
    Halo halo;
    Csr pattern;
    Remap fetch;
    int32_t *source;
} Subdomain;

/* Room to move some columns into a subdomain and back. */
typedef struct {
    ExchangeBuffers in, out;
} SubdomainBuffers;

/* Collective. */
Subdomain subdomain_create(Work *work, Holdings *holdings, const Matrix *a, int32_t overlap);
/* Collective. The piece of this version of the matrix. Its values are temporary and must not be changed. */
Csr subdomain_matrix(Work *work, const Subdomain *subdomain, const Matrix *a);
/* Local. -1 stays -1. */
int64_t subdomain_global_row(Work *work, const Subdomain *subdomain, int32_t row);
SubdomainBuffers subdomain_buffers(Work *work, Holdings *holdings, const Subdomain *subdomain, size_t row_size);

/* Collective, for a subdomain that exchanges; they allocate nothing. Without `ghosts`, the first puts zeros in the
 * ghosts' rows, and the second ignores them; with it, the second adds them to their owners' values. */
void subdomain_restrict(const Subdomain *subdomain, SubdomainBuffers *buffers, const Vector *r, Dense local,
                        bool ghosts);
void subdomain_prolong(const Subdomain *subdomain, SubdomainBuffers *buffers, Dense local, const Vector *z,
                       bool ghosts);

#endif
