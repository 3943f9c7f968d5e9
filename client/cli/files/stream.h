/* A file's bytes after decompression, and after picking the right member if it is an archive. */
#ifndef CLIENT_CLI_FILES_STREAM_H
#define CLIENT_CLI_FILES_STREAM_H

#include "client/cli/files/request.h"

typedef struct ByteStream ByteStream;

/* May leave *out half built; stream_close() accepts that. */
Status stream_open(const FileRequest *request, ByteStream **out, Error *err);
void stream_close(ByteStream *stream);

/* The path, with the member's name if there is one. */
const char *stream_name(const ByteStream *stream);

/* *count is zero only at the end. */
Status stream_read(ByteStream *stream, void *buffer, size_t size, size_t *count, Error *err);

/* Reads on to the end of the file, so that its checksum is checked. Tells whether an archive has a right-hand side. */
Status stream_finish(ByteStream *stream, bool *has_rhs, Error *err);

#endif
