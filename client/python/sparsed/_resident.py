"""What every object in the daemon has: a handle, a lifetime and perhaps a name."""

from __future__ import annotations

import contextlib
import weakref
from typing import TYPE_CHECKING, Any

from sparsed._arrays import F64, DType
from sparsed._entries import Pattern
from sparsed._errors import Error, NotFoundError, StaleError, UnreachableError
from sparsed._pickles import Connection, Reference
from sparsed._records import Info, info_of
from sparsed._session import Session

if TYPE_CHECKING:
    from typing_extensions import Self


class Resident:
    """An object in the daemon. An unnamed one ends with its last reference; a named one stays until it is removed."""

    _has_tolerances = False  # of its own, which those of a solve override

    def __init__(self, session: Session, handle: int, shape: tuple[int, ...], dtype: DType, *, owned: bool) -> None:
        self._session = session
        self._handle = handle
        self._shape = shape
        self._dtype = dtype
        self._finalizer = weakref.finalize(self, session.link.discard, "destroy", handle=handle)
        if not owned:
            self._finalizer.detach()

    @classmethod
    def _of_handle(cls, session: Session, handle: int, *, owned: bool) -> Self:
        resident = cls(session, handle, (), F64, owned=owned)
        info = resident.describe()
        resident._shape = (info.rows,) if info.kind == "vector" and info.cols == 1 else (info.rows, info.cols)
        resident._dtype = info.dtype
        return resident

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def dtype(self) -> DType:
        return self._dtype

    def describe(self) -> Info:
        """Its name, size, storage and memory as they are now."""
        return info_of(self._session.ask("describe", handle=self._handle).objects[0])

    def name(self, name: str) -> Self:
        """Names the object, so that it outlives this client, and replaces what had that name. Returns the object."""
        # Whatever happens to the reply, an object that may have its name must not be collected.
        owned = self._finalizer.detach()
        try:
            self._session.ask("name", handle=self._handle, name=name)
        except Error as error:
            if owned and not isinstance(error, UnreachableError):
                self._finalizer = weakref.finalize(self, self._session.link.discard, "destroy", handle=self._handle)
            raise
        return self

    def destroy(self) -> None:
        """Ends the object now, named or not. Jobs that use it still finish."""
        self._session.ask("destroy", handle=self._handle)
        self._finalizer.detach()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Ends the object, unless it has a name."""
        if self._finalizer.alive and not self._session.link.closed:
            with contextlib.suppress(NotFoundError, StaleError, UnreachableError):
                self.destroy()

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the object's name and the way to its daemon."""
        if "_session" not in vars(self):
            return vars(self)
        info, link = self.describe(), self._session.link
        if not info.name:
            raise TypeError(f"this {type(self).__name__} ends with its client, and cannot be pickled; name it first")
        name = info.name if "/" in info.name else f"{info.owner}/{info.name}"
        connection = Connection(link.address.origin, link.timeout, link.durable, link.scratch)
        return {"_reference": Reference(connection, info.kind, name), "_pickled_ndim": self.ndim}

    if not TYPE_CHECKING:  # a checker would take any attribute for valid

        def __getattr__(self, name: str) -> Any:
            """A pickle connects on first use, so that a failure is a task's own, and a scheduler needs no key."""
            if name not in ("_session", "_handle", "_shape", "_dtype", "_finalizer") or "_reference" not in vars(self):
                raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
            opened = self._of_handle(*self._reference.open(), owned=False)
            opened._shape += (1,) * (self._pickled_ndim - opened.ndim)
            vars(self).update(vars(opened))
            return vars(self)[name]

    def __repr__(self) -> str:
        if "_session" not in vars(self):
            return f"<sparsed.{type(self).__name__} named {vars(self)['_reference'].name}, not yet opened>"
        return f"<sparsed.{type(self).__name__} of shape {self._shape} and dtype {self._dtype}>"

    def _pattern_as_sent(self) -> Pattern | None:
        """The entries that new values belong to, in their order, if that can be told."""
        return None

    def _tell(self, command: str, /, *others: Resident, **fields: Any) -> None:
        self._session.tell([self, *others], command, **fields)
