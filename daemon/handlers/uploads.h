/* What solves need of uploads. */
#ifndef DAEMON_HANDLERS_UPLOADS_H
#define DAEMON_HANDLERS_UPLOADS_H

#include "daemon/handlers/request.h"
#include "daemon/objects/upload.h"

/* Collective. An upload for solves of `a`, all of whose values have come. */
const UploadObject *upload_for_solve(Request *request, uint64_t handle, const MatrixObject *a);

/* Checks the indices, which must all have come, and makes the upload's `values`. */
bool upload_open_values(Request *request, UploadObject *upload);

#endif
