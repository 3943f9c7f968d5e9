"""Spawns a private daemon, reads its answer, and stops it again. `sparsed --private` does the setting up."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence

from sparsed._address import PathLike
from sparsed._errors import InvalidError, UnreachableError

_START_SECONDS = 300
_STOP_SECONDS = 60
_OUTPUT_BYTES = 1 << 14


def _program(given: PathLike | None) -> str:
    name = os.fspath(given or os.environ.get("SPARSED_DAEMON") or "sparsed")
    path = shutil.which(name)
    if path is None:
        raise UnreachableError(
            f"cannot find the daemon's program {name}. Install sparsed and put it on the PATH or in SPARSED_DAEMON, "
            "or connect to a running daemon"
        )
    return path


class PrivateDaemon:
    """Opens no port, and ends with this process at the latest."""

    def __init__(self, ranks: int | None, backend: str | None, program: PathLike | None, flags: Sequence[str]) -> None:
        if ranks is not None and ranks < 1:
            raise InvalidError(f"a daemon needs at least one rank, not {ranks}")
        command = [_program(program), "--private"]
        command += ["--ranks", str(ranks)] if ranks else []
        command += ["--backend", backend] if backend else []
        command += ["--exit-with", str(os.getpid()), *map(str, flags)]
        self.endpoint = ""
        with tempfile.TemporaryFile() as output, contextlib.ExitStack() as undo:
            try:
                # In a process group of its own, so that Ctrl-C reaches the client alone.
                self._process = subprocess.Popen(
                    command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
                )
            except OSError as error:
                raise UnreachableError(f"cannot run {command[0]}: {error.strerror}") from None
            undo.callback(self.stop)
            self.endpoint = self._await_endpoint(output.fileno())
            undo.pop_all()

    def stop(self) -> None:
        self._process.terminate()
        try:
            self._process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        if self.endpoint:  # a daemon that was killed has left its folder
            shutil.rmtree(os.path.dirname(self.endpoint.removeprefix("ipc://")), ignore_errors=True)

    def _await_endpoint(self, output: int) -> str:
        deadline = time.monotonic() + _START_SECONDS
        while time.monotonic() < deadline:
            status = self._process.poll()
            text = os.fsdecode(os.pread(output, _OUTPUT_BYTES, 0))
            if status is not None:
                causes = re.findall("sparsed: (.*)", text) + text.splitlines()[-1:] + [f"it ended with status {status}"]
                raise UnreachableError(f"the daemon did not start: {causes[0]}")
            if ready := re.search("sparsed is listening at (.*)\n", text):
                return ready[1]
            time.sleep(0.005)
        raise UnreachableError(f"the daemon did not start in {_START_SECONDS} s")
