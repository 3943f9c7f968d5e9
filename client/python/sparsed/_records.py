"""What the daemon tells about objects, jobs and solves. Later releases may add fields."""

from __future__ import annotations

import dataclasses
import json
from typing import Any, TypeVar

import numpy as np

from sparsed._arrays import Array, DType, dtype_of
from sparsed._schema import FORMATS, KINDS, STATES, STATUSES, word_of

_Record = TypeVar("_Record")


@dataclasses.dataclass(frozen=True)
class Info:
    """An object in the daemon. The fields from `format` on describe matrices."""

    kind: str
    dtype: DType
    name: str
    owner: str
    shared: bool
    rows: int
    cols: int
    nnz: int
    bytes: int
    format: str
    offdiag_format: str
    ranks_used: int
    parts: int
    offdiag_nnz: int
    halo: int
    padding: int
    plan_bytes: int
    entries: int
    sent_entries: int
    pattern_version: int
    value_version: int
    shared_with: tuple[str, ...]  # tenants, or "*"; only its owner and administrators are told


@dataclasses.dataclass(frozen=True)
class JobInfo:
    """A job at one moment. `state` is "queued", "running" or "done"; the residual is the method's own estimate.

    `setup_progress` is the part of a factorisation that is done, from 0 to 1.
    """

    job: int
    state: str
    status: str
    queue_position: int
    iterations: int
    relative_residual: float
    seconds: float
    expires_in: float
    detached: bool
    dtype: DType
    rows: int
    columns: int
    owner: str
    matrix: str
    key: str
    setup_progress: float


@dataclasses.dataclass(frozen=True, eq=False)
class ColumnReport:
    """One right-hand side. `history` holds estimated relative residuals, at `history_iterations`.

    With several sets of values, the last three fields are as in Report, for this column's set.
    """

    converged: bool
    reason: str
    iterations: int
    residual: float
    relative_residual: float
    backward_error: float
    error_estimate: float
    history: Array = dataclasses.field(repr=False)
    history_iterations: Array = dataclasses.field(repr=False)
    inertia: tuple[int, ...] | None = dataclasses.field(repr=False)
    log_determinant: float | None = dataclasses.field(repr=False)
    determinant_sign: complex | None = dataclasses.field(repr=False)


@dataclasses.dataclass(frozen=True)
class Attempt:
    """A method and preconditioner that were tried. `message` says why they were left."""

    method: str
    preconditioner: str
    parameters: str
    reason: str
    iterations: int
    relative_residual: float
    setup_seconds: float
    solve_seconds: float
    message: str


@dataclasses.dataclass(frozen=True, eq=False)
class Report:
    """How a solve went. The first fields are those of the worst column.

    The residuals are true ones, and `error_estimate` is an estimate of |x - exact x| / |x|. If the whole matrix was
    factored, `determinant_sign` and `log_determinant` are as from numpy.linalg.slogdet, and a Hermitian matrix has an
    `inertia`: its numbers of positive, negative and zero eigenvalues. Otherwise these are None.
    """

    converged: bool
    reason: str
    iterations: int
    residual: float
    relative_residual: float
    backward_error: float
    error_estimate: float
    method: str
    preconditioner: str
    backend: str
    reused: str
    setup_seconds: float
    solve_seconds: float
    batch_columns: int
    message: str
    warning: str
    columns: tuple[ColumnReport, ...] = dataclasses.field(repr=False)
    attempts: tuple[Attempt, ...] = dataclasses.field(repr=False)
    details: dict[str, Any] = dataclasses.field(repr=False)
    inertia: tuple[int, ...] | None = dataclasses.field(repr=False)
    log_determinant: float | None = dataclasses.field(repr=False)
    determinant_sign: complex | None = dataclasses.field(repr=False)

    def __str__(self) -> str:
        return (
            f"{self.reason} after {self.iterations} iterations of {self.method} with {self.preconditioner}: "
            f"relative residual {self.relative_residual:.2e}, estimated error {self.error_estimate:.1e}, "
            f"{self.setup_seconds:.3g} s of set-up and {self.solve_seconds:.3g} s of solving on {self.backend}"
        )


def _record(kind: type[_Record], message: Any, /, **converted: Any) -> _Record:
    """Fills a record from the message's fields of the same names."""
    plain = {name: getattr(message, name) for name in kind.__annotations__ if name not in converted}
    return kind(**plain, **converted)


def info_of(message: Any) -> Info:
    return _record(
        Info,
        message,
        kind=word_of(KINDS, message.kind),
        dtype=dtype_of(message.type),
        shared_with=tuple(message.shared_with),
        format=word_of(FORMATS, message.format),
        offdiag_format=word_of(FORMATS, message.offdiag_format),
    )


def job_info_of(message: Any) -> JobInfo:
    state, status = word_of(STATES, message.state), word_of(STATUSES, message.status)
    return _record(JobInfo, message, state=state, status=status, dtype=dtype_of(message.type))


def _facts_of(message: Any) -> dict[str, Any]:
    if not message.HasField("facts"):
        return {"inertia": None, "log_determinant": None, "determinant_sign": None}
    facts, sign = message.facts, message.facts.determinant_sign
    return {
        "inertia": tuple(facts.inertia) or None,
        "log_determinant": facts.log_determinant,
        "determinant_sign": complex(sign.re, sign.im) if sign.im else sign.re,
    }


def _column_of(message: Any) -> ColumnReport:
    history, iterations = np.array(message.history[:], np.float64), np.array(message.history_iterations[:], np.int64)
    return _record(ColumnReport, message, history=history, history_iterations=iterations, **_facts_of(message))


def report_of(message: Any) -> Report:
    return _record(
        Report,
        message,
        columns=tuple(_column_of(column) for column in message.columns),
        attempts=tuple(_record(Attempt, attempt) for attempt in message.attempts),
        details=json.loads(message.details or "{}"),
        **_facts_of(message),
    )
