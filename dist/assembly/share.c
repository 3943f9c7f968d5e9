/* Takes matrices, vectors and parts to the ranks' host memories and back. */
#include "dist/assembly/share.h"

#include <inttypes.h>

#include "dist/assembly/assembly_contents.h"
#include "dist/linear/redistribute.h"
#include "kernels/arrays.h"

void share_free(Share *share)
{
    host_free(share->rows);
    host_free(share->columns);
    host_free(share->values);
    *share = (Share){0};
}

static void *download(Work *work, const void *array, int64_t count, size_t size)
{
    void *host = work_ok(work) ? host_alloc((size_t)count, size) : NULL;

    if (host)
        device_download(work->device, host, array, (size_t)count * size);
    else
        work_fail(work, STATUS_NO_MEMORY, "no host memory for a copy of %zu bytes to save", (size_t)count * size);
    return host;
}

/* Ends the Work. `entries` is this rank's block of `layout`; an array of size 0 is left out. */
static Status export_block(Work *work, const Layout *layout, const Entries *entries, size_t value_size, Share *out)
{
    Share share = {.index_size = entries->row.size, .value_size = value_size};

    if (work_ok(work)) {
        share.first = layout->first;
        share.count = layout->count;
        share.total = layout->size;
    }
    if (share.index_size) {
        share.rows = download(work, entries->row.data, share.count, (size_t)share.index_size);
        share.columns = download(work, entries->column.data, share.count, (size_t)share.index_size);
    }
    if (value_size)
        share.values = download(work, entries->values, share.count, value_size);

    Status status = work_finish(work);

    if (status == STATUS_OK)
        *out = share;
    else
        share_free(&share);
    return status;
}

/* Collective. How the ranks have divided the elements. */
static Layout *import_layout(Work *work, const Share *share, size_t value_size)
{
    if (share->count < 0 || share->value_size != value_size)
        work_fail(work, STATUS_INVALID, "the saved data has %" PRId64 " elements of %zu bytes, where %zu are needed",
                  share->count, share->value_size, value_size);
    return layout_from_counts(work, work_narrow(work, share->count, "saved elements"));
}

Status matrix_export(const Matrix *matrix, Share *out, Error *err)
{
    const Pattern *pattern = matrix->pattern;
    Work work = work_begin(pattern->group, err);
    Rows rows = matrix_rows(&work, matrix);
    Entries entries = entries_sorted(&work, &rows, 0, pattern->row_layout->count,
                                     index_size_for(pattern->row_layout->size, pattern->column_layout->size));

    return export_block(&work, layout_from_counts(&work, entries.count), &entries, scalar_size(matrix->type), out);
}

Status matrix_import(Group *group, ScalarType type, int64_t rows, int64_t columns, const FormatOptions *options,
                     const Share *share, Matrix **out, Error *err)
{
    Assembly *assembly = NULL;
    Status status = STATUS_OK;

    if (share->value_size == 0)
        status = fail(err, STATUS_INVALID, "the saved matrix has no values");
    status = comm_agree(group, status, err);
    if (status == STATUS_OK)
        status = assembly_create(group, type, rows, columns, &assembly, err);
    if (status == STATUS_OK)
        status = assembly_import(assembly, 0, share, err);
    if (status == STATUS_OK)
        status = assembly_commit(assembly, options, out, err);
    assembly_destroy(assembly);
    return status;
}

Status vector_export(const Vector *vector, Share *out, Error *err)
{
    const Layout *layout = vector->layout;
    Work work = work_begin(layout->group, err);
    size_t size = scalar_size(vector->type) * (size_t)vector->columns;
    Entries entries = {.values = work_alloc(&work, layout->count, size)};
    int32_t *index = array_sequence(&work, layout->count);

    if (work_ok(&work))
        RUN_COLUMNS(work.device, vector->type, halo_pack, layout->count, vector->columns, NULL,
                    .packed = entries.values, .x = vector->dense, .index = index, .columns = vector->columns);
    return export_block(&work, layout, &entries, size, out);
}

static void fill_vector(Work *work, Vector *vector, const Share *share)
{
    size_t size = scalar_size(vector->type) * (size_t)vector->columns;
    Layout *layout = import_layout(work, share, size);

    if (work_ok(work) && layout->size != vector->layout->size)
        work_fail(work, STATUS_INVALID, "the saved vector has %" PRId64 " rows, not %" PRId64, layout->size,
                  vector->layout->size);

    void *packed =
        redistribute(work, layout, vector->layout, work_upload(work, share->values, share->count, size), size);

    if (!work_agree(work))
        return;
    RUN_COLUMNS(work->device, vector->type, halo_unpack, vector->layout->count, vector->columns, NULL,
                .y = vector->dense, .packed = packed, .columns = vector->columns);
}

Status vector_import(Group *group, ScalarType type, int64_t rows, int32_t columns, const Share *share, Vector **out,
                     Error *err)
{
    Vector *vector = NULL;
    Status status = vector_create(group, rows, columns, type, &vector, err);

    if (status != STATUS_OK)
        return status;

    Work work = work_begin(group, err);

    fill_vector(&work, vector, share);
    status = work_finish(&work);
    if (status == STATUS_OK)
        *out = vector;
    else
        vector_release(vector);
    return status;
}

int32_t assembly_saved_parts(const Assembly *assembly)
{
    return assembly->count;
}

Status assembly_export(const Assembly *assembly, int32_t index, int32_t *number, Share *out, Error *err)
{
    const Member *member = &assembly->members[index];
    const Placement *placement = &member->part->placement;
    Work work = work_begin(assembly->group, err);
    Layout *layout = layout_even(&work, member->part->shape.entries, assembly->group->size, 1);
    Entries entries = part_entries(member->part);
    size_t index_size = (size_t)entries.row.size, value_size = member->values ? scalar_size(assembly->info.type) : 0;

    entries.row.data = placement_to_layout(&work, placement, layout, entries.row.data, index_size);
    entries.column.data = placement_to_layout(&work, placement, layout, entries.column.data, index_size);
    if (value_size)
        entries.values = placement_to_layout(&work, placement, layout, member->values, value_size);
    *number = member->number;
    return export_block(&work, layout, &entries, value_size, out);
}

static void take_part(Work *work, Assembly *draft, int32_t number, const Share *share)
{
    const AssemblyInfo *info = &draft->info;
    size_t size = share->value_size ? scalar_size(info->type) : 0;
    Layout *layout = import_layout(work, share, size);

    if (!work_ok(work))
        return;

    PartShape shape = {info->rows, info->columns, layout->size, false, share->index_size, share->index_size, 0};
    Part *part = part_from_blocks(work, &shape, layout, share->rows, share->columns);
    void *values = NULL;

    if (part && size) {
        void *block = work_upload(work, share->values, share->count, size);

        values = placement_from_layout(work, &part->placement, layout, block, size);
        part_check_finite(work, part, values, info->type);
    }
    assembly_insert(work, draft, number, part, values);
    part_release(part);
}

Status assembly_import(Assembly *assembly, int32_t number, const Share *share, Error *err)
{
    Work work = work_begin(assembly->group, err);
    Assembly *draft = assembly_draft_unplanned(&work, assembly);

    if (draft)
        take_part(&work, draft, number, share);
    return assembly_finish(&work, assembly, draft);
}
