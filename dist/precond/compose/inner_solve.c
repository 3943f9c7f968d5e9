/* A Krylov solve as a preconditioner: one pass from zero, until the residual has fallen by `rtol`. The result is no
 * linear function of r, so only a flexible method may lie around it. */
#include "dist/comm/lane.h"
#include "dist/krylov/pass.h"
#include "dist/linear/transpose.h"
#include "dist/precond/compose/nesting.h"
#include "dist/precond/support.h"

enum {
    GPU_ITERATIONS_PER_LOOK = 4, /* a look leaves a GPU idle, and an iteration after the last wastes its multiplies */
    ITERATIONS_PER_CHECK = 8,    /* of whether the solve is cancelled */
};

typedef struct {
    Krylov krylov;
    Coefficients *states; /* the host's copies */
    double *scales;       /* host: of each column */
} InnerWorkspace;

typedef struct {
    PrecondBase base;
    const Method *method;
    int32_t iterations;
    double rtol;
    Preconditioner precond;
    Matrix *adjoint;
    InnerWorkspace workspace;
} InnerSolve;

static Status inner_solve_refresh(void *state, Error *err)
{
    InnerSolve *solve = state;
    const PrecondInput *input = solve->base.input;

    if (solve->method->needs_hermitian && input->diagnosis->asymmetry > 1e-3)
        return fail(err, STATUS_NOT_SOLVED,
                    "the inner method %s needs a symmetric or Hermitian matrix, which this is not; make it gmres",
                    solve->method->name);
    solve->precond.type = inner_named_type(input->parameters, input->usual);
    solve->precond.input = *input;
    solve->precond.input.needs_hermitian = solve->method->needs_hermitian;
    solve->precond.input.needs_adjoint = solve->method->needs_adjoint;
    precond_restart(&solve->precond);
    matrix_release(solve->adjoint);
    solve->adjoint = NULL;
    return solve->method->needs_adjoint ? matrix_transpose(input->matrix, OPERATION_ADJOINT, &solve->adjoint, err)
                                        : STATUS_OK;
}

static Status inner_solve_create(const PrecondInput *input, void **state, Error *err)
{
    Work work = work_begin(input->group, err);
    InnerSolve *solve = precond_allocate(&work, input, sizeof *solve, state);

    if (work_finish(&work) != STATUS_OK || !solve)
        return work.status;
    solve->method = method_find(parameter_own(input->parameters, "method"));
    solve->iterations = (int32_t)parameter_number(input->parameters, "max_iterations", DEFAULT_INNER_ITERATIONS);
    solve->rtol = parameter_number(input->parameters, "rtol", 1e-2);
    return inner_solve_refresh(solve, err);
}

static Status inner_solve_advance(void *state, Stage *stage, Error *err)
{
    InnerSolve *solve = state;
    const PrecondInput *input = solve->base.input;
    Krylov *k = &solve->workspace.krylov;
    Status status = precond_advance(&solve->precond, stage, err);

    krylov_configure(k, solve->method, input->matrix, input->parameters, solve->iterations);
    k->adjoint = solve->adjoint;
    k->null_space = input->null_space;
    k->precond = precond_calls(&solve->precond);
    return status;
}

static Status inner_solve_reserve(void *state, int32_t columns, Error *err)
{
    InnerSolve *solve = state;
    Status status = precond_reserve(&solve->precond, columns, err);

    if (status != STATUS_OK || columns <= solve->base.reserved)
        return status;

    Work work = work_begin(solve->base.input->group, err);
    Holdings fresh = {0};
    InnerWorkspace workspace = solve->workspace;

    krylov_allocate(&work, &fresh, &workspace.krylov, columns);
    workspace.states = work_keep(&work, &fresh, work_pinned(&work, columns, sizeof *workspace.states));
    workspace.scales = work_keep(&work, &fresh, work_host(&work, columns, sizeof *workspace.scales));
    if (precond_commit_workspace(&work, &solve->base, &fresh, columns) == STATUS_OK)
        solve->workspace = workspace;
    return work.status;
}

static void load_columns(const InnerSolve *solve, const Krylov *k, const Vector *r)
{
    Vector residual = krylov_range(k, RANGE_RESIDUAL);
    double *scales = solve->workspace.scales;

    vector_copy(&residual, r);
    vector_norm(&residual, scales);
    for (int32_t c = 0; c < k->columns; c++) {
        Krylov column = krylov_columns(k, c, 1);
        PassLimits limits = {.target = solve->rtol * scales[c], .iterations = solve->iterations};

        scales[c] = krylov_load_pass(&column, &solve->workspace.states[c], scales[c], limits);
    }
}

static bool all_have_stopped(const Krylov *k, Coefficients *states)
{
    krylov_look(k, states);
    for (int32_t c = 0; c < k->columns; c++)
        if (states[c].stop == STOP_RUNNING)
            return false;
    return true;
}

/* Each column stops by itself on the device, so its bits depend neither on the others nor on when the host looks. */
static void inner_solve_apply(void *state, const Vector *r, Vector *z)
{
    const InnerSolve *solve = state;
    const Method *method = solve->method;
    Krylov k = krylov_columns(&solve->workspace.krylov, 0, r->columns);
    int32_t between_looks = device_is_gpu(k.group->device) ? GPU_ITERATIONS_PER_LOOK : 1;

    load_columns(solve, &k, r);
    if (method->start)
        method->start(&k);
    for (k.deepest = 0; k.deepest < solve->iterations; k.deepest++) {
        if (k.deepest > 0 && k.deepest % between_looks == 0 && all_have_stopped(&k, solve->workspace.states))
            break;
        if (k.deepest % ITERATIONS_PER_CHECK == ITERATIONS_PER_CHECK - 1 && lane_is_cancelled(k.group))
            break;
        method->iterate(&k);
    }
    k.gate = NULL;
    if (method->finish)
        method->finish(&k);
    for (int32_t c = 0; c < k.columns; c++) {
        Krylov column = krylov_columns(&k, c, 1);
        Vector d = krylov_domain(&column, DOMAIN_CORRECTION), result = vector_columns(z, c, 1);

        vector_axpby(&result, (Number){solve->workspace.scales[c], 0}, &d, (Number){0, 0});
    }
}

static size_t inner_solve_memory(const void *state)
{
    const InnerSolve *solve = state;

    return precond_base_memory(solve) + precond_memory(&solve->precond);
}

static void inner_solve_describe(const void *state, Notes *notes)
{
    precond_describe(&((const InnerSolve *)state)->precond, notes);
}

static void inner_solve_destroy(void *state)
{
    InnerSolve *solve = state;

    if (solve) {
        precond_destroy(&solve->precond);
        matrix_release(solve->adjoint);
    }
    precond_base_destroy(solve);
}

const PrecondType inner_solve_preconditioner = {
    .name = "an inner solve",
    .create = inner_solve_create,
    .advance = inner_solve_advance,
    .refresh = inner_solve_refresh,
    .reserve = inner_solve_reserve,
    .apply = inner_solve_apply,
    .memory = inner_solve_memory,
    .describe = inner_solve_describe,
    .destroy = inner_solve_destroy,
};
