/* Decodes the text in the window, and finds its lines, words and values. */
#include "client/cli/files/input/source.h"

#include <math.h>
#include <stdlib.h>
#include <unicode/ucnv.h>

/* In bytes: of one line, and of comments and blank lines in a row. */
static const size_t LINE_LIMIT = 16 << 20, FILLER_LIMIT = 64 << 20;

Status source_fill_all(Source *source)
{
    if (source_fill(source, INT32_MAX - sizeof source->block))
        return source->err->status;
    return source->at_end ? STATUS_OK : refuse(source, "such text is limited to 2 GiB; use .npy or .npz");
}

Status source_start_text(Source *source)
{
    UErrorCode code = U_ZERO_ERROR;
    int32_t length = (int32_t)span_length(source->window), skipped = 0;
    const char *encoding = ucnv_detectUnicodeSignature(source->window.begin, length, &skipped, &code);

    source->window.begin += skipped;
    if (!encoding || !strcmp(encoding, "UTF-8"))
        return STATUS_OK;
    if (source_fill_all(source))
        return source->err->status;
    length = (int32_t)span_length(source->window);

    int32_t room = length < INT32_MAX / 2 ? 2 * length : INT32_MAX;
    char *text = calloc(1, (size_t)room + 1);

    if (!text)
        return out_of_memory(source);
    length = ucnv_convert("UTF-8", encoding, text, room, source->window.begin, length, &code);
    free(source->buffer);
    source->lines_end = source->buffer = text;
    source->window = (Span){text, text + (U_SUCCESS(code) ? length : 0)};
    return U_SUCCESS(code) ? STATUS_OK : refuse(source, "the text is not valid %s", encoding);
}

/* Makes the window start with a whole line, unless it is empty. */
static Status find_whole_lines(Source *source)
{
    while (source->lines_end <= source->window.begin) {
        char *end = source->window.end;

        if (!source->at_end && end > source->window.begin && end[-1] == '\r') /* its LF may be yet to come */
            end--;
        while (!source->at_end && end > source->window.begin && end[-1] != '\n' && end[-1] != '\r')
            end--;
        source->lines_end = end;
        if (end > source->window.begin || source->at_end)
            break;
        if (span_length(source->window) > LINE_LIMIT)
            return refuse_at(source, source->line + 1, "the line is longer than the limit of %zu MiB",
                             LINE_LIMIT >> 20);
        if (source_fill(source, 2 * span_length(source->window) + 1))
            return source->err->status;
    }
    return STATUS_OK;
}

Status source_line(Source *source, const char *comments, Span *line)
{
    for (size_t filler = 0; filler <= FILLER_LIMIT;) {
        Status status = find_whole_lines(source);

        *line = source->window;
        if (status != STATUS_OK || line->begin == line->end)
            return status;
        source->line++;
        *line = take_line(&source->window);
        filler += span_length(*line) + 1;
        for (char *at = line->begin; *comments && at < line->end; at++)
            if (is_one_of(*at, comments))
                line->end = at;
        *line = normalise(*line);
        if (span_length(trim(*line)) > 0)
            return STATUS_OK;
    }
    return refuse(source, "more than %zu MiB of comments and blank lines in a row", FILLER_LIMIT >> 20);
}

Status source_check_number(const Source *source, Span word, bool parsed, Number value)
{
    if (!parsed)
        return refuse(source, "'%s' is not %s", excerpt(word).text,
                      matches(word, "^[-+]?(nan|inf|infinity)$") ? "finite" : "a number");
    if (!isfinite(value.re) || !isfinite(value.im))
        return refuse(source, "'%s' is too %s for double precision", excerpt(word).text,
                      isnan(value.re) || isnan(value.im) ? "small" : "large");
    return STATUS_OK;
}

Status source_real(Source *source, Span word, double *value)
{
    bool has_comma = source->request->mark != '.' && span_has(word, ",");
    bool parsed = parse_real(word, has_comma ? ',' : '.', value);

    if (has_comma && !source->comma_line)
        source->comma_line = source->line;
    source->comma_is_certain |= has_comma && !may_mark_thousands(word, ',');
    source->has_point |= span_has(word, ".");
    return source_check_number(source, word, parsed, (Number){parsed ? *value : 0, 0});
}

Status source_check_marks(Source *source)
{
    int64_t line = source->comma_line;

    if (line && source->has_point)
        return refuse_at(source, line, "a value has a comma, but others have a point; write all values one way");
    if (line && !source->comma_is_certain && !source->request->mark)
        return refuse_at(source, line, "the comma may mark decimals or thousands; say --decimal comma, or remove it");
    return STATUS_OK;
}

Status source_add_entry(const Source *source, Array *a, int64_t row, int64_t col, Number value)
{
    if (row < 0 || row >= a->rows || col < 0 || col >= a->cols)
        return refuse(source, "counting from 0, the entry at [%" PRId64 ", %" PRId64 "] is out of range", row, col);
    if (a->count == a->capacity && !array_reserve(a, 2 * a->capacity + 4096))
        return out_of_memory(source);
    array_append(a, row, col, value);
    return STATUS_OK;
}

void source_error(const Source *source, int64_t line, const char *format, ...)
{
    char message[ERROR_MESSAGE_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    error_set(source->err, STATUS_INVALID, "%s%s%.0" PRId64 ": %s", source->name, line ? ":" : "", line, message);
}

Words split(Span line, const char *separators)
{
    Words words = {0};

    for (char *at = line.begin; at < line.end; at++) {
        char *begin = at;

        while (at < line.end && !is_one_of(*at, separators))
            at++;
        if (at > begin && words.count++ < (int)COUNT_OF(words.at))
            words.at[words.count - 1] = (Span){begin, at};
    }
    return words;
}
