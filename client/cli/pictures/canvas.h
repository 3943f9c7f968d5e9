/* The two surfaces that pictures are drawn on: dots in a terminal, and an SVG file. */
#ifndef CLIENT_CLI_PICTURES_CANVAS_H
#define CLIENT_CLI_PICTURES_CANVAS_H

#include "proto/types.h"

enum {
    CANVAS_COLUMNS = 64,
    CANVAS_LINES = 24,
    DOTS_ACROSS = 2, /* in one character */
    DOTS_DOWN = 4,
};

/* Braille characters in a UTF-8 locale, and ASCII elsewhere. */
typedef struct {
    unsigned char cells[CANVAS_LINES][CANVAS_COLUMNS];
} Canvas;

void canvas_dot(Canvas *canvas, int x, int y);
void canvas_print_line(const Canvas *canvas, int line, int columns, FILE *out);

/* Prints the first text in a UTF-8 locale, and the second elsewhere. */
void print_glyph(const char *unicode, const char *ascii, int times, FILE *out);

typedef struct {
    FILE *out;
    char *text;
    size_t size;
} Svg;

/* Starts a white page under a title and a line of detail. */
Status svg_begin(Svg *svg, int width, int height, const char *title, const char *detail, Error *err);

/* `anchor` is start, middle or end. The text is escaped. */
__attribute__((format(printf, 5, 6))) void svg_label(Svg *svg, double x, double y, const char *anchor,
                                                     const char *format, ...);

/* Writes the file and frees the picture. */
Status svg_end(Svg *svg, const char *path, Error *err);

/* The least of 1, 2, 5, 10, 20, ... that cuts `extent` into no more than `most` steps. */
int64_t tick_step(int64_t extent, int most);

#endif
