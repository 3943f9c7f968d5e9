/* `auto`: the ladder of plans for a matrix. The iterations that suit it come in order, from the cheapest to the most
 * robust, and a factorisation goes in among them where its predicted cost puts it. */
#include "dist/solver/plan.h"

#include "dist/ops/diagnosis.h"
#include "dist/precond/compose/labels.h"
#include "dist/precond/compose/nesting.h"
#include "dist/solver/cost.h"

#include <math.h>
#include <string.h>

enum {
    GATHERED_ENTRIES = 5000000, /* the most that ILUT factors on one rank, when there are several */
    FEWEST_ITERATIONS = 25,     /* that a promising plan must be able to afford */
    FACTOR_ITERATIONS = 120,    /* on factors that are not exact */
};

/* A factorisation this cheap is never worth avoiding, as it is sure, and makes every later load quick. */
static const double TRIVIAL_SECONDS = 0.02;

typedef struct {
    const Choice *choice;
    const Matrix *a;
    const Diagnosis *diagnosis;
    Parameters parameters;
    int64_t rows, columns;
    bool small;
    Ladder ladder;
} Builder;

bool plan_equal(const Plan *a, const Plan *b)
{
    return a->method == b->method && a->precond == b->precond && strcmp(a->parameters, b->parameters) == 0;
}

static bool same_rung(const Plan *a, const Plan *b)
{
    return plan_equal(a, b) && a->paced == b->paced;
}

/* The user's method takes the place of the one proposed, if it can use the preconditioner. */
static void add_plan(Builder *b, Plan plan)
{
    Error unused;

    plan.method = b->choice->method ? b->choice->method : plan.method;
    if (pairing_check(plan.method, plan.precond, b->parameters, &unused) != STATUS_OK)
        return;
    for (int32_t i = 0; i < b->ladder.count; i++)
        if (same_rung(&b->ladder.plans[i], &plan))
            return;
    if (b->ladder.count < ATTEMPT_LIMIT)
        b->ladder.plans[b->ladder.count++] = plan;
}

/* `chance` is that of success: 1 for a plan made for this kind of matrix, and less for a guess. */
static void add(Builder *b, const Method *method, const PrecondType *precond, const char *parameters, int32_t budget,
                double chance)
{
    add_plan(b, (Plan){method, precond, parameters, budget, .chance = chance});
}

static void add_factors(Builder *b, const PrecondType *precond, const char *parameters, PlanCondition condition)
{
    add_plan(b, (Plan){&direct_method, precond, parameters, FACTOR_ITERATIONS, .condition = condition});
}

/* The later ones make up for what the first may lack: memory, or pivots beyond a tile. */
static void add_direct(Builder *b)
{
    Error unused;

    add_factors(b, &lu_preconditioner, "", PLAN_ALWAYS);
    if (!scalar_is_single(b->a->type) && !parameter_given(b->parameters, "lu_precision"))
        add_factors(b, &lu_preconditioner, "lu_precision=single", PLAN_FOR_MEMORY);
    if (!parameter_given(b->parameters, "matching"))
        add_factors(b, &lu_preconditioner, "matching=on", PLAN_FOR_PIVOTS);
    if (lu_check_size(b->a, b->parameters, true, &unused) == STATUS_OK)
        add_factors(b, &superlu_preconditioner, "", PLAN_FOR_PIVOTS);
}

static bool may_factor(const Builder *b)
{
    Error unused;

    return !b->choice->method && parameter_switch(b->parameters, "direct", true)
           && lu_check_size(b->a, b->parameters, false, &unused) == STATUS_OK;
}

/* Scaling the columns changes which of many solutions has the least norm, so it comes first only where it must. */
static void add_least_squares(Builder *b, double column_spread)
{
    bool tall = b->rows >= b->columns, direct = may_factor(b) && (tall || b->diagnosis->empty_rows == 0);

    if (direct && b->small)
        add_factors(b, &lu_preconditioner, "", PLAN_ALWAYS);
    if (tall && column_spread > 1e4)
        add(b, &lsqr_method, &jacobi_preconditioner, "jacobi=columns", DEFAULT_MAX_ITERATIONS, 1);
    add(b, &lsqr_method, &none_preconditioner, "", DEFAULT_MAX_ITERATIONS, 1);
    if (direct)
        add_factors(b, &lu_preconditioner, "", PLAN_ALWAYS);
    if (tall)
        add(b, &lsqr_method, &jacobi_preconditioner, "jacobi=columns", DEFAULT_MAX_ITERATIONS, 1);
}

/* Jacobi comes first where dominance bounds the condition number, and in a network, which fills everything else in. */
static void add_definite(Builder *b)
{
    const PrecondType *diagonal = b->choice->block_size > 1 ? &block_jacobi_preconditioner : &jacobi_preconditioner;

    if (strongly_dominant(b->diagnosis))
        add(b, &cg_method, diagonal, "", 2000, 1);
    else if (b->diagnosis->network)
        add(b, &cg_method, diagonal, "", 400, 1);
    add(b, &cg_method, &amg_preconditioner, "", 1000, 1);
    add(b, &cg_method, &ic0_preconditioner, "", 3000, 0.02);
    add(b, &cg_method, diagonal, "", DEFAULT_MAX_ITERATIONS, 0.02);
}

static void add_unsymmetric(Builder *b)
{
    const Diagnosis *d = b->diagnosis;

    if (strongly_dominant(d) || d->network)
        add(b, &bicgstab_method, &jacobi_preconditioner, "", 300, 1);
    if (!b->small && !d->hermitian && !d->symmetric && matrix_has_pressure(b->a, b->choice->block_size))
        add(b, &bicgstab_method, &split_preconditioner, "split=two_stage", 200, 0.8);
    if (!b->small && positive_diagonal(d) && (d->asymmetry < 0.3 || d->dominance < 1.5))
        add(b, &bicgstab_method, &amg_preconditioner, "", 200, d->asymmetry < 0.1 || d->dominance < 1.5 ? 0.7 : 0.2);
    add(b, b->small ? &gmres_method : &bicgstab_method, &ilu0_preconditioner, "", b->small ? 300 : 2000, 0.05);
}

/* These need almost no memory, and take singular matrices too. */
static void add_last_resorts(Builder *b, int32_t budget)
{
    add(b, b->diagnosis->hermitian ? &minres_method : &bicgstab_method, &jacobi_preconditioner,
        b->diagnosis->zero_diagonals > 0 ? "jacobi=rows" : "", budget, 0);
    add(b, &lsqr_method, &none_preconditioner, "", b->small ? 5000 : 500, 0);
}

/* An empty row, such as an isolated node's, troubles no method. */
static bool may_be_definite(const Diagnosis *d)
{
    return d->hermitian && d->zero_diagonals == d->empty_rows && d->negative_diagonals + d->complex_diagonals == 0;
}

static void add_iterations(Builder *b)
{
    const Diagnosis *d = b->diagnosis;
    int64_t constraints = d->zero_diagonals + d->negative_diagonals;
    bool definite = may_be_definite(d), gathered = b->a->pattern->entries <= GATHERED_ENTRIES;

    if (definite) {
        add_definite(b);
    } else if (!b->small && constraints > 0 && 2 * constraints <= b->rows + 1
               && (d->hermitian || d->zero_diagonals > 0)) {
        add(b, &gmres_method, &schur_preconditioner, "restart=60", 2000, 0.7);
        add(b, &gmres_method, &schur_preconditioner, "restart=60,schur=commutator", 2000, 0.05);
    }
    if (d->zero_diagonals == 0 && !definite)
        add_unsymmetric(b);
    if (d->hermitian && !b->small)
        add(b, &minres_method, &jacobi_preconditioner, "jacobi=rows", 4000, 0.01);
    add(b, &gmres_method, &ilut_preconditioner, gathered ? "restart=60,subdomain=whole" : "restart=60,overlap=1", 1000,
        0.05);
    if (gathered)
        add(b, &gmres_method, &ilut_preconditioner,
            "restart=100,reorthogonalize=on,subdomain=whole,drop=1e-10,fill=40,pivot=0.5", 1000, 0);
    add_last_resorts(b, DEFAULT_MAX_ITERATIONS);
}

/* A plan goes before the factorisation if it can afford enough iterations with its share of that one's cost. It is then
 * held to a pace that would finish within them, and gets its full turn later if the factors turn out not to fit. */
static void add_factors_among(Builder *b, const Ladder *iterations)
{
    double loads = parameter_number(b->parameters, "solves", 1);
    Cost factors = cost_of_factors(b->a, b->diagnosis);
    double total = factors.set_up + loads * factors.step;

    for (const Plan *plan = iterations->plans; plan < iterations->plans + iterations->count; plan++) {
        Cost cost = cost_of_iterating(b->a, b->choice->method ? b->choice->method : plan->method, plan->precond);
        double affordable = (plan->chance * total - cost.set_up) / (loads * cost.step);
        Plan trial = *plan;

        trial.paced = isfinite(total);
        trial.budget = (int32_t)fmax(0, fmin(affordable, plan->budget));
        /* Multigrid's search for near-null vectors pays only where the factors would cost far more. */
        if (plan->precond == &amg_preconditioner && affordable < plan->budget && loads < 3)
            trial.parameters = "amg_search=off";
        if (plan->chance > 0 && affordable >= FEWEST_ITERATIONS / plan->chance && total > TRIVIAL_SECONDS)
            add_plan(b, trial);
    }
    add_direct(b);
    for (const Plan *plan = iterations->plans; plan < iterations->plans + iterations->count; plan++)
        add_plan(b, *plan);
}

static void add_square(Builder *b)
{
    const Diagnosis *d = b->diagnosis;

    /* Empty rows are harmless to a factorisation. Any other structural defect defeats it. */
    if (d->structural_rank >= 0 && d->structural_rank < b->rows - d->empty_rows) {
        add_last_resorts(b, b->small ? 5000 : 1000);
        return;
    }
    add_iterations(b);
    if (!may_factor(b))
        return;
    Ladder iterations = b->ladder;

    b->ladder.count = 0;
    if (may_be_definite(d)
        && (d->zero_row_sums || d->empty_rows > 0)) /* singular, which multigrid takes in its stride */
        add(b, &cg_method, &amg_preconditioner, "", 1000, 1);
    add_factors_among(b, &iterations);
}

/* The user has chosen the preconditioner. */
static void add_methods(Builder *b)
{
    const PrecondType *precond = b->choice->precond;
    const Diagnosis *d = b->diagnosis;

    if (b->choice->method && b->choice->method->exact && precond == &lu_preconditioner) {
        add_direct(b);
        return;
    }
    if (!d->square || b->choice->method) {
        add(b, &lsqr_method, precond, "", DEFAULT_MAX_ITERATIONS, 1);
        return;
    }
    if (d->hermitian && positive_diagonal(d))
        add(b, &cg_method, precond, "", DEFAULT_MAX_ITERATIONS, 1);
    if (d->hermitian && precond->diagonal)
        add(b, &minres_method, precond, "", DEFAULT_MAX_ITERATIONS, 1);
    add(b, &gmres_method, precond, "", DEFAULT_MAX_ITERATIONS, 1);
    add(b, &bicgstab_method, precond, "", DEFAULT_MAX_ITERATIONS, 1);
    if (b->ladder.count == 0) /* the preconditioner holds an inner solve */
        add(b, &fgmres_method, precond, "", DEFAULT_MAX_ITERATIONS, 1);
}

Ladder ladder_for(const Choice *choice, const Matrix *a, const Diagnosis *diagnosis, double column_spread)
{
    Builder b = {.choice = choice, .a = a, .diagnosis = diagnosis, .parameters = parameters_top(&choice->parameters)};

    b.rows = a->pattern->row_layout->size;
    b.columns = a->pattern->column_layout->size;
    b.small = matrix_is_small(a);
    if (choice->precond)
        add_methods(&b);
    else if (!diagnosis->square || (choice->method && choice->method->least_squares))
        add_least_squares(&b, column_spread);
    else
        add_square(&b);
    return b.ladder;
}

void ladder_prefer(Ladder *ladder, const Plan *plan)
{
    for (int32_t i = 1; i < ladder->count; i++) {
        Plan found = ladder->plans[i];

        if (same_rung(&found, plan)) {
            memmove(ladder->plans + 1, ladder->plans, (size_t)i * sizeof *plan);
            found.condition = PLAN_ALWAYS;
            ladder->plans[0] = found;
        }
    }
}

void ladder_begin_with(Ladder *ladder, const Plan *plan)
{
    int32_t found = 0;

    while (found < ladder->count && !same_rung(&ladder->plans[found], plan))
        found++;
    if (found == ladder->count) {
        ladder->count += ladder->count < ATTEMPT_LIMIT;
        ladder->plans[ladder->count - 1] = *plan;
    }
    ladder_prefer(ladder, plan);
}
