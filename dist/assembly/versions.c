/* Turns the values of an assembly's parts into new versions of its matrix or vector. */
#include <inttypes.h>

#include "dist/assembly/assembly_contents.h"
#include "dist/assembly/match.h"
#include "dist/linear/entries.h"
#include "kernels/arrays.h"

static void check_result(Work *work, const AssemblyInfo *info, ScalarType type, int64_t rows, int64_t columns)
{
    assembly_check_size(work, info, rows, columns, "the result");
    if (type != info->type)
        work_fail(work, STATUS_INVALID, "the result is %s, but was assembled as %s; assemble it again",
                  scalar_name(type), scalar_name(info->type));
}

/* This rank's entries of all parts, one part after another. */
static Entries input_entries(Work *work, const Assembly *assembly)
{
    if (assembly->count == 1)
        return part_entries(assembly->members[0].part);

    int32_t count = assembly_input_count(work, assembly), done = 0;
    int32_t size = index_size_for(assembly->info.rows, assembly->info.columns);
    Entries all = {count, indices_temporary(work, count, size), indices_temporary(work, count, size), NULL};

    for (int32_t i = 0; work_ok(work) && i < assembly->count; i++) {
        Entries part = part_entries(assembly->members[i].part);

        array_append(work, all.row.data, done, part.row.data, part.count, (size_t)size);
        array_append(work, all.column.data, done, part.column.data, part.count, (size_t)size);
        done += part.count;
    }
    return all;
}

/* What a new version is made from: the values of all parts; or with `only`, `values` for that part and zeros for the
 * rest. Both are in the assembly's type. */
typedef struct {
    const Member *only;
    const void *values;
    const Part *changed; /* the part that `values` belongs to, if they have not been checked */
} Change;

static const void *input_values(Work *work, const Assembly *assembly, const Change *change)
{
    size_t size = scalar_size(assembly->info.type);

    if (assembly->count == 1 && change->values)
        return change->values;
    if (assembly->count == 1 && assembly->members[0].values)
        return assembly->members[0].values;

    void *all = work_alloc(work, assembly_input_count(work, assembly), size);
    int32_t done = 0;

    for (const Member *member = assembly->members; work_ok(work) && member < assembly->members + assembly->count;
         member++) {
        const void *values = !change->only ? member->values : member == change->only ? change->values : NULL;

        member_append_inputs(work, member, values, assembly->info.type, all, &done);
    }
    return all;
}

/* Collective. Fills `to`. False if it is not finite although the inputs are, which leaves the caller to say where. */
static bool sum_parts(Work *work, Assembly *draft, const Change *change, const void *current, void *to)
{
    bool finite =
        coo_plan_apply(work, draft->plan, input_values(work, draft, change), change->only ? current : NULL, to);

    if (!finite && change->changed)
        part_check_finite(work, change->changed, change->values, draft->info.type);
    if (draft->count == 1)
        member_set_values(work, &draft->members[0], NULL);
    return finite || !work_agree(work);
}

static Matrix *sum_to_matrix(Work *work, Assembly *draft, const Change *change, Pattern *pattern, const void *current)
{
    Matrix *matrix = matrix_allocate(work, pattern, draft->info.type);

    if (matrix && !sum_parts(work, draft, change, current, matrix->values))
        matrix_refuse_overflow(work, matrix, "the sum of the values");
    return matrix;
}

static void replace_plan(Assembly *draft, CooPlan *plan)
{
    coo_plan_release(draft->plan);
    draft->plan = plan;
}

/* Collective. The next version of `current`. */
static Matrix *next_matrix(Work *work, Assembly *draft, const Change *change, const Matrix *current)
{
    const Pattern *pattern = current->pattern;
    Matrix *fitted = NULL;

    check_result(work, &draft->info, current->type, pattern->row_layout->size, pattern->column_layout->size);
    if (!work_ok(work))
        return NULL;
    if (draft->plan && draft->plan->pattern_version == pattern->version)
        return sum_to_matrix(work, draft, change, current->pattern, current->values);

    Entries inputs = input_entries(work, draft);

    replace_plan(draft, coo_plan_for_matrix(work, &inputs, current, &fitted));

    Matrix *matrix = fitted ? sum_to_matrix(work, draft, change, fitted->pattern, fitted->values) : NULL;

    matrix_release(fitted);
    return matrix;
}

/* Collective. `current` is NULL for the first version. */
static Vector *next_vector(Work *work, Assembly *draft, const Change *change, const Vector *current)
{
    const AssemblyInfo *info = &draft->info;
    Vector *vector = NULL;

    if (info->columns < 1 || info->columns > MAX_COLUMNS)
        work_fail(work, info->columns < 1 ? STATUS_INVALID : STATUS_LIMIT,
                  "a vector has 1 to %d columns, but the assembly has %" PRId64, MAX_COLUMNS, info->columns);
    if (!work_agree(work)
        || !work_adopt(work,
                       vector_create(work->group, info->rows, (int32_t)info->columns, info->type, &vector, work->err)))
        return NULL;
    if (!draft->plan || draft->plan->pattern_version != 0) {
        Entries inputs = input_entries(work, draft);

        replace_plan(draft, coo_plan_for_vector(work, &inputs, vector));
    }
    if (current && change->only)
        vector_copy(vector, current);
    if (!sum_parts(work, draft, change, vector->dense.data, vector->dense.data))
        work_adopt(work, vector_check_finite(vector, "the sum of the values", work->err));
    return vector;
}

static Status finish_matrix(Work *work, Assembly *assembly, Assembly *draft, Matrix *matrix, Matrix **out)
{
    Status status = assembly_finish(work, assembly, draft);

    if (status != STATUS_OK) {
        matrix_release(matrix);
        return status;
    }
    *out = matrix;
    return STATUS_OK;
}

static Status finish_vector(Work *work, Assembly *assembly, Assembly *draft, Vector *vector, Vector **out)
{
    Status status = assembly_finish(work, assembly, draft);

    if (status != STATUS_OK) {
        vector_release(vector);
        return status;
    }
    *out = vector;
    return STATUS_OK;
}

Status assembly_commit(Assembly *assembly, const FormatOptions *options, Matrix **out, Error *err)
{
    Work work = work_begin(assembly->group, err);
    Assembly *draft = assembly_draft_unplanned(&work, assembly);
    Layout *rows = layout_default(&work, assembly->info.rows), *columns = layout_default(&work, assembly->info.columns);
    Matrix *matrix = NULL;

    if (draft && work_ok(&work)) {
        Entries inputs = input_entries(&work, draft);
        Pattern *pattern;

        draft->plan = coo_plan_for_new_matrix(&work, &inputs, rows, columns, draft->info.type, options, &pattern);
        matrix = sum_to_matrix(&work, draft, &(Change){0}, pattern, NULL);
        pattern_release(pattern);
    }
    return finish_matrix(&work, assembly, draft, matrix, out);
}

Status assembly_commit_vector(Assembly *assembly, Vector **out, Error *err)
{
    Work work = work_begin(assembly->group, err);
    Assembly *draft = assembly_draft_unplanned(&work, assembly);
    Vector *vector = draft ? next_vector(&work, draft, &(Change){0}, NULL) : NULL;

    return finish_vector(&work, assembly, draft, vector, out);
}

static void *added_values(Work *work, const Member *member, void *values, ScalarType type)
{
    int32_t count = member->part->placement.mine;
    void *sum = work_clone(work, member->values, count, scalar_size(type));

    if (work_ok(work))
        RUN_COLUMNS(work->device, type, axpby, count, 1, NULL, .y = {sum, count}, .x = {values, count}, .alpha = {1, 0},
                    .beta = {1, 0}, .x_type = type);
    return sum;
}

/* Records a part's new values in the draft. */
static Change change_values(Work *work, Assembly *draft, int32_t number, const PartValues *values, AssemblyMode mode)
{
    Member *member = number >= 0 ? assembly_member(draft, number) : NULL;

    if (!member || member->part != values->part) {
        work_fail(work, STATUS_INVALID, "the values were not made for part %d as it is now; send them again", number);
        return (Change){0};
    }

    ScalarType type = draft->info.type;
    void *given = part_values_as(work, values, type, draft->count > 1);

    if (draft->count > 1)
        member_set_values(work, member,
                          mode == ASSEMBLY_ADD && member->values ? added_values(work, member, given, type) : given);
    if (mode == ASSEMBLY_INSERT)
        member_set_values(work, assembly_member(draft, stand_in_number(number)), NULL);
    return (Change){mode == ASSEMBLY_ADD ? member : NULL, given, member->part};
}

/* Collective. The next version of `current`, whose parts are then the draft's. */
static Matrix *updated_matrix(Work *work, Assembly *draft, const Matrix *current, int32_t number,
                              const PartValues *values, AssemblyMode mode)
{
    if (!draft)
        return NULL;

    Change change = change_values(work, draft, number, values, mode);

    return next_matrix(work, draft, &change, current);
}

/* Collective. The same for entries that must first be put in the order of the part. */
static Matrix *updated_by_position(Work *work, Assembly *draft, const Matrix *current, int32_t number,
                                   const PartValues *entries, AssemblyMode mode)
{
    PartValues ordered = {.type = current->type, .stream.size = (int32_t)scalar_size(current->type)};

    if (!draft || !work_ok(work))
        return NULL;
    ordered.part = assembly_member(draft, number)->part;
    ordered.stream.data = member_match_values(work, assembly_member(draft, number), entries, current);
    ordered.stream.written = ordered.part->shape.entries;
    return work_agree(work) ? updated_matrix(work, draft, current, number, &ordered, mode) : NULL;
}

static bool has_several_parts(const Assembly *assembly)
{
    return assembly && assembly->count > 1;
}

/* Local. */
static Status check_entries(const Assembly *assembly, const Matrix *current, int32_t number, const PartValues *entries,
                            Error *err)
{
    const PartShape *shape = &entries->part->shape;
    int64_t rows = current->pattern->row_layout->size, columns = current->pattern->column_layout->size;
    Part *part;

    if (shape->rows != rows || shape->columns != columns)
        return fail(err, STATUS_INVALID,
                    "the new values are %" PRId64 " x %" PRId64 ", but the matrix is %" PRId64 " x %" PRId64,
                    shape->rows, shape->columns, rows, columns);
    if (assembly)
        return assembly_find(assembly, number, &part, err);
    return number == 0 ? STATUS_OK : fail(err, STATUS_NOT_FOUND, "there is no part %d to give new values to", number);
}

/* A lone part keeps no values of its own, so the entries go straight to the matrix's pattern. */
static Status match_whole_matrix(const Matrix *current, const PartValues *entries, AssemblyMode mode, Matrix **out,
                                 Error *err)
{
    Pattern *pattern = current->pattern;
    Work work = work_begin(pattern->group, err);
    Rows rows = mode == ASSEMBLY_ADD ? matrix_rows(&work, current) : pattern_rows(&work, pattern);
    Entries wanted =
        entries_merged(&work, &rows, index_size_for(pattern->row_layout->size, pattern->column_layout->size));
    void *values = match_values(&work, entries, &wanted, pattern->row_layout, current->type, "the matrix");
    Matrix *matrix = matrix_with_values(&work, pattern, current->type, values, current->type);

    if (matrix)
        matrix_refuse_overflow(&work, matrix, "the sum of the values");
    return matrix_finish(&work, matrix, out);
}

Status assembly_update(Assembly *assembly, const Matrix *current, int32_t number, const PartValues *values,
                       AssemblyMode mode, Matrix **out, Error *err)
{
    Work work = work_begin(assembly->group, err);
    Assembly *draft = assembly_draft(&work, assembly);

    return finish_matrix(&work, assembly, draft, updated_matrix(&work, draft, current, number, values, mode), out);
}

Status assembly_update_by_position(Assembly *assembly, const Matrix *current, int32_t number, const PartValues *entries,
                                   AssemblyMode mode, Matrix **out, Error *err)
{
    if (check_entries(assembly, current, number, entries, err) != STATUS_OK)
        return err->status;
    if (!has_several_parts(assembly))
        return match_whole_matrix(current, entries, mode, out, err);

    Work work = work_begin(assembly->group, err);
    Assembly *draft = assembly_draft(&work, assembly);
    Matrix *matrix = updated_by_position(&work, draft, current, number, entries, mode);

    return finish_matrix(&work, assembly, draft, matrix, out);
}

/* Of all that the trial changes, only a plan that had to be built is kept, so that the next one is quick. */
Status assembly_preview(Assembly *assembly, const Matrix *current, int32_t number, const PartValues *values,
                        bool by_position, Matrix **out, Error *err)
{
    if (by_position && check_entries(assembly, current, number, values, err) != STATUS_OK)
        return err->status;
    if (by_position && !has_several_parts(assembly))
        return match_whole_matrix(current, values, ASSEMBLY_INSERT, out, err);

    Work work = work_begin(assembly->group, err);
    Assembly *kept = assembly_draft(&work, assembly), *trial = assembly_draft(&work, assembly);
    Matrix *matrix = by_position ? updated_by_position(&work, trial, current, number, values, ASSEMBLY_INSERT)
                                 : updated_matrix(&work, trial, current, number, values, ASSEMBLY_INSERT);

    if (kept && trial)
        replace_plan(kept, coo_plan_share(trial->plan));
    assembly_destroy(trial);
    return finish_matrix(&work, assembly, kept, matrix, out);
}

Status assembly_update_vector(Assembly *assembly, const Vector *current, int32_t number, const PartValues *values,
                              AssemblyMode mode, Vector **out, Error *err)
{
    Work work = work_begin(assembly->group, err);
    Assembly *draft = assembly_draft(&work, assembly);
    Vector *vector = NULL;

    if (draft) {
        Change change = change_values(&work, draft, number, values, mode);

        check_result(&work, &draft->info, current->type, current->layout->size, current->columns);
        vector = next_vector(&work, draft, &change, current);
    }
    return finish_vector(&work, assembly, draft, vector, out);
}

/* Collective. Makes the entries of `current` a part, in place of the values of the draft's lone part or of none. */
static void add_stand_in(Work *work, Assembly *draft, const Matrix *current)
{
    const AssemblyInfo *info = &draft->info;
    int32_t number = stand_in_number(draft->count == 1 ? draft->members[0].number : -1);
    Rows rows = matrix_rows(work, current);
    Entries entries = entries_merged(work, &rows, index_size_for(info->rows, info->columns));
    Part *part = part_from_entries(work, info->rows, info->columns, &entries);

    member_set_values(work, &draft->members[0], NULL);
    assembly_insert(work, draft, number, part, work_clone(work, entries.values, entries.count, scalar_size(rows.type)));
    part_release(part);
}

static Status extend(Assembly *assembly, const Matrix *current, int32_t number, const PartValues *values, Matrix **out,
                     Error *err)
{
    const Pattern *pattern = current->pattern;
    Work work = work_begin(assembly->group, err);
    Assembly *draft = assembly_draft(&work, assembly);
    Matrix *matrix = NULL;

    check_result(&work, &assembly->info, current->type, pattern->row_layout->size, pattern->column_layout->size);
    if (draft && work_ok(&work)) {
        if (draft->count <= 1)
            add_stand_in(&work, draft, current);

        Change change = {.values = assembly_add_part(&work, draft, number, values)};

        change.only = assembly_member(draft, number);
        replace_plan(draft, NULL);
        matrix = next_matrix(&work, draft, &change, current);
    }
    return finish_matrix(&work, assembly, draft, matrix, out);
}

Status assembly_extend(Assembly **assembly, const Matrix *current, int32_t number, const PartValues *values,
                       Matrix **out, Error *err)
{
    const Pattern *pattern = current->pattern;
    Assembly *fresh = NULL;

    if (*assembly)
        return extend(*assembly, current, number, values, out, err);

    Status status = assembly_create(pattern->group, current->type, pattern->row_layout->size,
                                    pattern->column_layout->size, &fresh, err);

    if (status == STATUS_OK)
        status = extend(fresh, current, number, values, out, err);
    if (status == STATUS_OK)
        *assembly = fresh;
    else
        assembly_destroy(fresh);
    return status;
}
