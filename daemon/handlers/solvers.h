/* Solvers and tolerances, from the options that a client gives. */
#ifndef DAEMON_HANDLERS_SOLVERS_H
#define DAEMON_HANDLERS_SOLVERS_H

#include "daemon/handlers/request.h"

const Sparsed__SolverOptions *options_or_default(const Sparsed__SolverOptions *given);
/* `options` with the tolerances that are given and not zero. */
SolveOptions with_tolerances(Request *request, SolveOptions options, const Sparsed__Tolerances *given);

/* Collective. A new solver, for the caller to destroy. */
Solver *make_solver(Request *request, const Matrix *a, const Sparsed__SolverOptions *given);
/* Collective. The matrix's solver for options without vectors. A new one takes the place of the least recently used. */
CachedSolver *cached_solver(Request *request, MatrixObject *a, const Sparsed__SolverOptions *given);

#endif
