"""The client of sparsed, a service that keeps sparse matrices on GPUs and solves with them.

with sparsed.start() as client:      # or sparsed.connect(endpoint)
    a = client.matrix(scipy_matrix)
    x = a.solve(b)
    r = b - a @ x
"""

import importlib
from types import ModuleType

from sparsed._address import make_key
from sparsed._assembly import Assembly
from sparsed._client import Client, connect, start
from sparsed._device_array import DeviceArray
from sparsed._errors import (
    CancelledError,
    DeadlineError,
    DeniedError,
    Error,
    FileError,
    InternalError,
    InvalidError,
    LimitError,
    NoMemoryError,
    NotFoundError,
    NotSolvedError,
    SolveError,
    SolveWarning,
    StaleError,
    UnreachableError,
    UnsupportedError,
)
from sparsed._job import Job
from sparsed._matrix import Matrix, Operator
from sparsed._options import SolveOptions, SolverOptions, Storage
from sparsed._process import solve
from sparsed._records import Attempt, ColumnReport, Info, JobInfo, Report
from sparsed._system import Solver
from sparsed._vector import Vector

__version__ = "0.2.0"

__all__ = [
    "Assembly",
    "Attempt",
    "CancelledError",
    "Client",
    "ColumnReport",
    "DeadlineError",
    "DeniedError",
    "DeviceArray",
    "Error",
    "FileError",
    "Info",
    "InternalError",
    "InvalidError",
    "Job",
    "JobInfo",
    "LimitError",
    "Matrix",
    "NoMemoryError",
    "NotFoundError",
    "NotSolvedError",
    "Operator",
    "Report",
    "SolveError",
    "SolveOptions",
    "SolveWarning",
    "Solver",
    "SolverOptions",
    "StaleError",
    "Storage",
    "UnreachableError",
    "UnsupportedError",
    "Vector",
    "connect",
    "make_key",
    "solve",
    "start",
]

# Tracebacks and pickles then use the public names, and the private modules stay free to change.
for _name in __all__:
    globals()[_name].__module__ = __name__


def __getattr__(name: str) -> ModuleType:
    """These two are loaded on first use, as they need SciPy and PyTorch."""
    if name not in ("linalg", "torch"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")
