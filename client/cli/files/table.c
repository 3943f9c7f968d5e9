/* Reads vectors from plain or CSV columns. The text is tried under each likely separator and decimal mark; if two
 * readings that make sense give different values, it is refused. */
#include <stdlib.h>
#include <string.h>

#include "client/cli/files/formats.h"
#include "client/cli/files/reading.h"

enum {
    TEXT_LIMIT = INT32_MAX
};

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
    return reading_fits_header(reading)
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
        reading.status = reading_fill(&reading, &reading.error);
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
 * for titles, which a wrong length shows, or a header above them. `status` is that of *best. */
static Status read_among_words(Source *source, Reading *best, Status status, Error *err)
{
    Reading labelled = {0};
    Error ignored;
    bool makes_sense = try_dialects(source, true, &labelled, &ignored) == STATUS_OK;
    bool is_longer = makes_sense && labelled.rows > best->rows;

    if (makes_sense && (!best->first_line || is_whole(&labelled) || (is_longer && reading_fits_header(&labelled)))) {
        free(best->values);
        *best = labelled;
        return STATUS_OK;
    }
    free(labelled.values);
    if (is_longer && status == STATUS_OK && source->request->length < 0)
        return fail_at(
            source, labelled.first_line, err,
            "this may be a title, or a row with a remark; start a title with #, or say --column %d to read it",
            (int)labelled.chosen + 1);
    return status;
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
    if ((!best.first_line || (best.skipped_line && !is_whole(&best))) && !source->request->column)
        status = read_among_words(source, &best, status, err);
    if (status == STATUS_OK)
        status = reading_to_block(&best, &out->dense, err);
    free(best.values);
    return status;
}
