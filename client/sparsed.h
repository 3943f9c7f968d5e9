/* libsparsed: the C client of the sparsed service.
 *
 * Calls return SPARSED_OK, which is zero, or a status whose cause sparsed_error() gives. A failed call changes
 * nothing in the daemon. A client belongs to one thread at a time; different clients share nothing.
 *
 * In an option struct, zero means the default in every field, and a null pointer means all defaults. Set `size` to
 * the struct's sizeof; zero stands for the fields of the first release. Result structs never change their size: new
 * fields take the place of `reserved`.
 *
 * A block of k vectors is stored column after column. Indices start at 0 unless a pattern says otherwise. */
#ifndef SPARSED_H
#define SPARSED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define SPARSED_API __attribute__((visibility("default")))
#else
#define SPARSED_API
#endif

/* ---- Vocabulary ---- */

typedef enum {
    SPARSED_OK = 0,
    SPARSED_INVALID = 1,      /* a wrong size, index, type, value or option */
    SPARSED_NOT_FOUND = 2,    /* no such name, handle or job */
    SPARSED_STALE = 3,        /* the handle or the connection comes from another run of the daemon */
    SPARSED_DENIED = 4,       /* the caller may not do this */
    SPARSED_NO_MEMORY = 5,    /* over the memory budget, a quota, or what the machine has */
    SPARSED_LIMIT = 6,        /* over a stated limit other than memory, a full queue included */
    SPARSED_NOT_SOLVED = 7,   /* the solve ended without an answer; the report and the best iterate are returned */
    SPARSED_CANCELLED = 8,    /* a client cancelled the job */
    SPARSED_DEADLINE = 9,     /* the job's deadline passed */
    SPARSED_UNREACHABLE = 10, /* no daemon answers */
    SPARSED_IO = 11,          /* a file could not be read or written */
    SPARSED_UNSUPPORTED = 12, /* a version, request or back end that the daemon lacks */
    SPARSED_INTERNAL = 13
} sparsed_status;

/* Scalar and index types, named by NumPy's widths: c64 is two f32, and c128 is two f64. */
typedef enum {
    SPARSED_F64 = 0,
    SPARSED_F32 = 1,
    SPARSED_C128 = 2,
    SPARSED_C64 = 3,
    SPARSED_I64 = 4,
    SPARSED_I32 = 5
} sparsed_type;

typedef enum {
    SPARSED_OP_NONE = 0,
    SPARSED_OP_TRANSPOSE = 1,
    SPARSED_OP_ADJOINT = 2
} sparsed_operation;

typedef enum {
    SPARSED_FORMAT_AUTO = 0,
    SPARSED_FORMAT_CSR = 1,
    SPARSED_FORMAT_SELL = 2,
    SPARSED_FORMAT_HLL = 3,
    SPARSED_FORMAT_ELL = 4,
    SPARSED_FORMAT_HYB = 5
} sparsed_format;

typedef enum {
    SPARSED_NORM_FROBENIUS = 0,
    SPARSED_NORM_1 = 1,
    SPARSED_NORM_INF = 2
} sparsed_norm;

typedef enum {
    SPARSED_KIND_MATRIX = 0,
    SPARSED_KIND_VECTOR = 1,
    SPARSED_KIND_SOLVER = 2,
    SPARSED_KIND_ASSEMBLY = 3
} sparsed_kind;

enum {
    SPARSED_NAME_SIZE = 256, /* holds any name, with its owner and the final zero */
    SPARSED_WORD_SIZE = 32,
    SPARSED_KEY_SIZE = 41,
    SPARSED_MESSAGE_SIZE = 512
};

typedef struct sparsed_client sparsed_client;

/* Refers to an object in one run of one daemon. Any client of the same tenant may use it. All zero is no object. */
typedef struct {
    uint64_t instance, id;
} sparsed_handle;

typedef struct {
    sparsed_handle handle;
} sparsed_matrix;

typedef struct {
    sparsed_handle handle;
} sparsed_vector;

typedef struct {
    sparsed_handle handle;
} sparsed_solver;

typedef struct {
    sparsed_handle handle;
} sparsed_assembly;

/* With an instance of zero, the id alone names a job of the daemon that the client is connected to. */
typedef struct {
    sparsed_handle handle;
} sparsed_job;

typedef struct {
    double re, im;
} sparsed_number;

/* An input: `count` elements in the caller's memory, or a resident vector. Make it with the functions below. */
typedef struct {
    sparsed_type type;
    int64_t count;
    const void *data;
    sparsed_vector vector;
} sparsed_array;

/* An output: room for `count` elements in the caller's memory, or a resident vector. */
typedef struct {
    sparsed_type type;
    int64_t count;
    void *data;
    sparsed_vector vector;
} sparsed_output;

static inline sparsed_array sparsed_array_of(sparsed_type type, const void *data, int64_t count)
{
    sparsed_array array = {type, count, data, {{0, 0}}};
    return array;
}

static inline sparsed_output sparsed_output_of(sparsed_type type, void *data, int64_t count)
{
    sparsed_output output = {type, count, data, {{0, 0}}};
    return output;
}

static inline sparsed_array sparsed_resident(sparsed_vector vector)
{
    sparsed_array array = {SPARSED_F64, 0, NULL, vector};
    return array;
}

static inline sparsed_output sparsed_resident_out(sparsed_vector vector)
{
    sparsed_output output = {SPARSED_F64, 0, NULL, vector};
    return output;
}

static inline sparsed_number sparsed_real(double value)
{
    sparsed_number number = {value, 0};
    return number;
}

/* clang-format off */
static inline sparsed_array sparsed_f64(const double *data, int64_t count) { return sparsed_array_of(SPARSED_F64, data, count); }
static inline sparsed_array sparsed_f32(const float *data, int64_t count) { return sparsed_array_of(SPARSED_F32, data, count); }
static inline sparsed_array sparsed_c128(const void *data, int64_t count) { return sparsed_array_of(SPARSED_C128, data, count); }
static inline sparsed_array sparsed_c64(const void *data, int64_t count) { return sparsed_array_of(SPARSED_C64, data, count); }
static inline sparsed_array sparsed_i64(const int64_t *data, int64_t count) { return sparsed_array_of(SPARSED_I64, data, count); }
static inline sparsed_array sparsed_i32(const int32_t *data, int64_t count) { return sparsed_array_of(SPARSED_I32, data, count); }
static inline sparsed_array sparsed_none(void) { return sparsed_array_of(SPARSED_F64, NULL, 0); }
static inline sparsed_output sparsed_f64_out(double *data, int64_t count) { return sparsed_output_of(SPARSED_F64, data, count); }
static inline sparsed_output sparsed_f32_out(float *data, int64_t count) { return sparsed_output_of(SPARSED_F32, data, count); }
static inline sparsed_output sparsed_c128_out(void *data, int64_t count) { return sparsed_output_of(SPARSED_C128, data, count); }
static inline sparsed_output sparsed_c64_out(void *data, int64_t count) { return sparsed_output_of(SPARSED_C64, data, count); }
static inline sparsed_output sparsed_none_out(void) { return sparsed_output_of(SPARSED_F64, NULL, 0); }
/* clang-format on */

SPARSED_API const char *sparsed_version(void);
SPARSED_API const char *sparsed_status_name(sparsed_status status);
SPARSED_API size_t sparsed_type_size(sparsed_type type);

/* ---- Connections ---- */

typedef struct {
    size_t size;
    double timeout;         /* seconds without a sign of life after which the daemon counts as gone; default 10 */
    const char *key_file;   /* this user's key, for a connection file that holds none; default $SPARSED_KEY_FILE */
    const char *server_key; /* the daemon's public key, for a bare tcp:// endpoint; default $SPARSED_SERVER_KEY */
    bool durable;           /* be refused by a daemon without a state directory */
    double wait;  /* seconds for a daemon that is away; default: what its connection file says; negative: none */
    bool scratch; /* do not wait for changes to be on disk, so that a crash may lose them */
} sparsed_connect_options;

typedef struct {
    size_t size;
    int32_t ranks;                /* default: one rank and no launcher; if given, every matrix is spread over all */
    const char *backend;          /* default $SPARSED_BACKEND, then "auto" */
    const char *program;          /* default $SPARSED_DAEMON, then sparsed beside the caller, then on the PATH */
    const char *const *arguments; /* further flags for the daemon, ending with a null pointer */
    const sparsed_connect_options *connection;
} sparsed_start_options;

/* Returns null when out of memory. Every call accepts that null and fails with SPARSED_NO_MEMORY. */
SPARSED_API sparsed_client *sparsed_client_new(void);

/* Ends the client's unnamed objects and undetached jobs, and stops its private daemon. */
SPARSED_API void sparsed_client_free(sparsed_client *client);

/* The cause of the client's last failure. */
SPARSED_API const char *sparsed_error(const sparsed_client *client);

/* `endpoint` is ipc://PATH, tcp://HOST:PORT or the path of a connection file; null means $SPARSED_ENDPOINT. Until
 * the client is freed, a thread of its own renews its lease. After SPARSED_UNREACHABLE the next call tries again.
 *
 * With a connection file or a `wait`, the client goes on after a restart of the daemon. The handles of the objects that
 * it has opened or named, and of detached jobs, stay good, and a call that was cut short is repeated if that is safe.
 * Other clients get SPARSED_STALE, and must connect again. */
SPARSED_API sparsed_status sparsed_connect(sparsed_client *client, const char *endpoint,
                                           const sparsed_connect_options *options);

/* Starts a private daemon and connects to it. The daemon opens no port, and ends with the client or its process. */
SPARSED_API sparsed_status sparsed_start(sparsed_client *client, const sparsed_start_options *options);

/* The endpoint in use and the daemon's back end ("cpu", "cuda", "hip"); empty before connecting. */
SPARSED_API const char *sparsed_endpoint(const sparsed_client *client);
SPARSED_API const char *sparsed_backend(const sparsed_client *client);
/* Why the daemon runs on the CPU although it has a GPU, and the way out; otherwise empty. Show it to the user. */
SPARSED_API const char *sparsed_backend_warning(const sparsed_client *client);

SPARSED_API sparsed_status sparsed_ping(sparsed_client *client);

/* Memory shared with a daemon on the same node. An array or output that lies inside it is not sent: the daemon
 * reads or writes it in place during the call. It lasts until it or the client is freed. */
SPARSED_API sparsed_status sparsed_buffer_new(sparsed_client *client, size_t bytes, void **memory);
/* The same in the memory of the daemon's GPU, or of the host if it has none. A call that is given such an array first
 * waits for this process's streams on that GPU, and the daemon's work on it is done when the call returns. */
SPARSED_API sparsed_status sparsed_device_buffer_new(sparsed_client *client, size_t bytes, void **memory);
SPARSED_API sparsed_status sparsed_buffer_free(sparsed_client *client, void *memory);

/* Calls between these two travel in one request and run in order, up to the first that fails. Their inputs must
 * stay valid, and their outputs are written, until sparsed_batch_end(). Calls that need several messages (uploads of
 * patterns, arrays above 4 MiB, waiting for jobs, reading a matrix back) are refused in a batch. */
SPARSED_API sparsed_status sparsed_batch_begin(sparsed_client *client);
SPARSED_API sparsed_status sparsed_batch_end(sparsed_client *client);

/* ---- Names ---- */

typedef struct {
    sparsed_handle handle;
    sparsed_kind kind;
    sparsed_type type;
    char name[SPARSED_NAME_SIZE]; /* as this client opens it: OWNER/NAME for another tenant's; empty if unnamed */
    char owner[SPARSED_NAME_SIZE];
    bool shared;
    int64_t rows, cols, nnz;
    int64_t bytes; /* on all ranks together */
    /* Matrices only. */
    sparsed_format format;         /* of the diagonal blocks; of the largest, where ranks differ */
    sparsed_format offdiag_format; /* of the off-diagonal blocks */
    int32_t ranks_used;
    int32_t parts;        /* how many parts have a plan and so take new values */
    int64_t offdiag_nnz;  /* in all off-diagonal blocks */
    int64_t halo;         /* vector entries that cross ranks in one multiply */
    int64_t padding;      /* stored entries beyond nnz */
    int64_t plan_bytes;   /* the share of `bytes` that sparsed_matrix_drop_plan() frees */
    int64_t entries;      /* input entries of all parts */
    int64_t sent_entries; /* those that pass through send buffers */
    uint64_t pattern_version, value_version;
    /* For its owner and administrators: the tenants that may read it, or "*". The client owns them until its next
     * listing, or for sparsed_describe() until the next of those. */
    const char *const *shared_with;
    int64_t shared_with_count;
    int64_t reserved[14];
} sparsed_info;

/* An unnamed object ends with its client; a named one stays until it is removed. Naming replaces the tenant's object
 * of that name in one step, and is refused if that is of another kind. A name is up to 128 bytes of UTF-8 with no
 * slash or control character, and does not start with a dot or a dash. */
SPARSED_API sparsed_status sparsed_name(sparsed_client *client, sparsed_handle object, const char *name);

/* `name` is NAME, or OWNER/NAME for what another tenant shares. */
SPARSED_API sparsed_status sparsed_matrix_open(sparsed_client *client, const char *name, sparsed_matrix *a);
SPARSED_API sparsed_status sparsed_vector_open(sparsed_client *client, const char *name, sparsed_vector *v);
SPARSED_API sparsed_status sparsed_solver_open(sparsed_client *client, const char *name, sparsed_solver *solver);
SPARSED_API sparsed_status sparsed_assembly_open(sparsed_client *client, const char *name, sparsed_assembly *assembly);

/* Each ends an object, named or not. Jobs that use it still finish. */
SPARSED_API sparsed_status sparsed_destroy(sparsed_client *client, sparsed_handle object);
SPARSED_API sparsed_status sparsed_remove(sparsed_client *client, const char *name);

SPARSED_API sparsed_status sparsed_describe(sparsed_client *client, sparsed_handle object, sparsed_info *info);

/* The named objects that this client may see. The client owns the array until the next listing. */
SPARSED_API sparsed_status sparsed_list(sparsed_client *client, const sparsed_info **objects, size_t *count);

/* Lets `tenant`, or everyone for "*", read a named matrix and solve with it; or takes that back. */
SPARSED_API sparsed_status sparsed_share(sparsed_client *client, sparsed_matrix a, const char *tenant, bool allowed);
/* What the last sparsed_share() had to say although it succeeded, such as that the tenant is unknown; or empty. */
SPARSED_API const char *sparsed_share_warning(const sparsed_client *client);

/* ---- Assembling matrices ---- */

typedef struct {
    size_t size;
    sparsed_format format;
    int32_t slice_height; /* SELL's slice height or HLL's hack: a power of two up to 1024 */
    int32_t sort_window;  /* SELL: sort rows by length within windows of this many rows */
    bool vendor;          /* CSR: multiply with the vendor's kernel, whose bits may differ from run to run */
    bool partition;       /* distribute the rows with METIS; the client's numbering stays */
} sparsed_storage;

/* Where the entries are. They come in any order; duplicates are summed, entries with a negative index are skipped,
 * and explicit zeros are kept. For CSR, `row_indices` holds the rows + 1 row offsets. */
typedef struct {
    size_t size;
    int64_t rows, cols;
    sparsed_array row_indices, col_indices; /* each i32 or i64 */
    int32_t base;                           /* 0 or 1 */
    const sparsed_storage *storage;
    uint64_t fingerprint; /* a hash of the indices in their order, which a new matrix keeps for its updates */
} sparsed_pattern;

typedef struct {
    size_t size;
    bool add;             /* add to the present values; the default replaces them */
    int32_t part;         /* the part whose entries the values belong to */
    uint64_t fingerprint; /* of the entries that the values are for; if the matrix has another, the update is refused */
} sparsed_update_options;

/* The matrix takes the scalar type of `values`, and its entries are part 0. */
SPARSED_API sparsed_status sparsed_matrix_from_coo(sparsed_client *client, const sparsed_pattern *pattern,
                                                   sparsed_array values, sparsed_matrix *a);
SPARSED_API sparsed_status sparsed_matrix_from_csr(sparsed_client *client, const sparsed_pattern *pattern,
                                                   sparsed_array values, sparsed_matrix *a);

/* New values for the entries of one part, in the order in which they were first sent. */
SPARSED_API sparsed_status sparsed_matrix_update(sparsed_client *client, sparsed_matrix a, sparsed_array values,
                                                 const sparsed_update_options *options);

/* New values, matched by row and column: their order is free, duplicates add up, absent entries are zero, and a nonzero
 * outside the matrix's pattern is refused. If the pattern's fingerprint is the matrix's, only the values travel. */
SPARSED_API sparsed_status sparsed_matrix_update_coo(sparsed_client *client, sparsed_matrix a,
                                                     const sparsed_pattern *pattern, sparsed_array values,
                                                     const sparsed_update_options *options);
SPARSED_API sparsed_status sparsed_matrix_update_csr(sparsed_client *client, sparsed_matrix a,
                                                     const sparsed_pattern *pattern, sparsed_array values,
                                                     const sparsed_update_options *options);

/* Adds COO entries as a new part, which may grow the pattern. Only the indices and base of `pattern` count. */
SPARSED_API sparsed_status sparsed_matrix_extend(sparsed_client *client, sparsed_matrix a, int32_t part,
                                                 const sparsed_pattern *pattern, sparsed_array values);

/* Frees what sparsed_matrix_update() needs. */
SPARSED_API sparsed_status sparsed_matrix_drop_plan(sparsed_client *client, sparsed_matrix a);

/* An assembly gathers parts, which any clients of the tenant may add, each under a number of its choice. Committing
 * sums them in the order of their numbers and ends the assembly; its name, if it has one, passes to the result. */
SPARSED_API sparsed_status sparsed_assembly_new(sparsed_client *client, sparsed_type type, int64_t rows, int64_t cols,
                                                const sparsed_storage *storage, sparsed_assembly *assembly);
SPARSED_API sparsed_status sparsed_assembly_add(sparsed_client *client, sparsed_assembly assembly, int32_t part,
                                                const sparsed_pattern *pattern, sparsed_array values);
SPARSED_API sparsed_status sparsed_assembly_commit(sparsed_client *client, sparsed_assembly assembly,
                                                   sparsed_matrix *a);

/* Commits to a right-hand side of `cols` columns. A part without column indices belongs to the first column. */
SPARSED_API sparsed_status sparsed_assembly_commit_vector(sparsed_client *client, sparsed_assembly assembly,
                                                          sparsed_vector *v);

/* New values for one part of an assembled vector, which becomes the sum of its parts again. */
SPARSED_API sparsed_status sparsed_vector_update(sparsed_client *client, sparsed_vector v, sparsed_array values,
                                                 const sparsed_update_options *options);

/* ---- Matrix operations ---- */

typedef struct {
    size_t size;
    const sparsed_storage *storage;
    sparsed_matrix reuse; /* an earlier result to overwrite, and whose symbolic phase to reuse if it fits */
} sparsed_result_options;

/* Rows of a matrix, sorted by row and then by column. Both the CSR and the COO view are filled. */
typedef struct {
    sparsed_type type;
    int64_t first_row, rows, cols, count;
    int64_t *row_offsets; /* rows + 1, from 0 */
    int64_t *row_indices; /* count, in the matrix's numbering */
    int64_t *col_indices;
    void *values;
    int64_t reserved[4];
} sparsed_entries;

/* y = A x, and y = alpha op(A) x + beta y. The length of x gives the number of columns. */
SPARSED_API sparsed_status sparsed_multiply(sparsed_client *client, sparsed_matrix a, sparsed_array x,
                                            sparsed_output y);
SPARSED_API sparsed_status sparsed_multiply_add(sparsed_client *client, sparsed_number alpha,
                                                sparsed_operation operation, sparsed_matrix a, sparsed_array x,
                                                sparsed_number beta, sparsed_output y);

/* C = op(A), C = A B, C = P' A P, and C = alpha A + beta B. */
SPARSED_API sparsed_status sparsed_matrix_copy(sparsed_client *client, sparsed_operation operation, sparsed_matrix a,
                                               const sparsed_result_options *options, sparsed_matrix *c);
SPARSED_API sparsed_status sparsed_matrix_product(sparsed_client *client, sparsed_matrix a, sparsed_matrix b,
                                                  const sparsed_result_options *options, sparsed_matrix *c);
SPARSED_API sparsed_status sparsed_matrix_galerkin(sparsed_client *client, sparsed_matrix a, sparsed_matrix p,
                                                   const sparsed_result_options *options, sparsed_matrix *c);
SPARSED_API sparsed_status sparsed_matrix_sum(sparsed_client *client, sparsed_number alpha, sparsed_matrix a,
                                              sparsed_number beta, sparsed_matrix b,
                                              const sparsed_result_options *options, sparsed_matrix *c);

/* These change A: its storage; A = alpha diag(left) A diag(right), where either may be sparsed_none();
 * A = A + alpha I; and the given rows become `diagonal` times those of the identity. */
SPARSED_API sparsed_status sparsed_matrix_convert(sparsed_client *client, sparsed_matrix a,
                                                  const sparsed_storage *storage);
SPARSED_API sparsed_status sparsed_matrix_scale(sparsed_client *client, sparsed_matrix a, sparsed_number alpha,
                                                sparsed_array left, sparsed_array right);
SPARSED_API sparsed_status sparsed_matrix_shift(sparsed_client *client, sparsed_matrix a, sparsed_number alpha);
SPARSED_API sparsed_status sparsed_matrix_zero_rows(sparsed_client *client, sparsed_matrix a, sparsed_array rows,
                                                    sparsed_number diagonal);

SPARSED_API sparsed_status sparsed_matrix_diagonal(sparsed_client *client, sparsed_matrix a, sparsed_output diagonal);
SPARSED_API sparsed_status sparsed_matrix_norm(sparsed_client *client, sparsed_matrix a, sparsed_norm norm,
                                               double *value);

/* Reads `rows` rows, or all from `first_row` on if it is negative. Free the result with sparsed_entries_free(). */
SPARSED_API sparsed_status sparsed_matrix_read(sparsed_client *client, sparsed_matrix a, int64_t first_row,
                                               int64_t rows, sparsed_entries *entries);
SPARSED_API void sparsed_entries_free(sparsed_entries *entries);

/* ---- Resident vectors ---- */

/* A vector of zeros, and one that holds `values`, whose length is a multiple of `columns`. */
SPARSED_API sparsed_status sparsed_vector_new(sparsed_client *client, sparsed_type type, int64_t rows, int32_t columns,
                                              sparsed_vector *v);
SPARSED_API sparsed_status sparsed_vector_from(sparsed_client *client, sparsed_array values, int32_t columns,
                                               sparsed_vector *v);

/* `first` counts elements, column after column, so a range may span columns. A large write of the whole vector takes
 * effect at once, and needs room for a second copy meanwhile; a large write of a part appears piece by piece. */
SPARSED_API sparsed_status sparsed_vector_write(sparsed_client *client, sparsed_vector v, int64_t first,
                                                sparsed_array values);
SPARSED_API sparsed_status sparsed_vector_read(sparsed_client *client, sparsed_vector v, int64_t first,
                                               sparsed_output values);

SPARSED_API sparsed_status sparsed_vector_fill(sparsed_client *client, sparsed_vector v, sparsed_number value);
SPARSED_API sparsed_status sparsed_vector_copy(sparsed_client *client, sparsed_vector from, sparsed_vector to);

/* y = alpha x + beta y. */
SPARSED_API sparsed_status sparsed_vector_axpby(sparsed_client *client, sparsed_number alpha, sparsed_vector x,
                                                sparsed_number beta, sparsed_vector y);

/* One result for each of the vectors' `columns` columns. The dot product conjugates x; the norm is the 2-norm. */
SPARSED_API sparsed_status sparsed_vector_dot(sparsed_client *client, sparsed_vector x, sparsed_vector y,
                                              sparsed_number *dots, int32_t columns);
SPARSED_API sparsed_status sparsed_vector_norm(sparsed_client *client, sparsed_vector x, double *norms,
                                               int32_t columns);

/* ---- Solving ---- */

typedef enum {
    SPARSED_JOB_QUEUED = 0,
    SPARSED_JOB_RUNNING = 1,
    SPARSED_JOB_DONE = 2
} sparsed_job_state;

typedef struct {
    sparsed_job job;
    sparsed_job_state state;
    sparsed_status status;  /* once it is done */
    int32_t queue_position; /* while it is queued: 1 is next */
    int64_t iterations;
    double relative_residual; /* the method's own estimate, of the worst column */
    double seconds;           /* since it was accepted, or until it ended */
    double expires_in;        /* once it is done: how much longer the result is kept */
    bool detached;
    sparsed_type type; /* the solution is `rows` by `columns` of this type */
    int64_t rows;
    int32_t columns;
    char owner[SPARSED_NAME_SIZE];
    char matrix[SPARSED_NAME_SIZE]; /* its name, if it has one */
    char key[SPARSED_NAME_SIZE];
    double setup_progress; /* of a factorisation that is under way, from 0 to 1 */
    int64_t reserved[7];
} sparsed_job_info;

/* Called about ten times a second while a call waits for a job. Returning false cancels the job. */
typedef bool (*sparsed_progress)(const sparsed_job_info *info, void *user_data);

typedef struct {
    size_t size;
    /* What is set up. A solver fixes these when it is made. */
    const char *method;          /* "auto", "cg", "minres", "gmres", "fgmres", "bicg", "bicgstab", "lsqr", "direct" */
    const char *preconditioner;  /* "auto", "none", "jacobi", "ilu0", "ic0", "ilut", "amg", ... */
    const char *parameters;      /* tuning, as in "restart=50" */
    sparsed_array null_space;    /* columns that span the null space */
    sparsed_array near_null;     /* multigrid: columns that A almost annihilates */
    sparsed_array coordinates;   /* multigrid: 1 to 3 columns that give each unknown's position */
    sparsed_operation operation; /* solve op(A) x = b */
    int32_t block_size;          /* unknowns at each node */
    bool constant_null_space;
    /* Each solve. A solver's own are the defaults of its solves. */
    bool keep_preconditioner; /* after new values, go on with the old preconditioner */
    double rtol;              /* with neither tolerance, the error in x counts too; DBL_MIN leaves it to atol */
    double atol;
    int64_t max_iterations;
    sparsed_array guess;
    double deadline; /* seconds after which the solve stops with its best iterate */
    sparsed_progress progress;
    void *user_data;
    /* Submitted solves. */
    bool detached;   /* the job outlives this client */
    const char *key; /* while the tenant has a job with this key, the same inputs give it and others are refused */
    /* Part of what is set up. */
    sparsed_array fields; /* split: one column, with the label of each unknown's field: 0, 1, ... */
    /* Each solve. */
    sparsed_vector best; /* takes the best iterate of a failed solve, in place of x; it may be x itself */
} sparsed_solve_options;

/* The values that one solve uses in place of the matrix's. */
typedef struct {
    size_t size;
    sparsed_array values; /* in the order in which the part's entries were first sent, or that of `pattern` */
    int32_t part;         /* the other parts keep their values */
    const sparsed_pattern
        *pattern; /* if given, they are matched by row and column, as by sparsed_matrix_update_coo() */
    bool csr;     /* `pattern` has row offsets */
    /* If above 1, `values` holds this many sets, one after another and without a pattern, and x has a column for each.
     * b has one column for all of them, or one for each. */
    int64_t sets;
} sparsed_values;

/* What a complete factorisation has learnt about op(A). */
typedef struct {
    bool has_inertia;                /* it is Hermitian, or real and symmetric */
    int64_t inertia[3];              /* its positive, negative and zero eigenvalues */
    double log_determinant;          /* the natural logarithm of the absolute value */
    sparsed_number determinant_sign; /* the determinant over its absolute value, or zero with it */
    int64_t reserved[4];
} sparsed_matrix_facts;

typedef struct {
    bool converged;
    char reason[SPARSED_WORD_SIZE]; /* "converged", "rounding_limit", "least_squares", "max_iterations", ... */
    int64_t iterations;
    double residual, relative_residual; /* true, not estimated */
    double backward_error;              /* componentwise */
    const double *history;              /* relative residuals, as the method estimated them */
    const int64_t *history_iterations;  /* the iteration of each: a long history is thinned */
    size_t history_count;
    double error_estimate;             /* of |x - exact x| / |x| */
    const sparsed_matrix_facts *facts; /* of this column's set of values, if there are several; or null */
    int64_t reserved[2];
} sparsed_column_report;

typedef struct {
    char method[SPARSED_WORD_SIZE], preconditioner[SPARSED_WORD_SIZE], reason[SPARSED_WORD_SIZE];
    int64_t iterations;
    double relative_residual, setup_seconds, solve_seconds;
    char parameters[SPARSED_NAME_SIZE]; /* those that `auto` added */
    char message[SPARSED_MESSAGE_SIZE]; /* why it was left */
    int64_t reserved[4];
} sparsed_attempt;

/* The first fields are those of the worst column. The client owns what the pointers lead to, until its next report. */
typedef struct {
    bool converged;
    char reason[SPARSED_WORD_SIZE];
    int64_t iterations;
    double residual, relative_residual, backward_error;
    char method[SPARSED_WORD_SIZE], preconditioner[SPARSED_WORD_SIZE], backend[SPARSED_WORD_SIZE];
    char reused[SPARSED_WORD_SIZE]; /* of the set-up: "nothing", "pattern", "all" or "old_preconditioner" */
    double setup_seconds, solve_seconds;
    int32_t batch_columns;              /* the most columns, other jobs' included, that ran together */
    char message[SPARSED_MESSAGE_SIZE]; /* after a failure: the likely cause and what to try */
    char warning[SPARSED_MESSAGE_SIZE];
    const sparsed_column_report *columns;
    size_t column_count;
    const sparsed_attempt *attempts;
    size_t attempt_count;
    const char *details;   /* a JSON object with what the set-up has to tell: shifts, levels, complexity, memory */
    double error_estimate; /* of |x - exact x| / |x|, for the worst column */
    const sparsed_matrix_facts *facts; /* null unless the whole matrix was factored */
    int64_t reserved[14];
} sparsed_report;

/* Solves op(A) x = b for each column of b. The daemon keeps the set-up for later solves with the same choices, from
 * any client, while memory allows. `report` may be null. With SPARSED_NOT_SOLVED, and with SPARSED_CANCELLED or
 * SPARSED_DEADLINE if report->column_count is not zero, an x in the caller's memory holds the best iterate. A resident
 * x changes only on success. */
SPARSED_API sparsed_status sparsed_solve(sparsed_client *client, sparsed_matrix a, sparsed_array b, sparsed_output x,
                                         const sparsed_solve_options *options, sparsed_report *report);

/* A solver is a matrix with options, which can be named and saved. It follows the matrix's new values. */
SPARSED_API sparsed_status sparsed_solver_new(sparsed_client *client, sparsed_matrix a,
                                              const sparsed_solve_options *options, sparsed_solver *solver);
SPARSED_API sparsed_status sparsed_solver_solve(sparsed_client *client, sparsed_solver solver, sparsed_array b,
                                                sparsed_output x, const sparsed_solve_options *options,
                                                sparsed_report *report);

/* Solves with a matrix or a solver, as if it had been updated to `values`. The matrix stays as it is, so read access is
 * enough and clients do not disturb each other. What was set up for its pattern is reused. Null `values` are the
 * matrix's own. */
SPARSED_API sparsed_status sparsed_solve_with_values(sparsed_client *client, sparsed_handle system,
                                                     const sparsed_values *values, sparsed_array b, sparsed_output x,
                                                     const sparsed_solve_options *options, sparsed_report *report);

/* z = op(M)^-1 r, where M is the preconditioner that a solve with this matrix or solver and these options would use.
 * It approximates A itself, and is set up once and kept as for a solve. The report has no columns. */
SPARSED_API sparsed_status sparsed_precondition(sparsed_client *client, sparsed_handle system, sparsed_array r,
                                                sparsed_output z, const sparsed_solve_options *options,
                                                sparsed_report *report);

/* What `auto` sees in the matrix and would try first, as a JSON object that the client owns until its next text. */
SPARSED_API sparsed_status sparsed_diagnose(sparsed_client *client, sparsed_matrix a, const char **json);

/* ---- Jobs ---- */

/* Return once the job is accepted, with the values that A and b have then. `x` is a resident vector for the solution,
 * or sparsed_none_out() to have the job keep it. A job that fails keeps its best iterate. */
SPARSED_API sparsed_status sparsed_submit(sparsed_client *client, sparsed_matrix a, sparsed_array b, sparsed_output x,
                                          const sparsed_solve_options *options, sparsed_job *job);
SPARSED_API sparsed_status sparsed_solver_submit(sparsed_client *client, sparsed_solver solver, sparsed_array b,
                                                 sparsed_output x, const sparsed_solve_options *options,
                                                 sparsed_job *job);
SPARSED_API sparsed_status sparsed_submit_with_values(sparsed_client *client, sparsed_handle system,
                                                      const sparsed_values *values, sparsed_array b, sparsed_output x,
                                                      const sparsed_solve_options *options, sparsed_job *job);

/* Returns when the job is done or `seconds` have passed, whichever is first; info->state tells which. */
SPARSED_API sparsed_status sparsed_job_poll(sparsed_client *client, sparsed_job job, double seconds,
                                            sparsed_job_info *info);

/* Waits for the job and returns as sparsed_solve() does. `x` may be sparsed_none_out(), and `progress` null. The
 * result can be collected again until it expires or the job is forgotten. */
SPARSED_API sparsed_status sparsed_job_wait(sparsed_client *client, sparsed_job job, sparsed_output x,
                                            sparsed_progress progress, void *user_data, sparsed_report *report);

/* Cancelling keeps the best iterate for sparsed_job_wait(); forgetting also frees the result and the key. */
SPARSED_API sparsed_status sparsed_job_cancel(sparsed_client *client, sparsed_job job);
SPARSED_API sparsed_status sparsed_job_forget(sparsed_client *client, sparsed_job job);

/* The tenant's jobs; an administrator's list has everyone's. The client owns the array until the next listing. */
SPARSED_API sparsed_status sparsed_job_list(sparsed_client *client, const sparsed_job_info **jobs, size_t *count);

/* ---- Running the service ---- */

/* Ranks, devices, memory, queue and tenants as a JSON object, and the metrics in Prometheus's text format. The
 * client owns the text until its next one. */
SPARSED_API sparsed_status sparsed_daemon_status(sparsed_client *client, const char **json);
SPARSED_API sparsed_status sparsed_daemon_metrics(sparsed_client *client, const char **text);

/* Returns once every named object is on disk. */
SPARSED_API sparsed_status sparsed_daemon_save(sparsed_client *client);

/* Administrators only. Saves first, if the daemon has a state directory. */
SPARSED_API sparsed_status sparsed_daemon_shutdown(sparsed_client *client);
/* The same, and gives a JSON list of the named objects and detached jobs that are lost for want of one. The client owns
 * the text until its next one. */
SPARSED_API sparsed_status sparsed_daemon_shutdown_with_list(sparsed_client *client, const char **discarded);

/* Writes a new key pair to a file that only its owner can read, and refuses to replace one. Needs no connection. */
SPARSED_API sparsed_status sparsed_key_new(sparsed_client *client, const char *path, char public_key[SPARSED_KEY_SIZE]);

/* Administrators only. Edit the daemon's key list, with effect at once. Revoking takes a key, or a tenant's name for
 * all of its keys. */
SPARSED_API sparsed_status sparsed_key_admit(sparsed_client *client, const char *public_key, const char *tenant,
                                             bool administrator);
SPARSED_API sparsed_status sparsed_key_revoke(sparsed_client *client, const char *key_or_tenant);

/* Writes a connection file without a secret, which admitted users pair with their own key file. */
SPARSED_API sparsed_status sparsed_invitation_write(sparsed_client *client, const char *path);

#ifdef __cplusplus
}
#endif

#endif
