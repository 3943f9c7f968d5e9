/* sparsed-lu: factors one matrix with SuperLU for the daemon. It is a process of its own because SuperLU may exit or
 * crash when memory runs out, and cannot be interrupted. */
#include "dist/precond/factors/helper/protocol.h"

#include <complex.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

typedef double complex LuValue;
#undef complex /* SuperLU has a type of this name */

#include <slu_ddefs.h>
#include <slu_zdefs.h>

typedef struct {
    int *offsets, *rows;
    LuValue *values;
} Columns;

typedef struct {
    LuRequest request;
    SuperMatrix lower, upper;
    int *row_position, *column_position;
} Factors;

static void send_array(const void *data, size_t count, size_t size)
{
    for (size_t done = 0; done < count * size;) {
        ssize_t written = write(STDIN_FILENO, (const char *)data + done, count * size - done);

        if (written <= 0)
            _exit(EXIT_FAILURE);
        done += (size_t)written;
    }
}

/* The process ends without freeing anything. */
static _Noreturn void give_up(LuOutcome outcome, int zero_pivot)
{
    send_array(&(LuReply){.outcome = outcome, .zero_pivot = zero_pivot}, 1, sizeof(LuReply));
    _exit(EXIT_SUCCESS);
}

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);

    if (!memory)
        give_up(LU_NO_MEMORY, 0);
    return memory;
}

static void *receive_array(size_t count, size_t size)
{
    void *data = allocate(count, size);

    if (fread(data, size, count, stdin) != count)
        _exit(EXIT_FAILURE);
    return data;
}

/* Caps the address space at its present size plus `bytes`, and room for the buffers that a BLAS maps and barely uses.
 */
static void limit_memory(uint64_t bytes)
{
    char line[128] = "";
    FILE *sizes = fopen("/proc/self/statm", "r");

    if (sizes && fgets(line, sizeof line, sizes) && bytes < (uint64_t)1 << 60) {
        rlim_t limit = strtoull(line, NULL, 10) * (rlim_t)sysconf(_SC_PAGESIZE) + bytes + ((rlim_t)192 << 20);

        setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit});
    }
    if (sizes)
        fclose(sizes);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

static int *inverse(const int *order, int count)
{
    int *result = allocate((size_t)count, sizeof *result);

    for (int i = 0; i < count; i++)
        result[order[i]] = i;
    return result;
}

static void receive_matrix(const LuRequest *request, SuperMatrix *a)
{
    int n = request->rows, entries = request->entries;
    int *offsets = receive_array((size_t)n + 1, sizeof *offsets);
    int *rows = receive_array((size_t)entries, sizeof *rows);
    double *parts = receive_array((size_t)entries, sizeof(LuValue));

    if (request->is_complex) {
        zCreate_CompCol_Matrix(a, n, n, entries, (doublecomplex *)parts, rows, offsets, SLU_NC, SLU_Z, SLU_GE);
        return;
    }
    for (size_t entry = 0; entry < (size_t)entries; entry++)
        parts[entry] = parts[2 * entry];
    dCreate_CompCol_Matrix(a, n, n, entries, parts, rows, offsets, SLU_NC, SLU_D, SLU_GE);
}

static void factor(SuperMatrix *a, Factors *f)
{
    int n = f->request.rows, info = 0;
    int *tree = allocate((size_t)n, sizeof *tree);
    superlu_options_t options;
    SuperLUStat_t statistics;
    SuperMatrix ordered;
    GlobalLU_t workspace;

    set_default_options(&options);
    options.SymmetricMode = f->request.prefer_diagonal ? YES : NO;
    options.DiagPivotThresh = f->request.prefer_diagonal ? 0.01 : 1;
    if (!f->column_position) {
        f->column_position = allocate((size_t)n, sizeof *f->column_position);
        get_perm_c(f->request.prefer_diagonal ? MMD_AT_PLUS_A : COLAMD, a, f->column_position);
    }
    f->row_position = allocate((size_t)n, sizeof *f->row_position);
    sp_preorder(&options, a, f->column_position, tree, &ordered);
    StatInit(&statistics);
    (f->request.is_complex ? zgstrf : dgstrf)(&options, &ordered, sp_ienv(2), sp_ienv(1), tree, NULL, 0,
                                              f->column_position, f->row_position, &f->lower, &f->upper, &workspace,
                                              &statistics, &info);
    if (info < 0 || info > n)
        give_up(LU_NO_MEMORY, 0);
    if (info > 0)
        give_up(LU_SINGULAR, inverse(f->column_position, n)[info - 1]);
    free(tree);
}

/* Counts an entry that is not zero, and stores it if `out` has room for entries. */
static void append(const Factors *f, const void *values, int entry, int row, Columns *out, size_t *count)
{
    LuValue value = f->request.is_complex ? ((const LuValue *)values)[entry] : ((const double *)values)[entry];

    if (value != 0 && out->rows) {
        out->rows[*count] = row;
        out->values[*count] = value;
    }
    *count += value != 0;
}

/* A supernode of SuperLU's L also holds the part of U in its diagonal block, so together they give L - I + U. */
static size_t collect(const Factors *f, Columns *out)
{
    const SCformat *lower = f->lower.Store;
    const NCformat *upper = f->upper.Store;
    size_t count = 0;

    for (int column = 0; column < f->request.rows; column++) {
        const int *rows = lower->rowind + lower->rowind_colptr[lower->sup_to_col[lower->col_to_sup[column]]];

        for (int entry = upper->colptr[column]; entry < upper->colptr[column + 1]; entry++)
            append(f, upper->nzval, entry, upper->rowind[entry], out, &count);
        for (int entry = lower->nzval_colptr[column]; entry < lower->nzval_colptr[column + 1]; entry++)
            append(f, lower->nzval, entry, *rows++, out, &count);
        out->offsets[column + 1] = (int)count;
    }
    return count;
}

static _Noreturn void send_factors(const Factors *f)
{
    size_t n = (size_t)f->request.rows;
    Columns out = {.offsets = allocate(n + 1, sizeof(int))};
    size_t entries = collect(f, &out);
    int *row_order = inverse(f->row_position, (int)n), *column_order = inverse(f->column_position, (int)n);

    if (entries > INT32_MAX)
        give_up(LU_NO_MEMORY, 0);
    out.rows = allocate(entries, sizeof *out.rows);
    out.values = allocate(entries, sizeof *out.values);
    collect(f, &out);
    send_array(&(LuReply){.outcome = LU_FACTORED, .entries = (int32_t)entries}, 1, sizeof(LuReply));
    send_array(out.offsets, n + 1, sizeof *out.offsets);
    send_array(out.rows, entries, sizeof *out.rows);
    send_array(out.values, entries, sizeof *out.values);
    send_array(row_order, n, sizeof *row_order);
    send_array(column_order, n, sizeof *column_order);
    _exit(EXIT_SUCCESS);
}

int main(void)
{
    Factors f = {0};
    SuperMatrix a;

    if (isatty(STDIN_FILENO) || fread(&f.request, sizeof f.request, 1, stdin) != 1
        || f.request.version != LU_PROTOCOL_VERSION) {
        fputs("sparsed-lu is started by a sparsed of its own version, and has no other use\n", stderr);
        return 2;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    receive_matrix(&f.request, &a);
    if (f.request.has_column_order) {
        int *order = receive_array((size_t)f.request.rows, sizeof *order);

        f.column_position = inverse(order, f.request.rows);
        free(order);
    }
    limit_memory(f.request.memory_limit);
    factor(&a, &f);
    send_factors(&f);
}
