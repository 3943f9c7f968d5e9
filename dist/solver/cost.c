/* Predicts what a way of solving costs. */
#include "dist/solver/cost.h"

#include "dist/comm/comm.h"
#include "kernels/pool.h"

#include <math.h>

/* In seconds, for real numbers in double precision. */
typedef struct {
    double launch, entry;                /* of a multiply */
    double analysed_row, analysed_entry; /* on the host */
    double flop, factor_entry;           /* of a factorisation */
    double pivot;                        /* on its longest chain */
    double solved_entry;
} Speeds;

static const Speeds GPU = {4e-6, 3.7e-12, 2.5e-7, 5e-9, 6e-14, 2e-11, 1.2e-6, 8e-12};
static const Speeds CPU = {0, 6e-10, 1.3e-6, 4e-8, 1.8e-11, 8e-9, 0, 1.1e-9};

/* In multiplies and in launches. A GPU takes long over triangular factors, and a CPU does not. */
typedef struct {
    const PrecondType *precond;
    double set_up, work, launches, host_set_up, host_work;
} Effort;

static const Effort EFFORTS[] = {
    {&amg_preconditioner, 350, 7, 60, 260, 6},     {&schur_preconditioner, 700, 14, 150, 350, 10},
    {&ic0_preconditioner, 300, 20, 500, 150, 3},   {&ilu0_preconditioner, 300, 20, 500, 150, 3},
    {&split_preconditioner, 400, 24, 560, 200, 5}, {&ilut_preconditioner, 2e5, 60, 3000, 2000, 12},
};

static const Speeds *speeds_of(const Matrix *a)
{
    return device_is_gpu(a->pattern->group->device) ? &GPU : &CPU;
}

/* Nested dissection of a mesh is dominated by its largest separators, and a mesh of two dimensions has many levels of
 * smaller ones beside them. */
Cost cost_of_factors(const Matrix *a, const Diagnosis *d)
{
    const Speeds *speeds = speeds_of(a);
    double rows = (double)a->pattern->row_layout->size, stored = (double)a->pattern->entries, s = d->separator;
    double sides = d->hermitian || d->symmetric ? 1 : 2, width = (double)scalar_size(a->type) / 8;
    double entries = sides * fmin(rows * rows / 2, stored + 9 * s * s + 1.2 * rows * log2(1 + s) * (s * s < 30 * rows));
    double flops = sides * fmin(rows * rows * rows / 3, 6 * s * s * s) * (scalar_is_complex(a->type) ? 4 : 1);
    double memory = (double)pool_limit(a->pattern->group->device);
    Cost cost = {.set_up = rows * speeds->analysed_row + stored * speeds->analysed_entry + 500 * speeds->launch};

    cost.set_up += flops * speeds->flop + entries * width * speeds->factor_entry + 4 * s * speeds->pivot;
    cost.step = 2 * (2 * entries / sides * width * speeds->solved_entry + 100 * speeds->launch);
    comm_broadcast(a->pattern->group, &memory, sizeof memory);
    if (entries * (scalar_is_complex(a->type) ? 8 : 4) > 4 * memory)
        cost.set_up = INFINITY;
    return cost;
}

Cost cost_of_iterating(const Matrix *a, const Method *method, const PrecondType *precond)
{
    const Speeds *speeds = speeds_of(a);
    const Layout *layout = a->pattern->row_layout;
    double per_entry = speeds->entry * (double)scalar_size(a->type) / 8 / layout->ranks_used;
    double multiply = (double)a->pattern->entries * per_entry, vector = (double)layout->size * per_entry;
    double applications = method == &bicgstab_method ? 2 : 1;
    double vectors = method == &gmres_method || method == &fgmres_method ? 70 : 10 * applications;
    Effort effort = {.set_up = 3, .host_set_up = 2};

    for (size_t i = 0; i < COUNT_OF(EFFORTS); i++)
        effort = EFFORTS[i].precond == precond ? EFFORTS[i] : effort;
    if (speeds == &CPU) {
        effort.set_up = effort.host_set_up;
        effort.work = effort.host_work;
    }
    return (Cost){
        .set_up = effort.set_up * (multiply + 3 * vector) + 30 * effort.launches * speeds->launch,
        .step = applications * ((1 + effort.work) * (multiply + vector) + (5 + effort.launches) * speeds->launch)
                + vectors * vector,
    };
}
