/* The user's choice of method, preconditioner and parameters. */
#ifndef DIST_SOLVER_CHOICE_H
#define DIST_SOLVER_CHOICE_H

#include "dist/krylov/krylov.h"
#include "dist/precond/precond.h"

/* Zero, NULL and "" mean the default in every field. The solver copies all of it, the vectors included. */
typedef struct {
    const char *method;         /* auto, cg, minres, gmres, fgmres, bicg, bicgstab, lsqr, direct */
    const char *preconditioner; /* auto, none, jacobi, ilu0, ic0, ilut, amg, ... */
    const char *parameters;     /* "key=value,key=value", as docs/solvers.md lists them */
    int32_t block_size;         /* unknowns per node */
    const Vector *null_space;   /* columns that span the null space of op(A); x is kept orthogonal to them */
    const Vector *near_null;    /* multigrid: columns on which A is small */
    const Vector *coordinates;  /* multigrid: 1 to 3 columns; each row holds the position of its node */
    const Vector *fields;       /* split: one column, with the label of each row's field */
} SolverOptions;

/* The user's choice, where NULL is `auto`. */
typedef struct {
    const Method *method;
    const PrecondType *precond;
    ParameterTree parameters;
    int32_t block_size;
} Choice;

/* Local. Looks up the names, and checks the parameters and the pairing. */
Status choice_read(const char *method, const char *precond, const char *parameters, Choice *out, Error *err);

/* Local. Whether the residual as sent is the only test. */
bool choice_is_plain(const Choice *choice);

/* Local. Refuses a choice that cannot apply to a matrix of this shape. */
Status choice_check_shape(const Choice *choice, int64_t rows, int64_t columns, Error *err);

#endif
