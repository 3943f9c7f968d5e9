/* One right-hand side on its way to an answer, and the rule that says when x is right.
 *
 * An attempt makes rounds of iterations. The first starts from the guess. Each later one solves for a correction, from
 * a residual that is free of rounding error. After each, the rule looks at the residual, as sent and with each equation
 * divided by its size, and at an estimate of the error in x. */
#ifndef DIST_SOLVER_ANSWER_H
#define DIST_SOLVER_ANSWER_H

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
    bool gentle;    /* a check has failed, so rounds stop at the level of rounding */
    bool gave_best;
} Answer;

/* What the rule may use of the attempt's set-up. */
typedef struct {
    Gauge gauge;
    const Krylov *krylov; /* NULL before there is one */
    bool strong;          /* the preconditioner sees every kind of error, and was built for these values */
    Vector scratch;       /* of x's length */
} Judge;

/* Local. */
Judge judge_create(Work *work, const System *system, const Krylov *krylov, bool strong);

/* Collective. Measures b and the guess, which may be an answer already. The judge is NULL if there is no guess. */
void answer_begin(Work *work, const Judge *judge, Answer *answer);

/* Local. Forgets the last attempt. */
void answer_reset_attempt(Answer *answer);
/* Local. Queues the attempt's first round. */
void answer_begin_attempt(Answer *answer);

/* Collective. Judges what the round gave. It then queues another round, or sets the attempt's outcome. */
void answer_end_round(Work *work, const Judge *judge, Answer *answer);

/* Collective. Ends an attempt that has put a least-squares solution with this error in answer->trial. */
void answer_offer(Work *work, const Judge *judge, Answer *answer, double error, bool trusted);

/* Local. Whether the residual of x passes, and whether it is as small as rounding x lets it be. */
bool answer_passes(const Answer *answer);
bool answer_at_floor(const Answer *answer);

/* Local. Whether the null space shows that no x passes. */
bool answer_is_inconsistent(const Answer *answer);

/* Local. When no attempt has met the rule: the success that x still deserves, or STOP_RUNNING for none. */
StopReason answer_settle(Answer *answer, bool tried_everything);

#endif
