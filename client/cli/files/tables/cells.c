/* Finds a table's separator in its first rows of numbers, and has libcsv cut the rows into cells. */
#include <csv.h>

#include "client/cli/files/tables/table.h"

/* Signs that commas separate: one that is not between digits, two in a word, or a point that is not for thousands. */
#define COMMAS_SEPARATE "[0-9\"],[^0-9]|[^0-9], *[-+.0-9\"]|^,|,[0-9]+[,.]|\\.([0-9]{0,2}[^0-9]|[0-9]{4})"
/* Signs that they do not: a row without one, numbers between blanks, or decimals such as 05. */
#define COMMAS_MARK "(^|\n)[^,\n]+\n|[0-9][ \t]+-?[0-9]|,0[0-9]|-0,"
#define NO_THOUSANDS ",([0-9]{1,2}[^0-9]|[0-9]{4})|(^|[^0-9])(0|[0-9]{4,}),"
#define ONLY_THOUSANDS "^( *-?[0-9]{1,3}(,[0-9]{3})*(\\.[0-9]*)? *\n)+$"
#define NUMBERED_ROWS "^(0,[0-9]+\n1|1,[0-9]+\n2),"
#define ROW_OF_DATA "^[-+. \t,;|\"']*[0-9][0-9.,]*([edq]?[-+]?[0-9]+)?\"?( *[,;|\t]| *$| +[-+.0-9\"])"

bool starts_like_number(Span text)
{
    text.begin += strspn(text.begin, " \t,;|\"'([$+-.");
    return text.begin < text.end && is_digit(*text.begin);
}

/* Rewrites 1 + 2 i and (1, 2) as 1+2i, so that they stay in one cell, and cuts a comment off. A name may end
 * in #, as "Node #" does. */
static void clean_row(Row *row)
{
    char *first = trim(row->text).begin;
    bool quoted = false, may_be_complex = span_has(row->text, "(ij");

    for (char *at = first; at < row->text.end; at++) {
        bool is_tried = may_be_complex && !is_blank(*at) && (at == first || is_one_of(at[-1], " \t,;|\""));
        Span number = {at, is_tried ? scan_complex((Span){at, row->text.end}, '.', &(Number){0}) : NULL};

        if (number.end && strchr(" \t,;|\"\r\n", *number.end) && !span_has(number, "\t")) {
            bool is_pair = span_has(number, ",");

            for (const char *from = at; from < number.end; from++)
                if (!is_one_of(*from, " ()"))
                    *number.begin++ = (char)(*from == ',' ? '+' : *from);
            memcpy(memset(number.begin, ' ', span_length(number)), "i", is_pair);
            row->has_pair |= is_pair;
        }
        quoted ^= *at == '"';
        if (!quoted
            && (at == first ? is_one_of(*at, "#%") : *at == '#' && is_blank(at[-1]) && !is_one_of(at[1], ",;|\t"))
            && !matches((Span){at, row->text.end}, GAP))
            row->text.end = at;
    }
}

/* Where the sample leaves it open, the line above tells by having one name or two. If nothing does, the user must. */
static Status judge_commas(Table *table, Span sample, const Row *first)
{
    const FileRequest *request = table->source->request;
    bool has_header = first > table->rows;
    Span above = has_header ? first[-1].text : table->header.text;
    bool are_marks = request->mark == ',' || matches(sample, COMMAS_MARK)
                     || (has_header && !span_has(above, ",") && !matches(sample, NUMBERED_ROWS));

    if ((matches(sample, COMMAS_SEPARATE) && !matches(sample, ONLY_THOUSANDS))
        || (request->mark != ',' && matches(above, ",([^ ]|$)"))
        || (request->mark == '.' && (!are_marks || matches(sample, NO_THOUSANDS)))
        || (first + 1 == table->end && request->length > 1))
        table->separator = ',';
    else if (!are_marks)
        return refuse_at(table->source, first->line, "such rows can be read in two ways; " SAY_DECIMAL);
    return STATUS_OK;
}

/* The sample is the rows from the first that starts with a number, or else the last row, without what is quoted. */
static Status find_separator(Table *table)
{
    const Row *first = table->rows;
    int lines = 0, semicolons = 0, bars = 0, tabs = 0, first_tabs = 0;
    char text[2000], *out = text;

    while (first + 1 < table->end && !matches(first->text, ROW_OF_DATA))
        first++;
    for (const Row *row = first; row < table->end && out < text + sizeof text / 2; row++) {
        char *line = out;
        bool quoted = false;

        for (const char *at = row->text.begin; at < row->text.end && out < text + sizeof text - 1; at++) {
            quoted ^= *at == '"';
            tabs += !quoted && *at == '\t' && (out == line || out[-1] != ',');
            *out = *at;
            out += !quoted || *at == '"';
        }
        *out++ = '\n';
        semicolons += span_has((Span){line, out}, ";");
        bars += span_has((Span){line, out}, "|");
        first_tabs = lines++ ? first_tabs : tabs;
    }
    table->separator = tabs && tabs == lines * first_tabs ? '\t' : ' ';
    if (2 * semicolons > lines || 2 * bars > lines)
        table->separator = 2 * semicolons > lines ? ';' : '|';
    if (table->separator == ' ' && span_has((Span){text, out}, ",") && span_has(first->text, "0123456789"))
        return judge_commas(table, (Span){text, out}, first);
    return STATUS_OK;
}

static void add_cell(void *bytes, size_t length, void *user_data)
{
    Table *table = user_data;
    Span cell = length ? trim((Span){bytes, (char *)bytes + length}) : span_of("");

    if (span_length(cell) >= 2 && *cell.begin == '\'' && cell.end[-1] == '\'')
        cell = (Span){cell.begin + 1, cell.end - 1};
    if (table->separator != ' ' || span_length(cell)) {
        *table->cells_end++ = table->store_end;
        table->store_end = stpcpy(mempcpy(table->store_end, cell.begin, span_length(cell)), "") + 1;
    }
}

static bool split_row(Table *table, struct csv_parser *parser, Row *row)
{
    for (char *at = row->text.begin; table->separator == ' ' && at < row->text.end; at++)
        *at = (char)(*at == '\t' ? ' ' : *at);
    row->cells = table->cells_end;
    if (csv_parse(parser, row->text.begin, span_length(row->text), add_cell, NULL, table) < span_length(row->text))
        return false;
    csv_fini(parser, add_cell, NULL, table);
    while (table->cells_end > row->cells && !*table->cells_end[-1])
        table->cells_end--;
    row->width = (int32_t)(table->cells_end - row->cells);
    return true;
}

Status table_split(Table *table)
{
    Span rest = normalise(table->source->window);
    int64_t lines = 1, breaks = 2;
    struct csv_parser parser;
    bool fits = true;

    for (const char *at = rest.begin; at < rest.end; at++) {
        if (!*at)
            return refuse(table->source, "it has zero bytes, so it is damaged, or in no known format");
        lines += *at == '\n' || *at == '\r';
        breaks += *at <= ' ' || *at == ',' || *at == ';' || *at == '|';
    }
    if (!resize(&table->rows, lines, sizeof(Row)) || !resize(&table->cells, breaks, sizeof(char *))
        || !resize(&table->store, rest.end - rest.begin + 1, 1))
        return out_of_memory(table->source);
    table->data = table->end = table->rows;
    table->store_end = table->store;
    table->cells_end = table->cells;
    table->header.text = span_of("");
    for (int32_t line = 1; rest.begin < rest.end; line++) {
        Span whole = take_line(&rest);
        Row row = {.text = whole, .line = line};

        clean_row(&row);
        if (row.text.begin + strspn(row.text.begin, " \t,;|\"") < row.text.end || span_equals(row.text, "\"\""))
            *table->end++ = row;
        else if (table->end == table->rows && row.text.end < whole.end)
            table->header.text = (Span){row.text.end + 1, whole.end};
    }
    if (find_separator(table))
        return STATUS_INVALID;
    csv_init(&parser, 0);
    csv_set_delim(&parser, table->separator);
    for (Row *row = table->rows; row <= table->end && fits; row++)
        fits = split_row(table, &parser, row == table->rows ? &table->header : row - 1);
    csv_free(&parser);
    return fits ? STATUS_OK : out_of_memory(table->source);
}
