/* `auto`: the ladder of plans for a matrix, from the cheapest that is likely to work to the most robust. */
#include "dist/solver/plan.h"

#include "dist/ops/diagnosis.h"
#include "dist/precond/compose/nesting.h"

#include <string.h>

enum {
    TINY_ENTRIES = 100000,      /* up to here LU costs hardly more than ILUT, and gives a better answer */
    TINY_ROWS = 3000,           /* up to here LU costs hardly more than multigrid */
    GATHERED_ENTRIES = 5000000, /* the most that ILUT factors on one rank, when there are several */
};

typedef struct {
    const Choice *choice;
    const Diagnosis *diagnosis;
    int64_t rows, columns, entries;
    double column_spread;
    bool small, direct;
    Ladder ladder;
} Builder;

bool plan_equal(const Plan *a, const Plan *b)
{
    return a->method == b->method && a->precond == b->precond && strcmp(a->parameters, b->parameters) == 0;
}

/* The user's method takes the place of the one proposed, if it can use the preconditioner. */
static void add(Builder *b, const Method *method, const PrecondType *precond, const char *parameters, int32_t budget)
{
    Plan plan = {b->choice->method ? b->choice->method : method, precond, parameters, budget};
    Error unused;

    if (pairing_check(plan.method, precond, parameters_top(&b->choice->parameters), &unused) != STATUS_OK)
        return;
    for (int32_t i = 0; i < b->ladder.count; i++)
        if (plan_equal(&b->ladder.plans[i], &plan))
            return;
    if (b->ladder.count < ATTEMPT_LIMIT)
        b->ladder.plans[b->ladder.count++] = plan;
}

static void add_direct(Builder *b)
{
    if (b->direct)
        add(b, &direct_method, &lu_preconditioner, "", 120);
}

/* Scaling the columns changes which of many solutions has the least norm, so it comes first only where it must. */
static void add_least_squares(Builder *b)
{
    bool tall = b->rows >= b->columns;

    if (b->small)
        add_direct(b);
    if (tall && b->column_spread > 1e4)
        add(b, &lsqr_method, &jacobi_preconditioner, "jacobi=columns", DEFAULT_MAX_ITERATIONS);
    add(b, &lsqr_method, &none_preconditioner, "", DEFAULT_MAX_ITERATIONS);
    add_direct(b);
    if (tall)
        add(b, &lsqr_method, &jacobi_preconditioner, "jacobi=columns", DEFAULT_MAX_ITERATIONS);
}

/* Jacobi comes first where dominance bounds the condition number, and in a network, which fills everything else in. */
static void add_definite(Builder *b)
{
    const PrecondType *diagonal = b->choice->block_size > 1 ? &block_jacobi_preconditioner : &jacobi_preconditioner;

    if (strongly_dominant(b->diagnosis))
        add(b, &cg_method, diagonal, "", 2000);
    else if (b->diagnosis->network)
        add(b, &cg_method, diagonal, "", 400);
    if (b->small && b->rows <= TINY_ROWS && !b->diagnosis->zero_row_sums)
        add_direct(b);
    add(b, &cg_method, &amg_preconditioner, "", b->small ? 200 : 1000);
    if (b->small)
        add_direct(b);
    add(b, &cg_method, &ic0_preconditioner, "", 3000);
    add(b, &cg_method, diagonal, "", DEFAULT_MAX_ITERATIONS);
}

static void add_unsymmetric(Builder *b)
{
    const Diagnosis *d = b->diagnosis;

    if (strongly_dominant(d) || d->network)
        add(b, &bicgstab_method, &jacobi_preconditioner, "", 300);
    if (!b->small && positive_diagonal(d) && (d->asymmetry < 0.3 || d->dominance < 1.5))
        add(b, &bicgstab_method, &amg_preconditioner, "", 200);
    add(b, b->small ? &gmres_method : &bicgstab_method, &ilu0_preconditioner, "", b->small ? 300 : 2000);
}

static void add_saddle_point(Builder *b)
{
    add(b, &gmres_method, &schur_preconditioner, "restart=60", 2000);
    add(b, &gmres_method, &schur_preconditioner, "restart=60,schur=commutator", 2000);
}

static void add_robust(Builder *b)
{
    bool gathered = b->entries <= GATHERED_ENTRIES;

    if (b->entries <= TINY_ENTRIES)
        add_direct(b);
    add(b, &gmres_method, &ilut_preconditioner, gathered ? "restart=60,subdomain=whole" : "restart=60,overlap=1", 1000);
    add_direct(b);
    if (gathered)
        add(b, &gmres_method, &ilut_preconditioner,
            "restart=100,reorthogonalize=on,subdomain=whole,drop=1e-10,fill=40,pivot=0.5", 1000);
}

/* These need almost no memory, and take singular matrices too. */
static void add_last_resorts(Builder *b, int32_t budget)
{
    add(b, b->diagnosis->hermitian ? &minres_method : &bicgstab_method, &jacobi_preconditioner,
        b->diagnosis->zero_diagonals > 0 ? "jacobi=rows" : "", budget);
    add(b, &lsqr_method, &none_preconditioner, "", b->small ? 5000 : 500);
}

static void add_square(Builder *b)
{
    const Diagnosis *d = b->diagnosis;
    int64_t constraints = d->zero_diagonals + d->negative_diagonals;

    /* Empty rows are harmless to ILUT. Any other structural defect defeats every factorisation. */
    if (d->structural_rank >= 0 && d->structural_rank < b->rows - d->empty_rows) {
        add_last_resorts(b, b->small ? 5000 : 1000);
        return;
    }
    if (d->hermitian && positive_diagonal(d))
        add_definite(b);
    else if (!b->small && constraints > 0 && 2 * constraints <= b->rows + 1 && (d->hermitian || d->zero_diagonals > 0))
        add_saddle_point(b);
    if (d->zero_diagonals == 0 && !(d->hermitian && positive_diagonal(d)))
        add_unsymmetric(b);
    if (d->hermitian && !b->small)
        add(b, &minres_method, &jacobi_preconditioner, "jacobi=rows", 4000);
    add_robust(b);
    add_last_resorts(b, DEFAULT_MAX_ITERATIONS);
}

/* The user has chosen the preconditioner. */
static void add_methods(Builder *b)
{
    const PrecondType *precond = b->choice->precond;
    const Diagnosis *d = b->diagnosis;

    if (!d->square || b->choice->method) {
        add(b, &lsqr_method, precond, "", DEFAULT_MAX_ITERATIONS);
        return;
    }
    if (d->hermitian && positive_diagonal(d))
        add(b, &cg_method, precond, "", DEFAULT_MAX_ITERATIONS);
    if (d->hermitian && precond->diagonal)
        add(b, &minres_method, precond, "", DEFAULT_MAX_ITERATIONS);
    add(b, &gmres_method, precond, "", DEFAULT_MAX_ITERATIONS);
    add(b, &bicgstab_method, precond, "", DEFAULT_MAX_ITERATIONS);
    if (b->ladder.count == 0) /* the preconditioner holds an inner solve */
        add(b, &fgmres_method, precond, "", DEFAULT_MAX_ITERATIONS);
}

Ladder ladder_for(const Choice *choice, const Matrix *a, const Diagnosis *diagnosis, double column_spread)
{
    const Pattern *pattern = a->pattern;
    Builder b = {choice,
                 diagnosis,
                 pattern->row_layout->size,
                 pattern->column_layout->size,
                 .entries = pattern->entries,
                 .column_spread = column_spread};
    Error unused;

    b.small = matrix_is_small(a);
    b.direct = !choice->method && (diagnosis->empty_rows == 0 || b.rows > b.columns)
               && parameter_switch(parameters_top(&choice->parameters), "direct", true)
               && lu_check_size(a, parameters_top(&choice->parameters), &unused) == STATUS_OK;
    if (choice->precond)
        add_methods(&b);
    else if (!diagnosis->square || (choice->method && choice->method->least_squares))
        add_least_squares(&b);
    else
        add_square(&b);
    return b.ladder;
}

void ladder_prefer(Ladder *ladder, const Plan *plan)
{
    for (int32_t i = 1; i < ladder->count; i++) {
        if (plan_equal(&ladder->plans[i], plan)) {
            memmove(ladder->plans + 1, ladder->plans, (size_t)i * sizeof *plan);
            ladder->plans[0] = *plan;
        }
    }
}
