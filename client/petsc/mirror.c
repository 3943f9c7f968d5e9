/* Keeps a copy of a Mat in the daemon, with its solvers, and sends as little as each change needs. */
#include <petsc/private/petscimpl.h>

#include "plugin.h"

enum {
    LARGEST_NODE = 32 /* that multigrid and the split take; a larger block is only a way of storing */
};

/* This rank's rows, as CSR. */
typedef struct {
    PetscInt count;
    int64_t *offsets;
    PetscInt *columns;
    PetscScalar *values;
    uint64_t hash; /* of the pattern */
    bool is_finite;
} Rows;

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
    do
        hash = mix(hash, (unsigned char)*text);
    while (*text++);
    return hash;
}

static PetscErrorCode on_all_ranks(Mat a, bool *condition)
{
    int holds = *condition;

    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &holds, 1, MPI_INT, MPI_LAND, PetscObjectComm((PetscObject)a)));
    *condition = holds;
    return PETSC_SUCCESS;
}

static PetscErrorCode count_entries(Mat a, PetscInt first, Rows *rows)
{
    PetscCall(PetscCalloc1((size_t)rows->count + 1, &rows->offsets));
    for (PetscInt row = 0, length; row < rows->count; row++) {
        PetscCall(MatGetRow(a, first + row, &length, NULL, NULL));
        rows->offsets[row + 1] = rows->offsets[row] + length;
        PetscCall(MatRestoreRow(a, first + row, &length, NULL, NULL));
    }
    return PETSC_SUCCESS;
}

static PetscErrorCode copy_rows(Mat a, Rows *rows)
{
    PetscInt first, end, width, length;
    const PetscInt *columns;
    const PetscScalar *values;

    PetscCall(MatGetOwnershipRange(a, &first, &end));
    PetscCall(MatGetSize(a, NULL, &width));
    *rows = (Rows){.count = end - first, .hash = (uint64_t)width, .is_finite = true};
    PetscCall(count_entries(a, first, rows));
    PetscCall(PetscMalloc2(rows->offsets[rows->count], &rows->columns, rows->offsets[rows->count], &rows->values));
    for (PetscInt row = 0; row < rows->count; row++) {
        PetscCall(MatGetRow(a, first + row, &length, &columns, &values));
        rows->hash = mix(rows->hash, ~(uint64_t)length);
        for (PetscInt i = 0; i < length; i++) {
            rows->columns[rows->offsets[row] + i] = columns[i];
            rows->values[rows->offsets[row] + i] = values[i];
            rows->hash = mix(rows->hash, (uint64_t)columns[i]);
            rows->is_finite &= isfinite(PetscRealPart(values[i])) && isfinite(PetscImaginaryPart(values[i]));
        }
        PetscCall(MatRestoreRow(a, first + row, &length, &columns, &values));
    }
    return on_all_ranks(a, &rows->is_finite);
}

/* A Mat that does not store whole rows, such as a nest or one triangle, is converted first. */
static PetscErrorCode read_rows(Mat a, Rows *rows)
{
    PetscBool has_no_entries, has_rows, is_partial;
    Mat whole;

    PetscCall(PetscObjectTypeCompareAny((PetscObject)a, &has_no_entries, MATSHELL, MATMFFD, MATPYTHON,
                                        MATSCHURCOMPLEMENT, ""));
    PetscCheck(!has_no_entries, PetscObjectComm((PetscObject)a), PETSC_ERR_SUP,
               "sparsed needs the operator's entries, but it is matrix-free. To precondition it with sparsed, give "
               "-ksp_type fgmres -pc_type ksp -ksp_ksp_type sparsed");
    PetscCall(MatHasOperation(a, MATOP_GET_ROW, &has_rows));
    PetscCall(PetscObjectTypeCompareAny((PetscObject)a, &is_partial, MATSEQSBAIJ, MATMPISBAIJ, MATNEST, ""));
    if (has_rows && !is_partial)
        return copy_rows(a, rows);
    PetscCall(MatConvert(a, MATAIJ, MAT_INITIAL_MATRIX, &whole));
    PetscCall(copy_rows(whole, rows));
    return MatDestroy(&whole);
}

PetscErrorCode mirror_clear(Mirror *mirror)
{
    if (connections_are_open()) {
        sparsed_mpi_solver_free(mirror->solvers[0]);
        sparsed_mpi_solver_free(mirror->solvers[1]);
        sparsed_mpi_matrix_free(mirror->matrix);
    }
    PetscCall(VecDestroy(&mirror->probe));
    PetscCall(VecDestroy(&mirror->product));
    *mirror = (Mirror){.patterns_sent = mirror->patterns_sent, .values_sent = mirror->values_sent};
    return PETSC_SUCCESS;
}

static PetscErrorCode send_rows(Mirror *mirror, sparsed_mpi *mpi, Mat a, const sparsed_storage *storage,
                                const Rows *rows)
{
    MPI_Comm communicator = PetscObjectComm((PetscObject)a);
    const sparsed_array values = sparsed_array_of(SCALAR_TYPE, rows->values, rows->offsets[rows->count]);
    bool has_same_pattern = mirror->matrix && mirror->pattern_hash == rows->hash;
    PetscInt height, width;

    PetscCall(on_all_ranks(a, &has_same_pattern));
    if (has_same_pattern) {
        CALL_SPARSED(communicator, mpi, sparsed_mpi_matrix_update(mirror->matrix, values, NULL));
        mirror->values_sent++;
        return PETSC_SUCCESS;
    }
    PetscCall(mirror_clear(mirror));
    PetscCall(MatGetSize(a, &height, &width));

    const sparsed_pattern pattern = {
        .rows = height,
        .cols = width,
        .row_indices = sparsed_i64(rows->offsets, rows->count + 1),
        .col_indices = sparsed_array_of(sizeof(PetscInt) == 4 ? SPARSED_I32 : SPARSED_I64, rows->columns, values.count),
        .storage = storage};
    CALL_SPARSED(communicator, mpi, sparsed_mpi_matrix_from_csr(mpi, &pattern, values, &mirror->matrix));
    mirror->pattern_hash = rows->hash;
    mirror->patterns_sent++;
    return PETSC_SUCCESS;
}

static PetscErrorCode note_as_sent(Mirror *mirror, Mat a)
{
    PetscScalar *probe;
    PetscInt first, end;

    PetscCall(VecDestroy(&mirror->probe));
    PetscCall(VecDestroy(&mirror->product));
    PetscCall(MatCreateVecs(a, &mirror->probe, &mirror->product));
    PetscCall(VecGetOwnershipRange(mirror->probe, &first, &end));
    PetscCall(VecGetArrayWrite(mirror->probe, &probe));
    for (PetscInt i = first; i < end; i++)
        probe[i - first] = (PetscReal)(1 + (double)(mix(1, (uint64_t)i) >> 11) * 0x1p-53);
    PetscCall(VecRestoreArrayWrite(mirror->probe, &probe));
    PetscCall(MatMult(a, mirror->probe, mirror->product));
    PetscCall(PetscObjectGetId((PetscObject)a, &mirror->id));
    return PetscObjectStateGet((PetscObject)a, &mirror->state);
}

/* A Mat's state misses changes to the blocks of a nest, and to arrays that the program owns. PETSc's own methods
 * multiply with the new values all the same, so one multiply looks for them. */
static PetscErrorCode compare(const Mirror *mirror, Mat a, bool *is_same)
{
    PetscObjectId id;
    PetscObjectState state;
    PetscBool is_equal;
    Vec product;

    PetscCall(PetscObjectGetId((PetscObject)a, &id));
    PetscCall(PetscObjectStateGet((PetscObject)a, &state));
    *is_same = mirror->product && id == mirror->id && state == mirror->state;
    PetscCall(on_all_ranks(a, is_same));
    if (!*is_same)
        return PETSC_SUCCESS;
    PetscCall(VecDuplicate(mirror->product, &product));
    PetscCall(MatMult(a, mirror->probe, product));
    PetscCall(VecEqual(product, mirror->product, &is_equal));
    *is_same = is_equal;
    return VecDestroy(&product);
}

PetscErrorCode mirror_follow(Mirror *mirror, sparsed_mpi *mpi, Mat a, const sparsed_storage *storage, bool *is_finite)
{
    Rows rows = {0};
    bool is_same;

    *is_finite = true;
    PetscCall(compare(mirror, a, &is_same));
    if (is_same)
        return PETSC_SUCCESS;
    PetscCall(VecDestroy(&mirror->product));
    PetscCall(read_rows(a, &rows));
    *is_finite = rows.is_finite;

    PetscErrorCode failure = rows.is_finite ? send_rows(mirror, mpi, a, storage, &rows) : PETSC_SUCCESS;
    PetscCall(PetscFree(rows.offsets));
    PetscCall(PetscFree2(rows.columns, rows.values));
    PetscCall(failure);
    return rows.is_finite ? note_as_sent(mirror, a) : PETSC_SUCCESS;
}

/* This rank's `length` rows of the vectors of a null space, which may be NULL. The caller frees the data. */
static PetscErrorCode columns_of(MatNullSpace space, PetscInt length, sparsed_array *columns)
{
    PetscBool has_constant = PETSC_FALSE;
    PetscInt count = 0;
    const Vec *vectors;
    const PetscScalar *vector;
    PetscScalar *all;

    if (space)
        PetscCall(MatNullSpaceGetVecs(space, &has_constant, &count, &vectors));

    const size_t rows = (size_t)length, total = rows * (size_t)(count + (has_constant ? 1 : 0));
    PetscCall(PetscMalloc1(total, &all));
    for (PetscInt i = 0; i < count; i++) {
        PetscCall(VecGetArrayRead(vectors[i], &vector));
        PetscCall(PetscArraycpy(all + rows * (size_t)i, vector, rows));
        PetscCall(VecRestoreArrayRead(vectors[i], &vector));
    }
    for (size_t i = rows * (size_t)count; i < total; i++)
        all[i] = 1;
    *columns = sparsed_array_of(SCALAR_TYPE, all, (int64_t)total);
    return PETSC_SUCCESS;
}

/* The vectors of a MatNullSpace are locked, so its id stands for them. */
static PetscErrorCode solver_key(const sparsed_solve_options *choices, const MatNullSpace spaces[2], uint64_t *key)
{
    *key = mix_text(mix_text(mix_text((uint64_t)choices->block_size, choices->method), choices->preconditioner),
                    choices->parameters);
    for (int i = 0; i < 2; i++) {
        PetscObjectId id = 0;

        if (spaces[i])
            PetscCall(PetscObjectGetId((PetscObject)spaces[i], &id));
        *key = mix(*key, (uint64_t)id);
    }
    return PETSC_SUCCESS;
}

static PetscErrorCode make_solver(Mirror *mirror, sparsed_mpi *mpi, Mat a, const MatNullSpace spaces[2],
                                  sparsed_solve_options choices)
{
    const bool transposed = choices.operation != SPARSED_OP_NONE;
    PetscInt height, width;

    PetscCall(MatGetLocalSize(a, &height, &width));
    PetscCall(columns_of(spaces[0], transposed ? height : width, &choices.null_space));
    PetscCall(columns_of(spaces[1], transposed ? height : width, &choices.near_null));
    sparsed_mpi_solver_free(mirror->solvers[transposed]);

    sparsed_status status = sparsed_mpi_solver_new(mirror->matrix, &choices, &mirror->solvers[transposed]);
    void *null_space = (void *)choices.null_space.data, *near_null = (void *)choices.near_null.data;
    PetscCall(PetscFree(null_space));
    PetscCall(PetscFree(near_null));
    CALL_SPARSED(PetscObjectComm((PetscObject)a), mpi, status);
    return PETSC_SUCCESS;
}

PetscErrorCode mirror_solver(Mirror *mirror, sparsed_mpi *mpi, KSP ksp, sparsed_solve_options choices,
                             sparsed_mpi_solver **solver)
{
    const bool transposed = choices.operation != SPARSED_OP_NONE;
    MatNullSpace spaces[2]; /* the null space, and the near-null space */
    PetscInt row_block, column_block;
    uint64_t key;
    Mat a, p;

    PetscCall(KSPGetOperators(ksp, &a, &p));
    PetscCall((transposed ? MatGetTransposeNullSpace : MatGetNullSpace)(a, &spaces[0]));
    PetscCall(MatGetNearNullSpace(p, &spaces[1]));
    if (!spaces[1])
        PetscCall(MatGetNearNullSpace(a, &spaces[1]));
    PetscCall(MatGetBlockSizes(a, &row_block, &column_block));
    if (row_block > 1 && row_block == column_block
        && (row_block <= LARGEST_NODE || !strcmp(choices.preconditioner, "block_jacobi")))
        choices.block_size = (int32_t)row_block;
    PetscCall(solver_key(&choices, spaces, &key));

    bool is_current = mirror->solvers[transposed] && mirror->solver_keys[transposed] == key;
    PetscCall(on_all_ranks(a, &is_current));
    if (!is_current)
        PetscCall(make_solver(mirror, mpi, a, spaces, choices));
    mirror->solver_keys[transposed] = key;
    *solver = mirror->solvers[transposed];
    return PETSC_SUCCESS;
}
