/* Records, and the loads that they put on the ranks. */
#include "daemon/objects/catalog.h"

#include <string.h>

#include "daemon/objects/kinds.h"

/* No client sees a partition, so that kind stands for an object that is not there yet. */
#define UNMADE OBJECT_PARTITION

static Catalog *catalog_of(const Record *record)
{
    return (Catalog *)record->base.registry;
}

static void weigh(const Record *record, Place place, int sign)
{
    bool is_matrix = KINDS(record->base.type->kind) & ~(KINDS(OBJECT_VECTOR) | KINDS(OBJECT_SOLVER));

    FOR_EACH_RANK (rank, place) {
        catalog_of(record)->loads[rank].matrices += is_matrix ? sign : 0;
        catalog_of(record)->loads[rank].bytes += sign * (record->summary.bytes / place.count);
    }
}

static void weigh_all(const Record *record, int sign)
{
    weigh(record, record->home, sign);
    for (int i = 0; i < record->copy_count; i++)
        weigh(record, record->copies[i], sign);
}

void catalog_dismiss(const Catalog *catalog, Place place, uint64_t id, bool is_job)
{
    if (catalog->dismiss)
        catalog->dismiss(catalog->context, place, id, is_job);
}

void record_relabel_solvers(const Record *matrix)
{
    const Registry *registry = matrix->base.registry;

    for (size_t i = 0; matrix->base.type->kind == OBJECT_MATRIX && matrix->base.name[0] && i < registry->count; i++) {
        const Record *solver = object_as(registry->objects[i], OBJECT_SOLVER);

        if (solver && solver->target == matrix->base.handle)
            object_relabelled(&solver->base);
    }
}

static void release(Object *object)
{
    Record *record = (Record *)object;

    record_relabel_solvers(record);
    weigh_all(record, -1);
    for (int i = 0; i < record->copy_count; i++)
        catalog_dismiss(catalog_of(record), record->copies[i], object->handle, false);
    if (record->summary.exists)
        catalog_dismiss(catalog_of(record), record->home, object->handle, false);
    claims_free(record->claims);
}

static void end_session(Object *object, uint64_t session)
{
    claims_end_session(&((Record *)object)->claims, session);
}

static const ObjectType *record_type(ObjectKind kind)
{
    static ObjectType types[OBJECT_KIND_COUNT];

    types[kind] = (ObjectType){.kind = kind,
                               .description = object_type(kind)->description,
                               .size = sizeof(Record),
                               .release = release,
                               .end_session = end_session,
                               .saved_as = object_type(kind)->saved_as};
    return &types[kind];
}

Record *as_record(const Object *object)
{
    return object && object->type->release == release ? (Record *)object : NULL;
}

Record *record_get(const Catalog *catalog, uint64_t handle)
{
    return as_record(object_get(&catalog->registry, handle));
}

Record *record_matrix(const Object *solver)
{
    return object_as(solver, OBJECT_SOLVER) ? as_record(object_get(solver->registry, as_record(solver)->target)) : NULL;
}

Record *record_create(Catalog *catalog, Tenant *owner, uint64_t session, Place home, int64_t bytes, Error *err)
{
    Record *record = (Record *)object_create(&catalog->registry, record_type(UNMADE), owner, session, err);

    if (record) {
        record->home = home;
        record->summary.bytes = bytes;
        weigh_all(record, 1);
    }
    return record;
}

void record_set_summary(Record *record, Summary summary)
{
    weigh_all(record, -1);
    record->summary = summary;
    if (summary.exists)
        record->base.type = record_type(summary.kind);
    weigh_all(record, 1);
}

bool record_is_at(const Record *record, Place place)
{
    for (int i = 0; i < record->copy_count; i++)
        if (place_equal(record->copies[i], place))
            return !record->is_stale || !place_equal(record->kept, place);
    return place_equal(record->home, place);
}

void record_move(Record *record, Place home)
{
    weigh(record, record->home, -1);
    record->home = home;
    weigh(record, record->home, 1);
}

static void drop_copy(Record *record, int index)
{
    Place *copy = &record->copies[index];

    if (place_equal(*copy, record->kept)) {
        record->kept = (Place){0};
        record->is_stale = false;
    }
    weigh(record, *copy, -1);
    catalog_dismiss(catalog_of(record), *copy, record->base.handle, false);
    memmove(copy, copy + 1, (size_t)(--record->copy_count - index) * sizeof *copy);
}

void record_add_copy(Record *record, Place place)
{
    if (place_equal(place, record->kept)) {
        record->is_stale = false;
        return;
    }
    if (record->copy_count == MOST_COPIES)
        drop_copy(record, 0);
    record->copies[record->copy_count++] = place;
    weigh(record, place, 1);
}

void record_drop_copies(Record *record, Place overlapping)
{
    for (int i = record->copy_count; i-- > 0;)
        if (places_overlap(record->copies[i], overlapping))
            drop_copy(record, i);
}

void record_outdate_copies(Record *record, bool has_same_pattern)
{
    for (int i = record->copy_count; i-- > 0;)
        if (!has_same_pattern || !place_equal(record->copies[i], record->kept))
            drop_copy(record, i);
    record->is_stale = record->kept.count > 0;
}

void record_keep_copy(Record *record, Place place)
{
    if (place_equal(place, record->home))
        return;
    for (int i = record->copy_count; record->is_stale && i-- > 0;)
        if (place_equal(record->copies[i], record->kept))
            drop_copy(record, i);
    record->kept = place;
}
