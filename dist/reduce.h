/* Reductions over all ranks whose results stay in device memory. On one rank the host does not wait for them.
 * Ranks are summed in rank order, so the bits depend neither on the number of columns nor on MPI. */
#ifndef DIST_REDUCE_H
#define DIST_REDUCE_H

#include "dist/context.h"
#include "kernels/steps.h"

/* The most results of one reduction, over all its columns. */
enum {
    MAX_REDUCED = 1 << 16
};

/* Collective, without agreeing or allocating. Runs a SUMS or MAXIMA step; see Reduction for the rest. */
#define REDUCE(context, type, name, elements, column_count, into, ...) \
    reduce_step(context, type, STEP_##name, \
                &(Launch){.count = (elements), .columns = (column_count), .reduction = (into)}, \
                STEP_ARGUMENTS(name, __VA_ARGS__), NULL)

/* The same, but it waits, and result s of column c lands in host[c * results + s] on every rank. */
#define REDUCE_TO_HOST(context, type, name, elements, column_count, host, ...) \
    reduce_step(context, type, STEP_##name, &(Launch){.count = (elements), .columns = (column_count)}, \
                STEP_ARGUMENTS(name, __VA_ARGS__), host)

void reduce_step(Context *context, ScalarType type, StepId step, const Launch *launch, const void *arguments,
                 size_t size, Number *host);

/* Local. Runs a program with no reduction before it. */
void reduce_run_program(Context *context, Coefficients *state, int32_t columns, const Program *program);

/* For kernels other than steps: a rank's own results go where reduce_local() says, and reduce_across() completes them.
 */
Reduction reduce_local(Context *context, const Reduction *reduction, int results);
void reduce_across(Context *context, const Reduction *reduction, int32_t columns, int results, bool maxima);

Status reducer_create(Context *context, Error *err);
void reducer_destroy(Context *context);

#endif
