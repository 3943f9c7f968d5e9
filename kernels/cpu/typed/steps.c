/* The loops that run steps on the CPU. Each works on its own copy of the arguments, which stores cannot alias. */
#include "kernels/cpu/typed/kernels.h"
#include "kernels/steps/all_bodies.h"

static bool has_stopped(const Launch *launch, int column)
{
    return launch->reduction.state && launch->reduction.state[column].stop;
}

/* The test back end runs elements backwards, to expose a body that depends on their order. */
// NOLINTBEGIN(bugprone-macro-parentheses): `i` is a declarator
#ifdef REVERSED_STEPS
#define FOR_ELEMENTS(i) \
    for (int64_t i = launch->count - 1; i >= 0;) \
        for (int64_t end = i - cpu_stretch(device, &pace, i + 1); i > end; i--)
#else
#define FOR_ELEMENTS(i) \
    for (int64_t i = 0, count = launch->count; i < count;) \
        for (int64_t end = i + cpu_stretch(device, &pace, count - i); i < end; i++)
#endif
// NOLINTEND(bugprone-macro-parentheses)

#define LOOP(name, ...) \
    static void run_##name(Device *device, const Launch *launch, const void *arguments) \
    { \
        const struct name a = *(const struct name *)arguments; \
        Pace pace = {0}; \
        for (int column = 0; column < launch->columns; column++) \
            if (!has_stopped(launch, column)) { \
                __VA_ARGS__; \
            } \
    }

#define REDUCING_LOOP(name, results, Type, to_number) \
    LOOP(name, Type own[results] = {0}; Number numbers[results]; FOR_ELEMENTS (i) name##_step(&a, i, column, own); \
         for (int s = 0; s < (results); s++) numbers[s] = to_number(own[s]); \
         cpu_deliver(&launch->reduction, column, numbers, results))

#define REAL_NUMBER(value) number_of(value, 0)
#define ELEMENT_LOOP(name) LOOP(name, FOR_ELEMENTS (i) name##_step(&a, i))
#define COLUMN_LOOP(name) LOOP(name, FOR_ELEMENTS (i) name##_step(&a, i, column))
#define SUM_LOOP(name, results) REDUCING_LOOP(name, results, Wide, wide_number)
#define MAXIMUM_LOOP(name, results) REDUCING_LOOP(name, results, double, REAL_NUMBER)
#define ROW(name) run_##name,
#define REDUCING_ROW(name, results) run_##name,

#if SCALAR_ID == 0
#define INDEX_LOOP ELEMENT_LOOP
#define INDEX_ROW ROW
#else
#define INDEX_LOOP(name)
#define INDEX_ROW(name) NULL,
#endif

ALL_STEPS(INDEX_LOOP, ELEMENT_LOOP, COLUMN_LOOP, SUM_LOOP, MAXIMUM_LOOP)

StepFunction *const TYPED_NAME(cpu_steps)[STEP_COUNT] = {ALL_STEPS(INDEX_ROW, ROW, ROW, REDUCING_ROW, REDUCING_ROW)};
