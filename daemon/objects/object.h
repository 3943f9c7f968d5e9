/* What all objects have in common, and the table of operations that each kind fills in.
 *
 * A kind's struct begins with an Object. To add a kind, write its file with an ObjectType, and list that in kinds.c. */
#ifndef DAEMON_OBJECTS_OBJECT_H
#define DAEMON_OBJECTS_OBJECT_H

#include "daemon/objects/tenant.h"
#include "daemon/store/ledger.h"
#include "daemon/store/reader.h"
#include "daemon/store/writer.h"
#include "dist/solver/solver.h"

/* The first four are the protocol's kinds, which can be named. */
typedef enum {
    OBJECT_MATRIX,
    OBJECT_VECTOR,
    OBJECT_SOLVER,
    OBJECT_ASSEMBLY,
    OBJECT_UPLOAD,
    OBJECT_READER,
    OBJECT_SHIPMENT,
    OBJECT_BUFFER,
    OBJECT_PARTITION,
    OBJECT_UNLOADED,
    OBJECT_KIND_COUNT,
} ObjectKind;

/* Sets of kinds. */
#define KINDS(kind) (1U << (kind))
#define NAMEABLE (KINDS(OBJECT_MATRIX) | KINDS(OBJECT_VECTOR) | KINDS(OBJECT_SOLVER) | KINDS(OBJECT_ASSEMBLY))

typedef struct Registry Registry;
typedef struct ObjectType ObjectType;

typedef struct {
    const ObjectType *type;
    Registry *registry;
    uint64_t handle;
    Tenant *owner;
    uint64_t session; /* it ends with this session, unless it has a name */
    /* Objects that may share a pattern, a plan or a set-up are of one family, which one order at a time may use. It is
     * known by the handle of a member, past or present. */
    uint64_t family;
    int lane;        /* at a site, of the paused order that uses its family; zero for none */
    bool is_dropped; /* it goes when that order ends */
    /* Only the objects of the catalog have names and readers, and are saved. */
    char name[NAME_SIZE];
    char (*readers)[TENANT_SIZE]; /* the tenants that it is shared with */
    size_t reader_count;
    LedgerLine *line; /* with a state directory, once it has a name */
    uint64_t version; /* counts the changes of its contents */
} Object;

/* A solver that an object keeps. When memory runs short, its set-ups are freed and made again later. */
typedef struct {
    Solver *solver; /* NULL in an empty slot */
    Operation operation;
    bool constant_null_space;
    const Tenant *payer; /* the last tenant to use it */
    uint64_t last_use;   /* by the handles that had been given out */
} CachedSolver;

/* What rank 0 must know of an object to place it, and the commands on it. */
typedef struct {
    bool exists;
    bool transposed, keeps_preconditioner; /* of a solver */
    ObjectKind kind;
    uint64_t version, pattern_version;
    int64_t rows, columns;
    int64_t bytes; /* roughly, and without set-ups */
} Summary;

/* An operation that a kind does not need is NULL. */
struct ObjectType {
    ObjectKind kind;
    const char *description;             /* as in "the handle is that of a matrix" */
    size_t size;                         /* of the kind's struct */
    size_t solvers_offset, solver_count; /* its array of CachedSolver, if it has one */

    /* Local. Frees the contents, which may be half built. */
    void (*release)(Object *object);
    /* Local. Forgets what it has recorded about a client. */
    void (*end_session)(Object *object, uint64_t session);
    /* Collective. Brings the values up to date with the updates of its parts, which have counted as changes already. */
    Status (*settle)(Object *object, Error *err);
    /* Collective. Fills the fields that are particular to the kind. */
    void (*describe)(const Object *object, Sparsed__ObjectInfo *info);
    /* Local. Fills the fields that are particular to the kind. */
    void (*summarise)(const Object *object, Summary *summary);

    /* For the kinds that are saved; both are collective. They give and take the "content" of the object's entry in
     * the manifest. An object also goes from one group to another this way. */
    const char *saved_as;
    json_t *(*save)(const Object *object, StoreWriter *writer);
    Status (*restore)(Object *object, const json_t *content, const StoreReader *reader, Error *err);
};

/* The object for a cast to its kind's struct, or NULL if it is NULL or of another kind. */
static inline void *object_as(const Object *object, ObjectKind kind)
{
    return object && object->type->kind == kind ? (void *)object : NULL;
}

#endif
