/* The replica of the fuzzers. */
#include "tests/fuzz/one_rank.h"

#include <stdlib.h>

#include "dist/comm/world.h"
#include "tests/fuzz/fuzz.h"

enum {
    BUDGET_BYTES = 4 << 20,
    SAVING_BYTES = 4 << 20, /* which a state directory sets aside */
};

static Group *group;
static size_t used_before;

static void stop(void)
{
    world_stop(group, EXIT_SUCCESS);
}

Replica *one_rank_begin(const Config *config)
{
    Replica *replica = NULL;
    Error err;
    bool is_root;

    if (!group) {
        WorldOptions options = {.backend = "cpu",
                                .memory_limit = BUDGET_BYTES + (config->state_dir ? SAVING_BYTES : 0)};

        REQUIRE(world_start(&options, &group, &is_root, &err) == STATUS_OK);
        atexit(stop);
    }
    used_before = group->device->budget.used;
    REQUIRE(replica_create(group, config, NULL, &replica, &err) == STATUS_OK);
    replica->instance = replica->catalog.registry.last_handle = replica->roster.last_id = 0;
    return replica;
}

void one_rank_end(Replica *replica)
{
    replica_destroy(replica);
    REQUIRE(group->device->budget.used == used_before);
}
