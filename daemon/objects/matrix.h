/* A matrix: its latest version, and all that is kept to update it and to solve with it. */
#ifndef DAEMON_OBJECTS_MATRIX_H
#define DAEMON_OBJECTS_MATRIX_H

#include "daemon/objects/registry.h"
#include "dist/linear/product.h"
#include "dist/ops/sum.h"

enum {
    CACHED_SOLVERS = 4
};

typedef struct {
    Object base;
    Matrix *matrix;
    Assembly *assembly;        /* its parts and their plan; NULL if it was not assembled, or the plan was dropped */
    uint64_t fingerprint;      /* the client's hash of the indices of part 0, or zero */
    ProductPlan *product_plan; /* the symbolic phase, if it is the result of a product */
    SumPlan *sum_plan;         /* or of a sum */
    CachedSolver solvers[CACHED_SOLVERS]; /* for solves that give options, and name no solver */
} MatrixObject;

extern const ObjectType MATRIX_OBJECT;

static inline MatrixObject *as_matrix(const Object *object)
{
    return object_as(object, OBJECT_MATRIX);
}

/* Makes `matrix` the latest version, and takes over the reference. */
void matrix_object_set(MatrixObject *object, Matrix *matrix);
void matrix_object_drop_assembly(MatrixObject *object);
/* The assembly, and the symbolic phases too. */
void matrix_object_drop_plans(MatrixObject *object);

#endif
