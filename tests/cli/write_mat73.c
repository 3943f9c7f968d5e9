/* Writes a system as the SuiteSparse collection does, in MATLAB's version 7.3, which SciPy cannot write.
 *
 *   write_mat73 FILE        Problem.A = [4 0; 1 3], Problem.b = [5; 6] */
#include <matio.h>

int main(int count, char **words)
{
    mat_t *file = count == 2 ? Mat_CreateVer(words[1], NULL, MAT_FT_MAT73) : NULL;
    mat_sparse_t a = {3, (mat_uint32_t[]){0, 1, 1}, 3, (mat_uint32_t[]){0, 2, 3}, 3, 3, (double[]){4, 1, 3}};
    matvar_t *fields[] = {Mat_VarCreate("A", MAT_C_SPARSE, MAT_T_DOUBLE, 2, (size_t[]){2, 2}, &a, 0),
                          Mat_VarCreate("b", MAT_C_DOUBLE, MAT_T_DOUBLE, 2, (size_t[]){2, 1}, (double[]){5, 6}, 0),
                          NULL};
    matvar_t *problem = Mat_VarCreate("Problem", MAT_C_STRUCT, MAT_T_STRUCT, 2, (size_t[]){1, 1}, fields, 0);
    int failure = !file || Mat_VarWrite(file, problem, MAT_COMPRESSION_ZLIB) || Mat_Close(file);

    Mat_VarFree(problem);
    return failure;
}
