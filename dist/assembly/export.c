/* Most exports are plain downloads. A matrix's A and B are merged on the host, through small windows on their arrays.
 */
#include "dist/assembly/export.h"

#include "dist/assembly/assembly_contents.h"

typedef enum {
    WINDOW_A_START,
    WINDOW_B_START,
    WINDOW_B_COLUMNS, /* global */
    WINDOW_A_ITEMS,   /* columns or values */
    WINDOW_B_VALUES,
    WINDOW_COUNT,
} WindowKind;

enum {
    BOUNDS_BYTES = 256, /* at the start of the device's scratch, for storage_load_range() */
    WINDOW_BYTES = EXPORT_SCRATCH_BYTES / WINDOW_COUNT / 256 * 256,
};

/* Elements `first` up to `end` of an array, in host memory. */
typedef struct {
    char *data;
    size_t size;
    int32_t first, end, total;
} Window;

typedef struct {
    const Export *source;
    const ExportScratch *scratch;
    Window windows[WINDOW_COUNT];
} Merge;

Export export_pattern(const Matrix *matrix)
{
    Pattern *pattern = matrix->pattern;

    return (Export){.kind = EXPORT_PATTERN,
                    .index_size = index_size_for(pattern->row_layout->size, pattern->column_layout->size),
                    .count = (int64_t)pattern->a.pattern.entries + pattern->b.pattern.entries,
                    .stamps = {pattern->version},
                    .device = pattern->group->device,
                    .pattern = pattern_share(pattern)};
}

Export export_matrix_values(const Matrix *matrix)
{
    Export source = export_pattern(matrix);

    source.kind = EXPORT_MATRIX_VALUES;
    source.index_size = 0;
    source.value_size = scalar_size(matrix->type);
    source.stamps[0] = matrix->version;
    source.stamps[1] = device_stamp(source.device, matrix->values);
    source.matrix = matrix_share(matrix);
    return source;
}

Export export_vector(const Vector *vector)
{
    Device *device = vector->layout->group->device;

    return (Export){.kind = EXPORT_VECTOR,
                    .value_size = scalar_size(vector->type),
                    .count = (int64_t)vector->layout->count * vector->columns,
                    .stamps = {device_stamp(device, vector->dense.data)},
                    .device = device,
                    .vector = vector_share((Vector *)vector)};
}

SavedPart assembly_saved_part(const Assembly *assembly, int32_t index)
{
    const Member *member = &assembly->members[index];
    const Placement *placement = &member->part->placement;
    SavedPart saved = {.number = member->number, .has_values = member->values != NULL};

    for (int64_t i = 1; i < placement->count; i++)
        saved.has_order |= placement->stretches[i].rank < placement->stretches[i - 1].rank;
    return saved;
}

Export export_part(const Assembly *assembly, int32_t index, ExportKind kind)
{
    const Member *member = &assembly->members[index];
    Device *device = assembly->group->device;
    Part *part = part_share(member->part);
    Export source = {.kind = kind,
                     .count = part->placement.mine,
                     .stamps = {device_stamp(device, part->rows.data), device_stamp(device, part->columns.data)},
                     .device = device,
                     .part = part};

    if (kind == EXPORT_PART) {
        source.index_size = part->rows.size;
    } else if (kind == EXPORT_PART_ORDER) {
        source.value_size = sizeof(PartStretch);
        source.count = assembly->group->rank == 0 ? part->placement.count : 0;
    } else {
        source.value_size = scalar_size(assembly->info.type);
        source.stamps[1] = device_stamp(device, member->values);
        device_share(device, source.array = member->values);
    }
    return source;
}

bool export_bytes(const void *bytes, size_t size, Export *out)
{
    *out = (Export){.kind = EXPORT_BYTES, .value_size = 1, .count = (int64_t)size, .array = host_alloc(size, 1)};
    if (out->array && size)
        memcpy(out->array, bytes, size);
    return out->array != NULL;
}

void export_release(Export *source)
{
    matrix_release(source->matrix);
    pattern_release(source->pattern);
    vector_release(source->vector);
    part_release(source->part);
    if (source->kind == EXPORT_BYTES)
        host_free(source->array);
    else if (source->array)
        device_free(source->device, source->array);
    *source = (Export){0};
}

static void download(const Export *source, void *to, const void *array, int64_t first, int64_t count, size_t size)
{
    device_download(source->device, to, element_at(array, first, size), (size_t)count * size);
}

/* Values of A or B in the order of its pattern. */
static void download_values(const Merge *merge, const Storage *storage, const void *stored, int32_t first,
                            int32_t count, void *to)
{
    const Export *source = merge->source;
    char *plain = (char *)merge->scratch->device + BOUNDS_BYTES;
    int32_t most = (int32_t)((EXPORT_SCRATCH_BYTES - BOUNDS_BYTES) / source->value_size);
    Error err;
    Work work = work_begin(source->pattern->group, &err);

    if (!storage->slices.rows) {
        download(source, to, stored, first, count, source->value_size);
        return;
    }
    for (int32_t done = 0, part; done < count; done += part) {
        part = count - done < most ? count - done : most;
        storage_load_range(&work, storage, source->matrix->type, stored, first + done, part, merge->scratch->device,
                           plain);
        download(source, element_at(to, done, source->value_size), plain, 0, part, source->value_size);
    }
}

static void download_ghost_columns(const Merge *merge, int32_t first, int32_t count, void *to)
{
    const Pattern *pattern = merge->source->pattern;
    Error err;
    Work work = work_begin(pattern->group, &err);

    RUN(&work, gather, count, .to = merge->scratch->device, .from = pattern->ghosts.global,
        .index = pattern->b.pattern.column + first, .size = sizeof(int64_t));
    download(merge->source, to, merge->scratch->device, 0, count, sizeof(int64_t));
}

static void move_window(Merge *merge, WindowKind kind, int32_t first)
{
    const Export *source = merge->source;
    const Storage *a = &source->pattern->a, *b = &source->pattern->b;
    Window *window = &merge->windows[kind];
    int32_t most = (int32_t)(WINDOW_BYTES / window->size);
    int32_t count = window->total - first < most ? window->total - first : most;

    window->first = first;
    window->end = first + count;
    if (kind == WINDOW_A_START || kind == WINDOW_B_START)
        download(source, window->data, (kind == WINDOW_A_START ? a : b)->pattern.start, first, count, window->size);
    else if (kind == WINDOW_B_COLUMNS)
        download_ghost_columns(merge, first, count, window->data);
    else if (kind == WINDOW_B_VALUES)
        download_values(merge, b, matrix_b_values(source->matrix), first, count, window->data);
    else if (source->matrix)
        download_values(merge, a, source->matrix->values, first, count, window->data);
    else
        download(source, window->data, a->pattern.column, first, count, window->size);
}

/* An array is only read forwards. */
static inline const void *look(Merge *merge, WindowKind kind, int32_t index)
{
    const Window *window = &merge->windows[kind];

    if (index >= window->end)
        move_window(merge, kind, index);
    return window->data + (size_t)(index - window->first) * window->size;
}

static void open_windows(Merge *merge)
{
    const Csr *a = &merge->source->pattern->a.pattern, *b = &merge->source->pattern->b.pattern;
    size_t item_size = merge->source->matrix ? merge->source->value_size : sizeof(int32_t);
    Window *windows = merge->windows;

    windows[WINDOW_A_START] = windows[WINDOW_B_START] = (Window){.size = sizeof(int32_t), .total = a->rows + 1};
    windows[WINDOW_B_COLUMNS] = (Window){.size = sizeof(int64_t), .total = b->entries};
    windows[WINDOW_A_ITEMS] = (Window){.size = item_size, .total = a->entries};
    windows[WINDOW_B_VALUES] = (Window){.size = item_size, .total = b->entries};
    for (size_t i = 0; i < WINDOW_COUNT; i++)
        windows[i].data = (char *)merge->scratch->host + i * WINDOW_BYTES;
}

static inline void put_position(void *block, int32_t size, int32_t count, int32_t i, int64_t row, int64_t column)
{
    if (size == sizeof(int32_t)) {
        ((int32_t *)block)[i] = (int32_t)row;
        ((int32_t *)block)[count + i] = (int32_t)column;
    } else {
        ((int64_t *)block)[i] = row;
        ((int64_t *)block)[count + i] = column;
    }
}

/* Puts A's next entries from place `i` of a block of `count` on, up to entry `end`. Gives how many it has put. */
static int32_t put_own_entries(Merge *merge, Export *source, int32_t end, void *block, int32_t count, int32_t i)
{
    const void *items = look(merge, WINDOW_A_ITEMS, source->a_done);
    int32_t window_end = merge->windows[WINDOW_A_ITEMS].end;
    int32_t run = (end < window_end ? end : window_end) - source->a_done;
    int64_t row = source->pattern->row_layout->first + source->row, shift = source->pattern->column_layout->first;

    run = run < count - i ? run : count - i;
    if (source->matrix)
        memcpy(element_at(block, i, source->value_size), items, (size_t)run * source->value_size);
    else
        for (int32_t j = 0; j < run; j++)
            put_position(block, source->index_size, count, i + j, row, shift + ((const int32_t *)items)[j]);
    source->a_done += run;
    return run;
}

/* A row is B's entries to the left of the rank's own columns, then A's, and then the rest of B's. */
static void read_matrix(Export *source, int32_t count, const ExportScratch *scratch, void *block)
{
    const Pattern *pattern = source->pattern;
    Merge merge = {.source = source, .scratch = scratch};
    int32_t b_done = (int32_t)(source->done - source->a_done);

    if (source->matrix && !pattern->b.pattern.entries) {
        download_values(&merge, &pattern->a, source->matrix->values, source->a_done, count, block);
        source->a_done += count;
        return;
    }
    open_windows(&merge);
    for (int32_t i = 0; i < count;) {
        int32_t a_end = *(const int32_t *)look(&merge, WINDOW_A_START, source->row + 1);
        int32_t b_end =
            pattern->b.pattern.entries ? *(const int32_t *)look(&merge, WINDOW_B_START, source->row + 1) : 0;
        int64_t ghost = b_done < b_end ? *(const int64_t *)look(&merge, WINDOW_B_COLUMNS, b_done) : INT64_MAX;

        if (source->a_done < a_end && ghost > pattern->column_layout->first) {
            i += put_own_entries(&merge, source, a_end, block, count, i);
        } else if (b_done < b_end && source->matrix) {
            memcpy(element_at(block, i++, source->value_size), look(&merge, WINDOW_B_VALUES, b_done++),
                   source->value_size);
        } else if (b_done < b_end) {
            put_position(block, source->index_size, count, i++, pattern->row_layout->first + source->row, ghost);
            b_done++;
        }
        source->row += source->a_done == a_end && b_done == b_end;
    }
}

static void read_vector(const Export *source, int32_t count, void *block)
{
    const Vector *vector = source->vector;
    int64_t rows = vector->layout->count;

    for (int64_t i = 0, run; i < count; i += run) {
        int64_t column = (source->done + i) / rows, row = (source->done + i) % rows;

        run = rows - row < count - i ? rows - row : count - i;
        download(source, element_at(block, i, source->value_size), vector->dense.data,
                 column * vector->dense.stride + row, run, source->value_size);
    }
}

static void read_order(const Export *source, int32_t count, PartStretch *block)
{
    const Stretch *stretches = source->part->placement.stretches + source->done;

    for (int32_t i = 0; i < count; i++)
        block[i] = (PartStretch){stretches[i].rank, stretches[i].count};
}

void export_read(Export *source, int32_t count, const ExportScratch *scratch, void *block)
{
    size_t index_size = (size_t)source->index_size;

    switch (source->kind) {
    case EXPORT_PATTERN:
    case EXPORT_MATRIX_VALUES:
        read_matrix(source, count, scratch, block);
        break;
    case EXPORT_VECTOR:
        read_vector(source, count, block);
        break;
    case EXPORT_PART:
        download(source, block, source->part->rows.data, source->done, count, index_size);
        download(source, element_at(block, count, index_size), source->part->columns.data, source->done, count,
                 index_size);
        break;
    case EXPORT_PART_VALUES:
        download(source, block, source->array, source->done, count, source->value_size);
        break;
    case EXPORT_PART_ORDER:
        read_order(source, count, block);
        break;
    case EXPORT_BYTES:
        memcpy(block, (const char *)source->array + source->done, (size_t)count);
        break;
    }
    source->done += count;
}
