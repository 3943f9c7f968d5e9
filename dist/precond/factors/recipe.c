/* The host's part of a factorisation: match, scale, order, and then find the pattern or the factors. */
#include "dist/precond/factors/recipe.h"

typedef struct {
    int32_t *row_order, *column_order; /* so far; NULL for the identity */
    HostScaling scaling;
} Transform;

static bool permute(HostJob *job, Transform *transform, const int32_t *row_order, const int32_t *column_order)
{
    HostCsr permuted;

    if (!task_ok(&job->task) || !host_csr_permute(&job->task, &job->a, row_order, column_order, &permuted))
        return false;
    host_csr_free(&job->task, &job->a);
    job->a = permuted;
    transform->row_order = order_compose(&job->task, transform->row_order, row_order, permuted.rows);
    transform->column_order = order_compose(&job->task, transform->column_order, column_order, permuted.rows);
    return task_ok(&job->task);
}

/* Scaling changes only which entries are dropped and which pivots are chosen, so the other rules do without it. */
static bool match_and_scale(HostJob *job, Transform *transform)
{
    const Recipe *recipe = &job->recipe;
    bool scales = recipe->scaling && recipe_gives_values(recipe);
    int32_t *order = NULL;
    HostScaling scaling = {0};

    if (recipe->matching)
        host_match(&job->task, &job->a, &order, &scaling);
    else if (scales)
        host_equilibrate(&job->task, &job->a, &scaling);
    if (scales && task_ok(&job->task)) {
        transform->scaling = scaling;
        host_scale(&job->a, &scaling);
    }
    return order ? permute(job, transform, NULL, order) : task_ok(&job->task);
}

static bool reorder(HostJob *job, Transform *transform)
{
    if (job->recipe.ordering == ORDERING_NATURAL)
        return true;
    int32_t *order = job->recipe.ordering == ORDERING_RCM ? host_order_rcm(&job->task, &job->a)
                                                          : host_order_colours(&job->task, &job->a, &job->colours);

    return permute(job, transform, order, order);
}

static bool find_pattern(HostJob *job)
{
    host_csr_sort_rows(&job->a);
    if (job->recipe.rule == FILL_BAND)
        return host_fill_band(&job->task, &job->a, job->recipe.bandwidth, &job->factors.lu);
    return host_fill_by_level(&job->task, &job->a, job->recipe.level, &job->factors.lu);
}

/* SuperLU is not given a structurally singular matrix, on which it reads outside its arrays. */
static bool factor_completely(HostJob *job, const Transform *transform)
{
    int32_t rank = host_structural_rank(&job->task, &job->a);

    if (rank >= 0 && rank < job->a.rows)
        error_set(&job->task.err, STATUS_NOT_SOLVED, "LU: the matrix is singular: its structural rank is %d of %d",
                  rank, job->a.rows);
    if (host_lu(&job->task, &job->a, &job->recipe.lu, &job->factors, &job->zero_pivot))
        return true;
    if (job->zero_pivot >= 0 && transform->column_order)
        job->zero_pivot = transform->column_order[job->zero_pivot];
    return false;
}

static bool factor(HostJob *job, const Transform *transform)
{
    if (job->recipe.rule == FILL_THRESHOLD)
        return host_ilut(&job->task, &job->a, &job->recipe.ilut, &job->factors, &job->replaced_pivots);
    return job->recipe.rule == FILL_COMPLETE ? factor_completely(job, transform) : find_pattern(job);
}

void host_follow_recipe(void *argument)
{
    HostJob *job = argument;
    HostFactors *factors = &job->factors;
    Transform transform = {0};
    int32_t rows = job->a.rows;

    if (!match_and_scale(job, &transform) || !reorder(job, &transform) || !factor(job, &transform))
        return;
    host_csr_free(&job->task, &job->a);
    if (!transform.row_order && !factors->column_order)
        return;
    factors->row_order = order_compose(&job->task, transform.row_order, factors->row_order, rows);
    factors->column_order = order_compose(&job->task, transform.column_order, factors->column_order, rows);
    if (transform.scaling.rows && task_ok(&job->task))
        host_unscale_factors(factors, &transform.scaling);
}
