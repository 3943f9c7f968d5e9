/* Equilibration of a host matrix, by Ruiz's iteration in powers of two. */
#include "dist/host/host_csr.h"

enum {
    EQUILIBRATION_ROUNDS = 12
};

/* Divides each scale by about the root of its line's largest entry, and clears that. True if any changed. */
static bool rescale(double *scales, double *largest, int32_t count)
{
    bool changed = false;

    for (int32_t i = 0; i < count; i++) {
        int exponent = largest[i] > 0 ? ilogb(largest[i]) / 2 : 0;

        scales[i] = ldexp(scales[i], -exponent);
        largest[i] = 0;
        changed |= exponent != 0;
    }
    return changed;
}

bool host_equilibrate(Task *task, const HostCsr *a, HostScaling *scaling)
{
    size_t n = (size_t)a->rows;
    double *scales = task_alloc(task, 2 * n, sizeof *scales); /* rows, then columns */
    double *largest = task_alloc(task, 2 * n, sizeof *largest);
    bool changed = true;

    if (!scales || !largest)
        return false;
    for (size_t i = 0; i < 2 * n; i++)
        scales[i] = 1;
    for (int round = 0; changed && round < EQUILIBRATION_ROUNDS && task_ok(task); round++) {
        for (int32_t row = 0; row < a->rows; row++) {
            for (int32_t entry = a->offsets[row]; entry < a->offsets[row + 1]; entry++) {
                size_t column = n + (size_t)a->columns[entry];
                double size = magnitude(a->values[entry]) * scales[row] * scales[column];

                largest[row] = fmax(largest[row], size);
                largest[column] = fmax(largest[column], size);
            }
        }
        changed = rescale(scales, largest, a->rows);
        changed |= rescale(scales + n, largest + n, a->rows);
    }
    task_free(task, largest);
    *scaling = (HostScaling){scales, scales + n};
    return task_ok(task);
}

void host_scale(HostCsr *a, const HostScaling *scaling)
{
    for (int32_t row = 0; row < a->rows; row++)
        for (int32_t entry = a->offsets[row]; entry < a->offsets[row + 1]; entry++)
            a->values[entry] = a->values[entry] * scaling->rows[row] * scaling->columns[a->columns[entry]];
}

/* R A C = L U gives A = (R^-1 L R) (R^-1 U C^-1). */
void host_unscale_factors(HostFactors *factors, const HostScaling *scaling)
{
    HostCsr *lu = &factors->lu;

    for (int32_t row = 0; row < lu->rows; row++) {
        double row_scale = scaling->rows[factors->row_order[row]];

        for (int32_t entry = lu->offsets[row]; entry < lu->offsets[row + 1]; entry++) {
            int32_t column = lu->columns[entry];

            if (column < row)
                lu->values[entry] *= scaling->rows[factors->row_order[column]] / row_scale;
            else
                lu->values[entry] = lu->values[entry] / row_scale / scaling->columns[factors->column_order[column]];
        }
    }
}
