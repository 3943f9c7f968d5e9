/* The scalars of an iterative method. They live in device memory, one set for each column, and short
 * programs update them there right after a reduction, so that an iteration never waits for the host. */
#ifndef KERNELS_COEFFICIENTS_H
#define KERNELS_COEFFICIENTS_H

#include "proto/types.h"

enum {
    REGISTER_COUNT = 32,
    HISTORY_LENGTH = 64,
    PROGRAM_LENGTH = 48
};

typedef struct {
    int32_t stop; /* a StopReason; column steps and programs skip a column that has stopped */
    int32_t iterations, max_iterations;
    int32_t phase;                 /* free for the method, such as its place in a restart cycle */
    int32_t patience, improved_at; /* unless patience is 0, stop after that many iterations with no better `best` */
    double best;                   /* the residual norm when it last fell by a tenth */
    double tolerance;
    double residual; /* the norm that DO_TEST saw last */
    Number registers[REGISTER_COUNT];
    double history[HISTORY_LENGTH]; /* the residual norm after iteration i, at i % HISTORY_LENGTH */
} Coefficients;

/* r is the register file. An instruction that stops the column also ends the program. */
typedef enum {
    DO_END,
    DO_COPY,             /* r[to] = r[a] */
    DO_CONSTANT,         /* r[to] = a */
    DO_NEGATE,           /* r[to] = -r[a] */
    DO_CONJUGATE,        /* r[to] = conj(r[a]) */
    DO_REAL,             /* r[to] = Re r[a] */
    DO_ROOT,             /* r[to] = sqrt(|Re r[a]|) */
    DO_ADD,              /* r[to] = r[a] + r[b] */
    DO_SUBTRACT,         /* r[to] = r[a] - r[b] */
    DO_MULTIPLY,         /* r[to] = r[a] r[b] */
    DO_DIVIDE,           /* r[to] = r[a] / r[b], or 0 if r[b] is 0 */
    DO_HYPOTENUSE,       /* r[to] = sqrt(|r[a]|^2 + |r[b]|^2) */
    DO_REQUIRE_POSITIVE, /* stop with reason b unless Re r[a] > 0 */
    DO_REFUSE_NEGATIVE,  /* stop with reason b if Re r[a] < 0 */
    DO_REQUIRE_NONZERO,  /* stop with reason b if r[a] is 0 */
    DO_COUNT,            /* count one iteration */
    DO_TEST,             /* record |r[a]| as the residual norm, which began near 1, and stop if it says so */
} Opcode;

typedef struct {
    uint8_t opcode, to, a, b;
} Instruction;

/* Ends at the first DO_END, so an initialiser may leave the rest out. */
typedef struct {
    Instruction instructions[PROGRAM_LENGTH];
} Program;

/* Where the results of a reducing step go, and what happens next. */
typedef struct {
    Number *results; /* device memory; result s of column c goes to results[c * stride + s] */
    int32_t stride;
    Coefficients *state;    /* optional, one for each column; a stopped column is left alone */
    const Program *program; /* optional, in host memory; runs on each column's state afterwards */
} Reduction;

/* Results go to the registers from `first` on. */
static inline Reduction reduction_into(Coefficients *state, int first, const Program *program)
{
    Reduction reduction = {state->registers + first, (int32_t)(sizeof *state / sizeof(Number)), state, program};

    return reduction;
}

#endif
