/* Hands a rank's piece of a matrix to the host's algorithms. */
#include "dist/host/download.h"

#include "kernels/arrays.h"

void work_sponsor_task(const Work *work, Task *task)
{
    task->pause = &work->device->pause;
    if (task->charge.bytes)
        return;
    task->charge = device_charge(work->device, MEMORY_HOST);
    task->charge.tenure = TENURE_PASSING;
}

void work_adopt_task(Work *work, const Task *task)
{
    if (task->err.status != STATUS_OK)
        work_fail(work, task->err.status, "%s", task->err.message);
}

HostCsr host_csr_download(Work *work, Task *task, const Csr *csr, ScalarType type, bool values, bool sources)
{
    Device *device = work->device;
    size_t entries = (size_t)csr->entries;
    void *wide = values ? array_convert(work, csr->values, type, SCALAR_C128, csr->entries) : NULL;
    HostCsr a = {0};

    work_sponsor_task(work, task);
    if (work_ok(work) && host_csr_create(task, &a, csr->rows, entries, values, sources)) {
        device_download(device, a.offsets, csr->start, ((size_t)csr->rows + 1) * sizeof *a.offsets);
        device_download(device, a.columns, csr->column, entries * sizeof *a.columns);
        if (values)
            device_download(device, a.values, wide, entries * sizeof *a.values);
        FOR_PAUSING (entry, sources ? csr->entries : 0, &device->pause)
            a.sources[entry] = (int32_t)entry;
    }
    work_free(work, wide);
    work_adopt_task(work, task);
    return a;
}
