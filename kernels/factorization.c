/* ILU(0) and exact triangular solves on one rank: the vendor's where the back end has them, and steps elsewhere. */
#include "kernels/factorization.h"

#include "kernels/backend.h"

#include <math.h>

void factorization_create(Work *work, Factorization *f, const Csr *pattern, ScalarType type)
{
    *f = (Factorization){.lu.csr = *pattern, .type = type};
    f->lu.csr.values = work_alloc(work, pattern->entries, scalar_size(type));
    f->lu.diagonal = work_keep(work, &f->holdings, work_alloc(work, pattern->rows, sizeof(int32_t)));
    csr_keep(work, &f->holdings, &f->lu.csr);
    RUN(work, find_diagonals, pattern->rows, .lu = f->lu);
}

void factorization_release(Device *device, Factorization *f)
{
    if (f->plan)
        device->backend->factorization->destroy(device, f->plan);
    holdings_release(device, &f->holdings);
    *f = (Factorization){0};
}

/* Whether the vendor's library is to be called. `sweeps` names the parameter that does without it. */
static bool vendor_takes(Work *work, const Factorization *f, const char *job, const char *sweeps)
{
    int32_t rows = f->lu.csr.rows, most = work->device->backend->factorization->most_rows;

    if (rows > most)
        work_fail(work, STATUS_LIMIT,
                  "%s on this GPU takes at most %d rows on one rank, not %d; use more ranks, or set %s", job, most,
                  rows, sweeps);
    return work_ok(work) && rows > 0;
}

bool factorization_has_dense_rows(Work *work, const Factorization *f)
{
    const Csr *csr = &f->lu.csr;
    int32_t *counts = work_alloc(work, csr->rows + 1, sizeof *counts);

    RUN(work, count_idle_visits, csr->rows, .lu = f->lu, .counts = counts);
    int64_t idle = work_ok(work) ? work->device->backend->scan(work, counts, csr->rows) : 0;

    work_free(work, counts);
    return idle >= fmin(INT32_MAX, (double)USUAL_LENGTH_RATIO * csr->entries + 1);
}

void factorization_factor(Work *work, Factorization *f)
{
    const VendorFactorization *vendor = work->device->backend->factorization;

    if (!vendor)
        RUN_TYPED(work, f->type, factor_in_order, 1, .lu = f->lu);
    else if (vendor_takes(work, f, "an exact ILU(0)", "factor_sweeps and triangular_sweeps"))
        vendor->factor(work, &f->holdings, &f->plan, &f->lu, f->type);
}

void factorization_analyse(Work *work, Factorization *f)
{
    const VendorFactorization *vendor = work->device->backend->factorization;

    if (vendor && vendor_takes(work, f, "an exact triangular solve", "triangular_sweeps"))
        vendor->analyse(work, &f->holdings, &f->plan, &f->lu, f->type);
}

void factorization_solve(Device *device, const Factorization *f, Dense r, Dense z, int32_t columns)
{
    if (!f->plan)
        RUN_COLUMNS(device, f->type, substitute, 1, columns, NULL, .lu = f->lu, .z = z, .r = r);
    for (int32_t column = 0; f->plan && column < columns; column++)
        device->backend->factorization->solve(device, f->plan, dense_from_column(r, f->type, column).data,
                                              dense_from_column(z, f->type, column).data);
}
