/* The harness of the multi-rank C tests. */
#include "tests/dist/check.h"

#include <stdlib.h>
#include <string.h>

#include "dist/comm/world.h"
#include "kernels/pool.h"

enum {
    MOST_REPORTED = 10
};

Error check_error;
static Group *group;
static int64_t failures;

bool check_that(bool condition, const char *file, int line, const char *format, ...)
{
    char message[1024];
    va_list arguments;

    if (condition || failures++ >= MOST_REPORTED)
        return condition;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s:%d: rank %d: %s\n", file, line, group->rank, message);
    return false;
}

void check_must(Status status, const char *call, const char *file, int line)
{
    if (!check_that(status == STATUS_OK, file, line, "%s: %s", call, check_error.message))
        group_abort(group, "a test cannot go on");
}

void check_refused(Status got, Status status, const char *words, const char *file, int line)
{
    check_that(got == status && strstr(check_error.message, words), file, line,
               "expected status %d with \"%s\", but got %d with \"%s\"", status, words, got,
               got ? check_error.message : "");
}

uint32_t random_below(uint64_t *seed, uint32_t limit)
{
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)((*seed >> 32) * limit >> 32);
}

double random_real(uint64_t *seed)
{
    double coarse = random_below(seed, 1u << 26), fine = random_below(seed, 1u << 26);

    return (coarse + fine * 0x1p-26) * 0x1p-25 - 1;
}

static bool run_case(const TestCase *test)
{
    int64_t host_blocks = host_live_blocks(), pooled_blocks = pool_live_blocks(group->device);

    failures = 0;
    test->run(group);
    CHECK(host_live_blocks() == host_blocks, "%lld host blocks leaked", (long long)(host_live_blocks() - host_blocks));
    CHECK(pool_live_blocks(group->device) == pooled_blocks, "%lld pooled blocks leaked",
          (long long)(pool_live_blocks(group->device) - pooled_blocks));
    comm_sum(group, &failures, 1);
    if (group->rank == 0)
        printf("%s %s\n", failures ? "FAILED" : "ok", test->name);
    fflush(stdout);
    return failures == 0;
}

static bool is_wanted(const char *name, int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], name) == 0)
            return true;
    return argc == 1;
}

int main(int argc, char **argv)
{
    bool is_root, passed = true;
    int ran = 0;

    if (argc == 2 && strcmp(argv[1], "--list") == 0) {
        for (const TestCase *test = test_cases; test->name; test++)
            puts(test->name);
        return 0;
    }
    if (world_start(&(WorldOptions){.backend = getenv("SPARSED_BACKEND")}, &group, &is_root, &check_error)) {
        if (is_root)
            fprintf(stderr, "%s\n", check_error.message);
        return 1;
    }
    for (const TestCase *test = test_cases; test->name; test++) {
        if (is_wanted(test->name, argc, argv)) {
            passed &= run_case(test);
            ran++;
        }
    }
    passed &= CHECK(ran >= argc - 1, "a name is that of no case; see --list");
    world_stop(group, !passed);
    return !passed;
}
