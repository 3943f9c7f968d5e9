/* Reads triplets. They record neither their size nor their index base, so what could be another thing is refused. */
#include "client/cli/files/tables/triplets.h"

#include <math.h>

#define ROW_NAME "^(i|r|rows?)([ _.-]?(id|idx|ind|index|indices|no|number))?$"
#define COLUMN_NAME "^(j|c|col(umn)?s?)([ _.-]?(id|idx|ind|index|indices|no|number))?$"

/* The table's columns. `im` is -1 if there is none. */
typedef struct {
    int64_t row, col, re, im;
} TripletColumns;

static int64_t height_of(const Table *table)
{
    return table->end - table->data;
}

static Span name_of(const Table *table, int64_t col)
{
    return cell_at(&table->header, col - table->is_shifted);
}

static int64_t column_named(const Table *table, const char *pattern)
{
    for (int64_t col = 0; col < table->header.width + table->is_shifted; col++)
        if (matches(name_of(table, col), pattern))
            return col;
    return -1;
}

bool table_holds_triplets(const Table *table)
{
    const FileRequest *request = table->source->request;
    bool may_be = request->role == ROLE_VALUES && !table->header.width;
    int64_t index = 0;

    if (request->role == ROLE_MATRIX || request->column || request->variable || !height_of(table))
        return request->role == ROLE_MATRIX;
    for (const Row *row = table->data; may_be && row < table->end; row++)
        may_be = row->width == 3 && parse_integer(cell_at(row, 0), &index) && index >= 0
                 && parse_integer(cell_at(row, 1), &index) && index >= 0;
    return may_be || (column_named(table, ROW_NAME) >= 0 && column_named(table, COLUMN_NAME) >= 0);
}

static Status refuse_as_no_matrix(const Table *table)
{
    Span text = table->source->window;

    return refuse_at(table->source, 1,
                     "expected a banner such as '%%%%MatrixMarket matrix coordinate real general', or lines of row, "
                     "column and value, but found '%s'; save a dense matrix as .npy",
                     excerpt(trim(take_line(&text))).text);
}

/* By their names in any order, or else as row, column and value. pandas' index and words are left out. */
static Status find_columns(const Table *table, TripletColumns *columns)
{
    const Row *first = table->data;
    int64_t found[4] = {-1, -1, -1, -1}, count = 0;
    int64_t row = column_named(table, ROW_NAME), col = column_named(table, COLUMN_NAME);
    bool is_named = row >= 0 && col >= 0;

    if (is_named) {
        found[count++] = row;
        found[count++] = col;
    }
    for (int64_t at = 0; at < first->width || (is_named && at < table->header.width); at++) {
        Span cell = cell_at(first, at), name = name_of(table, at);
        bool is_word = !starts_like_number(cell) && !matches(cell, GAP) && (span_length(cell) || !span_length(name));

        if (is_named
                ? at == row || at == col || (at == 0 && !span_length(name)) || (count > 2 && !starts_like_number(cell))
                : is_word)
            continue;
        if (count == 4)
            return refuse_as_no_matrix(table);
        found[count++] = at;
    }

    bool is_swapped = matches(name_of(table, found[2]), IMAGINARY_NAME) && count == 4;

    *columns = (TripletColumns){found[0], found[1], found[2 + is_swapped], found[3 - is_swapped]};
    if (count < 3 || (row >= 0 && row != columns->row) || (col >= 0 && col != columns->col))
        return refuse_as_no_matrix(table);
    if (count == 4 && table->header.width && !matches(name_of(table, columns->im), IMAGINARY_NAME))
        return refuse_at(table->source, first->line,
                         "there are two columns of values; remove one, or call them 're' and 'im'");
    if (!is_named && !table->source->request->index_base && (count == 4 || height_of(table) == 3))
        return refuse_at(table->source, first->line,
                         "these may be %striplets, or a dense matrix; say --index-base 0 or 1 for triplets, or save "
                         "a dense matrix as .npy",
                         count == 4 ? "complex " : "");
    return STATUS_OK;
}

static Status read_index(const Table *table, int64_t row, int64_t col, int64_t *index)
{
    Number value;

    if (table_value(table, table->data + row, col, &value))
        return STATUS_INVALID;
    if (value.im != 0 || value.re < 0 || value.re >= 0x1p53 || value.re != floor(value.re))
        return refuse(table->source, "'%s' is no index; without a banner, a matrix is lines of row, column and value",
                      excerpt(cell_at(table->data + row, col)).text);
    *index = (int64_t)value.re;
    return STATUS_OK;
}

static Status read_entry(const Table *table, const TripletColumns *columns, int64_t row, ArrayEntry *entry)
{
    const Row *at = table->data + row;
    Number im = {0, 0};

    if (read_index(table, row, columns->row, &entry->row) || read_index(table, row, columns->col, &entry->col)
        || table_value(table, table->data + row, columns->re, &entry->value)
        || (columns->im >= 0 && table_value(table, table->data + row, columns->im, &im)))
        return STATUS_INVALID;
    entry->value.im += im.re;
    if (at->width > table->data->width && starts_like_number(cell_at(at, table->data->width)))
        return refuse(table->source, "this row has more numbers than line %d", table->data->line);
    return STATUS_OK;
}

/* What a first pass finds. */
typedef struct {
    ArrayEntry first;
    int64_t last_row, last_col; /* the largest indices after the first line */
    int64_t zero_line;          /* one with an index of 0 */
    bool has_lower, has_upper, is_complex;
} Survey;

static Status survey_entries(const Table *table, const TripletColumns *columns, Survey *survey)
{
    for (int64_t row = 0; row < height_of(table); row++) {
        ArrayEntry entry;

        if (read_entry(table, columns, row, &entry))
            return STATUS_INVALID;
        if (row == 0)
            survey->first = entry;
        survey->last_row = row && entry.row > survey->last_row ? entry.row : survey->last_row;
        survey->last_col = row && entry.col > survey->last_col ? entry.col : survey->last_col;
        survey->zero_line = !survey->zero_line && !(entry.row && entry.col) ? table->data[row].line : survey->zero_line;
        survey->is_complex |= span_has(cell_at(table->data + row, columns->re), "ijIJ");
        survey->has_lower |= entry.row > entry.col;
        survey->has_upper |= entry.row < entry.col;
    }
    return STATUS_OK;
}

/* The first line bounds all indices and counts the other lines, or is beyond all and has a whole value. */
static bool starts_with_sizes(const Table *table, const Survey *survey)
{
    ArrayEntry first = survey->first;
    double count = first.value.re;

    if (height_of(table) < 2 || column_named(table, ROW_NAME) >= 0 || count <= 0 || count != floor(count))
        return false;
    return count == (double)height_of(table) - 1 ? first.row >= survey->last_row && first.col >= survey->last_col
                                                 : first.row > survey->last_row && first.col > survey->last_col;
}

/* An index of 0 shows the base, and so does the header that we write. */
static Status find_base(const Table *table, const Survey *survey, int *base)
{
    const char *given = table->source->request->index_base;
    bool is_ours = table->header.width && column_named(table, "^row$") >= 0 && column_named(table, "^column$") >= 0;

    *base = given ? *given == '1' : !survey->zero_line;
    if (*base == 1 && survey->zero_line)
        return refuse_at(table->source, survey->zero_line, "an index is 0, but --index-base is 1");
    if (!given && !survey->zero_line && !is_ours)
        return refuse_at(table->source, table->data->line,
                         "there is no banner, and as triplets these may count from 0 or from 1; say --index-base 1 or "
                         "--index-base 0%s",
                         table->source->request->role == ROLE_VALUES ? ", or --column 1,2,3 for sets of values" : "");
    return STATUS_OK;
}

Status triplets_read(Table *table, Contents *out)
{
    Source *source = table->source;
    TripletColumns columns = {0};
    Survey survey = {0};
    int base = 0;

    if (!height_of(table) || matches(source->window, "^[[:space:]]*%(%|[^\r\n]*coordinate)"))
        return refuse_as_no_matrix(table);
    if (source->request->variable)
        return refuse(source, "triplets have no variables; leave out ':%s'", source->request->variable);
    if (find_columns(table, &columns) || survey_entries(table, &columns, &survey))
        return STATUS_INVALID;
    if (starts_with_sizes(table, &survey))
        return refuse_at(source, table->data->line,
                         "this seems to give sizes, but the banner is missing; put one first, as in '%%%%MatrixMarket "
                         "matrix coordinate real general', or for triplets put 'row column value' first");
    if (find_base(table, &survey, &base))
        return STATUS_INVALID;
    out->array = (Array){.rows = (survey.first.row > survey.last_row ? survey.first.row : survey.last_row) + 1 - base,
                         .cols = (survey.first.col > survey.last_col ? survey.first.col : survey.last_col) + 1 - base,
                         .is_complex = survey.is_complex || columns.im >= 0};
    out->format = "triplets";
    snprintf(out->part, sizeof out->part, "counted from %d%s", base,
             survey.has_lower == survey.has_upper || out->array.rows != out->array.cols ? "" : ", one triangle only");
    for (int64_t row = 0; row < height_of(table); row++) {
        ArrayEntry entry;

        if (read_entry(table, &columns, row, &entry)
            || source_add_entry(source, &out->array, entry.row - base, entry.col - base, entry.value))
            return source->err->status;
    }
    return STATUS_OK;
}
