/* The harness of the multi-rank C tests. A test program defines `test_cases` and links check.c, whose main() runs
 * the cases named on the command line, or all. It prints `ok NAME` or `FAILED NAME` for each, on rank 0, and fails a
 * case that leaks host or device memory. Every matrix is spread over all ranks. The back end is SPARSED_BACKEND. */
#ifndef TESTS_DIST_CHECK_H
#define TESTS_DIST_CHECK_H

#include "dist/comm/comm.h"

typedef struct {
    const char *name;
    void (*run)(Group *group);
} TestCase;

/* Ends with a case that has no name. */
extern const TestCase test_cases[];
// clang-format off
#define CASE(name) {#name, name}
// clang-format on

/* Records a failure and carries on, so that no rank skips a collective call. */
#define CHECK(condition, ...) check_that(condition, __FILE__, __LINE__, __VA_ARGS__)
__attribute__((format(printf, 4, 5))) bool check_that(bool condition, const char *file, int line, const char *format,
                                                      ...);

/* Ends the job unless the call, which reports to `check_error`, succeeds. */
#define MUST(call) check_must(call, #call, __FILE__, __LINE__)
void check_must(Status status, const char *call, const char *file, int line);
extern Error check_error;

/* The call must fail with this status, and a message that holds `words`. */
#define REFUSED(call, status, words) check_refused(call, status, words, __FILE__, __LINE__)
void check_refused(Status got, Status status, const char *words, const char *file, int line);

/* Seeded numbers, the same on every rank. */
uint32_t random_below(uint64_t *seed, uint32_t limit);
double random_real(uint64_t *seed); /* in [-1, 1) */

#endif
