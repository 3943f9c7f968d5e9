/* Classical coarsening: PMIS, and extended+i interpolation cut to a few entries in a row. Priorities come from global
 * indices, so the coarse points do not depend on the number of ranks. */
#include "dist/precond/amg/amg.h"
#include "kernels/arrays.h"
#include "kernels/steps.h"

enum {
    FEW_POINTS = 20000 /* a round over these takes less time than shortening their list */
};

/* The `count` points that may still be undecided, and the arrays of a round. Without `rows` they are all. */
typedef struct {
    int32_t *rows, count;
    int32_t *beaten, *flags, *any;
} Rounds;

static Splitting splitting_of(const Work *work, const LevelMatrix *a, uint8_t *strong, int32_t *mark)
{
    return (Splitting){a->rows.csr, strong, mark, csr_team_shift(work->device, &a->rows.csr)};
}

static int64_t teams_of(const Splitting *s)
{
    return (int64_t)s->a.rows << s->shift;
}

/* One round of PMIS. Returns whether any rank has points that are still undecided. */
static bool compete(Work *work, const LevelMatrix *a, const Splitting *s, const Rounds *r)
{
    int64_t teams = (int64_t)r->count << s->shift;

    work_set(work, r->beaten + s->a.rows, 0, s->a.columns - s->a.rows, sizeof *r->beaten);
    work_set(work, r->any, 0, 1, sizeof *r->any);
    RUN(work, pmis_compete, teams, .s = *s, .rows = r->rows, .beaten = r->beaten);
    halo_add_back(work, a->halo, r->beaten);
    RUN(work, pmis_select, r->count, .mark = s->mark, .rows = r->rows, .beaten = r->beaten);
    halo_fill(work, a->halo, s->mark, sizeof *s->mark);
    RUN(work, pmis_follow, teams, .s = *s, .rows = r->rows, .flags = r->flags, .any = r->any);
    halo_fill(work, a->halo, s->mark, sizeof *s->mark);
    return work_any(work, work_read(work, r->any, 0) > 0);
}

/* Most points are decided in the first rounds, so the later ones list the rest. */
static void drop_decided(Work *work, Rounds *r)
{
    int32_t *old = r->rows, *places = array_select(work, r->flags, r->count, &r->count);

    r->rows = old ? array_gather(work, old, places, r->count, sizeof *old) : places;
    work_free(work, old ? places : NULL);
    work_free(work, old);
}

/* A coarse row has many small entries. More of them count, so that the levels shrink faster. */
static double strength_threshold(const Amg *amg)
{
    bool is_lowered = amg->depth > 0 && !parameter_given(amg->input->parameters, "amg_threshold");

    return (is_lowered ? 0.72 : 1) * amg->options.threshold;
}

static void split_points(Work *work, const Amg *amg, const LevelMatrix *a, const Splitting *s)
{
    Work inner = work_nested(work);
    int32_t rows = s->a.rows, *counts = work_zeros(&inner, s->a.columns, sizeof *counts);
    Rounds r = {.count = rows,
                .beaten = counts,
                .flags = work_alloc(&inner, rows + 1, sizeof *r.flags),
                .any = work_alloc(&inner, 1, sizeof *r.any)};

    RUN(&inner, find_strong, teams_of(s), .s = *s, .diagonal = a->diagonal, .influence = counts,
        .threshold = strength_threshold(amg));
    halo_add_back(&inner, a->halo, counts);
    RUN(&inner, pmis_start, rows, .mark = s->mark, .influence = counts, .first = a->rows.row_layout->first);
    halo_fill(&inner, a->halo, s->mark, sizeof *s->mark);
    work_set(&inner, counts, 0, rows, sizeof *counts);
    while (work_ok(&inner) && compete(&inner, a, s, &r))
        if (r.count > FEW_POINTS)
            drop_decided(&inner, &r);
    work_return(work, &inner);
}

/* Sets q's column layout and ghosts, and returns the local column of each coarse point that this rank sees. */
static int32_t *number_coarse_points(Work *work, const Amg *amg, const LevelMatrix *a, const int32_t *mark, Rows *q)
{
    int32_t rows = a->rows.csr.rows, seen = a->rows.csr.columns, count,
            *number = work_alloc(work, seen + 1, sizeof *number);
    int64_t first = 0, *global = work_alloc(work, seen, sizeof *global);

    RUN(work, flag_marked, seen, .flags = number, .mark = mark, .wanted = POINT_COARSE);

    int32_t *places = array_select(work, number, seen, &count),
            owned = rows == seen ? count : work_read(work, number, rows);
    int32_t *local = work_alloc(work, count, sizeof *local);

    q->column_layout = coarse_layout(work, amg, owned, 1, &first);
    RUN(work, globalize, rows, .global = global, .local = number, .numbering = {first, INT32_MAX, 0, NULL});
    halo_fill(work, a->halo, global, sizeof *global);
    q->ghosts =
        ghosts_find(work, q->column_layout, array_gather(work, global, places, count, sizeof *global), count, local);
    RUN(work, scatter, count, .to = number, .from = local, .index = places, .size = sizeof *local);
    work_free(work, global);
    return number;
}

static bool choose_factors(Work *work, const Amg *amg, Transfer *transfer, const LevelMatrix *a)
{
    const Csr *csr = &a->rows.csr;
    Splitting s =
        splitting_of(work, a, work_alloc(work, csr->entries, 1), work_alloc(work, csr->columns, sizeof(int32_t)));
    Rows m = a->rows, q = {.row_layout = a->rows.row_layout};

    split_points(work, amg, a, &s);

    int32_t *number = number_coarse_points(work, amg, a, s.mark, &q);

    if (!work_ok(work) || !coarsening_helps(q.row_layout, q.column_layout))
        return false;
    m.csr.start = work_alloc(work, csr->rows + 1, sizeof(int32_t));
    q.csr.start = work_alloc(work, csr->rows + 1, sizeof(int32_t));
    RUN(work, factor_lengths, teams_of(&s), .s = s, .m_lengths = m.csr.start, .q_lengths = q.csr.start);
    m.csr = csr_allocate(work, csr->rows, csr->columns, m.csr.start);
    q.csr = csr_allocate(work, csr->rows, q.column_layout->count + q.ghosts.count, q.csr.start);
    RUN(work, factor_columns, teams_of(&s), .s = s, .m = m.csr, .q = q.csr, .coarse_number = number);
    *transfer =
        (Transfer){.strong = s.strong, .mark = s.mark, .m = m, .q = q, .mq = rows_product_pattern(work, &m, &q)};
    return true;
}

static Rows full_interpolation(Work *work, const Transfer *transfer, const LevelMatrix *a, double *factors)
{
    Splitting s = splitting_of(work, a, transfer->strong, transfer->mark);
    Rows m = transfer->m, q = transfer->q;
    double *beta = work_alloc(work, s.a.columns, sizeof *beta);

    m.csr.values = work_alloc(work, m.csr.entries, sizeof(double));
    q.csr.values = work_alloc(work, q.csr.entries, sizeof(double));
    RUN(work, q_values, teams_of(&s), .s = s, .q = q.csr, .beta = beta);
    halo_fill(work, a->halo, beta, sizeof *beta);
    RUN(work, m_values, teams_of(&s), .s = s, .m = m.csr, .beta = beta, .diagonal = a->diagonal, .factors = factors);
    return rows_product_values(work, &transfer->mq, &m, &q);
}

static Rows truncated_pattern(Work *work, const Rows *w, int32_t most)
{
    int32_t *lengths = work_alloc(work, w->csr.rows + 1, sizeof *lengths);
    Rows p = *w;

    RUN(work, truncated_lengths, w->csr.rows, .lengths = lengths, .start = w->csr.start, .most = most);
    p.csr = csr_allocate(work, w->csr.rows, w->csr.columns, lengths);
    RUN(work, truncated_columns, w->csr.rows, .w = w->csr, .p = p.csr);
    return p;
}

Rows classical_prolongator(Work *work, Amg *amg, Level *level, const LevelMatrix *a)
{
    Transfer *transfer = &level->transfer;
    bool is_new = level->kind == LEVEL_UNDECIDED;

    if (is_new && !choose_factors(work, amg, transfer, a))
        return (Rows){0};

    double *factors = work_alloc(work, a->rows.csr.rows, sizeof *factors);
    Rows w = full_interpolation(work, transfer, a, factors);

    if (is_new) {
        transfer->p = truncated_pattern(work, &w, amg->options.most_entries);
        transfer_keep(work, level);
    }

    Rows p = transfer->p;

    p.csr.values = work_alloc(work, p.csr.entries, sizeof(double));
    RUN(work, truncated_values, p.csr.rows, .w = w.csr, .p = p.csr, .factors = factors);
    return p;
}
