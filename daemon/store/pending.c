/* A list, with the latest first. */
#include "daemon/store/pending.h"

#include "dist/comm/comm.h"

bool store_agree(StoreWriter *writer, Status status)
{
    return (writer->err.status = comm_agree(writer->group, status, &writer->err)) == STATUS_OK;
}

bool store_agree_on_memory(StoreWriter *writer, const void *memory)
{
    return store_ok(writer)
           && store_agree(writer, memory ? STATUS_OK : fail(&writer->err, STATUS_NO_MEMORY, "no memory for the save"));
}

PendingSeries *store_new_series(StoreWriter *writer)
{
    PendingSeries *pending =
        store_ok(writer) ? host_calloc(1, sizeof *pending + (size_t)writer->group->size * sizeof(Holding)) : NULL;

    if (!store_agree_on_memory(writer, pending) || !pending) {
        host_free(pending);
        return NULL;
    }
    pending->series.id = ++*writer->last_series;
    pending->piece = (size_t)writer->group->rank;
    pending->next = writer->pending;
    return writer->pending = pending;
}

void store_drop(PendingSeries **link)
{
    PendingSeries *pending = *link;

    *link = pending->next;
    export_release(&pending->source);
    share_free(&pending->share);
    host_free(pending);
}

void store_writer_close(StoreWriter *writer)
{
    while (writer->pending)
        store_drop(&writer->pending);
}
