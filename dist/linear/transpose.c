/* Cached transposes. */
#include "dist/linear/transpose.h"

#include "kernels/steps.h"

typedef struct {
    Device *device;
    Pattern *pattern;
    Remap remap;
    Holdings holdings;
} TransposePlan;

static void plan_release(void *data)
{
    TransposePlan *plan = data;

    pattern_release(plan->pattern);
    holdings_release(plan->device, &plan->holdings);
}

/* Collective. Attaches the plan on every rank or on none. */
static void attach_plan(Work *work, const Matrix *a)
{
    TransposePlan *plan = work_host(work, 1, sizeof *plan);
    Rows rows = pattern_rows(work, a->pattern);

    if (!plan)
        return;
    plan->device = work->device;
    rows.type = a->type;
    rows = rows_transpose(work, &rows, &plan->remap);
    plan->pattern = pattern_create(work, &rows, &a->pattern->options);
    remap_keep(work, &plan->holdings, &plan->remap);
    work_keep(work, &plan->holdings, plan);
    if (work_agree(work))
        a->pattern->transpose = (Attachment){plan, plan_release};
    else
        plan_release(plan);
}

static Status transpose_values(const Matrix *a, bool conjugated, Matrix **out, Error *err)
{
    Work work = work_begin(a->pattern->group, err);

    if (!a->pattern->transpose.data)
        attach_plan(&work, a);

    const TransposePlan *plan = a->pattern->transpose.data;

    if (!plan)
        return work_finish(&work);

    Dense values = {remap_values(&work, &plan->remap, matrix_merged_values(&work, a), a->type), 0};

    if (conjugated && work_ok(&work))
        RUN_COLUMNS(work.device, a->type, conjugate_copy, plan->remap.new_entries, 1, NULL, .y = values, .x = values);
    return matrix_finish(&work, matrix_with_values(&work, plan->pattern, a->type, values.data, a->type), out);
}

Status matrix_transpose(const Matrix *a, Operation operation, Matrix **out, Error *err)
{
    if ((unsigned)operation > OPERATION_ADJOINT)
        return fail(err, STATUS_INVALID, "unknown operation %d: use n, t or h", operation);
    if (operation == OPERATION_NONE) {
        *out = matrix_share(a);
        return STATUS_OK;
    }

    bool conjugated = operation == OPERATION_ADJOINT && scalar_is_complex(a->type);
    Matrix **cached = conjugated ? &((Matrix *)a)->adjoint : &((Matrix *)a)->transposed;
    Status status = *cached ? STATUS_OK : transpose_values(a, conjugated, cached, err);

    if (status == STATUS_OK)
        *out = matrix_share(*cached);
    return status;
}
