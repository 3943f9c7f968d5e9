/* The two groups of a transfer have no communicator in common, so their ranks talk in pairs and agree through rank 0.
 */
#include "daemon/state/transfer.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/objects/kinds.h"
#include "daemon/objects/matrix.h"
#include "daemon/store/transit.h"

json_t *site_export(Site *site, uint64_t handle, StoreWriter *writer)
{
    const Object *object = object_get(&site->registry, handle);
    Device *device = site->group->device;
    Tenure tenure = device->tenure;
    Group *group = writer->group;

    device_work_for(device, NULL, writer->is_in_transit ? TENURE_LEAVING : tenure);
    writer->group = site->group;
    json_take_starvation();

    json_t *content = object->type->save(object, writer);
    store_agree_on_memory(writer, json_take_starvation() ? NULL : content);
    writer->group = group;
    device->tenure = tenure;
    return content;
}

Status site_import(Site *site, const ObjectType *type, uint64_t handle, Tenant *owner, const json_t *content,
                   StoreReader reader, Error *err)
{
    reader.group = site->group;
    device_work_for(site->group->device, &owner->account, TENURE_REPLACING);
    site->registry.last_handle = handle - 1;

    Object *object = object_create(&site->registry, type, owner, 0, err);
    if (object && type->restore(object, content, &reader, err) == STATUS_OK)
        return STATUS_OK;
    if (object)
        object_destroy(object);
    return err->status;
}

void json_send(Group *group, int to, const json_t *json)
{
    char *text = json_to_text(json, JSON_COMPACT);
    size_t size = text ? strlen(text) : 0;

    comm_send(group, to, &size, sizeof size);
    comm_offer(group, to, text, size);
    free(text);
}

json_t *json_receive(Group *group, int from)
{
    size_t size;
    bool is_starved;

    comm_receive(group, from, &size, sizeof size);

    char *text = size ? malloc(size) : NULL;
    comm_accept(group, from, text, size);

    json_t *json = text ? json_from_text(text, size, &is_starved) : NULL;
    free(text);
    return json;
}

json_t *json_broadcast(Group *group, json_t *json)
{
    json_t *own = group->rank == 0 ? json_incref(json) : json_receive(group, 0);

    for (int rank = 1; group->rank == 0 && rank < group->size; rank++)
        json_send(group, rank, json);

    int64_t is_everywhere = own != NULL;
    comm_minimum(group, &is_everywhere, 1);
    if (is_everywhere)
        return own;
    json_decref(own);
    return NULL;
}

/* One rank's part in a transfer. */
typedef struct {
    const Transfer *transfer;
    Group *world;
    Site *source, *target; /* NULL where the rank is not in them */
    StoreWriter writer;
    json_t *content;
    uint64_t series_count;
    Share *pieces; /* on the target: what has come of each series */
    bool starved;
} Passage;

static Status agree(const Passage *passage, Status status, Error *err)
{
    Group *world = passage->world;
    Error theirs;

    if (status == STATUS_OK && passage->starved)
        status = fail(err, STATUS_NO_MEMORY, "no host memory to take an operand to the ranks that need it");
    err->status = status;
    if (world->rank != 0) {
        comm_send(world, 0, err, sizeof *err);
        comm_receive(world, 0, err, sizeof *err);
        return err->status;
    }
    for (int rank = 1; rank < world->size; rank++) {
        if (!transfer_involves(passage->transfer, rank))
            continue;
        comm_receive(world, rank, &theirs, sizeof theirs);
        if (err->status == STATUS_OK)
            *err = theirs;
    }
    for (int rank = 1; rank < world->size; rank++)
        if (transfer_involves(passage->transfer, rank))
            comm_send(world, rank, err, sizeof *err);
    return err->status;
}

/* From the source's leader to the ranks of the target that lack it. */
static void pass_content(Passage *passage)
{
    Place from = passage->transfer->from;
    Group *world = passage->world;

    FOR_EACH_RANK (rank, passage->transfer->to) {
        if (world->rank == from.first && !place_has(from, rank)) {
            comm_send(world, rank, &passage->series_count, sizeof passage->series_count);
            json_send(world, rank, passage->content);
        } else if (world->rank == rank && !passage->source) {
            comm_receive(world, from.first, &passage->series_count, sizeof passage->series_count);
            passage->content = json_receive(world, from.first);
        }
    }
    if (passage->target) {
        passage->pieces = host_calloc(passage->series_count + 1, sizeof *passage->pieces);
        passage->starved = !passage->pieces || !passage->content;
    }
}

/* Appends `more` elements of `size` bytes, which `sender` has at `data`, to the `present` ones of *array. */
static void append_array(Passage *passage, int sender, void **array, int64_t present, const void *data, int64_t more,
                         size_t size)
{
    void *grown = size && !passage->starved ? host_realloc(*array, (size_t)(present + more), size) : NULL;
    char *end = grown ? (char *)grown + (size_t)present * size : NULL;

    passage->starved |= size && !grown;
    *array = grown ? grown : *array;
    if (sender != passage->world->rank)
        comm_accept(passage->world, sender, end, (size_t)more * size);
    else if (end)
        memcpy(end, data, (size_t)more * size);
}

static void take_piece(Passage *passage, int sender, Share piece, Share *whole)
{
    if (sender != passage->world->rank)
        comm_receive(passage->world, sender, &piece, sizeof piece);
    append_array(passage, sender, &whole->rows, whole->count, piece.rows, piece.count, (size_t)piece.index_size);
    append_array(passage, sender, &whole->columns, whole->count, piece.columns, piece.count, (size_t)piece.index_size);
    append_array(passage, sender, &whole->values, whole->count, piece.values, piece.count, piece.value_size);
    whole->count += piece.count;
}

static void send_piece(Group *world, int to, const Share *piece)
{
    comm_send(world, to, piece, sizeof *piece);
    comm_offer(world, to, piece->rows, (size_t)piece->count * (size_t)piece->index_size);
    comm_offer(world, to, piece->columns, (size_t)piece->count * (size_t)piece->index_size);
    comm_offer(world, to, piece->values, (size_t)piece->count * piece->value_size);
}

/* Each piece goes whole to one rank, and they keep their order. All ranks take the pairs in the same order. */
static void pass_series(Passage *passage, uint64_t index)
{
    Place from = passage->transfer->from, to = passage->transfer->to;
    Share own = passage->source ? transit_take_last(&passage->writer) : (Share){0};

    FOR_EACH_RANK (sender, from) {
        int receiver = to.first + (int)((int64_t)(sender - from.first) * to.count / from.count);

        if (receiver == passage->world->rank)
            take_piece(passage, sender, own, &passage->pieces[index]);
        else if (sender == passage->world->rank)
            send_piece(passage->world, receiver, &own);
    }
    share_free(&own);
}

/* Collective over the target. A stale copy keeps its pattern, and takes all else from one that has just come. */
static Status refresh(MatrixObject *stale, MatrixObject *fresh, Error *err)
{
    Work work = work_begin(stale->matrix->pattern->group, err);
    ScalarType type = fresh->matrix->type;
    void *values = matrix_merged_values(&work, fresh->matrix);
    Matrix *matrix = NULL;

    if (matrix_finish(&work, matrix_with_values(&work, stale->matrix->pattern, type, values, type), &matrix)
        != STATUS_OK)
        return err->status;
    matrix_object_set(stale, matrix);
    matrix_object_drop_assembly(stale);
    stale->assembly = fresh->assembly;
    stale->fingerprint = fresh->fingerprint;
    fresh->assembly = NULL;
    return STATUS_OK;
}

static Status settle(const Passage *passage, Tenant *owner, Error *err)
{
    const Registry *registry = &passage->target->registry;
    MatrixObject *stale = as_matrix(object_get(registry, passage->transfer->handle));
    uint64_t handle = stale ? UINT64_MAX - (uint64_t)passage->world->device->pause.lane : passage->transfer->handle;
    Status status = site_import(passage->target, object_type(passage->transfer->kind), handle, owner, passage->content,
                                (StoreReader){.pieces = passage->pieces}, err);

    if (status == STATUS_OK && stale) {
        status = refresh(stale, as_matrix(object_get(registry, handle)), err);
        object_destroy(object_get(registry, handle));
    }
    return status;
}

static Status pass_object(Passage *passage, Tenant *owner, Error *err)
{
    const Transfer *transfer = passage->transfer;

    if (passage->source)
        passage->content = site_export(passage->source, transfer->handle, &passage->writer);
    *err = passage->writer.err;
    if (agree(passage, err->status, err) != STATUS_OK)
        return err->status;
    pass_content(passage);
    if (agree(passage, STATUS_OK, err) != STATUS_OK)
        return err->status;
    for (uint64_t index = passage->series_count; index-- > 0;)
        pass_series(passage, index);
    if (agree(passage, STATUS_OK, err) != STATUS_OK)
        return err->status;
    return agree(passage, passage->target ? settle(passage, owner, err) : STATUS_OK, err);
}

Status transfer_run(Replica *replica, const Transfer *transfer, Tenant *owner, Error *err)
{
    Passage passage = {.transfer = transfer,
                       .world = replica->group,
                       .source = replica_site(replica, transfer->from),
                       .target = replica_site(replica, transfer->to),
                       .writer = {.is_in_transit = true, .last_series = &passage.series_count}};
    Status status = pass_object(&passage, owner, err);

    if (status == STATUS_OK && transfer->moves && passage.source)
        object_destroy(object_get(&passage.source->registry, transfer->handle));
    for (uint64_t i = 0; passage.pieces && i < passage.series_count; i++)
        share_free(&passage.pieces[i]);
    host_free(passage.pieces);
    json_decref(passage.content);
    store_writer_close(&passage.writer);
    return status;
}
