/* The ways to apply a pair of triangular factors on one rank. All of it is local. */
#ifndef DIST_PRECOND_FACTORS_TRIANGULAR_H
#define DIST_PRECOND_FACTORS_TRIANGULAR_H

#include "kernels/factorization.h"
#include "kernels/storage.h"

#define TRIANGULAR_MODES "exact|sweeps|host"
typedef enum {
    TRIANGULAR_EXACT,  /* substitution on the device, unless a long chain of rows makes the host quicker */
    TRIANGULAR_SWEEPS, /* a few Jacobi sweeps on each factor, which are plain multiplies */
    TRIANGULAR_HOST,   /* substitution on the host */
} TriangularMode;

typedef struct {
    TriangularMode mode;
    int32_t sweeps;
    bool single; /* sweep in single precision */
} TriangularOptions;

/* All zeros is an empty one. */
typedef struct {
    Factorization factors;
    TriangularOptions options;
    Storage triangles[2]; /* sweeps: the strict lower and upper parts, balanced */
    void *values[2], *before, *after;
    Lu on_host;
    void *staged; /* one column, for the host */
    bool prepared;
} Triangular;

/* Room for some columns. It serves any Triangular of the same size and options. */
typedef struct {
    Dense sweep[3];
} TriangularWorkspace;

/* Follows every change of t->factors' values. Work on the pattern is done only the first time. */
void triangular_prepare(Work *work, Triangular *t, const TriangularOptions *options);
TriangularWorkspace triangular_workspace(Work *work, Holdings *holdings, const Triangular *t, int32_t columns);
/* z = U^-1 L^-1 r, or nearly. z may be r. */
void triangular_solve(Device *device, const Triangular *t, const TriangularWorkspace *workspace, Dense r, Dense z,
                      int32_t columns);
size_t triangular_memory(const Device *device, const Triangular *t);
void triangular_release(Device *device, Triangular *t);

/* Local. ILU(0) in place: on the device, unless it is a GPU and would meet dense rows or a long chain. */
void triangular_factor(Work *work, Factorization *f);

#endif
