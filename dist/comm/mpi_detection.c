/* What this MPI can do, and whether its launcher has started the job properly. */
#include "dist/comm/mpi_detection.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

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

bool mpi_takes_device(const Device *device)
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
