/* restore_sweep STATE_DIR STRIDE: restores a saved state again and again, while one rank's Nth allocation or file call
 * fails. Either the daemon would refuse to start, or each object is whole or is kept unloaded; on all ranks alike. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "daemon/objects/solver.h"
#include "daemon/objects/vector.h"
#include "daemon/state/replica.h"
#include "daemon/state/restore.h"
#include "dist/assembly/share.h"
#include "dist/comm/comm.h"
#include "dist/comm/world.h"
#include "tests/faults/injector.h"

enum {
    MOST_OBJECTS = 8
};

typedef struct {
    Status status;
    size_t count;
    uint64_t digests[MOST_OBJECTS]; /* of this rank's share; zero for an unloaded object */
} Outcome;

static Group *group;
static FaultKind swept;
static Config config;
static Error err;

static void require(bool condition, const char *what)
{
    char cause[2 * ERROR_MESSAGE_SIZE];

    if (condition)
        return;
    snprintf(cause, sizeof cause, "%s, with kind %d failing on rank %d from call %d: %s", what, (int)swept,
             (int)fault_controls->rank, (int)fault_controls->first, err.message);
    group_abort(group, cause);
}

static uint64_t add_share(uint64_t digest, Status exported, Share *share)
{
    size_t count = (size_t)share->count;

    require(exported == STATUS_OK, "a restored object cannot be read");
    digest = XXH3_64bits_withSeed(share->rows, count * (size_t)share->index_size, digest);
    digest = XXH3_64bits_withSeed(share->columns, count * (size_t)share->index_size, digest);
    digest = XXH3_64bits_withSeed(share->values, count * share->value_size, digest);
    share_free(share);
    return digest;
}

static uint64_t object_digest(const Object *record, const Object *object)
{
    const MatrixObject *a = as_matrix(object);
    const VectorObject *x = as_vector(object);
    const SolverObject *solver = as_solver(object);
    const Vector *vector = solver ? solver_options(solver->cached.solver)->near_null : x ? x->vector : NULL;
    const Assembly *assembly = a ? a->assembly : x ? x->assembly : NULL;
    uint64_t digest = XXH3_64bits_withSeed(record->name, strlen(record->name), record->reader_count);
    Share share = {0};
    int32_t number;

    if (!object)
        return 0;
    if (a)
        digest = add_share(digest, matrix_export(a->matrix, &share, &err), &share);
    if (vector)
        digest = add_share(digest, vector_export(vector, &share, &err), &share);
    for (int32_t part = 0; assembly && part < assembly_saved_parts(assembly); part++)
        digest = add_share(digest, assembly_export(assembly, part, &number, &share, &err), &share);
    return digest;
}

static void require_same_on_all_ranks(int64_t value)
{
    int64_t least[] = {value, -value};

    comm_minimum(group, least, COUNT_OF(least));
    require(least[0] == -least[1], "the ranks disagree");
}

static Outcome restore(FaultKind kind)
{
    int64_t blocks = host_live_blocks();
    size_t bytes = group->device->budget.used;
    Replica *replica = NULL;

    require(!replica_create(group, &config, NULL, &replica, &err) && !replica_open_directory(replica, &err),
            "no replica");
    fault_controls->calls = 0;
    fault_controls->kind = swept = kind;

    Outcome outcome = {.status = restore_state(replica, &err)};
    fault_controls->kind = FAULT_NONE;
    require_same_on_all_ranks(outcome.status);

    /* Only rank 0 has the catalog, and every object lies on all ranks. */
    const Registry *catalog = &replica->catalog.registry;
    const Registry *contents = &replica_site(replica, replica_everywhere(replica))->registry;
    size_t count = outcome.status ? 0 : catalog->count;
    comm_broadcast(group, &count, sizeof count);
    require_same_on_all_ranks((int64_t)contents->count);
    for (; outcome.count < count && outcome.count < MOST_OBJECTS; outcome.count++) {
        Object record = group->rank == 0 ? *catalog->objects[outcome.count] : (Object){0};

        comm_broadcast(group, &record, sizeof record);
        outcome.digests[outcome.count] = object_digest(&record, object_get(contents, record.handle));
    }
    replica_destroy(replica);
    require(host_live_blocks() == blocks && group->device->budget.used == bytes, "memory is lost");
    return outcome;
}

static void compare(const Outcome *outcome, const Outcome *clean, FaultKind kind)
{
    if (outcome->status != STATUS_OK) {
        require(outcome->status == (kind == FAULT_FILE_CALL ? STATUS_IO : STATUS_NO_MEMORY), "the cause is wrong");
        return;
    }
    require(outcome->count == clean->count, "an object is missing");
    for (size_t i = 0; i < clean->count; i++)
        require(!outcome->digests[i] || outcome->digests[i] == clean->digests[i], "an object is not whole");
}

/* Gives the number of faults. */
static int64_t sweep(FaultKind kind, int rank, int64_t count, int64_t stride, const Outcome *clean)
{
    fault_controls->rank = rank;
    fault_controls->count = count;
    for (int64_t faults = 0;; faults++) {
        fault_controls->first = 1 + faults * stride;

        Outcome outcome = restore(kind);
        int64_t fired = fault_controls->calls >= fault_controls->first;

        compare(&outcome, clean, kind);
        comm_sum(group, &fired, 1);
        if (!fired)
            return faults;
    }
}

int main(int argc, char **argv)
{
    int64_t allocations = 0, file_calls = 0;
    bool is_root;

    if (argc != 3 || world_start(&(WorldOptions){.backend = getenv("SPARSED_BACKEND")}, &group, &is_root, &err))
        return EXIT_FAILURE;
    config_init(&config);
    config.state_dir = argv[1];

    Outcome clean = restore(FAULT_NONE);
    for (size_t i = 0; i < clean.count; i++)
        require(clean.digests[i], "an object is unloaded without a fault");
    for (int rank = 0; rank < group->size; rank++) {
        for (int persistent = 0; persistent < 2; persistent++) {
            int64_t count = persistent ? INT64_MAX : 1;

            allocations += sweep(FAULT_ALLOCATION, rank, count, strtol(argv[2], NULL, 10), &clean);
            file_calls += sweep(FAULT_FILE_CALL, rank, count, strtol(argv[2], NULL, 10) / 8 + 1, &clean);
        }
    }
    if (is_root)
        printf("%zu objects, %" PRId64 " allocations, %" PRId64 " file calls\n", clean.count, allocations, file_calls);
    world_stop(group, EXIT_SUCCESS);
    return EXIT_SUCCESS;
}
