"""The tables of the real systems: on a GPU beside cuDSS's recorded figures, and on one core beside MUMPS."""

from statistics import geometric_mean

# cuDSS 0.7.1 on one H200 with 16 host cores, at size 2: milliseconds in all, to factor again and to solve, and the
# millions of entries in its factors. It fails on the systems that are missing.
CUDSS = {
    "acoustics": (4340, 68, 6, 75),
    "circuit": (2560, 64, 19, 136),
    "control": (2860, 89, 5, 234),
    "eddy": (4990, 218, 15, 336),
    "fibres": (3040, 31, 4, 66),
    "heat": (8710, 404, 30, 703),
    "navier": (2460, 70, 17, 176),
    "plate": (820, 9, 2, 16),
    "queues": (4420, 62, 4, 106),
    "reservoir": (4270, 1051, 32, 2014),
    "rubber": (2820, 221, 17, 388),
    "steel": (1680, 173, 13, 311),
    "stokes": (3600, 261, 18, 266),
    "transport": (2850, 46, 5, 123),
    "units": (6460, 351, 21, 552),
    "vibration": (1650, 241, 15, 310),
}


def by_system(figures, measure, unit=1):
    return {name: value / unit for (given, name), (value, _) in sorted(figures.items()) if given == measure}


def cudss(column):
    return {name: row[column] for name, row in CUDSS.items()}


def ratios(above, below):
    return {name: above[name] / below[name] for name in above if name in below}


def cell(column, name, unit=1000, form=".2f"):
    return format(column[name] / unit, form) if name in column else ""


def summary(title, values, least=0, most=float("inf")):
    if not values:
        return []
    mean, bound = geometric_mean(values.values()), f"at least {least}" if least else f"at most {most}"
    spread = f"from {min(values.values()):.2f} to {max(values.values()):.2f}"
    verdict = "met" if least <= mean <= most else "**missed**"
    return [f"- {title}, geometric mean of {len(values)} ({bound}): {mean:.2f}, {spread}, {verdict}"]


def gpu_table(figures):
    auto, direct, again, solve = (
        by_system(figures, f"size 2 {what}") for what in ("auto", "direct", "direct set-up again", "direct solve")
    )
    entries = by_system(figures, "size 2 direct entries", 1e6)
    lines = ["| System | No options, s | Solved by | `direct`, s | cuDSS, s | Refactor, ms | Solve, ms |"]
    lines.append("|" + " --- |" * 7)
    for name in auto:
        phases = [
            " / ".join(filter(None, (cell(column, name, 1, ",.0f") for column in pair)))
            for pair in ((again, cudss(1)), (solve, cudss(2)))
        ]
        times = [cell(auto, name), figures["size 2 auto", name][1], cell(direct, name), cell(cudss(0), name) or "fails"]
        lines.append(f"| `{name}` | " + " | ".join(times + phases) + " |")
    lines += [
        "",
        "Phases are ours / cuDSS's. cuDSS was recorded on an H200, so the ratios hold on that card alone.",
        "",
    ]
    lines += summary("cuDSS's time over ours with no options", ratios(cudss(0), auto), least=4)
    lines += summary("cuDSS's time over ours with `direct`", ratios(cudss(0), direct), least=2)
    lines += summary("Our refactorisation over cuDSS's", ratios(again, cudss(1)), most=1.5)
    lines += summary("Our solve over cuDSS's", ratios(solve, cudss(2)), most=1.5)
    lines += summary("Our factor entries over cuDSS's", ratios(entries, cudss(3)), most=1.3)
    return "\n".join(lines) + "\n\n" if auto else ""


def cpu_table(figures):
    auto, direct, mumps = (by_system(figures, f"size 1 {what}") for what in ("auto", "direct", "MUMPS"))
    lines = ["| System | No options, s | `direct`, s | MUMPS, s |", "|" + " --- |" * 4]
    lines += [f"| `{name}` | {cell(auto, name)} | {cell(direct, name)} | {cell(mumps, name)} |" for name in auto]
    lines += ["", *summary("MUMPS's time over ours with no options", ratios(mumps, auto), least=1.3)]
    lines += summary("MUMPS's time over ours with `direct`", ratios(mumps, direct), least=0.8)
    return "\n".join(lines) + "\n\n" if auto else ""


def bars(figures):
    """For the chart: a label, the peer, and how many times faster a solve with no options is."""
    for size, where, peer, theirs in (
        (2, "GPU", "cuDSS, recorded", cudss(0)),
        (1, "one core", "MUMPS", by_system(figures, "size 1 MUMPS")),
    ):
        for name, ratio in ratios(theirs, by_system(figures, f"size {size} auto")).items():
            yield f"{name}, {where}", peer, ratio
