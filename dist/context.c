/* Starting and stopping MPI and the device. */
#include "dist/context.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "dist/comm.h"
#include "dist/mpi.h"
#include "dist/reduce.h"

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

enum {
    FINALIZE_SECONDS = 10,
    GPU_ROWS_PER_RANK = 100000,
    CPU_ROWS_PER_RANK = 5000
};

void context_abort(Context *context, const char *cause)
{
    dprintf(STDERR_FILENO, "sparsed: rank %d ends the job: %s\n", context->rank, cause);
    sleep(1); /* an abort makes the launcher drop the output that it has not yet passed on */
    MPI_Abort(MPI_COMM_WORLD, 1);
    _exit(1);
}

/* A launcher that does not speak this MPI's protocol silently starts N jobs of one rank. */
static Status check_launcher(const Context *context, Error *err)
{
    static const char *const promises[] = {"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"};

    for (size_t i = 0; i < COUNT_OF(promises); i++) {
        const char *promised = getenv(promises[i]);

        if (promised && context->size == 1 && strtol(promised, NULL, 10) > 1)
            return fail(err, STATUS_INVALID,
                        "the launcher promised %.20s ranks (%s), but MPI sees one. Use this MPI's own mpiexec, or "
                        "srun --mpi=pmi2",
                        promised, promises[i]);
        if (promised)
            break;
    }
    return STATUS_OK;
}

static size_t number_in_file(const char *path)
{
    char text[32] = "";
    FILE *file = fopen(path, "re");

    if (file && !fgets(text, sizeof text, file))
        text[0] = 0;
    if (file)
        fclose(file);

    size_t number = strtoull(text, NULL, 10);

    return number ? number : SIZE_MAX;
}

/* The tightest limit on the way from a group up to the root. */
static size_t limit_above(char *group, const char *mount, const char *name)
{
    size_t least = SIZE_MAX;

    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        char path[1200];

        *end = 0;
        snprintf(path, sizeof path, "%s%s/%s", mount, group, name);

        size_t limit = number_in_file(path);

        least = limit < least ? limit : least;
    }
    return least;
}

static size_t cgroup_limit(void)
{
    FILE *groups = fopen("/proc/self/cgroup", "re");
    size_t least = SIZE_MAX;
    char line[1024];

    while (groups && fgets(line, sizeof line, groups)) {
        char *version1 = strstr(line, ":memory:");
        size_t limit = SIZE_MAX;

        if (strncmp(line, "0::", 3) == 0)
            limit = limit_above(line + 3, "/sys/fs/cgroup", "memory.max");
        else if (version1)
            limit = limit_above(version1 + 8, "/sys/fs/cgroup/memory", "memory.limit_in_bytes");
        least = limit < least ? limit : least;
    }
    if (groups)
        fclose(groups);
    return least;
}

/* An equal share of the device, less a margin for what the pool does not see. */
static size_t default_budget(const Context *context)
{
    const Device *device = context->device;
    int sharers = (context->local_size + device->devices_on_node - 1) / device->devices_on_node;
    size_t cgroup = cgroup_limit();

    if (device_is_host(device))
        return (cgroup < device->memory_size ? cgroup : device->memory_size) / 10 * 8 / sharers;
    return device->memory_size / 10 * 9 / sharers;
}

static bool mpi_takes_device(const Device *device)
{
    const char *name = device_backend_name(device);

    (void)name;
#if defined(MPICH) && MPICH_NUMVERSION >= 40000300
    if (strcmp(name, "cuda") == 0 ? MPIX_Query_cuda_support() : strcmp(name, "hip") == 0 && MPIX_Query_hip_support())
        return true;
#elif defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT
    if (strcmp(name, "cuda") == 0 && MPIX_Query_cuda_support())
        return true;
#endif
    return device_is_host(device);
}

static Status open_rank(Context *context, const ContextOptions *options, Error *err)
{
    Status status = check_launcher(context, err);

    if (status == STATUS_OK)
        status = device_open(options->backend, context->local_rank, &context->device, err);
    if (status == STATUS_OK && context->size > 1)
        status = device_alloc(context->device, MEMORY_PINNED, STAGING_BYTES, &context->comm->staging, err);
    if (status == STATUS_OK)
        status = reducer_create(context, err);
    if (status != STATUS_OK)
        return status;

    /* The budget is for users' objects, so it starts after the context's own small buffers. */
    Account *budget = &context->device->budget;

    budget->limit = budget->used + (options->memory_limit ? options->memory_limit : default_budget(context));
    context->comm->takes_device = mpi_takes_device(context->device);
    context->min_rows_per_rank = options->min_rows_per_rank;
    if (context->min_rows_per_rank < 0)
        context->min_rows_per_rank = device_is_gpu(context->device) ? GPU_ROWS_PER_RANK : CPU_ROWS_PER_RANK;
    return STATUS_OK;
}

static Status check_same_backend(Context *context, Error *err)
{
    char first[16] = "";

    snprintf(first, sizeof first, "%s", device_backend_name(context->device));
    comm_broadcast(context, first, sizeof first);
    if (strcmp(first, device_backend_name(context->device)) == 0)
        return STATUS_OK;
    return fail(err, STATUS_UNSUPPORTED, "rank 0 has the %s back end, but rank %d has %s: %.300s. Give --backend",
                first, context->rank, device_backend_name(context->device), context->device->reason);
}

static void join_world(Context *context)
{
    Comm *comm = context->comm;
    MPI_Comm node;
    int provided;

    /* Started alone, UCX would still listen on a TCP port. */
    if (!getenv("PMI_RANK") && !getenv("PMIX_RANK") && !getenv("PMI_PORT"))
        setenv("UCX_TLS", "self,sm", 0);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    comm->world = MPI_COMM_WORLD;
    MPI_Comm_rank(comm->world, &context->rank);
    MPI_Comm_size(comm->world, &context->size);
    MPI_Comm_split_type(comm->world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &context->local_rank);
    MPI_Comm_size(node, &context->local_size);
    MPI_Comm_free(&node);
    comm->requests = calloc(2 * (size_t)context->size, sizeof(MPI_Request));
    comm->statuses = calloc(2 * (size_t)context->size, sizeof(MPI_Status));
    if (provided < MPI_THREAD_FUNNELED || !comm->requests || !comm->statuses)
        context_abort(context, "MPI lacks MPI_THREAD_FUNNELED, or there is no memory to start");
}

Status context_start(const ContextOptions *options, Context **out, bool *is_root, Error *err)
{
    /* MPI starts once in a process. */
    static Comm comm;
    static Context the_context = {.comm = &comm};
    Context *context = &the_context;

    join_world(context);
    *is_root = context->rank == 0;

    Status status = comm_agree(context, open_rank(context, options, err), err);

    if (status == STATUS_OK)
        status = comm_agree(context, check_same_backend(context, err), err);
    if (status != STATUS_OK)
        context_stop(context, 1);
    *out = status == STATUS_OK ? context : NULL;
    return status;
}

static void *watch_finalize(void *exit_status)
{
    for (unsigned left = FINALIZE_SECONDS; left;)
        left = sleep(left);
    _exit(*(int *)exit_status);
}

void context_stop(Context *context, int exit_status)
{
    static int status_for_watchdog;
    pthread_t watchdog;

    if (context->device) {
        reducer_destroy(context);
        device_free(context->device, context->comm->staging);
        device_close(context->device);
    }
    comm_barrier(context);
    free(context->comm->requests);
    free(context->comm->statuses);
    fflush(NULL);
    status_for_watchdog = exit_status;

    bool watched = pthread_create(&watchdog, NULL, watch_finalize, &status_for_watchdog) == 0;

    MPI_Finalize();
    if (watched && pthread_cancel(watchdog) == 0)
        pthread_join(watchdog, NULL);
}
