"""What a pickle of a named object holds, and how another process finds the object again."""

from __future__ import annotations

import dataclasses
import os
import threading

from sparsed._address import Origin
from sparsed._errors import StaleError, UnreachableError
from sparsed._link import Link
from sparsed._schema import KINDS
from sparsed._session import Session


@dataclasses.dataclass(frozen=True)
class Connection:
    """The arguments of connect(). It names the files that hold keys, and holds no secret itself."""

    origin: Origin
    timeout: float
    durable: bool
    scratch: bool


@dataclasses.dataclass(frozen=True)
class Reference:
    connection: Connection
    kind: str
    name: str  # OWNER/NAME, so that it means the same to every tenant

    def open(self) -> tuple[Session, int]:
        """The session and the handle. A kept connection may be to an earlier run of the daemon."""
        session = _sessions.get(self.connection)
        try:
            return session, self._handle(session)
        except (StaleError, UnreachableError):
            session = _sessions.get(self.connection, instead_of=session)
            return session, self._handle(session)

    def _handle(self, session: Session) -> int:
        return int(session.ask("open", name=self.name, kind=KINDS[self.kind]).handle)


class _Sessions:
    """One connection to each daemon serves all the objects that a process unpickles."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[Connection, Session] = {}

    def get(self, connection: Connection, *, instead_of: Session | None = None) -> Session:
        with self._lock:
            if self._kept.get(connection) in (None, instead_of):
                link = Link(connection.origin, connection.timeout, connection.durable, connection.scratch)
                self._kept[connection] = Session(link)
            return self._kept[connection]


_sessions = _Sessions()
os.register_at_fork(after_in_child=_sessions.forget)
