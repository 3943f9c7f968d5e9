/* What to try for a matrix, and in which order. */
#ifndef DIST_SOLVER_PLAN_H
#define DIST_SOLVER_PLAN_H

#include "dist/krylov/krylov.h"

enum {
    DEFAULT_MAX_ITERATIONS = 10000
};

/* The user's choice, where NULL is `auto`. */
typedef struct {
    const Method *method;
    const PrecondType *precond;
    const char *parameters;
    int32_t block_size;
} Choice;

typedef struct {
    const Method *method;
    const PrecondType *precond;
    const char *parameters; /* a literal; the user's own override these */
    int32_t budget;         /* the iterations that it gets while there are other plans */
} Plan;

typedef struct {
    int32_t count;
    Plan plans[ATTEMPT_LIMIT];
} Ladder;

/* Local. Looks up the names, and checks the parameters and the pairing. */
Status choice_read(const char *method, const char *precond, const char *parameters, Choice *out, Error *err);

/* Local. Whether the residual as sent is the only test. */
bool choice_is_plain(const Choice *choice);

/* Local. Refuses a choice that cannot apply to a matrix of this shape. */
Status choice_check_shape(const Choice *choice, int64_t rows, int64_t columns, Error *err);

/* Local. At least one plan, each of which keeps to what the user chose. */
Ladder ladder_for(const Choice *choice, const Matrix *a, const Diagnosis *diagnosis, double column_spread);

bool plan_equal(const Plan *a, const Plan *b);

/* Moves the plan to the front, if the ladder has it. */
void ladder_prefer(Ladder *ladder, const Plan *plan);

#endif
