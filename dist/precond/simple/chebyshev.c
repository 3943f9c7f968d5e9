/* A Chebyshev polynomial in D^-1 A, where D is the diagonal. It needs no reductions, and each degree is one fused
 * multiply. It suits matrices whose eigenvalues are real and positive, or nearly. */
#include "dist/linear/transpose.h"
#include "dist/ops/spectrum.h"
#include "dist/precond/support.h"

#include <math.h>

enum {
    POWER_ITERATIONS = 20
};

typedef struct {
    PrecondBase base;
    int32_t degree;
    double smallest, largest; /* the eigenvalues that the polynomial damps */
    void *inverse, *conjugate;
    Matrix *adjoint;
    Dense other;
} Chebyshev;

static const Parameter PARAMETERS[] = {
    {.key = "degree", .minimum = 2, .maximum = 100, .whole = true},
    {.key = "eigenvalue_ratio", .minimum = 1.01, .maximum = 1e6},
    {0},
};

/* The power method with a margin, but no more than Gershgorin's bound. */
static void bound_eigenvalues(Work *work, Chebyshev *pc)
{
    const PrecondInput *input = pc->base.input;
    double estimate = estimate_radius(work, input->matrix, pc->inverse, POWER_ITERATIONS);

    pc->largest = fmin(fmax(estimate, 1), 1 + input->diagnosis->dominance);
    pc->smallest = pc->largest / parameter_number(input->parameters, "eigenvalue_ratio", 30);
}

static Status chebyshev_create(const PrecondInput *input, void **state, Error *err)
{
    Work work = work_begin(input->group, err);
    Chebyshev *pc = precond_allocate(&work, input, sizeof *pc, state);
    const Matrix *a = input->matrix;
    int32_t count = a->pattern->row_layout->count, *marker = search_begin(&work);
    const void *diagonal = matrix_diagonal_values(&work, a);

    if (!pc)
        return work_finish(&work);
    pc->degree = (int32_t)parameter_number(input->parameters, "degree", 4);
    pc->inverse = dense_keep(&work, &pc->base.holdings, count, 1, a->type).data;
    RUN_TYPED(&work, a->type, invert_diagonal, count, .inverse = pc->inverse, .from = diagonal, .positive = false,
              .first_zero = marker);
    refuse_marked_row(&work, input, marker, "Chebyshev: the diagonal is zero in", ". Try --pc auto");
    bound_eigenvalues(&work, pc);
    return work_finish(&work);
}

static Status chebyshev_prepare_adjoint(void *state, Error *err)
{
    Chebyshev *pc = state;
    const Matrix *a = pc->base.input->matrix;
    int32_t count = a->pattern->row_layout->count;
    Work work = work_begin(pc->base.input->group, err);

    if (!pc->conjugate)
        pc->conjugate = dense_keep(&work, &pc->base.holdings, count, 1, a->type).data;
    if (work_agree(&work)
        && (pc->adjoint || work_adopt(&work, matrix_transpose(a, OPERATION_ADJOINT, &pc->adjoint, err))))
        RUN_COLUMNS(work.device, a->type, conjugate_copy, count, 1, NULL, .y = {pc->conjugate, 0},
                    .x = {pc->inverse, 0});
    return work_finish(&work);
}

static Status chebyshev_reserve(void *state, int32_t columns, Error *err)
{
    Chebyshev *pc = state;
    const Matrix *a = pc->base.input->matrix;

    if (columns <= pc->base.reserved)
        return STATUS_OK;
    Work work = work_begin(pc->base.input->group, err);
    Holdings fresh = {0};
    Dense other = dense_keep(&work, &fresh, a->pattern->row_layout->count, columns, a->type);

    if (precond_commit_workspace(&work, &pc->base, &fresh, columns) == STATUS_OK)
        pc->other = other;
    return work.status;
}

/* z1 = D^-1 r / centre; next = z + rho rho' (z - last) + (2 rho' / radius) D^-1 (r - A z), written over `last`. */
static void apply(const Chebyshev *pc, const Matrix *a, const void *inverse, const Vector *r, const Vector *z)
{
    double centre = (pc->largest + pc->smallest) / 2, radius = (pc->largest - pc->smallest) / 2, rho = radius / centre;
    Dense now = pc->degree % 2 ? z->dense : pc->other, last = pc->degree % 2 ? pc->other : z->dense;
    double pending = 1 / centre; /* the factor that `now` still lacks */
    double last_factor = 0;      /* the same for `last`, which starts as zero */

    RUN_COLUMNS(a->pattern->group->device, r->type, scale_rows, r->layout->count, r->columns, NULL, .y = now,
                .x = r->dense, .factors = inverse);
    for (int32_t degree = 1; degree < pc->degree; degree++) {
        double next_rho = 1 / (2 * centre / radius - rho), weight = 2 * next_rho / radius;
        Multiply step = {.columns = r->columns, .y = last, .x = now, .z = r->dense, .u = now, .scale = inverse};

        step.alpha.re = -weight * pending;
        step.beta.re = weight;
        step.u_factor = (1 + rho * next_rho) * pending;
        step.v = degree > 1 ? last : (Dense){0};
        step.v_factor = -rho * next_rho * last_factor;
        matrix_apply_fused(a, &step, NULL);
        last = now;
        now = step.y;
        last_factor = pending;
        pending = 1;
        rho = next_rho;
    }
}

static void chebyshev_apply(void *state, const Vector *r, Vector *z)
{
    const Chebyshev *pc = state;

    apply(pc, pc->base.input->matrix, pc->inverse, r, z);
}

static void chebyshev_apply_adjoint(void *state, const Vector *r, Vector *z)
{
    const Chebyshev *pc = state;

    apply(pc, pc->adjoint, pc->conjugate, r, z);
}

static void chebyshev_describe(const void *state, Notes *notes)
{
    notes_add(notes, "largest_eigenvalue", ((const Chebyshev *)state)->largest);
}

static void chebyshev_destroy(void *state)
{
    if (state)
        matrix_release(((Chebyshev *)state)->adjoint);
    precond_base_destroy(state);
}

const PrecondType chebyshev_preconditioner = {
    .name = "chebyshev",
    .parameters = PARAMETERS,
    .create = chebyshev_create,
    .reserve = chebyshev_reserve,
    .apply = chebyshev_apply,
    .prepare_adjoint = chebyshev_prepare_adjoint,
    .apply_adjoint = chebyshev_apply_adjoint,
    .memory = precond_base_memory,
    .describe = chebyshev_describe,
    .destroy = chebyshev_destroy,
};
