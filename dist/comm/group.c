/* Groups of ranks. */
#include "dist/comm/group.h"

#include <unistd.h>

#include "dist/comm/mpi.h"

void group_abort(Group *group, const char *cause)
{
    dprintf(STDERR_FILENO, "sparsed: rank %d ends the job: %s\n", group->rank, cause);
    sleep(1); /* an abort makes the launcher drop the output that it has not yet passed on */
    MPI_Abort(MPI_COMM_WORLD, 1);
    _exit(1);
}
