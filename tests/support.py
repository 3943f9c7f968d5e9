"""What every test folder shares: where the programs and data are, and how to launch ranks and daemons."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = (ROOT / os.environ.get("SPARSED_BUILD", "build")).resolve()
DATA = (ROOT / os.environ.get("SPARSED_TEST_DATA", "../shared/data")).resolve()
BACKEND = os.environ.get("SPARSED_BACKEND") or "cpu"
ON_GPU = BACKEND in ("cuda", "hip")
EMULATED = BACKEND == "hip" and Path(os.environ.get("SPARSED_MODULE_DIR", "")).name == "wave64"
SPARSED = BUILD / "bin" / "sparsed"
SPARSECTL = BUILD / "bin" / "sparsectl"
MPIEXEC = os.environ.get("SPARSED_MPIEXEC") or shutil.which("mpiexec.mpich") or "mpiexec"


def data_path(*parts: str) -> Path:
    """A file or folder of the public test data. Without it a test is skipped, or under CI fails."""
    path = DATA.joinpath(*parts)
    if not path.exists():
        reason = f"{path} is missing; set SPARSED_TEST_DATA"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    return path


def require_program(name: str) -> str:
    """The path of a program, without which the test is skipped."""
    path = shutil.which(name)
    if path is None:
        pytest.skip(f"{name} is not installed")
    return path


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """The environment of a child: the chosen back end, no outside daemon, and MPI on shared memory alone."""
    # hwloc's optional plugins start OpenCL, which takes seconds and leaks.
    env = {"UCX_TLS": "self,sm", "HWLOC_PLUGINS_PATH": os.devnull, **os.environ, "SPARSED_BACKEND": BACKEND}
    env.pop("SPARSED_ENDPOINT", None)
    return {**env, **(extra or {})}


def launch(ranks: int, *command: object) -> list[str]:
    """The command line that runs a program on that many ranks."""
    return ([MPIEXEC, "-n", str(ranks)] if ranks > 1 else []) + [str(word) for word in command]


def run(
    command: Sequence[object], *, status: int | None = 0, env: Mapping[str, str] | None = None, **options: Any
) -> subprocess.CompletedProcess[str]:
    """Runs a command and checks its exit status, unless that is None. Other options go to subprocess.run."""
    words = [str(word) for word in command]
    options.setdefault("timeout", 240)
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(words, env=environment(env), capture_output=True, text=True, errors="replace", **options)
    assert status in (None, done.returncode), (
        f"{' '.join(words)} exited with {done.returncode}, not {status}\n{done.stdout}\n{done.stderr}"
    )
    return done


def sparsectl(*arguments: object, **options: Any) -> subprocess.CompletedProcess[str]:
    """Runs sparsectl, with the options of run()."""
    return run([SPARSECTL, *arguments], **options)


class Daemon:
    """A real daemon on an ipc socket of its own, which spreads every matrix over all its ranks.

    As a context manager it starts, and then stops and must exit cleanly. `arguments` are further flags.
    """

    def __init__(
        self,
        ranks: int = 1,
        *arguments: object,
        backend: str = BACKEND,
        env: Mapping[str, str] | None = None,
        listen: str | None = None,
        spread: bool = True,
        program: Path = SPARSED,
    ) -> None:
        self.ranks = ranks
        self.backend = backend
        self.folder = Path(tempfile.mkdtemp(prefix="sparsed-"))  # short, as a socket's path holds 107 bytes
        self.endpoint = listen or f"ipc://{self.folder}/socket"
        self.log_path = self.folder / "log"
        self._env = environment(env)
        flags = ["--min-rows-per-rank", 0] if spread else []
        self._command = launch(ranks, program, "--listen", self.endpoint, "--backend", backend, *flags, *arguments)
        self.process: subprocess.Popen[bytes]

    def __enter__(self) -> Daemon:
        return self.start()

    def __exit__(self, error_type: object, *_: object) -> None:
        was_running = self.process.poll() is None
        status = self.stop()
        log = self.log()
        shutil.rmtree(self.folder, ignore_errors=True)
        if error_type is not None:
            print(log[-8000:])
            return
        assert "Sanitizer" not in log and "runtime error:" not in log, log[-8000:]
        assert status == 0 or not was_running, f"the daemon stopped with status {status}\n{log[-8000:]}"

    def start(self, timeout: float = 60) -> Daemon:
        """Starts the daemon, or starts it again, and waits until it listens."""
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                self._command, env=self._env, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        deadline = time.monotonic() + timeout
        while not self._listens():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"the daemon did not start (status {self.stop()})\n{self.log()}")
            time.sleep(0.01)
        return self

    def stop(self, signal_number: int = signal.SIGTERM, timeout: float = 30) -> int:
        """Signals the daemon, kills it if it outstays the timeout, and returns its exit status."""
        self.process.send_signal(signal_number)
        try:
            return self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            return self.process.wait()

    def log(self) -> str:
        return self.log_path.read_text(errors="replace")

    def ctl(self, *arguments: object, **options: Any) -> subprocess.CompletedProcess[str]:
        """Runs sparsectl against this daemon, with the options of run()."""
        return sparsectl(*arguments, "--endpoint", self.endpoint, **options)

    def json(self, *arguments: object, **options: Any) -> Any:
        """Like ctl(), but returns the JSON object."""
        return json.loads(self.ctl(*arguments, "--json", **options).stdout)

    def _listens(self) -> bool:
        scheme, address = self.endpoint.split("://")
        with socket.socket(socket.AF_UNIX if scheme == "ipc" else socket.AF_INET) as probe:
            host, _, port = address.rpartition(":")
            return probe.connect_ex(address if scheme == "ipc" else (host, int(port))) == 0
