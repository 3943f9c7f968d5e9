/* Reads vectors from plain or CSV columns. The text is tried under each likely separator and decimal mark; if two
 * readings that make sense give different values, it is refused. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/files/cells.h"
#include "client/cli/files/formats.h"

enum {
    TITLE_LIMIT = 1000, /* lines before the first number */
    TEXT_LIMIT = INT32_MAX,
};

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

static Status read_rows(Reading *reading, Error *err)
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

static bool header_fits(const Reading *reading)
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

    if (reading->cols < 2 || !header_fits(reading))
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
    bool paired = !reading->is_complex && (reading->cols - skipped) % 2 == 0 && header_fits(reading);
    Span name;

    for (int64_t i = -reading->margin - skipped; paired && next_cell(&cells, &name); i++)
        paired = i < 0 || (i % 2 ? is_named(name, "im", "imag") : is_named(name, "re", "real"));
    return paired;
}

static Status make_block(const Reading *reading, Dense *out, Error *err)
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

static bool same_values(const Reading *a, const Reading *b)
{
    bool same = a->rows == b->rows && a->cols == b->cols;

    for (int64_t i = 0; same && i < a->count; i++)
        same = a->values[i].re == b->values[i].re && a->values[i].im == b->values[i].im;
    return same;
}

static bool is_whole(const Reading *reading)
{
    int64_t length = reading->source->request->length;

    return reading->status == STATUS_OK && (reading->rows == length || (reading->rows == 1 && reading->cols == length));
}

/* A header such as "Pressure, Pa" may be one name or two, so it supports both readings. */
static int header_support(const Reading *reading)
{
    return header_fits(reading)
               ? 1 + (reading->width > 1 && !memmem(reading->header.begin, span_length(reading->header), ", ", 2))
               : 0;
}

/* Positive if `a` makes more sense than `b`, negative if less, and zero if there is no telling. */
static int64_t compare(const Reading *a, const Reading *b)
{
    bool is_told = a->source->request->decimal != DECIMAL_AUTO, same_width = a->width == b->width;
    bool by_semicolons = same_width && a->width > 1 && a->dialect.separator == ';';
    int64_t criteria[] = {
        is_whole(a) - is_whole(b),
        a->rows - b->rows,
        (a->status == STATUS_OK) - (b->status == STATUS_OK),
        a->status == STATUS_OK ? 0 : a->count - b->count,
        same_width ? 0 : b->odd_integers - a->odd_integers,
        same_width ? 0 : header_support(a) - header_support(b),
        same_width ? 0 : b->has_groups - a->has_groups,
        is_told ? a->width - b->width : 0,
        by_semicolons ? (a->dialect.mark == ',') - (b->dialect.mark == ',') : 0,
    };

    for (size_t i = 0; i < COUNT_OF(criteria); i++)
        if (criteria[i])
            return criteria[i];
    return 0;
}

static bool is_worth_trying(const Source *source, Dialect dialect)
{
    Span text = source->window;
    Decimal decimal = source->request->decimal;

    if (decimal == DECIMAL_AUTO ? dialect.mark == ',' && !memchr(text.begin, ',', span_length(text))
                                : (decimal == DECIMAL_COMMA) != (dialect.mark == ','))
        return false;
    if (dialect.separator == ' ' && memchr(text.begin, '\t', span_length(text)))
        return true;
    return dialect.separator == ';' || memchr(text.begin, dialect.separator, span_length(text));
}

static Status fail_ambiguous(const Reading *reading, Error *err)
{
    Span rest = reading->source->window, line = {0};

    for (int64_t i = 0; i < reading->first_line; i++)
        line = take_line(&rest);
    return fail_at(reading->source, reading->first_line, err,
                   "rows such as '%s' can be read in two ways; say --decimal comma if commas mark decimals, or "
                   "--decimal point if they do not",
                   excerpt(line).text);
}

/* Leaves the reading that makes the most sense in *best. */
static Status try_dialects(Source *source, bool among_words, Reading *best, Error *err)
{
    static const char separators[] = ";\t,| "; /* a semicolon also stands for a single column */
    bool is_ambiguous = false;

    for (size_t i = 0; i < 2 * strlen(separators); i++) {
        Reading reading = {.source = source,
                           .dialect = {separators[i / 2], i % 2 ? ',' : '.'},
                           .among_words = among_words,
                           .chosen = -1};

        if (!is_worth_trying(source, reading.dialect))
            continue;
        reading.status = read_rows(&reading, &reading.error);
        bool lacks_commas = i % 2 && !reading.has_mark && source->request->decimal == DECIMAL_AUTO;
        int64_t order = !best->source ? 1 : lacks_commas ? -1 : compare(&reading, best);

        if (order == 0)
            is_ambiguous |= reading.status == STATUS_OK && !same_values(&reading, best);
        free(order > 0 ? best->values : reading.values);
        if (order > 0) {
            *best = reading;
            is_ambiguous = false;
        }
    }
    if (best->status != STATUS_OK)
        *err = best->error;
    return is_ambiguous ? fail_ambiguous(best, err) : best->status;
}

/* A table with labels or remarks is read only if nothing else in it could be meant. Rows with words may have passed
 * for titles, which a wrong length shows, or a header above them. */
static bool read_among_words(Source *source, Reading *best)
{
    Reading labelled = {0};
    Error ignored;
    bool is_read =
        try_dialects(source, true, &labelled, &ignored) == STATUS_OK
        && (!best->first_line || is_whole(&labelled) || (labelled.rows > best->rows && header_fits(&labelled)));

    free(is_read ? best->values : labelled.values);
    if (is_read)
        *best = labelled;
    return is_read;
}

Status table_read(Source *source, Contents *out, Error *err)
{
    Reading best = {0};
    Status status = source_fill(source, TEXT_LIMIT, err);

    if (status != STATUS_OK)
        return status;
    if (!source->at_end)
        return fail_at(source, 0, err, "columns of text are limited to 2 GiB; use .npy or Matrix Market");
    normalise(source->window);
    out->is_dense = true;
    status = try_dialects(source, false, &best, err);
    if ((!best.first_line || (best.skipped_line && !is_whole(&best))) && !source->request->column
        && read_among_words(source, &best))
        status = STATUS_OK;
    if (status == STATUS_OK)
        status = make_block(&best, &out->dense, err);
    free(best.values);
    return status;
}
