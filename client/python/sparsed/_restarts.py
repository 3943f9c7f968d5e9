"""Riding through a restart of the daemon: waiting for it, finding named objects again, and what may be repeated."""

from __future__ import annotations

import functools
import json
import math
import os
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from sparsed._address import Origin
from sparsed._errors import DeniedError, StaleError, UnreachableError
from sparsed._message import Message
from sparsed._schema import PURPOSES

MOST_REPEATS = 5  # of one call, in case it is what ends the daemon
_USUAL_RESTART_SECONDS = 30.0  # for a file that states none, such as an invitation
_PAUSE_SECONDS = 0.1

_T = TypeVar("_T")
_Function = TypeVar("_Function", bound=Callable[..., Any])


def _stated_seconds(path: str) -> float:
    try:
        with open(path, "rb") as file:
            return float(json.loads(file.read(65536)).get("restart_seconds") or _USUAL_RESTART_SECONDS)
    except (OSError, ValueError, TypeError, AttributeError):
        return 0


def _patience(origin: Origin, waited: float) -> float:
    """What the connection file states, or the note that a daemon leaves in its place, counted from when it stopped."""
    if origin.wait is not None or not origin.is_file:
        return origin.wait or 0
    if seconds := _stated_seconds(origin.place):
        return seconds
    try:
        note = origin.place + ".stopped"
        age, seconds = time.time() - os.stat(note).st_mtime, _stated_seconds(note)
    except OSError:
        pass
    # A daemon writes either file before it removes the other.
    return min(seconds, waited + seconds - age) if seconds else _stated_seconds(origin.place)


def patiently(origin: Origin, attempt: Callable[[], _T], began: float) -> _T:
    """Tries until the daemon is there or overdue. A key is refused for a moment while a new one writes its file."""
    was_denied = False
    while True:
        try:
            return attempt()
        except (UnreachableError, DeniedError) as error:
            waited, is_denied = time.monotonic() - began, isinstance(error, DeniedError)
            if is_denied and was_denied:
                raise
            if waited >= _patience(origin, waited):
                raise type(error)(f"{error} (waited {waited:.0f} s)" if waited >= 1 else str(error)) from None
            was_denied = is_denied
        time.sleep(_PAUSE_SECONDS)


_ALWAYS_REPEATABLE = frozenset(
    """hello ping status metrics job_poll job_cancel job_list job_collect job_forget save buffer_create name open
    destroy describe list share upload_begin upload_chunk assembly_create drop_plan convert zero_rows diagonal norm
    matrix_read vector_create vector_write vector_read vector_fill vector_copy dot solver_create diagnose
    shipment_open shipment_commit""".split()  # noqa: SIM905
)


class Memory:
    """What a client must remember of its requests to go on in the daemon's next run. Any thread may use it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._handles: dict[str, list[int]] = {}  # all that each name's object has had, the present one last
        self._names: dict[int, str] = {}
        self._adding: set[int] = set()  # uploads that add to what their target holds

    def learn(self, message: Message, tenant: str, *, with_names: bool) -> None:
        """From the commands that have succeeded. Scratch work keeps no names, which could have older values."""
        for command, result in zip(message.request.commands, message.reply.results):
            kind = command.WhichOneof("kind")
            if kind == "open" and with_names:
                self._name(command.open.name.removeprefix(f"{tenant}/"), result.handle)
            elif kind == "name" and with_names:
                self._name(command.name.name, command.name.handle)
            elif kind == "remove":
                self._forget(command.remove.name.removeprefix(f"{tenant}/"))
            elif kind == "destroy":
                self._forget(self._names.get(command.destroy.handle, ""))
                self._adding.discard(command.destroy.handle)
            elif kind == "upload_finish":
                self._adding.discard(command.upload_finish.handle)
            elif kind == "upload_begin" and (
                command.upload_begin.add or command.upload_begin.purpose == PURPOSES["part"]
            ):
                self._adding.add(result.handle)

    def names(self) -> list[str]:
        with self._lock:
            return list(self._handles)

    def found_again(self, name: str, handle: int) -> None:
        with self._lock:
            self._handles.setdefault(name, []).append(handle)
            self._names[handle] = name

    def translate(self, fields: Any) -> None:
        """The fixed64 fields are the handles, and random numbers that are no known handle."""
        for field, value in fields.ListFields():
            if field.type == field.TYPE_FIXED64 and (handles := self._handles.get(self._names.get(value, ""))):
                setattr(fields, field.name, handles[-1])
            elif field.type == field.TYPE_MESSAGE:
                for inner in [value] if hasattr(value, "ListFields") else value:
                    self.translate(inner)

    def is_repeatable(self, message: Message) -> bool:
        """Whether it reads, makes something that ends with the daemon's run, or overwrites, and does so alone."""
        commands = message.request.commands
        return len(commands) == 1 and self._is_repeatable(
            kind := commands[0].WhichOneof("kind"), getattr(commands[0], kind)
        )

    def _is_repeatable(self, kind: str, body: Any) -> bool:
        if kind == "upload_finish":
            return body.handle not in self._adding
        if kind == "update":
            return not body.add
        if kind == "multiply":
            return not body.y.vector or not (body.beta.re or body.beta.im or body.y.vector == body.x.vector)
        if kind == "combine":
            return not body.reuse or body.reuse not in (body.a, body.b)
        if kind == "solve" and body.submit.detached:
            return bool(body.submit.key)
        if kind == "solve":
            return not body.b.vector or body.b.vector not in (body.x.vector, body.best.vector)
        return kind in _ALWAYS_REPEATABLE

    def _name(self, name: str, handle: int) -> None:
        with self._lock:
            handles = self._handles.pop(self._names.get(handle, ""), [handle])
            self._forget(name)
            self._handles[name] = handles
            self._names.update(dict.fromkeys(handles, name))

    def _forget(self, name: str) -> None:
        with self._lock:
            for handle in self._handles.pop(name, ()):
                del self._names[handle]


class Restarts:
    """When a client of this process last found its daemon restarted."""

    last = -math.inf


def _reads_its_output(arguments: tuple[Any, ...], options: dict[str, Any]) -> bool:
    out = options.get("out")
    given = [*arguments, *(value for name, value in options.items() if name not in ("out", "guess"))]
    if out is None:
        return False
    arrays = [value for value in given if isinstance(value, np.ndarray) and isinstance(out, np.ndarray)]
    return (
        bool(options.get("beta"))
        or any(value is out for value in given)
        or any(np.may_share_memory(out, value) for value in arrays)
    )


def repeated(function: _Function) -> _Function:
    """For a call that takes several requests: starts it anew if a restart has ended its temporary objects or its job.

    Only its last request may change what lasts. A call that reads its own `out` may have half written it, and fails.
    """

    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        for _ in range(MOST_REPEATS):
            began = time.monotonic()
            try:
                return function(*arguments, **options)
            except StaleError as error:
                if Restarts.last < began or error.is_final or _reads_its_output(arguments, options):
                    raise
        return function(*arguments, **options)

    return cast(_Function, call)
