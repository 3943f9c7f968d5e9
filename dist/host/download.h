/* Hands a rank's piece of a matrix to the host's algorithms. */
#ifndef DIST_HOST_DOWNLOAD_H
#define DIST_HOST_DOWNLOAD_H

#include "dist/host/host_csr.h"
#include "kernels/csr.h"

/* Local. Has the Work's tenant pay for the task from now on, unless it already holds memory. */
void work_sponsor_task(const Work *work, Task *task);

/* Local. Sponsors the task, and copies the pattern into its pool, with the values, the sources 0, 1, 2, ..., or both.
 */
HostCsr host_csr_download(Work *work, Task *task, const Csr *csr, ScalarType type, bool values, bool sources);

/* Local. Passes a task's failure on to the Work. */
void work_adopt_task(Work *work, const Task *task);

#endif
