/* The triple product. */
#include "dist/linear/galerkin.h"

#include "kernels/steps.h"

Galerkin galerkin_pattern(Work *work, const Rows *a, const Rows *p)
{
    Galerkin galerkin;

    galerkin.r = rows_transpose(work, p, &galerkin.to_r);
    galerkin.ap = rows_product_pattern(work, a, p);
    galerkin.rap = rows_product_pattern(work, &galerkin.r, &galerkin.ap.result);
    return galerkin;
}

void galerkin_keep(Work *work, Holdings *holdings, const Galerkin *galerkin)
{
    rows_keep(work, holdings, &galerkin->r);
    remap_keep(work, holdings, &galerkin->to_r);
    rows_product_keep(work, holdings, &galerkin->ap);
    rows_product_keep(work, holdings, &galerkin->rap);
}

Rows galerkin_restriction(Work *work, const Galerkin *galerkin, const Rows *p, bool conjugated)
{
    Rows r = galerkin->r;
    Dense values = {remap_values(work, &galerkin->to_r, p->csr.values, p->type), 0};

    if (conjugated && scalar_is_complex(p->type) && work_ok(work))
        RUN_COLUMNS(work->device, p->type, conjugate_copy, r.csr.entries, 1, NULL, .y = values, .x = values);
    r.type = p->type;
    r.csr.values = values.data;
    return r;
}

Rows galerkin_values(Work *work, const Galerkin *galerkin, const Rows *r, const Rows *a, const Rows *p)
{
    Rows ap = rows_product_values(work, &galerkin->ap, a, p), rap = rows_product_values(work, &galerkin->rap, r, &ap);

    work_free(work, ap.csr.values);
    return rap;
}
