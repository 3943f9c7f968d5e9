/* Reads assembled Harwell-Boeing and Rutherford-Boeing matrices: a header of four or five lines, then the columns'
 * pointers, the row indices and the values, each in the fixed fields of a Fortran format. */
#include <math.h>
#include <stdlib.h>

#include "client/cli/files/formats/formats.h"

#define TYPE_LINE "[ \t]*[rcipq][suhzr][ae]([ \t]+[0-9]+){3,4}[ \t]*"

enum {
    FIELD_LIMIT = 80
};

/* One format such as (1P,4D20.12), and the place in the numbers that it describes. */
typedef struct {
    int per_line, width, decimals, scale;
    int64_t left; /* to be read */
    int on_line;  /* of those, in `line` */
    Span line;
    bool by_blanks; /* the line has a word for each number, whatever their widths */
} Fields;

typedef struct {
    Source *source;
    char type[4], rhs_type[4];
    int64_t rows, cols, count, rhs_cols, rhs_count;
    Fields pointers, indices, values, rhs;
} BoeingReader;

static bool starts(const Source *source)
{
    return matches(source->window, "[\r\n]" TYPE_LINE "[\r\n][[:space:]]*\\(");
}

static int take_count(char **at, int otherwise)
{
    long count = is_digit(**at) || **at == '-' ? strtol(*at, at, 10) : otherwise;

    return count > 1000 || count < -1000 ? 0 : (int)count;
}

/* Takes the next format off the line. Blanks to skip, as in (4(1X,E19.12)), count as part of the field. */
static Status take_format(Source *source, Span *line, Fields *fields)
{
    char text[FIELD_LIMIT] = "", *at = text;
    int depth = 0;

    for (*line = trim(*line); line->begin < line->end && (at == text || depth) && at < text + sizeof text - 1;
         line->begin++) {
        depth += (*line->begin == '(') - (*line->begin == ')');
        if (!is_blank(*line->begin))
            *at++ = *line->begin;
    }
    if (!matches(span_of(text),
                 "^\\((-?[0-9]+P,?)?[0-9]*(\\(([0-9]+X,)?)?([IEDFG]|ES)[0-9]+(\\.[0-9]+(E[0-9])?)?\\)?\\)$"))
        return refuse(source, "expected a Fortran format such as (16I5) or (4E20.12), but found '%s'",
                      excerpt(span_of(text)).text);
    at = text + 1;
    fields->scale = strpbrk(text, "pP") ? take_count(&at, 0) : 0;
    at += strspn(at, "pP,");
    fields->per_line = take_count(&at, 1);
    at += *at == '(';
    fields->width = take_count(&at, 0);
    at += strcspn(at, "0123456789");
    fields->width += take_count(&at, 0);
    at += *at == '.';
    fields->decimals = strpbrk(text, "iI") ? 0 : take_count(&at, 0);
    if (fields->per_line < 1 || fields->width < 1 || fields->width > FIELD_LIMIT)
        return refuse(source, "the format %s must have 1 to 1000 fields, of 1 to %d characters", text, FIELD_LIMIT);
    return STATUS_OK;
}

static bool take_integers(const Words *words, int first, int count, int64_t *numbers)
{
    bool parsed = words->count >= first + count;

    for (int i = 0; i < count && parsed; i++)
        parsed = parse_integer(words->at[first + i], &numbers[i]) && numbers[i] >= 0 && numbers[i] <= INT64_MAX / 4;
    return parsed;
}

static void copy_type(Span line, char type[4])
{
    for (size_t i = 0; i < 3 && i < span_length(line); i++)
        type[i] = (char)(line.begin[i] | 0x20);
}

/* The title may be blank, so the header is found from the line with the type. The one before counts lines. */
static Status read_header(BoeingReader *reader)
{
    Source *source = reader->source;
    int64_t sizes[3] = {0}, rhs_lines = 0;
    Span line = span_of("");
    Words words = {0};

    do {
        if (!take_integers(&words, 4, 1, &rhs_lines))
            rhs_lines = 0;
        if (source_line(source, "", &line))
            return source->err->status;
        words = split(line, " \t");
    } while (words.count && !matches(line, "^" TYPE_LINE "$"));
    if (!take_integers(&words, 1, 3, sizes))
        return refuse(source, "expected the matrix's type, rows, columns and entries");
    copy_type(words.at[0], reader->type);
    reader->rows = sizes[0];
    reader->cols = sizes[1];
    reader->count = sizes[2];
    if (reader->type[2] == 'e' || reader->type[0] == 'q')
        return refuse(source, "the type '%s' has %s, which is not read; assemble the matrix, and write it as '%c%ca'",
                      reader->type, reader->type[2] == 'e' ? "element matrices" : "its values in another file",
                      reader->type[0] == 'q' ? 'r' : reader->type[0], reader->type[1]);
    if (is_one_of(reader->type[1], "shz") && reader->rows != reader->cols)
        return refuse(source, "the type '%s' declares a symmetry, but the matrix is not square", reader->type);
    if (source_line(source, "", &line) || take_format(source, &line, &reader->pointers)
        || take_format(source, &line, &reader->indices)
        || ((reader->type[0] != 'p' || (rhs_lines && matches(line, "\\) *\\(")))
            && take_format(source, &line, &reader->values))
        || (rhs_lines && (take_format(source, &line, &reader->rhs) || source_line(source, "", &line))))
        return source->err->status;
    if (!rhs_lines)
        return STATUS_OK;
    copy_type(trim(line), reader->rhs_type);
    line.begin = trim(line).begin + (span_length(trim(line)) > 3 ? 3 : 0);
    words = split(line, " \t");
    if (!is_one_of(reader->rhs_type[0], "fm") || !take_integers(&words, 0, 1, &reader->rhs_cols)
        || (reader->rhs_type[0] == 'm' && !take_integers(&words, 1, 1, &reader->rhs_count)))
        return refuse(source, "expected the right-hand sides' type, F or M, and their number");
    return STATUS_OK;
}

/* A field without its blanks, with room for an exponent. */
typedef struct {
    char text[FIELD_LIMIT + 16];
} Field;

static Status take_field(Source *source, Fields *fields, Field *field)
{
    Span *line = &fields->line;
    char *out = field->text;

    if (!fields->on_line) {
        if (source_line(source, "", line))
            return source->err->status;
        if (!span_length(*line))
            return refuse(source, "the file ends %" PRId64 " numbers before the end of a list", fields->left);
        fields->on_line = fields->left < fields->per_line ? (int)fields->left : fields->per_line;
        fields->by_blanks = split(*line, " \t").count == fields->on_line;

        size_t length = (size_t)(trim(*line).end - line->begin), expected = (size_t)fields->on_line * fields->width;

        /* Numbers end where their fields do. From column 73 on, a card may have its serial number. */
        if (!fields->by_blanks && length != expected && (length <= 72 || expected > 72))
            return refuse(source, "expected %d numbers, %d characters wide", fields->on_line, fields->width);
    }

    Span span = fields->by_blanks ? trim(*line) : *line;

    for (span.end = span.begin;
         span.end < line->end && (fields->by_blanks ? !is_blank(*span.end) : span.end < span.begin + fields->width);)
        span.end++;
    if (span_length(span) > FIELD_LIMIT)
        return refuse(source, "'%s' is wider than %d characters", excerpt(span).text, FIELD_LIMIT);
    for (span = trim(span), line->begin = fields->by_blanks ? span.end : line->begin + fields->width;
         span.begin < span.end; span.begin++)
        *out++ = (char)(*span.begin == ' ' && is_one_of(span.begin[-1], "EeDd") ? '+' : *span.begin);
    *out = '\0';
    fields->on_line--;
    fields->left--;
    return STATUS_OK;
}

static Status take_index(Source *source, Fields *fields, const char *what, int64_t least, int64_t most, int64_t *index)
{
    Field field = {""};

    if (take_field(source, fields, &field))
        return source->err->status;
    if (!parse_integer(span_of(field.text), index) || *index < least || *index > most)
        return refuse(source, "the %s '%s' is no whole number from %" PRId64 " to %" PRId64, what,
                      excerpt(span_of(field.text)).text, least, most);
    return STATUS_OK;
}

/* As in Fortran, a scale factor applies only where there is no exponent. */
static Status take_real(Source *source, Fields *fields, double *value)
{
    Field field = {""};

    if (take_field(source, fields, &field))
        return source->err->status;
    if (fields->scale && *field.text && !strpbrk(field.text + 1, "EeDdQq+-"))
        snprintf(strchr(field.text, '\0'), 16, "e%d", -fields->scale);
    if (source_real(source, span_of(field.text), value))
        return STATUS_INVALID;
    if (fields->decimals && *value != 0 && !strpbrk(field.text, ".,"))
        return refuse(source,
                      "'%s' has no point, so Fortran would take its last %d digits for decimals; write the point",
                      field.text, fields->decimals);
    return STATUS_OK;
}

/* Gives the entries their values. A dense array grows as they arrive. */
static Status read_values(Source *source, Fields fields, int64_t count, Array *a)
{
    fields.left = count * (a->is_complex ? 2 : 1);
    for (int64_t i = 0; fields.left > 0; i++) {
        if (i == a->count * (a->is_complex ? 2 : 1) && source_add_entry(source, a, 0, 0, (Number){0, 0}))
            return source->err->status;
        if (take_real(source, &fields, &a->values[i]))
            return source->err->status;
    }
    return STATUS_OK;
}

/* Reads the pointers and the indices of `count` entries, which get the value 1. */
static Status read_pattern(BoeingReader *reader, int64_t count, Array *a)
{
    Source *source = reader->source;
    Fields pointers = reader->pointers, indices = reader->indices;
    int64_t *starts_at = NULL, capacity = 0, row = 0;
    Status status = STATUS_OK;

    pointers.left = a->cols + 1;
    indices.left = count;
    for (int64_t col = 0; col <= a->cols && status == STATUS_OK; col++) {
        if (col == capacity && !resize(&starts_at, capacity = 2 * capacity + 4096, sizeof *starts_at))
            status = out_of_memory(source);
        else
            status = take_index(source, &pointers, "pointer",
                                col == a->cols ? count + 1
                                : col          ? starts_at[col - 1]
                                               : 1,
                                col ? count + 1 : 1, &starts_at[col]);
    }
    for (int64_t col = 0; col < a->cols && status == STATUS_OK; col++)
        while (status == STATUS_OK && a->count + 1 < starts_at[col + 1]
               && (status = take_index(source, &indices, "row index", 1, a->rows, &row)) == STATUS_OK)
            status = source_add_entry(source, a, row - 1, col, (Number){1, 0});
    free(starts_at);
    return status;
}

/* Puts each entry's mirror image straight after it, as the Matrix Market reader does. */
static Status add_mirror_images(Source *source, Symmetry symmetry, Array *a)
{
    Array half = *a;
    bool has_triangle[2] = {false, false};
    Status status = STATUS_OK;

    *a = (Array){.rows = half.rows, .cols = half.cols, .is_complex = half.is_complex};
    for (int64_t i = 0; i < half.count && status == STATUS_OK; i++) {
        ArrayEntry entry = array_entry(&half, i);

        has_triangle[entry.row < entry.col] |= entry.row != entry.col;
        status = source_add_entry(source, a, entry.row, entry.col, entry.value);
        if (status == STATUS_OK && entry.row != entry.col)
            status = source_add_entry(source, a, entry.col, entry.row, mirror_image(entry.value, symmetry));
        else if (symmetry == SKEW_SYMMETRIC && (entry.value.re != 0 || entry.value.im != 0))
            status = refuse_at(source, 0, "a skew-symmetric matrix has only zeros on its diagonal");
    }
    array_free(&half);
    if (status == STATUS_OK && has_triangle[0] && has_triangle[1])
        return refuse_at(source, 0,
                         "the type declares a symmetry, but both triangles have entries; list one, or "
                         "make the type's second letter U");
    return status;
}

/* Replaces the array with the next block of vectors. */
static Status read_block(BoeingReader *reader, bool is_sparse, Array *a)
{
    int64_t count = reader->rhs_count;

    array_free(a);
    *a = (Array){
        .rows = reader->rows, .cols = reader->rhs_cols, .is_dense = !is_sparse, .is_complex = reader->type[0] == 'c'};
    if (!is_sparse && (__builtin_mul_overflow(a->rows, a->cols, &count) || count > INT64_MAX / 4))
        return refuse(reader->source, "no right-hand sides can be as large as the header claims");
    if (is_sparse && read_pattern(reader, count, a))
        return reader->source->err->status;
    return read_values(reader->source, reader->rhs, count, a);
}

static Status read_file(Source *source, Contents *out)
{
    BoeingReader reader = {.source = source};
    Role role = source->request->role;
    Array *a = &out->array;

    if (read_header(&reader))
        return source->err->status;
    *a = (Array){.rows = reader.rows, .cols = reader.cols, .is_complex = reader.type[0] == 'c'};
    out->has_rhs = reader.rhs_cols > 0;
    snprintf(out->part, sizeof out->part, "type %s", reader.type);
    if (read_pattern(&reader, reader.count, a)
        || (reader.type[0] != 'p' && read_values(source, reader.values, a->count, a)))
        return source->err->status;
    if ((role == ROLE_VECTOR || role == ROLE_GUESS) && (out->has_rhs || a->rows == a->cols)) {
        if (!out->has_rhs || (role == ROLE_GUESS && reader.rhs_type[1] != 'g'))
            return refuse_at(source, 0, "no %s follows the matrix",
                             role == ROLE_GUESS ? "initial guess" : "right-hand side");
        snprintf(out->part, sizeof out->part, "the %s", role == ROLE_GUESS ? "guess" : "right-hand side");
        if (read_block(&reader, reader.rhs_type[0] == 'm', a) || (role == ROLE_GUESS && read_block(&reader, false, a)))
            return source->err->status;
    } else if (is_one_of(reader.type[1], "shz")
               && add_mirror_images(source,
                                    reader.type[1] == 's'   ? SYMMETRIC
                                    : reader.type[1] == 'h' ? HERMITIAN
                                                            : SKEW_SYMMETRIC,
                                    a)) {
        return source->err->status;
    }
    return source_check_marks(source);
}

const FileFormat boeing_format = {"Harwell-Boeing", starts, read_file, false};
