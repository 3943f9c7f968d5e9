/* An ordinary PETSc program, which knows nothing of sparsed: implicit steps of heat flow and drift along a rod.
 *
 *     mpiexec -n 3 rod -dll_append /path/to/libsparsed-petsc.so -ksp_type sparsed */
#include <petscksp.h>

static PetscErrorCode assemble(Mat a, PetscInt cells, PetscReal drift)
{
    const PetscScalar stencil[] = {-50 - drift, 101 + drift, -50};
    PetscInt first, end;

    PetscCall(MatGetOwnershipRange(a, &first, &end));
    for (PetscInt row = first; row < end; row++) {
        const PetscInt columns[] = {row - 1, row, row + 1 < cells ? row + 1 : -1};

        PetscCall(MatSetValues(a, 1, &row, 3, columns, stencil, INSERT_VALUES));
    }
    PetscCall(MatAssemblyBegin(a, MAT_FINAL_ASSEMBLY));
    return MatAssemblyEnd(a, MAT_FINAL_ASSEMBLY);
}

int main(int argc, char **argv)
{
    const PetscInt cells = 400;
    PetscReal norm;
    Vec before, after;
    KSP ksp;
    Mat a;

    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, cells, cells, 3, NULL, 2, NULL, &a));
    PetscCall(MatCreateVecs(a, &after, &before));
    PetscCall(VecSet(after, 1));
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
    PetscCall(KSPSetOperators(ksp, a, a));
    PetscCall(KSPSetTolerances(ksp, 1e-11, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
    PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
    PetscCall(KSPSetFromOptions(ksp));
    for (int step = 0; step < 3; step++) {
        PetscCall(assemble(a, cells, 10 * step));
        PetscCall(VecCopy(after, before));
        PetscCall(KSPSolve(ksp, before, after));
        PetscCall(VecNorm(after, NORM_2, &norm));
        PetscCall(PetscPrintf(PETSC_COMM_WORLD, "step %d: norm %.10f\n", step, (double)norm));
    }
    PetscCall(KSPDestroy(&ksp));
    PetscCall(VecDestroy(&before));
    PetscCall(VecDestroy(&after));
    PetscCall(MatDestroy(&a));
    return PetscFinalize();
}
