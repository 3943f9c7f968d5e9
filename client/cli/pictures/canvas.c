/* Draws dots as characters, and writes the frame of an SVG file. */
#include "client/cli/pictures/canvas.h"

#include <stdlib.h>
#include <string.h>

#include "client/cli/files/write.h"

static bool has_unicode(void)
{
    static const char *const names[] = {"LC_ALL", "LC_CTYPE", "LANG"};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *locale = getenv(names[i]);

        if (locale && *locale)
            return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
    }
    return false;
}

void canvas_dot(Canvas *canvas, int x, int y)
{
    static const unsigned char bits[DOTS_DOWN][DOTS_ACROSS] = {{0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}};

    if (x >= 0 && x < CANVAS_COLUMNS * DOTS_ACROSS && y >= 0 && y < CANVAS_LINES * DOTS_DOWN)
        canvas->cells[y / DOTS_DOWN][x / DOTS_ACROSS] |= bits[y % DOTS_DOWN][x % DOTS_ACROSS];
}

void canvas_print_line(const Canvas *canvas, int line, int columns, FILE *out)
{
    bool unicode = has_unicode();

    for (int column = 0; column < columns; column++) {
        unsigned cell = canvas->cells[line][column];
        bool upper = cell & 0x1b, lower = cell & 0xe4;

        if (cell && unicode)
            fprintf(out, "\xe2%c%c", 0xa0 | cell >> 6, 0x80 | (cell & 0x3f));
        else
            fputc(cell == 0xff ? '#' : " '.:"[upper + 2 * lower], out);
    }
}

void print_glyph(const char *unicode, const char *ascii, int times, FILE *out)
{
    while (times-- > 0)
        fputs(has_unicode() ? unicode : ascii, out);
}

/* Bytes beyond ASCII are replaced, because a file's name need not be valid UTF-8. */
static void print_escaped(const char *text, FILE *out)
{
    for (; *text; text++) {
        if (*text == '<' || *text == '>' || *text == '&')
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text >= ' ' && *text <= '~' ? *text : '?', out);
    }
}

Status svg_begin(Svg *svg, int width, int height, const char *title, const char *detail, Error *err)
{
    *svg = (Svg){0};
    svg->out = open_memstream(&svg->text, &svg->size);
    if (!svg->out)
        return fail(err, STATUS_NO_MEMORY, "no memory for the picture");
    fprintf(svg->out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" "
            "font-family=\"sans-serif\" font-size=\"12\" fill=\"#333\">\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
            "<text x=\"20\" y=\"28\" font-size=\"17\" font-weight=\"bold\">",
            width, height, width, height);
    print_escaped(strrchr(title, '/') ? strrchr(title, '/') + 1 : title, svg->out);
    fputs("</text>\n", svg->out);
    svg_label(svg, 20, 48, "start", "%s", detail);
    return STATUS_OK;
}

void svg_label(Svg *svg, double x, double y, const char *anchor, const char *format, ...)
{
    char text[256];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(svg->out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">", x, y, anchor);
    print_escaped(text, svg->out);
    fputs("</text>\n", svg->out);
}

Status svg_end(Svg *svg, const char *path, Error *err)
{
    bool is_whole = fputs("</svg>\n", svg->out) >= 0 && !ferror(svg->out);
    Status status = fclose(svg->out) == 0 && is_whole ? file_write_text(path, svg->text, err)
                                                      : fail(err, STATUS_NO_MEMORY, "no memory for the picture");

    free(svg->text);
    return status;
}

int64_t tick_step(int64_t extent, int most)
{
    int64_t step = 1;

    for (int turn = 0; extent / step >= most; turn++)
        step = turn % 3 == 1 ? step / 2 * 5 : 2 * step;
    return step;
}
