/* Fuzzes the reader of saved state. The first chunk is the manifest, and each further one is piece 0 of the next
 * series, counting from 1. Every checksum is made zero, so that damage reaches the code behind them. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "daemon/state/state.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/one_rank.h"

const InputShape input_shape = {.chunked = true};

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
uint64_t __wrap_XXH3_64bits(void);
uint64_t __wrap_XXH3_64bits_withSeed(void);
int __wrap_fsync(void);

uint64_t __wrap_XXH3_64bits(void)
{
    return 0;
}

uint64_t __wrap_XXH3_64bits_withSeed(void)
{
    return 0;
}

int __wrap_fsync(void)
{
    return 0;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void write_file(const char *path, Bytes bytes)
{
    FILE *file = fopen(path, "we");

    REQUIRE(file && fwrite(bytes.data, 1, bytes.size, file) == bytes.size && !fclose(file));
}

static void lay_out(const State *state, Bytes input)
{
    char path[PATH_MAX + 32];
    Chunk chunk;

    if (chunk_take(&input, &chunk))
        write_file(state->manifest, chunk.body);
    for (unsigned series = 1; chunk_take(&input, &chunk); series++) {
        snprintf(path, sizeof path, "%s/%016x.0", state->data, series);
        write_file(path, chunk.body);
    }
}

/* Whatever was accepted must be whole enough to be written out again. */
static void save_again(Engine *engine)
{
    for (size_t i = 0; i < engine->object_count; i++)
        object_changed(engine, engine->objects[i]);
    engine->state->series = (uint64_t)1 << 32;
    for (state_advance(engine); state_is_saving(engine); state_advance(engine))
        nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
    require_clean_outcome(engine->state->outcome.status, &engine->state->outcome);
    REQUIRE(engine->state->outcome.status == STATUS_OK);
}

static void clear(const State *state)
{
    manifest_sweep(state->data, NULL);
    unlink(state->manifest);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Config config;
    Error err;

    config_init(&config);
    config.state_dir = getenv("SPARSED_FUZZ_STATE");
    REQUIRE(config.state_dir);

    Engine *engine = one_rank_begin(&config);
    REQUIRE(state_open(engine, &err) == STATUS_OK);
    clear(engine->state);
    lay_out(engine->state, (Bytes){data, size});

    Status status = state_restore(engine, &err);
    require_clean_outcome(status, &err);
    if (status == STATUS_OK && size % 4 == 0)
        save_again(engine);
    one_rank_end(engine);
    return 0;
}
