/* Runs a coefficient program of kernels/coefficients.h on one column. */
#ifndef KERNELS_STEPS_PROGRAM_BODY_H
#define KERNELS_STEPS_PROGRAM_BODY_H

#include "kernels/coefficients.h"
#include "kernels/steps/element.h"

STEP Number number_of(double re, double im)
{
    Number number = {re, im};

    return number;
}

STEP double number_magnitude(Number a)
{
    return a.im == 0 ? fabs(a.re) : hypot(a.re, a.im);
}

STEP Number number_multiply(Number a, Number b)
{
    return number_of(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

/* Scales the divisor first, so that its square neither overflows nor vanishes. */
STEP Number number_divide(Number a, Number b)
{
    if (b.im == 0)
        return b.re == 0 ? b : number_of(a.re / b.re, a.im / b.re);

    double size = number_magnitude(b);

    return number_multiply(number_of(a.re / size, a.im / size), number_of(b.re / size, -b.im / size));
}

STEP void coefficients_test(Coefficients *state, double norm)
{
    state->residual = norm;
    state->history[state->iterations % HISTORY_LENGTH] = norm;
    if (norm < 0.9 * state->best) {
        state->best = norm;
        state->improved_at = state->iterations;
    }
    if (!(norm < INFINITY))
        state->stop = STOP_NOT_FINITE;
    else if (norm <= state->tolerance)
        state->stop = STOP_CONVERGED;
    else if (state->iterations >= state->max_iterations)
        state->stop = STOP_MAX_ITERATIONS;
    else if (norm > 1e10)
        state->stop = STOP_DIVERGED;
    else if (state->patience && state->iterations - state->improved_at >= state->patience)
        state->stop = STOP_STAGNATED;
}

STEP Number program_compute(Instruction step, const Number *r)
{
    if (step.opcode == DO_CONSTANT)
        return number_of(step.a, 0);

    Number a = r[step.a], b = r[step.b];

    switch (step.opcode) {
    case DO_NEGATE:
        return number_of(-a.re, -a.im);
    case DO_CONJUGATE:
        return number_of(a.re, -a.im);
    case DO_REAL:
        return number_of(a.re, 0);
    case DO_ROOT:
        return number_of(sqrt(fabs(a.re)), 0);
    case DO_ADD:
        return number_of(a.re + b.re, a.im + b.im);
    case DO_SUBTRACT:
        return number_of(a.re - b.re, a.im - b.im);
    case DO_MULTIPLY:
        return number_multiply(a, b);
    case DO_DIVIDE:
        return number_divide(a, b);
    case DO_HYPOTENUSE:
        return number_of(hypot(number_magnitude(a), number_magnitude(b)), 0);
    default:
        return a;
    }
}

STEP void program_require(Coefficients *state, Instruction step)
{
    Number a = state->registers[step.a];

    if (!(number_magnitude(a) < INFINITY))
        state->stop = STOP_NOT_FINITE;
    else if (step.opcode == DO_REQUIRE_NONZERO ? a.re == 0 && a.im == 0
                                               : a.re < 0 || (a.re == 0 && step.opcode == DO_REQUIRE_POSITIVE))
        state->stop = step.b;
}

STEP void program_run(const Program *program, Coefficients *state)
{
    for (int i = 0; i < PROGRAM_LENGTH && program->instructions[i].opcode != DO_END && !state->stop; i++) {
        Instruction step = program->instructions[i];

        if (step.opcode >= DO_REQUIRE_POSITIVE && step.opcode <= DO_REQUIRE_NONZERO)
            program_require(state, step);
        else if (step.opcode == DO_COUNT)
            state->iterations++;
        else if (step.opcode == DO_TEST)
            coefficients_test(state, number_magnitude(state->registers[step.a]));
        else
            state->registers[step.to] = program_compute(step, state->registers);
    }
}

#endif
