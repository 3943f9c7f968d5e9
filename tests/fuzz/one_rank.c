/* The engine of the fuzzers. */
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

Engine *one_rank_begin(const Config *config)
{
    Engine *engine = NULL;
    Error err;
    bool is_root;

    if (!context) {
        REQUIRE(context_start(&(ContextOptions){"cpu", BUDGET_BYTES, 0}, &context, &is_root, &err) == STATUS_OK);
        atexit(stop);
    }
    used_before = context->device->budget.used;
    REQUIRE(engine_create(context, config, NULL, &engine, &err) == STATUS_OK);
    engine->instance = engine->handles = engine->jobs = 0;
    return engine;
}

void one_rank_end(Engine *engine)
{
    engine_destroy(engine);
    REQUIRE(context->device->budget.used == used_before);
}
