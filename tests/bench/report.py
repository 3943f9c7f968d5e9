"""Turns figures into the table and the chart."""

import math
from xml.sax.saxutils import escape

import real_rows
from rows import ROWS, summaries

PEER_NAMES = {"vendor": "the vendor's library", "boomeramg": "BoomerAMG", "gamg": "GAMG", "petsc": "PETSc"}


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
    model_problems = "\n".join(lines) + "\n" if any(results(figures)) else ""
    return real_rows.gpu_table(figures) + real_rows.cpu_table(figures) + model_problems


def chart(figures):
    """A bar for each row that has a peer, on a logarithmic axis, so that a loss points left."""
    bars = list(real_rows.bars(figures))
    bars += [(f"{r.title}, {r.workload}", peer, theirs / ours) for r, ours, peer, theirs in results(figures) if theirs]
    origin, per_doubling, bottom = 380, 70, 40 + 20 * len(bars)
    parts = [f'<text x="{origin}" y="20" font-weight="bold">Times faster than the peer</text>']
    for tick in (1, 2, 4, 8, 16):
        x = origin + per_doubling * math.log2(tick)
        parts.append(f'<path d="M{x} 32V{bottom}" stroke="#ddd"/>')
        parts.append(f'<text x="{x}" y="{bottom + 16}" text-anchor="middle">{tick}×</text>')
    for line, (label, peer, ratio) in enumerate(bars):
        y, length = 36 + 20 * line, per_doubling * math.log2(min(max(ratio, 0.5), 24))
        colour = "#8fb3d9" if "recorded" in peer else "#2a6099"
        parts.append(f'<text x="{origin - 75}" y="{y + 12}" text-anchor="end">{escape(label)}</text>')
        parts.append(f'<path d="M{origin} {y}h{length:.1f}v15H{origin}z" fill="{colour}"/>')
        parts.append(f'<text x="{origin + max(length, 0) + 6:.1f}" y="{y + 12}">{ratio:.3g}× {escape(peer)}</text>')
    size = f'width="880" height="{bottom + 26}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([head, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])
