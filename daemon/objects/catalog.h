/* The catalog is rank 0's registry of all objects, wherever their contents are. It has a Record for each: its name, its
 * readers and its place. Buffers and unloaded objects belong to no group, and are in it themselves. */
#ifndef DAEMON_OBJECTS_CATALOG_H
#define DAEMON_OBJECTS_CATALOG_H

#include "daemon/objects/claims.h"
#include "daemon/objects/registry.h"

enum {
    MOST_COPIES = 15
};

/* What the groups that a rank belongs to have been given. */
typedef struct {
    int64_t matrices; /* with what is on its way to becoming one */
    int64_t bytes, jobs;
} RankLoad;

/* Tells a group to destroy its object, or its job. */
typedef void Dismissal(void *context, Place place, uint64_t id, bool is_job);

typedef struct {
    Registry registry; /* first, so that a record finds its catalog */
    RankLoad *loads;
    Dismissal *dismiss; /* NULL unless the ranks take orders */
    void *context;
} Catalog;

/* Its type has the kind and the description of the object that it stands for, so as_matrix() and the like are not for
 * it. */
typedef struct {
    Object base;
    Summary summary;
    Place home;
    Place copies[MOST_COPIES]; /* of a matrix or a solver, oldest first; they go when it changes */
    int copy_count;
    /* The last copy that was made for a sum or a product. Its pattern carries the result's symbolic phase, so new
     * values only make it stale, and its next transfer refreshes it. */
    Place kept;
    bool is_stale;
    uint64_t target; /* the handle of a solver's matrix, or of what an upload is for */

    Claim *claims;  /* on a matrix */
    int64_t solves; /* with a matrix, since it last changed */

    /* Of an upload. */
    Sparsed__UploadBegin__Purpose purpose;
    int32_t part;
    bool adds;
} Record;

/* NULL for NULL, a buffer or an unloaded object. */
Record *as_record(const Object *object);
Record *record_get(const Catalog *catalog, uint64_t handle);
/* NULL if the object is no solver, or its matrix is gone. */
Record *record_matrix(const Object *solver);
/* When a matrix gets or loses its name, by which its solvers' entries know it. */
void record_relabel_solvers(const Record *matrix);

/* For an object that a group is about to make. No request accepts its handle until it has a summary. */
Record *record_create(Catalog *catalog, Tenant *owner, uint64_t session, Place home, int64_t bytes, Error *err);
void record_set_summary(Record *record, Summary summary);

bool record_is_at(const Record *record, Place place);
void record_move(Record *record, Place home);
void record_add_copy(Record *record, Place place); /* the oldest makes way if there are too many */
void record_drop_copies(Record *record, Place overlapping);
void record_keep_copy(Record *record, Place place); /* the object must be at the place */
void record_outdate_copies(Record *record, bool has_same_pattern);

void catalog_dismiss(const Catalog *catalog, Place place, uint64_t id, bool is_job);

#endif
