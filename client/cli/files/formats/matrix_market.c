/* Reads Matrix Market files. A quick loop takes the plain entries, and leaves every other line to careful code. */
#include <stdlib.h>

#include "client/cli/files/formats/amgx.h"
#include "client/cli/files/formats/formats.h"

typedef struct {
    Source *source;
    Array *matrix;
    int indices, values; /* the numbers of each kind in an entry; an array has no indices */
    bool is_vector, is_integer;
    Symmetry symmetry;
    AmgxHeader amgx;
    int64_t sizes[3], declared, seen;
    int64_t next_row, next_col; /* of an array */
    int64_t triangle_line[2];   /* a line with an entry below the diagonal, and one with an entry above it */
} MarketReader;

static bool starts(const Source *source)
{
    return matches(source->window, "^([[:space:]]|\ufeff)*%[% \t]*MatrixMarket");
}

/* Commas separate the words only where one follows a first word that is known to be whole. */
static Words split_entry(Span line, bool starts_with_index)
{
    const char *first = skip_blanks(line.begin);

    return split(line, starts_with_index && first[strcspn(first, " \t,;\r\n")] == ',' ? " \t," : " \t;");
}

static Status read_banner(MarketReader *reader)
{
    static const char *const choices[] = {"MatrixMarket", "matrix, vector", "coordinate, array",
                                          "real, double, integer, complex, pattern",
                                          "general, symmetric, skew-symmetric, hermitian"};
    Source *source = reader->source;
    int chosen[5] = {0};
    Span line;

    if (source_line(source, "", &line))
        return source->err->status;

    Words words = split(line, " \t%,;");

    if (words.count != 5)
        return refuse(source, "the banner needs five words, as in '%%%%MatrixMarket matrix coordinate real general'");
    for (int i = 0; i < 5; i++)
        for (Words all = split(span_of(choices[i]), ", "); !span_equals(words.at[i], excerpt(all.at[chosen[i]]).text);)
            if (++chosen[i] == all.count)
                return refuse(source, "the banner's '%s' must be one of %s", excerpt(words.at[i]).text, choices[i]);
    reader->is_vector = span_equals(words.at[1], "vector");
    reader->indices = span_equals(words.at[2], "array") ? 0 : 2 - reader->is_vector;
    reader->values = span_equals(words.at[3], "pattern") ? 0 : 1 + span_equals(words.at[3], "complex");
    reader->is_integer = span_equals(words.at[3], "integer");
    reader->symmetry = (Symmetry)chosen[4];
    if (reader->is_vector && reader->symmetry != GENERAL)
        return refuse(source, "a vector has no symmetry; its banner must say 'general'");
    return reader->indices || reader->values ? STATUS_OK : refuse(source, "an array has values, so it is no 'pattern'");
}

static Status read_sizes(MarketReader *reader)
{
    Source *source = reader->source;
    int expected = 3 - reader->is_vector - !reader->indices;
    int64_t *sizes = reader->sizes;
    Span line;

    if (amgx_read_header(source, &reader->amgx) || source_line(source, "%#", &line))
        return source->err->status;

    Words words = split_entry(line, true);

    if (words.count != expected)
        return refuse(source, "expected the %s%s, but found '%s'", reader->is_vector ? "length" : "rows and columns",
                      reader->indices ? ", then the entries" : "", excerpt(line).text);
    for (int i = 0; i < expected; i++)
        if (!parse_integer(words.at[i], &sizes[i]) || sizes[i] < 0 || sizes[i] > INT64_MAX / 4)
            return refuse(source, "the size '%s' is negative, too large or not whole", excerpt(words.at[i]).text);

    int64_t rows = sizes[0], cols = reader->is_vector ? 1 : sizes[1];

    *reader->matrix = (Array){.rows = rows, .cols = cols, .is_complex = reader->values == 2};
    reader->matrix->is_dense = !reader->indices && reader->symmetry == GENERAL;
    reader->declared = sizes[expected - 1];
    if (reader->symmetry != GENERAL && rows != cols)
        return refuse(source, "the banner declares a symmetry, but the matrix is not square");
    if (!reader->indices && (__builtin_mul_overflow(rows, cols, &reader->declared) || reader->declared > INT64_MAX / 4))
        return refuse(source, "no array can be as large as this");
    if (!reader->indices && reader->symmetry != GENERAL)
        reader->declared = (reader->declared + (reader->symmetry == SKEW_SYMMETRIC ? -rows : rows)) / 2;
    return STATUS_OK;
}

/* Appends an entry and its mirror image. There must be room for both. An array's entry has the next place. */
static inline void store(MarketReader *reader, int64_t row, int64_t col, Number value)
{
    if (!reader->indices) {
        col = reader->next_col;
        row = reader->next_row + (reader->symmetry == SKEW_SYMMETRIC && reader->next_row == col);
        reader->next_row = row + 1 < reader->matrix->rows ? row + 1 : reader->symmetry == GENERAL ? 0 : col + 1;
        reader->next_col += row + 1 == reader->matrix->rows;
    }
    array_append(reader->matrix, row, col, value);
    reader->seen++;
    if (reader->symmetry == GENERAL || row == col)
        return;
    reader->triangle_line[row < col] = reader->source->line;
    array_append(reader->matrix, col, row, mirror_image(value, reader->symmetry));
}

/* Returns the end of a word of up to 18 digits, or NULL if it is anything else. */
static inline char *scan_count(char *word, int64_t *count)
{
    uint64_t sum = 0, length = 0;

    for (uint64_t digit; (digit = (unsigned char)word[length] - (uint64_t)'0') < 10; length++)
        sum = 10 * sum + digit;
    *count = (int64_t)sum;
    return length - 1 < 18 && (unsigned char)word[length] <= ' ' ? word + length : NULL;
}

/* Stops at the first line that is not a plain, valid entry, or when lines run out, or all room but that for one. */
__attribute__((flatten)) static void read_plain_entries(MarketReader *reader)
{
    Source *source = reader->source;
    const Array *a = reader->matrix;

    while (source->window.begin < source->lines_end && reader->seen < reader->declared && a->count + 4 <= a->capacity) {
        char *at = source->window.begin;
        int64_t place[2] = {0, 0}, whole = 0;
        double parts[2] = {1, 0};

        for (int i = 0; i < 2 && i < reader->indices; i++) {
            at = scan_count(skip_blanks(at), &place[i]);
            if (!at || (uint64_t)(place[i] -= !reader->amgx.counts_from_zero) >= (uint64_t)reader->sizes[i])
                return;
        }
        for (int i = 0; i < 2 && i < reader->values; i++) {
            char *word = skip_blanks(at);

            if ((at = scan_count(word + (*word == '-'), &whole)))
                parts[i] = (double)whole * (1 - 2 * (*word == '-'));
            else if (reader->is_integer || !(at = scan_real((Span){word, source->lines_end}, '.', &parts[i]))
                     || (unsigned char)*at > ' ' || !isfinite(parts[i]))
                return;
            else if (!source->has_point)
                source->has_point = memchr(word, '.', at - word);
        }
        at = skip_blanks(at);
        if ((*at != '\n' && *at != '\r') || (reader->symmetry == SKEW_SYMMETRIC && place[0] == place[1]))
            return;
        source->window.begin = at + 1 + (at[0] == '\r' && at[1] == '\n');
        source->line++;
        store(reader, place[0], place[1], (Number){parts[0], parts[1]});
    }
}

static Status read_entry(MarketReader *reader, Span line)
{
    Source *source = reader->source;
    int indices = reader->indices, values = reader->values, base = !reader->amgx.counts_from_zero;
    Words words = split_entry(line, indices > 0);
    int64_t place[2] = {0, 0};
    double parts[2] = {1, 0};

    if (words.count == 0)
        return refuse(source, "the file ends after %" PRId64 " of the %" PRId64 " entries", reader->seen,
                      reader->declared);
    for (int i = 0; i < 2 && i < indices && i < words.count; i++) {
        if (!parse_integer(words.at[i], &place[i]))
            return refuse(source, "the index '%s' is not a whole number", excerpt(words.at[i]).text);
        if (place[i] == 0 && base == 1)
            return refuse(source, "an index is 0, so the indices seem to start at 0; in Matrix Market they start at 1");
        if (place[i] < base || (place[i] -= base) >= reader->sizes[i])
            return refuse(source, "the %s index %s is outside %d to %" PRId64, i ? "column" : "row",
                          excerpt(words.at[i]).text, base, reader->sizes[i] - 1 + base);
    }
    if (words.count != indices + values)
        return refuse(source, "by the banner an entry has %d numbers, but this has %d", indices + values, words.count);
    if (reader->is_integer && !parse_integer(words.at[indices], &(int64_t){0}))
        return refuse(source, "the banner says 'integer', but '%s' has no 64-bit integer", excerpt(line).text);
    for (int i = 0; i < 2 && i < values; i++)
        if (source_real(source, words.at[indices + i], &parts[i]))
            return STATUS_INVALID;
    if (reader->symmetry == SKEW_SYMMETRIC && indices && place[0] == place[1] && (parts[0] != 0 || parts[1] != 0))
        return refuse(source, "a skew-symmetric matrix has only zeros on its diagonal");
    store(reader, place[0], place[1], (Number){parts[0], parts[1]});
    return STATUS_OK;
}

/* Room grows with the entries that arrive, so that a size line alone allocates next to nothing. */
static Status read_entries(MarketReader *reader)
{
    Source *source = reader->source;
    Array *matrix = reader->matrix;
    Span line;

    do {
        int64_t most = matrix->count + (reader->symmetry == GENERAL ? 1 : 2) * (reader->declared - reader->seen) + 4;
        int64_t wanted = 4 * matrix->capacity + 4096;

        if (matrix->count + 4 > matrix->capacity && !array_reserve(matrix, wanted < most ? wanted : most))
            return out_of_memory(source);
        read_plain_entries(reader);
        if (reader->seen < reader->declared && (source_line(source, "%#", &line) || read_entry(reader, line)))
            return source->err->status;
    } while (reader->seen < reader->declared);
    if (reader->amgx.has_appendix)
        return STATUS_OK;
    if (source_line(source, "%#", &line))
        return source->err->status;
    return span_length(line) ? refuse(source, "there are more entries than %" PRId64, reader->declared) : STATUS_OK;
}

/* A symmetric file that lists both (i, j) and (j, i) may mean either their sum or each of them once. */
static Status check_triangles(const MarketReader *reader)
{
    ArrayEntry *listed = NULL, both = {0};
    int64_t count = 0;

    if (!reader->triangle_line[0] || !reader->triangle_line[1])
        return STATUS_OK;
    if (!resize(&listed, reader->seen, sizeof *listed))
        return out_of_memory(reader->source);
    for (int64_t i = 0; i < reader->matrix->count; i += 1 + (listed[count].row != listed[count].col), count++)
        listed[count] = array_entry(reader->matrix, i);
    qsort(listed, count, sizeof *listed, compare_places);
    for (const ArrayEntry *at = listed; at < listed + count && !both.col; at++)
        if (at->row < at->col
            && bsearch(&(ArrayEntry){at->col, at->row, {0, 0}}, listed, count, sizeof *at, compare_places))
            both = *at;
    free(listed);
    if (!both.col)
        return STATUS_OK;
    return refuse_at(reader->source, reader->triangle_line[1],
                     "both (%" PRId64 ", %" PRId64 ") and its mirror image are listed; list one, or say 'general'",
                     both.row + 1, both.col + 1);
}

static Status read_file(Source *source, Contents *out)
{
    MarketReader reader = {.source = source, .matrix = &out->array};

    if (read_banner(&reader) || read_sizes(&reader) || read_entries(&reader) || check_triangles(&reader)
        || (reader.amgx.has_appendix && amgx_read_appendix(source, &reader.amgx, out)) || source_check_marks(source))
        return source->err->status;
    return reader.indices || out->array.is_dense || array_make_dense(&out->array) ? STATUS_OK : out_of_memory(source);
}

const FileFormat matrix_market_format = {"Matrix Market", starts, read_file, false};
