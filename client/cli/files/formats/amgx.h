/* What AMGX adds to Matrix Market: a line of keywords after the banner, and numbers after the entries. */
#ifndef CLIENT_CLI_FILES_FORMATS_AMGX_H
#define CLIENT_CLI_FILES_FORMATS_AMGX_H

#include "client/cli/files/input/source.h"

typedef struct {
    bool counts_from_zero, has_appendix;
    bool has_diagonal, has_rhs, has_guess; /* the parts of the appendix, in their order */
    int64_t block_size;
} AmgxHeader;

/* Takes the comments that follow the banner, and notes the keywords among them. */
Status amgx_read_header(Source *source, AmgxHeader *header);

/* Completes the matrix in *out, or replaces it with the vector that the request asks for. */
Status amgx_read_appendix(Source *source, const AmgxHeader *header, Contents *out);

#endif
