/* Incomplete LU by threshold, row by row, with column pivoting (Saad's ILUTP).
 *
 * Entries carry the matrix's own column numbers until the end, since a column's position is final only once it has
 * been a pivot. */
#include "dist/host/heap.h"
#include "dist/precond/factors/recipe.h"

typedef struct {
    const IlutOptions *options;
    HostCsr *lu;
    int32_t *order, *position; /* position -> column, and back */
    int32_t *diagonals;        /* the place of each finished row's pivot; the rest of U's row follows it */
    size_t keep;
    int32_t replaced;
    /* The row in progress */
    int32_t row;
    double norm;
    double complex *values; /* by column */
    int32_t *seen;          /* by column: 1 + the last row that held it */
    int32_t *upper, upper_count;
    Heap pending; /* columns still to eliminate, by position */
    Heap kept;    /* the largest entries so far, by size */
} Ilut;

static void add_to_row(Ilut *f, int32_t column, double complex value)
{
    if (f->seen[column] == f->row + 1) {
        f->values[column] += value;
        return;
    }
    f->seen[column] = f->row + 1;
    f->values[column] = value;
    if (f->position[column] < f->row)
        heap_push(&f->pending, f->position[column], column);
    else
        f->upper[f->upper_count++] = column;
}

static void load_row(Ilut *f, const HostCsr *a)
{
    f->upper_count = 0;
    f->norm = 0;
    add_to_row(f, f->order[f->row], 0);
    for (int32_t entry = a->offsets[f->row]; entry < a->offsets[f->row + 1]; entry++) {
        add_to_row(f, a->columns[entry], a->values[entry]);
        f->norm = fmax(f->norm, magnitude(a->values[entry]));
    }
}

static void keep_if_large(Ilut *f, int32_t column, double size)
{
    heap_push(&f->kept, size, column);
    if (f->kept.count > f->keep)
        heap_pop(&f->kept);
}

static int32_t write_kept(Ilut *f, int32_t place)
{
    for (; f->kept.count > 0; place++) {
        f->lu->columns[place] = f->kept.items[--f->kept.count].index;
        f->lu->values[place] = f->values[f->lu->columns[place]];
    }
    return place;
}

/* An entry of L is judged before its division by the pivot: that is what dropping it leaves in A - LU. */
static void eliminate(Ilut *f)
{
    const HostCsr *lu = f->lu;

    while (f->pending.count > 0) {
        int32_t column = heap_pop(&f->pending).index, pivot_row = f->position[column];
        double size = magnitude(f->values[column]);
        double complex multiplier = f->values[column] / lu->values[f->diagonals[pivot_row]];

        if (fmax(size, magnitude(multiplier) * f->norm) <= f->options->drop * f->norm)
            continue;
        f->values[column] = multiplier;
        keep_if_large(f, column, size);
        for (int32_t entry = f->diagonals[pivot_row] + 1; entry < lu->offsets[pivot_row + 1]; entry++)
            add_to_row(f, lu->columns[entry], -multiplier * lu->values[entry]);
    }
}

static int32_t choose_pivot(Ilut *f)
{
    int32_t diagonal = f->order[f->row], best = diagonal;

    for (int32_t i = 0; i < f->upper_count; i++)
        if (magnitude(f->values[f->upper[i]]) > magnitude(f->values[best]))
            best = f->upper[i];
    if (magnitude(f->values[diagonal]) >= f->options->pivot * magnitude(f->values[best]))
        return diagonal;
    f->order[f->position[best]] = diagonal;
    f->position[diagonal] = f->position[best];
    f->order[f->row] = best;
    f->position[best] = f->row;
    return best;
}

static void write_row(Ilut *f)
{
    int32_t place = write_kept(f, f->lu->offsets[f->row]), pivot = choose_pivot(f);
    /* Where elimination has left the whole row small, its entries are judged against what is left. */
    double threshold = f->options->drop * fmin(f->norm, magnitude(f->values[pivot]));

    if (magnitude(f->values[pivot]) <= 1e-15 * f->norm) {
        f->values[pivot] = f->norm > 0 ? fmax(f->options->drop, 1e-8) * f->norm : 1;
        f->replaced++;
    }
    f->diagonals[f->row] = place;
    f->lu->columns[place] = pivot;
    f->lu->values[place] = f->values[pivot];
    for (int32_t i = 0; i < f->upper_count; i++)
        if (f->upper[i] != pivot && magnitude(f->values[f->upper[i]]) > threshold)
            keep_if_large(f, f->upper[i], magnitude(f->values[f->upper[i]]));
    f->lu->offsets[f->row + 1] = write_kept(f, place + 1);
}

static bool ilut_create(Task *task, const HostCsr *a, Ilut *f)
{
    size_t n = (size_t)a->rows, entries = (size_t)host_csr_entries(a);

    f->keep = (size_t)fmin((double)n, ceil(f->options->fill * (double)entries / fmax(1, (double)n)));
    f->order = order_identity(task, a->rows);
    f->position = order_identity(task, a->rows);
    f->diagonals = task_alloc(task, n, sizeof *f->diagonals);
    f->values = task_alloc(task, n, sizeof *f->values);
    f->seen = task_alloc(task, n, sizeof *f->seen);
    f->upper = task_alloc(task, n, sizeof *f->upper);
    f->pending.items = task_alloc(task, n, sizeof(HeapItem));
    f->kept.items = task_alloc(task, f->keep + 1, sizeof(HeapItem));
    return host_csr_create(task, f->lu, a->rows, entries + n, true, false);
}

bool host_ilut(Task *task, const HostCsr *a, const IlutOptions *options, HostFactors *out, int32_t *replaced)
{
    Ilut f = {.options = options, .lu = &out->lu};

    if (!ilut_create(task, a, &f))
        return false;
    for (f.row = 0; f.row < a->rows; f.row++) {
        if (!host_csr_reserve(task, f.lu, (size_t)f.lu->offsets[f.row] + 2 * f.keep + 1))
            return false;
        load_row(&f, a);
        eliminate(&f);
        write_row(&f);
    }
    for (int32_t entry = 0; entry < host_csr_entries(f.lu); entry++)
        f.lu->columns[entry] = f.position[f.lu->columns[entry]];
    host_csr_sort_rows(f.lu);
    out->row_order = NULL;
    out->column_order = f.order;
    *replaced = f.replaced;
    return true;
}
