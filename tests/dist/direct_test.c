/* The multifrontal factorisation on one rank, without refinement, against known solutions and a dense determinant. */
#include "dist/comm/comm.h"
#include "dist/direct/factors.h"
#include "tests/dist/check.h"
#include "tests/dist/fixtures.h"

#include <math.h>
#include <stdlib.h>

typedef enum {
    SHAPE_CHAIN,
    SHAPE_STAR,
    SHAPE_DENSE_ROW,
    SHAPE_PARTS,
    SHAPE_GRID,
    SHAPE_DENSE,
    SHAPE_COUNT
} TreeShape;

typedef struct {
    Oracle a;
    ScalarType type;
    FrontSymmetry symmetry;
    uint64_t seed;
    int64_t negative; /* eigenvalues */
} Specimen;

static Value random_value(Specimen *s)
{
    double re = random_real(&s->seed);

    return re + (scalar_is_complex(s->type) ? random_real(&s->seed) * I : 0);
}

static void link_rows(Specimen *s, int64_t i, int64_t j)
{
    Value value = random_value(s);

    oracle_push(&s->a, i, j, value);
    if (s->symmetry != FRONTS_GENERAL)
        oracle_push(&s->a, j, i, s->symmetry == FRONTS_HERMITIAN ? conj(value) : value);
    else if (random_below(&s->seed, 4))
        oracle_push(&s->a, j, i, random_value(s));
}

static void link_shape(Specimen *s, TreeShape shape)
{
    int64_t side = (int64_t)sqrt((double)s->a.rows);

    for (int64_t i = 1; i < s->a.rows; i++) {
        if (shape == SHAPE_CHAIN || shape == SHAPE_DENSE_ROW || (shape == SHAPE_GRID && i % side))
            link_rows(s, i, i - 1);
        if (shape == SHAPE_STAR || (shape == SHAPE_DENSE_ROW && i > 1))
            link_rows(s, 0, i);
        if (shape == SHAPE_GRID && i >= side)
            link_rows(s, i, i - side);
        for (int64_t j = shape == SHAPE_DENSE ? 0 : shape == SHAPE_PARTS ? i - i % 7 : i; j < i; j++)
            link_rows(s, i, j);
    }
}

/* A dominant diagonal of both signs keeps it well conditioned, and tells its inertia. */
static Specimen specimen_of(TreeShape shape, int64_t rows, ScalarType type, FrontSymmetry symmetry, uint64_t seed)
{
    Specimen s = {{.rows = rows, .columns = rows}, type, symmetry, seed, 0};
    double *sums = oracle_alloc(rows, sizeof *sums);

    link_shape(&s, shape);
    for (const Triplet *entry = s.a.entries; entry < s.a.entries + s.a.count; entry++)
        sums[entry->row] += cabs(entry->value);
    for (int64_t i = 0; i < rows; i++) {
        bool negative = seed % 2 && random_below(&s.seed, 3) == 0;

        oracle_push(&s.a, i, i, (negative ? -1 : 1) * (1 + 1.2 * sums[i]));
        s.negative += negative;
    }
    free(sums);
    return s;
}

/* [0 B; B' 0], where B is dominant, needs a pivot off the diagonal in every step. */
static Specimen without_diagonal(Specimen block, FrontSymmetry symmetry)
{
    int64_t half = block.a.rows;
    Specimen s = {{.rows = 2 * half, .columns = 2 * half}, block.type, symmetry, block.seed, half};

    for (const Triplet *e = block.a.entries; e < block.a.entries + block.a.count; e++) {
        oracle_push(&s.a, e->row, half + e->column, e->value);
        oracle_push(&s.a, half + e->column, e->row, symmetry == FRONTS_HERMITIAN ? conj(e->value) : e->value);
    }
    oracle_free(&block.a);
    return s;
}

/* By Gaussian elimination with partial pivoting. */
static Value log_determinant(const Oracle *a)
{
    int64_t n = a->rows;
    Value *m = oracle_alloc(n * n, sizeof *m), sum = 0;

    for (const Triplet *entry = a->entries; entry < a->entries + a->count; entry++)
        m[entry->row * n + entry->column] += entry->value;
    for (int64_t k = 0; k < n; k++) {
        int64_t best = k;

        for (int64_t i = k + 1; i < n; i++)
            best = cabs(m[i * n + k]) > cabs(m[best * n + k]) ? i : best;
        for (int64_t j = k; j < n; j++) {
            Value held = m[k * n + j];

            m[k * n + j] = m[best * n + j];
            m[best * n + j] = held;
        }
        sum += clog(best == k ? m[k * n + k] : -m[k * n + k]);
        for (int64_t i = k + 1; i < n; i++) {
            Value multiplier = m[i * n + k] / m[k * n + k];

            for (int64_t j = k + 1; multiplier != 0 && j < n; j++)
                m[i * n + j] -= multiplier * m[k * n + j];
        }
    }
    free(m);
    return sum;
}

static void *upload_values(Work *work, const Value *values, int64_t count, ScalarType type)
{
    void *packed = values_pack(values, count, type), *uploaded = work_upload(work, packed, count, scalar_size(type));

    free(packed);
    return uploaded;
}

/* Set k has the values times k + 1. */
static Csr upload_matrix(Work *work, const Oracle *merged, ScalarType type, int32_t sets)
{
    int32_t *start = oracle_alloc(merged->rows + 1, sizeof *start),
            *column = oracle_alloc(merged->count, sizeof *column);
    Value *values = oracle_alloc(merged->count * sets, sizeof *values);
    Csr csr = {(int32_t)merged->rows, (int32_t)merged->rows, (int32_t)merged->count, NULL, NULL, NULL};

    for (int32_t i = 0; i < csr.entries; i++) {
        start[merged->entries[i].row + 1] = i + 1;
        column[i] = (int32_t)merged->entries[i].column;
        for (int32_t set = 0; set < sets; set++)
            values[(int64_t)set * csr.entries + i] = (set + 1) * merged->entries[i].value;
    }
    csr.start = work_upload(work, start, csr.rows + 1, sizeof *start);
    csr.column = work_upload(work, column, csr.entries, sizeof *column);
    csr.values = upload_values(work, values, merged->count * sets, type);
    free(start);
    free(column);
    free(values);
    return csr;
}

static void check_solve(Work *work, Specimen *s, const Factors *factors, Operation operation)
{
    enum {
        COLUMNS = 2
    };
    int64_t n = s->a.rows;
    Oracle applied =
        operation == OPERATION_NONE ? oracle_merged(&s->a) : oracle_transposed(&s->a, operation == OPERATION_ADJOINT);
    Value *exact = oracle_alloc(COLUMNS * n, sizeof *exact), *b = oracle_alloc(COLUMNS * n, sizeof *b);
    FactorsWorkspace workspace = factors_workspace(work, &work->temporaries, factors, COLUMNS);
    double error = 0;

    for (int64_t i = 0; i < COLUMNS * n; i++)
        exact[i] = random_value(s);
    for (int column = 0; column < COLUMNS; column++)
        oracle_multiply(&applied, factors->arrays.sets > 1 ? column + 1 : 1, exact + column * n, b + column * n);

    Dense x = {upload_values(work, b, COLUMNS * n, s->type), n};

    MUST(work->status);
    factors_solve(factors, &workspace, operation, x, x, COLUMNS);

    Value *found = values_unpack(work_download(work, x.data, COLUMNS * n, scalar_size(s->type)), COLUMNS * n, s->type);

    for (int64_t i = 0; i < COLUMNS * n; i++)
        error = cabs(found[i] - exact[i]) <= error ? error
                : isnan(cabs(found[i]))            ? INFINITY
                                                   : cabs(found[i] - exact[i]);
    CHECK(error < (scalar_is_single(factors->factor_type) ? 1e-3 : 1e-11),
          "%s, %lld rows, symmetry %d, operation %d, seed %llu: the error is %g", scalar_name(s->type), (long long)n,
          s->symmetry, operation, (unsigned long long)s->seed, error);
    oracle_free(&applied);
    free(exact);
    free(b);
    free(found);
}

static void check_summary(const Specimen *s, const Factors *factors)
{
    const PivotSummary *summary = factors->summaries;

    CHECK(summary->perturbed + summary->null + summary->tiny == 0, "%lld pivots were changed",
          (long long)(summary->perturbed + summary->null));
    CHECK(s->symmetry != FRONTS_HERMITIAN || summary->negative == s->negative, "%lld negative pivots, not %lld",
          (long long)summary->negative, (long long)s->negative);
    if (s->a.rows > 250)
        return;
    Value ratio = cexp(summary->log_determinant + M_PI * I * summary->half_turns - log_determinant(&s->a));

    CHECK(cabs(ratio - 1) < (scalar_is_single(factors->factor_type) ? 1e-3 : 1e-9), "the determinant is off by %g%+gi",
          creal(ratio), cimag(ratio));
}

static void check_specimen(Group *group, Specimen s, int32_t sets, ScalarType factor_type)
{
    Work work = work_begin(group, &check_error);
    Oracle merged = oracle_merged(&s.a);
    Csr a = upload_matrix(&work, &merged, s.type, sets);
    EliminationOptions options = {s.symmetry == FRONTS_GENERAL, MATCHING_AUTO, scalar_size(factor_type)};
    Elimination *elimination = elimination_begin(&work, &a, s.type, &options);
    Factors factors;

    MUST(work.status);
    while (!elimination_poll(elimination, 0.01))
        continue;
    elimination_finish(&work, elimination, &a);
    factors_begin(&work, &factors, elimination, &a, (Dense){a.values, a.entries}, sets, s.type, s.symmetry,
                  factor_type);
    MUST(work.status);
    while (!factors_advance(&work, &factors))
        continue;
    check_summary(&s, &factors);
    for (int operation = OPERATION_NONE; operation <= OPERATION_ADJOINT; operation++)
        check_solve(&work, &s, &factors, (Operation)operation);
    factors_release(&factors);
    elimination_release(elimination);
    oracle_free(&merged);
    oracle_free(&s.a);
    MUST(work_end(&work));
}

static bool applies(FrontSymmetry symmetry, ScalarType type)
{
    return symmetry != FRONTS_SYMMETRIC || scalar_is_complex(type);
}

static void awkward_trees(Group *group)
{
    static const int64_t sizes[SHAPE_COUNT] = {150, 170, 130, 100, 225, 70};
    uint64_t seed = 0;

    for (int shape = 0; shape < SHAPE_COUNT; shape++)
        for (int type = 0; type < SCALAR_TYPE_COUNT; type++)
            for (int symmetry = 0; symmetry <= FRONTS_GENERAL; symmetry++)
                if (applies(symmetry, type) && (type + shape) % 2 == 0)
                    check_specimen(group, specimen_of(shape, sizes[shape], type, symmetry, ++seed), 1, type);
    for (int64_t rows = 1; rows <= 3; rows++)
        check_specimen(group, specimen_of(SHAPE_CHAIN, rows, SCALAR_F64, FRONTS_GENERAL, 1), 1, SCALAR_F64);
}

/* Two dense blocks that share a third give fronts of several panels, with a border. */
static void large_fronts(Group *group)
{
    for (int symmetry = 0; symmetry <= FRONTS_GENERAL; symmetry++) {
        ScalarType type = symmetry == FRONTS_SYMMETRIC ? SCALAR_C64 : SCALAR_F64;
        Specimen s = {{.rows = 680, .columns = 680}, type, symmetry, 5, 0};

        for (int64_t i = 0; i < s.a.rows; i++) {
            for (int64_t j = i < 300 || i >= 600 ? 0 : 300; j < i; j++)
                link_rows(&s, i, j);
            oracle_push(&s.a, i, i, i % 5 ? 700 : -700);
            s.negative += i % 5 == 0;
        }
        check_specimen(group, s, 1, type);
    }
}

static void zero_diagonals(Group *group)
{
    for (int type = 0; type < SCALAR_TYPE_COUNT; type++)
        for (int symmetry = 0; symmetry <= FRONTS_GENERAL; symmetry++)
            if (applies(symmetry, type))
                check_specimen(group, without_diagonal(specimen_of(SHAPE_GRID, 81, type, FRONTS_GENERAL, 2), symmetry),
                               1, type);
}

static void sets_of_values_and_single_factors(Group *group)
{
    for (int symmetry = 0; symmetry <= FRONTS_GENERAL; symmetry++) {
        check_specimen(group, specimen_of(SHAPE_GRID, 196, SCALAR_C128, symmetry, 3), 2, SCALAR_C128);
        check_specimen(group, specimen_of(SHAPE_GRID, 196, SCALAR_C128, symmetry, 4), 1, SCALAR_C64);
    }
}

const TestCase test_cases[] = {
    CASE(awkward_trees), CASE(large_fronts), CASE(zero_diagonals), CASE(sets_of_values_and_single_factors), {0},
};
