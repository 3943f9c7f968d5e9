"""Runs every benchmark row that this machine allows, and writes a table and a chart. The programs check answers."""

import argparse
import math
import os
import shutil
import statistics
import subprocess
import sys
from pathlib import Path
from xml.sax.saxutils import escape

from rows import CPU_RUNS, GPU_RUNS, PLUGIN_RUNS, ROWS, summaries

BUILD = Path(os.environ.get("SPARSED_BUILD", "build")).resolve()
PEER_NAMES = {"vendor": "the vendor's library", "boomeramg": "BoomerAMG", "gamg": "GAMG", "petsc": "PETSc"}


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
        script = Path(__file__).with_name("petsc_peer.py")
        return petsc and [petsc / "bin/mpiexec", "-n", str(ranks), petsc / "bin/python", script, *words]
    return [*launcher(ranks), BUILD / "tests" / f"{program}_bench", *words]


def output_of(command, backend):
    env = {"UCX_TLS": "self,sm", **os.environ, "SPARSED_BACKEND": backend, "OMP_NUM_THREADS": "1"}
    env["SPARSED_DAEMON"] = str(BUILD / "bin/sparsed")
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


def peer_of(row, figures):
    """The fastest peer's name and time."""
    measured = [(figures[peer, row.workload][0], peer) for peer in row.peers if (peer, row.workload) in figures]
    if measured and min(measured)[0] > 0:
        time, peer = min(measured)
        return next(name for word, name in PEER_NAMES.items() if word in peer), time
    return (f"{row.recorded[0]}, recorded", row.recorded[1]) if row.recorded else ("", None)


def results(figures):
    for row in ROWS:
        if all((measure, row.workload) in figures for measure in row.ours):
            yield row, sum(figures[measure, row.workload][0] for measure in row.ours), *peer_of(row, figures)


def short(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def verdict(row, ours, theirs):
    if row.target:
        return f"{short(row.target)} ms, {'met' if ours <= row.target else '**missed**'}"
    if row.faster and theirs:
        return f"{row.faster}×, {'met' if theirs / ours >= row.faster else '**missed**'}"
    return ""


def table(figures):
    lines = ["| Work | Workload | Ours, ms | Peer, ms | Peer | Faster | Target |", "|" + " --- |" * 7]
    for row, ours, peer, theirs in results(figures):
        versus = f"{short(theirs)} | {peer} | {theirs / ours:.2f}×" if theirs else "| |"
        lines.append(f"| {row.title} | `{row.workload}` | {short(ours)} | {versus} | {verdict(row, ours, theirs)} |")
    lines.append("")
    lines += [f"- {title}: {value:.2f}, {'met' if met else '**missed**'}" for title, value, met in summaries(figures)]
    return "\n".join(lines) + "\n"


def chart(figures):
    """A bar for each row that has a peer, on a logarithmic axis, so that a loss points left."""
    bars = [(f"{r.title}, {r.workload}", peer, theirs / ours) for r, ours, peer, theirs in results(figures) if theirs]
    origin, per_doubling, bottom = 380, 70, 40 + 20 * len(bars)
    parts = [f'<text x="{origin}" y="20" font-weight="bold">Times faster than the peer</text>']
    for tick in (1, 2, 4, 8, 16):
        x = origin + per_doubling * math.log2(tick)
        parts.append(f'<path d="M{x} 32V{bottom}" stroke="#ddd"/>')
        parts.append(f'<text x="{x}" y="{bottom + 16}" text-anchor="middle">{tick}×</text>')
    for line, (label, peer, ratio) in enumerate(bars):
        y, length = 36 + 20 * line, per_doubling * math.log2(min(max(ratio, 0.5), 20))
        colour = "#8fb3d9" if "recorded" in peer else "#2a6099"
        parts.append(f'<text x="{origin - 40}" y="{y + 12}" text-anchor="end">{escape(label)}</text>')
        parts.append(f'<path d="M{origin} {y}h{length:.1f}v15H{origin}z" fill="{colour}"/>')
        parts.append(f'<text x="{origin + max(length, 0) + 6:.1f}" y="{y + 12}">{ratio:.3g}× {escape(peer)}</text>')
    size = f'width="860" height="{bottom + 26}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([head, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])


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
    parser.add_argument(
        "groups", nargs="*", help="gpu, cpu or its row plugin, service or scaling; by default all that apply"
    )
    parser.add_argument("--petsc", type=Path, default=os.environ.get("PETSC_ENV"), help="an environment with petsc4py")
    parser.add_argument("--out", type=Path, default=BUILD / "bench")
    parser.add_argument("--figures", type=Path, nargs="*", default=[], help="earlier runs' figures.tsv, to include")
    options = parser.parse_args()
    backend = output_of([BUILD / "tests/layers_bench"], os.environ.get("SPARSED_BACKEND", "auto")).split("\t")[1]
    groups = options.groups or ([] if options.figures else ["cpu", "service", "scaling"] + ["gpu"] * (backend != "cpu"))
    if set(groups) - {"gpu", "cpu", "plugin", "service", "scaling"} or ("gpu" in groups and backend == "cpu"):
        parser.error("the groups are gpu, which needs one, cpu, plugin, service and scaling")

    needs_petsc = "cpu" in groups or "plugin" in groups
    petsc = (options.petsc or petsc_environment()) if needs_petsc else None
    if petsc:
        build_plugin(petsc)
    text = "".join(path.read_text() for path in options.figures)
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
        report += "\n```\n" + output_of([BUILD / "bin/service-bench"], backend) + "```\n"
    if "scaling" in groups:
        report += "\n" + scaling(2 ** (len(os.sched_getaffinity(0)).bit_length() - 1)) + "\n" + convergence()

    options.out.mkdir(parents=True, exist_ok=True)
    for name, content in (("figures.tsv", text), ("results.md", report), ("results.svg", chart(parse(text)))):
        (options.out / name).write_text(content)
    print(report, f"Written to {options.out}.", sep="\n")


if __name__ == "__main__":
    main()
