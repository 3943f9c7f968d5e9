/* Reading the daemon's small files: the configuration, the key list and the manifest. */
#ifndef DAEMON_BASE_TEXT_FILE_H
#define DAEMON_BASE_TEXT_FILE_H

#include "proto/types.h"

/* A whole file of at most `limit` bytes, with a zero after it, from malloc(). STATUS_NOT_FOUND if it is absent. */
Status text_file_read(const char *path, size_t limit, char **text, size_t *size, Error *err);

#endif
