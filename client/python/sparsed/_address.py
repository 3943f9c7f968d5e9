"""Finds a daemon and the keys for it: endpoints, connection files and key files."""

from __future__ import annotations

import dataclasses
import json
import os
import re
from typing import Union

import zmq

from sparsed._errors import FileError, InvalidError, UnreachableError

PathLike = Union[str, os.PathLike[str]]

_KEY = re.compile(r"[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}")
_MOST_FILE_BYTES = 65536
_LONGEST_IPC_ENDPOINT = len("ipc://") + 107


@dataclasses.dataclass(frozen=True)
class Origin:
    """How the user named a daemon, with absolute paths. It holds no secret."""

    place: str  # an endpoint or a connection file
    key_file: str | None
    server_key: str | None
    wait: float | None = None  # for a daemon that is away; None leaves it to the connection file

    @property
    def is_file(self) -> bool:
        return "://" not in self.place

    @property
    def rides(self) -> bool:
        """Whether its clients go on after a restart."""
        return self.is_file if self.wait is None else self.wait > 0

    def resolve(self) -> Address:
        """Combines the arguments, the connection file and the environment."""
        return _resolve(self)


@dataclasses.dataclass(frozen=True)
class Address:
    origin: Origin
    endpoint: str
    server_key: str = ""
    public_key: str = ""
    secret_key: str = dataclasses.field(default="", repr=False)


def _read(path: PathLike, what: str, required: tuple[str, ...]) -> dict[str, str]:
    """The text fields of a small JSON file."""
    try:
        with open(path, "rb") as file:
            content = json.loads(file.read(_MOST_FILE_BYTES))
    except OSError as error:
        raise FileError(f"cannot read the {what} {path}: {error.strerror}") from None
    except ValueError:
        content = None
    if not isinstance(content, dict):
        raise InvalidError(f"{path} is not a {what}: it holds no JSON object")
    fields = {name: value for name, value in content.items() if isinstance(value, str)}
    for name in required:
        if not fields.get(name):
            raise InvalidError(f'{path} is not a {what}: it has no "{name}"')
    return fields


def _absolute(place: str) -> str:
    if place.startswith("ipc://") and not place.startswith("ipc://@"):
        return "ipc://" + os.path.abspath(place.removeprefix("ipc://"))
    return place if "://" in place else os.path.abspath(place)


def _locate(place: str) -> dict[str, str]:
    if place.startswith("ipc:///") and len(os.fsencode(place)) > _LONGEST_IPC_ENDPOINT:
        return {"endpoint": "ipc://" + os.path.relpath(place.removeprefix("ipc://"))}
    if "://" in place:
        return {"endpoint": place}
    try:
        return _read(place, "connection file", ("endpoint",))
    except FileError as error:
        if not isinstance(error.__context__, (FileNotFoundError, NotADirectoryError)):
            raise
    raise UnreachableError(
        f"there is no connection file {place}. Is the daemon running? An endpoint starts with ipc:// or tcp://"
    )


def origin_of(
    endpoint: PathLike | None,
    key_file: PathLike | None = None,
    server_key: str | None = None,
    wait: float | None = None,
) -> Origin:
    given = os.fspath(endpoint or os.environ.get("SPARSED_ENDPOINT", ""))
    if not given:
        raise InvalidError("no daemon is named: give an endpoint, set SPARSED_ENDPOINT, or call sparsed.start()")
    if wait is not None and not wait >= 0:
        raise InvalidError(f"the time to wait must be zero or more, not {wait}")
    return Origin(_absolute(given), os.path.abspath(key_file) if key_file else None, server_key, wait)


def _resolve(origin: Origin) -> Address:
    fields, server_key = _locate(origin.place), origin.server_key
    place = fields["endpoint"]
    if not place.startswith(("ipc://", "tcp://")):
        raise InvalidError(f"the endpoint {place} starts with neither ipc:// nor tcp://")
    server_key = fields.get("server_key") or server_key or os.environ.get("SPARSED_SERVER_KEY")
    if place.startswith("ipc://") or not server_key:
        return Address(origin, place)
    if not fields.get("secret_key"):
        key_file = origin.key_file or os.environ.get("SPARSED_KEY_FILE")
        if not key_file:
            raise InvalidError(
                f"{place} needs a key of yours: make one with sparsed.make_key(), have the daemon's administrator "
                "admit it, and give its file as key_file or in SPARSED_KEY_FILE"
            )
        fields = _read(key_file, "key file", ("public_key", "secret_key"))
    keys = {"server_key": server_key, "public_key": fields.get("public_key", ""), "secret_key": fields["secret_key"]}
    for name, key in keys.items():
        if not _KEY.fullmatch(key):
            raise InvalidError(f"the {name} for {place} is not 40 characters of Z85")
    return Address(origin, place, **keys)


def _write(path: PathLike, fields: dict[str, str], flags: int, mode: int) -> None:
    try:
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | flags, mode), "w") as file:
            file.write(json.dumps(fields, indent=2) + "\n")
    except OSError as error:
        raise FileError(f"cannot write {path}: {error.strerror}") from None


def make_key(path: PathLike) -> str:
    """Writes a new key pair to a file that only its owner can read, and returns the public key. Replaces no file."""
    public_key, secret_key = (key.decode() for key in zmq.curve_keypair())
    _write(path, {"public_key": public_key, "secret_key": secret_key}, os.O_EXCL, 0o600)
    return public_key


def write_invitation(path: PathLike, endpoint: str, server_key: str) -> None:
    _write(path, {"endpoint": endpoint, "server_key": server_key}, os.O_TRUNC, 0o644)
