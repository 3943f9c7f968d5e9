/* Fuzzes the reader of saved state. The first chunk is the manifest. Each further one is, by its tag, the journal,
 * piece 1 of the last series, or piece 0 of the next series, counting from 1. Every checksum is made zero, so that
 * damage reaches the code behind them. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "daemon/objects/unloaded.h"
#include "daemon/state/restore.h"
#include "daemon/state/save.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/one_rank.h"

enum {
    TAG_JOURNAL = 2,
    TAG_SECOND_PIECE = 3,
};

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

static const char *journal_path(const StateDirectory *directory)
{
    static char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/journal.1", directory->paths.folder);
    return path;
}

static void lay_out(const StateDirectory *directory, Bytes input)
{
    char path[PATH_MAX + 32];
    Chunk chunk;

    if (chunk_take(&input, &chunk))
        write_file(directory->paths.manifest, chunk.body);
    for (unsigned series = 0; chunk_take(&input, &chunk);) {
        bool is_journal = chunk.tag == TAG_JOURNAL, is_second = chunk.tag == TAG_SECOND_PIECE;

        series += !is_journal && !is_second;
        snprintf(path, sizeof path, "%s/%016x.%d", directory->paths.data, series, is_second);
        write_file(is_journal ? journal_path(directory) : path, chunk.body);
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
    FOR_EACH_JOB_RECORD (job, &replica->roster)
        ledger_touch(job->line);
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
    unlink(journal_path(directory));
}

/* A seed that is refused would leave the code behind that check untried. */
static void require_all_restored(const Replica *replica, Status status)
{
    const Registry *catalog = &replica->catalog.registry;

    REQUIRE(status == STATUS_OK && catalog->count + roster_count(&replica->roster) > 0);
    for (size_t i = 0; i < catalog->count; i++)
        REQUIRE(!as_unloaded(catalog->objects[i]));
    FOR_EACH_JOB_RECORD (job, &replica->roster)
        REQUIRE(job->view.status == STATUS_OK);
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
    if (getenv("SPARSED_FUZZ_SEEDS"))
        require_all_restored(replica, status);
    if (status == STATUS_OK && size % 4 == 0)
        save_again(replica);
    one_rank_end(replica);
    return 0;
}
