/* Turns sets of values into matrices, one at a time, or into columns of entries, many at once. */
#include "dist/assembly/value_sets.h"

#include "dist/assembly/assembly_contents.h"
#include "kernels/arrays.h"
#include "kernels/steps.h"

static Status values_of_set(const ValueSets *sets, int32_t set, PartValues **out, Error *err)
{
    Vector column = vector_columns(sets->values, set, 1);

    return part_values_from_vector(assembly_member(sets->assembly, sets->number)->part, &column, out, err);
}

Status value_sets_create(const Assembly *assembly, const Matrix *current, int32_t number, Vector *values,
                         ValueSets **out, Error *err)
{
    Work work = work_begin(assembly->group, err);
    ValueSets *sets = host_calloc(1, sizeof *sets);
    PartValues *first = NULL;

    if (sets)
        *sets = (ValueSets){1, vector_share(values), .assembly = assembly_draft(&work, assembly), .number = number};
    else
        work_fail(&work, STATUS_NO_MEMORY, "no host memory for the sets of values");
    if (work_agree(&work) && sets && work_adopt(&work, values_of_set(sets, 0, &first, err)))
        work_adopt(&work, assembly_update(sets->assembly, current, number, first, ASSEMBLY_INSERT, &sets->first, err));
    part_values_destroy(first);
    if (work_finish(&work) == STATUS_OK)
        *out = sets;
    else
        value_sets_release(sets);
    return work.status;
}

ValueSets *value_sets_share(ValueSets *sets)
{
    if (sets)
        sets->references++;
    return sets;
}

void value_sets_release(ValueSets *sets)
{
    if (!sets || --sets->references > 0)
        return;
    assembly_destroy(sets->assembly);
    matrix_release(sets->first);
    vector_release(sets->values);
    host_free(sets);
}

Status value_sets_matrix(const ValueSets *sets, int32_t set, Matrix **out, Error *err)
{
    PartValues *values = NULL;
    Status status = values_of_set(sets, set, &values, err);

    if (status == STATUS_OK)
        status = assembly_preview(sets->assembly, sets->first, sets->number, values, false, out, err);
    part_values_destroy(values);
    return status;
}

bool value_sets_on_first_rank(const ValueSets *sets)
{
    const Pattern *pattern = sets->first->pattern;
    const Part *part = assembly_member(sets->assembly, sets->number)->part;

    return layouts_sole_rank(pattern->row_layout, pattern->column_layout) == 0 && sets->values->layout->sole_rank == 0
           && sets->assembly->plan->sent == 0 && placement_misplaced(&part->placement, sets->values->layout) == 0;
}

/* The inputs of all parts, with zeros for the one that the sets are for, whose first input is *own. */
static const void *other_inputs(Work *work, const ValueSets *sets, int32_t *own)
{
    const Assembly *assembly = sets->assembly;
    size_t size = scalar_size(assembly->info.type);
    int32_t total = 0, done = 0;

    for (int32_t i = 0; i < assembly->count; i++)
        total += assembly->members[i].part->placement.mine;

    void *inputs = work_zeros(work, total, size);

    for (const Member *member = assembly->members; member < assembly->members + assembly->count; member++) {
        if (member->number == sets->number)
            *own = done;
        else if (member->values)
            array_append(work, inputs, done, member->values, member->part->placement.mine, size);
        done += member->part->placement.mine;
    }
    return inputs;
}

void value_sets_assemble(Work *work, const ValueSets *sets, int32_t first, int32_t count, Dense to)
{
    const Pattern *pattern = sets->first->pattern;
    const CooPlan *plan = sets->assembly->plan;
    const int32_t *position = pattern_positions(work, pattern);
    int32_t own = 0;
    const void *others = other_inputs(work, sets, &own);

    if (work_ok(work))
        RUN_COLUMNS(work->device, plan->type, assemble_sets, pattern->entries, count, NULL, .to = to,
                    .given = vector_columns(sets->values, first, count).dense, .others = others, .position = position,
                    .start = plan->start, .source = plan->source, .first = own, .count = sets->values->layout->count);
}
