/* The scalars of an iterative method. They live in device memory, one set for each column. A recurrence, which is a
 * function in kernels/steps/recurrences/, updates them there at the end of a reduction, so that an iteration never
 * waits for the host. Those that multiply a vector are Numbers. */
#ifndef KERNELS_COEFFICIENTS_H
#define KERNELS_COEFFICIENTS_H

#include <stddef.h>

#include "proto/types.h"

enum {
    HISTORY_LENGTH = 64
};

typedef struct {
    Number alpha, beta, rho;
} CgScalars;

typedef struct {
    Number alpha, beta, rho;
    Number shadow_alpha, shadow_beta;
} BicgScalars;

typedef struct {
    Number alpha, beta, rho, omega;
    Number beta_omega;
} BicgstabScalars;

typedef struct {
    Number inverse_norm; /* of the vector that joins the basis next */
} GmresScalars;

/* The letters are those of Paige and Saunders. */
typedef struct {
    double alpha, cosine, sine, delta_bar, epsilon, phi_bar;
    Number inverse_beta, phi;
    Number u_factor, old_u_factor;           /* u = A v - u_factor u - old_u_factor old u */
    Number v_factor, w_factor, old_w_factor; /* w = v_factor v - w_factor w - old_w_factor old w */
    Number r_factor, r_u_factor;             /* r = r_factor r - r_u_factor u */
} MinresScalars;

/* The same authors' letters. */
typedef struct {
    double rho, rho_bar, phi_bar, cosine, sine;
    Number inverse_alpha, inverse_beta;
    Number u_factor, v_factor, w_factor; /* of each vector's old value in its new one */
    Number step;                         /* d += step w */
} LsqrScalars;

/* Its size is a whole number of Numbers. */
typedef struct __attribute__((aligned(sizeof(Number)))) {
    Number zero, one;
    Number sums[2];           /* what the last reduction gave */
    union {                   /* all zeros at the start of a pass */
        MinresScalars minres; /* the largest comes first, so that an initialiser zeroes them all */
        CgScalars cg;
        BicgScalars bicg;
        BicgstabScalars bicgstab;
        GmresScalars gmres;
        LsqrScalars lsqr;
    };
    int32_t stop; /* a StopReason; column steps and recurrences skip a column that has stopped */
    int32_t iterations, max_iterations;
    int32_t patience, improved_at; /* unless patience is 0, stop after that many iterations with no better `best` */
    double best;                   /* the residual norm when it last fell by a tenth */
    double ceiling, pace; /* unless pace is 0, stop where `best` is above the ceiling, which falls by that factor */
    double tolerance;
    double threshold;                /* least squares: also stop where |A'r| <= threshold |r| */
    double first_residual, residual; /* norms, at the start of the pass and after its last iteration */
    double history[HISTORY_LENGTH];  /* the residual norm after iteration i, at i % HISTORY_LENGTH */
} Coefficients;

/* Names a Number of every column's Coefficients for a step, as in FACTOR(cg.alpha). FACTOR(zero) is 0. */
#define FACTOR(member) ((int32_t)offsetof(Coefficients, member))

// clang-format off
#define ALL_RECURRENCES(EACH) \
    EACH(test_residual) \
    EACH(cg_find_beta) EACH(cg_find_alpha) EACH(cg_begin_fused) EACH(cg_test_fused) \
    EACH(bicg_find_beta) EACH(bicg_find_alpha) \
    EACH(bicgstab_begin) EACH(bicgstab_find_alpha) EACH(bicgstab_find_omega) EACH(bicgstab_test_and_find_beta) \
    EACH(gmres_begin) \
    EACH(minres_begin) EACH(minres_find_alpha) EACH(minres_rotate) \
    EACH(lsqr_first_u) EACH(lsqr_first_v) EACH(lsqr_next_u) EACH(lsqr_next_v)
// clang-format on

#define RECURRENCE_ID(name) THEN_##name,
typedef enum {
    THEN_NOTHING,
    ALL_RECURRENCES(RECURRENCE_ID)
} Recurrence;

/* Where the results of a reducing step go, and what happens next. */
typedef struct {
    Number *results; /* device memory; result s of column c goes to results[c * stride + s] */
    int32_t stride;
    Coefficients *state; /* optional, one for each column; a stopped column is left alone */
    Recurrence then;     /* runs on each column's state afterwards */
} Reduction;

/* The results go to each column's `sums`. */
static inline Reduction reduction_into(Coefficients *state, Recurrence then)
{
    Reduction reduction = {state->sums, (int32_t)(sizeof *state / sizeof(Number)), state, then};

    return reduction;
}

#endif
