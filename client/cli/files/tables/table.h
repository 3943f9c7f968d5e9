/* Text as rows of cells, with its header told from its data. */
#ifndef CLIENT_CLI_FILES_TABLES_TABLE_H
#define CLIENT_CLI_FILES_TABLES_TABLE_H

#include "client/cli/files/input/source.h"

typedef struct {
    Span text; /* without its comment */
    char **cells;
    int32_t line, width; /* empty cells at the end do not count */
    bool has_pair;       /* a complex number was written as (1,2) */
} Row;

typedef struct {
    Source *source;
    char separator, mark; /* a space stands for any run of blanks; the mark comes before the decimals */
    char *store, *store_end, **cells, **cells_end;
    Row *rows, *data, *end; /* all that are not blank, and the first with values */
    Row header;             /* until one is found, the last comment at the top, where NumPy writes it */
    bool is_shifted;        /* the header lacks the first column, as R writes it */
} Table;

/* What programs write for a value that they lack. Such a cell is a fault, never a title or a comment. */
#define GAP "^([-+]?(nan|inf|infinity)|n/?a|null|none|#(n/a|nv|[a-z/0]+[!?]))([,;|\t]|$)"

/* The names of columns that number the rows, and of those that hold a part of a complex number. */
#define INDEX_WORD "(id|idx|index|no|nr|num|number|label|#)"
#define INDEX_NAME \
    "^((node|row|dof|vertex|point|element|eq(uation)?)s?([ _.-]?" INDEX_WORD ")?|" INDEX_WORD "|unnamed: 0)\\.?$"
#define REAL_NAME "(^|[^a-z])(re|real)([^a-z]|$)"
#define IMAGINARY_NAME "(^|[^a-z])(im|imag|imaginary)([^a-z]|$)"

#define SAY_DECIMAL "say --decimal comma or --decimal point"

/* Without its quotes and outer blanks. Empty beyond the row's end. */
static inline Span cell_at(const Row *row, int64_t col)
{
    return span_of(col >= 0 && col < row->width ? row->cells[col] : "");
}

bool starts_like_number(Span text);
bool is_number(Span cell); /* with either decimal mark */

/* The first finds the separator and the cells. The second finds the header and the data, of which there may be none. */
Status table_split(Table *table);
Status table_find_data(Table *table);

Status table_value(const Table *table, const Row *row, int64_t col, Number *value);

#endif
