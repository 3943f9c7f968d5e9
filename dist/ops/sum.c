/* alpha A + beta B. The plan says where each stored value's two terms are stored, so new values take one pass. */
#include "dist/ops/sum.h"

#include <inttypes.h>

#include "dist/linear/entries.h"
#include "dist/linear/partition.h"
#include "dist/ops/union.h"
#include "kernels/arrays.h"
#include "kernels/search.h"

struct SumPlan {
    uint64_t a_version, b_version;
    Pattern *result;
    int32_t *a_source, *b_source; /* NULL for an operand on the result's own Pattern */
    Holdings holdings;
};

static bool options_equal(const FormatOptions *a, const FormatOptions *b)
{
    return a->format == b->format && a->slice_height == b->slice_height && a->sort_window == b->sort_window
           && a->vendor == b->vendor;
}

static bool plan_fits(const SumPlan *plan, const Pattern *a, const Pattern *b, const FormatOptions *options)
{
    return plan && plan->a_version == a->version && plan->b_version == b->version
           && options_equal(&plan->result->options, options);
}

/* For each stored value of the result, the place of the operand's term, or -1. */
static int32_t *find_sources(Work *work, SumPlan *plan, const Pattern *operand, const int32_t *positions,
                             const int32_t *place, int32_t count)
{
    if (!work_ok(work) || operand == plan->result)
        return NULL;

    int32_t *source = work_alloc(work, plan->result->stored, sizeof *source);
    int32_t *target = array_gather(work, positions, place, count, sizeof *target);
    int32_t *from = pattern_positions(work, operand);

    work_set(work, source, 0xff, plan->result->stored, sizeof *source);
    RUN(work, scatter, count, .to = source, .from = from, .index = target, .size = sizeof *source);
    work_free(work, target);
    work_free(work, from);
    return work_keep(work, &plan->holdings, source);
}

/* Collective. An operand's Pattern serves if it has every entry and the right format. */
static Pattern *result_pattern(Work *work, const Rows *rows, Pattern *a, Pattern *b, const FormatOptions *options)
{
    int64_t entries = work_sum(work, rows->csr.entries);

    if (!work_ok(work))
        return NULL;
    if (entries == a->entries && options_equal(&a->options, options))
        return pattern_share(a);
    if (entries == b->entries && options_equal(&b->options, options))
        return pattern_share(b);

    Pattern *pattern = pattern_create(work, rows, options);

    partition_inherit(work, pattern, a);
    return pattern;
}

static SumPlan *plan_create(Work *work, Pattern *a, Pattern *b, const FormatOptions *options)
{
    SumPlan *plan = work_ok(work) ? host_alloc(1, sizeof *plan) : NULL;

    if (!plan) {
        work_fail(work, STATUS_NO_MEMORY, "no host memory for the plan of a sum");
        return NULL;
    }
    *plan = (SumPlan){.a_version = a->version, .b_version = b->version};
    if (a == b && options_equal(&a->options, options)) {
        plan->result = pattern_share(a);
        return plan;
    }

    Rows first = pattern_rows(work, a), second = pattern_rows(work, b);
    Union merged = rows_union(work, &first, &second);

    plan->result = result_pattern(work, &merged.rows, a, b, options);

    int32_t *positions = work_ok(work) ? pattern_positions(work, plan->result) : NULL;

    plan->a_source = find_sources(work, plan, a, positions, merged.a_place, first.csr.entries);
    plan->b_source = find_sources(work, plan, b, positions, merged.b_place, second.csr.entries);
    return plan;
}

void sum_plan_destroy(SumPlan *plan)
{
    if (!plan)
        return;
    if (plan->result)
        holdings_release(plan->result->group->device, &plan->holdings);
    pattern_release(plan->result);
    host_free(plan);
}

static Matrix *sum_values(Work *work, const SumPlan *plan, ScalarType type, SumTerm a, SumTerm b)
{
    Matrix *sum = matrix_allocate(work, plan->result, type);
    int32_t *cell = search_begin(work);

    if (!sum)
        return NULL;
    a.source = plan->a_source;
    b.source = plan->b_source;
    RUN_TYPED(work, type, sum_values, plan->result->stored, .to = sum->values, .a = a, .b = b,
              .first_non_finite = cell);
    if (search_result(work, cell) >= 0)
        matrix_refuse_overflow(work, sum, "the sum");
    return sum;
}

static void check_sizes(Work *work, const Pattern *a, const Pattern *b)
{
    if (!layout_equal(a->row_layout, b->row_layout) || !layout_equal(a->column_layout, b->column_layout))
        work_fail(work, STATUS_INVALID,
                  "cannot add matrices of different sizes: %" PRId64 " x %" PRId64 " and %" PRId64 " x %" PRId64,
                  a->row_layout->size, a->column_layout->size, b->row_layout->size, b->column_layout->size);
}

Status matrix_sum(Number alpha, const Matrix *a, Number beta, const Matrix *b, const FormatOptions *options,
                  SumPlan **plan, Matrix **out, bool *reused, Error *err)
{
    Work work = work_begin(a->pattern->group, err);
    FormatOptions format = options ? *options : (FormatOptions){0};
    ScalarType type = scalar_type_of(scalar_is_complex(a->type) || scalar_is_complex(b->type),
                                     scalar_is_single(a->type) && scalar_is_single(b->type));
    bool fits = plan_fits(*plan, a->pattern, b->pattern, &format);
    Matrix *sum = NULL;

    check_sizes(&work, a->pattern, b->pattern);
    factor_check(&work, alpha, type, "alpha");
    factor_check(&work, beta, type, "beta");

    SumPlan *used = fits ? *plan : plan_create(&work, a->pattern, b->pattern, &format);

    if (used && work_ok(&work))
        sum = sum_values(&work, used, type, (SumTerm){a->values, NULL, a->type, alpha},
                         (SumTerm){b->values, NULL, b->type, beta});

    Status status = matrix_finish(&work, sum, out);

    if (!fits)
        sum_plan_destroy(status == STATUS_OK ? *plan : used);
    if (status == STATUS_OK) {
        *plan = used;
        *reused = fits;
    }
    return status;
}
