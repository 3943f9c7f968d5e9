"""The rows of the benchmark: what is run, how each figure follows from the output, and its target."""

from dataclasses import dataclass
from statistics import geometric_mean

IRREGULAR = ["mesh:158", "elasticity:60", "rmat:22", "banded:2000000"]
AMG = "cg:amg"
JACOBI = "cg:jacobi"
IC0 = "cg:ic0:triangular_sweeps=2,triangular_precision=single,factor_sweeps=2"

# Each run is a program and its arguments.
GPU_RUNS = [
    ["layers", "jump7:256", "multiply", "columns", "formats", "poisson27:160", "multiply", "columns", "formats"],
    ["layers", *(word for name in IRREGULAR for word in (name, "multiply"))],
    ["layers", "poisson27:100", "product", "sum", "mesh:100", "product", "sum", "q1:128", "assembly"],
    ["client", "q1:128", "assembly", "poisson7:64", JACOBI, AMG, "poisson27:160", AMG, "poisson7:256", AMG],
    ["client", "jump7:256", AMG, "auto:auto", JACOBI, IC0],
]
# A CPU's memory is often shared with others, so the short rows take turns with their peer several times.
SHORT_CPU_ROWS = [("jump7:128", "multiply"), ("poisson27:96", "multiply"), ("q1:64", "assembly")]
CPU_RUNS = [
    *([program, *row] for row in SHORT_CPU_ROWS * 7 for program in ("layers", "petsc")),
    ["layers", "poisson7:100", f"solve:{AMG}", f"solve:{JACOBI}"],
    ["petsc", "poisson7:100", "boomeramg", "gamg", "jacobi"],
]
PLUGIN_RUNS = [["petsc", "jump7:128", "plugin", "boomeramg", "gamg"]]


@dataclass
class Row:
    """`ours` and a measured peer name figures of this run, which add up; `recorded` is a peer's earlier time."""

    title: str
    workload: str
    ours: tuple[str, ...]
    peers: tuple[str, ...] = ()
    recorded: tuple[str, float] | None = None
    target: float | None = None  # milliseconds
    faster: float | None = None  # the least ratio to the best measured peer


def held(milliseconds):
    """No row may get more than 3% slower than in the first release."""
    return 1.03 * milliseconds


def vendor_row(title, workload, measure, **more):
    return Row(title, workload, (measure,), (f"vendor {measure}",), **more)


def amg_rows(workload, hypre, target):
    return [
        Row(f"CG + AMG, {phase}", workload, (f"daemon {AMG} {phase}",), recorded=("hypre", theirs), target=most)
        for phase, theirs, most in zip(("set-up", "solve"), hypre, target, strict=True)
    ]


def daemon_row(title, workload, measure, recorded=None, target=None):
    return Row(title, workload, (f"daemon {measure}",), recorded=recorded, target=target)


ROWS = [
    vendor_row("SpMV", "jump7:256", "multiply", target=held(0.425)),
    vendor_row("SpMV", "poisson27:160", "multiply", target=held(0.332)),
    *(vendor_row("SpMV", name, "multiply", faster=0.95) for name in IRREGULAR),
    *(
        Row(f"SpMV, {kind}", name, (f"multiply {kind}",))
        for name in ("jump7:256", "poisson27:160")
        for kind in ("f32", "c64", "c128", "csr")
    ),
    vendor_row("8 columns", "jump7:256", "8 columns", target=held(1.22)),
    vendor_row("8 columns", "poisson27:160", "8 columns", target=held(0.696)),
    *(
        vendor_row(title, name, measure)
        for title, measure in (("A·A", "product"), ("2A + 3Aᵀ", "sum"))
        for name in ("poisson27:100", "mesh:100")
    ),
    *(
        Row(f"{title}, new values", "poisson27:100", (f"{measure} again",))
        for title, measure in (("A·A", "product"), ("2A + 3Aᵀ", "sum"))
    ),
    daemon_row("COO pattern, shared buffer", "q1:128", "assembly pattern", ("PETSc", 11300), held(62)),
    Row("COO values, on the device", "q1:128", ("assembly values",), recorded=("PETSc", 1.36), target=held(0.79)),
    daemon_row("COO values, resident vector", "q1:128", "assembly values"),
    daemon_row("COO values, shared buffer", "q1:128", "assembly shared values", ("PETSc", 151), 50),
    daemon_row("CG + Jacobi", "jump7:256", f"{JACOBI} in all", ("AMGX", 4233), held(2415)),
    daemon_row("CG + Jacobi", "poisson7:64", f"{JACOBI} in all", ("AMGX", 19.3), 6),
    daemon_row("CG + IC(0), in all", "jump7:256", f"{IC0} in all", ("PETSc", 7528), 3000),
    *amg_rows("jump7:256", (247, 148), (115, 66)),
    *amg_rows("poisson7:256", (246, 146), (held(131), held(65))),
    *amg_rows("poisson27:160", (98, 49), (held(53), held(22))),
    *amg_rows("poisson7:64", (24.6, 9.3), (18, 5)),
    daemon_row("No options, in all", "jump7:256", "auto:auto in all"),
    daemon_row("No options, arrays to answer", "jump7:256", "auto:auto arrays to answer", target=1.1 * 263),
    *(Row("SpMV, CPU", name, ("multiply",), ("petsc multiply",), faster=1.4) for name in ("jump7:128", "poisson27:96")),
    Row("CG + Jacobi, CPU", "poisson7:100", (f"{JACOBI} set-up", f"{JACOBI} solve"), ("petsc jacobi",), faster=1.4),
    Row(
        "CG + AMG, CPU",
        "poisson7:100",
        (f"{AMG} set-up", f"{AMG} solve"),
        ("petsc boomeramg", "petsc gamg"),
        faster=1.4,
    ),
    Row("PETSc plug-in, CPU", "jump7:128", ("petsc plugin",), ("petsc boomeramg", "petsc gamg"), faster=1),
    *(
        Row(f"COO {phase}, CPU", "q1:64", (f"assembly {phase}",), (f"petsc assembly {phase}",), faster=1)
        for phase in ("pattern", "values")
    ),
]


def summaries(figures):
    """Targets that are not one time: a title, the figure, and whether it is met."""
    if all(("vendor multiply", name) in figures for name in IRREGULAR):
        mean = geometric_mean(figures["vendor multiply", name][0] / figures["multiply", name][0] for name in IRREGULAR)
        yield "SpMV on the irregular set, geometric mean over the vendor's (at least 1.4)", mean, mean >= 1.4
    for (measure, workload), (ratio, _) in figures.items():
        if measure == f"daemon {AMG} set-up again":
            yield f"AMG set-up for new values over the first, `{workload}` (at most 0.5)", ratio, ratio <= 0.5
