/* Reads hypre's IJ text. Each rank writes a part, NAME.00000 and so on, that starts with the first and last of its
 * rows, and for a matrix of its columns. Parts may also follow each other in one file. */
#include <glob.h>
#include <limits.h>

#include "client/cli/files/formats/formats.h"

enum {
    RANK_DIGITS = 5
};

typedef struct {
    Array *out;
    int indices; /* of an entry: 1 for a vector, and 2 for a matrix */
    int parts;
    int64_t base[2];   /* the first part's first row and column */
    int64_t first_row; /* of the present part, from 0 */
    int64_t ends[2];   /* after its last row and column */
    int64_t last_col;  /* of all entries */
} HypreReader;

static bool parse_integers(const Words *words, int count, int64_t *numbers)
{
    bool parsed = words->count >= count;

    for (int i = 0; i < count && parsed; i++)
        parsed = parse_integer(words->at[i], &numbers[i]) && numbers[i] >= -1 && numbers[i] < INT32_MAX;
    return parsed;
}

static Words take_words(Span *text)
{
    Words words = {0};

    while (!words.count && text->begin < text->end)
        words = split(take_line(text), " \t");
    return words;
}

/* A matrix has four integers and then lines of three. A vector has two, and then indices that count up. */
static bool starts(const Source *source)
{
    Span text = source->window;
    Words head = take_words(&text), words = take_words(&text);
    int64_t range[4] = {0}, index = 0, count = 0;

    if ((head.count != 2 && head.count != 4) || !parse_integers(&head, head.count, range))
        return false;
    if (head.count == 4)
        return words.count == 3 || (range[1] == range[0] - 1 && range[0] <= 1);
    if (range[1] == range[0] - 1 && range[0] == 0)
        return !words.count || matches(words.at[0], "^0$");
    for (; words.count && range[0] + count <= range[1] && count < 100; words = take_words(&text), count++)
        if (!parse_integers(&words, 1, &index) || index != range[0] + count)
            return false;
    /* Two columns of whole numbers can look the same, which the matrix's size shows. */
    return count > 0 && (words.count || count + 1 != source->request->length);
}

static Status start_part(HypreReader *reader, Source *source, const Words *words)
{
    int64_t range[4] = {0, 0, 0, 0};

    reader->indices = reader->parts ? reader->indices : words->count == 4 ? 2 : 1;
    if (words->count != 2 * reader->indices || !parse_integers(words, words->count, range))
        return refuse(source, "expected a part's first and last row%s, below %d",
                      reader->indices == 2 ? " and column" : "", INT32_MAX);
    for (int axis = 0; axis < reader->indices; axis++) {
        int64_t first = range[2 * (size_t)axis], last = range[2 * axis + 1];

        reader->base[axis] = reader->parts ? reader->base[axis] : first == 1;
        if (first - reader->base[axis] != reader->ends[axis] || last < first - 1)
            return refuse(source,
                          "this part has the %s %" PRId64 " to %" PRId64 ", but %" PRId64 " comes next; name "
                          "rank 0's file, with those of all other ranks of the same run beside it",
                          axis ? "columns" : "rows", first, last, reader->ends[axis] + reader->base[axis]);
        reader->first_row = axis ? reader->first_row : reader->ends[0];
        reader->ends[axis] = last + 1 - reader->base[axis];
    }
    reader->out->is_dense = reader->indices == 1;
    reader->parts++;
    return STATUS_OK;
}

static Status read_entry(HypreReader *reader, Source *source, const Words *words)
{
    int64_t place[2] = {0, 0};
    Number value = {0, 0};

    if (words->count != reader->indices + 1 || !parse_integers(words, reader->indices, place))
        return refuse(source, "expected a row%s and a value", reader->indices == 2 ? ", a column" : "");

    int64_t row = place[0] - reader->base[0], col = place[1] - reader->base[1];

    if (row < reader->first_row || row >= reader->ends[0] || (reader->indices == 1 && row != reader->out->count))
        return refuse(source, "the row %" PRId64 " is out of order, or outside the part's range", place[0]);
    reader->last_col = col > reader->last_col ? col : reader->last_col;
    return source_real(source, words->at[reader->indices], &value.re)
               ? STATUS_INVALID
               : source_add_entry(source, reader->out, row, col, value);
}

static Status read_parts(HypreReader *reader, Source *source)
{
    Span line;
    Status status;

    for (bool is_first = true; (status = source_line(source, "%#", &line)) == STATUS_OK && span_length(line);
         is_first = false) {
        Words words = split(line, " \t");
        bool is_range = is_first || (reader->indices == 2 ? words.count == 4 : reader->out->count == reader->ends[0]);

        if (is_range ? start_part(reader, source, &words) : read_entry(reader, source, &words))
            return source->err->status;
    }
    if (status == STATUS_OK && !source->line)
        return refuse(source, "the file is empty");
    if (status == STATUS_OK && reader->indices == 1 && reader->out->count < reader->ends[0])
        return refuse(source, "the file ends after %" PRId64 " of %" PRId64 " values", reader->out->count,
                      reader->ends[0]);
    return status == STATUS_OK ? source_check_marks(source) : status;
}

static Status read_sibling(HypreReader *reader, const Source *first, const char *path)
{
    FileRequest request = *first->request;
    Source source;

    request.path = path;
    bool failed = source_open(&request, &source, first->err) || source_start_text(&source)
                  || read_parts(reader, &source) || source_finish(&source);

    source_close(&source);
    return failed ? first->err->status : STATUS_OK;
}

/* If the path is that of rank 0, reads those that differ from it only in the rank. */
static Status read_siblings(HypreReader *reader, const Source *source)
{
    const char *path = source->request->path, *rank = NULL;
    char pattern[2 * PATH_MAX + 32], *out = pattern;
    Status status = STATUS_OK;
    glob_t found = {0};

    for (const char *at = basename(path); (at = strstr(at, ".00000")); at++)
        rank = is_digit(at[1 + RANK_DIGITS]) ? rank : at + 1;
    if (!rank || strlen(path) >= PATH_MAX)
        return STATUS_OK;
    for (const char *at = path; *at; at++) {
        if (at >= rank && at < rank + RANK_DIGITS) {
            out = stpcpy(out, "[0-9]");
        } else {
            out = stpcpy(out, is_one_of(*at, "*?[\\") ? "\\" : "");
            *out++ = *at;
        }
    }
    *out = '\0';
    if (glob(pattern, GLOB_ERR, NULL, &found) != 0)
        status = refuse_at(source, 0, "cannot list the other ranks' files beside it");
    for (size_t i = 1; i < found.gl_pathc && status == STATUS_OK; i++)
        status = read_sibling(reader, source, found.gl_pathv[i]);
    globfree(&found);
    return status;
}

static Status read_file(Source *source, Contents *out)
{
    HypreReader reader = {.out = &out->array, .last_col = -1};

    out->array = (Array){.rows = INT32_MAX, .cols = INT32_MAX}; /* until the last part tells */
    if (read_parts(&reader, source) || read_siblings(&reader, source))
        return source->err->status;
    out->array.rows = reader.ends[0];
    out->array.cols = reader.indices == 2 ? reader.ends[1] : 1;
    snprintf(out->part, sizeof out->part, "from %d rank%s", reader.parts, reader.parts == 1 ? "" : "s");
    if (reader.last_col >= out->array.cols)
        return refuse_at(source, 0,
                         "an entry has the column %" PRId64 ", but the parts end before %" PRId64 "; the "
                         "files of further ranks must lie beside it, as NAME.00001 beside NAME.00000",
                         reader.last_col + reader.base[1], reader.ends[1] + reader.base[1]);
    return STATUS_OK;
}

const FileFormat hypre_format = {"hypre IJ", starts, read_file, false};
