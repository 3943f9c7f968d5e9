/* What a preconditioner provides. A new one is one file that defines a PrecondType, and one row in precond.c. */
#ifndef DIST_PRECOND_PRECOND_H
#define DIST_PRECOND_PRECOND_H

#include "dist/linear/matrix.h"
#include "dist/ops/diagnosis.h"
#include "dist/options/notes.h"
#include "dist/options/parameters.h"

/* Everything in it outlives the state that create() makes, and stays at the same address. */
typedef struct {
    Group *group;
    Matrix *matrix;            /* replaced by its new version before refresh() */
    const Matrix *partitioned; /* the client's matrix if `matrix` is its renumbered twin, or else NULL */
    const Diagnosis *diagnosis;
    const char *parameters;   /* checked; read them with parameter_number() and its kin */
    int32_t block_size;       /* at least 1, and it divides the number of rows */
    const Vector *null_space; /* orthonormal. These three have the matrix's type and row layout, or are NULL */
    const Vector *near_null;
    const Vector *coordinates;
    bool needs_hermitian; /* the method is CG or MINRES, so M must be Hermitian and positive definite */
    bool needs_adjoint;   /* the method calls apply_adjoint() */
} PrecondInput;

typedef enum {
    STAGE_MORE,
    STAGE_WAITING, /* on another thread or process */
    STAGE_DONE,
} Stage;

/* A function that returns a Status is collective, and returns the same one on every rank. STATUS_NOT_SOLVED says that
 * this preconditioner does not suit this matrix, and why. After any failure the state is only destroyed. */
typedef struct {
    const char *name;
    const Parameter *parameters; /* the keys that it reads, or NULL */
    bool unsymmetric;            /* M is not Hermitian even where A is, so CG and MINRES cannot use it */
    bool rectangular;            /* it also takes a rectangular matrix, and then acts on x's side */
    /* Starts the set-up and does little work. It may leave *state half built: destroy() accepts that, and NULL. */
    Status (*create)(const PrecondInput *input, void **state, Error *err);
    /* Does the next stage of the set-up. Other jobs run between stages. NULL if create() and refresh() do it all. */
    Status (*advance)(void *state, Stage *stage, Error *err);
    /* Restarts the set-up for new values on the same pattern; advance() follows. NULL to be made anew instead. */
    Status (*refresh)(void *state, Error *err);
    /* After the set-up: makes room to apply it to `columns` at once. A failure here leaves it usable. May be NULL. */
    Status (*reserve)(void *state, int32_t columns, Error *err);
    /* Collective. z = M^-1 r, on distinct vectors. It allocates nothing, and no column's bits depend on another. */
    void (*apply)(void *state, const Vector *r, Vector *z);
    /* z = M^-H r. NULL if there is none. */
    void (*apply_adjoint)(void *state, const Vector *r, Vector *z);
    /* Where M^-1 is diagonal: its entries in device memory, which a method may apply in a pass of its own. */
    const void *(*diagonal)(const void *state);
    /* Local. Whether M^-1 r shows an error of any shape, even a smooth one behind a weak coupling. NULL for no. */
    bool (*is_strong)(const void *state);
    /* This rank's bytes, on the host and the device. */
    size_t (*memory)(const void *state);
    /* Local. Adds figures for the report, the same on every rank. May be NULL. */
    void (*describe)(const void *state, Notes *notes);
    void (*destroy)(void *state);
} PrecondType;

extern const PrecondType none_preconditioner, jacobi_preconditioner, block_jacobi_preconditioner,
    chebyshev_preconditioner, ilu0_preconditioner, ic0_preconditioner, iluk_preconditioner, ilut_preconditioner,
    banded_preconditioner, schwarz_preconditioner, lu_preconditioner, schur_preconditioner, amg_preconditioner;

/* NULL if there is no such name. */
const PrecondType *precond_find(const char *name);
/* Row `index` of the table, or NULL past its end. */
const PrecondType *precond_at(size_t index);

/* STATUS_LIMIT if the matrix is too large for `lu`, and so for the direct method. */
Status lu_check_size(const Matrix *a, const char *parameters, Error *err);

#endif
