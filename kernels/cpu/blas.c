/* Loads OpenBLAS. */
#include "kernels/cpu/blas.h"

#include <dlfcn.h>
#include <stdlib.h>

Blas blas;

/* It would start a thread for every core. And an OpenBLAS that is older than the processor takes slow kernels. */
void blas_configure(bool has_avx512)
{
    setenv("OPENBLAS_NUM_THREADS", "1", 0);
    if (has_avx512)
        setenv("OPENBLAS_CORETYPE", "SkylakeX", 0);
}

Status blas_load(Error *err)
{
    if (blas.gemm[0])
        return STATUS_OK;
    void *library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
    void (*set_threads)(int) = library ? (void (*)(int))dlsym(library, "openblas_set_num_threads") : NULL;

    if (!set_threads)
        return fail(err, STATUS_UNSUPPORTED, "LU on the CPU needs OpenBLAS: %s. Install it, as libopenblas0 on Debian",
                    dlerror());
    set_threads(1); /* the bits would depend on their number, and other ranks have the other cores */
    for (int type = 0; type < SCALAR_TYPE_COUNT; type++) {
        char name[8];

        snprintf(name, sizeof name, "%cgemv_", "dszc"[type]);
        blas.gemv[type] = (Gemv *)dlsym(library, name);
        name[4] = 'm';
        blas.gemm[type] = (Gemm *)dlsym(library, name);
    }
    return STATUS_OK;
}
