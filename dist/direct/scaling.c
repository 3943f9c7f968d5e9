/* Scales a matrix on the device. */
#include "dist/direct/scaling.h"

#include "kernels/arrays.h"

enum {
    MOST_ROUNDS = 16
};

typedef struct {
    Work *work;
    const ScaledMatrix *a;
    int32_t sets;
    int32_t *largest, *changes;
} Equilibration;

static void scale_lines(const Equilibration *e, ExponentMeasure measure, bool halves, int32_t *bare)
{
    const ScaledMatrix *a = e->a;

    work_set(e->work, e->changes, 0, 1, sizeof *e->changes);
    if (work_ok(e->work))
        RUN_COLUMNS(e->work->device, a->type, raise_exponents, a->pattern.entries, e->sets, NULL, .a = *a,
                    .largest = e->largest, .measure = measure);
    RUN(e->work, lower_exponents, (int64_t)a->pattern.rows * e->sets,
        .exponents = measure == MEASURE_COLUMNS ? a->column_exponents : a->row_exponents, .largest = e->largest,
        .bare = bare, .changes = e->changes, .halves = halves);
}

/* The diagonal gives a definite matrix its best scaling at once. Rows without one follow their largest entries, and
 * Ruiz's iteration settles what is left. */
static void scale_symmetrically(const Equilibration *e)
{
    int32_t *bare = work_alloc(e->work, (int64_t)e->a->pattern.rows * e->sets, sizeof *bare);

    scale_lines(e, MEASURE_DIAGONAL, true, bare);
    if (work_read(e->work, e->changes, 0))
        scale_lines(e, MEASURE_ROWS, false, bare);
    for (int round = 0; round < MOST_ROUNDS; round++) {
        scale_lines(e, MEASURE_ROWS, true, NULL);
        if (!work_read(e->work, e->changes, 0))
            break;
    }
    work_free(e->work, bare);
}

void equilibrate(Work *work, ScaledMatrix *a, int32_t sets, bool symmetric, const int32_t *start)
{
    int64_t rows = a->pattern.rows, lines = rows * sets;
    Equilibration e = {work, a, sets, work_alloc(work, lines, sizeof(int32_t)), work_alloc(work, 1, sizeof(int32_t))};

    work_set(work, e.largest, 0x80, lines, sizeof(int32_t));
    a->row_exponents = work_zeros(work, lines, sizeof(int32_t));
    a->column_exponents = symmetric ? a->row_exponents : work_zeros(work, lines, sizeof(int32_t));
    for (int32_t set = 0; start && set < sets; set++)
        array_append(work, a->column_exponents, set * rows, start, rows, sizeof *start);
    if (symmetric) {
        scale_symmetrically(&e);
    } else {
        scale_lines(&e, MEASURE_ROWS, false, NULL);
        scale_lines(&e, MEASURE_COLUMNS, false, NULL);
    }
    work_free(work, e.largest);
}
