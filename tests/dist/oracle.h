/* A naive sparse matrix on the host, to check the product against. It shares no code with it. */
#ifndef TESTS_DIST_ORACLE_H
#define TESTS_DIST_ORACLE_H

#include <complex.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef double complex Value;

typedef struct {
    int64_t row, column;
    Value value;
} Triplet;

/* A list of entries in any order, which may repeat. Start one as {.rows = m, .columns = n}. */
typedef struct {
    int64_t rows, columns;
    int64_t count, capacity;
    Triplet *entries;
} Oracle;

/* Zeroed memory for free(); it ends the program if there is none. */
void *oracle_alloc(int64_t count, size_t size);

void oracle_push(Oracle *a, int64_t row, int64_t column, Value value);
void oracle_free(Oracle *a);

/* Appends factor times the entries of b. */
void oracle_append(Oracle *a, Value factor, const Oracle *b);

/* These give new lists by row and then by column, with duplicates summed and without negative indices. */
Oracle oracle_merged(const Oracle *a);
Oracle oracle_transposed(const Oracle *a, bool conjugate);
Oracle oracle_product(const Oracle *a, const Oracle *b);

/* y += alpha A x, for one column. */
void oracle_multiply(const Oracle *a, Value alpha, const Value *x, Value *y);

#endif
