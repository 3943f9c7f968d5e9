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

/* A solver's "content", which a job has too. The first two are collective. */
json_t *store_solver(StoreWriter *writer, const Solver *solver, const SolveOptions *defaults);
Status load_solver(const StoreReader *reader, const json_t *content, Solver **solver, Error *err);
Status load_solve_options(const json_t *content, SolveOptions *options, Error *err);
/* Of all in it that decides what is set up. */
uint64_t solver_choices_hash(const json_t *content, uint64_t seed);

#endif
