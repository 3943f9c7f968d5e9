/* Makes triangular factors, and applies them exactly on the device, by Jacobi sweeps, or on the host. */
#include "dist/precond/factors/triangular.h"

#include "dist/precond/support.h"

/* A GPU takes half a microsecond for each row of a chain, in which the host gets through some hundred entries. */
enum {
    ENTRIES_PER_LINK = 256,
    SHORTEST_HOST_CHAIN = 1 << 12,
    LONGEST_FACTORED_CHAIN = 1 << 16, /* the library's analysis keeps others from the GPU for the whole chain */
};

static int64_t chain_for_host(const Factorization *f)
{
    int64_t length = f->lu.csr.entries / ENTRIES_PER_LINK;

    return length > SHORTEST_HOST_CHAIN ? length : SHORTEST_HOST_CHAIN;
}

static void factor_on_host(Work *work, const Factorization *f)
{
    const Csr *csr = &f->lu.csr;
    Work inner = work_nested(work);
    Lu lu = {*csr, work_download(&inner, f->lu.diagonal, csr->rows, sizeof(int32_t))};

    lu.csr.start = work_download(&inner, csr->start, csr->rows + 1, sizeof(int32_t));
    lu.csr.column = work_download(&inner, csr->column, csr->entries, sizeof(int32_t));
    lu.csr.values = work_download(&inner, csr->values, csr->entries, scalar_size(f->type));
    if (work_ok(&inner)) {
        factorization_factor_on_host(&inner, &lu, f->type);
        device_upload(work->device, csr->values, lu.csr.values, (size_t)csr->entries * scalar_size(f->type));
        device_wait(work->device);
    }
    work_return(work, &inner);
}

void triangular_factor(Work *work, Factorization *f)
{
    int64_t chain = chain_for_host(f) < LONGEST_FACTORED_CHAIN ? chain_for_host(f) : LONGEST_FACTORED_CHAIN;

    if (!device_is_host(work->device)
        && (factorization_has_dense_rows(work, f) || factorization_has_chain(work, f, chain)))
        factor_on_host(work, f);
    else
        factorization_factor(work, f);
}

static ScalarType sweep_type(const Triangular *t)
{
    return t->options.single ? scalar_type_of(scalar_is_complex(t->factors.type), true) : t->factors.type;
}

static void *keep_array(Work *work, Triangular *t, int64_t count, ScalarType type)
{
    return work_keep(work, &t->factors.holdings, work_alloc(work, count, scalar_size(type)));
}

static void lay_out_triangle(Work *work, Triangular *t, bool upper)
{
    const Lu *lu = &t->factors.lu;
    int32_t *lengths = work_alloc(work, lu->csr.rows + 1, sizeof *lengths);

    RUN(work, count_triangle, lu->csr.rows, .lu = *lu, .upper = upper, .counts = lengths);
    Csr triangle = csr_allocate(work, lu->csr.rows, lu->csr.rows, lengths);

    RUN_TYPED(work, t->factors.type, fill_triangle, triangle.rows, .lu = *lu, .upper = upper, .before = NULL,
              .after = NULL, .triangle = triangle);
    storage_build(work, &t->triangles[upper], &triangle, sweep_type(t), &(FormatOptions){0});
    t->values[upper] = keep_array(work, t, t->triangles[upper].stored, sweep_type(t));
}

static void prepare_sweeps(Work *work, Triangular *t)
{
    const Lu *lu = &t->factors.lu;
    ScalarType type = t->factors.type;

    if (!t->prepared) {
        t->before = keep_array(work, t, lu->csr.rows, type);
        t->after = keep_array(work, t, lu->csr.rows, type);
        lay_out_triangle(work, t, false);
        lay_out_triangle(work, t, true);
    }
    RUN_TYPED(work, type, balance_factors, lu->csr.rows, .lu = *lu, .before = t->before, .after = t->after);
    for (int upper = 0; upper < 2; upper++) {
        Csr triangle = t->triangles[upper].pattern;

        triangle.values = work_alloc(work, triangle.entries, scalar_size(type));
        RUN_TYPED(work, type, fill_triangle, triangle.rows, .lu = *lu, .upper = upper, .before = t->before,
                  .after = t->after, .triangle = triangle);
        storage_store(work, &t->triangles[upper], sweep_type(t), t->values[upper], triangle.values, type);
        work_free(work, triangle.values);
    }
}

static void *keep_on_host(Work *work, Triangular *t, const void *array, int64_t count, size_t size)
{
    return work_keep(work, &t->factors.holdings, work_download(work, array, count, size));
}

static void prepare_host(Work *work, Triangular *t)
{
    const Csr *csr = &t->factors.lu.csr;
    size_t size = scalar_size(t->factors.type);

    if (t->prepared) {
        device_download(work->device, t->on_host.csr.values, csr->values, (size_t)csr->entries * size);
        return;
    }
    t->staged = work_keep(work, &t->factors.holdings, work_pinned(work, csr->rows, size));
    t->on_host.csr = *csr;
    t->on_host.csr.start = keep_on_host(work, t, csr->start, csr->rows + 1, sizeof(int32_t));
    t->on_host.csr.column = keep_on_host(work, t, csr->column, csr->entries, sizeof(int32_t));
    t->on_host.csr.values = keep_on_host(work, t, csr->values, csr->entries, size);
    t->on_host.diagonal = keep_on_host(work, t, t->factors.lu.diagonal, csr->rows, sizeof(int32_t));
}

static TriangularMode mode_for(Work *work, const Factorization *f, TriangularMode wanted)
{
    if (wanted == TRIANGULAR_SWEEPS)
        return wanted;
    if (device_is_host(work->device))
        return TRIANGULAR_EXACT;
    return wanted == TRIANGULAR_HOST || factorization_has_chain(work, f, chain_for_host(f)) ? TRIANGULAR_HOST : wanted;
}

void triangular_prepare(Work *work, Triangular *t, const TriangularOptions *options)
{
    if (!work_ok(work) || t->factors.lu.csr.rows == 0)
        return;
    if (!t->prepared) {
        t->options = *options;
        t->options.mode = mode_for(work, &t->factors, options->mode);
    }
    if (t->options.mode == TRIANGULAR_SWEEPS)
        prepare_sweeps(work, t);
    else if (t->options.mode == TRIANGULAR_HOST)
        prepare_host(work, t);
    else
        factorization_analyse(work, &t->factors);
    t->prepared = true;
}

TriangularWorkspace triangular_workspace(Work *work, Holdings *holdings, const Triangular *t, int32_t columns)
{
    TriangularWorkspace workspace = {0};
    int32_t rows = t->factors.lu.csr.rows;

    for (size_t i = 0; t->options.mode == TRIANGULAR_SWEEPS && i < COUNT_OF(workspace.sweep); i++)
        workspace.sweep[i] = dense_keep(work, holdings, rows, columns, sweep_type(t));
    return workspace;
}

/* x = b - T x, from x = b, where b is vector `from` of the three. Returns the one that holds x. */
static int sweep(Device *device, const Triangular *t, bool upper, const Dense vectors[3], int from, int32_t columns)
{
    int now = from;

    for (int32_t i = 0; i < t->options.sweeps; i++) {
        int next = (from + 1 + i % 2) % 3;
        Multiply step = {.columns = columns, .y = vectors[next], .x = vectors[now], .z = vectors[from]};

        step.alpha.re = -1;
        step.beta.re = 1;
        storage_multiply(device, &t->triangles[upper], sweep_type(t), t->values[upper], &step);
        now = next;
    }
    return now;
}

static void solve_by_sweeps(Device *device, const Triangular *t, const Dense vectors[3], Dense r, Dense z,
                            int32_t columns)
{
    ScalarType type = t->factors.type;
    int32_t rows = t->factors.lu.csr.rows;

    RUN_COLUMNS(device, sweep_type(t), scale_and_convert, rows, columns, NULL, .y = vectors[0], .x = r,
                .factors = t->before, .x_type = type, .factors_type = type);
    int result = sweep(device, t, true, vectors, sweep(device, t, false, vectors, 0, columns), columns);

    RUN_COLUMNS(device, type, scale_and_convert, rows, columns, NULL, .y = z, .x = vectors[result], .factors = t->after,
                .x_type = sweep_type(t), .factors_type = type);
}

static void solve_on_host(Device *device, const Triangular *t, Dense r, Dense z, int32_t columns)
{
    ScalarType type = t->factors.type;
    size_t bytes = (size_t)t->on_host.csr.rows * scalar_size(type);

    for (int32_t column = 0; column < columns; column++) {
        device_download(device, t->staged, dense_from_column(r, type, column).data, bytes);
        factorization_solve_on_host(device, &t->on_host, type, t->staged);
        device_upload(device, dense_from_column(z, type, column).data, t->staged, bytes);
    }
}

void triangular_solve(Device *device, const Triangular *t, const TriangularWorkspace *workspace, Dense r, Dense z,
                      int32_t columns)
{
    if (!t->prepared)
        return;
    if (t->options.mode == TRIANGULAR_SWEEPS)
        solve_by_sweeps(device, t, workspace->sweep, r, z, columns);
    else if (t->options.mode == TRIANGULAR_HOST)
        solve_on_host(device, t, r, z, columns);
    else
        factorization_solve(device, &t->factors, r, z, columns);
}

size_t triangular_memory(const Device *device, const Triangular *t)
{
    return holdings_size(device, &t->factors.holdings) + holdings_size(device, &t->triangles[0].holdings)
           + holdings_size(device, &t->triangles[1].holdings)
           + (size_t)t->on_host.csr.entries * (sizeof(int32_t) + scalar_size(t->factors.type));
}

void triangular_release(Device *device, Triangular *t)
{
    storage_release(device, &t->triangles[0]);
    storage_release(device, &t->triangles[1]);
    factorization_release(device, &t->factors);
    *t = (Triangular){0};
}
