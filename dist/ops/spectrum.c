/* The power method. */
#include "dist/ops/spectrum.h"

#include "dist/linear/multiply.h"
#include "kernels/steps.h"

double estimate_radius(Work *work, const Matrix *a, const void *scale, int iterations)
{
    Layout *layout = a->pattern->row_layout;
    Vector x = vector_temporary(work, layout, a->type, 1), y = vector_temporary(work, layout, a->type, 1);
    double growth = 1;

    if (!work_agree(work))
        return 0;
    RUN_COLUMNS(work->device, x.type, random_vector, layout->count, 1, NULL, .y = x.dense, .first = layout->first);
    for (int i = 0; i < iterations && growth > 0; i++) {
        Vector next = y;

        matrix_apply_fused(
            a, &(Multiply){.columns = 1, .y = y.dense, .x = x.dense, .alpha = {1 / growth, 0}, .scale = scale}, NULL);
        vector_norm(&y, &growth);
        y = x;
        x = next;
    }
    return 1.1 * growth;
}
