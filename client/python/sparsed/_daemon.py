"""Starts and stops a private daemon."""

from __future__ import annotations

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from sparsed._address import PathLike
from sparsed._errors import InvalidError, UnreachableError

_START_SECONDS = 300
_STOP_SECONDS = 60
_LONGEST_FOLDER = 80  # a socket's path holds 107 bytes


def _program(given: PathLike | None) -> str:
    name = os.fspath(given or os.environ.get("SPARSED_DAEMON") or "sparsed")
    path = shutil.which(name)
    if path is None:
        raise UnreachableError(
            f"cannot find the daemon's program {name}. Install sparsed and put it on the PATH or in SPARSED_DAEMON, "
            "or connect to a running daemon"
        )
    return path


def _launcher(ranks: int | None) -> list[str]:
    if ranks is not None and ranks < 1:
        raise InvalidError(f"a daemon needs at least one rank, not {ranks}")
    if ranks in (None, 1):
        return []
    words = shlex.split(os.environ.get("SPARSED_MPIEXEC") or "")
    launcher = words or ["mpiexec.mpich" if shutil.which("mpiexec.mpich") else "mpiexec"]
    if shutil.which(launcher[0]) is None:
        raise UnreachableError(f"cannot find MPI's launcher {launcher[0]}; name it in SPARSED_MPIEXEC")
    return [*launcher, "-n", str(ranks)]


class PrivateDaemon:
    """Opens no port, and ends with this process at the latest."""

    def __init__(self, ranks: int | None, backend: str | None, program: PathLike | None, flags: Sequence[str]) -> None:
        command = [*_launcher(ranks), _program(program)]
        short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_FOLDER
        self._folder = Path(tempfile.mkdtemp(prefix="sparsed-", dir=None if short else "/tmp"))
        self.connection_file = self._folder / "connection"
        command += ["--listen", f"ipc://{self._folder}/socket", "--connection-file", str(self.connection_file)]
        command += ["--backend", backend or os.environ.get("SPARSED_BACKEND") or "auto"]
        command += ["--exit-with", str(os.getpid()), "--log-level", "error"]
        command += ["--lease", "1000000"]  # so that the client may rest in a debugger
        command += ["--min-rows-per-rank", "0"] if ranks else []
        with contextlib.ExitStack() as undo:
            undo.callback(shutil.rmtree, self._folder, ignore_errors=True)
            self._process = self._spawn([*command, *map(str, flags)])
            undo.callback(self.stop)
            self._await_ready()
            undo.pop_all()

    def stop(self) -> None:
        self._process.terminate()
        try:
            self._process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _spawn(self, command: list[str]) -> subprocess.Popen[bytes]:
        """In a process group of its own, so that Ctrl-C reaches the client alone."""
        environment = {"UCX_TLS": "self,sm", **os.environ}
        try:
            with open(self._folder / "log", "wb") as log:
                return subprocess.Popen(
                    command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
                )
        except OSError as error:
            raise UnreachableError(f"cannot run {command[0]}: {error.strerror}") from None

    def _await_ready(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not self.connection_file.exists():
            if self._process.poll() is not None:
                raise UnreachableError(f"the daemon did not start: {self._cause()}")
            if time.monotonic() > deadline:
                raise UnreachableError(f"the daemon did not start in {_START_SECONDS} s")
            time.sleep(0.005)

    def _cause(self) -> str:
        lines = (self._folder / "log").read_text(errors="replace").splitlines()
        causes = [line.removeprefix("sparsed: ") for line in lines if line.startswith("sparsed: ")]
        return next(iter(causes + lines[-1:]), f"it ended with status {self._process.returncode}")
