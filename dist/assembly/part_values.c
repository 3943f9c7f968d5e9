/* One set of values for a part's entries. */
#include "dist/assembly/part_contents.h"

#include <inttypes.h>

#include "kernels/arrays.h"
#include "kernels/search.h"

static void check_finished(Work *work, const Part *part)
{
    if (!part->finished)
        work_fail(work, STATUS_INVALID, "values came before the part had all its indices");
}

static PartValues *values_new(Work *work, Part *part, ScalarType type)
{
    PartValues *values = host_alloc(1, sizeof *values);

    if (!values) {
        work_fail(work, STATUS_NO_MEMORY, "no host memory for a part's values");
        return NULL;
    }
    *values = (PartValues){.part = part_share(part), .type = type, .stream.size = (int32_t)scalar_size(type)};
    return values;
}

static Status values_finish(Work *work, PartValues *values, PartValues **out)
{
    Status status = work_finish(work);

    if (status != STATUS_OK) {
        part_values_destroy(values);
        return status;
    }
    *out = values;
    return STATUS_OK;
}

Status part_values_create(Part *part, ScalarType type, PartValues **out, Error *err)
{
    Work work = work_begin(part->group, err);

    return values_finish(&work, values_new(&work, part, type), out);
}

Status part_values_write(PartValues *values, int64_t count, const void *data, Error *err)
{
    Work work = work_begin(values->part->group, err);

    check_finished(&work, values->part);
    stream_write(&work, &values->stream, values->part, count, data, "values");
    return work_finish(&work);
}

Status part_values_from_array(Part *part, ScalarType type, const void *data, PartValues **out, Error *err)
{
    Work work = work_begin(part->group, err);
    PartValues *values = values_new(&work, part, type);

    check_finished(&work, part);
    if (values)
        stream_write(&work, &values->stream, part, part->shape.entries, data, "values");
    return values_finish(&work, values, out);
}

Status part_values_from_vector(Part *part, const Vector *vector, PartValues **out, Error *err)
{
    Work work = work_begin(part->group, err);
    PartValues *values = values_new(&work, part, vector->type);
    void *data = vector->dense.data;

    check_finished(&work, part);
    if (vector->columns != 1 || vector->layout->size != part->shape.entries)
        work_fail(&work, STATUS_INVALID,
                  "the part needs one column of %" PRId64 " values, but the vector is %" PRId64 " x %d",
                  part->shape.entries, vector->layout->size, vector->columns);
    if (values && work_ok(&work)) {
        values->borrowed = placement_misplaced(&part->placement, vector->layout) == 0;
        if (values->borrowed)
            values->stream.data = data;
        else
            stream_adopt(
                &work, &values->stream,
                placement_from_layout(&work, &part->placement, vector->layout, data, scalar_size(vector->type)), 0);
        values->stream.capacity = part->placement.mine;
        values->stream.written = part->shape.entries;
    }
    return values_finish(&work, values, out);
}

Status part_values_move(PartValues *values, Part *part, Error *err)
{
    Work work = work_begin(part->group, err);
    size_t size = (size_t)values->stream.size;
    Layout *layout = layout_default(&work, part->shape.entries);

    if (!work_agree(&work))
        return work_end(&work);

    void *block = placement_to_layout(&work, &values->part->placement, layout, values->stream.data, size);
    void *placed = placement_from_layout(&work, &part->placement, layout, block, size);
    if (work_agree(&work)) {
        values->stream.data = values->borrowed ? NULL : values->stream.data;
        values->borrowed = false;
        stream_adopt(&work, &values->stream, placed, part->placement.mine);
        part_release(values->part);
        values->part = part_share(part);
    }
    return work_end(&work);
}

void part_values_destroy(PartValues *values)
{
    if (!values)
        return;
    if (!values->borrowed)
        device_free(values->part->group->device, values->stream.data);
    part_release(values->part);
    host_free(values);
}

void *part_values_as(Work *work, const PartValues *values, ScalarType type, bool lasting)
{
    const Part *part = values->part;

    check_finished(work, part);
    if (scalar_is_complex(values->type) && !scalar_is_complex(type))
        work_fail(work, STATUS_INVALID, "complex values (%s) cannot go into type %s", scalar_name(values->type),
                  scalar_name(type));
    if (!stream_check_complete(work, &values->stream, part->shape.entries, "values"))
        return NULL;
    if (!values->stream.data)
        return work_alloc(work, 0, scalar_size(type));
    if (values->type != type || (lasting && values->borrowed))
        return array_convert(work, values->stream.data, values->type, type, part->placement.mine);
    return values->stream.data;
}

/* Collective. This rank looks at its first `count` values. */
static void check_finite(Work *work, const Part *part, const void *values, ScalarType type, int32_t count)
{
    Entries entries = part_entries(part);
    int32_t *cell = search_begin(work);
    int64_t entry;

    RUN_TYPED(work, type, find_bad_value, count, .first = cell, .values = values, .row = entries.row);

    int32_t bad = search_result(work, cell);

    if (part_holds_first(work, part, bad, &entry))
        work_fail(work, STATUS_INVALID, "the value of entry %" PRId64 " (row %" PRId64 ", column %" PRId64 ") is %s",
                  entry, indices_read(work, entries.row, bad) + part->shape.base,
                  indices_read(work, entries.column, bad) + part->shape.base,
                  scalar_is_single(type) ? "NaN, Inf or too large for single precision" : "NaN or Inf");
}

void part_check_finite(Work *work, const Part *part, const void *values, ScalarType type)
{
    check_finite(work, part, values, type, part->placement.mine);
}

void *part_values_checked(Work *work, const PartValues *values, ScalarType type)
{
    void *held = part_values_as(work, values, type, true);
    bool is_known = values->stream.is_screened && values->type == type;

    check_finite(work, values->part, held, type, is_known ? 0 : values->part->placement.mine);
    return held;
}
