/* Records new values of parts, and sums them later. */
#include "dist/assembly/backlog.h"

#include "dist/assembly/assembly_contents.h"
#include "kernels/search.h"

static Assembled assembled_share(Assembled version)
{
    return (Assembled){version.matrix ? matrix_share(version.matrix) : NULL,
                       version.vector ? vector_share(version.vector) : NULL};
}

static bool exists(Assembled version)
{
    return version.matrix || version.vector;
}

bool assembly_has_every_part_anew(const Assembly *assembly)
{
    return assembly->backlog && assembly->backlog->updated == assembly->info.parts;
}

static MemberInputs *inputs_of(const Assembly *assembly, const Member *member)
{
    return &assembly->backlog->members[member - assembly->members];
}

/* Local. Whether the plan fits the result, and the values the part. An ordinary update says what is wrong otherwise. */
static bool can_wait(const Assembly *assembly, Assembled current, const Member *member, const PartValues *values,
                     bool by_position)
{
    const PartShape *shape = &values->part->shape;

    if (!member || !assembly->plan || assembly->info.parts < 2)
        return false;
    if (assembly->backlog && exists(assembly->backlog->start) && inputs_of(assembly, member)->is_updated)
        return false; /* staging would overwrite the only copy of what is to be added */
    return assembly->plan->pattern_version == (current.matrix ? current.matrix->pattern->version : 0)
           && assembly->info.type == (current.matrix ? current.matrix->type : current.vector->type)
           && (by_position ? shape->rows == assembly->info.rows && shape->columns == assembly->info.columns
                           : member->part == values->part);
}

/* Local. After a failure there is none. */
static void open_backlog(Work *work, Assembly *assembly, Assembled start)
{
    void *inputs = work_alloc(work, assembly_input_count(work, assembly), scalar_size(assembly->info.type));
    Backlog *backlog =
        work_ok(work) ? host_calloc(1, sizeof *backlog + (size_t)assembly->count * sizeof(MemberInputs)) : NULL;

    if (!backlog) {
        work_fail(work, STATUS_NO_MEMORY, "no host memory to record the update");
        return;
    }
    device_share(work->device, inputs);
    backlog->inputs = inputs;
    backlog->start = assembled_share(start);
    for (int32_t i = 1; i < assembly->count; i++)
        backlog->members[i].first = backlog->members[i - 1].first + assembly->members[i - 1].part->placement.mine;
    assembly->backlog = backlog;
}

/* Collective. */
static Assembled room_for_sum(Work *work, const AssemblyInfo *info, Assembled current)
{
    Assembled room = {0};

    if (current.matrix)
        room.matrix = matrix_allocate(work, current.matrix->pattern, info->type);
    else if (work_agree(work))
        work_adopt(work,
                   vector_create(work->group, info->rows, (int32_t)info->columns, info->type, &room.vector, work->err));
    return room;
}

/* Local. Copies `given` to the member's inputs, and returns it plus `old`. It lowers `cell` if a value is too large:
 * the limit is 2^-41 of the last digit of the type's largest number, so no sum of values below it can overflow. */
static void *stage(Work *work, const Assembly *assembly, const Member *member, void *given, const void *old,
                   int32_t *cell)
{
    ScalarType type = assembly->info.type;
    Entries entries = part_entries(member->part);
    void *sum = old ? work_alloc(work, entries.count, scalar_size(type)) : given;
    MemberInputs *own = inputs_of(assembly, member);

    own->is_staged = false;
    RUN_TYPED(work, type, stage_values, given ? entries.count : 0,
              .staged = element_at(assembly->backlog->inputs, own->first, scalar_size(type)), .sum = sum,
              .given = given, .old = old, .row = entries.row, .limit = scalar_is_single(type) ? 0x1p62 : 0x1p929,
              .first_large = cell);
    return sum;
}

/* Local, and it cannot fail. `values` are the member's new ones, and what was given has been staged. */
static void record(Work *work, Assembly *assembly, Member *member, void *values, AssemblyMode mode)
{
    Backlog *backlog = assembly->backlog;
    MemberInputs *own = inputs_of(assembly, member);
    bool ends_adding = mode == ASSEMBLY_INSERT && exists(backlog->start);

    member_set_values(work, member, values);
    if (mode == ASSEMBLY_INSERT) {
        member_set_values(work, assembly_member(assembly, stand_in_number(member->number)), NULL);
        assembled_release(&backlog->start);
    }
    for (int32_t i = 0; i < assembly->count; i++) {
        assembly->members[i].is_moderate = true;
        backlog->members[i].is_staged &= !ends_adding;
    }
    backlog->updated += !own->is_updated;
    own->is_updated = true;
    own->is_staged = mode == ASSEMBLY_INSERT || exists(backlog->start);
}

/* Collective. Records the update, unless some member's values are too large for that. */
static bool try_to_record(Work *work, Assembly *assembly, Member *member, void *given, AssemblyMode mode)
{
    int32_t *cell = search_begin(work);

    if (!work_ok(work))
        return false;
    for (Member *other = assembly->members; other < assembly->members + assembly->count; other++)
        if (other != member && !other->is_moderate)
            stage(work, assembly, other, other->values, NULL, cell);

    void *values = stage(work, assembly, member, given, mode == ASSEMBLY_ADD ? member->values : NULL, cell);
    if (work_any(work, search_result(work, cell) >= 0) || !work_ok(work))
        return false;
    record(work, assembly, member, values, mode);
    return true;
}

Status assembly_defer(Assembly *assembly, Assembled current, int32_t number, const PartValues *values,
                      AssemblyMode mode, bool by_position, bool *deferred, Error *err)
{
    Member *member = assembly && number >= 0 ? assembly_member(assembly, number) : NULL;

    *deferred = false;
    if (!can_wait(assembly, current, member, values, by_position))
        return STATUS_OK;

    Work work = work_begin(assembly->group, err);
    void *given = by_position ? member_match_values(&work, member, values, current.matrix)
                              : part_values_as(&work, values, assembly->info.type, true);
    Assembled room = assembly_is_behind(assembly) ? (Assembled){0} : room_for_sum(&work, &assembly->info, current);

    if (!assembly->backlog)
        open_backlog(&work, assembly, current);
    *deferred = assembly->backlog && try_to_record(&work, assembly, member, given, mode);
    if (*deferred && exists(room))
        assembly->backlog->next = room;
    else
        assembled_release(&room);
    if (*deferred && current.matrix)
        assembly->backlog->next.matrix->version = ++work.group->versions;
    if (assembly->backlog && !assembly->backlog->updated)
        assembly_close_backlog(assembly);
    return *deferred ? work_end(&work) : work_finish(&work);
}

/* Collective. */
static void sum_backlog(Work *work, Assembly *assembly, const Backlog *backlog)
{
    const Assembled start = backlog->start, next = backlog->next;
    void *to = next.matrix ? next.matrix->values : next.vector->dense.data;

    for (const Member *member = assembly->members; member < assembly->members + assembly->count; member++) {
        MemberInputs own = *inputs_of(assembly, member);

        if (!own.is_staged)
            member_append_inputs(work, member, exists(start) ? NULL : member->values, assembly->info.type,
                                 backlog->inputs, &own.first);
    }
    if (start.vector)
        vector_copy(next.vector, start.vector);
    coo_plan_apply(work, assembly->plan, backlog->inputs,
                   start.matrix   ? start.matrix->values
                   : start.vector ? to
                                  : NULL,
                   to);
}

Status assembly_catch_up(Assembly *assembly, Assembled *out, Error *err)
{
    Work work = work_begin(assembly->group, err);

    sum_backlog(&work, assembly, assembly->backlog);
    assembly_count_up(&work, assembly);
    if (work_finish(&work) != STATUS_OK)
        return work.status;
    *out = assembly->backlog->next;
    assembly->backlog->next = (Assembled){0};
    return STATUS_OK;
}
