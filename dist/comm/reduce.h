/* Reductions over a group whose results stay in device memory. In a group of one rank the host does not wait for them.
 * Ranks are summed in rank order, so the bits depend neither on the number of columns nor on MPI. */
#ifndef DIST_COMM_REDUCE_H
#define DIST_COMM_REDUCE_H

#include "dist/comm/group.h"
#include "kernels/steps.h"

/* The most results of one reduction, over all its columns. */
enum {
    MAX_REDUCED = 1 << 16
};

/* Collective, without agreeing or allocating. Runs a SUMS or MAXIMA step; see Reduction for the rest. */
#define REDUCE(group, type, name, elements, column_count, into, ...) \
    reduce_step(group, type, STEP_##name, \
                &(Launch){.count = (elements), .columns = (column_count), .reduction = (into)}, \
                STEP_ARGUMENTS(name, __VA_ARGS__), NULL)

/* The same, but it waits, and result s of column c lands in host[c * results + s] on every rank. */
#define REDUCE_TO_HOST(group, type, name, elements, column_count, host, ...) \
    reduce_step(group, type, STEP_##name, &(Launch){.count = (elements), .columns = (column_count)}, \
                STEP_ARGUMENTS(name, __VA_ARGS__), host)

void reduce_step(Group *group, ScalarType type, StepId step, const Launch *launch, const void *arguments, size_t size,
                 Number *host);

/* Local. Runs a recurrence with no reduction before it. */
void reduce_run_recurrence(Group *group, Coefficients *state, int32_t columns, Recurrence recurrence);

/* For a reducing kernel that is no step, such as the multiply: it writes this rank's results where reduce_local()
 * says, and reduce_across() then adds those of the other ranks. */
Reduction reduce_local(Group *group, const Reduction *reduction, int results);
void reduce_across(Group *group, const Reduction *reduction, int32_t columns, int results, bool maxima);

Status reducer_create(Group *group, Error *err);
bool reducer_open_lane(Group *group, int lane); /* false without memory */
void reducer_destroy(Group *group);

#endif
