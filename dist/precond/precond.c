/* The table of preconditioners. */
#include "dist/precond/precond.h"

#include <string.h>

static const PrecondType *const PRECONDITIONERS[] = {
    &none_preconditioner,   &jacobi_preconditioner,  &block_jacobi_preconditioner, &chebyshev_preconditioner,
    &ilu0_preconditioner,   &ic0_preconditioner,     &iluk_preconditioner,         &ilut_preconditioner,
    &banded_preconditioner, &schwarz_preconditioner, &lu_preconditioner,           &schur_preconditioner,
    &amg_preconditioner,
};

const PrecondType *precond_at(size_t index)
{
    return index < COUNT_OF(PRECONDITIONERS) ? PRECONDITIONERS[index] : NULL;
}

const PrecondType *precond_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(PRECONDITIONERS); i++)
        if (strcmp(PRECONDITIONERS[i]->name, name) == 0)
            return PRECONDITIONERS[i];
    return NULL;
}
