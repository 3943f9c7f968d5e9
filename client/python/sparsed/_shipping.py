"""Moves large arrays straight to the ranks that own their elements, and straight back from them."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import os
import socket
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from sparsed._arrays import TYPE_NUMBERS, Array, DType, packed
from sparsed._buffers import Buffers
from sparsed._channel import Channel
from sparsed._errors import Error, UnreachableError
from sparsed._link import Link
from sparsed._message import Message
from sparsed._schema import Reply

_CONNECT_SECONDS = 1.5  # a firewall may drop packets without a word
_TICK_SECONDS = 0.25
_PIECE_BYTES = 1 << 20
_PIECES_UNDER_WAY = 4
_MOST_SPANS = 1024

Load = Sequence[tuple[Array, DType]]
"""Arrays of equal size, each with the type in which it travels."""


class _RefusedError(Exception):
    """A rank that could be reached has not taken a piece."""


@dataclasses.dataclass
class _Piece:
    array: int
    offset: int  # in bytes of the rank's share of the array
    spans: list[range]  # of elements


class Shipper:
    """Where a shipment cannot be made, nothing has changed, and the caller goes on through rank 0.

    Once a rank could not be reached, none is tried again for that run of the daemon. Any thread may use it.
    """

    def __init__(self, link: Link, buffers: Buffers) -> None:
        self._link, self._buffers = link, buffers
        self._idle: dict[tuple[str, str], collections.deque[Channel]] = {}
        self._unreachable = ""  # the name of that run's socket for buffers, which no other run has

    @property
    def is_possible(self) -> bool:
        welcome = self._link.welcome
        is_declined = os.environ.get("SPARSED_THROUGH_RANK_0", "") not in ("", "0")
        return bool(welcome.shipment_bytes) and welcome.buffer_socket != self._unreachable and not is_declined

    def takes(self, array: object, dtype: DType) -> bool:
        """Whether to try it for this array."""
        return (
            isinstance(array, np.ndarray)
            and array.size * dtype.itemsize >= self._link.welcome.shipment_bytes
            and self.is_possible
            and self._buffers.locate(array, dtype) is None
        )

    def send(self, opening: Message, load: Load) -> bool:
        """Opens a shipment with that message, fills it and commits it."""
        self._link.exchange([opening])
        result = opening.result
        if not result.HasField("shipment"):
            return False
        with contextlib.ExitStack() as unfinished:
            unfinished.callback(self._link.discard, "destroy", handle=result.handle)
            if not self._move(result.shipment, load, is_sent=True):
                return False
            self._link.exchange([Message().add("shipment_commit", handle=result.handle)])
            unfinished.pop_all()
        return True

    def read(self, out: Array, dtype: DType, command: str, /, **fields: Any) -> bool:
        """Has the command ship its output."""
        message = Message(makes=True).add(command, ship=True, **fields)
        self._link.exchange([message])
        if not message.result.HasField("shipment"):
            return False
        try:
            return self.fetch(message.result.shipment, [(out, dtype)])
        finally:
            self._link.discard("destroy", handle=message.result.handle)

    def fetch(self, shipment: Any, load: Load) -> bool:
        """The shipment is then the caller's to destroy."""
        return self._move(shipment, load, is_sent=False)

    def close(self) -> None:
        for channels in list(self._idle.values()):
            with contextlib.suppress(IndexError):
                while True:
                    channels.pop().close()

    def _move(self, shipment: Any, load: Load, *, is_sent: bool) -> bool:
        if not _describes(shipment, load):
            return False
        lanes: list[_Lane] = []
        with contextlib.ExitStack() as unfinished:
            try:
                for rank, runs in _runs_by_rank(shipment).items():
                    where = shipment.ranks[rank]
                    channel = self._borrow(where)
                    unfinished.callback(channel.close)
                    lanes.append(_Lane(self._link, channel, where, shipment.ticket, runs, load, is_sent))
                    lanes[-1].lend(self._buffers)
                while sum(lane.advance() for lane in lanes):
                    pass
            except _RefusedError:
                return False
            except UnreachableError:
                self._unreachable = self._link.welcome.buffer_socket
                self.close()
                return False
            unfinished.pop_all()
        for lane in lanes:
            self._idle[lane.where.endpoint, lane.where.public_key].append(lane.channel)
        if self._link.closed:
            self.close()
        return True

    def _borrow(self, where: Any) -> Channel:
        """A rank is never reached with less protection than rank 0."""
        with contextlib.suppress(IndexError):
            idle = self._idle.setdefault((where.endpoint, where.public_key), collections.deque())
            while (channel := idle.pop()).is_broken():
                channel.close()
            return channel
        first = self._link.address
        if where.endpoint[:6] != first.endpoint[:6] or (first.server_key and not where.public_key):
            raise UnreachableError(f"{where.endpoint} is not of the kind of {first.endpoint}")
        try:
            address = dataclasses.replace(first, endpoint=where.endpoint, server_key=where.public_key)
            return Channel(address, min(self._link.timeout, _CONNECT_SECONDS))
        except Error as error:
            raise UnreachableError(str(error)) from None


class _Lane:
    """One rank's share of a load, with a few pieces under way. The rank answers in order."""

    def __init__(
        self, link: Link, channel: Channel, where: Any, ticket: bytes, runs: list[range], load: Load, is_sent: bool
    ) -> None:
        self.channel, self.where = channel, where
        self._link, self._ticket, self._load, self._is_sent = link, ticket, load, is_sent
        self._pieces = _pieces(runs, load)
        self._under_way: collections.deque[_Piece] = collections.deque()
        self._offsets: list[int] = []  # of the arrays in a buffer that the rank has been given

    def lend(self, buffers: Buffers) -> None:
        """Gives a rank on this node the buffer in which the whole load lies, if there is one."""
        places = [place for array, dtype in self._load if (place := buffers.locate_own(array, dtype))]
        if not self.where.buffer_socket or len(places) < len(self._load) or len({file for file, _ in places}) > 1:
            return
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as counter:
            counter.setblocking(False)
            counter.connect("\0" + self.where.buffer_socket)
            socket.send_fds(counter, [self._ticket], [places[0][0]])
            self._offsets = [offset for _, offset in places]

    def advance(self) -> bool:
        """Takes one reply and sends more. False once all has passed."""
        if self._under_way:
            self._take_reply(self._under_way.popleft())
        while len(self._under_way) < _PIECES_UNDER_WAY and (piece := next(self._pieces, None)):
            self._send(piece)
            self._under_way.append(piece)
        return bool(self._under_way)

    def _send(self, piece: _Piece) -> None:
        array, dtype = self._load[piece.array]
        size, spans, frames = dtype.itemsize, None, []
        if self._offsets:
            start = self._offsets[piece.array]
            spans = [{"offset": start + span.start * size, "bytes": len(span) * size} for span in piece.spans]
        elif self._is_sent:
            parts = [packed(view, dtype) for view in _views(array, piece.spans)]
            frames = [(np.concatenate(parts) if len(parts) > 1 else parts[0]).view(np.uint8)]
        fields = {"array": piece.array, "offset": piece.offset, "bytes": sum(map(len, piece.spans)) * size}
        self.channel.send(
            self._link.seal(Message().add("piece", ticket=self._ticket, spans=spans, **fields), self._link.instance),
            frames,
        )

    def _take_reply(self, piece: _Piece) -> None:
        header, *frames = self._next_frames()
        try:
            if Reply.FromString(bytes(header)).status:
                raise _RefusedError
        except DecodeError:
            raise UnreachableError(f"the reply from {self.where.endpoint} cannot be decoded") from None
        if self._is_sent or self._offsets:
            return
        array, dtype = self._load[piece.array]
        if [frame.nbytes for frame in frames] != [sum(map(len, piece.spans)) * dtype.itemsize]:
            raise UnreachableError(f"a piece from {self.where.endpoint} has the wrong size")
        elements, done = np.frombuffer(frames[0], dtype), 0
        for view in _views(array, piece.spans):
            view[...] = elements[done : done + len(view)]
            done += len(view)

    def _next_frames(self) -> list[memoryview]:
        """Silence is counted in ticks, so that time for which this process was suspended does not count."""
        for _ in range(max(1, round(self._link.timeout / _TICK_SECONDS))):
            self._link.check_usable()
            if (frames := self.channel.receive(_TICK_SECONDS)) is not None:
                return frames
        raise UnreachableError(f"{self.where.endpoint} does not answer")


def _describes(shipment: Any, load: Load) -> bool:
    return (
        list(shipment.types) == [TYPE_NUMBERS[dtype] for _, dtype in load]
        and len(shipment.run_ranks) == len(shipment.run_lengths)
        and max(shipment.run_ranks, default=0) < len(shipment.ranks)
        and {array.size for array, _ in load} == {sum(shipment.run_lengths)}
    )


def _runs_by_rank(shipment: Any) -> dict[int, list[range]]:
    runs: dict[int, list[range]] = {}
    first = 0
    for rank, length in zip(shipment.run_ranks, shipment.run_lengths):
        runs.setdefault(rank, []).append(range(first, first + length))
        first += length
    return runs


def _pieces(runs: list[range], load: Load) -> Iterator[_Piece]:
    for number, (_, dtype) in enumerate(load):
        most = _PIECE_BYTES // dtype.itemsize
        piece, count = _Piece(number, 0, []), 0
        for run in runs:
            while run:
                span, run = run[: most - count], run[most - count :]
                piece.spans.append(span)
                count += len(span)
                if count == most or len(piece.spans) == _MOST_SPANS:
                    yield piece
                    piece, count = _Piece(number, piece.offset + count * dtype.itemsize, []), 0
        if count:
            yield piece


def _views(array: Array, spans: list[range]) -> Iterator[Array]:
    """Those elements, counted column after column, as views of one dimension."""
    if array.ndim == 1 or array.flags.f_contiguous:
        flat = array if array.ndim == 1 else np.asarray(array).reshape(-1, order="F")
        yield from (flat[span.start : span.stop] for span in spans)
        return
    rows = len(array)
    for span in spans:
        for column in range(span.start // rows, (span.stop - 1) // rows + 1):
            yield np.asarray(array)[max(span.start - column * rows, 0) : span.stop - column * rows, column]
