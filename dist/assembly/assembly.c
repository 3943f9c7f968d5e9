/* Keeps the parts of a matrix or a right-hand side. */
#include "dist/assembly/assembly_contents.h"

#include <inttypes.h>

#include "dist/assembly/match.h"
#include "kernels/arrays.h"

Member *assembly_member(const Assembly *assembly, int32_t number)
{
    for (int32_t i = 0; i < assembly->count; i++)
        if (assembly->members[i].number == number)
            return &assembly->members[i];
    return NULL;
}

void member_set_values(Work *work, Member *member, void *values)
{
    if (!work_ok(work) || !member)
        return;
    if (values)
        device_share(work->device, values);
    device_free(work->device, member->values);
    member->values = values;
    member->is_moderate = false;
}

int32_t assembly_input_count(Work *work, const Assembly *assembly)
{
    int64_t count = 0;

    for (int32_t i = 0; i < assembly->count; i++)
        count += assembly->members[i].part->placement.mine;
    return work_narrow(work, count, "input entries");
}

void member_append_inputs(Work *work, const Member *member, const void *values, ScalarType type, void *inputs,
                          int32_t *done)
{
    int32_t count = member->part->placement.mine;

    if (values)
        array_append(work, inputs, *done, values, count, scalar_size(type));
    else if (work_ok(work))
        work_set(work, element_at(inputs, *done, scalar_size(type)), 0, count, scalar_size(type));
    *done += count;
}

void *member_match_values(Work *work, const Member *member, const PartValues *entries, const Matrix *current)
{
    Entries wanted = part_entries(member->part);
    char whose[32];

    snprintf(whose, sizeof whose, "part %d", member->number);
    return match_values(work, entries, &wanted, current->pattern->row_layout, current->type, whose);
}

Assembly *assembly_draft(Work *work, const Assembly *assembly)
{
    if (assembly_is_behind(assembly))
        work_fail(work, STATUS_INTERNAL, "the latest values of the parts have not been summed");

    Assembly *draft = work_ok(work) ? host_alloc(1, sizeof *draft) : NULL;
    Member *members = draft ? host_calloc((size_t)assembly->count + 2, sizeof *members) : NULL;

    if (!members) {
        host_free(draft);
        work_fail(work, STATUS_NO_MEMORY, "no host memory for the assembly");
        return NULL;
    }
    *draft =
        (Assembly){assembly->group, assembly->info, members, assembly->count, coo_plan_share(assembly->plan), NULL};
    for (int32_t i = 0; i < assembly->count; i++) {
        members[i] = (Member){.number = assembly->members[i].number, .part = part_share(assembly->members[i].part)};
        member_set_values(work, &members[i], assembly->members[i].values);
    }
    return draft;
}

void assembly_insert(Work *work, Assembly *draft, int32_t number, Part *part, void *values)
{
    if (work_ok(work) && assembly_member(draft, number))
        work_fail(work, STATUS_INVALID, "there is already a part %d; give it new values, or use another number",
                  number);
    if (!work_ok(work))
        return;

    int32_t place = draft->count++;

    for (; place > 0 && draft->members[place - 1].number > number; place--)
        draft->members[place] = draft->members[place - 1];
    draft->members[place] = (Member){.number = number, .part = part_share(part)};
    member_set_values(work, &draft->members[place], values);
}

void assembly_count_up(Work *work, Assembly *assembly)
{
    AssemblyInfo *info = &assembly->info;
    size_t bytes = assembly->plan ? holdings_size(work->device, &assembly->plan->holdings) : 0;

    info->parts = 0;
    info->entries = 0;
    for (const Member *member = assembly->members; member < assembly->members + assembly->count; member++) {
        bytes += part_size(member->part) + (member->values ? device_size_of(work->device, member->values) : 0);
        if (member->number >= 0) {
            info->parts++;
            info->entries += member->part->shape.entries;
        }
    }
    info->sent_entries = assembly->plan ? assembly->plan->sent : 0;
    info->bytes = work_sum(work, (int64_t)bytes);
}

Status assembly_finish(Work *work, Assembly *assembly, Assembly *draft)
{
    if (draft && work_ok(work))
        assembly_count_up(work, draft);

    Status status = work_finish(work);

    if (draft && status == STATUS_OK) {
        Assembly old = *assembly;

        *assembly = *draft;
        *draft = old;
    }
    assembly_destroy(draft);
    return status;
}

Status assembly_create(Group *group, ScalarType type, int64_t rows, int64_t columns, Assembly **out, Error *err)
{
    Work work = work_begin(group, err);

    if (rows < 0 || columns < 0) {
        work_fail(&work, STATUS_INVALID, "sizes cannot be negative: %" PRId64 " x %" PRId64, rows, columns);
    } else {
        /* Sizes that no layout can hold are refused before any part is sent. */
        layout_default(&work, rows);
        layout_default(&work, columns);
    }

    Assembly *assembly =
        assembly_draft(&work, &(Assembly){.group = group, .info = {.type = type, .rows = rows, .columns = columns}});
    Status status = work_finish(&work);

    if (status != STATUS_OK) {
        assembly_destroy(assembly);
        return status;
    }
    *out = assembly;
    return STATUS_OK;
}

void assembled_release(Assembled *version)
{
    matrix_release(version->matrix);
    vector_release(version->vector);
    *version = (Assembled){0};
}

Assembled assembly_owed(const Assembly *assembly)
{
    return assembly && assembly->backlog ? assembly->backlog->next : (Assembled){0};
}

void assembly_close_backlog(Assembly *assembly)
{
    Backlog *backlog = assembly ? assembly->backlog : NULL;

    if (!backlog)
        return;
    device_free(assembly->group->device, backlog->inputs);
    assembled_release(&backlog->start);
    assembled_release(&backlog->next);
    host_free(backlog);
    assembly->backlog = NULL;
}

void assembly_destroy(Assembly *assembly)
{
    if (!assembly)
        return;
    assembly_close_backlog(assembly);
    for (int32_t i = 0; i < assembly->count; i++) {
        device_free(assembly->group->device, assembly->members[i].values);
        part_release(assembly->members[i].part);
    }
    coo_plan_release(assembly->plan);
    host_free(assembly->members);
    host_free(assembly);
}

AssemblyInfo assembly_info(const Assembly *assembly)
{
    return assembly->info;
}

Status assembly_find(const Assembly *assembly, int32_t number, Part **part, Error *err)
{
    const Member *member = number >= 0 ? assembly_member(assembly, number) : NULL;

    if (!member)
        return fail(err, STATUS_NOT_FOUND, "there is no part %d to give new values to; send its indices first", number);
    *part = member->part;
    return STATUS_OK;
}

void assembly_check_size(Work *work, const AssemblyInfo *info, int64_t rows, int64_t columns, const char *what)
{
    if (rows != info->rows || columns != info->columns)
        work_fail(work, STATUS_INVALID, "%s is %" PRId64 " x %" PRId64 ", but the assembly is %" PRId64 " x %" PRId64,
                  what, rows, columns, info->rows, info->columns);
}

void *assembly_add_part(Work *work, Assembly *draft, int32_t number, const PartValues *values)
{
    Part *part = values->part;

    if (number < 0)
        work_fail(work, STATUS_INVALID, "a part's number cannot be negative: %d", number);
    assembly_check_size(work, &draft->info, part->shape.rows, part->shape.columns, "the part");

    void *held = part_values_checked(work, values, draft->info.type);

    assembly_insert(work, draft, number, part, held);
    return held;
}

Assembly *assembly_draft_unplanned(Work *work, const Assembly *assembly)
{
    if (assembly->plan)
        work_fail(work, STATUS_INVALID, "the assembly is already committed");
    return assembly_draft(work, assembly);
}

Status assembly_add(Assembly *assembly, int32_t number, const PartValues *values, Error *err)
{
    Work work = work_begin(assembly->group, err);
    Assembly *draft = assembly_draft_unplanned(&work, assembly);

    if (draft)
        assembly_add_part(&work, draft, number, values);
    return assembly_finish(&work, assembly, draft);
}
