/* Reads Matrix Market files. A quick loop takes the plain entries, and leaves every other line to careful code. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/files/formats.h"
#include "client/cli/files/number.h"

enum {
    WORD_LIMIT = 8,
    FILLER_LIMIT = 64 << 20, /* bytes of comments and blank lines in a row */
};

typedef enum {
    FIELD_REAL,
    FIELD_COMPLEX,
    FIELD_INTEGER,
    FIELD_PATTERN,
} MarketField;

typedef enum {
    GENERAL,
    SYMMETRIC,
    SKEW_SYMMETRIC,
    HERMITIAN,
} Symmetry;

typedef struct {
    int count; /* of all words, of which the first WORD_LIMIT are kept */
    Span at[WORD_LIMIT];
} Words;

typedef struct {
    Source *source;
    Span lines;
    int64_t line; /* the number of the last one taken */
    bool is_vector, is_array;
    MarketField field;
    Symmetry symmetry;
    int64_t declared, seen, size_line;
    int64_t next_row, next_col; /* of an array */
    int64_t triangle_line[2];   /* a line with an entry below the diagonal, and one with an entry above it */
    int64_t comma_line;         /* the first with a decimal comma */
    bool comma_is_certain;
    int64_t point_line; /* one with a decimal point */
    Sparse *matrix;
} MarketReader;

static Words split(Span line, const char *separators)
{
    Words words = {0};

    for (char *at = line.begin; at < line.end; at++) {
        char *begin = at;

        while (at < line.end && !(*at && strchr(separators, *at)))
            at++;
        if (at > begin && words.count++ < WORD_LIMIT)
            words.at[words.count - 1] = (Span){begin, at};
    }
    return words;
}

/* Commas and semicolons separate words only where one follows a first word that is known to be whole. */
static Words split_entry(Span line, bool starts_with_index)
{
    Words words = split(line, " \t");
    size_t first = words.count ? span_length(words.at[0]) : 0;

    if (memchr(line.begin, ';', span_length(line)))
        return split(line, " \t;");
    return starts_with_index && memchr(line.begin, ',', first) ? split(line, " \t,") : words;
}

static Status refill(MarketReader *reader, Error *err)
{
    if (reader->lines.begin < reader->lines.end)
        return STATUS_OK;
    if (reader->lines.end)
        reader->source->window.begin = reader->lines.end;
    return source_lines(reader->source, &reader->lines, err);
}

/* The next line that is not blank, without its comment if `drop_comments`. Empty at the end of the file. */
static Status next_line(MarketReader *reader, bool drop_comments, Span *line, Error *err)
{
    for (size_t filler = 0; filler <= FILLER_LIMIT;) {
        Status status = refill(reader, err);

        *line = reader->lines;
        if (status != STATUS_OK || line->begin == line->end)
            return status;
        reader->line++;
        *line = take_line(&reader->lines);
        filler += span_length(*line) + 1;
        for (char *at = line->begin; drop_comments && at < line->end; at++)
            if (*at == '%' || *at == '#')
                line->end = at;
        *line = normalise(*line);
        if (line->begin < line->end)
            return STATUS_OK;
    }
    return fail_at(reader->source, reader->line, err, "more than %d MiB of comments and blank lines in a row",
                   FILLER_LIMIT >> 20);
}

bool matrix_market_starts(Span head)
{
    static const char banner[] = "MatrixMarket";

    while (head.begin < head.end && (is_blank(*head.begin) || *head.begin == '\r' || *head.begin == '\n'))
        head.begin++;
    if (head.begin == head.end || *head.begin != '%')
        return false;
    while (head.begin < head.end && (*head.begin == '%' || is_blank(*head.begin)))
        head.begin++;
    return span_length(head) >= sizeof banner && span_equals((Span){head.begin, head.begin + strlen(banner)}, banner);
}

/* Finds the banner's word among `choices`, which are separated by ", ". */
static Status choose(MarketReader *reader, Span word, const char *what, const char *choices, int *choice, Error *err)
{
    char copy[64];

    snprintf(copy, sizeof copy, "%s", choices);
    Words names = split((Span){copy, copy + strlen(copy)}, ", ");

    for (*choice = 0; *choice < names.count; ++*choice) {
        *names.at[*choice].end = '\0';
        if (span_equals(word, names.at[*choice].begin))
            return STATUS_OK;
    }
    return fail_at(reader->source, reader->line, err, "the banner's %s is '%s', but must be one of %s", what,
                   excerpt(word).text, choices);
}

static Status read_banner(MarketReader *reader, Error *err)
{
    int object = 0, format = 0, field = 0, symmetry = 0;
    Span line;
    Status status = next_line(reader, false, &line, err);

    if (status != STATUS_OK)
        return status;

    Words words = split(line, " \t%");

    if (words.count != 5 || !span_equals(words.at[0], "MatrixMarket"))
        return fail_at(reader->source, reader->line, err,
                       "the banner needs five words, as in '%%%%MatrixMarket matrix coordinate real general'");
    if (choose(reader, words.at[1], "object", "matrix, vector", &object, err)
        || choose(reader, words.at[2], "format", "coordinate, array", &format, err)
        || choose(reader, words.at[3], "field", "real, complex, integer, pattern, double", &field, err)
        || choose(reader, words.at[4], "symmetry", "general, symmetric, skew-symmetric, hermitian", &symmetry, err))
        return STATUS_INVALID;
    reader->is_vector = object == 1;
    reader->is_array = format == 1;
    reader->field = field > FIELD_PATTERN ? FIELD_REAL : (MarketField)field;
    reader->symmetry = (Symmetry)symmetry;
    if (reader->is_vector && reader->symmetry != GENERAL)
        return fail_at(reader->source, reader->line, err, "a vector has no symmetry; its banner must say 'general'");
    if (reader->is_array && reader->field == FIELD_PATTERN)
        return fail_at(reader->source, reader->line, err, "an array lists values, so its field cannot be 'pattern'");
    return STATUS_OK;
}

static Status count_array_entries(MarketReader *reader, Error *err)
{
    int64_t rows = reader->matrix->rows;

    if (__builtin_mul_overflow(rows, reader->matrix->cols, &reader->declared) || reader->declared > INT64_MAX / 4)
        return fail_at(reader->source, reader->line, err, "no array can be as large as this");
    if (reader->symmetry != GENERAL)
        reader->declared = (reader->declared + (reader->symmetry == SKEW_SYMMETRIC ? -rows : rows)) / 2;
    return STATUS_OK;
}

static Status read_sizes(MarketReader *reader, Error *err)
{
    static const char *const layouts[] = {"rows, columns and entries", "rows and columns", "length and entries",
                                          "length"};
    int expected = 3 - reader->is_vector - reader->is_array;
    int64_t sizes[3] = {0};
    Span line;
    Status status = next_line(reader, true, &line, err);

    if (status != STATUS_OK)
        return status;

    Words words = split_entry(line, true);

    if (words.count == 0)
        return fail_at(reader->source, reader->line, err, "the file ends before the line with its sizes");
    if (words.count != expected)
        return fail_at(reader->source, reader->line, err, "expected the %s, but found '%s'",
                       layouts[2 * reader->is_vector + reader->is_array], excerpt(line).text);
    for (int i = 0; i < expected; i++)
        if (!parse_integer(words.at[i], &sizes[i]) || sizes[i] < 0 || sizes[i] > INT64_MAX / 4)
            return fail_at(reader->source, reader->line, err, "the size '%s' is negative, too large or not whole",
                           excerpt(words.at[i]).text);
    *reader->matrix = (Sparse){
        .rows = sizes[0], .cols = reader->is_vector ? 1 : sizes[1], .is_complex = reader->field == FIELD_COMPLEX};
    reader->declared = sizes[expected - 1];
    reader->size_line = reader->line;
    if (reader->symmetry != GENERAL && sizes[0] != sizes[1])
        return fail_at(reader->source, reader->line, err,
                       "the banner declares a symmetry, but %" PRId64 " x %" PRId64 " is not square", sizes[0],
                       sizes[1]);
    return reader->is_array ? count_array_entries(reader, err) : STATUS_OK;
}

/* Appends an entry and its mirror image. There must be room for both. */
static inline void store(MarketReader *reader, int64_t row, int64_t col, Number value)
{
    sparse_append(reader->matrix, row, col, value);
    reader->seen++;
    if (reader->symmetry == GENERAL || row == col)
        return;
    reader->triangle_line[row < col] = reader->line;
    if (reader->symmetry == SKEW_SYMMETRIC)
        value.re = -value.re;
    if (reader->symmetry != SYMMETRIC)
        value.im = -value.im;
    sparse_append(reader->matrix, col, row, value);
}

static inline void store_in_array(MarketReader *reader, Number value)
{
    reader->next_row += reader->symmetry == SKEW_SYMMETRIC && reader->next_row == reader->next_col;
    store(reader, reader->next_row, reader->next_col, value);
    if (++reader->next_row == reader->matrix->rows) {
        reader->next_col++;
        reader->next_row = reader->symmetry == GENERAL ? 0 : reader->next_col;
    }
}

static inline char *skip_blanks(char *at)
{
    while (is_blank(*at))
        at++;
    return at;
}

/* Each takes a word and the blanks before it, and passes NULL on. Only the line's end may follow without a blank. */
static inline char *quick_index(char *at, int64_t limit, int64_t *index)
{
    at = at ? scan_count(skip_blanks(at), index) : NULL;
    return at && (unsigned char)*at <= ' ' && (uint64_t)(*index -= 1) < (uint64_t)limit ? at : NULL;
}

static inline char *quick_value(MarketReader *reader, char *at, double *value)
{
    char *word = at ? skip_blanks(at) : NULL;

    at = word ? scan_real(word, '.', value) : NULL;
    if (!at || (unsigned char)*at > ' ' || !isfinite(*value))
        return NULL;
    if (reader->field == FIELD_INTEGER && (fabs(*value) > 0x1p53 || *value != (double)(int64_t)*value))
        return NULL;
    if (!reader->point_line && memchr(word, '.', at - word))
        reader->point_line = reader->line + 1;
    return at;
}

/* Stops at the first line that is not a plain, valid entry, or when lines or room run out. */
static void read_plain_entries(MarketReader *reader)
{
    Sparse *matrix = reader->matrix;

    while (reader->lines.begin < reader->lines.end && reader->seen < reader->declared
           && matrix->count + 2 <= matrix->capacity) {
        char *at = reader->lines.begin;
        int64_t row = 0, col = 0;
        Number value = {1, 0};

        if (!reader->is_array)
            at = quick_index(at, matrix->rows, &row);
        if (!reader->is_array && !reader->is_vector)
            at = quick_index(at, matrix->cols, &col);
        if (reader->field != FIELD_PATTERN)
            at = quick_value(reader, at, &value.re);
        if (reader->field == FIELD_COMPLEX)
            at = quick_value(reader, at, &value.im);
        at = at ? skip_blanks(at) : NULL;
        if (!at || (*at != '\n' && *at != '\r') || (reader->symmetry == SKEW_SYMMETRIC && row == col))
            return;
        reader->lines.begin = at + 1 + (at[0] == '\r' && at[1] == '\n');
        reader->line++;
        if (reader->is_array)
            store_in_array(reader, value);
        else
            store(reader, row, col, value);
    }
}

static Status read_index(MarketReader *reader, Span word, const char *what, int64_t limit, int64_t *index, Error *err)
{
    if (!parse_integer(word, index))
        return fail_at(reader->source, reader->line, err, "the %s index '%s' is not a whole number", what,
                       excerpt(word).text);
    if (*index == 0)
        return fail_at(reader->source, reader->line, err,
                       "a %s index is 0, so the indices seem to start at 0; in Matrix Market they start at 1", what);
    if (*index < 0 || *index > limit)
        return fail_at(reader->source, reader->line, err, "the %s index %" PRId64 " is outside 1 to %" PRId64, what,
                       *index, limit);
    --*index;
    return STATUS_OK;
}

static Status read_value(MarketReader *reader, Span word, double *value, Error *err)
{
    bool has_comma = reader->source->request->decimal != DECIMAL_POINT && memchr(word.begin, ',', span_length(word));
    int64_t whole = 0;

    if (reader->field == FIELD_INTEGER && !parse_integer(word, &whole))
        return fail_at(reader->source, reader->line, err, "the banner says 'integer', but '%s' is no 64-bit integer",
                       excerpt(word).text);
    if (spells_non_finite(word))
        return fail_at(reader->source, reader->line, err, "the value '%s' is not finite", excerpt(word).text);
    if (!parse_real(word, has_comma ? ',' : '.', value))
        return fail_at(reader->source, reader->line, err, "the value '%s' is not a number", excerpt(word).text);
    if (!isfinite(*value))
        return fail_at(reader->source, reader->line, err, "the value '%s' is too large for double precision",
                       excerpt(word).text);
    if (has_comma && !reader->comma_line)
        reader->comma_line = reader->line;
    reader->comma_is_certain |= has_comma && !may_mark_thousands(word, ',');
    if (memchr(word.begin, '.', span_length(word)))
        reader->point_line = reader->line;
    return STATUS_OK;
}

static Status read_entry(MarketReader *reader, Span line, Error *err)
{
    int indices = reader->is_array ? 0 : 2 - reader->is_vector;
    int values = reader->field == FIELD_PATTERN ? 0 : 1 + (reader->field == FIELD_COMPLEX);
    Words words = split_entry(line, indices > 0);
    int64_t row = 0, col = 0;
    Number value = {1, 0};

    if (reader->seen == reader->declared)
        return fail_at(reader->source, reader->line, err,
                       "there are more entries than the %" PRId64 " that line %" PRId64 " declares", reader->declared,
                       reader->size_line);
    if (words.count >= indices
        && ((indices > 0 && read_index(reader, words.at[0], "row", reader->matrix->rows, &row, err))
            || (indices > 1 && read_index(reader, words.at[1], "column", reader->matrix->cols, &col, err))))
        return STATUS_INVALID;
    if (words.count != indices + values)
        return fail_at(reader->source, reader->line, err, "by the banner an entry has %d numbers, but '%s' has %d",
                       indices + values, excerpt(line).text, words.count);
    if ((values > 0 && read_value(reader, words.at[indices], &value.re, err))
        || (values > 1 && read_value(reader, words.at[indices + 1], &value.im, err)))
        return STATUS_INVALID;
    if (reader->symmetry == SKEW_SYMMETRIC && !reader->is_array && row == col && (value.re != 0 || value.im != 0))
        return fail_at(reader->source, reader->line, err, "a skew-symmetric matrix has only zeros on its diagonal");
    if (reader->is_array)
        store_in_array(reader, value);
    else
        store(reader, row, col, value);
    return STATUS_OK;
}

/* Room grows with the entries that arrive, so that a size line alone allocates next to nothing. */
static Status make_room(MarketReader *reader, Error *err)
{
    Sparse *matrix = reader->matrix;
    int64_t most = matrix->count + (reader->symmetry == GENERAL ? 1 : 2) * (reader->declared - reader->seen) + 2;
    int64_t wanted = 4 * matrix->capacity + 4096;

    if (matrix->count + 2 <= matrix->capacity)
        return STATUS_OK;
    return sparse_reserve(matrix, wanted < most ? wanted : most, err);
}

static Status read_entries(MarketReader *reader, Error *err)
{
    for (;;) {
        Span line;
        Status status = make_room(reader, err);

        if (status != STATUS_OK)
            return status;
        read_plain_entries(reader);
        if ((status = make_room(reader, err)) || (status = next_line(reader, true, &line, err)))
            return status;
        if (line.begin == line.end)
            break;
        if ((status = read_entry(reader, line, err)))
            return status;
    }
    if (reader->seen < reader->declared)
        return fail_at(reader->source, reader->line, err,
                       "the file ends after %" PRId64 " of the %" PRId64 " entries that line %" PRId64 " declares",
                       reader->seen, reader->declared, reader->size_line);
    return STATUS_OK;
}

static Status check_decimal_marks(const MarketReader *reader, Error *err)
{
    if (reader->point_line && reader->comma_line)
        return fail_at(reader->source, reader->comma_line, err,
                       "a value has a comma, but one in line %" PRId64 " has a point; write all values one way",
                       reader->point_line);
    if (reader->comma_line && !reader->comma_is_certain && reader->source->request->decimal == DECIMAL_AUTO)
        return fail_at(reader->source, reader->comma_line, err,
                       "the comma may mark decimals or thousands; say --decimal comma, or remove it");
    return STATUS_OK;
}

typedef struct {
    int64_t low, high;
    bool is_upper;
} Position;

static int compare_positions(const void *left, const void *right)
{
    const Position *a = left, *b = right;

    return a->low != b->low ? (a->low > b->low) - (a->low < b->low) : (a->high > b->high) - (a->high < b->high);
}

/* A symmetric file that lists both (i, j) and (j, i) may mean either their sum or each of them once. */
static Status check_triangles(const MarketReader *reader, Error *err)
{
    const Sparse *a = reader->matrix;
    Status status = STATUS_OK;
    int64_t count = 0;

    if (!reader->triangle_line[0] || !reader->triangle_line[1])
        return STATUS_OK;

    Position *positions = calloc(reader->seen + 1, sizeof *positions);

    if (!positions)
        return fail(err, STATUS_NO_MEMORY, "no memory to compare the triangles of a symmetric matrix");
    for (int64_t i = 0; i < a->count; i++) {
        int64_t row = sparse_index(a, a->row_indices, i), col = sparse_index(a, a->col_indices, i);

        positions[count++] = row < col ? (Position){row, col, true} : (Position){col, row, false};
        i += row != col;
    }
    qsort(positions, count, sizeof *positions, compare_positions);
    for (const Position *at = positions + 1; at < positions + count && status == STATUS_OK; at++)
        if (compare_positions(at - 1, at) == 0 && at[-1].is_upper != at->is_upper)
            status = fail_at(reader->source, reader->triangle_line[1], err,
                             "the banner declares a symmetry, but both (%" PRId64 ", %" PRId64 ") and its mirror image "
                             "are listed; list one triangle, or write 'general' in the banner",
                             at->low + 1, at->high + 1);
    free(positions);
    return status;
}

Status matrix_market_read(Source *source, Contents *out, Error *err)
{
    MarketReader reader = {.source = source, .matrix = &out->sparse};
    Status status;

    if ((status = read_banner(&reader, err)) || (status = read_sizes(&reader, err))
        || (status = read_entries(&reader, err)) || (status = check_decimal_marks(&reader, err))
        || (status = check_triangles(&reader, err)) || !reader.is_array)
        return status;
    out->is_dense = true;
    if (reader.symmetry == GENERAL) {
        out->dense = (VectorBlock){out->sparse.rows, out->sparse.cols, out->sparse.is_complex, out->sparse.values};
        out->sparse.values = NULL;
    } else {
        status = dense_from_sparse(&out->sparse, &out->dense, err);
    }
    sparse_free(&out->sparse);
    return status;
}
