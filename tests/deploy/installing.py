"""Runs make for the installation tests, and uses what it installed as a stranger would."""

from __future__ import annotations

import os
from pathlib import Path

from support import ROOT, require_program, run

EXAMPLE = ROOT / "client/examples/first_solve.c"
ANSWER = "x = (1, 2, 3)"
# Nothing of the make that runs the tests may reach the one that they run.
PLAIN = dict.fromkeys(("MAKEFLAGS", "MFLAGS", "SANITIZE", "WERROR"), "")


def make(folder: Path, *arguments: object) -> None:
    command = [require_program("make"), "-s", "-C", folder, f"-j{os.cpu_count()}", "GPU=none", *arguments]
    run(command, env=PLAIN, timeout=1500)


def clone(folder: Path) -> Path:
    run([require_program("git"), "clone", "-q", ROOT.as_uri(), folder / "clone"])
    return folder / "clone"


def environment_of(prefix: Path) -> dict[str, str]:
    libdir = next(prefix.glob("lib/**/libsparsed.so")).parent
    return {
        **PLAIN,
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "LD_LIBRARY_PATH": f"{libdir}:{os.environ.get('LD_LIBRARY_PATH', '')}",
        "PKG_CONFIG_PATH": f"{libdir}/pkgconfig",
        "SPARSED_BACKEND": "cpu",
    }


def check_solves(prefix: Path, env: dict[str, str] | None = None) -> None:
    """The direct method shows that the daemon finds its helper program."""
    for method in ("cg", "direct"):
        command = [prefix / "bin/sparsectl", "solve", "gen:poisson7:6", "--ranks", 2, "--method", method]
        assert "converged" in run(command, env={**environment_of(prefix), **(env or {})}, cwd=prefix).stdout
