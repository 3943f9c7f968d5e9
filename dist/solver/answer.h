/* One right-hand side on its way to an answer, and the rule that says when x is right.
 *
 * An attempt makes rounds of iterations. The first starts from the guess. Each later one solves for a correction, from
 * a residual that is free of rounding error. After each, the rule looks at the residual, as sent and with each equation
 * divided by its size, and at an estimate of the error in x. */
#ifndef DIST_SOLVER_ANSWER_H
#define DIST_SOLVER_ANSWER_H

#include "dist/solver/rule.h"

/* Local. */
Judge judge_create(Work *work, const System *system, const Krylov *krylov, bool strong);

/* Collective. Measures b and the guess, which may be an answer already. The judge is NULL if there is no guess. */
void answer_begin(Work *work, Judge *judge, Answer *answer);

/* Local. Forgets the last attempt. */
void answer_reset_attempt(Answer *answer);
/* Local. Queues the attempt's first round. */
void answer_begin_attempt(Answer *answer);

/* Collective. Judges what the round gave. It then queues another round, or sets the attempt's outcome. */
void answer_end_round(Work *work, Judge *judge, Answer *answer);

/* Collective. Ends an attempt that has put a least-squares solution with this error in answer->trial. */
void answer_offer(Work *work, Judge *judge, Answer *answer, double error, bool trusted);

/* Local. The success that an x of a square system with no null space has earned, or STOP_RUNNING. */
StopReason answer_verdict_of_square(const Rule *rule, Norms b, Standing standing);

/* Local. Whether the residual of x passes, and whether it is as small as rounding x lets it be. */
bool answer_passes(const Answer *answer);
bool answer_at_floor(const Answer *answer);

/* Local. Whether the null space shows that no x passes. */
bool answer_is_inconsistent(const Answer *answer);

/* Local. When no attempt has met the rule: the success that x still deserves, or STOP_RUNNING for none. */
StopReason answer_settle(Answer *answer, bool tried_everything);

#endif
