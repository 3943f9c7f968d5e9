/* Multiplying by a Storage: one part writes every row, and the others add to it. */
#include "kernels/backend.h"

enum {
    ENTRIES_PER_ELEMENT = 4 /* that take as long as one element of a step */
};

Multiply multiply_columns(const Multiply *multiply, ScalarType type, int32_t first)
{
    Multiply part = *multiply;
    Dense *operands[] = {&part.y, &part.x, &part.z, &part.u, &part.v, &part.dot};

    part.columns = multiply->columns - first < MULTIPLY_COLUMNS ? multiply->columns - first : MULTIPLY_COLUMNS;
    for (size_t i = 0; i < COUNT_OF(operands); i++)
        *operands[i] = dense_from_column(*operands[i], type, first);
    if (part.beta.re == 0 && part.beta.im == 0)
        part.z.data = NULL;
    return part;
}

/* The vendor's kernel knows only y = alpha A x + beta y. Fused multiplies use ours, on the same CSR arrays. */
static bool multiply_by_vendor(Device *device, const Storage *storage, ScalarType type, const void *stored,
                               const Multiply *m)
{
    Number beta = {m->accumulate, 0};

    if (!storage->vendor || m->scale || m->dot.data || m->u.data || m->v.data || (m->z.data && m->z.data != m->y.data))
        return false;
    if (!m->accumulate && m->z.data)
        beta = m->beta;
    for (int32_t c = 0; c < m->columns; c++)
        device->backend->vendor->multiply(device, storage->vendor, type, stored, m->alpha,
                                          dense_from_column(m->x, type, c).data, beta,
                                          dense_from_column(m->y, type, c).data);
    return true;
}

static void multiply_parts(Device *device, const Storage *storage, ScalarType type, const void *stored, Multiply *m)
{
    const Kernels *kernels = device->backend->kernels[type];
    int32_t rows = storage->pattern.rows,
            first_part_rows = storage->slices.rows ? storage->slices.rows : storage->runs.rows;

    if (!m->accumulate && first_part_rows < rows) {
        kernels->multiply_runs(device, &(Runs){.rows = rows, .threads = 1}, NULL, m);
        m->accumulate = true;
    }
    if (storage->slices.rows) {
        kernels->multiply_slices(device, &storage->slices, stored, m);
        m->accumulate = true;
    }
    if (storage->runs.rows)
        kernels->multiply_runs(device, &storage->runs,
                               (const char *)stored + storage->sliced_values * scalar_size(type), m);
}

void storage_multiply(Device *device, const Storage *storage, ScalarType type, const void *stored,
                      const Multiply *multiply)
{
    for (int32_t first = 0; first < multiply->columns; first += MULTIPLY_COLUMNS) {
        Multiply part = multiply_columns(multiply, type, first);

        device_pace(device, (int64_t)storage->pattern.entries * part.columns / ENTRIES_PER_ELEMENT);
        if (!multiply_by_vendor(device, storage, type, stored, &part))
            multiply_parts(device, storage, type, stored, &part);
    }
}

void storage_finish_dot(Device *device, int32_t columns, const Reduction *reduction)
{
    device->backend->finish_dot(device, columns, reduction);
}
