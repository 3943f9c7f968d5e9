/* The generated matrices behind gen:KIND:N. Any range of rows can be made on its own, always with the same bits. */
#ifndef CLIENT_CLI_WORKLOADS_H
#define CLIENT_CLI_WORKLOADS_H

#include "proto/types.h"

typedef struct WorkloadKind WorkloadKind;

typedef struct {
    const WorkloadKind *kind;
    int64_t size;     /* N */
    int64_t rows;     /* every workload is square */
    int64_t elements; /* of q1, which is meant to be sent as COO; otherwise 0 */
} Workload;

/* Rows with ascending global columns and no duplicates. */
typedef struct {
    int64_t *offsets; /* one more than the rows, from 0 */
    int64_t *columns;
    double *values;
} WorkloadCsr;

enum {
    WORKLOAD_ELEMENT_ENTRIES = 64
};

/* Reads "KIND:N". */
Status workload_parse(const char *text, Workload *out, Error *err);

/* Rows [first, first + count). On failure *out is empty. */
Status workload_csr(const Workload *workload, int64_t first, int64_t count, WorkloadCsr *out, Error *err);
void workload_csr_free(WorkloadCsr *csr);

/* Fills 64 COO entries for each of q1's elements [first, first + count). Indices start at 0. */
void workload_elements(const Workload *workload, int64_t first, int64_t count, int32_t *rows, int32_t *columns,
                       double *values);

#endif
