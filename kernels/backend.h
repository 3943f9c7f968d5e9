/* The table that a back end fills. Only kernels/ calls through it, and arguments arrive checked. */
#ifndef KERNELS_BACKEND_H
#define KERNELS_BACKEND_H

#include "kernels/steps.h"
#include "kernels/storage.h"

typedef void StepFunction(Device *device, const Launch *launch, const void *arguments);

/* to[i] = (add_to ? add_to[i] : 0) + the sum of from[source[p]] for p in [start[i], start[i + 1]), in that
 * order. Lowers *first_non_finite to each i whose result is NaN or Inf. add_to may be `to`. */
typedef struct {
    int32_t count, sources;
    const int32_t *start, *source;
    const void *from, *add_to;
    void *to;
    int32_t *first_non_finite;
} GatherSum;

/* The kernels of one scalar type. INDEX steps are in the table of SCALAR_F64 alone. */
typedef struct {
    StepFunction *const *steps;
    void (*multiply_slices)(Device *device, const Slices *slices, const void *values, const Multiply *multiply);
    void (*multiply_runs)(Device *device, const Runs *runs, const void *values, const Multiply *multiply);
    void (*product_values)(Work *work, const Csr *a, const Csr *b, const Csr *c);
    void (*gather_sum)(Device *device, const GatherSum *sum);
    void (*run_fronts)(Device *device, const FrontArrays *arrays, const FrontCall *calls, int64_t count);
} Kernels;

/* The vendor's CSR multiply: y = alpha A x + beta y on one column. */
typedef struct {
    void *(*create)(Work *work, Holdings *holdings, const Csr *pattern);
    void (*destroy)(void *plan);
    void (*multiply)(Device *device, void *plan, ScalarType type, const void *values, Number alpha, const void *x,
                     Number beta, void *y);
} VendorMultiply;

struct Backend {
    const char *version; /* a module must come from the daemon's own release */
    const char *name;
    const char *targets; /* the architectures that it holds code for; NULL where only trying tells */
    bool is_host, is_gpu;
    bool has_teams; /* see kernels/steps/team.h */
    bool poisons;   /* for tests: fresh device memory holds NaN */

    /* A GPU's fails with STATUS_NOT_FOUND if it sees none, and with STATUS_UNSUPPORTED if it has no code for it. */
    Status (*open)(Device *device, int local_rank, Error *err);
    void (*close)(Device *device);
    bool (*open_lane)(Device *device, int lane); /* optional */

    /* MEMORY_DEVICE or MEMORY_PINNED, aligned to 256 bytes; NULL if there is none. */
    void *(*allocate)(Device *device, MemoryKind kind, size_t bytes);
    void (*release)(Device *device, MemoryKind kind, void *memory, size_t bytes);
    void (*pin)(Device *device, void *host, size_t bytes); /* optional; 0 bytes unpins */

    /* Unless `is_host`. The first takes the size from `exported`, and fills its `memory` and `handle`. */
    Status (*export_memory)(Device *device, Exported *exported, int *file, Error *err);
    void (*release_exported)(Device *device, Exported *exported);

    void (*upload)(Device *device, void *to, const void *host, size_t bytes);
    void (*download)(Device *device, void *host, const void *from, size_t bytes);
    void (*copy)(Device *device, void *to, const void *from, size_t bytes);
    void (*set)(Device *device, void *to, int byte, size_t bytes);
    void (*wait)(Device *device);

    void (*start_upload)(Device *device, void *to, const void *pinned, size_t bytes);
    void (*start_download)(Device *device, void *pinned, const void *from, size_t bytes);
    void (*wait_download)(Device *device);

    /* As in kernels/arrays.h. scan() returns the total; sort() moves keys of 4 or 8 bytes. */
    int64_t (*scan)(Work *work, int32_t *counts, int64_t count);
    void (*sort)(Work *work, void **keys, size_t key_size, int32_t **values, int64_t count, int bits);

    /* Writes each row's length to c->start, calls csr_product_allocate(), and writes the sorted columns. */
    void (*product_pattern)(Work *work, const Csr *a, const Csr *b, Csr *c);

    void (*finish_dot)(Device *device, int32_t columns, const Reduction *reduction);
    Status (*prepare_fronts)(Error *err);            /* optional; comes before the first run_fronts() */
    const VendorMultiply *vendor;                    /* NULL without one */
    const struct VendorFactorization *factorization; /* NULL without one */
    const Kernels *kernels[SCALAR_TYPE_COUNT];

    /* Optional: told of every step's arguments, so that a test back end can check them. */
    void (*run_step)(Device *device, StepFunction *step, const Launch *launch, const void *arguments, size_t size);
};

/* These refuse a product that can never fit, so that its count need not be finished. They return work_ok(). The first
 * takes the entries counted so far; the second sums the lengths so far in c->start, where the others are 0; and the
 * third finds a lower bound in one pass over A. */
bool csr_product_admits(Work *work, int64_t entries);
bool csr_product_admits_lengths(Work *work, const Csr *c);
bool csr_product_admits_operands(Work *work, const Csr *a, const Csr *b);

/* Turns the lengths in c->start into offsets, and allocates the columns. False if there is nothing more to do. */
bool csr_product_allocate(Work *work, Csr *c);

/* What a loadable module exports, under the name `sparsed_backend`. */
typedef const Backend *BackendEntry(void);

/* Reports a device error and ends the process with a non-zero status. */
__attribute__((noreturn)) void device_fatal(const char *call, const char *cause);

#endif
