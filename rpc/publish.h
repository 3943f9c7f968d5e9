/* Small files that other processes read, and so must never see half written. */
#ifndef RPC_PUBLISH_H
#define RPC_PUBLISH_H

#include <sys/types.h>

#include "proto/types.h"

/* Makes the whole file appear at once, and be on disk. Without `replace`, an existing file is an error. A crash may
 * leave a draft, whose name is the file's, the mark and six more characters. */
#define DRAFT_MARK ".draft-"
Status file_publish(const char *path, const char *text, mode_t mode, bool replace, Error *err);

#endif
