/* Steps: device work written once, as plain C for one element, and compiled for every back end and type.
 *
 * The steps of a topic are two files in kernels/steps/ and one line in each of all.h and all_bodies.h.
 * TOPIC.h declares `struct NAME` with each step's arguments, and lists the steps by kind.
 * TOPIC_body.h defines NAME_step() in the common subset of C and C++, with kernels/steps/element.h.
 *
 *   kind             body                                                     run with
 *   INDEX(name)      name_step(const struct name *a, int64_t i)               RUN
 *   TYPED(name)      the same, using Scalar                                   RUN_TYPED
 *   COLUMNS(name)    name_step(a, int64_t i, int column)                      RUN_COLUMNS
 *   SUMS(name, n)    name_step(a, int64_t i, int column, Wide *sums)          REDUCE, in dist/comm/reduce.h
 *   MAXIMA(name, n)  name_step(a, int64_t i, int column, double *maxima)      REDUCE
 *
 * Elements run in any order and at once. A reducing body adds to, or raises, its n results, which start
 * at 0; n is at most MAX_RESULTS. The order of summation depends on the element count alone. */
#ifndef KERNELS_STEPS_H
#define KERNELS_STEPS_H

#include "kernels/coefficients.h"
#include "kernels/steps/all.h"
#include "kernels/work.h"

enum {
    MAX_RESULTS = 8
};

#define STEP_ID(name) STEP_##name,
#define REDUCING_STEP_ID(name, results) STEP_##name,
typedef enum {
    ALL_STEPS(STEP_ID, STEP_ID, STEP_ID, REDUCING_STEP_ID, REDUCING_STEP_ID) STEP_COUNT
} StepId;

typedef struct {
    int64_t count;
    int32_t columns;
    Reduction reduction; /* steps that do not reduce use only its state */
} Launch;

void step_launch(Device *device, ScalarType type, StepId step, const Launch *launch, const void *arguments,
                 size_t size);

/* The number of results of a reducing step, and whether they are maxima. */
int step_results(StepId step, bool *maxima);

/* The trailing arguments of these macros initialise `struct name`, and must name its members. */
#define STEP_ARGUMENTS(name, ...) &(struct name){__VA_ARGS__}, sizeof(struct name)

#define RUN_TYPED(work, type, name, elements, ...) \
    (work_ok(work) ? step_launch((work)->device, type, STEP_##name, &(Launch){.count = (elements), .columns = 1}, \
                                 STEP_ARGUMENTS(name, __VA_ARGS__)) \
                   : (void)0)

#define RUN(work, name, elements, ...) RUN_TYPED(work, SCALAR_F64, name, elements, __VA_ARGS__)

/* Needs no Work, so iterations can use it. `gate` is NULL, or Coefficients whose stopped columns are skipped. */
#define RUN_COLUMNS(device, type, name, elements, column_count, gate, ...) \
    step_launch(device, type, STEP_##name, \
                &(Launch){.count = (elements), .columns = (column_count), .reduction = {.state = (gate)}}, \
                STEP_ARGUMENTS(name, __VA_ARGS__))

#endif
