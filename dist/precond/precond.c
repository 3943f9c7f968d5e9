/* The table of preconditioners, and the life of one. */
#include "dist/precond/precond.h"

#include <string.h>

static const PrecondType *const PRECONDITIONERS[] = {
    &none_preconditioner,   &jacobi_preconditioner,  &block_jacobi_preconditioner, &chebyshev_preconditioner,
    &ilu0_preconditioner,   &ic0_preconditioner,     &iluk_preconditioner,         &ilut_preconditioner,
    &banded_preconditioner, &schwarz_preconditioner, &lu_preconditioner,           &superlu_preconditioner,
    &schur_preconditioner,  &split_preconditioner,   &amg_preconditioner,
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

Status precond_advance(Preconditioner *precond, Stage *stage, Error *err)
{
    const PrecondType *type = precond->type;
    Status status = STATUS_OK;

    *stage = type->advance && precond->phase != PRECOND_READY ? STAGE_MORE : STAGE_DONE;
    if (precond->phase == PRECOND_CREATE)
        status = type->create(&precond->input, &precond->state, err);
    else if (precond->phase == PRECOND_REFRESH)
        status = type->refresh(precond->state, err);
    else if (precond->phase == PRECOND_ADVANCE && type->advance)
        status = type->advance(precond->state, stage, err);
    if (status == STATUS_OK && *stage == STAGE_DONE && precond->input.needs_adjoint)
        status = precond_prepare_adjoint(precond, err);
    precond->phase = status == STATUS_OK && *stage == STAGE_DONE ? PRECOND_READY : PRECOND_ADVANCE;
    return status;
}

void precond_restart(Preconditioner *precond)
{
    precond->is_adjoint_ready = false;
    if (precond->phase == PRECOND_READY && precond->type->refresh)
        precond->phase = PRECOND_REFRESH;
    else
        precond_destroy(precond);
}

void precond_destroy(Preconditioner *precond)
{
    if (precond->state)
        precond->type->destroy(precond->state);
    precond->state = NULL;
    precond->is_adjoint_ready = false;
    precond->phase = PRECOND_CREATE;
}

Status precond_reserve(Preconditioner *precond, int32_t columns, Error *err)
{
    return precond->type->reserve ? precond->type->reserve(precond->state, columns, err) : STATUS_OK;
}

void precond_apply(const Preconditioner *precond, const Vector *r, Vector *z)
{
    precond->type->apply(precond->state, r, z);
}

static bool is_hermitian(const Preconditioner *precond)
{
    return precond->input.needs_hermitian && precond->input.diagnosis->hermitian;
}

Status precond_prepare_adjoint(Preconditioner *precond, Error *err)
{
    if (!precond->is_adjoint_ready && !is_hermitian(precond) && precond->type->prepare_adjoint
        && precond->type->prepare_adjoint(precond->state, err) != STATUS_OK)
        return err->status;
    precond->is_adjoint_ready = true;
    return STATUS_OK;
}

void precond_apply_adjoint(const Preconditioner *precond, const Vector *r, Vector *z)
{
    (is_hermitian(precond) ? precond->type->apply : precond->type->apply_adjoint)(precond->state, r, z);
}

void precond_describe(const Preconditioner *precond, Notes *notes)
{
    if (precond->type->describe)
        precond->type->describe(precond->state, notes);
}

size_t precond_memory(const Preconditioner *precond)
{
    return precond->state ? precond->type->memory(precond->state) : 0;
}

PrecondCalls precond_calls(const Preconditioner *precond)
{
    const PrecondType *type = precond->type;

    return (PrecondCalls){precond->state, type->apply, type->apply_adjoint, type->diagonal};
}
