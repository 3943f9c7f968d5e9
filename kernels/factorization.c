/* ILU(0) and exact triangular solves on one rank: the vendor's where the back end has them, and steps elsewhere. */
#include "kernels/factorization.h"

#include "kernels/backend.h"

void factorization_create(Work *work, Factorization *f, const Csr *pattern, ScalarType type)
{
    *f = (Factorization){.lu.csr = *pattern, .type = type};
    f->lu.csr.values = work_alloc(work, pattern->entries, scalar_size(type));
    f->lu.diagonal = work_keep(work, &f->holdings, work_alloc(work, pattern->rows, sizeof(int32_t)));
    csr_keep(work, &f->holdings, &f->lu.csr);
    RUN(work, find_diagonals, pattern->rows, f->lu);
}

void factorization_release(Device *device, Factorization *f)
{
    if (f->plan)
        device->backend->factorization->destroy(device, f->plan);
    holdings_release(device, &f->holdings);
    *f = (Factorization){0};
}

void factorization_factor(Work *work, Factorization *f)
{
    const VendorFactorization *vendor = work->device->backend->factorization;

    if (!vendor)
        RUN_TYPED(work, f->type, factor_in_order, 1, f->lu);
    else if (work_ok(work) && f->lu.csr.rows > 0)
        vendor->factor(work, &f->holdings, &f->plan, &f->lu, f->type);
}

void factorization_analyse(Work *work, Factorization *f)
{
    const VendorFactorization *vendor = work->device->backend->factorization;

    if (vendor && work_ok(work) && f->lu.csr.rows > 0)
        vendor->analyse(work, &f->holdings, &f->plan, &f->lu, f->type);
}

void factorization_solve(Device *device, const Factorization *f, Dense r, Dense z, int32_t columns)
{
    if (!f->plan)
        RUN_COLUMNS(device, f->type, substitute, 1, columns, NULL, f->lu, z, r);
    for (int32_t column = 0; f->plan && column < columns; column++)
        device->backend->factorization->solve(device, f->plan, dense_from_column(r, f->type, column).data,
                                              dense_from_column(z, f->type, column).data);
}
