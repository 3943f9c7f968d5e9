/* What a right-hand side must reach, and what is known of its x so far. answer.h applies the rule. */
#ifndef DIST_SOLVER_RULE_H
#define DIST_SOLVER_RULE_H

#include "dist/solver/column.h"
#include "dist/solver/quality.h"

/* What the columns of one solve must reach. */
typedef struct {
    double rtol, atol;
    double error_limit; /* relative to x; 0 where the residual alone decides */
    bool plain;         /* only the residual as sent is tested */
    const void *units;  /* of the unknowns, as relative_size() takes them */
} Rule;

static inline double default_error_limit(ScalarType type)
{
    return scalar_is_single(type) ? 1e-3 : 1e-6;
}

/* What is known of one x. */
typedef struct {
    Quality quality;
    double solvable;     /* the norm of the part of the residual that a correction can remove */
    double normal_ratio; /* least squares: the normal equations' residual over what passes */
    double error;        /* the estimate */
    bool trusted;        /* no error can have escaped the estimate */
} Standing;

typedef struct {
    const Rule *rule;
    Column column;
    History history;
    Vector b, x, guess;     /* x always holds the best so far; the guess may have no columns */
    Vector residual, trial; /* of x; and what a round gives */
    Norms b_norms;
    double gap;              /* the part of b that no x can match, where the null space shows it; or 0 */
    Standing start, best;    /* of the guess and of x */
    StopReason best_outcome; /* of the attempt that gave x */
    bool factored;           /* x came from LU */
    bool doubtful;           /* a success whose error may be over the limit */

    /* This attempt */
    StopReason outcome;
    int64_t iterations;
    int32_t rounds;
    double decades; /* by which the rounds have brought the residual down */
    double lowest;  /* of the residual as sent */
    double change;  /* of x, in the last round that checked it */
    bool refining;  /* the round solves for a correction to x */
    bool checking;  /* and goes far enough that the correction is the error of x */
    bool gentle;    /* a check has failed, so rounds go no deeper than what rounding x leaves */
    bool gave_best; /* x comes from this attempt */
} Answer;

/* What the rule may use of the attempt's set-up. */
typedef struct {
    Gauge gauge;
    const Krylov *krylov; /* NULL before there is one */
    bool strong;          /* the preconditioner sees every kind of error, and was built for these values */
    Vector scratch;       /* of x's length */
} Judge;

#endif
