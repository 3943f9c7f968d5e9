/* The KSP type "sparsed", and the function by which PETSc loads it. */
#include <float.h>
#include <petsc/private/kspimpl.h>

#include "plugin.h"

#if PETSC_VERSION_LT(3, 23, 0)
typedef PetscOptionItems *OptionItems;
#else
typedef PetscOptionItems OptionItems;
#endif

enum {
    PETSC_ITERATION_LIMIT = 10000 /* its default, which is left to sparsed's own */
};

typedef struct {
    Settings settings;
    bool has_read_options;
    bool had_direct_solver; /* the program expects an x that is as good as LU's */
    bool has_warned;
    Mirror mirror;
    char summary[2 * SPARSED_MESSAGE_SIZE]; /* of the last solve */
} Delegate;

static PetscErrorCode set_from_options(KSP ksp, OptionItems items)
{
    Delegate *own = ksp->data;
    const char *prefix;

    (void)items;
    own->has_read_options = true;
    PetscCall(KSPGetOptionsPrefix(ksp, &prefix));
    return settings_read(&own->settings, prefix);
}

/* PETSc would set up the program's preconditioner next, although nothing applies it. */
static PetscErrorCode set_up(KSP ksp)
{
    Delegate *own = ksp->data;
    PetscBool is_direct, is_none;
    PC pc;

    if (!own->has_read_options)
        PetscCall(set_from_options(ksp, NULL));
    PetscCall(KSPGetPC(ksp, &pc));
    PetscCall(PetscObjectTypeCompareAny((PetscObject)pc, &is_direct, PCLU, PCCHOLESKY, PCREDUNDANT, ""));
    PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCNONE, &is_none));
    own->had_direct_solver = is_none ? own->had_direct_solver : is_direct;
    return PCSetType(pc, PCNONE);
}

static sparsed_solve_options choices_of(KSP ksp)
{
    const Delegate *own = ksp->data;
    const Settings *settings = &own->settings;
    bool is_direct = own->had_direct_solver && !settings->method[0] && !settings->preconditioner[0];

    return (sparsed_solve_options){.method = is_direct ? "direct" : settings->method,
                                   .preconditioner = settings->preconditioner,
                                   .parameters = settings->parameters,
                                   .operation = ksp->transpose_solve ? SPARSED_OP_TRANSPOSE : SPARSED_OP_NONE};
}

/* In place of a direct solver, PETSc's loose default would lose accuracy, so sparsed's own rule holds. */
static PetscErrorCode terms_of(KSP ksp, sparsed_solve_options *terms)
{
    const Delegate *own = ksp->data;
    PetscBool keeps;

    PetscCall(KSPGetReusePreconditioner(ksp, &keeps));
    *terms = (sparsed_solve_options){.keep_preconditioner = keeps, .deadline = own->settings.deadline};
    if (own->had_direct_solver)
        return PETSC_SUCCESS;
    terms->rtol = ksp->rtol > 0 ? ksp->rtol : DBL_MIN;
    terms->atol = ksp->abstol;
    terms->max_iterations = ksp->max_it == PETSC_ITERATION_LIMIT ? 0 : PetscMax(ksp->max_it, 1);
    return PETSC_SUCCESS;
}

static KSPConvergedReason reason_of(KSP ksp, const sparsed_report *report)
{
    static const struct {
        const char *ours;
        KSPConvergedReason theirs;
    } reasons[] = {
        {"least_squares", (KSPConvergedReason)1}, /* of the normal equations, whose name has changed */
        {"max_iterations", KSP_DIVERGED_ITS},
        {"deadline", KSP_DIVERGED_ITS},
        {"cancelled", KSP_DIVERGED_ITS},
        {"diverged", KSP_DIVERGED_DTOL},
        {"not_finite", KSP_DIVERGED_NANORINF},
        {"indefinite_matrix", KSP_DIVERGED_INDEFINITE_MAT},
        {"indefinite_preconditioner", KSP_DIVERGED_INDEFINITE_PC},
        {"setup_failed", KSP_DIVERGED_PC_FAILED},
    };

    if (ksp->normtype == KSP_NORM_NONE && !strcmp(report->reason, "max_iterations"))
        return KSP_CONVERGED_ITS;
    for (size_t i = 0; i < sizeof reasons / sizeof *reasons; i++)
        if (!strcmp(report->reason, reasons[i].ours))
            return reasons[i].theirs;
    if (!report->converged)
        return KSP_DIVERGED_BREAKDOWN;
    return report->residual <= ksp->abstol ? KSP_CONVERGED_ATOL : KSP_CONVERGED_RTOL;
}

static PetscErrorCode monitor(KSP ksp, int64_t iteration, double residual)
{
    ksp->its = (PetscInt)iteration;
    ksp->rnorm = (PetscReal)residual;
    PetscCall(KSPLogResidualHistory(ksp, ksp->rnorm));
    return KSPMonitor(ksp, ksp->its, ksp->rnorm);
}

/* The monitors see the history once the solve is over. It ends with the true residual. */
static PetscErrorCode take_report(KSP ksp, const sparsed_report *report, PetscReal load)
{
    Delegate *own = ksp->data;
    MPI_Comm communicator = PetscObjectComm((PetscObject)ksp);
    const sparsed_column_report column = report->column_count ? report->columns[0] : (sparsed_column_report){0};
    const KSPConvergedReason reason = reason_of(ksp, report);

    PetscCall(PetscSNPrintf(own->summary, sizeof own->summary, "%s with %s on %s: %s, reused %s. %s%s", report->method,
                            report->preconditioner, report->backend, report->reason, report->reused, report->message,
                            report->warning));
    PetscCall(PetscInfo(ksp, "%s\n", own->summary));
    if (report->warning[0] && !own->has_warned)
        PetscCall(PetscFPrintf(communicator, PETSC_STDERR, "sparsed: %s\n", report->warning));
    own->has_warned |= report->warning[0] != '\0';
    for (size_t i = 0; i < column.history_count && column.history_iterations[i] < report->iterations; i++)
        PetscCall(monitor(ksp, column.history_iterations[i], column.history[i] * load));
    PetscCall(monitor(ksp, report->iterations, report->residual));
    ksp->reason = reason;
    PetscCheck(!ksp->errorifnotconverged || reason > 0 || reason == KSP_DIVERGED_ITS, communicator,
               PETSC_ERR_NOT_CONVERGED, "sparsed: %s", own->summary);
    return PETSC_SUCCESS;
}

static PetscErrorCode solve_remotely(KSP ksp, sparsed_mpi *mpi, sparsed_mpi_solver *solver, sparsed_report *report)
{
    sparsed_solve_options terms;
    PetscInt equations, unknowns;
    const PetscScalar *b;
    PetscScalar *x;

    PetscCall(terms_of(ksp, &terms));
    PetscCall(VecGetLocalSize(ksp->vec_rhs, &equations));
    PetscCall(VecGetLocalSize(ksp->vec_sol, &unknowns));
    PetscCall(VecGetArrayRead(ksp->vec_rhs, &b));
    PetscCall(VecGetArray(ksp->vec_sol, &x));
    if (!ksp->guess_zero)
        terms.guess = sparsed_array_of(SCALAR_TYPE, x, unknowns);

    sparsed_status status = sparsed_mpi_solver_solve(solver, sparsed_array_of(SCALAR_TYPE, b, equations),
                                                     sparsed_output_of(SCALAR_TYPE, x, unknowns), &terms, report);
    bool has_ended = status == SPARSED_NOT_SOLVED || status == SPARSED_DEADLINE || status == SPARSED_CANCELLED;

    PetscCall(VecRestoreArray(ksp->vec_sol, &x));
    PetscCall(VecRestoreArrayRead(ksp->vec_rhs, &b));
    CALL_SPARSED(PetscObjectComm((PetscObject)ksp), mpi, has_ended && report->reason[0] ? SPARSED_OK : status);
    return PETSC_SUCCESS;
}

/* NaN and Inf are a reason and no error, as in PETSc's methods, so that a time stepper can try a shorter step. */
static PetscErrorCode solve(KSP ksp)
{
    Delegate *own = ksp->data;
    sparsed_mpi_solver *solver;
    sparsed_report report;
    sparsed_mpi *mpi;
    PetscReal load, guess = 0;
    bool is_finite;
    Mat a;

    ksp->its = 0;
    PetscCall(connection_get(PetscObjectComm((PetscObject)ksp), &mpi));
    PetscCall(KSPGetOperators(ksp, &a, NULL));
    PetscCall(mirror_follow(&own->mirror, mpi, a, &own->settings.storage, &is_finite));
    PetscCall(VecNorm(ksp->vec_rhs, NORM_2, &load));
    if (!ksp->guess_zero)
        PetscCall(VecNorm(ksp->vec_sol, NORM_2, &guess));
    if (!is_finite || PetscIsInfOrNanReal(load + guess)) {
        ksp->reason = KSP_DIVERGED_NANORINF;
        return PetscStrncpy(own->summary, "the matrix, b or the guess has a NaN or an Inf", sizeof own->summary);
    }
    PetscCall(mirror_solver(&own->mirror, mpi, ksp, choices_of(ksp), &solver));
    PetscCall(solve_remotely(ksp, mpi, solver, &report));
    return take_report(ksp, &report, load);
}

static PetscErrorCode view(KSP ksp, PetscViewer viewer)
{
    const Delegate *own = ksp->data;
    PetscBool is_text;

    PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &is_text));
    if (!is_text)
        return PETSC_SUCCESS;
    PetscCall(PetscViewerASCIIPrintf(
        viewer, "  sparsed %s: sent %" PetscInt_FMT " patterns, and %" PetscInt_FMT " times only values\n",
        sparsed_version(), own->mirror.patterns_sent, own->mirror.values_sent));
    return PetscViewerASCIIPrintf(viewer, "  last solve: %s\n", own->summary[0] ? own->summary : "none");
}

static PetscErrorCode reset(KSP ksp)
{
    return mirror_clear(&((Delegate *)ksp->data)->mirror);
}

static PetscErrorCode destroy(KSP ksp)
{
    PetscCall(reset(ksp));
    return KSPDestroyDefault(ksp);
}

/* Any norm and side may be asked for, so that programs run as they are. The test is always on the true residual. */
static PetscErrorCode create(KSP ksp)
{
    Delegate *own;

    PetscCall(PetscNew(&own));
    ksp->data = own;
    for (int norm = KSP_NORM_NONE; norm <= KSP_NORM_NATURAL; norm++)
        for (int side = PC_LEFT; side <= PC_SYMMETRIC; side++)
            PetscCall(KSPSetSupportedNorm(ksp, (KSPNormType)norm, (PCSide)side,
                                          1 + 2 * (norm == KSP_NORM_UNPRECONDITIONED) + (side == PC_LEFT)));
    ksp->ops->setfromoptions = set_from_options;
    ksp->ops->setup = set_up;
    ksp->ops->solve = solve;
    ksp->ops->view = view;
    ksp->ops->reset = reset;
    ksp->ops->destroy = destroy;
    ksp->ops->buildsolution = KSPBuildSolutionDefault;
    ksp->ops->buildresidual = KSPBuildResidualDefault;
    return PETSC_SUCCESS;
}

/* PETSc makes this name from that of the library's file. */
__attribute__((visibility("default"))) PetscErrorCode PetscDLLibraryRegister_sparsed_petsc(void);

PetscErrorCode PetscDLLibraryRegister_sparsed_petsc(void)
{
    char *replaced[32];
    PetscInt count = sizeof replaced / sizeof *replaced;

    PetscCall(KSPRegister("sparsed", create));
    PetscCall(PetscOptionsGetStringArray(NULL, NULL, "-sparsed_replace", replaced, &count, NULL));
    for (PetscInt i = 0; i < count; i++) {
        PetscCall(KSPRegister(replaced[i], create));
        PetscCall(PetscFree(replaced[i]));
    }
    return PETSC_SUCCESS;
}
