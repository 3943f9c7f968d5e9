/* The reader of each format. Each may leave *out half filled when it fails. */
#ifndef CLIENT_CLI_FILES_FORMATS_H
#define CLIENT_CLI_FILES_FORMATS_H

#include "client/cli/files/source.h"

bool matrix_market_starts(Span head);
Status matrix_market_read(Source *source, Contents *out, Error *err);

bool petsc_starts(Span head);
Status petsc_read(Source *source, Contents *out, Error *err);

bool npy_starts(Span head);
Status npy_read(Source *source, Contents *out, Error *err);

Status table_read(Source *source, Contents *out, Error *err);

#endif
