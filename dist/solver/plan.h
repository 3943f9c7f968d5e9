/* What to try for a matrix, and in which order. */
#ifndef DIST_SOLVER_PLAN_H
#define DIST_SOLVER_PLAN_H

#include "dist/solver/choice.h"
#include "dist/solver/report.h"

enum {
    DEFAULT_MAX_ITERATIONS = 10000
};

/* When a plan is worth trying. */
typedef enum {
    PLAN_ALWAYS,
    PLAN_FOR_MEMORY, /* only after factors that did not fit */
    PLAN_FOR_PIVOTS, /* only after factors that better pivots might have made good enough */
} PlanCondition;

typedef struct {
    const Method *method;
    const PrecondType *precond;
    const char *parameters; /* a literal; the user's own override these */
    int32_t budget;         /* the iterations that it gets while there are other plans */
    bool paced;             /* it is left as soon as it falls behind a rate that would finish within the budget */
    double chance;
    PlanCondition condition;
} Plan;

typedef struct {
    int32_t count;
    Plan plans[ATTEMPT_LIMIT];
} Ladder;

/* Collective. At least one plan, each of which keeps to what the user chose. */
Ladder ladder_for(const Choice *choice, const Matrix *a, const Diagnosis *diagnosis, double column_spread);

bool plan_equal(const Plan *a, const Plan *b);

/* Moves the plan to the front, if the ladder has it. */
void ladder_prefer(Ladder *ladder, const Plan *plan);

/* The same, but one that it lacks takes the place of the last if there is no room. */
void ladder_begin_with(Ladder *ladder, const Plan *plan);

#endif
