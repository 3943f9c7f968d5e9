/* Tells a table's titles and header from its rows, and its columns of values from an index. */
#include "client/cli/files/reading.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    TITLE_LIMIT = 1000 /* lines before the first number */
};

/* What programs write for a value that they lack. Such a cell is a fault, never a title or a comment. */
static bool marks_a_gap(Span cell)
{
    static const char *const marks[] = {"NA", "N/A", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "null", "None"};
    bool found = spells_non_finite(cell);

    for (size_t i = 0; i < COUNT_OF(marks); i++)
        found |= span_equals(cell, marks[i]);
    return found;
}

static Span without_comment(Span line)
{
    char *first = trim(line).begin;

    for (char *at = first; at < line.end; at++)
        if (at == first ? *at == '#' || *at == '%' : *at == '#' && is_blank(at[-1]))
            return marks_a_gap(trim((Span){at, line.end})) ? line : (Span){line.begin, at};
    return line;
}

static int64_t count_cells(Span line, char separator)
{
    Cells cells = cells_of(line, separator);
    int64_t count = 0;

    for (Span cell; next_cell(&cells, &cell);)
        count++;
    return count;
}

static bool holds_number(const Reading *reading, Span cell)
{
    bool ignored = false;
    Number value;

    return parse_cell(cell, reading->dialect.mark, &value, &ignored, &ignored) || marks_a_gap(cell);
}

static bool keeps_one_column(const Reading *reading)
{
    return reading->among_words || reading->source->request->column;
}

/* Titles and headers have words, and data has only numbers. Where one column is kept, any number will do. */
static bool is_data(const Reading *reading, Span line)
{
    Cells cells = cells_of(line, reading->dialect.separator);
    bool any = false, all = true;

    for (Span cell; next_cell(&cells, &cell);) {
        bool is_number = holds_number(reading, cell);

        any |= is_number;
        all &= is_number || cell.begin == cell.end;
    }
    return any && (all || (keeps_one_column(reading) && reading->dialect.separator != ' '));
}

/* pandas calls unnamed columns 0, 1, 2 and leaves the name of its index empty. */
static bool is_numbered_header(const Reading *reading, Span line)
{
    Cells cells = cells_of(line, reading->dialect.separator);
    int64_t next = 0, number = 0;
    Span cell;

    if (!next_cell(&cells, &cell) || cell.begin != cell.end)
        return false;
    while (next_cell(&cells, &cell))
        if (scan_count(cell.begin, &number) != cell.end || number != next++)
            return false;
    return next > 0;
}

static Status choose_column(Reading *reading, Error *err)
{
    const char *name = reading->source->request->column;
    char *end = NULL;
    int64_t number = strtoll(name, &end, 10);
    Cells cells = cells_of(reading->header, reading->dialect.separator);
    Span cell;

    reading->chosen = *end ? -1 : number - 1;
    for (int64_t i = 0; *end && reading->chosen < 0 && next_cell(&cells, &cell); i++)
        if (span_equals(cell, name))
            reading->chosen = i - reading->margin;
    if (reading->chosen < 0 || reading->chosen >= reading->width)
        return fail_at(reading->source, reading->line, err, "there is no column '%s'; the header is '%s'", name,
                       excerpt(reading->header).text);
    return STATUS_OK;
}

static int64_t first_number(const Reading *reading, Span line)
{
    Cells cells = cells_of(line, reading->dialect.separator);
    int64_t column = 0;

    for (Span cell; next_cell(&cells, &cell) && !holds_number(reading, cell);)
        column++;
    return column;
}

static Status start_data(Reading *reading, Span line, Error *err)
{
    Cells cells = cells_of(line, reading->dialect.separator);

    for (Span cell; next_cell(&cells, &cell) && cell.begin == cell.end;)
        reading->margin++;
    reading->first_line = reading->line;
    reading->width = count_cells(line, reading->dialect.separator) - reading->margin;
    reading->cols = keeps_one_column(reading) ? 1 : reading->width;
    if (reading->among_words)
        reading->chosen = first_number(reading, line) - reading->margin;
    return reading->source->request->column ? choose_column(reading, err) : STATUS_OK;
}

static Status append_cell(Reading *reading, Span cell, Error *err)
{
    Number value;

    if (cell.begin == cell.end)
        return fail_at(reading->source, reading->line, err, "a cell is empty");
    if (!parse_cell(cell, reading->dialect.mark, &value, &reading->is_complex, &reading->has_groups))
        return fail_at(reading->source, reading->line, err, "'%s' is not a %snumber", excerpt(cell).text,
                       spells_non_finite(cell) ? "finite " : "");
    if (!isfinite(value.re) || !isfinite(value.im))
        return fail_at(reading->source, reading->line, err, "'%s' is too large for double precision",
                       excerpt(cell).text);
    if (reading->count == reading->capacity) {
        Number *values = reallocarray(reading->values, 2 * reading->capacity + 64, sizeof *values);

        if (!values)
            return fail(err, STATUS_NO_MEMORY, "no memory for %" PRId64 " values", reading->count);
        reading->values = values;
        reading->capacity = 2 * reading->capacity + 64;
    }
    reading->odd_integers |= (cell.begin[0] == '0' && is_digit(cell.begin[1])) || span_equals(cell, "-0");
    reading->has_mark = reading->has_mark || memchr(cell.begin, reading->dialect.mark, span_length(cell));
    reading->values[reading->count++] = value;
    return STATUS_OK;
}

static Status append_row(Reading *reading, Span line, Error *err)
{
    Cells cells = cells_of(line, reading->dialect.separator);
    Status status = STATUS_OK;
    int64_t column = -reading->margin;

    for (Span cell; status == STATUS_OK && next_cell(&cells, &cell); column++) {
        if (column < 0 && cell.begin != cell.end)
            return fail_at(reading->source, reading->first_line, err, "a cell is empty");
        if (column >= 0 && (reading->chosen < 0 || column == reading->chosen))
            status = append_cell(reading, cell, err);
        else if (reading->among_words && holds_number(reading, cell))
            status = fail_at(reading->source, reading->line, err, "there are numbers in a second column");
    }
    if (status == STATUS_OK && (reading->chosen < 0 ? column != reading->width : column <= reading->chosen))
        return fail_at(reading->source, reading->line, err,
                       "this row has %" PRId64 " cells, but line %" PRId64 " has %" PRId64, column, reading->first_line,
                       reading->width);
    reading->rows += status == STATUS_OK;
    return status;
}

/* A second header of the same width gives the units, not the names. */
static void note_header(Reading *reading, Span line, bool has_header)
{
    int64_t width = count_cells(line, reading->dialect.separator);

    if (!has_header || width < 2 || width != count_cells(reading->header, reading->dialect.separator))
        reading->header = line;
    reading->last_skipped = line;
    reading->skipped_line = reading->line;
}

Status reading_fill(Reading *reading, Error *err)
{
    Status status = STATUS_OK;
    bool has_header = false;

    for (Span rest = reading->source->window; rest.begin < rest.end && status == STATUS_OK;) {
        Span whole = take_line(&rest), line = without_comment(whole);

        reading->line++;
        if (!reading->rows && reading->line > TITLE_LIMIT)
            break;
        if (cells_of(line, reading->dialect.separator).done) {
            if (!reading->rows && !has_header && line.end < whole.end) /* NumPy writes its header as a comment */
                reading->header = trim((Span){line.end + 1, whole.end});
            continue;
        }
        if (!reading->rows && (!is_data(reading, line) || (!has_header && is_numbered_header(reading, line)))) {
            note_header(reading, line, has_header);
            has_header = true;
            continue;
        }
        if (!reading->rows)
            status = start_data(reading, line, err);
        if (status == STATUS_OK)
            status = append_row(reading, line, err);
    }
    if (status == STATUS_OK && !reading->rows) {
        return fail_at(reading->source, 0, err,
                       "no line holds only numbers; a vector is a Matrix Market, .npy, PETSc, CSV or plain text "
                       "file, and --column picks one column of a table");
    }
    return status;
}

bool reading_fits_header(const Reading *reading)
{
    return count_cells(reading->header, reading->dialect.separator) == reading->margin + reading->width;
}

static bool counts_rows(const Reading *reading, int64_t col)
{
    const Number *first = reading->values + col;
    bool counts = first->re == 0 || first->re == 1;

    for (int64_t row = 0; row < reading->rows && counts; row++)
        counts = first[row * reading->cols].re == first->re + (double)row;
    return counts;
}

/* The column that counts the rows and whose name says so, or the number of columns if there is none. */
static int64_t index_column(const Reading *reading)
{
    static const char *const names[] = {"", "i", "id", "idx", "index", "row", "n", "no", "nr", "node", "dof"};
    Cells cells = cells_of(reading->header, reading->dialect.separator);
    Span name;

    if (reading->cols < 2 || !reading_fits_header(reading))
        return reading->cols;
    for (int64_t col = -reading->margin; next_cell(&cells, &name); col++)
        for (size_t i = 0; i < COUNT_OF(names) && col >= 0; i++)
            if (span_equals(name, names[i]) && counts_rows(reading, col))
                return col;
    return reading->cols;
}

static bool is_named(Span name, const char *short_word, const char *long_word)
{
    for (char *at = name.end; at > name.begin; at--)
        if (at[-1] == '_' || at[-1] == '.' || at[-1] == ' ')
            return span_equals((Span){at, name.end}, short_word) || span_equals((Span){at, name.end}, long_word);
    return span_equals(name, short_word) || span_equals(name, long_word);
}

/* Columns called re and im, or x_re and x_im, are the parts of one complex column. */
static bool has_complex_pairs(const Reading *reading, int64_t skipped)
{
    Cells cells = cells_of(reading->header, reading->dialect.separator);
    bool paired = !reading->is_complex && (reading->cols - skipped) % 2 == 0 && reading_fits_header(reading);
    Span name;

    for (int64_t i = -reading->margin - skipped; paired && next_cell(&cells, &name); i++)
        paired = i < 0 || (i % 2 ? is_named(name, "im", "imag") : is_named(name, "re", "real"));
    return paired;
}

Status reading_to_block(const Reading *reading, VectorBlock *out, Error *err)
{
    int64_t index = index_column(reading), cols = reading->cols - (index < reading->cols);
    int step = has_complex_pairs(reading, index == 0) ? 2 : 1;

    if (reading->rows > 1 && reading->rows + 1 == reading->source->request->length && reading->skipped_line)
        return fail_at(reading->source, reading->skipped_line, err,
                       "there is one row too few, and '%s' was taken for a header, as it is not all numbers",
                       excerpt(reading->last_skipped).text);

    Status status = dense_create(reading->rows, cols / step, reading->is_complex || step == 2, out, err);

    for (int64_t row = 0; row < out->rows && status == STATUS_OK; row++) {
        for (int64_t col = 0; col < out->cols; col++) {
            const Number *cell = reading->values + row * reading->cols + col * step + (col * step >= index);

            value_set(out->values, out->is_complex, row + col * out->rows,
                      step == 2 ? (Number){cell[0].re, cell[1].re} : *cell);
        }
    }
    return status;
}
