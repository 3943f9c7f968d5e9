/* Tells a table's titles and header from its data, and reads a cell's number. */
#include "client/cli/files/tables/table.h"

/* Titles that tell of a factor, such as MATLAB's "1.0e+03 *". */
#define STAR "[0-9] *\\* *$"
#define POWER "(^|[^a-z0-9_.])[0-9.]+e[-+]?[0-9]|10\\^|(\\*|\u00d7|(^| )x |[ ([]x) *100|in (thousand|million)s"
#define FACTOR STAR "|" POWER "|(scal(e|ing)|factor|multipl|times|divide).*[0-9]"
/* An empty cell alone, as pandas writes a gap, or full-width digits. */
#define ODD_ROW "^\"\"$|\uff10|\uff11|\uff12|\uff13|\uff14|\uff15|\uff16|\uff17|\uff18|\uff19"
/* pandas calls unnamed columns 0, 1, 2 and leaves the name of its index empty. */
#define NUMBERED_HEADER "^[\" ]*[,;|\t][\" ]*0\"?([,;|\t][\" ]*[0-9]+\"?)*$"

/* Also reads numbers whose thousands are marked, as in 1.234,5. */
static bool parse_cell(Span cell, char mark, Number *value)
{
    char plain[64] = "", *out = plain;

    if (parse_complex(cell, mark, value))
        return true;
    if (span_length(cell) >= sizeof plain || !starts_like_number(cell)
        || !matches(cell, mark == ',' ? "^[-+]?[1-9][0-9]{0,2}([. '][0-9]{3})+(,[0-9]*)?$"
                                      : "^[-+]?[1-9][0-9]{0,2}([,'][0-9]{3})+(\\.[0-9]*)?$"))
        return false;
    for (const char *at = cell.begin; at < cell.end; at++)
        if (*at == mark || !is_one_of(*at, ",. '"))
            *out++ = *at;
    return parse_complex(span_of(plain), mark, value);
}

bool is_number(Span cell)
{
    Number value;

    return parse_cell(cell, '.', &value) || parse_cell(cell, ',', &value);
}

/* The columns up to the row's last cell that passes the test. */
static int32_t width_of(const Row *row, bool (*test)(Span))
{
    int32_t width = row->width;

    while (width > 0 && !test(cell_at(row, width - 1)))
        width--;
    return width;
}

/* Data has a number, and no word where the model has one. Only a header, the size or --column allows further words. */
static bool is_data(const Table *table, const Row *row, const Row *model)
{
    const FileRequest *request = table->source->request;
    bool any = false, is_settled = row > table->rows || table->end - row == request->length;
    bool takes_remarks = request->column || (table->separator != ' ' && is_settled);

    for (int32_t col = 0; col < row->width; col++) {
        Span cell = cell_at(row, col);

        if (is_number(cell) || matches(cell, GAP))
            any |= is_number(cell) || is_number(cell_at(model, col));
        else if (span_length(cell) && (col < model->width ? is_number(cell_at(model, col)) : !takes_remarks))
            return false;
    }
    return any && !(span_length(cell_at(model, 0)) && matches(row->text, NUMBERED_HEADER));
}

static bool is_known_name(Span name)
{
    return matches(name, INDEX_NAME "|" IMAGINARY_NAME);
}

/* The header is the last row above the data that is wide enough. One with a known name beats titles and units. */
static Status find_header(Table *table, const Row *model)
{
    const char *wanted = table->source->request->column;
    int32_t width = width_of(model, is_number), quoted = *table->data->text.begin == '"';
    bool is_known = false;

    table->header.width *= table->header.width == model->width;
    for (const Row *row = table->rows; row <= table->data; row++) {
        bool knows = width_of(row, is_known_name) || (wanted && strcasestr(excerpt(row->text).text, wanted));

        if (matches(row->text, row < table->data ? FACTOR : STAR))
            return refuse_at(table->source, row->line, "this seems to scale the values; apply it, or start it with #");
        if (row < table->data && row->width + quoted >= width && (knows || !is_known)) {
            table->header = *row;
            is_known = knows;
        }
    }
    table->is_shifted = table->header.width && table->header.width < width;
    if (table->separator == ' ' && table->header.width > model->width) /* some names have blanks in them */
        table->header.width = 1;
    return STATUS_OK;
}

Status table_find_data(Table *table)
{
    const Row *model = table->end - (table->end > table->rows); /* the last row with a number */
    int64_t length = table->source->request->length;
    Number value;

    while (model > table->rows && !width_of(model, is_number))
        model--;
    while (table->data < table->end && !is_data(table, table->data, model))
        table->data = table->data - table->rows < 1000 ? table->data + 1 : table->end;
    if (table->data == table->end || find_header(table, model))
        return table->data == table->end ? STATUS_OK : STATUS_INVALID;

    const Row *above = table->data - (table->data > table->rows);
    bool may_be_row = (width_of(above, starts_like_number) || matches(above->text, ODD_ROW))
                      && !matches(above->text, NUMBERED_HEADER);

    if (above < table->data && (length < 0 ? may_be_row : length > 2 && table->end - above == length))
        return refuse_at(table->source, above->line,
                         "'%s' was taken for a header; mend it if it is a row, say --column 1, or start it with #",
                         excerpt(above->text).text);
    table->mark = table->source->request->mark;
    for (char **cell = table->data->cells; cell < table->cells_end && !table->mark; cell++)
        if (strpbrk(*cell, ".,") && parse_cell(span_of(*cell), '.', &value) != parse_cell(span_of(*cell), ',', &value))
            table->mark = parse_cell(span_of(*cell), '.', &value) ? '.' : ',';
    if (!table->mark) /* 1.234 and 1,234 show nothing, but semicolons go with decimal commas */
        table->mark = table->separator == ';' ? ',' : '.';
    return STATUS_OK;
}

Status table_value(const Table *table, const Row *row, int64_t col, Number *value)
{
    Source *source = table->source;
    Span cell = cell_at(row, col);
    bool parsed = parse_cell(cell, table->mark, value);
    bool must_align = col >= row->width || (table->separator == ' ' && !source->request->column);

    source->line = row->line;
    if (must_align && row->width != table->data->width)
        return refuse(source, "this row has %d cells, but line %d has %d: '%s'", row->width, table->data->line,
                      table->data->width, excerpt(row->text).text);
    if (!span_length(cell))
        return refuse(source, "a cell is empty, in column %" PRId64, col + 1);
    if (row->has_pair != table->data->has_pair)
        return refuse(source, "only some rows have a number in brackets, which may be complex or negative");
    if (parsed ? !source->request->mark && may_mark_thousands(cell, table->mark == '.' ? ',' : '.') : is_number(cell))
        return refuse(source, "'%s' is in doubt; write all values one way, and " SAY_DECIMAL, excerpt(cell).text);
    return source_check_number(source, cell, parsed, *value);
}
