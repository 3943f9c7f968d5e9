/* A solver: a client's choice of options for one matrix, with the set-ups that they have needed. */
#ifndef DAEMON_OBJECTS_SOLVER_H
#define DAEMON_OBJECTS_SOLVER_H

#include "daemon/objects/matrix.h"

typedef struct {
    Object base;
    uint64_t matrix;       /* its handle, which comes anew with each order */
    SolveOptions defaults; /* of its solves */
    CachedSolver cached;
} SolverObject;

extern const ObjectType SOLVER_OBJECT;

static inline SolverObject *as_solver(const Object *object)
{
    return object_as(object, OBJECT_SOLVER);
}

/* NULL if it is gone. */
MatrixObject *solver_object_matrix(const SolverObject *solver);

#endif
