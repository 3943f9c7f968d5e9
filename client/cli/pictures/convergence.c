/* Draws a line for each column's history, and in SVG a ring at its true residual. */
#include "client/cli/pictures/convergence.h"

#include <inttypes.h>
#include <math.h>

#include "client/cli/pictures/canvas.h"

enum {
    LEFT = 80,
    TOP = 72,
    WIDTH = 600,
    HEIGHT = 340,
    TERMINAL_LINES = 20,
};

/* Colours that stay apart under the common kinds of colour blindness. */
static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"};

typedef struct {
    int64_t iterations;
    int top, bottom, step; /* in decades */
} Axes;

static void include(double residual, double *least, double *most)
{
    if (residual > 0 && isfinite(residual)) {
        *least = fmin(*least, residual);
        *most = fmax(*most, residual);
    }
}

static Axes axes_of(const sparsed_report *report, int most_ticks)
{
    double least = 0.1, most = 1;
    Axes axes = {.iterations = report->iterations > 0 ? report->iterations : 1};

    for (const sparsed_column_report *column = report->columns; column < report->columns + report->column_count;
         column++) {
        include(column->relative_residual, &least, &most);
        for (size_t i = 0; i < column->history_count; i++)
            include(column->history[i], &least, &most);
    }
    axes.step = (int)tick_step((int64_t)ceil(log10(most) - log10(least)), most_ticks);
    axes.top = axes.step * (int)ceil(log10(most) / axes.step - 1e-9);
    axes.bottom = axes.step * (int)floor(log10(least) / axes.step);
    return axes;
}

/* Both run from 0 to 1. A residual of zero lies on the bottom edge, and one that is not finite on the top. */
static double across(Axes axes, int64_t iteration)
{
    return fmin((double)iteration / (double)axes.iterations, 1);
}

static double down(Axes axes, double residual)
{
    return isfinite(residual) ? fmin(fmax((axes.top - log10(residual)) / (axes.top - axes.bottom), 0), 1) : 0;
}

static void trace(Canvas *canvas, Axes axes, int lines, const sparsed_column_report *column)
{
    double last_x = 0, last_y = 0;

    for (size_t i = 0; i < column->history_count; i++) {
        double x = across(axes, column->history_iterations[i]) * (CANVAS_COLUMNS * DOTS_ACROSS - 1);
        double y = down(axes, column->history[i]) * (lines - 1) * DOTS_DOWN + 1;
        int steps = i > 0 ? 1 + (int)fmax(fabs(x - last_x), fabs(y - last_y)) : 1;

        for (int step = 0; step < steps; step++)
            canvas_dot(canvas, (int)lround(x + (last_x - x) * step / steps),
                       (int)lround(y + (last_y - y) * step / steps));
        last_x = x;
        last_y = y;
    }
}

void convergence_print(const sparsed_report *report, FILE *out)
{
    Axes axes = axes_of(report, 11);
    int ticks = (axes.top - axes.bottom) / axes.step, spacing = TERMINAL_LINES / ticks, lines = ticks * spacing + 1;
    Canvas canvas = {0};

    for (size_t i = 0; i < report->column_count; i++)
        trace(&canvas, axes, lines, &report->columns[i]);
    fputs("\nrelative residual\n", out);
    for (int line = 0; line < lines; line++) {
        char label[16] = "";

        if (line % spacing == 0)
            snprintf(label, sizeof label, "1e%d", axes.top - line / spacing * axes.step);
        fprintf(out, "%6s ", label);
        print_glyph(*label ? "┤" : "│", *label ? "+" : "|", 1, out);
        canvas_print_line(&canvas, line, CANVAS_COLUMNS, out);
        fputs("\n", out);
    }
    print_glyph("       └", "       +", 1, out);
    print_glyph("─", "-", CANVAS_COLUMNS, out);
    fprintf(out, "\n        0%*s%*" PRId64 "\n", CANVAS_COLUMNS / 2 + 4, "iteration", CANVAS_COLUMNS / 2 - 5,
            axes.iterations);
}

static void draw_axes(Axes axes, Svg *svg)
{
    int64_t step = tick_step(axes.iterations, 9);

    for (int decade = axes.bottom; decade <= axes.top; decade += axes.step) {
        double y = TOP + (double)HEIGHT * (axes.top - decade) / (axes.top - axes.bottom);

        fprintf(svg->out, "<path d=\"M%d %.1fh%d\" stroke=\"#e3e3e3\"/>\n", LEFT, y, WIDTH);
        svg_label(svg, LEFT - 8, y + 4, "end", "1e%d", decade);
    }
    for (int64_t tick = 0; tick <= axes.iterations; tick += step) {
        fprintf(svg->out, "<path d=\"M%.1f %dv4\" stroke=\"#888\"/>\n", LEFT + WIDTH * across(axes, tick),
                TOP + HEIGHT);
        svg_label(svg, LEFT + WIDTH * across(axes, tick), TOP + HEIGHT + 18, "middle", "%" PRId64, tick);
    }
    fprintf(svg->out, "<path d=\"M%d %dv%dh%d\" fill=\"none\" stroke=\"#888\"/>\n", LEFT, TOP, HEIGHT, WIDTH);
    svg_label(svg, LEFT + WIDTH / 2.0, TOP + HEIGHT + 38, "middle", "iteration");
    fputs("<g transform=\"rotate(-90)\">", svg->out);
    svg_label(svg, -TOP - HEIGHT / 2.0, 26, "middle", "relative residual (ring: recomputed at the end)");
    fputs("</g>\n", svg->out);
}

static void draw_column(Axes axes, const sparsed_column_report *column, const char *colour, Svg *svg)
{
    fprintf(svg->out, "<polyline fill=\"none\" stroke=\"%s\" stroke-width=\"1.8\" stroke-linejoin=\"round\" points=\"",
            colour);
    for (size_t i = 0; i < column->history_count; i++)
        fprintf(svg->out, "%.1f,%.1f ", LEFT + WIDTH * across(axes, column->history_iterations[i]),
                TOP + HEIGHT * down(axes, column->history[i]));
    fprintf(
        svg->out, "\"/>\n<circle cx=\"%.1f\" cy=\"%.1f\" r=\"4\" fill=\"#fff\" stroke=\"%s\" stroke-width=\"1.8\"/>\n",
        LEFT + WIDTH * across(axes, column->iterations), TOP + HEIGHT * down(axes, column->relative_residual), colour);
}

/* A dashed line where each of several attempts began. */
static void draw_attempts(Axes axes, const sparsed_report *report, Svg *svg)
{
    int64_t start = 0;

    for (size_t i = 0; i < report->attempt_count && report->attempt_count > 1; i++) {
        double x = LEFT + WIDTH * across(axes, start);
        bool is_right = x > LEFT + WIDTH / 2.0;

        start += report->attempts[i].iterations;
        fprintf(svg->out, "<path d=\"M%.1f %dv%d\" stroke=\"#888\" stroke-dasharray=\"4 4\"/>\n", x, TOP, HEIGHT);
        svg_label(svg, x + (is_right ? -8 : 8), TOP + HEIGHT - 16.0 * (double)(report->attempt_count - i) + 8,
                  is_right ? "end" : "start", "%zu: %s + %s", i + 1, report->attempts[i].method,
                  report->attempts[i].preconditioner);
    }
}

Status convergence_write_svg(const sparsed_report *report, const char *title, const char *path, Error *err)
{
    Axes axes = axes_of(report, 11);
    bool has_key = report->column_count > 1 && report->column_count <= COUNT_OF(colours);
    char detail[256];
    Svg svg;

    snprintf(detail, sizeof detail, "%s + %s: %s after %" PRId64 " iterations, true residual %.2e", report->method,
             report->preconditioner, report->reason, report->iterations, report->relative_residual);

    Status status = svg_begin(&svg, LEFT + WIDTH + 30, TOP + HEIGHT + (has_key ? 80 : 56), title, detail, err);

    if (status != STATUS_OK)
        return status;
    draw_axes(axes, &svg);
    draw_attempts(axes, report, &svg);
    for (size_t i = 0; i < report->column_count; i++) {
        const char *colour = colours[has_key ? i : 0];

        draw_column(axes, &report->columns[i], colour, &svg);
        if (!has_key)
            continue;
        fprintf(svg.out, "<path d=\"M%zu %dh18\" stroke=\"%s\" stroke-width=\"3\"/>\n", LEFT + 100 * i,
                TOP + HEIGHT + 58, colour);
        svg_label(&svg, LEFT + 100.0 * (double)i + 24, TOP + HEIGHT + 62, "start", "column %zu", i + 1);
    }
    return svg_end(&svg, path, err);
}
