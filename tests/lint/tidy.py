"""Runs clang-tidy, on all cores, over the compiler commands that `make --dry-run` prints.

Arguments narrow it to the sources that start with one of them. A source that is named in full gets the analyser's
whole reasoning.
"""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

FOLDERS = ("proto", "rpc", "kernels", "dist", "daemon", "client", "tests")
HEADERS = rf"^(\./)?({'|'.join(FOLDERS)})/"
# The analyser's budget of states for each function. Its default, 225,000, takes several times as long.
BUDGET = ["-Xclang", "-analyzer-config", "-Xclang", "max-nodes=15000"]


def flags_by_source(commands: Iterable[str]) -> dict[str, list[str]]:
    """A source that is compiled once for each scalar type is checked with the first."""
    found: dict[str, list[str]] = {}
    for command in commands:
        words = shlex.split(command) if " -c " in command and " -std=" in command else []
        flags = [word for word in words if word.startswith(("-I", "-D", "-std=", "-m", "-pthread"))]
        flags += [f"-isystem{words[i + 1]}" for i, word in enumerate(words) if word == "-isystem"]
        for word in words:
            if word.endswith(".c") and word.startswith(FOLDERS):
                found.setdefault(word, flags)
    return found


def check(source: str, flags: list[str]) -> bool:
    command = ["clang-tidy", "--quiet", f"--header-filter={HEADERS}", source, "--", *flags, *BUDGET]
    done = subprocess.run(command, capture_output=True, text=True)
    findings = [line for line in done.stdout.splitlines() if ": error: " in line or source in sys.argv]
    if done.returncode:
        print("\n".join(findings) or done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    wanted = tuple(sys.argv[1:]) or FOLDERS
    sources = {source: flags for source, flags in flags_by_source(sys.stdin).items() if source.startswith(wanted)}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = sum(pool.map(check, sources, sources.values()))
    print(f"clang-tidy: {clean} of {len(sources)} sources are clean")
    return 0 if sources and clean == len(sources) else 1


if __name__ == "__main__":
    sys.exit(main())
