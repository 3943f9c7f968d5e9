/* What a job with a key was asked to do, kept as digests, so that a retry can be told from a key that is used again. */
#ifndef DAEMON_STATE_JOB_INPUTS_H
#define DAEMON_STATE_JOB_INPUTS_H

#include "dist/solver/solver.h"

typedef enum {
    INPUT_MATRIX, /* with the solve's own values, if it has any */
    INPUT_B,
    INPUT_GUESS,
    INPUT_OPTIONS,
    INPUT_TOLERANCES,
    INPUT_COUNT,
} JobInput;

typedef struct {
    uint64_t digests[INPUT_COUNT];
} JobInputs;

/* Collective. `sets` and `guess` may be NULL. Only contents count, not the handles or the means by which they came. */
Status job_inputs_digest(const Matrix *a, const ValueSets *sets, const Vector *b, const Vector *guess,
                         const Solver *solver, const SolveOptions *options, JobInputs *out, Error *err);

/* Collective. What a vector has as the digest of INPUT_B or INPUT_GUESS. */
Status job_input_digest(const Vector *vector, uint64_t *digest, Error *err);

/* As in "it had another right-hand side". */
const char *job_input_difference(JobInput input);

#endif
