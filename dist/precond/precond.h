/* Preconditioners. A PrecondType is a kind, and a Preconditioner is one made from a matrix and a branch of the
 * parameters. A new kind is one file that defines a PrecondType, and one row in precond.c. */
#ifndef DIST_PRECOND_PRECOND_H
#define DIST_PRECOND_PRECOND_H

#include "dist/krylov/krylov.h"
#include "dist/ops/diagnosis.h"
#include "dist/options/notes.h"
#include "dist/options/parameters.h"

typedef struct PrecondType PrecondType;

/* Where a matrix came from: it is sign * diag(weights) * op(this matrix). The weights may be NULL. */
typedef struct {
    Matrix *matrix;
    Operation operation;
    double sign;
    const void *weights;
} Origin;

/* Everything in it outlives the state that create() makes, and stays at the same address. */
typedef struct {
    Group *group;
    Matrix *matrix; /* replaced by its new version before refresh() */
    const int64_t
        *row_names; /* for messages: the client's number of each local row, on the device; NULL if unchanged */
    Origin origin;  /* without a matrix if it is not known */
    const Diagnosis *diagnosis;
    Parameters parameters;
    const PrecondType *usual; /* for an inner solve: its preconditioner, unless the parameters name one */
    int32_t block_size;       /* at least 1, and it divides the number of rows */
    const Vector *null_space; /* orthonormal. These four have the matrix's type and row layout, or are NULL */
    const Vector *near_null;
    const Vector *coordinates;
    const Vector *fields; /* a label for each row */
    bool needs_hermitian; /* the method is CG or MINRES, so M must be Hermitian and positive definite */
    bool needs_adjoint;   /* the method calls apply_adjoint(), so the set-up ends with prepare_adjoint() */
    const void *lender;   /* for a kind that only stands in for another preconditioner */
} PrecondInput;

/* In order of progress. */
typedef enum {
    STAGE_MORE,
    STAGE_WAITING, /* on another thread or process */
    STAGE_DONE,
} Stage;

/* A function that returns a Status is collective, and returns the same one on every rank. STATUS_NOT_SOLVED says that
 * this preconditioner does not suit this matrix, and why. After any failure the state is only destroyed. */
struct PrecondType {
    const char *name;
    const Parameter *parameters;  /* the keys that it reads, or NULL */
    const char *inner_solvers;    /* the names of their branches between bars, or NULL */
    const char *numbered_solvers; /* a branch that holds one for each label, or NULL */
    bool unsymmetric;             /* M is not Hermitian even where A is, so CG and MINRES cannot use it */
    bool complete;                /* a factorisation with no entry dropped, as the direct method needs */
    bool rectangular;             /* it also takes a rectangular matrix, and then acts on x's side */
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
    /* After each set-up, before the first apply_adjoint(). A failure here leaves it usable. May be NULL. */
    Status (*prepare_adjoint)(void *state, Error *err);
    /* z = M^-H r. NULL for one that is not linear. */
    void (*apply_adjoint)(void *state, const Vector *r, Vector *z);
    /* Where M^-1 is diagonal: its entries in device memory, which a method may apply in a pass of its own. */
    const void *(*diagonal)(const void *state);
    /* Local. Whether M^-1 r shows an error of any shape, even a smooth one behind a weak coupling. NULL for no. */
    bool (*is_strong)(const void *state);
    /* Local. How far a long set-up has come, from 0 to 1. May be NULL. */
    double (*progress)(const void *state);
    /* This rank's bytes, on the host and the device. */
    size_t (*memory)(const void *state);
    /* Local. Adds figures for the report, the same on every rank. May be NULL. */
    void (*describe)(const void *state, Notes *notes);
    void (*destroy)(void *state);
};

extern const PrecondType none_preconditioner, jacobi_preconditioner, block_jacobi_preconditioner,
    chebyshev_preconditioner, ilu0_preconditioner, ic0_preconditioner, iluk_preconditioner, ilut_preconditioner,
    banded_preconditioner, schwarz_preconditioner, lu_preconditioner, superlu_preconditioner, schur_preconditioner,
    split_preconditioner, amg_preconditioner;

/* NULL if there is no such name. */
const PrecondType *precond_find(const char *name);
/* Row `index` of the table, or NULL past its end. */
const PrecondType *precond_at(size_t index);

typedef enum {
    PRECOND_CREATE,
    PRECOND_REFRESH,
    PRECOND_ADVANCE,
    PRECOND_READY,
} PrecondPhase;

/* The owner fills `type` and `input`, leaves the rest zero, and does not move it afterwards. */
typedef struct {
    const PrecondType *type;
    PrecondInput input;
    PrecondPhase phase;
    bool is_adjoint_ready;
    void *state;
} Preconditioner;

/* Collective. Does the next stage of the set-up, if any is left. After a failure only precond_destroy() may follow. */
Status precond_advance(Preconditioner *precond, Stage *stage, Error *err);

/* Local. The input now has new values on the same pattern. precond_advance() follows, and keeps what the kind can. */
void precond_restart(Preconditioner *precond);

/* Local. Frees what it has made, so that precond_advance() would begin again. Takes one that is all zeros. */
void precond_destroy(Preconditioner *precond);

/* For one that is ready. PrecondType gives the contracts, and these cope with a function that it lacks. */
Status precond_reserve(Preconditioner *precond, int32_t columns, Error *err);
void precond_apply(const Preconditioner *precond, const Vector *r, Vector *z);
Status precond_prepare_adjoint(Preconditioner *precond, Error *err);
void precond_apply_adjoint(const Preconditioner *precond, const Vector *r, Vector *z);
void precond_describe(const Preconditioner *precond, Notes *notes);
size_t precond_memory(const Preconditioner *precond);
PrecondCalls precond_calls(const Preconditioner *precond);

/* STATUS_LIMIT if the matrix is over the limits that the parameters give LU. SuperLU has some by default. */
Status lu_check_size(const Matrix *a, Parameters parameters, bool superlu, Error *err);

#endif
