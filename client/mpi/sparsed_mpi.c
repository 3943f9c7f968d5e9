/* The collective client. It is one file on the public calls of libsparsed, so that users can add it to their builds.
 *
 * Rank 0 makes the objects and asks for the solves. Every rank moves its own entries and pieces over its own
 * connection, so no array passes through MPI. A call is a series of steps with an agreement after each. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "sparsed_mpi.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct {
    sparsed_status status;
    char message[SPARSED_MESSAGE_SIZE + 32];
} Outcome;

struct sparsed_mpi {
    MPI_Comm communicator;
    int rank, size;
    sparsed_client *client;
    Outcome outcome; /* the first failure of the present call */
    bool agreed;     /* that failure is known to all ranks */
    char *report;    /* the last report, with all that it points to */
};

struct sparsed_mpi_matrix {
    sparsed_mpi *mpi;
    sparsed_matrix matrix;
    sparsed_type type;
    int64_t rows, cols;
    int64_t entries;  /* of this rank */
    uint8_t *skipped; /* a bit for each of them, set if it has a negative index */
    bool mixed;       /* a failed update may have replaced only some ranks' values */
};

struct sparsed_mpi_solver {
    sparsed_mpi_matrix *a;
    sparsed_solver solver;
    sparsed_operation operation;
};

/* ---- Waiting and agreeing ---- */

/* MPI's own waits spin, and would take the cores that a daemon on this node needs. This one sleeps for a sixteenth of
 * the time that it has waited, up to a millisecond. */
static void wait_for(MPI_Request *request)
{
    const double start = MPI_Wtime();

    for (int done = 0, tests = 1;; tests++) {
        MPI_Test(request, &done, MPI_STATUS_IGNORE);
        if (done)
            return;

        double pause = (MPI_Wtime() - start) / 16;
        if (pause < 2e-5)
            sched_yield();
        else if (tests % 4 == 0)
            nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * (pause < 1e-3 ? pause : 1e-3))}, NULL);
    }
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows no wait but MPI_Wait */
static void broadcast(const sparsed_mpi *mpi, int root, void *data, size_t bytes)
{
    MPI_Request request;

    MPI_Ibcast(data, (int)bytes, MPI_BYTE, root, mpi->communicator, &request);
    wait_for(&request);
}

static void reduce(const sparsed_mpi *mpi, MPI_Op operation, void *numbers, int count)
{
    MPI_Request request;

    MPI_Iallreduce(MPI_IN_PLACE, numbers, count, MPI_INT64_T, operation, mpi->communicator, &request);
    wait_for(&request);
}

static int64_t sum_over_lower_ranks(const sparsed_mpi *mpi, int64_t number)
{
    MPI_Request request;
    int64_t sum;

    MPI_Iscan(&number, &sum, 1, MPI_INT64_T, MPI_SUM, mpi->communicator, &request);
    wait_for(&request);
    return sum - number;
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static void begin(sparsed_mpi *mpi)
{
    mpi->outcome.status = SPARSED_OK;
    mpi->agreed = false;
}

static bool is_well(const sparsed_mpi *mpi)
{
    return mpi->outcome.status == SPARSED_OK;
}

static bool leads(const sparsed_mpi *mpi)
{
    return mpi->rank == 0 && is_well(mpi);
}

/* Local. Records a failure, unless there is one already. */
__attribute__((format(printf, 3, 4))) static void fail(sparsed_mpi *mpi, sparsed_status status, const char *format, ...)
{
    va_list arguments;

    if (!is_well(mpi))
        return;
    va_start(arguments, format);
    vsnprintf(mpi->outcome.message, sizeof mpi->outcome.message, format, arguments);
    va_end(arguments);
    mpi->outcome.status = status;
}

/* Local. Both take the status of a plain call: one that rank 0 made for all, or one on this rank's own data. */
static void adopt(sparsed_mpi *mpi, sparsed_status status)
{
    if (status != SPARSED_OK)
        fail(mpi, status, "%s", sparsed_error(mpi->client));
}

static void adopt_own(sparsed_mpi *mpi, sparsed_status status)
{
    if (status != SPARSED_OK)
        fail(mpi, status, "rank %d: %s", mpi->rank, sparsed_error(mpi->client));
}

/* Whether all ranks are well. If not, all have the failure of the lowest, and need not agree again. */
static bool agree(sparsed_mpi *mpi)
{
    int64_t lowest = is_well(mpi) ? mpi->size : mpi->rank;

    if (mpi->agreed)
        return false;
    reduce(mpi, MPI_MIN, &lowest, 1);
    mpi->agreed = lowest < mpi->size;
    if (mpi->agreed)
        broadcast(mpi, (int)lowest, &mpi->outcome, sizeof mpi->outcome);
    return !mpi->agreed;
}

static sparsed_status finish(sparsed_mpi *mpi)
{
    agree(mpi);
    return mpi->outcome.status;
}

/* Agrees, and then gives all ranks what rank 0 has. */
static bool share(sparsed_mpi *mpi, void *data, size_t bytes)
{
    if (!agree(mpi))
        return false;
    broadcast(mpi, 0, data, bytes);
    return true;
}

/* The number that all ranks give, or 0 if none does. A rank without a say gives -1. */
static int64_t common(sparsed_mpi *mpi, int64_t number, const char *what)
{
    int64_t extremes[] = {number, number < 0 ? -INT64_MAX : -number};

    reduce(mpi, MPI_MAX, extremes, 2);
    if (extremes[0] >= 0 && extremes[0] != -extremes[1])
        fail(mpi, SPARSED_INVALID, "the ranks differ in %s", what);
    return extremes[0] < 0 ? 0 : extremes[0];
}

static void *allocate(sparsed_mpi *mpi, size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);

    if (!memory)
        fail(mpi, SPARSED_NO_MEMORY, "rank %d is out of memory", mpi->rank);
    return memory;
}

/* Local. Copies an option struct over the zeroed `ours`. Only Fortran's can be shorter than this header's. */
static void copy_options(void *ours, size_t size, const void *theirs)
{
    size_t given = theirs ? *(const size_t *)theirs : 0;

    if (theirs)
        memcpy(ours, theirs, given && given < size ? given : size);
    *(size_t *)ours = size;
}

/* Local. */
static void check_array(sparsed_mpi *mpi, sparsed_array array, const char *what)
{
    if (array.vector.handle.id || array.count < 0 || (array.count && !array.data) || !sparsed_type_size(array.type))
        fail(mpi, SPARSED_INVALID, "rank %d: %s must be an array of a known type in the caller's memory", mpi->rank,
             what);
}

/* ---- Connections ---- */

sparsed_mpi *sparsed_mpi_new(MPI_Comm communicator)
{
    sparsed_mpi made = {.client = sparsed_client_new()};

    MPI_Comm_dup(communicator, &made.communicator);
    MPI_Comm_set_errhandler(made.communicator, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(made.communicator, &made.rank);
    MPI_Comm_size(made.communicator, &made.size);
    adopt(&made, made.client ? SPARSED_OK : SPARSED_NO_MEMORY);

    sparsed_mpi *mpi = allocate(&made, 1, sizeof *mpi);
    if (agree(&made) && mpi) {
        *mpi = made;
        return mpi;
    }
    sparsed_client_free(made.client);
    MPI_Comm_free(&made.communicator);
    free(mpi);
    return NULL;
}

sparsed_mpi *sparsed_mpi_new_fortran(MPI_Fint communicator)
{
    return sparsed_mpi_new(MPI_Comm_f2c(communicator));
}

/* Rank 0 goes last, since a private daemon ends with it. */
void sparsed_mpi_free(sparsed_mpi *mpi)
{
    if (!mpi)
        return;
    begin(mpi);
    if (mpi->rank != 0)
        sparsed_client_free(mpi->client);
    agree(mpi);
    if (mpi->rank == 0)
        sparsed_client_free(mpi->client);
    MPI_Comm_free(&mpi->communicator);
    free(mpi->report);
    free(mpi);
}

const char *sparsed_mpi_error(const sparsed_mpi *mpi)
{
    return mpi ? mpi->outcome.message : sparsed_error(NULL);
}

sparsed_client *sparsed_mpi_client(const sparsed_mpi *mpi)
{
    return mpi ? mpi->client : NULL;
}

sparsed_status sparsed_mpi_connect(sparsed_mpi *mpi, const char *endpoint, const sparsed_connect_options *options)
{
    if (!mpi)
        return SPARSED_NO_MEMORY;
    begin(mpi);
    adopt_own(mpi, sparsed_connect(mpi->client, endpoint, options));
    return finish(mpi);
}

static void check_one_node(sparsed_mpi *mpi)
{
    MPI_Comm node;
    int size;

    MPI_Comm_split_type(mpi->communicator, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &size);
    MPI_Comm_free(&node);
    if (size < mpi->size)
        fail(mpi, SPARSED_INVALID,
             "a private daemon serves one node, but the ranks are on several; run sparsed, and connect to it");
}

/* A launcher may have bound rank 0 to one core, and the daemon would inherit that. */
static void start_on_all_cores(sparsed_mpi *mpi, const sparsed_start_options *options)
{
    cpu_set_t own, all;

    CPU_ZERO(&own);
    sched_getaffinity(0, sizeof own, &own);
    all = own;
    reduce(mpi, MPI_BOR, &all, sizeof all / sizeof(int64_t));
    if (!leads(mpi))
        return;
    sched_setaffinity(0, sizeof all, &all);
    adopt(mpi, sparsed_start(mpi->client, options));
    sched_setaffinity(0, sizeof own, &own);
}

sparsed_status sparsed_mpi_start(sparsed_mpi *mpi, const sparsed_start_options *options)
{
    char endpoint[SPARSED_NAME_SIZE];

    if (!mpi)
        return SPARSED_NO_MEMORY;
    begin(mpi);
    check_one_node(mpi);
    start_on_all_cores(mpi, options);
    snprintf(endpoint, sizeof endpoint, "%s", sparsed_endpoint(mpi->client));
    if (share(mpi, endpoint, sizeof endpoint) && mpi->rank != 0)
        adopt_own(mpi, sparsed_connect(mpi->client, endpoint, options ? options->connection : NULL));
    return finish(mpi);
}

/* ---- Matrices ---- */

static int64_t index_at(sparsed_array indices, int64_t i)
{
    return indices.type == SPARSED_I32 ? ((const int32_t *)indices.data)[i] : ((const int64_t *)indices.data)[i];
}

/* Local. */
static void check_indices(sparsed_mpi *mpi, sparsed_array indices, int64_t count, const char *what)
{
    check_array(mpi, indices, what);
    if (indices.count && indices.type != SPARSED_I32 && indices.type != SPARSED_I64)
        fail(mpi, SPARSED_INVALID, "rank %d: %s must be 32-bit or 64-bit integers", mpi->rank, what);
    if (indices.count != count)
        fail(mpi, SPARSED_INVALID, "rank %d: %s are %" PRId64 ", but its values are %" PRId64, mpi->rank, what,
             indices.count, count);
}

/* Local. */
static void check_offsets(sparsed_mpi *mpi, const sparsed_pattern *pattern, int64_t entries)
{
    const sparsed_array offsets = pattern->row_indices;

    check_indices(mpi, offsets, offsets.count, "the row offsets");
    if (!is_well(mpi) || (!offsets.count && !entries))
        return;
    if (!offsets.count || index_at(offsets, 0) != pattern->base
        || index_at(offsets, offsets.count - 1) != entries + pattern->base)
        fail(mpi, SPARSED_INVALID, "rank %d: the row offsets of its %" PRId64 " entries must run from %d to %" PRId64,
             mpi->rank, entries, pattern->base, entries + pattern->base);
    for (int64_t row = 0; row + 1 < offsets.count; row++)
        if (index_at(offsets, row) > index_at(offsets, row + 1))
            fail(mpi, SPARSED_INVALID, "rank %d: the row offsets descend at its row %" PRId64, mpi->rank,
                 row + pattern->base);
}

/* The global row of each of this rank's CSR entries, for the caller to free. */
static sparsed_array rows_of_entries(sparsed_mpi *mpi, const sparsed_pattern *pattern, int64_t entries)
{
    const sparsed_array offsets = pattern->row_indices;
    const sparsed_type type = pattern->rows < INT32_MAX ? SPARSED_I32 : SPARSED_I64;
    int64_t own = offsets.count ? offsets.count - 1 : 0, total = own;
    int64_t first = sum_over_lower_ranks(mpi, own) + pattern->base;

    reduce(mpi, MPI_SUM, &total, 1);
    if (total != pattern->rows)
        fail(mpi, SPARSED_INVALID, "the ranks give %" PRId64 " rows, but the matrix has %" PRId64, total,
             pattern->rows);

    void *rows = allocate(mpi, (size_t)entries, sparsed_type_size(type));
    for (int64_t row = 0, entry = 0; rows && row < own; row++) {
        for (int64_t end = index_at(offsets, row + 1) - pattern->base; entry < end; entry++) {
            if (type == SPARSED_I32)
                ((int32_t *)rows)[entry] = (int32_t)(first + row);
            else
                ((int64_t *)rows)[entry] = first + row;
        }
    }
    return sparsed_array_of(type, rows, entries);
}

/* Local. */
static void note_skipped(sparsed_mpi_matrix *a, const sparsed_pattern *entries)
{
    a->skipped = allocate(a->mpi, (size_t)a->entries / CHAR_BIT + 1, 1);
    for (int64_t i = 0; a->skipped && i < a->entries; i++)
        if (index_at(entries->row_indices, i) < 0 || index_at(entries->col_indices, i) < 0)
            a->skipped[i / CHAR_BIT] |= (uint8_t)(1 << i % CHAR_BIT);
}

/* Each rank's entries become one part. */
static void assemble(sparsed_mpi_matrix *a, const sparsed_pattern *entries, sparsed_array values)
{
    sparsed_mpi *mpi = a->mpi;
    sparsed_assembly assembly = {{0, 0}};

    if (leads(mpi))
        adopt(mpi, sparsed_assembly_new(mpi->client, a->type, a->rows, a->cols, entries->storage, &assembly));
    if (share(mpi, &assembly, sizeof assembly) && a->entries)
        adopt_own(mpi, sparsed_assembly_add(mpi->client, assembly, mpi->rank, entries, values));
    if (agree(mpi) && leads(mpi))
        adopt(mpi, sparsed_assembly_commit(mpi->client, assembly, &a->matrix));
    if (!share(mpi, &a->matrix, sizeof a->matrix) && mpi->rank == 0 && assembly.handle.id)
        sparsed_destroy(mpi->client, assembly.handle);
}

static void fill_matrix(sparsed_mpi_matrix *a, sparsed_pattern pattern, bool csr, sparsed_array values)
{
    sparsed_mpi *mpi = a->mpi;

    a->rows = common(mpi, pattern.rows, "the matrix's rows; each gives the size of the whole matrix");
    a->cols = common(mpi, pattern.cols, "the matrix's columns; each gives the size of the whole matrix");
    a->type = (sparsed_type)common(mpi, values.count ? (int64_t)values.type : -1, "the type of their values");
    a->entries = values.count;
    pattern.fingerprint = 0;
    if (csr)
        pattern.row_indices = rows_of_entries(mpi, &pattern, values.count);
    if (is_well(mpi))
        note_skipped(a, &pattern);
    assemble(a, &pattern, values);
    if (csr)
        free((void *)pattern.row_indices.data);
}

static sparsed_status matrix_from(sparsed_mpi *mpi, const sparsed_pattern *theirs, bool csr, sparsed_array values,
                                  sparsed_mpi_matrix **out)
{
    sparsed_pattern pattern = {0};

    begin(mpi);
    copy_options(&pattern, sizeof pattern, theirs);
    if (!theirs || !out || pattern.rows < 0 || pattern.cols < 0)
        fail(mpi, SPARSED_INVALID, "rank %d: a matrix needs a pattern, a size that is not negative, and a place to go",
             mpi->rank);
    check_array(mpi, values, "the values");
    check_indices(mpi, pattern.col_indices, values.count, "the column indices");
    if (csr)
        check_offsets(mpi, &pattern, values.count);
    else
        check_indices(mpi, pattern.row_indices, values.count, "the row indices");

    sparsed_mpi_matrix *a = allocate(mpi, 1, sizeof *a);
    if (agree(mpi) && a) {
        a->mpi = mpi;
        fill_matrix(a, pattern, csr, values);
    }
    if (a && !(out && is_well(mpi))) {
        free(a->skipped);
        free(a);
        a = NULL;
    }
    if (out)
        *out = a;
    return mpi->outcome.status;
}

sparsed_status sparsed_mpi_matrix_from_coo(sparsed_mpi *mpi, const sparsed_pattern *pattern, sparsed_array values,
                                           sparsed_mpi_matrix **a)
{
    return matrix_from(mpi, pattern, false, values, a);
}

sparsed_status sparsed_mpi_matrix_from_csr(sparsed_mpi *mpi, const sparsed_pattern *pattern, sparsed_array values,
                                           sparsed_mpi_matrix **a)
{
    return matrix_from(mpi, pattern, true, values, a);
}

/* Local. Finds what the daemon would refuse, before any rank has sent its values. */
static void check_values(const sparsed_mpi_matrix *a, sparsed_array values)
{
    sparsed_mpi *mpi = a->mpi;
    const bool single = a->type == SPARSED_F32 || a->type == SPARSED_C64;
    const int64_t reals = a->type == SPARSED_C128 || a->type == SPARSED_C64 ? 2 : 1;

    check_array(mpi, values, "the values");
    if (values.count != a->entries)
        fail(mpi, SPARSED_INVALID, "rank %d: there are %" PRId64 " values for its %" PRId64 " entries", mpi->rank,
             values.count, a->entries);
    if (values.count && values.type != a->type)
        fail(mpi, SPARSED_INVALID, "rank %d: the values do not have the matrix's type", mpi->rank);
    if (!is_well(mpi))
        return;
    for (int64_t i = 0; i < reals * values.count; i++) {
        if (single ? isfinite(((const float *)values.data)[i]) : isfinite(((const double *)values.data)[i]))
            continue;

        int64_t entry = i / reals;
        if (!(a->skipped[entry / CHAR_BIT] >> entry % CHAR_BIT & 1))
            fail(mpi, SPARSED_INVALID, "rank %d: the value of entry %" PRId64 " is NaN or Inf", mpi->rank, entry);
    }
}

/* Local. */
static void check_not_mixed(const sparsed_mpi_matrix *a)
{
    if (a->mixed)
        fail(a->mpi, SPARSED_INVALID, "the matrix's last update failed halfway; replace all its values first");
}

sparsed_status sparsed_mpi_matrix_update(sparsed_mpi_matrix *a, sparsed_array values,
                                         const sparsed_update_options *options)
{
    sparsed_mpi *mpi = a->mpi;
    const sparsed_update_options own = {.add = options && options->add, .part = mpi->rank};

    begin(mpi);
    if (own.add)
        check_not_mixed(a);
    check_values(a, values);
    if (!agree(mpi))
        return mpi->outcome.status;
    if (a->entries)
        adopt_own(mpi, sparsed_matrix_update(mpi->client, a->matrix, values, &own));
    a->mixed = !agree(mpi);
    return mpi->outcome.status;
}

sparsed_matrix sparsed_mpi_matrix_handle(const sparsed_mpi_matrix *a)
{
    return a->matrix;
}

/* Ends an unnamed object, once no rank can be using it. */
static void release(sparsed_mpi *mpi, sparsed_handle object)
{
    sparsed_info info;

    begin(mpi);
    agree(mpi);
    if (mpi->rank == 0 && sparsed_describe(mpi->client, object, &info) == SPARSED_OK && !info.name[0])
        sparsed_destroy(mpi->client, object);
}

void sparsed_mpi_matrix_free(sparsed_mpi_matrix *a)
{
    if (!a)
        return;
    release(a->mpi, a->matrix.handle);
    free(a->skipped);
    free(a);
}

/* ---- Pieces of vectors ---- */

/* A resident vector, and the rows of it that are this rank's piece. */
typedef struct {
    sparsed_vector vector;
    bool temporary;
    int64_t rows, columns, first, count;
} Spread;

static void *column_of(const Spread *spread, sparsed_array piece, int64_t column)
{
    return (char *)piece.data + (size_t)(column * spread->count) * sparsed_type_size(piece.type);
}

/* A vector of `rows` rows with room for the pieces. If all are empty, and it is not `needed`, there is none. */
static Spread spread_new(sparsed_mpi *mpi, sparsed_array piece, int64_t rows, bool needed, const char *what)
{
    Spread spread = {.vector = piece.vector, .rows = rows};

    if (piece.vector.handle.id)
        piece = sparsed_none();
    check_array(mpi, piece, what);

    int64_t total = is_well(mpi) ? piece.count : 0;
    reduce(mpi, MPI_SUM, &total, 1);
    if ((!total && (spread.vector.handle.id || !needed)) || !agree(mpi))
        return spread;

    sparsed_type type = (sparsed_type)common(mpi, piece.count ? (int64_t)piece.type : -1, "the type of a vector");
    spread.columns = rows && total >= rows ? total / rows : 1;
    spread.count = piece.count / spread.columns;
    spread.first = sum_over_lower_ranks(mpi, spread.count);
    if (total != rows * spread.columns || spread.columns > INT32_MAX)
        fail(mpi, SPARSED_INVALID, "the pieces of %s have %" PRId64 " elements in all, but a column has %" PRId64, what,
             total, rows);
    if (piece.count % spread.columns)
        fail(mpi, SPARSED_INVALID, "rank %d: its %" PRId64 " elements of %s do not make %" PRId64 " columns", mpi->rank,
             piece.count, what, spread.columns);
    if (leads(mpi))
        adopt(mpi, sparsed_vector_new(mpi->client, type, rows, (int32_t)spread.columns, &spread.vector));
    spread.temporary = leads(mpi);
    share(mpi, &spread.vector, sizeof spread.vector);
    return spread;
}

/* Sends the pieces, and puts the resident vector in their place. */
static Spread spread_from(sparsed_mpi *mpi, sparsed_array *piece, int64_t rows, bool needed, const char *what)
{
    Spread spread = spread_new(mpi, *piece, rows, needed, what);

    for (int64_t column = 0; is_well(mpi) && spread.count && column < spread.columns; column++) {
        sparsed_array values = sparsed_array_of(piece->type, column_of(&spread, *piece, column), spread.count);
        sparsed_status status = sparsed_vector_write(mpi->client, spread.vector, column * rows + spread.first, values);

        if (status != SPARSED_OK)
            fail(mpi, status, "rank %d, in %s: %s", mpi->rank, what, sparsed_error(mpi->client));
    }
    *piece = sparsed_resident(spread.vector);
    return spread;
}

/* Local. */
static void spread_read(sparsed_mpi *mpi, const Spread *spread, sparsed_array piece)
{
    for (int64_t column = 0; is_well(mpi) && spread->count && column < spread->columns; column++)
        adopt_own(mpi,
                  sparsed_vector_read(mpi->client, spread->vector, column * spread->rows + spread->first,
                                      sparsed_output_of(piece.type, column_of(spread, piece, column), spread->count)));
}

/* The vectors of one call. */
typedef struct {
    Spread b, x, guess, null_space, near_null, coordinates, fields;
} Operands;

static void spread_options(sparsed_mpi *mpi, sparsed_solve_options *options, int64_t unknowns, Operands *operands)
{
    operands->guess = spread_from(mpi, &options->guess, unknowns, false, "the guess");
    operands->null_space = spread_from(mpi, &options->null_space, unknowns, false, "the null space");
    operands->near_null = spread_from(mpi, &options->near_null, unknowns, false, "the near-null vectors");
    operands->coordinates = spread_from(mpi, &options->coordinates, unknowns, false, "the coordinates");
    operands->fields = spread_from(mpi, &options->fields, unknowns, false, "the fields");
}

/* Local, after an agreement. */
static void operands_free(const sparsed_mpi *mpi, const Operands *operands)
{
    const Spread all[] = {operands->b,         operands->x,           operands->guess, operands->null_space,
                          operands->near_null, operands->coordinates, operands->fields};

    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        if (all[i].temporary)
            sparsed_destroy(mpi->client, all[i].vector.handle);
}

/* ---- Reports ---- */

/* Walks over a report to lay it out in one block. Without a block it only measures. */
typedef struct {
    char *block;
    size_t used;
    bool copies; /* or the block is filled, and only its pointers are those of another rank */
} Packing;

static void *pack(Packing *packing, const void *items, size_t bytes)
{
    void *place = packing->block && items ? packing->block + packing->used : (void *)items;

    if (items && packing->copies)
        memcpy(place, items, bytes);
    packing->used += items ? (bytes + 7) / 8 * 8 : 0;
    return place;
}

static void pack_report(Packing *packing, const sparsed_report *given, size_t details_size)
{
    sparsed_report *report = pack(packing, given, sizeof *report);
    sparsed_column_report *columns = pack(packing, report->columns, report->column_count * sizeof *columns);

    for (size_t i = 0; i < report->column_count; i++) {
        sparsed_column_report *column = &columns[i];

        column->history = pack(packing, column->history, column->history_count * sizeof(double));
        column->history_iterations = pack(packing, column->history_iterations, column->history_count * sizeof(int64_t));
        column->facts = pack(packing, column->facts, sizeof *column->facts);
    }
    report->columns = columns;
    report->attempts = pack(packing, report->attempts, report->attempt_count * sizeof *report->attempts);
    report->facts = pack(packing, report->facts, sizeof *report->facts);
    report->details = pack(packing, report->details, details_size);
}

/* Gives all ranks the report of rank 0. */
static void share_report(sparsed_mpi *mpi, sparsed_report *report)
{
    Packing measure = {0};
    size_t sizes[2] = {0, strlen(report->details) + 1}; /* of the block, and of the details */

    pack_report(&measure, report, sizes[1]);
    sizes[0] = measure.used;
    broadcast(mpi, 0, sizes, sizeof sizes);
    free(mpi->report);
    mpi->report = allocate(mpi, sizes[0], 1);
    if (leads(mpi))
        pack_report(&(Packing){.block = mpi->report, .copies = true}, report, sizes[1]);
    if (!share(mpi, mpi->report, sizes[0]) || !mpi->report)
        return;
    pack_report(&(Packing){.block = mpi->report}, report, sizes[1]);
    memcpy(report, mpi->report, sizeof *report);
}

/* ---- Solving ---- */

/* Rank 0 solves, and all ranks read their pieces of x, or of the best iterate. */
static void solve_resident(const sparsed_mpi_matrix *a, const sparsed_mpi_solver *solver, const Operands *operands,
                           sparsed_array x, sparsed_solve_options *options, sparsed_report *report)
{
    sparsed_mpi *mpi = a->mpi;
    const sparsed_array b = sparsed_resident(operands->b.vector);
    const sparsed_output solution = sparsed_resident_out(operands->x.vector);

    if (!x.vector.handle.id)
        options->best = operands->x.vector;
    if (leads(mpi))
        adopt(mpi, solver ? sparsed_solver_solve(mpi->client, solver->solver, b, solution, options, report)
                          : sparsed_solve(mpi->client, a->matrix, b, solution, options, report));
    agree(mpi);

    const Outcome outcome = mpi->outcome;
    begin(mpi);
    share_report(mpi, report);
    if (outcome.status == SPARSED_OK || report->column_count)
        spread_read(mpi, &operands->x, x);
    if (agree(mpi))
        mpi->outcome = outcome;
}

static sparsed_status solve(const sparsed_mpi_matrix *a, const sparsed_mpi_solver *solver, sparsed_array b,
                            sparsed_output x, const sparsed_solve_options *theirs, sparsed_report *their_report)
{
    sparsed_mpi *mpi = a->mpi;
    const sparsed_array room = {x.type, x.count, x.data, x.vector};
    sparsed_solve_options options = {0};
    sparsed_report report = {.details = "{}"};
    Operands operands = {0};

    begin(mpi);
    copy_options(&options, sizeof options, theirs);
    check_not_mixed(a);

    const bool transposed = (solver ? solver->operation : options.operation) != SPARSED_OP_NONE;
    const int64_t equations = transposed ? a->cols : a->rows, unknowns = transposed ? a->rows : a->cols;
    operands.b = spread_from(mpi, &b, equations, true, "b");
    operands.x = spread_new(mpi, room, unknowns, true, "x");
    spread_options(mpi, &options, unknowns, &operands);
    if (agree(mpi))
        solve_resident(a, solver, &operands, room, &options, &report);
    operands_free(mpi, &operands);
    if (their_report)
        *their_report = report;
    return mpi->outcome.status;
}

sparsed_status sparsed_mpi_solve(sparsed_mpi_matrix *a, sparsed_array b, sparsed_output x,
                                 const sparsed_solve_options *options, sparsed_report *report)
{
    return solve(a, NULL, b, x, options, report);
}

sparsed_status sparsed_mpi_solver_solve(sparsed_mpi_solver *solver, sparsed_array b, sparsed_output x,
                                        const sparsed_solve_options *options, sparsed_report *report)
{
    return solve(solver->a, solver, b, x, options, report);
}

sparsed_status sparsed_mpi_solver_new(sparsed_mpi_matrix *a, const sparsed_solve_options *theirs,
                                      sparsed_mpi_solver **out)
{
    sparsed_mpi *mpi = a->mpi;
    sparsed_solve_options options = {0};
    sparsed_solver handle = {{0, 0}};
    Operands operands = {0};

    begin(mpi);
    copy_options(&options, sizeof options, theirs);
    if (!out)
        fail(mpi, SPARSED_INVALID, "rank %d: the place for the solver is a null pointer", mpi->rank);

    sparsed_mpi_solver *solver = allocate(mpi, 1, sizeof *solver);
    spread_options(mpi, &options, options.operation == SPARSED_OP_NONE ? a->cols : a->rows, &operands);
    if (agree(mpi) && leads(mpi))
        adopt(mpi, sparsed_solver_new(mpi->client, a->matrix, &options, &handle));
    if (share(mpi, &handle, sizeof handle) && solver) {
        *solver = (sparsed_mpi_solver){a, handle, options.operation};
    } else {
        free(solver);
        solver = NULL;
    }
    operands_free(mpi, &operands);
    if (out)
        *out = solver;
    return mpi->outcome.status;
}

void sparsed_mpi_solver_free(sparsed_mpi_solver *solver)
{
    if (!solver)
        return;
    release(solver->a->mpi, solver->solver.handle);
    free(solver);
}
