/* What this MPI can do, and whether its launcher has started the job properly. Both calls are local. */
#ifndef DIST_COMM_MPI_DETECTION_H
#define DIST_COMM_MPI_DETECTION_H

#include "dist/comm/group.h"

Status check_launcher(const Group *group, Error *err);

/* Succeeds if MPI can read and write the memory of this device, and otherwise says why not. */
Status check_device_addresses(const Device *device, Error *err);

#endif
