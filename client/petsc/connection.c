/* Connects to the daemon that the options or the environment name, or else starts a private one. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <libgen.h>
#include <unistd.h>

#include "plugin.h"

typedef struct Connection {
    struct Connection *next;
    MPI_Group ranks;
    sparsed_mpi *mpi;
} Connection;

static Connection *connections;

bool connections_are_open(void)
{
    return connections != NULL;
}

static PetscErrorCode close_connections(void)
{
    while (connections) {
        Connection *connection = connections;

        connections = connection->next;
        sparsed_mpi_free(connection->mpi);
        PetscCallMPI(MPI_Group_free(&connection->ranks));
        PetscCall(PetscFree(connection));
    }
    return PETSC_SUCCESS;
}

/* The daemon of the build or installation that the plug-in lies in, or NULL for libsparsed's own search. */
static const char *daemon_beside_plugin(char program[PETSC_MAX_PATH_LEN])
{
    char own[PETSC_MAX_PATH_LEN];
    Dl_info library;

    if (getenv("SPARSED_DAEMON") || !dladdr(&connections, &library))
        return NULL;
    snprintf(own, sizeof own, "%s", library.dli_fname);
    snprintf(program, PETSC_MAX_PATH_LEN, "%s/../bin/sparsed", dirname(own));
    return access(program, X_OK) == 0 ? program : NULL;
}

/* Unless -sparsed_ranks is given, a daemon has one rank on a GPU, and on the CPU one for each of the program's. */
static PetscErrorCode start(MPI_Comm communicator, sparsed_mpi *mpi)
{
    static const char *const keep_small_matrices_together[] = {"--min-rows-per-rank", "5000", NULL};
    char backend[SPARSED_WORD_SIZE] = "", program[PETSC_MAX_PATH_LEN];
    PetscInt ranks = 0;
    PetscMPIInt size;

    PetscCall(PetscOptionsGetString(NULL, NULL, "-sparsed_backend", backend, sizeof backend, NULL));
    PetscCall(PetscOptionsGetInt(NULL, NULL, "-sparsed_ranks", &ranks, NULL));
    PetscCallMPI(MPI_Comm_size(communicator, &size));

    sparsed_start_options options = {
        .ranks = (int32_t)ranks, .backend = backend[0] ? backend : NULL, .program = daemon_beside_plugin(program)};
    CALL_SPARSED(communicator, mpi, sparsed_mpi_start(mpi, &options));
    if (ranks || size == 1 || strcmp(sparsed_backend(sparsed_mpi_client(mpi)), "cpu") != 0)
        return PETSC_SUCCESS;
    options.ranks = size;
    options.arguments = keep_small_matrices_together;
    CALL_SPARSED(communicator, mpi, sparsed_mpi_start(mpi, &options));
    return PETSC_SUCCESS;
}

static PetscErrorCode reach_daemon(MPI_Comm communicator, sparsed_mpi *mpi)
{
    const char *variable = getenv("SPARSED_ENDPOINT");
    char endpoint[PETSC_MAX_PATH_LEN] = "";

    PetscCall(PetscOptionsGetString(NULL, NULL, "-sparsed_endpoint", endpoint, sizeof endpoint, NULL));
    if (endpoint[0] || (variable && variable[0]))
        CALL_SPARSED(communicator, mpi, sparsed_mpi_connect(mpi, endpoint, NULL));
    else
        PetscCall(start(communicator, mpi));

    const char *warning = sparsed_backend_warning(sparsed_mpi_client(mpi));
    if (warning[0])
        PetscCall(PetscFPrintf(communicator, PETSC_STDERR, "sparsed: %s\n", warning));
    return PETSC_SUCCESS;
}

PetscErrorCode connection_get(MPI_Comm communicator, sparsed_mpi **mpi)
{
    Connection *connection;
    MPI_Group ranks;
    int relation = MPI_UNEQUAL;

    PetscCallMPI(MPI_Comm_group(communicator, &ranks));
    for (connection = connections; connection && relation != MPI_IDENT; connection = connection->next) {
        PetscCallMPI(MPI_Group_compare(ranks, connection->ranks, &relation));
        *mpi = relation == MPI_IDENT ? connection->mpi : NULL;
    }
    PetscCallMPI(MPI_Group_free(&ranks));
    if (relation == MPI_IDENT)
        return PETSC_SUCCESS;

    sparsed_mpi *fresh = sparsed_mpi_new(communicator);
    PetscErrorCode failure = reach_daemon(communicator, fresh);
    if (failure)
        sparsed_mpi_free(fresh);
    PetscCall(failure);
    if (!connections)
        PetscCall(PetscRegisterFinalize(close_connections));
    PetscCall(PetscNew(&connection));
    *connection = (Connection){.next = connections, .mpi = fresh};
    PetscCallMPI(MPI_Comm_group(communicator, &connection->ranks));
    connections = connection;
    *mpi = fresh;
    return PETSC_SUCCESS;
}
