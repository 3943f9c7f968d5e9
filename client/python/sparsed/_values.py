"""New values for a pattern that the daemon has: those of an update, and those that one solve brings along."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from sparsed._arrays import Array, is_sparse, numbers
from sparsed._entries import Pattern, entries_of, without_repeated_truths
from sparsed._errors import InvalidError
from sparsed._message import Message
from sparsed._precision import check_columns, check_entries, has_faint, narrows
from sparsed._resident import Resident
from sparsed._schema import PURPOSES, Fields
from sparsed._upload import Values, upload_entries, upload_values, values_of


class InOrder(NamedTuple):
    """One value for each entry of a part, in the order in which the entries were first sent."""

    values: Values


class ByPosition(NamedTuple):
    """Entries that the daemon matches by row and column."""

    shape: tuple[int, int]
    pattern: Pattern
    values: Array


class Sets(NamedTuple):
    """A column of values in that order for each of several systems."""

    values: Values


def _is_matrix(target: Resident, given: Any) -> bool:
    """A solver has the shape of op(A), so either way round counts here. The daemon then checks it."""
    if is_sparse(given) or hasattr(given, "_entries"):
        return len(given.shape) == 2
    return not isinstance(given, Resident) and np.ndim(given) == 2 and sorted(np.shape(given)) == sorted(target.shape)


def in_order(target: Resident, given: Any, *, add: bool) -> InOrder:
    values = values_of(given)
    if isinstance(values, Resident):
        return InOrder(values)
    check_columns(values, target.dtype, "the array of values")
    if values.dtype == bool and (info := target.describe()).entries > info.nnz:
        raise InvalidError("Booleans would be summed where entries repeat; pass numbers, or a matrix of Booleans")
    if not add and has_faint(values, target.dtype) and (pattern := target._pattern_as_sent()):
        check_entries(pattern, values, target.dtype)
    return InOrder(values)


def new_values(target: Resident, given: Any, part: int, *, add: bool = False) -> InOrder | ByPosition:
    """`target` is a matrix or a solver. A matrix with the first one's entries in their order needs no indices."""
    if not _is_matrix(target, given):
        return in_order(target, given, add=add)
    shape, pattern, values = entries_of(given)
    info = target._session.ask("describe", handle=target._handle).objects[0]
    if add or info.parts > 1:
        check_columns(values, target.dtype, "the matrix")
    else:
        check_entries(pattern, values, target.dtype)
    if part == 0 and info.parts and shape == target.shape and 0 != pattern.fingerprint() == info.fingerprint:
        return InOrder(without_repeated_truths(pattern, values))
    return ByPosition(shape, pattern, values)


def solve_values(target: Resident, given: Any, part: int) -> InOrder | ByPosition | Sets:
    """A block of another shape than the matrix has a set of values in each column."""
    if _is_matrix(target, given) or np.ndim(given) != 2:
        return new_values(target, given, part)
    if isinstance(given, Resident):
        return Sets(given)
    block = numbers(given, "the values")
    if not block.shape[1]:
        raise InvalidError("the block of values has no columns")
    if block.dtype == bool or narrows(block.dtype, target.dtype):
        for column in block.T:
            in_order(target, column, add=False)
    return Sets(block)


def _entry_fields(target: Resident, new: ByPosition, part: int) -> Fields:
    shape = {"rows": new.shape[0], "cols": new.shape[1]}
    return {"purpose": PURPOSES["entries"], "target": target._handle, "part": part, "shape": shape}


def update(target: Resident, new: InOrder | ByPosition, part: int, *, add: bool) -> None:
    session, dtype, values = target._session, target.dtype, new.values
    fields = {"target": target._handle, "part": part, "add": add}
    if isinstance(new, ByPosition):
        upload_entries(session, new.pattern, values, dtype, add=add, **_entry_fields(target, new, part))
    elif isinstance(values, Resident):
        target._tell("update", values, values={"vector": values._handle}, **fields)
    elif session.buffers.can_carry(values, dtype) or (
        len(values) <= session.frame_count(dtype) and not session.ships(values, dtype)
    ):
        message = Message()
        session.send(message.add("update", values={"array": session.source(message, values, dtype)}, **fields))
    else:
        upload_values(session, values, dtype, **fields)


@contextlib.contextmanager
def uploaded_for_solve(target: Resident, new: ByPosition, part: int) -> Iterator[int]:
    """Gives the handle of an upload that lasts for the block."""
    session, fields = target._session, _entry_fields(target, new, part)
    upload = upload_entries(session, new.pattern, new.values, target.dtype, for_solve=True, **fields)
    try:
        yield upload
    finally:
        session.link.discard("destroy", handle=upload)
