/* Cuts a line of a table into cells, and reads a cell's number. */
#ifndef CLIENT_CLI_FILES_CELLS_H
#define CLIENT_CLI_FILES_CELLS_H

#include "client/cli/files/number.h"

typedef struct {
    char separator; /* a space stands for any run of blanks */
    char mark;      /* before the decimals */
} Dialect;

typedef struct {
    Span rest;
    char separator;
    bool done;
} Cells;

/* Empty cells at the line's end do not count. */
Cells cells_of(Span line, char separator);

/* Gives the next cell without its quotes and outer blanks. */
bool next_cell(Cells *cells, Span *cell);

/* Also reads numbers whose thousands are marked, as in 1.234,5. The flags are set, but never cleared. */
bool parse_cell(Span cell, char mark, Number *value, bool *is_complex, bool *has_groups);

#endif
