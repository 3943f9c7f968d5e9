/* ILU(0) and exact triangular solves on one rank: the vendor's where the back end has them, and steps elsewhere. */
#include "kernels/factorization.h"

#include "kernels/backend.h"

#include <math.h>

/* Between two points at which the work can be paused. */
enum {
    ENTRIES_FACTORED = 1 << 14,
    ENTRIES_SUBSTITUTED = 1 << 17,
};

enum {
    ELEMENTS_PER_ENTRY = 4 /* of a step, that take as long as an entry of the vendor's triangular solve */
};

static int64_t rows_holding(const Csr *csr, int64_t entries)
{
    return 1 + entries * csr->rows / (1 + (int64_t)csr->entries);
}

static int32_t end_of_rows(const Csr *csr, int64_t first, int64_t rows)
{
    return (int32_t)(first + rows < csr->rows ? first + rows : csr->rows);
}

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

bool factorization_has_chain(Work *work, const Factorization *f, int64_t length)
{
    int32_t rows = f->lu.csr.rows;
    bool is_found = false;

    if (rows <= length)
        return false;

    Work inner = work_nested(work);
    int32_t *links[] = {work_alloc(&inner, rows, sizeof(int32_t)), work_alloc(&inner, rows, sizeof(int32_t))};
    int32_t *any = work_alloc(&inner, 1, sizeof *any);

    for (int upper = 0; upper < 2 && !is_found; upper++) {
        RUN(&inner, link_rows, rows, .lu = f->lu, .upper = upper, .links = links[0]);
        is_found = true;
        for (int done = 0; is_found && (int64_t)1 << done < length; done++) {
            work_set(&inner, any, 0, 1, sizeof *any);
            RUN(&inner, double_links, rows, .links = links[1 - done % 2], .any = any, .before = links[done % 2]);
            is_found = work_read(&inner, any, 0);
        }
    }
    work_return(work, &inner);
    return is_found;
}

void factor_row_by_row(Work *work, Launcher *launch, const Lu *lu, ScalarType type)
{
    int64_t rows = rows_holding(&lu->csr, ENTRIES_FACTORED);

    for (int64_t first = 0; first < lu->csr.rows && work_goes_on(work); first += rows) {
        launch(work->device, type, STEP_factor_in_order, &(Launch){.count = 1, .columns = 1},
               STEP_ARGUMENTS(factor_in_order, .lu = *lu, .first = (int32_t)first,
                              .end = end_of_rows(&lu->csr, first, rows)));
        device_give_way(work->device);
    }
}

void factorization_factor(Work *work, Factorization *f)
{
    const VendorFactorization *vendor = work->device->backend->factorization;

    if (!vendor)
        factor_row_by_row(work, step_launch, &f->lu, f->type);
    else if (vendor_takes(work, f, "an exact ILU(0)", "factor_sweeps and triangular_sweeps"))
        vendor->factor(work, &f->holdings, &f->plan, &f->lu, f->type);
}

void factorization_analyse(Work *work, Factorization *f)
{
    const VendorFactorization *vendor = work->device->backend->factorization;

    if (vendor && vendor_takes(work, f, "an exact triangular solve", "triangular_sweeps"))
        vendor->analyse(work, &f->holdings, &f->plan, &f->lu, f->type);
}

void substitute_row_by_row(Device *device, Launcher *launch, const Lu *lu, ScalarType type, Dense r, Dense z,
                           int32_t columns)
{
    int64_t rows = rows_holding(&lu->csr, ENTRIES_SUBSTITUTED), blocks = (lu->csr.rows + rows - 1) / rows;

    for (int64_t i = 0; i < 2 * blocks; i++) {
        int64_t first = rows * (i < blocks ? i : 2 * blocks - 1 - i);

        launch(device, type, STEP_substitute, &(Launch){.count = 1, .columns = columns},
               STEP_ARGUMENTS(substitute, .lu = *lu, .z = z, .r = r, .first = (int32_t)first,
                              .end = end_of_rows(&lu->csr, first, rows), .backwards = i >= blocks));
        device_give_way(device);
    }
}

void factorization_solve(Device *device, const Factorization *f, Dense r, Dense z, int32_t columns)
{
    if (!f->plan)
        substitute_row_by_row(device, step_launch, &f->lu, f->type, r, z, columns);
    for (int32_t column = 0; f->plan && column < columns; column++) {
        device_pace(device, (int64_t)f->lu.csr.entries * ELEMENTS_PER_ENTRY);
        device->backend->factorization->solve(device, f->plan, dense_from_column(r, f->type, column).data,
                                              dense_from_column(z, f->type, column).data);
    }
}
