/* Buffers a stream, decodes its text and finds its lines. */
#include "client/cli/files/source.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    READ_SIZE = 1 << 16,
    LINE_LIMIT = 16 << 20,
};

Status source_open(const FileRequest *request, Source *source, Error *err)
{
    *source = (Source){.request = request, .unit_size = 1};
    Status status = stream_open(request, &source->stream, err);

    source->window.begin = source->window.end = source->buffer = malloc(1);
    if (!source->buffer)
        return fail(err, STATUS_NO_MEMORY, "%s: no memory to read it", request->path);
    return status == STATUS_OK ? source_fill(source, READ_SIZE / 2, err) : status;
}

void source_close(Source *source)
{
    stream_close(source->stream);
    free(source->buffer);
}

static Status make_room(Source *source, size_t extra, Error *err)
{
    size_t length = span_length(source->window), needed = length + extra + SOURCE_PADDING + 1;

    if (source->window.begin != source->buffer)
        memmove(source->buffer, source->window.begin, length);
    source->window = (Span){source->buffer, source->buffer + length};
    if (needed <= source->capacity)
        return STATUS_OK;

    char *buffer = realloc(source->buffer, 2 * needed);

    if (!buffer)
        return fail(err, STATUS_NO_MEMORY, "%s: no memory to hold %zu bytes", stream_name(source->stream), needed);
    source->buffer = buffer;
    source->capacity = 2 * needed;
    source->window = (Span){buffer, buffer + length};
    return STATUS_OK;
}

/* Characters beyond the basic plane can only be in comments and headers, so they need not survive. */
static char *append_utf8(char *out, uint32_t code)
{
    if (code > 0xffff || (code >= 0xd800 && code < 0xe000))
        code = '?';
    if (code >= 0x800)
        *out++ = (char)(0xe0 | code >> 12);
    if (code >= 0x80)
        *out++ = (char)(code >= 0x800 ? 0x80 | (code >> 6 & 0x3f) : 0xc0 | code >> 6);
    *out++ = (char)(code >= 0x80 ? 0x80 | (code & 0x3f) : code);
    return out;
}

/* Turns the window's last `count` bytes into UTF-8, first completing their last unit. */
static Status decode_tail(Source *source, size_t count, Error *err)
{
    Status status = make_room(source, 2 * count + 16, err);

    for (size_t got = 1; status == STATUS_OK && count % source->unit_size && got; count += got) {
        status = stream_read(source->stream, source->window.end, 1, &got, err);
        source->window.end += got;
    }
    if (status != STATUS_OK)
        return status;
    if (count % source->unit_size)
        return fail_at(source, 0, err, "the UTF-%d text ends inside a character", 8 * source->unit_size);

    char *out = source->window.end - count;
    const unsigned char *units = memmove(source->window.end, out, count);

    for (size_t at = 0; at < count; at += source->unit_size) {
        uint32_t code = 0;

        for (int i = 0; i < source->unit_size; i++)
            code = code << 8 | units[at + (source->big_endian ? i : source->unit_size - 1 - i)];
        out = append_utf8(out, code);
    }
    source->window.end = out;
    return STATUS_OK;
}

Status source_fill(Source *source, size_t length, Error *err)
{
    Status status = STATUS_OK;

    while (span_length(source->window) < length && !source->at_end && status == STATUS_OK) {
        size_t count = 0;

        status = make_room(source, READ_SIZE, err);
        if (status != STATUS_OK)
            return status;
        status = stream_read(source->stream, source->window.end, READ_SIZE, &count, err);
        source->window.end += count;
        source->at_end = count == 0;
        if (status == STATUS_OK && source->unit_size > 1)
            status = decode_tail(source, count, err);
    }
    if (status == STATUS_OK)
        memset(source->window.end, 0, SOURCE_PADDING);
    return status;
}

/* Text starts with a byte-order mark or with ASCII, so the zeros among its first bytes give the encoding away. */
static void detect_encoding(Source *source)
{
    const unsigned char *head = (const unsigned char *)source->window.begin;

    if (span_length(source->window) < 4)
        return;
    if (!head[2] && !head[3] && head[0])
        source->unit_size = 4;
    else if ((head[0] == 0xff && head[1] == 0xfe) || (head[0] && !head[1] && !head[3]))
        source->unit_size = 2;
    else if (!head[0] || (head[0] == 0xfe && head[1] == 0xff))
        source->unit_size = head[1] ? 2 : 4;
    source->big_endian = !head[0] || head[0] == 0xfe;
}

Status source_start_text(Source *source, Error *err)
{
    detect_encoding(source);
    Status status = source->unit_size > 1 ? decode_tail(source, span_length(source->window), err) : STATUS_OK;

    while (span_length(source->window) >= 3 && !memcmp(source->window.begin, "\xef\xbb\xbf", 3))
        source->window.begin += 3;
    return status == STATUS_OK ? source_fill(source, 0, err) : status;
}

Status source_lines(Source *source, Span *lines, Error *err)
{
    for (;;) {
        Span window = source->window;

        if (source->at_end && window.end > window.begin && window.end[-1] != '\n') {
            *source->window.end++ = '\n';
            memset(source->window.end, 0, SOURCE_PADDING);
            window.end++;
        }
        if (window.end > window.begin && window.end[-1] == '\r') /* its LF may be yet to come */
            window.end--;
        while (window.end > window.begin && window.end[-1] != '\n' && window.end[-1] != '\r')
            window.end--;
        *lines = window;
        if (window.end > window.begin || source->at_end)
            return STATUS_OK;
        if (span_length(source->window) > LINE_LIMIT)
            return fail_at(source, 0, err, "a line is longer than the limit of %d MiB", LINE_LIMIT >> 20);

        Status status = source_fill(source, 2 * span_length(source->window) + 1, err);

        if (status != STATUS_OK)
            return status;
    }
}

Span take_line(Span *lines)
{
    Span line = {lines->begin, lines->begin};

    while (line.end < lines->end && *line.end != '\n' && *line.end != '\r')
        line.end++;
    lines->begin = line.end;
    if (lines->begin < lines->end && *lines->begin == '\r')
        lines->begin++;
    if (lines->begin < lines->end && *lines->begin == '\n')
        lines->begin++;
    return line;
}

void source_error(const Source *source, int64_t line, Error *err, const char *format, ...)
{
    char message[ERROR_MESSAGE_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (line > 0)
        error_set(err, STATUS_INVALID, "%s:%" PRId64 ": %s", stream_name(source->stream), line, message);
    else
        error_set(err, STATUS_INVALID, "%s: %s", stream_name(source->stream), message);
}
