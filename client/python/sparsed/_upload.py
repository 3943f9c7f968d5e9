"""Sends patterns and values in chunks."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, Union

from sparsed._arrays import TYPE_NUMBERS, Array, DType, index_type, numbers
from sparsed._entries import Pattern, without_repeated_truths
from sparsed._errors import InvalidError
from sparsed._message import Message
from sparsed._precision import check_columns
from sparsed._resident import Resident
from sparsed._schema import CONTENTS, PURPOSES
from sparsed._session import Session

Values = Union[Array, Resident]


def values_of(values: Any) -> Values:
    """A resident vector as it is, and anything else as an array of one dimension."""
    if isinstance(values, Resident):
        return values
    array = numbers(values, "the values")
    if array.ndim != 1:
        raise InvalidError(
            f"the values must have one dimension, not shape {array.shape}; flatten them like the indices"
        )
    return array


def _run(session: Session, upload: int, field: str, array: Array, dtype: DType) -> Iterator[Message]:
    for first, piece in session.pieces(array, dtype) if array.size else ():
        message = Message()
        source = session.source(message, piece, dtype)
        fields = {field: {"array": source} if field == "values" else source}
        yield message.add("upload_chunk", upload=upload, first=first, **fields)


def ship(session: Session, target: int, array: Array, dtype: DType, /, **fields: Any) -> bool:
    """Sends a run of an upload, or a range of a vector, straight to its ranks. False if it has yet to be sent."""
    opening = Message(makes=True).add("shipment_open", target=target, type=TYPE_NUMBERS[dtype], **fields)
    return session.ships(array, dtype) and session.shipper.send(opening, [(array, dtype)])


def _index_arrays(pattern: Pattern) -> dict[str, Array]:
    given = {"rows": None if pattern.csr else pattern.rows, "cols": pattern.cols}
    return {field: array for field, array in given.items() if array is not None}


def _ship_indices(session: Session, begun: Any, pattern: Pattern) -> bool:
    """Samples of the rows tell the daemon where COO entries belong."""
    load = [(array, index_type(array)) for array in _index_arrays(pattern).values()]
    if not begun.sample_step or not all(session.ships(*item) for item in load):
        return False
    opening, samples = Message(makes=True), None
    if not pattern.csr:
        rows, dtype = load[0]
        if pattern.entries > begun.sample_step * session.frame_count(dtype):
            return False
        samples = opening.attach(rows[:: begun.sample_step], dtype)
    opening.add("shipment_open", target=begun.handle, content=CONTENTS["indices"], samples=samples)
    return session.shipper.send(opening, load)


def _send_pattern(session: Session, begun: Any, pattern: Pattern) -> None:
    offsets, dtype = pattern.rows, index_type(pattern.rows)
    if pattern.csr and not ship(session, begun.handle, offsets, dtype, content=CONTENTS["row_offsets"]):
        session.exchange(_run(session, begun.handle, "row_offsets", offsets, dtype))
    if not _ship_indices(session, begun, pattern):
        session.exchange(_index_chunks(session, begun.handle, pattern))


def _index_chunks(session: Session, upload: int, pattern: Pattern) -> Iterator[Message]:
    arrays = _index_arrays(pattern)
    step = min(session.frame_count(index_type(array)) for array in arrays.values())
    if all(session.buffers.can_carry(array, index_type(array)) for array in arrays.values()):
        step = max(1, pattern.entries)
    for first in range(0, pattern.entries, step):
        message = Message()
        fields = {
            field: session.source(message, array[first : first + step], index_type(array))
            for field, array in arrays.items()
        }
        yield message.add("upload_chunk", upload=upload, first=first, **fields)


def _value_chunks(session: Session, upload: int, values: Values, dtype: DType) -> Iterator[Message]:
    if isinstance(values, Resident):
        yield Message().add("upload_chunk", upload=upload, values={"vector": values._handle})
    else:
        yield from _run(session, upload, "values", values, dtype)


def _upload(session: Session, pattern: Pattern | None, values: Values, dtype: DType, /, **fields: Any) -> int:
    begun = session.ask("upload_begin", makes=True, **fields)
    finish = Message(makes="target" not in fields).add("upload_finish", handle=begun.handle)
    last = [] if fields.get("for_solve") else [finish]
    try:
        if pattern is not None:
            _send_pattern(session, begun, pattern)
        is_shipped = not isinstance(values, Resident) and ship(session, begun.handle, values, dtype)
        chunks = () if is_shipped else _value_chunks(session, begun.handle, values, dtype)
        session.exchange(itertools.chain(chunks, last))
    except BaseException:
        session.link.discard("destroy", handle=begun.handle)
        raise
    return int(finish.result.handle if last else begun.handle)


def upload_entries(session: Session, pattern: Pattern, values: Values, dtype: DType, /, **fields: Any) -> int:
    """Returns the handle of the new matrix, of the target, or with `for_solve` of the upload itself."""
    if not isinstance(values, Resident):
        if len(values) != pattern.entries:
            raise InvalidError(f"there are {len(values)} values for {pattern.entries} entries")
        values = without_repeated_truths(pattern, values)
    fields.update(entries=pattern.entries, csr=pattern.csr, index_base=pattern.base, first_column=pattern.cols is None)
    fields["row_type"] = TYPE_NUMBERS[index_type(pattern.rows)]
    fields["col_type"] = TYPE_NUMBERS[index_type(pattern.rows if pattern.cols is None else pattern.cols)]
    return _upload(session, pattern, values, dtype, **fields)


def upload_part(target: Resident, part: int, pattern: Pattern, given: Any) -> None:
    """Other parts may fill the rows in which this one is tiny, so it is judged only as a whole."""
    values = values_of(given)
    if not isinstance(values, Resident):
        check_columns(values, target.dtype, f"part {part}")
    fields = {"purpose": PURPOSES["part"], "target": target._handle, "part": part}
    upload_entries(target._session, pattern, values, target.dtype, **fields)


def upload_vector(session: Session, array: Array, dtype: DType, /, **fields: Any) -> int:
    """Fills the vector `target`, or a new one of `shape`, in one step."""
    return _upload(session, None, array, dtype, purpose=PURPOSES["vector"], entries=array.size, **fields)


def upload_values(session: Session, values: Array, dtype: DType, /, **fields: Any) -> None:
    """Gives a part of `target` new values, in one step."""
    _upload(session, None, values, dtype, purpose=PURPOSES["values"], entries=len(values), **fields)
