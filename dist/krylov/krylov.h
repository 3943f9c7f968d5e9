/* What a Krylov method provides, and what it works with. A new one is a file that defines a Method, a row in
 * krylov.c, and its scalar recurrences in kernels/steps/recurrences/.
 *
 * A method makes passes. A pass solves A d = r from d = 0, where |r| is near 1, and ends when a recurrence
 * stops the column. Guesses, restarts and true residuals are the caller's business. Preconditioning is on the right,
 * so the norm that a method tests is that of the residual itself, with the weights of its rows. */
#ifndef DIST_KRYLOV_KRYLOV_H
#define DIST_KRYLOV_KRYLOV_H

#include "dist/comm/reduce.h"
#include "dist/linear/multiply.h"
#include "dist/options/parameters.h"

/* Vectors of b's length, and of x's. A method numbers its own from the FREE ones on, and has at least one of x's. */
enum {
    RANGE_RESIDUAL, /* r; the method may overwrite it */
    RANGE_FREE
};
enum {
    DOMAIN_CORRECTION, /* d */
    DOMAIN_ITERATE,    /* the caller's */
    DOMAIN_FREE
};

typedef struct {
    int32_t range_vectors, domain_vectors;
    int32_t scalars; /* Numbers in device memory for each column, beyond its Coefficients */
    int32_t cycle;   /* the most iterations of one pass, or 0 */
} MethodShape;

/* The preconditioner M, as a method sees it. dist/precond/precond.h gives each function's contract. */
typedef struct {
    void *state;
    void (*apply)(void *state, const Vector *r, Vector *z);
    void (*apply_adjoint)(void *state, const Vector *r, Vector *z);
    const void *(*diagonal)(const void *state);
} PrecondCalls;

/* A view of some columns of a batch. */
typedef struct {
    Group *group;
    Group *reducing; /* the same, or each rank alone if one of them holds all the rows and columns */
    const Matrix *a, *adjoint;
    PrecondCalls precond;
    const Vector *null_space; /* orthonormal, or NULL */
    const void *weights;      /* of the rows, in every norm of the residual; or NULL */
    bool reorthogonalize;
    MethodShape shape;

    int32_t columns, capacity;
    int32_t deepest;      /* no column has had more iterations in its present pass */
    Vector range, domain; /* vector v starts at column v * capacity */
    Coefficients *state;
    Coefficients *gate; /* the same, or NULL where stopped columns are to be updated too */
    Number *scalars;
} Krylov;

/* The functions are collective, allocate nothing, and on one rank do not wait for the device. */
typedef struct {
    const char *name;
    const Parameter *parameters;
    bool needs_hermitian, needs_adjoint;
    bool least_squares;
    bool flexible; /* it takes a preconditioner that is not linear, such as an inner solve */
    bool exact;    /* a pass is one application of an LU factorisation */
    MethodShape shape;
    MethodShape (*shape_for)(int32_t restart); /* instead, for a method that restarts */
    void (*start)(const Krylov *k);            /* may be NULL */
    void (*iterate)(const Krylov *k);
    void (*finish)(const Krylov *k); /* completes d, whether or not the pass has stopped; may be NULL */
} Method;

extern const Method cg_method, minres_method, gmres_method, fgmres_method, bicg_method, bicgstab_method, lsqr_method,
    direct_method;

/* NULL if there is no such name, or past the end of the table. */
const Method *method_find(const char *name);
const Method *method_at(size_t index);

Krylov krylov_columns(const Krylov *k, int32_t first, int32_t count);
Vector krylov_range(const Krylov *k, int32_t index);
Vector krylov_domain(const Krylov *k, int32_t index);

/* z = M^-1 r, without its part in the null space. */
void krylov_precondition(const Krylov *k, const Vector *r, Vector *z);
/* Takes the part in the null space out of x. */
void krylov_project(const Krylov *k, const Vector *x);

/* These put their results in each column's `sums`, and then run a recurrence. */
/* conj(x) y */
void krylov_dot(const Krylov *k, const Vector *x, const Vector *y, Recurrence then);
/* y = A x, and conj(other) y */
void krylov_multiply_dot(const Krylov *k, const Vector *x, const Vector *y, const Vector *other, Recurrence then);
/* y = the sum of the terms; then the weighted |y|^2, and conj(other) y unless `other` is NULL */
void krylov_combine_measure(const Krylov *k, const Vector *y, const Term terms[3], const Vector *other,
                            Recurrence then);

void krylov_combine(const Krylov *k, const Vector *y, const Term terms[3]);
#define TERMS(...) ((const Term[3]){__VA_ARGS__})

#endif
