/* The square piece of a matrix that one rank factors: its own rows, those and some layers around them, or, on rank 0,
 * all of it. Its rows are the rank's own and then its ghosts. */
#ifndef DIST_OPS_SUBDOMAIN_H
#define DIST_OPS_SUBDOMAIN_H

#include "dist/linear/matrix.h"
#include "dist/options/parameters.h"

#define SUBDOMAINS "rank|whole"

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

/* The overlap that the parameters `subdomain` and `overlap` ask for. */
int32_t subdomain_overlap(Parameters parameters, int32_t usual);

/* Collective. */
Subdomain subdomain_create(Work *work, Holdings *holdings, const Matrix *a, int32_t overlap);
/* Collective. The piece of this version of the matrix. Its values are temporary and must not be changed. */
Csr subdomain_matrix(Work *work, const Subdomain *subdomain, const Matrix *a);
/* Local. -1 stays -1. */
int64_t subdomain_global_row(Work *work, const Subdomain *subdomain, int32_t row);
SubdomainBuffers subdomain_buffers(Work *work, Holdings *holdings, const Subdomain *subdomain, size_t row_size);

/* What an application does with the rows that a subdomain shares with other ranks. */
typedef struct {
    bool reads_ghosts, adds_ghosts;
} SchwarzForm;

/* Restricted Schwarz keeps only a rank's own part of its result, and so its adjoint reads only that part of r. It is
 * the better preconditioner, but only the additive form, which does both, is Hermitian. */
static inline SchwarzForm schwarz_form(int32_t overlap, bool hermitian, bool adjoint)
{
    bool additive = hermitian || overlap == OVERLAP_WHOLE;

    return (SchwarzForm){.reads_ghosts = additive || !adjoint, .adds_ghosts = additive || adjoint};
}

/* Collective, for a subdomain that exchanges; they allocate nothing. Without `ghosts`, the first puts zeros in the
 * ghosts' rows, and the second ignores them; with it, the second adds them to their owners' values. */
void subdomain_restrict(const Subdomain *subdomain, SubdomainBuffers *buffers, const Vector *r, Dense local,
                        bool ghosts);
void subdomain_prolong(const Subdomain *subdomain, SubdomainBuffers *buffers, Dense local, const Vector *z,
                       bool ghosts);

#endif
