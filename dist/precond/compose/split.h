/* The state of `split`, which split.c sets up and split_apply.c applies. */
#ifndef DIST_PRECOND_COMPOSE_SPLIT_H
#define DIST_PRECOND_COMPOSE_SPLIT_H

#include "dist/precond/compose/fields.h"
#include "dist/precond/compose/labels.h"

#define SPLIT_KINDS "additive|multiplicative|schur|two_stage"
typedef enum {
    SPLIT_ADDITIVE,
    SPLIT_MULTIPLICATIVE,
    SPLIT_SCHUR,
    SPLIT_TWO_STAGE,
} SplitKind;

typedef struct {
    Field field;
    Matrix *block;     /* on the diagonal */
    Matrix *equations; /* the field's rows with all columns, where a sweep needs them */
    Matrix *solved;    /* the block or what stands in for it, times `sign`. NULL if the field has no solver */
    double sign;       /* which makes the diagonal positive */
    Diagnosis diagnosis;
    Preconditioner solver;
    Vector r, z;
} SplitField;

typedef struct {
    PrecondBase base;
    SplitKind kind;
    Labels labels;
    SplitField *fields;    /* one for each label */
    int32_t special;       /* the field that `reduced` stands in for, or -1 */
    ReducedSystem reduced; /* minus its Schur complement, or its decoupled equations */
    Preconditioner whole;  /* the second of two stages */
    Vector r;              /* for that stage, and for the adjoint of a sweep */
} Split;

Status split_reserve(void *state, int32_t columns, Error *err);
void split_apply(void *state, const Vector *r, Vector *z);
Status split_prepare_adjoint(void *state, Error *err);
void split_apply_adjoint(void *state, const Vector *r, Vector *z);

#endif
