/* Reads matrices and vectors. A file's format and compression are told from its contents, never from its name. */
#ifndef CLIENT_CLI_FILES_READ_H
#define CLIENT_CLI_FILES_READ_H

#include "client/cli/files/request.h"

/* On failure *out holds no array, and the message starts with the file and, for text, the line. */
Status file_read(const FileRequest *request, Contents *out, Error *err);

#endif
