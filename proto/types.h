/* The vocabulary that every layer shares: statuses, scalar types, stop reasons and the error record.
 * The numbers travel in the protocol and in saved state, so they never change. */
#ifndef PROTO_TYPES_H
#define PROTO_TYPES_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef enum {
    STATUS_OK = 0,
    STATUS_INVALID = 1,      /* a wrong size, index, type, value, option or file */
    STATUS_NOT_FOUND = 2,    /* no such name, handle or job */
    STATUS_STALE = 3,        /* the handle comes from another run of the daemon, or its object is gone */
    STATUS_DENIED = 4,       /* the caller may not do this */
    STATUS_NO_MEMORY = 5,    /* over the memory budget, a quota, or what the machine has */
    STATUS_LIMIT = 6,        /* over a stated limit other than memory, a full queue included */
    STATUS_NOT_SOLVED = 7,   /* a solve or its set-up ended without an answer */
    STATUS_CANCELLED = 8,    /* a client cancelled the job */
    STATUS_DEADLINE = 9,     /* the job's deadline passed */
    STATUS_UNREACHABLE = 10, /* no daemon answers */
    STATUS_IO = 11,          /* a file could not be read or written */
    STATUS_UNSUPPORTED = 12, /* a version, request or back end that this build lacks */
    STATUS_INTERNAL = 13,
} Status;

/* Named by NumPy's widths: c64 is two f32, and c128 is two f64. */
typedef enum {
    SCALAR_F64 = 0,
    SCALAR_F32 = 1,
    SCALAR_C128 = 2,
    SCALAR_C64 = 3,
} ScalarType;
enum {
    SCALAR_TYPE_COUNT = 4
};

/* A number of any scalar type, in double precision. */
typedef struct {
    double re, im;
} Number;

/* A, its transpose, or its conjugate transpose. */
typedef enum {
    OPERATION_NONE = 0,
    OPERATION_TRANSPOSE = 1,
    OPERATION_ADJOINT = 2,
} Operation;

typedef enum {
    FORMAT_AUTO = 0,
    FORMAT_CSR = 1,
    FORMAT_SELL = 2,
    FORMAT_HLL = 3,
    FORMAT_ELL = 4,
    FORMAT_HYB = 5,
} Format;
enum {
    FORMAT_COUNT = 6
};

/* How to store a matrix. Zero means the default in every field. */
typedef struct {
    Format format;
    int32_t slice_height; /* SELL's slice height or HLL's hack: a power of two up to 1024 */
    int32_t sort_window;  /* SELL: sort rows by length within windows of this many rows */
    bool vendor;          /* CSR: multiply with hipSPARSE, whose bits may differ from run to run */
} FormatOptions;

/* Why one column of a solve ended. */
typedef enum {
    STOP_RUNNING = 0,
    STOP_CONVERGED = 1,     /* x solves the system, by the rule of docs/solvers.md */
    STOP_LEAST_SQUARES = 2, /* x gives the least residual */
    STOP_MAX_ITERATIONS = 3,
    STOP_STAGNATED = 4,
    STOP_DIVERGED = 5,
    STOP_BREAKDOWN = 6,
    STOP_INDEFINITE_MATRIX = 7,
    STOP_INDEFINITE_PRECONDITIONER = 8,
    STOP_NOT_FINITE = 9,
    STOP_SETUP_FAILED = 10,
    STOP_SINGULAR = 11,
    STOP_INCONSISTENT = 12,
    STOP_CANCELLED = 13,
    STOP_DEADLINE = 14,
    STOP_ROUNDING_LIMIT = 15, /* x is right, though rounding keeps the residual above the default tolerance */
} StopReason;

enum {
    ERROR_MESSAGE_SIZE = 512
};

/* The message names the thing, the cause and the way out. */
typedef struct {
    Status status;
    char message[ERROR_MESSAGE_SIZE];
} Error;

__attribute__((format(printf, 3, 4))) static inline void error_set(Error *err, Status status, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    err->status = status;
}

/* Records the cause and yields the status. A macro, so that static analysis sees the value. */
#define fail(err, status, ...) (error_set(err, status, __VA_ARGS__), status)

static inline const char *status_name(Status status)
{
    static const char *const names[] = {"ok",          "invalid", "not_found",   "stale",     "denied",
                                        "no_memory",   "limit",   "not_solved",  "cancelled", "deadline",
                                        "unreachable", "io",      "unsupported", "internal"};

    return (unsigned)status < COUNT_OF(names) ? names[status] : "unknown";
}

static inline bool scalar_is_complex(ScalarType type)
{
    return type == SCALAR_C128 || type == SCALAR_C64;
}

static inline bool scalar_is_single(ScalarType type)
{
    return type == SCALAR_F32 || type == SCALAR_C64;
}

static inline ScalarType scalar_type_of(bool is_complex, bool is_single)
{
    return (ScalarType)((is_complex ? 2 : 0) + (is_single ? 1 : 0));
}

enum {
    DEVICE_GRANULE = 2 << 20 /* GPUs map memory in pieces of up to this size */
};

/* What both sides map of a buffer on a device. */
static inline size_t device_buffer_size(size_t bytes)
{
    return bytes > PTRDIFF_MAX ? bytes : (bytes + !bytes + DEVICE_GRANULE - 1) / DEVICE_GRANULE * DEVICE_GRANULE;
}

static inline size_t scalar_size(ScalarType type)
{
    return (size_t)(scalar_is_single(type) ? 4 : 8) * (scalar_is_complex(type) ? 2 : 1);
}

static inline const char *scalar_name(ScalarType type)
{
    static const char *const names[] = {"f64", "f32", "c128", "c64"};

    return (unsigned)type < COUNT_OF(names) ? names[type] : "unknown";
}

static inline const char *format_name(Format format)
{
    static const char *const names[] = {"auto", "csr", "sell", "hll", "ell", "hyb"};

    return (unsigned)format < COUNT_OF(names) ? names[format] : "unknown";
}

static inline bool stop_is_success(StopReason reason)
{
    return reason == STOP_CONVERGED || reason == STOP_LEAST_SQUARES || reason == STOP_ROUNDING_LIMIT;
}

static inline const char *stop_name(StopReason reason)
{
    static const char *const names[] = {"running",        "converged",         "least_squares",
                                        "max_iterations", "stagnated",         "diverged",
                                        "breakdown",      "indefinite_matrix", "indefinite_preconditioner",
                                        "not_finite",     "setup_failed",      "singular",
                                        "inconsistent",   "cancelled",         "deadline",
                                        "rounding_limit"};

    return (unsigned)reason < COUNT_OF(names) ? names[reason] : "unknown";
}

#endif
