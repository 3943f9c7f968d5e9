/* Reads a table's columns as vectors. A column that numbers the rows places them or is refused; it is never a value. */
#include <stdlib.h>

#include "client/cli/files/formats/formats.h"
#include "client/cli/files/tables/triplets.h"

/* Names of values, even if those count: the first anywhere, and the second after another column. */
#define NUMBERED_NAME "^[ab]$|[0-9]$|" REAL_NAME "|" IMAGINARY_NAME
#define VALUE_NAME "^([fxyz]|rhs|load|force|value)$"
#define REMARK_NAME "^(remark|note|comment|description)s?$"
#define INDEX_ADVICE \
    "an 'index' with each of 1 to n places the rows; --column %d, or a list such as 1,2, reads in the file's order"
#define DATE_OR_TIME "^[0-9]+([-/.][0-9]+[-/.]|:)[0-9]"

typedef struct {
    Span name;
    int64_t cells;                         /* that are not empty */
    bool has_number, is_complex, is_index; /* the last by its name */
    bool has_ids, numbers_rows;            /* it has whole numbers, no two alike; the second, each of 1 to n */
    int32_t line;                          /* the first that keeps it from numbering the rows */
} Column;

typedef struct {
    Table table;
    Column *columns;
    int64_t width, height, count, filled, numeric; /* the last two count columns with cells, and with numbers */
    int64_t *chosen;                               /* the `count` columns of values */
    const Column *index;                           /* the one that places the rows, or NULL */
    int64_t *order;                                /* for each place, its row of the data; then scratch */
} VectorReader;

static Excerpt label(const VectorReader *reader, const Column *column)
{
    Excerpt out = excerpt(column->name);

    if (!*out.text)
        snprintf(out.text, sizeof out.text, "%td", column - reader->columns + 1);
    return out;
}

static int compare_integers(const void *left, const void *right)
{
    return (*(const int64_t *)left > *(const int64_t *)right) - (*(const int64_t *)left < *(const int64_t *)right);
}

/* If the column numbers the rows from 0 or 1, returns for each place the row that has it. */
static const int64_t *find_order(const VectorReader *reader, int64_t col)
{
    int64_t height = reader->height, *order = reader->order + height, *ids = order + height + 1;
    Column *column = &reader->columns[col];
    Number value = {0, 0};

    if (column->cells < height)
        return NULL;
    memset(order, -1, (height + 1) * sizeof *order);
    for (int64_t row = 0; row < height; row++) {
        bool is_whole = !table_value(&reader->table, reader->table.data + row, col, &value) && value.re >= 0
                        && value.re < 0x1p53 && value.re == floor(value.re) && value.im == 0;

        if (is_whole && value.re <= (double)height && order[(int64_t)value.re] < 0)
            order[(int64_t)value.re] = row;
        else if (!column->line)
            column->line = reader->table.data[row].line;
        if (!is_whole)
            return NULL;
        ids[row] = (int64_t)value.re;
    }
    column->has_ids = height > 2 || ids[0] < ids[height - 1];
    qsort(ids, height, sizeof *ids, compare_integers);
    for (int64_t row = 1; row < height; row++)
        column->has_ids &= ids[row] > ids[row - 1];
    column->numbers_rows = !column->line && (order[0] < 0 || order[height] < 0);
    return column->numbers_rows ? order + (order[0] < 0) : NULL;
}

/* Every index with a name must number the rows, and in the same way. One without a name yields to those. */
static void survey_columns(VectorReader *reader)
{
    const Table *table = &reader->table;
    bool agree = true;

    for (const Row *row = table->data; row < table->end; row++) {
        for (int32_t col = 0; col < row->width; col++) {
            Column *column = &reader->columns[col];
            Span cell = cell_at(row, col);

            column->has_number = column->has_number || is_number(cell) || (!column->cells && matches(cell, GAP))
                                 || (starts_like_number(cell) && !matches(cell, DATE_OR_TIME));
            column->is_complex |= span_has(cell, "ijIJ");
            column->cells += span_length(cell) > 0;
        }
    }
    for (int64_t col = reader->width - 1; col >= 0; col--) {
        Column *column = &reader->columns[col];
        Span name = column->name = cell_at(&table->header, col - table->is_shifted);
        const int64_t *order = (column->has_number &= !matches(name, REMARK_NAME)) ? find_order(reader, col) : NULL;

        column->is_index = span_length(name) ? matches(name, INDEX_NAME "|^[in]$") : !col && table->header.width;
        column->has_number |= column->is_index && matches(cell_at(table->data, col), "^(n|node) ?[0-9]+$");
        reader->filled += column->cells > 0;
        reader->numeric += column->has_number;
        if (!column->has_number || !column->is_index || (reader->index && !span_length(name)))
            continue;
        agree = agree && order && (!reader->index || !memcmp(reader->order, order, reader->height * sizeof *order));
        reader->index = agree && memcpy(reader->order, order, reader->height * sizeof *order) ? column : NULL;
    }
}

/* Without --column: every column of numbers but an index. What else the table has must leave no doubt. */
static Status choose_by_contents(VectorReader *reader)
{
    const Table *table = &reader->table;
    const Row *last = table->end - 1;
    bool is_alone = reader->numeric == 1;

    for (const Column *column = reader->columns; column < reader->columns + reader->width; column++)
        if (!column->cells && span_length(column->name) && !matches(column->name, REMARK_NAME))
            return refuse(table->source, "the column '%s' is empty", label(reader, column).text);
    for (const Column *column = reader->columns; column < reader->columns + reader->width; column++) {
        bool is_first_or_named = !reader->count || span_length(column->name);
        bool looks_so =
            column->numbers_rows || (column->has_ids && (column->is_index || (!is_alone && is_first_or_named)));
        bool holds_values = reader->index || reader->filled == 1 || reader->height == 1
                            || matches(column->name, NUMBERED_NAME)
                            || ((is_alone || reader->count) && matches(column->name, VALUE_NAME));
        bool may_be_index = column->is_index ? looks_so || !is_alone : looks_so && !holds_values;

        if (!column->has_number || (column->is_index && reader->index && !is_alone))
            continue;
        if (may_be_index && column->line == last->line && !is_number(cell_at(last, column - reader->columns)))
            return refuse_at(table->source, last->line,
                             "this row's index is no number; remove it if it is a total or a note");
        if (may_be_index && !(is_alone && table->source->request->role == ROLE_ROWS))
            return refuse_at(table->source, column->line, "the column '%s' seems to hold row numbers; " INDEX_ADVICE,
                             label(reader, column).text, is_alone || reader->count ? 1 : 2);
        reader->chosen[reader->count++] = column - reader->columns;
    }
    if (!reader->count || (reader->filled > reader->numeric && table->separator == ' ' && !table->header.width))
        return refuse(table->source, "it is not clear which column holds the values; pick it with --column");
    return STATUS_OK;
}

/* --column is one name or number, or else a list of them. Empty columns on the left have no number. */
static Status choose_by_option(VectorReader *reader, Span wanted)
{
    char *comma = memchr(wanted.begin, ',', span_length(wanted));
    int64_t col = 0, margin = 0, number = 0;

    while (col < reader->width && !span_equals(wanted, reader->columns[col].name.begin))
        col++;
    if (col == reader->width && comma && !choose_by_option(reader, (Span){wanted.begin, comma}))
        return choose_by_option(reader, (Span){comma + 1, wanted.end});
    while (!reader->columns[margin].cells && !span_length(reader->columns[margin].name))
        margin++;
    if (parse_integer(wanted, &number) && number > 0 && number <= reader->width)
        col = margin + number - 1;
    if (col >= reader->width || reader->count == reader->width)
        return refuse(reader->table.source, "there is no column '%s'; the header is '%s'", excerpt(wanted).text,
                      excerpt(reader->table.header.text).text);
    reader->chosen[reader->count++] = col;
    return STATUS_OK;
}

/* Columns called re and im, or x_re and x_im, are the parts of complex ones: the first with the first, and so on. */
static Status read_values(const VectorReader *reader, Array *out)
{
    const Table *table = &reader->table;
    const int64_t *next_im = reader->chosen;
    int64_t reals = 0, imaginaries = 0;

    *out = (Array){.rows = reader->height, .is_dense = true};
    for (int64_t i = 0; i < reader->count; i++) {
        reals += matches(reader->columns[reader->chosen[i]].name, REAL_NAME);
        imaginaries += matches(reader->columns[reader->chosen[i]].name, IMAGINARY_NAME);
        out->is_complex |= reader->columns[reader->chosen[i]].is_complex || (reals && imaginaries);
    }

    bool has_pairs = reals && imaginaries;

    if (has_pairs && (reals != imaginaries || 2 * reals != reader->count))
        return refuse(table->source, "not all columns pair up as re and im; list the pairs with --column");
    for (const int64_t *col = reader->chosen; col < reader->chosen + reader->count; col++) {
        if (has_pairs && matches(reader->columns[*col].name, IMAGINARY_NAME))
            continue;
        while (has_pairs && !matches(reader->columns[*next_im].name, IMAGINARY_NAME))
            next_im++;
        out->cols++;
        for (int64_t place = 0; place < out->rows; place++) {
            const Row *row = table->data + (reader->index ? reader->order[place] : place);
            Number re, im = {0, 0};

            if (table_value(table, row, *col, &re) || (has_pairs && table_value(table, row, *next_im, &im))
                || source_add_entry(table->source, out, 0, 0, (Number){re.re, has_pairs ? im.re : re.im}))
                return table->source->err->status;
        }
        next_im++;
    }
    return STATUS_OK;
}

static Status read_vectors(VectorReader *reader, Contents *out)
{
    const Table *table = &reader->table;
    Source *source = table->source;
    const char *wanted = source->request->variable ? source->request->variable : source->request->column;

    if (!(reader->height = table->end - table->data))
        return refuse(source, "no line holds numbers that can be read, and it is in no other known format");
    reader->width = table->header.width + table->is_shifted;
    for (const Row *row = table->data; row < table->end; row++)
        reader->width = row->width > reader->width ? row->width : reader->width;
    reader->columns = calloc(reader->width, sizeof(Column));
    if (!reader->columns || !resize(&reader->chosen, reader->width + 3 * reader->height, sizeof(int64_t)))
        return out_of_memory(source);
    reader->order = reader->chosen + reader->width;
    survey_columns(reader);
    source->line = table->data->line;
    if (wanted ? choose_by_option(reader, span_of(wanted)) : choose_by_contents(reader))
        return STATUS_INVALID;
    snprintf(out->part, sizeof out->part, reader->count == 1 ? "column '%s'" : "columns '%s' to '%s'",
             label(reader, reader->columns + *reader->chosen).text,
             label(reader, reader->columns + reader->chosen[reader->count - 1]).text);
    if (reader->index)
        snprintf(strchr(out->part, '\0'), 40, ", placed by '%.24s'", label(reader, reader->index).text);
    return read_values(reader, &out->array);
}

static Status read_file(Source *source, Contents *out)
{
    VectorReader reader = {.table.source = source};
    Table *table = &reader.table;
    Status status = source_fill_all(source) || table_split(table) || table_find_data(table) ? source->err->status : 0;

    if (status == STATUS_OK)
        status = table_holds_triplets(table) ? triplets_read(table, out) : read_vectors(&reader, out);
    free(table->store);
    free(table->cells);
    free(table->rows);
    free(reader.columns);
    free(reader.chosen);
    return status;
}

const FileFormat table_format = {"columns of text", NULL, read_file, true};
