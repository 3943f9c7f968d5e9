/* Counts entries in square cells, and draws the cells. In SVG a cell is the darker the more it holds. */
#include "client/cli/pictures/spy.h"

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

struct SpyPicture {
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

Status spy_create(int64_t rows, int64_t cols, SpyPicture **out, Error *err)
{
    SpyPicture *picture = *out = calloc(1, sizeof *picture);

    if (!picture)
        return fail(err, STATUS_NO_MEMORY, "no memory for the picture");
    picture->rows = rows;
    picture->cols = cols;
    picture->longer = rows > cols ? rows : cols > 0 ? cols : 1;
    picture->cell_size = divide_up(picture->longer, GRID);
    picture->dot_size = divide_up(picture->longer, DOTS);
    picture->zoom = picture->longer <= DOTS / 4 ? 4 : picture->longer <= DOTS / 2 ? 2 : 1;
    return STATUS_OK;
}

void spy_destroy(SpyPicture *picture)
{
    free(picture);
}

void spy_mark(SpyPicture *picture, int64_t row, int64_t col)
{
    int64_t count = ++picture->counts[row / picture->cell_size][col / picture->cell_size];
    int zoom = picture->zoom, x = (int)(col / picture->dot_size) * zoom, y = (int)(row / picture->dot_size) * zoom;

    picture->entries++;
    picture->most = count > picture->most ? count : picture->most;
    for (int dot = 0; dot < zoom * zoom; dot++)
        canvas_dot(&picture->canvas, x + dot % zoom, y + dot / zoom);
}

void spy_print(const SpyPicture *picture, FILE *out)
{
    int columns = (int)divide_up(divide_up(picture->cols, picture->dot_size) * picture->zoom, DOTS_ACROSS);
    int lines = (int)divide_up(divide_up(picture->rows, picture->dot_size) * picture->zoom, DOTS_DOWN);

    for (int line = -1; line <= lines; line++) {
        bool is_border = line < 0 || line == lines;

        print_glyph(line < 0 ? "┌" : is_border ? "└" : "│", is_border ? "+" : "|", 1, out);
        if (is_border)
            print_glyph("─", "-", columns, out);
        else
            canvas_print_line(&picture->canvas, line, columns, out);
        print_glyph(line < 0 ? "┐\n" : is_border ? "┘\n" : "│\n", is_border ? "+\n" : "|\n", 1, out);
    }
}

/* By the logarithm of the count; -1 for an empty cell. */
static int shade_of(const SpyPicture *picture, int64_t count)
{
    int last = (int)COUNT_OF(shades) - 1;

    if (count == 0)
        return -1;
    return picture->most == 1 ? last : (int)lround(last * log((double)count) / log((double)picture->most));
}

/* One path for each shade, made of runs of cells. */
static void draw_cells(const SpyPicture *picture, double scale, Svg *svg)
{
    double cell = scale * (double)picture->cell_size;

    fprintf(svg->out, "<g transform=\"translate(%d %d) scale(%.6g)\" shape-rendering=\"crispEdges\">\n", LEFT, TOP,
            cell);
    for (int shade = 0; shade < (int)COUNT_OF(shades); shade++) {
        fprintf(svg->out, "<path fill=\"%s\" d=\"M0 0", shades[shade]);
        for (int y = 0; y < GRID; y++) {
            for (int x = 0, run = 0; x < GRID; x += run + 1, run = 0) {
                while (x + run < GRID && shade_of(picture, picture->counts[y][x + run]) == shade)
                    run++;
                if (run > 0)
                    fprintf(svg->out, "M%d %dh%dv1h-%dz", x, y, run, run);
            }
        }
        fputs("\"/>\n", svg->out);
    }
    fputs("</g>\n", svg->out);
}

static void draw_axes(const SpyPicture *picture, double scale, Svg *svg)
{
    int64_t step = tick_step(picture->longer, 7);

    fprintf(svg->out, "<rect x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"%.1f\" fill=\"none\" stroke=\"#888\"/>\n",
            LEFT - 1, TOP - 1, scale * (double)picture->cols + 2, scale * (double)picture->rows + 2);
    for (int64_t tick = step > 1 ? 0 : 1; tick <= picture->longer; tick += step) {
        int64_t number = tick > 0 ? tick : 1;
        double place = scale * ((double)number - 0.5);

        if (number <= picture->cols) {
            fprintf(svg->out, "<path d=\"M%.1f %dv-4\" stroke=\"#888\"/>\n", LEFT + place, TOP - 1);
            svg_label(svg, LEFT + place, TOP - 9, "middle", "%" PRId64, number);
        }
        if (number <= picture->rows) {
            fprintf(svg->out, "<path d=\"M%d %.1fh-4\" stroke=\"#888\"/>\n", LEFT - 1, TOP + place);
            svg_label(svg, LEFT - 9, TOP + place + 4, "end", "%" PRId64, number);
        }
    }
}

static void draw_key(const SpyPicture *picture, double y, Svg *svg)
{
    svg_label(svg, LEFT, y + 11, "start", "1");
    for (size_t shade = 0; shade < COUNT_OF(shades); shade++)
        fprintf(svg->out, "<rect x=\"%zu\" y=\"%.1f\" width=\"20\" height=\"13\" fill=\"%s\"/>\n",
                LEFT + 14 + 20 * shade, y, shades[shade]);
    svg_label(svg, LEFT + 120, y + 11, "start", "%" PRId64 " entries in a cell of %" PRId64 " x %" PRId64,
              picture->most, picture->cell_size, picture->cell_size);
}

Status spy_write_svg(const SpyPicture *picture, const char *title, const char *path, Error *err)
{
    /* A whole number of pixels for each cell keeps the diagonals even. */
    int64_t pixels = SIDE / divide_up(picture->longer, picture->cell_size);
    double scale = (double)pixels / (double)picture->cell_size, bottom = TOP + scale * (double)picture->rows;
    char detail[128];
    Svg svg;

    snprintf(detail, sizeof detail, "%" PRId64 " x %" PRId64 ", %" PRId64 " entries", picture->rows, picture->cols,
             picture->entries);

    Status status = svg_begin(&svg, LEFT + (int)fmax(scale * (double)picture->cols, 380) + 40, (int)bottom + 50, title,
                              detail, err);

    if (status != STATUS_OK)
        return status;
    draw_cells(picture, scale, &svg);
    draw_axes(picture, scale, &svg);
    if (picture->most > 1)
        draw_key(picture, bottom + 18, &svg);
    return svg_end(&svg, path, err);
}
