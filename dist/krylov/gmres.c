/* GMRES and flexible GMRES, with classical Gram-Schmidt, done twice on request. A pass is one restart cycle. */
#include "dist/krylov/krylov.h"

enum {
    V = DOMAIN_FREE, /* a copy of the newest vector of the basis, since each column has its own newest */
    Z,
    BASIS /* `restart` vectors; the flexible method follows them with their images under M^-1 */
};

static const Parameter PARAMETERS[] = {
    {.key = "restart", .minimum = 1, .maximum = 1000, .whole = true},
    {.key = "reorthogonalize", .choices = "off|on"},
    {0},
};

static int32_t array_length(int32_t restart)
{
    return (restart / ARNOLDI_DOTS + 1) * ARNOLDI_DOTS;
}

static MethodShape shape_with_bases(int32_t restart, int32_t bases)
{
    return (MethodShape){RANGE_FREE, BASIS + bases * restart, (ARNOLDI_TRIANGLE + restart) * array_length(restart),
                         restart};
}

static MethodShape gmres_shape(int32_t restart)
{
    return shape_with_bases(restart, 1);
}

static MethodShape fgmres_shape(int32_t restart)
{
    return shape_with_bases(restart, 2);
}

static Arnoldi arnoldi_of(const Krylov *k, bool images)
{
    Dense basis = krylov_domain(k, BASIS + (images ? k->shape.cycle : 0)).dense;

    return (Arnoldi){
        k->state,  k->scalars, k->shape.scalars, array_length(k->shape.cycle), basis, k->capacity * basis.stride,
        k->weights};
}

static void gmres_start(const Krylov *k)
{
    reduce_run_recurrence(k->reducing, k->state, k->columns, THEN_gmres_begin);
}

static void orthogonalize(const Krylov *k, const Vector *w, ArnoldiArray array)
{
    Arnoldi arnoldi = arnoldi_of(k, false);

    for (int32_t first = 0; first <= k->deepest && first < k->shape.cycle; first += ARNOLDI_DOTS) {
        Reduction dots = {k->scalars + array * arnoldi.length + first, k->shape.scalars, k->state, THEN_NOTHING};

        REDUCE(k->reducing, w->type, arnoldi_dots, w->layout->count, k->columns, dots, .arnoldi = arnoldi,
               .w = w->dense, .first = first);
    }
    REDUCE(k->reducing, w->type, arnoldi_subtract, w->layout->count, k->columns, reduction_into(k->state, THEN_NOTHING),
           .arnoldi = arnoldi, .w = w->dense, .array = array);
}

static void extend(const Krylov *k, bool images, const Vector *from, int factor, Dense copy)
{
    RUN_COLUMNS(k->group->device, from->type, arnoldi_extend, from->layout->count, k->columns, k->gate,
                .arnoldi = arnoldi_of(k, images), .w = from->dense, .copy = copy, .factor = factor);
}

static void iterate(const Krylov *k, bool flexible)
{
    Vector w = krylov_range(k, RANGE_RESIDUAL), v = krylov_domain(k, V), z = krylov_domain(k, Z);

    extend(k, false, &w, FACTOR(gmres.inverse_norm), v.dense);
    krylov_precondition(k, &v, &z);
    if (flexible)
        extend(k, true, &z, FACTOR(one), (Dense){0});
    matrix_apply(k->a, &z, &w);
    orthogonalize(k, &w, ARNOLDI_PROJECTIONS);
    if (k->reorthogonalize)
        orthogonalize(k, &w, ARNOLDI_CORRECTIONS);
    RUN_COLUMNS(k->group->device, w.type, arnoldi_rotate, 1, k->columns, k->gate, .arnoldi = arnoldi_of(k, false),
                .corrected = k->reorthogonalize);
}

static void gmres_iterate(const Krylov *k)
{
    iterate(k, false);
}

static void fgmres_iterate(const Krylov *k)
{
    iterate(k, true);
}

static void assemble(const Krylov *k, bool images, const Vector *y)
{
    Device *device = k->group->device;

    RUN_COLUMNS(device, y->type, arnoldi_solve, 1, k->columns, NULL, .arnoldi = arnoldi_of(k, images));
    RUN_COLUMNS(device, y->type, arnoldi_assemble, y->layout->count, k->columns, NULL, .arnoldi = arnoldi_of(k, images),
                .y = y->dense);
}

static void gmres_finish(const Krylov *k)
{
    Vector v = krylov_domain(k, V), d = krylov_domain(k, DOMAIN_CORRECTION);

    assemble(k, false, &v);
    krylov_precondition(k, &v, &d);
}

static void fgmres_finish(const Krylov *k)
{
    Vector d = krylov_domain(k, DOMAIN_CORRECTION);

    assemble(k, true, &d);
}

const Method gmres_method = {
    .name = "gmres",
    .parameters = PARAMETERS,
    .shape_for = gmres_shape,
    .start = gmres_start,
    .iterate = gmres_iterate,
    .finish = gmres_finish,
};

const Method fgmres_method = {
    .name = "fgmres",
    .flexible = true,
    .parameters = PARAMETERS,
    .shape_for = fgmres_shape,
    .start = gmres_start,
    .iterate = fgmres_iterate,
    .finish = fgmres_finish,
};
