/* Point-block Jacobi: the inverse of each node's small block on the diagonal. */
#include "dist/precond/support.h"

enum {
    LARGEST_BLOCK = 64
};

typedef struct {
    PrecondBase base;
    PointBlocks blocks;
} BlockJacobi;

static void invert(Work *work, const BlockJacobi *pc)
{
    const Matrix *a = pc->base.input->matrix;
    const PointBlocks *blocks = &pc->blocks;
    int64_t count = blocks->rows == 0 ? 0 : ((int64_t)blocks->skipped + blocks->rows - 1) / blocks->size + 1;
    void *scratch = work_alloc(work, (int64_t)blocks->rows * blocks->size, scalar_size(a->type));
    int32_t *marker = search_begin(work);
    Csr block_a = matrix_block_a(work, a);

    RUN_TYPED(work, a->type, invert_blocks, count, .blocks = *blocks, .csr = block_a, .scratch = scratch,
              .first_singular = marker);
    refuse_marked_row(work, pc->base.input, marker, "block Jacobi: the block that starts at",
                      " is singular. Check the block size, or try --pc auto");
}

static Status block_jacobi_create(const PrecondInput *input, void **state, Error *err)
{
    const Layout *layout = input->matrix->pattern->row_layout;
    int32_t size = input->block_size;

    if (size > LARGEST_BLOCK)
        return fail(err, STATUS_LIMIT, "block Jacobi: the block size is %d, and the limit is %d", size, LARGEST_BLOCK);
    Work work = work_begin(input->group, err);
    BlockJacobi *pc = precond_allocate(&work, input, sizeof *pc, state);

    if (pc) {
        void *inverses = dense_keep(&work, &pc->base.holdings, layout->count, size, input->matrix->type).data;

        pc->blocks = (PointBlocks){inverses, size, layout->count, (int32_t)(layout->first % size)};
        invert(&work, pc);
    }
    return work_finish(&work);
}

static Status block_jacobi_refresh(void *state, Error *err)
{
    BlockJacobi *pc = state;
    Work work = work_begin(pc->base.input->group, err);

    invert(&work, pc);
    return work_finish(&work);
}

static void apply(const BlockJacobi *pc, const Vector *r, const Vector *z, bool adjoint)
{
    RUN_COLUMNS(pc->base.input->group->device, r->type, apply_blocks, pc->blocks.rows, r->columns, NULL,
                .blocks = pc->blocks, .z = z->dense, .r = r->dense, .adjoint = adjoint);
}

static void block_jacobi_apply(void *state, const Vector *r, Vector *z)
{
    apply(state, r, z, false);
}

static void block_jacobi_apply_adjoint(void *state, const Vector *r, Vector *z)
{
    apply(state, r, z, true);
}

const PrecondType block_jacobi_preconditioner = {
    .name = "block_jacobi",
    .create = block_jacobi_create,
    .refresh = block_jacobi_refresh,
    .apply = block_jacobi_apply,
    .apply_adjoint = block_jacobi_apply_adjoint,
    .memory = precond_base_memory,
    .destroy = precond_base_destroy,
};
