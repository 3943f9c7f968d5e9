"""Runs the file readers on their own, and gives what they read as arrays."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from support import BUILD, run

DUMP_FILE = BUILD / "tests" / "dump_file"


@dataclass
class Read:
    entries: Any  # a COO array, in the file's order and with its duplicates
    has_rhs: bool

    @property
    def dense(self) -> Any:
        return self.entries.toarray()


def command(path: Path | str, role: str, settings: dict[str, object]) -> list[object]:
    return [DUMP_FILE, role, path, *(f"{key}={value}" for key, value in settings.items())]


def parse(output: str) -> Read:
    head, *lines = (line.split() for line in output.splitlines())
    rows, cols, is_complex, has_rhs = map(int, head)
    values = np.array([complex(float.fromhex(line[2]), float.fromhex(line[3])) for line in lines], dtype=complex)
    indices = tuple(np.array([line[axis] for line in lines], dtype=np.int64) for axis in (0, 1))
    return Read(scipy.sparse.coo_array((values if is_complex else values.real, indices), (rows, cols)), bool(has_rhs))


def read(path: Path | str, role: str = "matrix", **settings: object) -> Read:
    return parse(run(command(path, role, settings)).stdout)


def refusal(path: Path | str, role: str = "matrix", **settings: object) -> str:
    """The message with which the file is refused."""
    message = run(command(path, role, settings), status=2).stderr
    assert message.startswith(re.sub(r"(:\w[\w.]*|\.0+)$", "", str(path))), message
    return message
