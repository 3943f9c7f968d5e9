/* Each rank reads its own rows of a matrix or a vector straight into their final arrays. A part comes through the
 * leader, as an upload does. */
#include "dist/assembly/import.h"

#include <inttypes.h>

#include "dist/assembly/assembly_contents.h"

enum {
    CHUNK = 1 << 14, /* elements */
    CHUNK_BYTES = CHUNK * sizeof(Number),
};

/* A chunk of host memory. It is of a fixed size, so it must not be refused to an object that fills the budget. */
static void *chunk_new(Work *work)
{
    void *chunk = work_ok(work) ? host_alloc(CHUNK_BYTES, 1) : NULL;

    if (!chunk)
        work_fail(work, STATUS_NO_MEMORY, "no host memory to read it");
    return chunk;
}

static bool feed_read(Work *work, Feed *feed, int64_t first, int64_t count, void *rows, void *columns, void *values)
{
    if (work_ok(work))
        work->status = feed->read(feed, first, count, rows, columns, values, work->err);
    return work_ok(work);
}

static void check_count(Work *work, const Feed *feed, int64_t count)
{
    if (feed->count != count)
        work_fail(work, STATUS_INVALID, "the saved data has %" PRId64 " elements, where %" PRId64 " are needed",
                  feed->count, count);
}

/* Fills a device array from its start, through a chunk. */
typedef struct {
    Work *work;
    char *array, *chunk;
    size_t size;
    int32_t capacity, sent, held;
} Filler;

static Filler filler_new(Work *work, int32_t capacity, size_t size)
{
    void *array = work_alloc(work, capacity, size);

    return (Filler){.work = work, .array = array, .chunk = chunk_new(work), .size = size, .capacity = capacity};
}

static void filler_flush(Filler *filler)
{
    if (filler->held > filler->capacity - filler->sent)
        work_fail(filler->work, STATUS_INVALID, "the saved entries do not match their pattern");
    if (work_ok(filler->work))
        device_upload(filler->work->device, element_at(filler->array, filler->sent, filler->size), filler->chunk,
                      (size_t)filler->held * filler->size);
    filler->sent += work_ok(filler->work) ? filler->held : 0;
    filler->held = 0;
}

static inline void filler_add(Filler *filler, const void *element, size_t size)
{
    // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): a Work without a chunk has failed, and adds nothing
    memcpy(filler->chunk + (size_t)filler->held * size, element, size);
    if (++filler->held == CHUNK)
        filler_flush(filler);
}

static void *filler_finish(Filler *filler)
{
    filler_flush(filler);
    if (filler->sent != filler->capacity)
        work_fail(filler->work, STATUS_INVALID, "the saved entries do not match their pattern");
    host_free(filler->chunk);
    return filler->array;
}

/* Goes through the entries of this rank's rows, a chunk at a time. */
typedef struct {
    Work *work;
    Feed *indices;
    const Layout *row_layout, *column_layout;
    int64_t begin, end;
    int64_t first; /* of the chunk */
    int32_t count;
    char *chunk;
} Walk;

/* The first entry whose row is not below the start of `rank`. */
static int64_t find_boundary(const Walk *walk, int rank)
{
    int64_t row = walk->row_layout->starts[rank], low = 0, high = walk->indices->count, found = 0;

    if (rank == 0 || row == walk->row_layout->size)
        return rank == 0 ? 0 : high;
    while (low < high && feed_read(walk->work, walk->indices, low + (high - low) / 2, 1, &found, NULL, NULL)) {
        if (host_index(&found, walk->indices->index_size, 0) < row)
            low += (high - low) / 2 + 1;
        else
            high = low + (high - low) / 2;
    }
    return low;
}

static Walk walk_begin(Work *work, Feed *indices, const Layout *row_layout, const Layout *column_layout)
{
    Walk walk = {work, indices, row_layout, column_layout, .chunk = chunk_new(work)};

    if (!work_ok(work))
        return walk;
    walk.first = walk.begin = find_boundary(&walk, work->group->rank);
    walk.end = find_boundary(&walk, work->group->rank + 1);
    if (walk.end < walk.begin)
        work_fail(work, STATUS_INVALID, "the saved entries are out of order");
    work_narrow(work, walk.end - walk.begin, "nonzeros");
    return walk;
}

/* False at the end, from where it starts again. */
static bool walk_on(Walk *walk)
{
    walk->first += walk->count;
    walk->count = (int32_t)(walk->end - walk->first < CHUNK ? walk->end - walk->first : CHUNK);
    if (walk->count > 0
        && feed_read(walk->work, walk->indices, walk->first, walk->count, walk->chunk, walk->chunk + CHUNK_BYTES / 2,
                     NULL))
        return true;
    walk->first = walk->begin;
    walk->count = 0;
    return false;
}

static inline int64_t walk_column(const Walk *walk, int32_t i)
{
    return host_index(walk->chunk + CHUNK_BYTES / 2, walk->indices->index_size, i);
}

static inline bool walk_owns(const Walk *walk, int64_t column)
{
    return column >= walk->column_layout->first && column - walk->column_layout->first < walk->column_layout->count;
}

static int32_t count_ghost_entries(Walk *walk)
{
    int32_t count = 0;

    while (walk->column_layout->count < walk->column_layout->size && walk_on(walk))
        for (int32_t i = 0; i < walk->count; i++)
            count += !walk_owns(walk, walk_column(walk, i));
    return count;
}

/* A rank's rows as A and B, while they are read. */
typedef struct {
    Filler a_start, b_start, a_column, b_global;
    int64_t row, column; /* of the last entry */
} Blocks;

static void begin_rows_up_to(Blocks *blocks, int64_t row)
{
    int32_t a = blocks->a_column.sent + blocks->a_column.held, b = blocks->b_global.sent + blocks->b_global.held;

    for (; blocks->row < row; blocks->row++) {
        blocks->column = -1;
        filler_add(&blocks->a_start, &a, sizeof a);
        if (blocks->b_start.capacity)
            filler_add(&blocks->b_start, &b, sizeof b);
    }
}

static void take_entries(const Walk *walk, Blocks *blocks)
{
    const Layout *rows = walk->row_layout;

    for (int32_t i = 0; i < walk->count; i++) {
        int64_t row = host_index(walk->chunk, walk->indices->index_size, i), column = walk_column(walk, i);

        if (row < rows->first || row >= rows->first + rows->count || row < blocks->row || column < 0
            || column >= walk->column_layout->size || (row == blocks->row && column <= blocks->column)) {
            work_fail(walk->work, STATUS_INVALID,
                      "the saved entry in row %" PRId64 ", column %" PRId64 " is out of range or out of order", row,
                      column);
            return;
        }
        if (row > blocks->row)
            begin_rows_up_to(blocks, row);
        blocks->column = column;
        if (walk_owns(walk, column))
            filler_add(&blocks->a_column, &(int32_t){(int32_t)(column - walk->column_layout->first)}, sizeof(int32_t));
        else
            filler_add(&blocks->b_global, &column, sizeof column);
    }
}

/* Adds B to rows that hold A alone, and frees the arrays of both. */
static void merge_ghosts(Work *work, Rows *rows, Csr b, int64_t *global)
{
    Csr a = rows->csr;
    Indices local = indices_temporary(work, b.entries, sizeof(int32_t));

    rows->ghosts = ghosts_find(work, rows->column_layout, global, b.entries, b.column = local.data);
    work_free(work, global);
    RUN(work, rebase_indices, b.entries, .to = local, .from = local, .shift = -a.columns);
    rows->csr.columns += b.columns = rows->ghosts.count;
    rows->csr.entries += b.entries;
    rows->csr.start = work_alloc(work, (int64_t)a.rows + 1, sizeof(int32_t));
    rows->csr.column = work_alloc(work, rows->csr.entries, sizeof(int32_t));
    RUN(work, merge_columns, a.rows + 1, .merged = rows->csr, .a = a, .b = b);
    work_free(work, a.start);
    work_free(work, a.column);
    work_free(work, b.start);
    work_free(work, b.column);
}

static void read_rows(Work *work, Feed *indices, Rows *rows)
{
    Walk walk = walk_begin(work, indices, rows->row_layout, rows->column_layout);
    int32_t count = rows->row_layout->count, b_entries = count_ghost_entries(&walk);
    int32_t a_entries = work_ok(work) ? (int32_t)(walk.end - walk.begin) - b_entries : 0;
    Blocks blocks = {.row = rows->row_layout->first - 1};

    blocks.a_start = filler_new(work, count + 1, sizeof(int32_t));
    blocks.b_start = filler_new(work, b_entries ? count + 1 : 0, sizeof(int32_t));
    blocks.a_column = filler_new(work, a_entries, sizeof(int32_t));
    blocks.b_global = filler_new(work, b_entries, sizeof(int64_t));
    while (walk_on(&walk))
        take_entries(&walk, &blocks);
    if (work_ok(work))
        begin_rows_up_to(&blocks, rows->row_layout->first + count);
    host_free(walk.chunk);

    Csr b = {.rows = count, .entries = b_entries, .start = filler_finish(&blocks.b_start)};
    int64_t *global = filler_finish(&blocks.b_global);

    rows->csr = (Csr){.rows = count, .columns = rows->column_layout->count, .entries = a_entries};
    rows->csr.start = filler_finish(&blocks.a_start);
    rows->csr.column = filler_finish(&blocks.a_column);
    if (b_entries)
        merge_ghosts(work, rows, b, global);
}

Status import_pattern(Group *group, ScalarType type, int64_t rows, int64_t columns, const FormatOptions *options,
                      Feed *indices, Pattern **out, Error *err)
{
    Work work = work_begin(group, err);
    Rows merged = {layout_default(&work, rows), layout_default(&work, columns), .type = type};

    if (work_ok(&work))
        read_rows(&work, indices, &merged);

    Pattern *pattern = pattern_create(&work, &merged, options);
    if (work_finish(&work) == STATUS_OK)
        *out = pattern;
    else
        pattern_release(pattern);
    return work.status;
}

/* The values of A and of B, each in the order of its pattern. */
static void read_values(Walk *walk, Feed *values, Filler *a, Filler *b)
{
    char *chunk = b->capacity ? chunk_new(walk->work) : NULL;

    while (chunk && walk_on(walk) && feed_read(walk->work, values, walk->first, walk->count, NULL, NULL, chunk))
        for (int32_t i = 0; i < walk->count; i++)
            filler_add(walk_owns(walk, walk_column(walk, i)) ? a : b, chunk + (size_t)i * a->size, a->size);
    for (int64_t first = walk->begin; !b->capacity && work_ok(walk->work) && first < walk->end; first += CHUNK) {
        a->held = (int32_t)(walk->end - first < CHUNK ? walk->end - first : CHUNK);
        feed_read(walk->work, values, first, a->held, NULL, NULL, a->chunk);
        filler_flush(a);
    }
    host_free(chunk);
}

Status import_matrix(Pattern *pattern, ScalarType type, Feed *indices, Feed *values, Matrix **out, Error *err)
{
    Work work = work_begin(pattern->group, err);
    size_t size = scalar_size(type);

    check_count(&work, indices, pattern->entries);
    check_count(&work, values, pattern->entries);

    Walk walk = walk_begin(&work, indices, pattern->row_layout, pattern->column_layout);
    Filler a = filler_new(&work, pattern->a.pattern.entries, size);
    Filler b = filler_new(&work, pattern->b.pattern.entries, size);

    read_values(&walk, values, &a, &b);
    host_free(walk.chunk);

    void *a_values = filler_finish(&a), *b_values = filler_finish(&b);
    Matrix *matrix = matrix_allocate(&work, pattern, type);

    if (matrix) {
        work_set(&work, matrix->values, 0, pattern->stored, size);
        storage_store(&work, &pattern->a, type, matrix->values, a_values, type);
        storage_store(&work, &pattern->b, type, matrix_b_values(matrix), b_values, type);
        matrix_refuse_overflow(&work, matrix, "a saved value");
    }
    return matrix_finish(&work, matrix, out);
}

static void read_columns(Work *work, const Vector *vector, Feed *values, void *chunk)
{
    const Layout *layout = vector->layout;
    size_t size = scalar_size(vector->type);

    for (int32_t column = 0; column < vector->columns; column++) {
        for (int64_t row = 0; work_ok(work) && row < layout->count; row += CHUNK) {
            int64_t count = layout->count - row < CHUNK ? layout->count - row : CHUNK;

            if (feed_read(work, values, column * layout->size + layout->first + row, count, NULL, NULL, chunk))
                device_upload(work->device, element_at(vector->dense.data, column * vector->dense.stride + row, size),
                              chunk, (size_t)count * size);
        }
    }
}

static void read_whole_rows(Work *work, const Vector *vector, Feed *values, void *chunk)
{
    const Layout *layout = vector->layout;
    size_t size = scalar_size(vector->type);
    int64_t most = CHUNK / vector->columns;
    void *packed = work_alloc(work, CHUNK, size);

    for (int64_t row = 0; row < layout->count; row += most) {
        int64_t count = layout->count - row < most ? layout->count - row : most;

        if (!feed_read(work, values, layout->first + row, count, NULL, NULL, chunk))
            return;
        device_upload(work->device, packed, chunk, (size_t)(count * vector->columns) * size);
        RUN_COLUMNS(work->device, vector->type, halo_unpack, count, vector->columns, NULL,
                    .y = {element_at(vector->dense.data, row, size), vector->dense.stride}, .packed = packed,
                    .columns = vector->columns);
    }
}

Status import_vector(Group *group, ScalarType type, int64_t rows, int32_t columns, Feed *values, bool by_rows,
                     Vector **out, Error *err)
{
    Work work = work_begin(group, err);
    Vector *vector = NULL;

    check_count(&work, values, by_rows ? rows : rows * columns);
    if (work_agree(&work) && work_adopt(&work, vector_create(group, rows, columns, type, &vector, err))) {
        void *chunk = chunk_new(&work);

        (by_rows && columns > 1 ? read_whole_rows : read_columns)(&work, vector, values, chunk);
        host_free(chunk);
    }
    if (work_finish(&work) == STATUS_OK)
        *out = vector;
    else
        vector_release(vector);
    return work.status;
}

Status import_part(Group *group, int64_t rows, int64_t columns, Feed *indices, Part **out, Error *err)
{
    PartShape shape = {rows, columns, indices->count, false, indices->index_size, indices->index_size, 0};
    Work work = work_begin(group, err);
    char *chunk = chunk_new(&work);

    if (work_agree(&work))
        work_adopt(&work, part_create(group, &shape, out, err));
    for (int64_t first = 0; work_ok(&work) && first < indices->count; first += CHUNK) {
        int64_t count = indices->count - first < CHUNK ? indices->count - first : CHUNK;

        if (group->rank == 0)
            feed_read(&work, indices, first, count, chunk, chunk + CHUNK_BYTES / 2, NULL);
        if (work_agree(&work) && work_adopt(&work, part_write_rows(*out, count, chunk, err)))
            work_adopt(&work, part_write_columns(*out, count, chunk + CHUNK_BYTES / 2, err));
    }
    if (work_ok(&work))
        work_adopt(&work, part_finish(*out, err));
    host_free(chunk);
    return work_finish(&work);
}

Status import_part_values(Part *part, ScalarType type, Feed *values, PartValues **out, Error *err)
{
    Work work = work_begin(part->group, err);
    void *chunk = chunk_new(&work);

    check_count(&work, values, part->shape.entries);
    if (work_agree(&work))
        work_adopt(&work, part_values_create(part, type, out, err));
    for (int64_t first = 0; work_ok(&work) && first < values->count; first += CHUNK) {
        int64_t count = values->count - first < CHUNK ? values->count - first : CHUNK;

        if (part->group->rank == 0)
            feed_read(&work, values, first, count, NULL, NULL, chunk);
        if (work_agree(&work))
            work_adopt(&work, part_values_write(*out, count, chunk, err));
    }
    host_free(chunk);
    return work_finish(&work);
}

Status assembly_adopt(Assembly *assembly, int32_t number, Part *part, const PartValues *values, Error *err)
{
    Work work = work_begin(assembly->group, err);
    Assembly *draft = assembly_draft_unplanned(&work, assembly);
    void *held = values ? part_values_as(&work, values, assembly->info.type, true) : NULL;

    assembly_check_size(&work, &assembly->info, part->shape.rows, part->shape.columns, "the part");
    if (values)
        part_check_finite(&work, part, held, assembly->info.type);
    if (draft)
        assembly_insert(&work, draft, number, part, held);
    return assembly_finish(&work, assembly, draft);
}
