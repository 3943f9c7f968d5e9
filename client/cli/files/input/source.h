/* A window onto a file's unpacked bytes, from which the readers take bytes, lines and numbers. */
#ifndef CLIENT_CLI_FILES_INPUT_SOURCE_H
#define CLIENT_CLI_FILES_INPUT_SOURCE_H

#include <inttypes.h>
#include <zlib.h>

#include "client/cli/files/input/text.h"
#include "client/cli/files/request.h"

typedef struct {
    const FileRequest *request;
    Error *err;
    char name[512]; /* for messages: the path, with the member */

    gzFile file;
    struct archive *archive;
    int64_t size;            /* of the file itself, or -1 for a pipe */
    int64_t produced, limit; /* bytes that were read, and the most that there may be */
    const char *member;      /* the present one: "" outside an archive, and NULL if there is none */
    char passed[256];        /* the members that did not suit the request */
    bool has_rhs, is_npz;    /* a member is the collection's right-hand side; all members are .npy files */
    char block[1 << 16];

    Span window;     /* read, but not yet used: a reader moves its beginning. Zeros follow it */
    char *lines_end; /* of the window's lines that are known to be whole */
    bool at_end;     /* nothing follows the window */
    char *buffer;
    int64_t capacity;
    int64_t line;       /* the number of the last one taken, which messages name unless it is 0 */
    int64_t comma_line; /* the first with a decimal comma */
    bool comma_is_certain, has_point;
} Source;

/* Fills the window with the head of the member that suits the request, if one does. source_close() is always due. */
Status source_open(const FileRequest *request, Source *source, Error *err);
void source_close(Source *source);
Status source_next_member(Source *source); /* of an archive, unless it is hidden; the window stays */
Status source_finish(Source *source);      /* reads on to the file's end, so that its checksum is checked */

/* Makes the window at least this long, unless the file ends first. Memory grows only as bytes arrive. */
Status source_fill(Source *source, size_t length);
Status source_fill_all(Source *source); /* up to 2 GiB */

/* Before anything is used: if there is a byte-order mark, drops it and turns the text into UTF-8. */
Status source_start_text(Source *source);

/* The next line that is not blank, up to any of the characters that start `comments`. Empty at the end. */
Status source_line(Source *source, const char *comments, Span *line);

/* Refuses a word that was not `parsed`, or whose value double precision cannot hold. */
Status source_check_number(const Source *source, Span word, bool parsed, Number value);

/* Reads a value with either decimal mark. Once all are read, the second function refuses marks that leave a doubt. */
Status source_real(Source *source, Span word, double *value);
Status source_check_marks(Source *source);

/* Checks an entry's place, which counts from 0, and appends it. */
Status source_add_entry(const Source *source, Array *a, int64_t row, int64_t col, Number value);

/* Records "FILE:LINE: message", without the line if it is 0. */
__attribute__((format(printf, 3, 4))) void source_error(const Source *source, int64_t line, const char *format, ...);
#define refuse_at(source, line, ...) (source_error(source, line, __VA_ARGS__), STATUS_INVALID)
#define refuse(source, ...) refuse_at(source, (source)->line, __VA_ARGS__)
#define out_of_memory(source) fail((source)->err, STATUS_NO_MEMORY, "%s: no memory to read it", (source)->name)

typedef struct {
    int count; /* of all words, of which the first few are kept */
    Span at[8];
} Words;

Words split(Span line, const char *separators);

#endif
