"""Checks that the given sources keep to the layers in layers.py, and that no folder's parts form a cycle."""

from __future__ import annotations

import graphlib
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from . import layers

INCLUDE = re.compile(r'\s*#\s*include\s*([<"])(.*?)[>"]')


class Include(NamedTuple):
    source: str
    line: int
    header: str
    is_own: bool

    @property
    def place(self) -> str:
        return f"{self.source}:{self.line}"


def parts_of(path: str) -> dict[str, str]:
    """For each folder above a file, the part of that folder which holds the file."""
    names = PurePosixPath(path.removesuffix("_contents.h")).with_suffix("").parts
    return {"/".join(names[:depth]) + "/": names[depth] for depth in range(1, len(names))}


def crossing(include: Include) -> tuple[str, str, str] | None:
    """The folder within which an include leads from one part to another, and those two parts."""
    theirs = parts_of(include.header) if include.is_own else {}
    for folder, part in parts_of(include.source).items():
        if theirs.get(folder, part) != part:
            return folder, part, theirs[folder]
    return None


def reach_faults(include: Include) -> Iterator[str]:
    top = next(folder for folder in layers.REACH if include.source.startswith(folder))
    for pattern, folders in layers.LIBRARIES.items():
        if re.fullmatch(pattern, include.header) and not include.source.startswith(folders):
            yield f"{include.place}: only {' and '.join(folders)} may include {include.header}"
    if include.is_own and not include.header.startswith((top, *layers.SHARED, *layers.REACH[top])):
        yield f"{include.place}: {top} may not include {include.header}"


def layer_faults(include: Include) -> Iterator[str]:
    if crossed := crossing(include):
        folder, part, used = crossed
        order = layers.LAYERS.get(folder, ())
        if part in order and used in order[order.index(part) :]:
            yield f"{include.place}: {folder}{part} lies below {folder}{used}, and may not include {include.header}"


def loose_faults(source: str) -> Iterator[str]:
    for folder, part in parts_of(source).items():
        if part not in layers.LAYERS.get(folder, (part,)):
            yield f"{source}: {part} is none of the layers of {folder}; move it, or add it to tests/lint/layers.py"


def cycle_faults(includes: list[Include]) -> Iterator[str]:
    uses: dict[str, dict[str, dict[str, Include]]] = defaultdict(lambda: defaultdict(dict))
    for include in includes:
        if crossed := crossing(include):
            folder, part, used = crossed
            uses[folder][part].setdefault(used, include)
    for folder in sorted(uses):
        try:
            graphlib.TopologicalSorter(uses[folder]).prepare()
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            steps = [uses[folder][part][used] for part, used in zip(cycle, cycle[1:])]
            yield f"{folder} has a cycle: " + ", ".join(f"{step.place} includes {step.header}" for step in steps)


def faults(texts: Mapping[str, str]) -> list[str]:
    """What is wrong with sources, given by their paths from the root."""
    sources = [source for source in texts if source.startswith(tuple(layers.REACH))]
    includes = [
        Include(source, number, match[2], match[1] == '"')
        for source in sources
        for number, line in enumerate(texts[source].splitlines(), 1)
        if (match := INCLUDE.match(line))
    ]
    return [
        *(fault for source in sources for fault in loose_faults(source)),
        *(fault for include in includes for fault in (*reach_faults(include), *layer_faults(include))),
        *cycle_faults(includes),
    ]


def main() -> int:
    found = faults({source: Path(source).read_text() for source in sys.argv[1:]})
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
