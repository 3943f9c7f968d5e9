/* Gives multigrid a symmetric matrix where only the scale of the rows, or rows of the identity, hide one.
 *
 * A scale of the columns is one of the rows too, beside a change of units. The scale follows exactly from the ratios
 * a(i, j) / a(j, i) along a spanning tree. Trees merge as in Boruvka's method, so the rounds grow with the logarithm of
 * the size, and the first contradiction ends them. */
#include "dist/linear/multiply.h"
#include "dist/precond/amg/amg.h"
#include "kernels/arrays.h"
#include "kernels/steps.h"

/* The way from each owned row to any one other row. */
typedef struct {
    Halo halo;
    int32_t *place; /* among the owned rows and the halo's ghosts */
    int32_t seen;
} Route;

static Route route_to(Work *work, const Layout *layout, const int64_t *targets)
{
    Route route = {.place = work_alloc(work, layout->count, sizeof *route.place)};
    Ghosts ghosts = ghosts_find(work, layout, targets, layout->count, route.place);

    route.halo = halo_create(work, layout, &ghosts);
    route.seen = layout->count + ghosts.count;
    return route;
}

static Route route_to_roots(Work *work, const Layout *layout, const TreeLink *links)
{
    int64_t *roots = work_alloc(work, layout->count, sizeof *roots);

    RUN(work, link_roots, layout->count, .roots = roots, .links = links);
    return route_to(work, layout, roots);
}

static TreeLink *fetch_links(Work *work, const Layout *layout, const Route *route, const TreeLink *links)
{
    TreeLink *seen = work_alloc(work, route->seen, sizeof *seen);

    work_copy(work, seen, links, layout->count, sizeof *seen);
    halo_fill(work, &route->halo, seen, sizeof *seen);
    return array_gather(work, seen, route->place, layout->count, sizeof *seen);
}

static bool any_rank_sets(Work *work, const int32_t *flag)
{
    return work_any(work, work_read(work, flag, 0) > 0);
}

/* Until every link leads straight to its tree's root. */
static void flatten(Work *work, const Layout *layout, TreeLink *links)
{
    for (bool moves = true; moves;) {
        Work inner = work_nested(work);
        int32_t *moved = work_zeros(&inner, 1, sizeof *moved);
        Route route = route_to_roots(&inner, layout, links);
        const TreeLink *of_roots = fetch_links(&inner, layout, &route, links);

        RUN(&inner, shorten_links, layout->count, .links = links, .of_roots = of_roots, .moved = moved);
        moves = any_rank_sets(&inner, moved);
        work_return(work, &inner);
    }
}

/* Brings the winners among the ghosts to their owners. */
static void gather_winners(Work *work, const Halo *halo, uint64_t *winners)
{
    if (work->group->size == 1 || !work_ok(work))
        return;

    Exchange back = exchange_reversed(&halo->exchange);
    const uint64_t *received = exchange_run(work, &back, winners + halo->owned, sizeof *winners);

    RUN(work, lower_winners, back.receive.total, .winners = winners, .from = received, .index = halo->send_index);
}

/* One round. False if no trees are left to merge, or *refuted is set. */
static bool merge_trees(Work *work, const Rows *a, const double *ratios, TreeLink *links, int32_t *refuted)
{
    const Layout *layout = a->row_layout;
    int32_t rows = layout->count, *offered = work_zeros(work, 1, sizeof *offered);
    Route to_roots = route_to_roots(work, layout, links);
    TreeLink *offers = work_alloc(work, rows, sizeof *offers);
    uint64_t *winners = work_alloc(work, to_roots.seen, sizeof *winners);
    int64_t *sources = work_alloc(work, rows, sizeof *sources);

    work_set(work, winners, 0xff, to_roots.seen, sizeof *winners);
    RUN(work, offer_links, rows, .offers = offers, .winners = winners, .links = links, .root_place = to_roots.place,
        .ratios = ratios, .a = a->csr, .first = layout->first, .offered = offered, .refuted = refuted);
    if (any_rank_sets(work, refuted) || !any_rank_sets(work, offered))
        return false;
    gather_winners(work, &to_roots.halo, winners);
    RUN(work, name_winners, rows, .sources = sources, .winners = winners, .first = layout->first);

    Route to_winners = route_to(work, layout, sources);
    const TreeLink *won = fetch_links(work, layout, &to_winners, offers);

    RUN(work, accept_offers, rows, .links = links, .won = won, .winners = winners);
    flatten(work, layout, links);
    return true;
}

/* Completes `rows`, whose diagonals are known. False if no scale makes the matrix symmetric. */
static bool grow_trees(Work *work, const Matrix *matrix, const Rows *a, const struct start_trees *rows)
{
    const Halo *halo = &matrix->pattern->halo;
    int32_t shift = csr_team_shift(work->device, &a->csr), *refuted = work_zeros(work, 1, sizeof *refuted), *renumbered;
    double *ratios = work_alloc(work, a->csr.entries, sizeof *ratios);
    Csr extended = rows_with_ghosts(work, matrix->pattern, a, &renumbered);

    RUN(work, mirror_ratios, (int64_t)a->csr.rows << shift, .ratios = ratios, .a = a->csr, .extended = extended,
        .renumbered = renumbered, .inverse = rows->inverse, .held = rows->held,
        .noise = scalar_is_single(matrix->type) ? 1e-7 : 1e-16, .refuted = refuted, .shift = shift);
    for (bool merges = !any_rank_sets(work, refuted); merges;) {
        Work inner = work_nested(work);

        halo_fill(&inner, halo, rows->links, sizeof *rows->links);
        merges = merge_trees(&inner, a, ratios, rows->links, refuted);
        work_return(work, &inner);
    }
    return !any_rank_sets(work, refuted) && work_ok(work);
}

static void symmetrize(Work *work, Amg *amg)
{
    const Matrix *matrix = amg->input->matrix;
    Symmetry *symmetry = &amg->symmetry;
    Rows a = matrix_rows(work, matrix);
    int32_t rows = a.csr.rows, seen = a.csr.columns, shift = csr_team_shift(work->device, &a.csr);

    if (matrix->type != SCALAR_F64)
        a.csr.values = array_convert(work, a.csr.values, matrix->type, SCALAR_F64, a.csr.entries);

    struct start_trees trees = {work_alloc(work, seen, sizeof(TreeLink)), work_alloc(work, seen, sizeof(double)),
                                work_alloc(work, seen, sizeof(double)), a.csr, matrix->pattern->row_layout->first};

    if (work_ok(work))
        step_launch(work->device, SCALAR_F64, STEP_start_trees, &(Launch){.count = rows, .columns = 1}, &trees,
                    sizeof trees);
    halo_fill(work, &matrix->pattern->halo, trees.inverse, sizeof(double));
    halo_fill(work, &matrix->pattern->halo, trees.held, sizeof(double));
    if (!work_ok(work) || !grow_trees(work, matrix, &a, &trees))
        return;

    double *values = work_alloc(work, a.csr.entries, sizeof *values),
           *weights = work_alloc(work, rows, sizeof *weights);

    RUN(work, symmetric_values, (int64_t)rows << shift, .values = values, .weights = weights, .a = a.csr,
        .links = trees.links, .inverse = trees.inverse, .held = trees.held, .shift = shift);
    symmetry->weights =
        work_keep(work, &symmetry->holdings, array_convert(work, weights, SCALAR_F64, matrix->type, rows));
    symmetry->held =
        work_keep(work, &symmetry->holdings, array_convert(work, trees.held, SCALAR_F64, matrix->type, rows));
    symmetry->matrix = matrix_with_values(work, matrix->pattern, matrix->type, values, SCALAR_F64);
    if (!work_agree(work))
        return;
    diagnose_rows(work, symmetry->matrix, &amg->diagnosis);
    amg->diagnosis.hermitian = true; /* though the ratios have added up rounding errors */
    amg->matrix = symmetry->matrix;
}

void symmetry_choose(Work *work, Amg *amg)
{
    const PrecondInput *input = amg->input;
    const Diagnosis *d = input->diagnosis;

    amg->matrix = input->matrix;
    amg->diagnosis = *d;
    if (!d->hermitian && !input->needs_hermitian && !scalar_is_complex(input->matrix->type)
        && d->zero_diagonals == d->empty_rows)
        symmetrize(work, amg);
}

void symmetry_drop(Amg *amg)
{
    matrix_release(amg->symmetry.matrix);
    matrix_release(amg->symmetry.adjoint);
    holdings_release(amg->input->group->device, &amg->symmetry.holdings);
    amg->symmetry = (Symmetry){0};
    amg->matrix = NULL;
}

/* The held rows are solved first, and the cycle takes what they leave of the others, in the symmetric matrix's scale.
 */
void symmetry_apply(const Amg *amg, const Vector *r, Vector *z)
{
    const Symmetry *symmetry = &amg->symmetry;
    Device *device = amg->input->group->device;
    Vector rest = vector_columns(&amg->weighted_residual, 0, r->columns);

    RUN_COLUMNS(device, r->type, scale_rows, r->layout->count, r->columns, NULL, .y = z->dense, .x = r->dense,
                .factors = symmetry->held);
    matrix_apply_fused(amg->input->matrix,
                       &(Multiply){.columns = r->columns,
                                   .y = rest.dense,
                                   .x = z->dense,
                                   .z = r->dense,
                                   .alpha = {-1, 0},
                                   .beta = {1, 0},
                                   .scale = symmetry->weights},
                       NULL);
    cycle_apply(amg, false, &rest, z);
    RUN_COLUMNS(device, r->type, add_scaled_rows, r->layout->count, r->columns, NULL, .y = z->dense, .x = r->dense,
                .factors = symmetry->held);
}

/* With the cycle C, that is H + C W (I - A H). Its adjoint is y + H (r - A' y), for y = W C r. */
void symmetry_apply_adjoint(const Amg *amg, const Vector *r, Vector *z)
{
    const Symmetry *symmetry = &amg->symmetry;
    Vector y = vector_columns(&amg->weighted_residual, 0, r->columns);

    cycle_apply(amg, true, r, z);
    RUN_COLUMNS(amg->input->group->device, r->type, scale_rows, r->layout->count, r->columns, NULL, .y = y.dense,
                .x = z->dense, .factors = symmetry->weights);
    matrix_apply_fused(symmetry->adjoint,
                       &(Multiply){.columns = r->columns,
                                   .y = z->dense,
                                   .x = y.dense,
                                   .z = r->dense,
                                   .alpha = {-1, 0},
                                   .beta = {1, 0},
                                   .scale = symmetry->held,
                                   .u = y.dense,
                                   .u_factor = 1},
                       NULL);
}
