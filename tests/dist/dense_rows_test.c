/* A dense row and column must not make ILU(0) quadratic. The work is counted, not timed. */
#include "dist/precond/factors/triangular.h"
#include "kernels/steps/factors_body.h"
#include "tests/dist/check.h"

enum {
    ROWS = 6000
};

/* A tridiagonal matrix in host memory, whose row and column `hub` are full unless that is -1. */
static Lu arrow(Work *work, int32_t hub)
{
    Csr a = {.rows = ROWS, .columns = ROWS, .start = work_host(work, ROWS + 1, sizeof(int32_t))};
    int32_t *diagonal = work_host(work, ROWS, sizeof *diagonal);
    double *values = a.values = work_host(work, 6 * (int64_t)ROWS, sizeof *values);

    a.column = work_host(work, 6 * (int64_t)ROWS, sizeof *a.column);
    for (int32_t row = 0; row < ROWS; a.start[++row] = a.entries) {
        for (int32_t column = 0; column < ROWS; column++) {
            if (row != hub && column != hub && (column < row - 1 || column > row + 1))
                continue;
            diagonal[row] = column == row ? a.entries : diagonal[row];
            values[a.entries] = column != row ? -1 + 1e-5 * column : row == hub ? 2 * ROWS : 4;
            a.column[a.entries++] = column;
        }
    }
    return (Lu){a, diagonal};
}

static const int32_t HUBS[] = {-1, 0, ROWS / 2, ROWS - 1};

static void elimination_is_linear(Group *group)
{
    Work work = work_begin(group, &check_error);

    for (size_t i = 0; i < COUNT_OF(HUBS); i++) {
        Lu lu = arrow(&work, HUBS[i]);
        int64_t comparisons = 0;

        for (int32_t row = 0; row < ROWS; row++)
            comparisons += eliminate_row(&lu, row, lu.csr.values);
        CHECK(comparisons >= ROWS - 1 && comparisons <= 4 * (int64_t)lu.csr.entries, "hub %d: %lld comparisons",
              HUBS[i], (long long)comparisons);
    }
    MUST(work_finish(&work));
}

/* ILU(0) is defined by (L U)_ij = a_ij on the pattern. */
static double product_entry(const Lu *pattern, const double *factors, int32_t row, int32_t place)
{
    const Csr *csr = &pattern->csr;
    int32_t column = csr->column[place];
    double sum = column >= row ? factors[place] : 0;

    for (int32_t p = csr->start[row]; p < pattern->diagonal[row] && p <= place; p++) {
        int32_t q = find_sorted(csr->column, pattern->diagonal[csr->column[p]], csr->start[csr->column[p] + 1], column);

        sum += q < 0 ? 0 : factors[p] * factors[q];
    }
    return sum;
}

static void dense_rows_are_kept_from_the_vendor(Group *group)
{
    Work work = work_begin(group, &check_error);

    for (size_t i = 0; i < COUNT_OF(HUBS); i++) {
        Lu lu = arrow(&work, HUBS[i]);
        Csr pattern = lu.csr;
        Factorization f;
        double worst = 0;

        pattern.start = work_upload(&work, lu.csr.start, ROWS + 1, sizeof(int32_t));
        pattern.column = work_upload(&work, lu.csr.column, pattern.entries, sizeof(int32_t));
        factorization_create(&work, &f, &pattern, SCALAR_F64);
        device_upload(work.device, f.lu.csr.values, lu.csr.values, (size_t)pattern.entries * sizeof(double));
        CHECK(factorization_has_dense_rows(&work, &f) == (HUBS[i] >= 0), "hub %d is misjudged", HUBS[i]);
        triangular_factor(&work, &f);
        const double *factors = work_download(&work, f.lu.csr.values, pattern.entries, sizeof *factors);

        for (int32_t row = 0; row < ROWS; row++)
            for (int32_t p = lu.csr.start[row]; p < lu.csr.start[row + 1]; p++)
                worst += fabs(product_entry(&lu, factors, row, p) - ((double *)lu.csr.values)[p]);
        CHECK(worst < 1e-7, "hub %d: L U is off by %g", HUBS[i], worst);
        factorization_release(work.device, &f);
    }
    MUST(work_finish(&work));
}

/* Row i meets row i - step, or i + step, unless a multiple of `cut` lies between them. */
static Factorization chains(Work *work, int32_t step, int32_t cut)
{
    int32_t *start = work_host(work, ROWS + 1, sizeof *start), *column = work_host(work, 2 * ROWS, sizeof *column);
    Factorization f;

    for (int32_t row = 0, count = 0; row < ROWS; start[++row] = count) {
        int32_t other = row + step;
        bool is_linked = other >= 0 && other < ROWS && other / cut == row / cut;

        if (is_linked && step < 0)
            column[count++] = other;
        column[count++] = row;
        if (is_linked && step > 0)
            column[count++] = other;
    }

    Csr pattern = {ROWS,
                   ROWS,
                   start[ROWS],
                   work_upload(work, start, ROWS + 1, sizeof *start),
                   work_upload(work, column, start[ROWS], sizeof *column),
                   NULL};

    factorization_create(work, &f, &pattern, SCALAR_F64);
    return f;
}

static void long_chains_are_found(Group *group)
{
    static const struct {
        int32_t step, cut;
        bool is_long;
    } cases[] = {{-1, ROWS, true}, {1, ROWS, true}, {-1, 257, true},
                 {-1, 256, false}, {3, 700, false}, {-3, 800, true}};
    Work work = work_begin(group, &check_error);

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Factorization f = chains(&work, cases[i].step, cases[i].cut);

        CHECK(factorization_has_chain(&work, &f, 256) == cases[i].is_long, "case %zu is misjudged", i);
        factorization_release(work.device, &f);
    }
    MUST(work_finish(&work));
}

const TestCase test_cases[] = {
    CASE(long_chains_are_found), CASE(elimination_is_linear), CASE(dense_rows_are_kept_from_the_vendor), {0}};
