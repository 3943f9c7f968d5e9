/* Splits lines as CSV writers join them. */
#include "client/cli/files/cells.h"

#include <string.h>

static bool separates(char c, char separator)
{
    return separator == ' ' ? is_blank(c) : c == separator;
}

Cells cells_of(Span line, char separator)
{
    for (;;) {
        size_t length = span_length(line);

        if (length > 0 && (is_blank(line.end[-1]) || line.end[-1] == separator))
            line.end--;
        else if (length >= 2 && !memcmp(line.end - 2, "\"\"", 2) && (length == 2 || line.end[-3] == separator))
            line.end -= 2;
        else
            return (Cells){separator == ' ' ? trim(line) : line, separator, length == 0};
    }
}

bool next_cell(Cells *cells, Span *cell)
{
    char *at = cells->rest.begin;
    bool quoted = false;

    if (cells->done)
        return false;
    for (; at < cells->rest.end && (quoted || !separates(*at, cells->separator)); at++)
        quoted ^= *at == '"';
    *cell = trim((Span){cells->rest.begin, at});
    if (span_length(*cell) >= 2 && (*cell->begin == '"' || *cell->begin == '\'') && cell->end[-1] == *cell->begin)
        *cell = trim((Span){cell->begin + 1, cell->end - 1});
    cells->done = at == cells->rest.end;
    cells->rest.begin = cells->done ? at : at + 1;
    if (cells->separator == ' ')
        cells->rest = trim(cells->rest);
    return true;
}

/* Copies the cell without the marks between its thousands, provided that each has three digits after it. */
static size_t ungroup(Span cell, char mark, char *out)
{
    size_t length = 0;
    int run = 0, groups = 0;
    const char *at = cell.begin;

    if (at < cell.end && (*at == '-' || *at == '+'))
        out[length++] = *at++;
    if (at == cell.end || *at == '0')
        return 0;
    for (; at < cell.end && *at != mark; at++) {
        if (is_digit(*at)) {
            out[length++] = *at;
            run++;
        } else if (*at && strchr(mark == ',' ? ". '" : ",'", *at) && (groups++ ? run == 3 : run >= 1 && run <= 3)) {
            run = 0;
        } else {
            return 0;
        }
    }
    memcpy(out + length, at, cell.end - at);
    return groups && run == 3 ? length + (size_t)(cell.end - at) : 0;
}

bool parse_cell(Span cell, char mark, Number *value, bool *is_complex, bool *has_groups)
{
    char plain[64] = "";

    if (parse_complex(cell, mark, value, is_complex))
        return true;
    *value = (Number){0, 0};
    *has_groups = true;
    return span_length(cell) <= 48 && parse_real((Span){plain, plain + ungroup(cell, mark, plain)}, mark, &value->re);
}
