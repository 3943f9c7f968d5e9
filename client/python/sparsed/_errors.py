"""An exception for each status of the protocol."""

from __future__ import annotations

import concurrent.futures
import re
from typing import TYPE_CHECKING, Any

from sparsed._schema import STATUSES

if TYPE_CHECKING:
    from sparsed._records import Report


class Error(Exception):
    """Any failure of a call. `status` is the protocol's word for it."""

    status = "internal"
    is_final = False  # trying again must not hide it, even after a restart


class InvalidError(Error, ValueError):
    """A wrong size, index, type, value, name or option."""

    status = "invalid"


class NotFoundError(Error, LookupError):
    """No such name, object or job."""

    status = "not_found"


class StaleError(Error):
    """The object, the job or the client ended with an earlier run of the daemon."""

    status = "stale"


class DeniedError(Error, PermissionError):
    """The caller may not do this."""

    status = "denied"


class NoMemoryError(Error, MemoryError):
    """Over the daemon's memory budget or a quota."""

    status = "no_memory"


class LimitError(Error):
    """Over a stated limit other than memory, a full queue included."""

    status = "limit"


class SolveError(Error):
    """A solve ended without an answer. `x` is its best iterate and `report` its report, or None if it never began."""

    x: Any = None
    report: Report | None = None


class NotSolvedError(SolveError):
    """No method reached an x that can be trusted."""

    status = "not_solved"


class CancelledError(SolveError, concurrent.futures.CancelledError):
    """A client cancelled the solve."""

    status = "cancelled"


class DeadlineError(SolveError):
    """The solve's deadline passed."""

    status = "deadline"


class UnreachableError(Error, ConnectionError):
    """No daemon answers. A request that was under way may or may not have run."""

    status = "unreachable"


class FileError(Error, OSError):
    """A file could not be read or written, here or by the daemon."""

    status = "io"


class UnsupportedError(Error):
    """A version, request or back end that the daemon lacks."""

    status = "unsupported"


class InternalError(Error):
    """A fault of the daemon."""


class SolveWarning(UserWarning):
    """A solve converged, but its report gives a reason to doubt the answer."""


_CLASSES = {STATUSES[kind.status]: kind for kind in Error.__subclasses__() + SolveError.__subclasses__()}
_CLASSES[STATUSES["internal"]] = InternalError


_KEYWORDS = {"method": "method", "pc": "preconditioner", "rtol": "rtol", "max-iter": "max_iterations"}
_FLAG = re.compile(r"(?<= )--(?:(method|pc) (\w+)|(rtol|max-iter)\b)")


def in_keywords(advice: str) -> str:
    """The daemon's advice names sparsectl's flags: "--pc ilut" becomes preconditioner="ilut"."""
    return _FLAG.sub(lambda flag: f'{_KEYWORDS[flag[1]]}="{flag[2]}"' if flag[1] else _KEYWORDS[flag[3]], advice)


def error_of(status: int, message: str) -> Error:
    return _CLASSES.get(status, InternalError)(in_keywords(message))


def choice(words: dict[str, int], word: str, what: str) -> int:
    """The number of a user's word in an enumeration."""
    if word not in words:
        raise InvalidError(f"{word!r} is no {what}; choose from {', '.join(words)}")
    return words[word]
