/* What this MPI can do, and whether its launcher has started the job properly. */
#include "dist/comm/mpi_detection.h"

#include <dlfcn.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

/* A launcher that does not speak this MPI's protocol silently starts N jobs of one rank. */
Status check_launcher(const Group *group, Error *err)
{
    static const char *const promises[] = {"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"};

    for (size_t i = 0; i < COUNT_OF(promises); i++) {
        const char *promised = getenv(promises[i]);

        if (promised && group->size == 1 && strtol(promised, NULL, 10) > 1)
            return fail(err, STATUS_INVALID,
                        "the launcher promised %.20s ranks (%s), but MPI sees one. Use this MPI's own mpiexec, or "
                        "srun --mpi=pmi2",
                        promised, promises[i]);
        if (promised)
            break;
    }
    return STATUS_OK;
}

/* Which queries exist depends on the MPI and on its release, so they are looked up by name. */
static bool mpi_affirms(const char *query_name)
{
    int (*query)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, query_name);

    return query && query();
}

/* MPICH answers to "hip", Open MPI to "rocm", and both to "cuda". Cray MPICH 8 has only a query of its own. */
static bool mpi_knows(bool is_amd)
{
    int supported = 0;

#ifdef MPIX_GPU_SUPPORT_HIP
    MPIX_GPU_query_support(is_amd ? MPIX_GPU_SUPPORT_HIP : MPIX_GPU_SUPPORT_CUDA, &supported);
#endif
    return supported
           || (is_amd ? mpi_affirms("MPIX_Query_hip_support") || mpi_affirms("MPIX_Query_rocm_support")
                      : mpi_affirms("MPIX_Query_cuda_support"));
}

static bool lists(const char *list, const char *name)
{
    for (; *list; list += strcspn(list, ",")) {
        list += strspn(list, ",\\");
        if (strcspn(list, ",") == strlen(name) && strncmp(list, name, strlen(name)) == 0)
            return true;
    }
    return false;
}

/* UCX recognises a GPU's memory only through its copying transport, and takes it for the host's otherwise. UCX_TLS
 * lists the transports to use, or after a ^ those to leave out. */
static bool ucx_knows(const char *transports, bool is_amd)
{
    bool leaves_out = transports[0] == '^';
    const char *list = transports + leaves_out;
    bool is_listed =
        lists(list, "all") || lists(list, is_amd ? "rocm" : "cuda") || lists(list, is_amd ? "rocm_copy" : "cuda_copy");

    return is_listed != leaves_out;
}

Status check_device_addresses(const Device *device, Error *err)
{
    const char *name = device_backend_name(device), *transports = getenv("UCX_TLS");
    bool is_amd = strcmp(name, "hip") == 0;

    if ((!is_amd && strcmp(name, "cuda") != 0) || !mpi_knows(is_amd))
        return fail(err, STATUS_UNSUPPORTED, "this MPI does not say that it takes %s addresses", name);
    if (transports && !ucx_knows(transports, is_amd))
        return fail(err, STATUS_UNSUPPORTED, "UCX_TLS lacks %s", is_amd ? "rocm" : "cuda");
    return STATUS_OK;
}
