"""The keyword options of storage and solves, and their form in the protocol."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from sparsed._arrays import F64, numbers
from sparsed._call import Call, operand
from sparsed._errors import InvalidError, choice
from sparsed._records import JobInfo
from sparsed._schema import FORMATS, Fields
from sparsed._vector import Vector

Progress = Callable[[JobInfo], object]
"""Called about ten times a second while a solve runs. Returning False cancels it; None does not."""


class Storage(TypedDict, total=False):
    """How a matrix is held."""

    format: str
    slice_height: int
    sort_window: int
    vendor: bool
    partition: bool


class Tolerances(TypedDict, total=False):
    """When a solve stops. None is the default."""

    rtol: float | None
    atol: float | None
    max_iterations: int | None
    keep_preconditioner: bool


class SolverOptions(Tolerances, total=False):
    """What a solver sets up, and the default tolerances of its solves.

    `null_space`, `near_null` and `fields` have a row for each unknown, and `coordinates` for each node or each unknown.
    """

    method: str
    preconditioner: str
    parameters: str | Mapping[str, object]
    solves: int | None
    block_size: int
    constant_null_space: bool
    null_space: ArrayLike | Vector | None
    near_null: ArrayLike | Vector | None
    coordinates: ArrayLike | Vector | None
    fields: ArrayLike | Vector | None


class SolveOptions(SolverOptions, total=False):
    """The options of one solve."""

    guess: ArrayLike | Vector | None
    deadline: float | None
    progress: Progress | None


_OTHER_NAMES = {
    "x0": "guess",
    "maxiter": "max_iterations",
    "tol": "rtol",
    "pc": "preconditioner",
    "callback": "progress",
}
_SETUP = [name for name in SolverOptions.__annotations__ if name not in Tolerances.__annotations__]


def check_names(options: Mapping[str, object], kind: type) -> None:
    for name in options:
        if name not in kind.__annotations__:
            known = f"the options are {', '.join(kind.__annotations__)}"
            advice = f"here it is {_OTHER_NAMES[name]}" if _OTHER_NAMES.get(name) in kind.__annotations__ else known
            raise TypeError(f"there is no option {name}; {advice}")


def storage_fields(options: Storage) -> Fields | None:
    check_names(options, Storage)
    return {**options, "format": choice(FORMATS, options.get("format", "auto"), "format")} if options else None


def explicit(value: float | None) -> float | None:
    """In the protocol zero asks for the default, so a user's zero travels as the smallest number."""
    return sys.float_info.min if value == 0 else value


def tolerance_fields(options: Tolerances, *, overriding: bool = False) -> Fields:
    """An atol of zero is no tolerance, unless it is `overriding` that of a solver."""
    most = options.get("max_iterations")
    if most is not None and not (most >= 1 and most % 1 == 0):
        raise InvalidError(f"max_iterations must be a whole number above zero, not {most}")
    return {
        "rtol": explicit(options.get("rtol")),
        "atol": explicit(options.get("atol")) if overriding else options.get("atol"),
        "max_iterations": None if most is None else int(most),
        "keep_preconditioner": options.get("keep_preconditioner"),
    }


def _parameter_text(parameters: str | Mapping[str, object] | None) -> str | None:
    if not isinstance(parameters, Mapping):
        return parameters
    words = {key: ("on" if value else "off") if isinstance(value, bool) else value for key, value in parameters.items()}
    return ",".join(f"{key}={word}" for key, word in words.items())


def _spread_coordinates(fields: Fields, unknowns: int) -> None:
    """The daemon takes a position for each unknown, and users have one for each node."""
    if "coordinates" in fields and not isinstance(fields["coordinates"], Vector):
        nodes = numbers(fields["coordinates"], "coordinates")
        if 0 < len(nodes) < unknowns and unknowns % len(nodes) == 0:
            fields["coordinates"] = np.asarray(nodes).repeat(unknowns // len(nodes), axis=0)
            fields.setdefault("block_size", unknowns // len(nodes))


def setup_fields(call: Call, unknowns: int, operation: int, options: Mapping[str, Any]) -> Fields | None:
    fields = {name: options[name] for name in _SETUP if options.get(name) is not None}
    if "solves" in fields:
        texts = _parameter_text(fields.get("parameters")), f"solves={fields.pop('solves')}"
        fields["parameters"] = ",".join(filter(None, texts))
    _spread_coordinates(fields, unknowns)
    for name in ("null_space", "near_null", "coordinates", "fields"):
        if name in fields:
            dtype = F64 if name in ("coordinates", "fields") else call.dtype
            fields[name] = call.input(operand(fields[name], unknowns, dtype, name), dtype)
    if not fields and not operation:
        return None
    return {**fields, "parameters": _parameter_text(fields.get("parameters")), "operation": operation}
