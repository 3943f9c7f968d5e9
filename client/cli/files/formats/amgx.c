/* Reads AMGX's keywords, and the diagonal, right-hand side and guess that they announce. */
#include "client/cli/files/formats/amgx.h"

/* Takes the first word off a line. Empty at its end. */
static Span take_word(Span *line)
{
    Words words = split(*line, " \t%");

    line->begin = words.count ? words.at[0].end : line->end;
    return words.count ? words.at[0] : *line;
}

static Status read_keywords(Source *source, Span line, AmgxHeader *header)
{
    int64_t size = 0;

    take_word(&line);
    for (Span word = take_word(&line); span_length(word); word = take_word(&line)) {
        header->counts_from_zero |= span_equals(word, "base0");
        header->has_diagonal |= span_equals(word, "diagonal");
        header->has_rhs |= span_equals(word, "rhs");
        header->has_guess |= span_equals(word, "solution");
        if (parse_integer(word, &size) && size > 0 && size <= 1024
            && (!header->block_size || size == header->block_size))
            header->block_size = size;
        else if (!matches(word, "^(base0|diagonal|rhs|solution|sorted)$"))
            return refuse(source, "'%s' is none of AMGX's keywords, nor the size of a square block",
                          excerpt(word).text);
    }
    header->has_appendix = header->has_diagonal || header->has_rhs || header->has_guess;
    return STATUS_OK;
}

Status amgx_read_header(Source *source, AmgxHeader *header)
{
    Span line;

    /* The line of sizes must stay in the window. */
    while (matches(source->window, "^[[:space:]]*%") && source->line < 1000) {
        if (source_line(source, "", &line)
            || (matches(line, "^[ \t]*%%(AMGX|NVAMG)([ \t]|$)") && read_keywords(source, line, header))
            || source_fill(source, 2000))
            return source->err->status;
    }
    return STATUS_OK;
}

/* Programs break these numbers into lines as they please, so only their count tells the parts apart. */
static Status read_numbers(Source *source, Array *numbers)
{
    for (;;) {
        Span line;
        Number value = {0, 0};
        Status status = source_line(source, "%#", &line);

        if (status != STATUS_OK || !span_length(line))
            return status;
        for (Span word = take_word(&line); span_length(word); word = take_word(&line))
            if (source_real(source, word, &value.re) || source_add_entry(source, numbers, 0, 0, value))
                return source->err->status;
    }
}

/* Its blocks come one after another, each by rows. */
static Status add_diagonal(Source *source, const double *values, int64_t size, Array *a)
{
    for (int64_t i = 0; i < a->rows * size; i++)
        if (source_add_entry(source, a, i / size, i / size / size * size + i % size,
                             value_at(values, a->is_complex, i)))
            return source->err->status;
    return STATUS_OK;
}

static Status take_vector(Source *source, const double *values, Array *a)
{
    Array vector = {.rows = a->rows, .cols = 1, .is_dense = true, .is_complex = a->is_complex};

    array_free(a);
    *a = vector;
    if (!array_reserve(a, a->rows))
        return out_of_memory(source);
    for (int64_t i = 0; i < a->rows; i++)
        array_append(a, i, 0, value_at(values, a->is_complex, i));
    return STATUS_OK;
}

/* Each vector may start with its length, or none does. */
static Status share_out(Source *source, const AmgxHeader *header, const Array *numbers, Contents *out)
{
    Array *a = &out->array;
    Role role = source->request->role;
    int64_t size = header->block_size ? header->block_size : 1, vectors = header->has_rhs + header->has_guess;
    int64_t length = a->rows * (a->is_complex ? 2 : 1), diagonal = header->has_diagonal ? length * size : 0;
    int64_t expected = diagonal + vectors * length;
    bool has_lengths = vectors && numbers->count == expected + vectors;

    for (int64_t i = 0; i < vectors && has_lengths; i++)
        has_lengths = numbers->values[diagonal + i * (length + 1)] == (double)a->rows;
    if (numbers->count != expected && !has_lengths)
        return refuse(source, "AMGX's keywords announce %" PRId64 " numbers after the entries, but there are %" PRId64,
                      expected, numbers->count);
    if (role != ROLE_VECTOR && role != ROLE_GUESS)
        return header->has_diagonal ? add_diagonal(source, numbers->values, size, a) : STATUS_OK;
    if (role == ROLE_VECTOR ? !header->has_rhs : !header->has_guess)
        return refuse_at(source, 0, "no %s follows the matrix",
                         role == ROLE_VECTOR ? "right-hand side" : "initial guess");
    snprintf(out->part, sizeof out->part, "%s", role == ROLE_VECTOR ? "rhs" : "solution");
    return take_vector(source,
                       numbers->values + diagonal + has_lengths
                           + (role == ROLE_GUESS && header->has_rhs ? length + has_lengths : 0),
                       a);
}

Status amgx_read_appendix(Source *source, const AmgxHeader *header, Contents *out)
{
    Array numbers = {.rows = 1, .cols = 1, .is_dense = true};
    Status status = STATUS_OK;

    out->format = "AMGX";
    out->has_rhs = header->has_rhs;
    if (out->array.is_dense || out->array.rows != out->array.cols || out->array.rows < 1 || out->array.rows > INT32_MAX)
        return refuse_at(source, 0, "an AMGX matrix must be square, in coordinate form, with 1 to %d rows", INT32_MAX);
    if (!array_reserve(&numbers, 0))
        status = out_of_memory(source);
    else if ((status = read_numbers(source, &numbers)) == STATUS_OK)
        status = share_out(source, header, &numbers, out);
    array_free(&numbers);
    return status;
}
