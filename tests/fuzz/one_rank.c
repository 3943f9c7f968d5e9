/* The replica of the fuzzers. */
#include "tests/fuzz/one_rank.h"

#include <stdlib.h>

#include "tests/fuzz/fuzz.h"

enum {
    BUDGET_BYTES = 4 << 20
};

static Context *context;
static size_t used_before;

static void stop(void)
{
    context_stop(context, EXIT_SUCCESS);
}

Replica *one_rank_begin(const Config *config)
{
    Replica *replica = NULL;
    Error err;
    bool is_root;

    if (!context) {
        REQUIRE(context_start(&(ContextOptions){"cpu", BUDGET_BYTES, 0}, &context, &is_root, &err) == STATUS_OK);
        atexit(stop);
    }
    used_before = context->device->budget.used;
    REQUIRE(replica_create(context, config, NULL, &replica, &err) == STATUS_OK);
    replica->instance = replica->registry.last_handle = replica->jobs.last_id = 0;
    return replica;
}

void one_rank_end(Replica *replica)
{
    replica_destroy(replica);
    REQUIRE(context->device->budget.used == used_before);
}
