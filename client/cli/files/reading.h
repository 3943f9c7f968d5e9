/* One way to read a table of text. */
#ifndef CLIENT_CLI_FILES_READING_H
#define CLIENT_CLI_FILES_READING_H

#include "client/cli/files/cells.h"
#include "client/cli/files/source.h"

/* The values of the text under one dialect, row after row. */
typedef struct {
    Source *source;
    Dialect dialect;
    bool among_words;          /* the table must have one column of numbers, and words in all others */
    Span header, last_skipped; /* among the lines before the data */
    int64_t skipped_line;
    int64_t first_line, line;
    int64_t margin; /* empty columns on the left */
    int64_t width;  /* of the rows in the file, after the margin */
    int64_t chosen; /* the one column to keep, or -1 */
    int64_t rows, cols, count, capacity;
    Number *values;
    bool is_complex;
    bool odd_integers; /* a cell such as 05, which is more likely the decimals of its neighbour */
    bool has_mark, has_groups;
    Status status;
    Error error;
} Reading;

/* Reads the source's whole window. The caller frees `values`, failure or not. */
Status reading_fill(Reading *reading, Error *err);

/* Whether the header has a cell for each column. */
bool reading_fits_header(const Reading *reading);

/* The values by columns, less an index, and with real and imaginary parts joined. */
Status reading_to_block(const Reading *reading, VectorBlock *out, Error *err);

#endif
