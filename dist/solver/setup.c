/* Builds, refreshes and caches set-ups. */
#include "dist/solver/setup.h"

#include "dist/krylov/pass.h"
#include "dist/linear/partition.h"
#include "dist/linear/transpose.h"

static void drop_preconditioner(Setup *setup)
{
    precond_destroy(&setup->precond);
    setup->memory = 0;
}

static void unlink_setup(Setup **link)
{
    Setup *setup = *link;

    *link = setup->next;
    drop_preconditioner(setup);
    if (setup->lender)
        setup->lender->users--;
    holdings_release(setup->precond.input.group->device, &setup->holdings);
    system_release(setup->system);
    system_release(setup->built_for);
    host_free(setup);
}

static void replace_system(System **place, System *system)
{
    system_share(system);
    system_release(*place);
    *place = system;
}

static void build_for(Setup *setup, System *system)
{
    replace_system(&setup->system, system);
    replace_system(&setup->built_for, system);
    setup->precond.input.matrix = system->iterated;
    setup->precond.input.row_names = system->partitioned ? partition_client_rows(system->partitioned) : NULL;
    setup->precond.input.diagnosis = &system->diagnosis;
    setup->precond.input.origin = (Origin){system->plain, system->operation, system->sign,
                                           system->weighting == WEIGHTS_IN_MATRIX ? system->weights : NULL};
    setup->proven = false;
}

static const Vector *keep_hint(Work *work, Setup *setup, const Vector *hint)
{
    if (hint->columns > 0)
        vector_keep(work, &setup->holdings, *hint);
    return hint_or_null(hint);
}

static Status add_setup(Setup **list, const Choice *choice, System *system, const Plan *plan, Error *err)
{
    Work work = work_begin(system->group, err);
    Setup *setup = host_calloc(1, sizeof *setup);

    if (!setup) {
        work_fail(&work, STATUS_NO_MEMORY, "no host memory for a set-up");
        return work_finish(&work);
    }
    *setup = (Setup){.next = *list, .plan = *plan, .parameters = choice->parameters, .hints = system->hints};
    *list = setup;
    work.status = parameters_add_defaults(&setup->parameters, plan->parameters, err);
    setup->precond.type = plan->precond;
    setup->precond.input = (PrecondInput){.group = system->group,
                                          .parameters = parameters_top(&setup->parameters),
                                          .block_size = choice->block_size,
                                          .needs_hermitian = plan->method->needs_hermitian,
                                          .needs_adjoint = plan->method->needs_adjoint};
    setup->precond.input.null_space = keep_hint(&work, setup, &setup->hints.null_space);
    setup->precond.input.near_null = keep_hint(&work, setup, &setup->hints.near_null);
    setup->precond.input.coordinates = keep_hint(&work, setup, &setup->hints.coordinates);
    setup->precond.input.fields = keep_hint(&work, setup, &setup->hints.fields);
    build_for(setup, system);
    if (work_finish(&work) != STATUS_OK)
        unlink_setup(list);
    return work.status;
}

static bool same_kind(const Setup *setup, const System *system, const Plan *plan)
{
    return setup->phase != SETUP_FAILED && setup->system->operation == system->operation
           && plan_equal(&setup->plan, plan);
}

static Setup *find_current(Setup *setup, const System *system, const Plan *plan, bool keep, Reuse *reuse)
{
    for (; setup; setup = setup->next) {
        bool fresh = setup->built_for->version == system->version;

        if (same_kind(setup, system, plan) && setup->system->version == system->version && (fresh || keep)) {
            *reuse = setup->phase != SETUP_READY ? REUSE_NOTHING : fresh ? REUSE_ALL : REUSE_PRECONDITIONER;
            return setup;
        }
    }
    return NULL;
}

/* A diagonal costs nothing to make, and is applied faster as the system's own. A loan has no adjoint of its own. */
static bool is_worth_borrowing(const Plan *plan)
{
    return !plan->precond->diagonal && !plan->method->needs_adjoint;
}

Setup *setup_to_borrow(Setup *list, const System *system, bool keep_preconditioner)
{
    for (Setup *setup = list; setup && system->operation != OPERATION_NONE && !system->least_squares;
         setup = setup->next)
        if (setup->system->operation == OPERATION_NONE && setup->phase == SETUP_READY && setup->proven
            && setup->system->version == system->version
            && (keep_preconditioner || setup->built_for->version == system->version)
            && precond_has_adjoint(&setup->precond))
            return setup;
    return NULL;
}

static void borrow(Setup *setup, Setup *lender)
{
    lender->users++;
    setup->lender = lender;
    setup->loan = (Inverse){&lender->precond, lender->built_for, setup->system->operation};
    setup->precond.type = &borrowed_preconditioner;
    setup->precond.input.lender = &setup->loan;
}

static bool differs_only_in_values(const System *old, const System *new)
{
    return old->pattern_version == new->pattern_version && old->a->pattern == new->a->pattern
           && old->a->type == new->a->type && old->sign == new->sign
           && (old->weighting == WEIGHTS_IN_MATRIX) == (new->weighting == WEIGHTS_IN_MATRIX)
           && old->hints.null_space.columns == new->hints.null_space.columns;
}

static Setup *bring_up_to_date(Setup *setup, System *system, const Plan *plan, bool keep, Reuse *reuse)
{
    while (
        setup
        && (setup->users > 0 || !same_kind(setup, system, plan) || !differs_only_in_values(setup->built_for, system)))
        setup = setup->next;
    if (!setup || (!keep && !plan->precond->refresh))
        return NULL;
    *reuse = keep ? REUSE_PRECONDITIONER : REUSE_PATTERN;
    if (keep) {
        replace_system(&setup->system, system);
    } else {
        build_for(setup, system);
        precond_restart(&setup->precond);
        setup->phase = SETUP_BUILDING;
    }
    return setup;
}

/* Destroys the idle set-ups of the system's operation, but for `spared`, and those of its version if `only_older`. */
static void drop_idle(Setup **link, const System *system, const Setup *spared, bool only_older)
{
    while (*link) {
        const Setup *setup = *link;

        if (setup != spared && setup->users == 0 && setup->system->operation == system->operation
            && !(only_older && setup->built_for->version == system->version))
            unlink_setup(link);
        else
            link = &(*link)->next;
    }
}

/* Plain refinement would be slow, or diverge, on factors that are not quite those of the matrix. */
static const Method *method_to_run(const Setup *setup)
{
    bool inexact = setup->plan.method->exact && setup->phase == SETUP_READY && !setup_is_strong(setup);

    return inexact ? &fgmres_method : setup->plan.method;
}

static void connect_batch(Setup *setup)
{
    const System *system = setup->system;
    const Method *method = method_to_run(setup);
    Krylov *k = &setup->batch.krylov;

    setup->batch.method = method;
    setup->batch.precond = &setup->precond;
    krylov_configure(k, method, system->iterated, parameters_top(&setup->parameters), 0);
    k->adjoint = system->adjoint;
    k->precond = precond_calls(&setup->precond);
    k->null_space = hint_or_null(&system->hints.null_space);
    k->weights = system->weighting == WEIGHTS_IN_NORM && !method->least_squares ? system->weights : NULL;
}

Status setup_acquire(Setup **list, const Choice *choice, System *system, const Plan *plan, bool keep_preconditioner,
                     Setup **out, Reuse *reuse, Error *err)
{
    if (plan->method->needs_adjoint && !system->adjoint
        && matrix_transpose(system->iterated, OPERATION_ADJOINT, &system->adjoint, err) != STATUS_OK)
        return err->status;
    *reuse = REUSE_NOTHING;
    Setup *setup = find_current(*list, system, plan, keep_preconditioner, reuse);
    Setup *lender = setup ? NULL : setup_to_borrow(*list, system, keep_preconditioner);

    if (lender && plan_equal(&lender->plan, plan) && is_worth_borrowing(plan)) {
        if (add_setup(list, choice, system, plan, err) != STATUS_OK)
            return err->status;
        borrow(setup = *list, lender);
        *reuse = lender->built_for->version == system->version ? REUSE_ALL : REUSE_PRECONDITIONER;
    }
    if (!setup)
        setup = bring_up_to_date(*list, system, plan, keep_preconditioner, reuse);
    if (!setup) {
        drop_idle(list, system, NULL, true);
        if (add_setup(list, choice, system, plan, err) != STATUS_OK)
            return err->status;
        setup = *list;
    }
    connect_batch(setup);
    setup->users++;
    *out = setup;
    return STATUS_OK;
}

bool setup_is_strong(const Setup *setup)
{
    const PrecondType *precond = setup->plan.precond;

    if (setup->lender)
        return setup_is_strong(setup->lender);
    return setup->built_for->version == setup->system->version && precond->is_strong
           && precond->is_strong(setup->precond.state);
}

void setup_measure(Setup *setup)
{
    int64_t bytes = (int64_t)precond_memory(&setup->precond);

    comm_sum(setup->precond.input.group, &bytes, 1);
    setup->memory = (size_t)bytes;
    if (setup->lender)
        setup_measure(setup->lender);
}

static void make_ready(Setup *setup)
{
    setup->phase = SETUP_READY;
    setup->notes = (Notes){0};
    precond_describe(&setup->precond, &setup->notes);
    setup_measure(setup);
    notes_add(&setup->notes, "memory_bytes", (double)setup->memory);
    connect_batch(setup);
    device_wait(setup->precond.input.group->device); /* so that its time is not counted as the solve's */
}

bool setup_advance(Setup *setup)
{
    Stage stage;

    pattern_announce_rows(setup->system->a->pattern);

    Status status = precond_advance(&setup->precond, &stage, &setup->error);

    if (status != STATUS_OK) {
        setup->phase = SETUP_FAILED;
        drop_preconditioner(setup);
    } else if (stage == STAGE_DONE) {
        make_ready(setup);
    }
    return status == STATUS_OK && stage == STAGE_WAITING;
}

void setup_release(Setup **list, Setup *setup, bool useful)
{
    if (--setup->users > 0)
        return;
    if (setup->phase == SETUP_READY && (useful || setup->proven) && !setup->lender) {
        drop_idle(list, setup->system, setup, false);
        return;
    }
    while (*list != setup)
        list = &(*list)->next;
    unlink_setup(list);
}

void setups_evict(Setup **list)
{
    while (*list) {
        if ((*list)->users > 0)
            list = &(*list)->next;
        else
            unlink_setup(list);
    }
}
