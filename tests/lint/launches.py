"""Checks that every launch of a step in the given sources names its arguments."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# For each macro, how many arguments come before those that fill the step's struct.
LEADING = {"RUN": 3, "RUN_TYPED": 4, "RUN_COLUMNS": 6, "REDUCE": 6, "REDUCE_TO_HOST": 6}

LAUNCH = re.compile(rf"(?<!#define )\b({'|'.join(LEADING)})\(")
COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
NAMED = re.compile(r"\s*(\\\s*)?(\.[a-z]|__VA_ARGS__)")


def argument_starts(text: str, start: int) -> Iterator[int]:
    """Where each argument begins, in a call whose first one begins at `start`."""
    depth = 0
    yield start
    for place in range(start, len(text)):
        depth += (text[place] in "([{") - (text[place] in ")]}")
        if depth < 0:
            return
        if depth == 0 and text[place] == ",":
            yield place + 1


def faults(source: str, text: str) -> Iterator[str]:
    text = COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    for launch in LAUNCH.finditer(text):
        starts = list(argument_starts(text, launch.end()))[LEADING[launch[1]] :]
        if not all(NAMED.match(text, start) for start in starts):
            line = text.count("\n", 0, launch.start()) + 1
            yield f"{source}:{line}: {launch[1]} fills its step's arguments by position; write .name = value"


def main() -> int:
    found = [fault for source in sys.argv[1:] for fault in faults(source, Path(source).read_text())]
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
