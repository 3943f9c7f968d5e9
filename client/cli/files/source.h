/* A window onto a stream, from which the readers take bytes or whole lines. */
#ifndef CLIENT_CLI_FILES_SOURCE_H
#define CLIENT_CLI_FILES_SOURCE_H

#include "client/cli/files/stream.h"

typedef struct {
    char *begin, *end;
} Span;

enum {
    SOURCE_PADDING = 16 /* zeros after the window, so that a parser may look ahead */
};

typedef struct {
    const FileRequest *request;
    ByteStream *stream;
    Span window; /* read, but not yet used: a reader moves its beginning */
    bool at_end; /* nothing follows the window */
    char *buffer;
    size_t capacity;
    int unit_size; /* 2 or 4 while UTF-16 or UTF-32 is being turned into UTF-8 */
    bool big_endian;
} Source;

static inline size_t span_length(Span span)
{
    return (size_t)(span.end - span.begin);
}

/* May leave *source half built; source_close() accepts that. */
Status source_open(const FileRequest *request, Source *source, Error *err);
void source_close(Source *source);

/* Makes the window at least this long, unless the file ends first. Memory grows only as bytes arrive. */
Status source_fill(Source *source, size_t length, Error *err);

/* Before anything is used: drops a byte-order mark, and from then on gives UTF-16 and UTF-32 as UTF-8. */
Status source_start_text(Source *source, Error *err);

/* Gives the window's whole lines, each with its line end, reading more if there is none. Empty at the end. */
Status source_lines(Source *source, Span *lines, Error *err);

/* Takes the first line off `lines` and returns it without its end, which is LF, CR LF or CR. */
Span take_line(Span *lines);

/* Records "FILE:LINE: message", without the line if it is 0. */
__attribute__((format(printf, 4, 5))) void source_error(const Source *source, int64_t line, Error *err,
                                                        const char *format, ...);
#define fail_at(source, line, err, ...) (source_error(source, line, err, __VA_ARGS__), STATUS_INVALID)

#endif
