/* Counts entries in square cells, and draws the cells. In SVG a cell is the darker the more it holds. */
#include "client/cli/pictures/pattern.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "client/cli/pictures/canvas.h"

enum {
    GRID = 300, /* cells along the longer side, at most */
    SIDE = 600, /* pixels along it */
    LEFT = 80,
    TOP = 86,
    DOTS = CANVAS_LINES * DOTS_DOWN,
};

static const char *const shades[] = {"#86b6e2", "#5594cf", "#2f70b3", "#174e8f", "#082c5c"};

struct Pattern {
    int64_t rows, cols, longer, entries;
    int64_t cell_size, dot_size; /* in rows and columns */
    int zoom;                    /* dots along one entry of a small matrix */
    int64_t counts[GRID][GRID], most;
    Canvas canvas;
};

static int64_t divide_up(int64_t a, int64_t b)
{
    return a / b + (a % b != 0);
}

Status pattern_create(int64_t rows, int64_t cols, Pattern **out, Error *err)
{
    Pattern *pattern = *out = calloc(1, sizeof *pattern);

    if (!pattern)
        return fail(err, STATUS_NO_MEMORY, "no memory for the picture");
    pattern->rows = rows;
    pattern->cols = cols;
    pattern->longer = rows > cols ? rows : cols > 0 ? cols : 1;
    pattern->cell_size = divide_up(pattern->longer, GRID);
    pattern->dot_size = divide_up(pattern->longer, DOTS);
    pattern->zoom = pattern->longer <= DOTS / 4 ? 4 : pattern->longer <= DOTS / 2 ? 2 : 1;
    return STATUS_OK;
}

void pattern_destroy(Pattern *pattern)
{
    free(pattern);
}

void pattern_mark(Pattern *pattern, int64_t row, int64_t col)
{
    int64_t count = ++pattern->counts[row / pattern->cell_size][col / pattern->cell_size];
    int zoom = pattern->zoom, x = (int)(col / pattern->dot_size) * zoom, y = (int)(row / pattern->dot_size) * zoom;

    pattern->entries++;
    pattern->most = count > pattern->most ? count : pattern->most;
    for (int dot = 0; dot < zoom * zoom; dot++)
        canvas_dot(&pattern->canvas, x + dot % zoom, y + dot / zoom);
}

void pattern_print(const Pattern *pattern, FILE *out)
{
    int columns = (int)divide_up(divide_up(pattern->cols, pattern->dot_size) * pattern->zoom, DOTS_ACROSS);
    int lines = (int)divide_up(divide_up(pattern->rows, pattern->dot_size) * pattern->zoom, DOTS_DOWN);

    for (int line = -1; line <= lines; line++) {
        bool is_border = line < 0 || line == lines;

        print_glyph(line < 0 ? "┌" : is_border ? "└" : "│", is_border ? "+" : "|", 1, out);
        if (is_border)
            print_glyph("─", "-", columns, out);
        else
            canvas_print_line(&pattern->canvas, line, columns, out);
        print_glyph(line < 0 ? "┐\n" : is_border ? "┘\n" : "│\n", is_border ? "+\n" : "|\n", 1, out);
    }
}

/* By the logarithm of the count; -1 for an empty cell. */
static int shade_of(const Pattern *pattern, int64_t count)
{
    int last = (int)COUNT_OF(shades) - 1;

    if (count == 0)
        return -1;
    return pattern->most == 1 ? last : (int)lround(last * log((double)count) / log((double)pattern->most));
}

/* One path for each shade, made of runs of cells. */
static void draw_cells(const Pattern *pattern, double scale, Svg *svg)
{
    double cell = scale * (double)pattern->cell_size;

    fprintf(svg->out, "<g transform=\"translate(%d %d) scale(%.6g)\" shape-rendering=\"crispEdges\">\n", LEFT, TOP,
            cell);
    for (int shade = 0; shade < (int)COUNT_OF(shades); shade++) {
        fprintf(svg->out, "<path fill=\"%s\" d=\"M0 0", shades[shade]);
        for (int y = 0; y < GRID; y++) {
            for (int x = 0, run = 0; x < GRID; x += run + 1, run = 0) {
                while (x + run < GRID && shade_of(pattern, pattern->counts[y][x + run]) == shade)
                    run++;
                if (run > 0)
                    fprintf(svg->out, "M%d %dh%dv1h-%dz", x, y, run, run);
            }
        }
        fputs("\"/>\n", svg->out);
    }
    fputs("</g>\n", svg->out);
}

static void draw_axes(const Pattern *pattern, double scale, Svg *svg)
{
    int64_t step = tick_step(pattern->longer, 7);

    fprintf(svg->out, "<rect x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"%.1f\" fill=\"none\" stroke=\"#888\"/>\n",
            LEFT - 1, TOP - 1, scale * (double)pattern->cols + 2, scale * (double)pattern->rows + 2);
    for (int64_t tick = step > 1 ? 0 : 1; tick <= pattern->longer; tick += step) {
        int64_t number = tick > 0 ? tick : 1;
        double place = scale * ((double)number - 0.5);

        if (number <= pattern->cols) {
            fprintf(svg->out, "<path d=\"M%.1f %dv-4\" stroke=\"#888\"/>\n", LEFT + place, TOP - 1);
            svg_label(svg, LEFT + place, TOP - 9, "middle", "%" PRId64, number);
        }
        if (number <= pattern->rows) {
            fprintf(svg->out, "<path d=\"M%d %.1fh-4\" stroke=\"#888\"/>\n", LEFT - 1, TOP + place);
            svg_label(svg, LEFT - 9, TOP + place + 4, "end", "%" PRId64, number);
        }
    }
}

static void draw_key(const Pattern *pattern, double y, Svg *svg)
{
    svg_label(svg, LEFT, y + 11, "start", "1");
    for (size_t shade = 0; shade < COUNT_OF(shades); shade++)
        fprintf(svg->out, "<rect x=\"%zu\" y=\"%.1f\" width=\"20\" height=\"13\" fill=\"%s\"/>\n",
                LEFT + 14 + 20 * shade, y, shades[shade]);
    svg_label(svg, LEFT + 120, y + 11, "start", "%" PRId64 " entries in a cell of %" PRId64 " x %" PRId64,
              pattern->most, pattern->cell_size, pattern->cell_size);
}

Status pattern_write_svg(const Pattern *pattern, const char *title, const char *path, Error *err)
{
    /* A whole number of pixels for each cell keeps the diagonals even. */
    int64_t pixels = SIDE / divide_up(pattern->longer, pattern->cell_size);
    double scale = (double)pixels / (double)pattern->cell_size, bottom = TOP + scale * (double)pattern->rows;
    char detail[128];
    Svg svg;

    snprintf(detail, sizeof detail, "%" PRId64 " x %" PRId64 ", %" PRId64 " entries", pattern->rows, pattern->cols,
             pattern->entries);

    Status status = svg_begin(&svg, LEFT + (int)fmax(scale * (double)pattern->cols, 380) + 40, (int)bottom + 50, title,
                              detail, err);

    if (status != STATUS_OK)
        return status;
    draw_cells(pattern, scale, &svg);
    draw_axes(pattern, scale, &svg);
    if (pattern->most > 1)
        draw_key(pattern, bottom + 18, &svg);
    return svg_end(&svg, path, err);
}
