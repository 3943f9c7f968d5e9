/* Fills an operand from gen:KIND:N. */
#include "client/cli/operands/generate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/workloads.h"

/* Judges by the last rows, so that a workload far too large is refused before it fills the machine. */
static Status check_workload_fits(Invocation *invocation, const Operand *operand, const Workload *workload)
{
    int64_t sample = workload->rows < 4096 ? workload->rows : 4096;
    double memory = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    WorkloadCsr csr = {0};
    Status status = STATUS_OK;
    double per_row = 7;

    if ((double)workload->rows * per_row * 16 < memory)
        status = workload_csr(workload, workload->rows - sample, sample, &csr, &invocation->error);
    if (csr.offsets)
        per_row = fmax(per_row, (double)csr.offsets[sample] / (double)sample);
    workload_csr_free(&csr);

    double bytes = 16 * fmax(per_row * (double)workload->rows, (double)workload->elements * WORKLOAD_ELEMENT_ENTRIES);

    if (status == STATUS_OK && bytes > memory)
        return fail(&invocation->error, STATUS_NO_MEMORY, "generating %s needs at least %s, and this machine has %s",
                    operand->text, size_text(bytes).text, size_text(memory).text);
    return status;
}

static Status generate_elements(Invocation *invocation, Operand *operand, const Workload *workload)
{
    Status status;

    operand->count = workload->elements * WORKLOAD_ELEMENT_ENTRIES;
    if ((status = invocation_allocate(invocation, operand->count, sizeof(int32_t), &operand->row_indices))
        || (status = invocation_allocate(invocation, operand->count, sizeof(int32_t), &operand->col_indices))
        || (status = invocation_allocate(invocation, operand->count, sizeof(double), &operand->values)))
        return status;
    workload_elements(workload, 0, workload->elements, operand->row_indices, operand->col_indices, operand->values);
    return STATUS_OK;
}

static Status generate_rows(Invocation *invocation, Operand *operand, const Workload *workload)
{
    WorkloadCsr csr;
    Status status = workload_csr(workload, 0, workload->rows, &csr, &invocation->error);

    if (status != STATUS_OK)
        return status;
    operand->is_csr = true;
    operand->count = csr.offsets[workload->rows];
    operand->row_indices = csr.offsets;
    operand->values = csr.values;
    status = invocation_allocate(invocation, operand->count, sizeof(int32_t), &operand->col_indices);
    for (int64_t i = 0; i < operand->count && status == STATUS_OK; i++)
        ((int32_t *)operand->col_indices)[i] = (int32_t)csr.columns[i];
    free(csr.columns);
    return status;
}

Status operand_generate(Invocation *invocation, Operand *operand)
{
    Workload workload;
    Status status = workload_parse(operand->text + strlen("gen:"), &workload, &invocation->error);

    if (status != STATUS_OK || (status = check_workload_fits(invocation, operand, &workload)))
        return status;
    operand->rows = operand->cols = workload.rows;
    operand->index_type = SPARSED_I32;
    return workload.elements ? generate_elements(invocation, operand, &workload)
                             : generate_rows(invocation, operand, &workload);
}
