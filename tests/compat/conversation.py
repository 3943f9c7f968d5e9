"""Records requests and replies as they cross the wire, and replays them against today's daemon."""

import base64
import json

import numpy as np
import pytest
import zmq

from sparsed._arrays import dtype_of
from sparsed._schema import Reply, Request

# What a reply must repeat. Times, sizes in bytes, iteration counts and texts may change between releases.
STABLE = {
    "ObjectInfo": ("kind", "type", "name", "shared", "rows", "cols", "nnz", "parts", "entries"),
    "JobInfo": ("detached", "type", "rows", "columns", "key"),
    "Report": ("converged", "reason"),
    "ColumnReport": ("converged", "reason"),
    "RowsInfo": ("rows", "cols", "entries"),
    "Array": ("type", "count"),
    "Reply": ("version", "id", "status"),
}
# What the daemon chooses, and later requests repeat.
CHOSEN = ("instance", "handle", "job")


def _without_texts(header):
    """Status and metrics describe the recording machine, and a replay asks only that they are there."""
    reply = Reply.FromString(header)
    for result in reply.results:
        result.text = result.text and "..."
    return reply.SerializeToString()


class Wire:
    def __init__(self, endpoint):
        self.context = zmq.Context()
        self.socket = self.context.socket(zmq.DEALER)
        self.socket.rcvtimeo = 120_000
        self.socket.connect(endpoint)
        self.lines = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.context.destroy(linger=0)

    def exchange(self, frames):
        self.socket.send_multipart(frames)
        reply = self.socket.recv_multipart()
        line = {"commands": [command.WhichOneof("kind") for command in Request.FromString(frames[0]).commands]}
        for name, side in (("request", frames), ("reply", [_without_texts(reply[0]), *reply[1:]])):
            line[name] = [base64.b64encode(frame).decode() for frame in side]
        self.lines.append(json.dumps(line))
        return reply


def _children(field, value):
    return [] if not field.message_type else [value] if hasattr(value, "ListFields") else value


def _translate(message, chosen):
    for field, value in message.ListFields():
        if field.name != "id" and (field.type == field.TYPE_FIXED64 or field.name == "job"):
            setattr(message, field.name, chosen.get((field.name == "job", value), value))
        for child in _children(field, value):
            _translate(child, chosen)


def _compare(old, new, frames, chosen):
    """Also learns what today's daemon chose in place of the recorded handles."""
    kind = old.DESCRIPTOR.name
    for name in STABLE.get(kind, ()):
        assert getattr(new, name) == getattr(old, name), f"{kind}.{name}"
    if kind == "Number":
        assert (new.re, new.im) == pytest.approx((old.re, old.im), rel=1e-5)
    if kind == "Array":
        was, now = (np.frombuffer(side[array.frame], dtype_of(old.type)) for side, array in zip(frames, (old, new)))
        np.testing.assert_allclose(now, was, rtol=1e-6, atol=1e-9)
    for field, value in old.ListFields():
        today = getattr(new, field.name)
        if field.name in CHOSEN:
            assert today, f"{kind}.{field.name}"
            chosen[field.name == "job", value] = today
        elif field.name in ("text", "ticket") or (field.name == "message" and kind == "Reply"):
            assert today, f"{kind}.{field.name}"
        elif field.message_type and field.name != "attempts":
            was, now = _children(field, value), _children(field, today)
            assert len(now) == len(was), f"{kind}.{field.name}"
            for pair in zip(was, now):
                _compare(*pair, frames, chosen)


def replay(endpoint, lines):
    chosen = {}
    with Wire(endpoint) as wire:
        for number, line in enumerate(map(json.loads, lines), 1):
            (header, *arrays), recorded = ([*map(base64.b64decode, line[side])] for side in ("request", "reply"))
            request = Request.FromString(header)
            _translate(request, chosen)
            answer = wire.exchange([request.SerializeToString(), *arrays])
            reply = Reply.FromString(answer[0])
            try:
                _compare(Reply.FromString(recorded[0]), reply, (recorded[1:], answer[1:]), chosen)
            except AssertionError as error:
                raise AssertionError(f"line {number}:\n{request}\nhad the reply\n{reply}") from error
