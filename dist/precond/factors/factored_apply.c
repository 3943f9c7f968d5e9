/* Applies a preconditioner made of triangular factors: into the subdomain, through the orders and the factors, and
 * back. */
#include "dist/precond/factors/factored.h"

Status factored_reserve(void *state, int32_t columns, Error *err)
{
    Factored *f = state;
    ScalarType type = f->base.input->matrix->type;

    if (columns <= f->base.reserved)
        return STATUS_OK;
    Work work = work_begin(f->base.input->group, err);
    Holdings fresh = {0};
    FactoredWorkspace workspace = {.triangular = triangular_workspace(&work, &fresh, &f->forward, columns)};

    if (f->row_order)
        workspace.permuted = dense_keep(&work, &fresh, f->subdomain.rows, columns, type);
    if (f->subdomain.exchanges) {
        workspace.local = dense_keep(&work, &fresh, f->subdomain.rows, columns, type);
        workspace.buffers = subdomain_buffers(&work, &fresh, &f->subdomain, (size_t)columns * scalar_size(type));
    }
    if (precond_commit_workspace(&work, &f->base, &fresh, columns) == STATUS_OK)
        f->workspace = workspace;
    return work.status;
}

static void solve_subdomain(const Factored *f, bool adjoint, Dense r, Dense z, int32_t columns)
{
    Device *device = f->base.input->group->device;
    const Triangular *factors = adjoint ? &f->adjoint : &f->forward;
    ScalarType type = f->base.input->matrix->type;
    Dense permuted = f->workspace.permuted;

    if (!f->row_order) {
        triangular_solve(device, factors, &f->workspace.triangular, r, z, columns);
        return;
    }
    RUN_COLUMNS(device, type, take_rows, f->subdomain.rows, columns, NULL, .y = permuted, .x = r,
                .index = adjoint ? f->column_order : f->row_order);
    triangular_solve(device, factors, &f->workspace.triangular, permuted, permuted, columns);
    RUN_COLUMNS(device, type, place_rows, f->subdomain.rows, columns, NULL, .y = z, .x = permuted,
                .index = adjoint ? f->row_order : f->column_order);
}

static void apply(Factored *f, bool adjoint, const Vector *r, const Vector *z)
{
    SchwarzForm form = schwarz_form(f->options.overlap, f->base.input->needs_hermitian, adjoint);
    Dense local = f->workspace.local;

    if (!f->subdomain.exchanges) {
        solve_subdomain(f, adjoint, r->dense, z->dense, r->columns);
        return;
    }
    subdomain_restrict(&f->subdomain, &f->workspace.buffers, r, local, form.reads_ghosts);
    solve_subdomain(f, adjoint, local, local, r->columns);
    subdomain_prolong(&f->subdomain, &f->workspace.buffers, local, z, form.adds_ghosts);
}

void factored_apply(void *state, const Vector *r, Vector *z)
{
    apply(state, false, r, z);
}

void factored_apply_adjoint(void *state, const Vector *r, Vector *z)
{
    apply(state, true, r, z);
}
