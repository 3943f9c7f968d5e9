/* The objects that clients make, with their handles, names and owners. Everything here is local unless it says so. */
#ifndef DAEMON_REGISTRY_H
#define DAEMON_REGISTRY_H

#include <jansson.h>

#include "daemon/claims.h"
#include "daemon/engine.h"
#include "dist/assembly/assembly.h"
#include "dist/ops/read.h"
#include "dist/ops/sum.h"
#include "dist/partition.h"
#include "dist/product.h"
#include "dist/solver/solver.h"

enum {
    OBJECT_LIMIT = 10000, /* of one tenant */
    READER_LIMIT = 256,   /* tenants that one matrix is shared with by name */
    SETUP_SLOTS = 4,
};

/* The first four are the protocol's kinds, which can be named. */
typedef enum {
    OBJECT_MATRIX,
    OBJECT_VECTOR,
    OBJECT_SOLVER,
    OBJECT_ASSEMBLY,
    OBJECT_UPLOAD,
    OBJECT_READER,
    OBJECT_BUFFER,
    OBJECT_PARTITION, /* METIS at work for a waiting request */
    OBJECT_UNLOADED,  /* a saved object that could not be restored: it keeps its name and its files */
} ObjectKind;

#define KINDS(kind) (1U << (kind))
#define NAMEABLE (KINDS(OBJECT_MATRIX) | KINDS(OBJECT_VECTOR) | KINDS(OBJECT_SOLVER) | KINDS(OBJECT_ASSEMBLY))

/* A solver with its cached set-up. */
typedef struct {
    Solver *solver;
    Operation operation;
    bool constant_null_space;
    const Tenant *payer;
    uint64_t last_use;
} Setup;

typedef struct {
    FormatOptions format;
    bool partition;
} StorageChoice;

typedef struct {
    Sparsed__UploadBegin__Purpose purpose;
    ScalarType type;
    int32_t number;
    AssemblyMode mode;
    bool for_solve;
    int64_t entries;
    Part *part;
    bool indexed; /* the part is finished */
    PartValues *values;
    int64_t offsets, indices, values_given; /* how many of each have come */
} Upload;

typedef struct {
    void *memory; /* on rank 0 */
    size_t bytes;
    Offer offer;
} Buffer;

/* Each kind uses the fields that it needs, and the others stay zero. */
struct Object {
    uint64_t handle;
    ObjectKind kind;
    Tenant *owner;
    uint64_t session; /* with which it ends, while it has no name */
    char name[NAME_SIZE];
    char (*readers)[TENANT_SIZE];
    size_t reader_count;
    uint64_t version, saved_version;
    json_t *saved; /* what the manifest says of that version */

    Matrix *matrix;
    Vector *vector;       /* of an upload: the source of its values, or what it fills */
    Assembly *assembly;   /* of a matrix or a vector: its plan */
    uint64_t fingerprint; /* the client's own, of a matrix's part 0 */
    Claim *claims;
    ProductPlan *product_plan;
    SumPlan *sum_plan;
    Setup setups[SETUP_SLOTS]; /* a solver has one */
    uint64_t target;           /* the handle of what a solver, an upload or a partition works on */
    SolveOptions defaults;     /* of a solver */
    StorageChoice storage;     /* of what an assembly, an upload or a partition will give */
    Upload upload;
    Buffer buffer;
    MatrixReader *reader;
    ScalarType read_type;
    int64_t read_columns, read_entries;
    Partitioning *partitioning;
    bool target_is_new, converts;
};

const char *object_kind_name(ObjectKind kind);

/* Collective. An empty object, or NULL on every rank. */
Object *object_create(Engine *engine, ObjectKind kind, Tenant *owner, uint64_t session, Error *err);
void object_destroy(Engine *engine, Object *object);
void objects_end_session(Engine *engine, uint64_t session);

/* These check no access, and give NULL for what does not exist. */
Object *object_get(const Engine *engine, uint64_t handle);
Object *object_named(const Engine *engine, const char *owner, const char *name);

/* For one more reader. */
Status object_make_reader_room(Object *object, Error *err);
bool object_is_readable(const Object *object, const Caller *caller);
/* NAME, or OWNER/NAME for another tenant's; empty if it has none. */
void object_label(const Object *object, const Caller *caller, char label[TENANT_SIZE + NAME_SIZE]);

/* To be called after each change of an object's contents, and of its name or its readers. */
void object_changed(Engine *engine, Object *object);
void object_relabelled(Engine *engine, const Object *object);
/* These take over the reference. */
void object_set_matrix(Engine *engine, Object *object, Matrix *matrix);
void object_set_vector(Engine *engine, Object *object, Vector *vector);

int64_t object_cached_bytes(const Object *object);
/* The account that shared buffers are charged to on rank 0, beside their tenant's. */
Account *buffer_account(Engine *engine);
/* Refuses what would not fit, with the size needed and the size free. */
Status account_check(const Account *account, const char *what, size_t bytes, Error *err);

/* Collective. After `refusal` for want of memory, frees cached set-ups that may help, least recently used
 * first, and more on each `attempt` from 0. `spared` may be NULL. False if there were none. */
bool evict_setups(Engine *engine, const Tenant *tenant, const Error *refusal, int attempt, const Solver *spared);

#endif
