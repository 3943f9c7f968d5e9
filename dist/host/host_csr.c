/* Makes, grows and rearranges host matrices and orders. */
#include "dist/host/host_csr.h"

static bool fits(Task *task, size_t entries)
{
    if (entries > INT32_MAX && task_ok(task))
        error_set(&task->err, STATUS_LIMIT, "the factors on one rank would have over %d entries", INT32_MAX);
    return task_ok(task);
}

bool host_csr_create(Task *task, HostCsr *a, int32_t rows, size_t capacity, bool values, bool sources)
{
    *a = (HostCsr){.rows = rows, .capacity = capacity};
    if (!fits(task, capacity))
        return false;
    a->offsets = task_alloc(task, (size_t)rows + 1, sizeof *a->offsets);
    a->columns = task_alloc(task, capacity, sizeof *a->columns);
    a->values = values ? task_alloc(task, capacity, sizeof *a->values) : NULL;
    a->sources = sources ? task_alloc(task, capacity, sizeof *a->sources) : NULL;
    return a->offsets && a->columns && task_ok(task);
}

bool host_csr_reserve(Task *task, HostCsr *a, size_t entries)
{
    if (!fits(task, entries))
        return false;
    if (entries <= a->capacity)
        return true;
    a->capacity = entries + entries / 2;
    a->columns = task_resize(task, a->columns, a->capacity, sizeof *a->columns);
    if (a->values)
        a->values = task_resize(task, a->values, a->capacity, sizeof *a->values);
    if (a->sources)
        a->sources = task_resize(task, a->sources, a->capacity, sizeof *a->sources);
    return a->columns && task_ok(task);
}

void host_csr_free(Task *task, HostCsr *a)
{
    task_free(task, a->offsets);
    task_free(task, a->columns);
    task_free(task, a->values);
    task_free(task, a->sources);
    *a = (HostCsr){0};
}

static bool create_like(Task *task, const HostCsr *a, HostCsr *out)
{
    return host_csr_create(task, out, a->rows, (size_t)host_csr_entries(a), a->values, a->sources);
}

static void copy_entry(HostCsr *to, int32_t place, int32_t column, const HostCsr *from, int32_t entry)
{
    to->columns[place] = column;
    if (to->values && from->values)
        to->values[place] = from->values[entry];
    if (to->sources && from->sources)
        to->sources[place] = from->sources[entry];
}

bool host_csr_transpose(Task *task, const HostCsr *a, HostCsr *out)
{
    if (!create_like(task, a, out))
        return false;
    for (int32_t entry = 0; entry < host_csr_entries(a); entry++)
        out->offsets[a->columns[entry]]++;
    for (int32_t row = 0; row < a->rows; row++)
        out->offsets[row + 1] += out->offsets[row];
    /* Filling each row from its end leaves its offset at its start. */
    for (int32_t row = a->rows - 1; row >= 0 && task_ok(task); row--)
        for (int32_t entry = a->offsets[row]; entry < a->offsets[row + 1]; entry++)
            copy_entry(out, --out->offsets[a->columns[entry]], row, a, entry);
    return task_ok(task);
}

static int32_t *order_inverse(Task *task, const int32_t *order, int32_t count)
{
    int32_t *inverse = task_alloc(task, (size_t)count, sizeof *inverse);

    for (int32_t i = 0; inverse && i < count; i++)
        inverse[order[i]] = i;
    return inverse;
}

bool host_csr_permute(Task *task, const HostCsr *a, const int32_t *row_order, const int32_t *column_order, HostCsr *out)
{
    int32_t *position = column_order ? order_inverse(task, column_order, a->rows) : NULL;
    int32_t place = 0;

    if (!create_like(task, a, out))
        return false;
    for (int32_t row = 0; row < a->rows && task_ok(task); row++) {
        int32_t old = row_order ? row_order[row] : row;

        for (int32_t entry = a->offsets[old]; entry < a->offsets[old + 1]; entry++)
            copy_entry(out, place++, position ? position[a->columns[entry]] : a->columns[entry], a, entry);
        out->offsets[row + 1] = place;
    }
    task_free(task, position);
    return task_ok(task);
}

/* Shell sort, since most rows are short and nearly in order. */
static void sort_entries(HostCsr *a, int32_t begin, int32_t end)
{
    int32_t column, source, gap = 1;
    double complex value;
    HostCsr held = {.columns = &column, .values = &value, .sources = &source};

    while (gap < (end - begin) / 9)
        gap = 3 * gap + 1;
    for (; gap > 0; gap /= 3) {
        for (int32_t entry = begin + gap; entry < end; entry++) {
            int32_t place = entry;

            copy_entry(&held, 0, a->columns[entry], a, entry);
            for (; place >= begin + gap && a->columns[place - gap] > column; place -= gap)
                copy_entry(a, place, a->columns[place - gap], a, place - gap);
            copy_entry(a, place, column, &held, 0);
        }
    }
}

void host_csr_sort_rows(HostCsr *a)
{
    for (int32_t row = 0; row < a->rows; row++)
        sort_entries(a, a->offsets[row], a->offsets[row + 1]);
}

int32_t *order_identity(Task *task, int32_t count)
{
    return order_compose(task, NULL, NULL, count);
}

int32_t *order_compose(Task *task, const int32_t *first, const int32_t *second, int32_t count)
{
    int32_t *order = task_alloc(task, (size_t)count, sizeof *order);

    for (int32_t i = 0; order && i < count; i++) {
        int32_t middle = second ? second[i] : i;

        order[i] = first ? first[middle] : middle;
    }
    return order;
}
