"""Runs every benchmark row that this machine allows, and writes a table and a chart. The programs check answers."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from report import chart, short, table
from rows import CPU_RUNS, GPU_RUNS, PLUGIN_RUNS
from systems import generator

BUILD = Path(os.environ.get("SPARSED_BUILD", "build")).resolve()
HERE = Path(__file__).resolve().parent
GROUPS = ("systems", "gpu", "cpu", "plugin", "service", "growth", "scaling")


def launcher(ranks):
    return [shutil.which("mpiexec.mpich") or "mpiexec", "-n", str(ranks)] if ranks > 1 else []


def petsc_environment():
    """PETSc and hypre from conda-forge, installed into the build on first use; None without micromamba."""
    folder = BUILD / "petsc"
    if not (folder / "bin/python").exists() and shutil.which("micromamba"):
        packages = ["petsc=3.25.*=real*", "petsc4py", "mpich", "scipy"]
        subprocess.run(["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", *packages], check=False)
    return folder if (folder / "bin/python").exists() else None


def build_plugin(petsc):
    make = ["make", "--silent", f"BUILD={os.path.relpath(BUILD)}", "petsc-plugin", f"PETSC_DIR={petsc.resolve()}"]
    subprocess.run(make, check=True)


def command_for(run, ranks, petsc):
    program, *words = run
    if program == "petsc":
        script = HERE / "petsc_peer.py"
        return petsc and [petsc / "bin/mpiexec", "-n", str(ranks), petsc / "bin/python", script, *words]
    return [*launcher(ranks), BUILD / "tests" / f"{program}_bench", *words]


def output_of(command, backend):
    env = {"UCX_TLS": "self,sm", **os.environ, "SPARSED_BACKEND": backend, "OMP_NUM_THREADS": "1"}
    env["SPARSED_DAEMON"] = str(BUILD / "bin/sparsed")
    env["SPARSED_BENCH_FIGURES"] = "1"
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(HERE.parents[1] / "client/python"), env.get("PYTHONPATH")]))
    env["PETSC_OPTIONS"] = f"-dll_append {BUILD}/lib/libsparsed-petsc.so"
    text = subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=True).stdout
    print(text, end="", file=sys.stderr, flush=True)
    return text


def parse(text):
    """Figures by measure and workload, each a value and a remark. One that was measured again gives its median."""
    samples = {}
    for _, measure, workload, value, remark in (x.split("\t") for x in text.splitlines() if x.startswith("figure\t")):
        samples.setdefault((measure, workload), []).append((float(value), remark))
    return {key: statistics.median_high(values) for key, values in samples.items()}


def systems(backend, petsc):
    """Size 2 on a GPU, and otherwise size 1 on one core, beside MUMPS."""
    one_core = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    suite = [*one_core * (backend == "cpu"), sys.executable, HERE / "systems/suite.py", "--ranks", "1"]
    suite += ["--folder", BUILD / "systems", "--size", "1" if backend == "cpu" else "2"]
    factored = sorted(generator.PROBLEMS.keys() - generator.TOO_MUCH_FILL)
    peer = ["--mumps", petsc] if petsc and backend == "cpu" else []
    return output_of([*suite, *peer], backend) + output_of([*suite, "--method", "direct", *factored], backend)


def service(backend):
    ranks = str(min(8, len(os.sched_getaffinity(0))))
    runs = [
        ([BUILD / "bin/service-bench"], backend),
        ([BUILD / "bin/service-bench", "--ranks", ranks, "placement", "sweep", "parallel-upload"], "cpu"),
        ([sys.executable, HERE / "small_solves.py"], backend),
        ([sys.executable, HERE / "bystander.py", "--rows", "2e6" if backend == "cpu" else "4e6"], backend),
        ([sys.executable, HERE / "durable.py"], backend),
    ]
    return "".join(f"\n```\n{output_of(*run)}```\n" for run in runs)


def scaling(most):
    """Strong scaling on the CPU, and the growth of time at ten times the size."""
    measures = ["multiply", "solve:cg:amg"]
    runs = [(2**power, "jump7:128") for power in range(most.bit_length())] + [(most, "jump7:276")]
    lines = ["| Workload | Ranks | SpMV, ms | AMG set-up, ms | AMG solve, ms | |", "|" + " --- |" * 6]
    for ranks, workload in runs:
        got = parse(output_of(command_for(["layers", workload, *measures], ranks, None), "cpu"))
        times = " | ".join(short(got[name, workload][0]) for name in ("multiply", "cg:amg set-up", "cg:amg solve"))
        lines.append(f"| `{workload}` | {ranks} | {times} | {got['cg:amg solve', workload][1].split(',')[0]} |")
    return "\n".join(lines) + "\n"


def convergence():
    """CG + AMG iterations by size and rank count, which the machine's speed does not change."""
    sizes = [f"jump7:{n}" for n in (32, 64, 96, 128)]
    lines = ["| Ranks | " + " | ".join(f"`{name}`" for name in sizes) + " |", "|" + " --- |" * (1 + len(sizes))]
    for ranks in range(1, 9):
        run = ["layers", *(word for name in sizes for word in (name, "iterations:cg:amg"))]
        got = parse(output_of(command_for(run, ranks, None), "cpu"))
        lines.append(f"| {ranks} | " + " | ".join(f"{got['iterations', name][0]:.0f}" for name in sizes) + " |")
    return "\n".join(lines) + "\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"of {', '.join(GROUPS)}; by default all that apply")
    parser.add_argument("--petsc", type=Path, default=os.environ.get("PETSC_ENV"), help="an environment with petsc4py")
    parser.add_argument("--out", type=Path, default=BUILD / "bench")
    parser.add_argument("--figures", type=Path, nargs="*", default=[], help="earlier runs' figures.tsv, to include")
    options = parser.parse_args()
    backend = output_of([BUILD / "tests/layers_bench"], os.environ.get("SPARSED_BACKEND", "auto")).split("\t")[1]
    usual = [group for group in GROUPS if (group, backend) != ("gpu", "cpu")]
    groups = options.groups or ([] if options.figures else usual)
    if set(groups) - set(usual):
        parser.error(f"the groups are {', '.join(GROUPS)}, and gpu needs one")

    needs_petsc = "cpu" in groups or "plugin" in groups or ("systems" in groups and backend == "cpu")
    petsc = (options.petsc or petsc_environment()) if needs_petsc else None
    if petsc and {"cpu", "plugin"} & set(groups):
        build_plugin(petsc)
    text = "".join(path.read_text() for path in options.figures)
    if "systems" in groups:
        text += systems(backend, petsc)
    for group, runs, ranks, on in (
        ("gpu", GPU_RUNS, 1, backend),
        ("cpu", CPU_RUNS, 2, "cpu"),
        ("plugin", PLUGIN_RUNS, 2, "cpu"),
    ):
        commands = [command_for(run, ranks, petsc) for run in runs if group in groups]
        text += "".join(output_of(command, on) for command in commands if command)
    report = table(parse(text))
    if needs_petsc and not petsc:
        report += "\nPETSc did not run: install micromamba, or give --petsc.\n"
    if "service" in groups:
        report += service(backend)
    if "growth" in groups:
        report += "\n" + output_of([sys.executable, HERE / "growth.py"], backend)
    if "scaling" in groups:
        report += "\n" + scaling(2 ** (len(os.sched_getaffinity(0)).bit_length() - 1)) + "\n" + convergence()

    options.out.mkdir(parents=True, exist_ok=True)
    for name, content in (("figures.tsv", text), ("results.md", report), ("results.svg", chart(parse(text)))):
        (options.out / name).write_text(content)
    print(report, f"Written to {options.out}.", sep="\n")


if __name__ == "__main__":
    main()
