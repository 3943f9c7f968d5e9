/* Products of matrices, as clients ask for them. */
#include "dist/linear/product.h"

#include <inttypes.h>

#include "dist/linear/entries.h"
#include "dist/linear/galerkin.h"
#include "kernels/arrays.h"

struct ProductPlan {
    Device *device;
    ProductKind kind;
    uint64_t a_version, b_version; /* of the operands' patterns */
    RowsProduct ab;
    Galerkin ptap;
    Pattern *result;
    Holdings holdings;
};

void product_plan_destroy(ProductPlan *plan)
{
    if (!plan)
        return;
    pattern_release(plan->result);
    holdings_release(plan->device, &plan->holdings);
    host_free(plan);
}

static Status check_sizes(ProductKind kind, const Pattern *a, const Pattern *b, Error *err)
{
    if (!layout_equal(a->column_layout, b->row_layout)
        || (kind == PRODUCT_PTAP && !layout_equal(a->row_layout, b->row_layout)))
        return fail(err, STATUS_INVALID, "%s, but A is %" PRId64 " x %" PRId64 " and %s is %" PRId64 " x %" PRId64,
                    kind == PRODUCT_AB ? "A B needs as many rows in B as columns in A"
                                       : "P'AP needs a square A with as many rows as P",
                    a->row_layout->size, a->column_layout->size, kind == PRODUCT_AB ? "B" : "P", b->row_layout->size,
                    b->column_layout->size);
    return STATUS_OK;
}

static bool plan_fits(const ProductPlan *plan, ProductKind kind, const Matrix *a, const Matrix *b,
                      const FormatOptions *options)
{
    const FormatOptions wanted = options ? *options : (FormatOptions){0}, *held = plan ? &plan->result->options : NULL;

    return plan && plan->kind == kind && plan->a_version == a->pattern->version
           && plan->b_version == b->pattern->version && held->format == wanted.format
           && held->slice_height == wanted.slice_height && held->sort_window == wanted.sort_window
           && held->vendor == wanted.vendor;
}

static Rows rows_in_type(Work *work, const Matrix *matrix, ScalarType type)
{
    Rows rows = matrix_rows(work, matrix);

    if (type != rows.type)
        rows.csr.values = array_convert(work, rows.csr.values, rows.type, type, rows.csr.entries);
    rows.type = type;
    return rows;
}

static void plan_build(Work *work, ProductPlan *plan, const Rows *a, const Rows *b, const FormatOptions *options)
{
    if (plan->kind == PRODUCT_AB) {
        plan->ab = rows_product_pattern(work, a, b);
        rows_product_keep(work, &plan->holdings, &plan->ab);
    } else {
        plan->ptap = galerkin_pattern(work, a, b);
        galerkin_keep(work, &plan->holdings, &plan->ptap);
    }
    plan->result = pattern_create(work, plan->kind == PRODUCT_AB ? &plan->ab.result : &plan->ptap.rap.result, options);
}

static Matrix *plan_run(Work *work, const ProductPlan *plan, const Rows *a, const Rows *b)
{
    Rows c;

    if (plan->kind == PRODUCT_AB) {
        c = rows_product_values(work, &plan->ab, a, b);
    } else {
        Rows r = galerkin_restriction(work, &plan->ptap, b, false);

        c = galerkin_values(work, &plan->ptap, &r, a, b);
    }

    Matrix *product = matrix_with_values(work, plan->result, c.type, c.csr.values, c.type);

    if (product)
        matrix_refuse_overflow(work, product, "the product");
    return product;
}

Status matrix_product(ProductKind kind, const Matrix *a, const Matrix *b, const FormatOptions *options,
                      ProductPlan **plan, Matrix **out, bool *reused, Error *err)
{
    if (check_sizes(kind, a->pattern, b->pattern, err))
        return err->status;
    *reused = plan_fits(*plan, kind, a, b, options);

    Work work = work_begin(a->pattern->group, err);
    ScalarType type = scalar_type_of(scalar_is_complex(a->type) || scalar_is_complex(b->type),
                                     scalar_is_single(a->type) && scalar_is_single(b->type));
    Rows a_rows = rows_in_type(&work, a, type), b_rows = a == b ? a_rows : rows_in_type(&work, b, type);
    ProductPlan *used = *reused ? *plan : host_calloc(1, sizeof *used);

    if (!used) {
        work_fail(&work, STATUS_NO_MEMORY, "the host has no memory for a product's plan");
        return work_finish(&work);
    }
    if (!*reused) {
        *used = (ProductPlan){
            .device = work.device, .kind = kind, .a_version = a->pattern->version, .b_version = b->pattern->version};
        plan_build(&work, used, &a_rows, &b_rows, options);
    }

    Status status = matrix_finish(&work, plan_run(&work, used, &a_rows, &b_rows), out);

    if (!*reused)
        product_plan_destroy(status == STATUS_OK ? *plan : used);
    if (status == STATUS_OK)
        *plan = used;
    return status;
}
