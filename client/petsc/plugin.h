/* What the files of the PETSc plug-in share. Every function is collective. */
#ifndef SPARSED_PETSC_PLUGIN_H
#define SPARSED_PETSC_PLUGIN_H

#include <petscksp.h>
#include <sparsed_mpi.h>

#if PETSC_VERSION_LT(3, 21, 0) || defined(PETSC_HAVE_MPIUNI)
#error "the plug-in needs PETSc 3.21 or later, built with MPI"
#elif defined(PETSC_USE_REAL_DOUBLE)
#define SCALAR_TYPE (PetscDefined(USE_COMPLEX) ? SPARSED_C128 : SPARSED_F64)
#elif defined(PETSC_USE_REAL_SINGLE)
#define SCALAR_TYPE (PetscDefined(USE_COMPLEX) ? SPARSED_C64 : SPARSED_F32)
#else
#error "sparsed computes in single or double precision"
#endif

/* Turns a failed call of the collective client into an error of PETSc's. */
#define CALL_SPARSED(communicator, mpi, call) \
    PetscCheck((call) == SPARSED_OK, communicator, PETSC_ERR_LIB, "sparsed: %s", sparsed_mpi_error(mpi))

/* ---- connection.c ---- */

/* All solvers on the same ranks share one connection, which lasts until PetscFinalize(). */
PetscErrorCode connection_get(MPI_Comm communicator, sparsed_mpi **mpi);
bool connections_are_open(void);

/* ---- settings.c: the -sparsed_ options of one KSP ---- */

typedef struct {
    char method[SPARSED_WORD_SIZE], preconditioner[SPARSED_WORD_SIZE];
    char parameters[4096];
    sparsed_storage storage;
    PetscReal deadline;
} Settings;

/* Takes those without a prefix, and then those with this one, which may be NULL. */
PetscErrorCode settings_read(Settings *settings, const char *prefix);

/* ---- mirror.c: the daemon's copy of a Mat ---- */

typedef struct {
    sparsed_mpi_matrix *matrix;
    sparsed_mpi_solver *solvers[2]; /* for the matrix and its transpose, made on first use */
    uint64_t solver_keys[2];        /* of what each was made with */
    uint64_t pattern_hash;          /* of this rank's rows */
    PetscObjectId id;
    PetscObjectState state;
    Vec probe, product; /* the Mat times `probe`, when it was sent */
    PetscInt patterns_sent, values_sent;
} Mirror;

/* Sends what has changed. If the Mat holds a NaN or an Inf, it sends nothing, and *is_finite is false. */
PetscErrorCode mirror_follow(Mirror *mirror, sparsed_mpi *mpi, Mat a, const sparsed_storage *storage, bool *is_finite);

/* A solver with these choices, and with the block size and the null spaces of the KSP's matrices. */
PetscErrorCode mirror_solver(Mirror *mirror, sparsed_mpi *mpi, KSP ksp, sparsed_solve_options choices,
                             sparsed_mpi_solver **solver);
PetscErrorCode mirror_clear(Mirror *mirror);

#endif
