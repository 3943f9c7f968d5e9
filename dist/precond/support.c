/* What the set-ups of several preconditioners share. */
#include "dist/precond/support.h"

void *precond_allocate(Work *work, const PrecondInput *input, size_t size, void **state)
{
    PrecondBase *base = host_calloc(1, size);

    if (base)
        base->input = input;
    else
        work_fail(work, STATUS_NO_MEMORY, "no host memory for a preconditioner");
    *state = base;
    return base;
}

size_t precond_base_memory(const void *state)
{
    const PrecondBase *base = state;
    const Device *device = base->input->group->device;

    return holdings_size(device, &base->holdings) + holdings_size(device, &base->workspace);
}

void precond_base_destroy(void *state)
{
    PrecondBase *base = state;

    if (!base)
        return;
    holdings_release(base->input->group->device, &base->holdings);
    holdings_release(base->input->group->device, &base->workspace);
    host_free(base);
}

Status precond_commit_workspace(Work *work, PrecondBase *base, Holdings *fresh, int32_t columns)
{
    Status status = work_finish(work);

    holdings_release(work->device, status == STATUS_OK ? &base->workspace : fresh);
    if (status == STATUS_OK) {
        base->workspace = *fresh;
        base->reserved = columns;
    }
    return status;
}

Dense dense_keep(Work *work, Holdings *holdings, int32_t rows, int32_t columns, ScalarType type)
{
    int64_t stride = ((int64_t)rows + 63) / 64 * 64;

    return (Dense){work_keep(work, holdings, work_alloc(work, stride * columns, scalar_size(type))), stride};
}

int64_t first_faulty_row(Work *work, const PrecondInput *input, int64_t row)
{
    int64_t first = row < 0 ? INT64_MAX : row;

    if (!work_agree(work))
        return -1;
    comm_minimum(input->group, &first, 1);
    if (first == INT64_MAX)
        return -1;

    const Layout *layout = input->matrix->pattern->row_layout;
    int64_t local = first - layout->first, name = 0;

    if (local >= 0 && local < layout->count)
        name = input->row_names ? work_read64(work, input->row_names, local) : first;
    comm_sum(input->group, &name, 1);
    return name;
}

const int64_t *client_rows(Work *work, const PrecondInput *input)
{
    const Layout *layout = input->matrix->pattern->row_layout;

    return input->row_names ? input->row_names : ghosts_globalize(work, layout, &(Ghosts){0}, NULL, layout->count);
}

void refuse_marked_row(Work *work, const PrecondInput *input, const int32_t *marker, const char *before,
                       const char *after)
{
    int32_t local = search_result(work, marker);
    int64_t row = first_faulty_row(work, input, local < 0 ? -1 : input->matrix->pattern->row_layout->first + local);

    if (row >= 0)
        work_fail(work, STATUS_NOT_SOLVED, "%s row %lld (counting from 0)%s", before, (long long)row, after);
}
