/* Fuzzes the reader of saved state. The first chunk is the manifest, and each further one is piece 0 of the next
 * series, counting from 1. Every checksum is made zero, so that damage reaches the code behind them. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "daemon/state/restore.h"
#include "daemon/state/save.h"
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

static void lay_out(const StateDirectory *directory, Bytes input)
{
    char path[PATH_MAX + 32];
    Chunk chunk;

    if (chunk_take(&input, &chunk))
        write_file(directory->paths.manifest, chunk.body);
    for (unsigned series = 1; chunk_take(&input, &chunk); series++) {
        snprintf(path, sizeof path, "%s/%016x.0", directory->paths.data, series);
        write_file(path, chunk.body);
    }
}

/* Whatever was accepted must be whole enough to be written out again. */
static void save_again(Replica *replica)
{
    StateDirectory *directory = replica->directory;
    const Registry *catalog = &replica->catalog.registry;
    const uint64_t writer = 1;

    for (size_t i = 0; i < catalog->count; i++)
        object_changed(catalog->objects[i]);
    ledger_sign(&replica->ledger, &writer, 1);
    ledger_want(&replica->ledger, writer);
    json_object_clear(directory->stock.origins);
    directory->last_series = (uint64_t)1 << 32;
    for (saves_advance(replica, saves_choose(replica, 0)); directory->saves; saves_advance(replica, 0)) {
        nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
        saves_collect(replica);
    }
    require_clean_outcome(directory->outcome.status, &directory->outcome);
    REQUIRE(directory->outcome.status == STATUS_OK);
}

static void clear(const StateDirectory *directory)
{
    series_sweep(directory->paths.data, NULL);
    unlink(directory->paths.manifest);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Config config;
    Error err;

    config_init(&config);
    config.state_dir = getenv("SPARSED_FUZZ_STATE");
    REQUIRE(config.state_dir);

    Replica *replica = one_rank_begin(&config);
    REQUIRE(replica_open_directory(replica, &err) == STATUS_OK);
    clear(replica->directory);
    lay_out(replica->directory, (Bytes){data, size});

    Status status = restore_state(replica, &err);
    require_clean_outcome(status, &err);
    if (status == STATUS_OK && size % 4 == 0)
        save_again(replica);
    one_rank_end(replica);
    return 0;
}
