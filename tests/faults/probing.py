"""Ways to look at a running daemon, and to make its calls fail."""

import contextlib
import ctypes
import mmap
import os
import signal
import stat
import time
from pathlib import Path

from service.wire import Refusal, eventually
from support import BUILD, Daemon

ALLOCATION, NETWORK_ALLOCATION, FILE_CALL, LATE_NETWORK = range(1, 5)
FOR_EVER = 1 << 60


def file_sizes(folder):
    """By relative path. A daemon deletes old files in the background, so one may be gone by the time it is measured."""
    sizes = {}
    for path in folder.rglob("*"):
        with contextlib.suppress(FileNotFoundError):
            if stat.S_ISREG((found := path.stat()).st_mode):
                sizes[path.relative_to(folder)] = found.st_size
    return sizes


def ask(client, *commands, **envelope):
    """The reply, whatever its status."""
    try:
        return client.request(*commands, **envelope)
    except Refusal as refusal:
        return refusal.reply


def reply_arrays(client, reply):
    return [client.array(result, index) for result in reply.results for index in range(len(result.arrays))]


def holdings(client):
    """What the daemon holds: its objects, its jobs, and each rank's device bytes and host blocks."""
    status = client.status()
    ranks = [(device["used_bytes"], device["host_blocks"]) for device in status["devices"]]
    return sum(tenant["objects"] for tenant in status["tenants"]), sum(status["queue"].values()), ranks


def require_holdings(client, expected, seconds=30):
    """A busy daemon gives its last figures, so they may take a moment to be right."""
    deadline = time.monotonic() + seconds
    while (held := holdings(client)) != expected and time.monotonic() < deadline:
        time.sleep(0.02)
    assert held == expected, f"it holds {held}, and not {expected}"


def rank_processes(daemon):
    """The process ids of a daemon's ranks, in order, found by descending from its launcher."""
    ranks, pending = {}, [daemon.process.pid]
    while pending:
        process = Path("/proc", str(pending.pop()))
        if (process / "comm").read_text().strip().endswith("sparsed"):
            variables = dict(item.partition(b"=")[::2] for item in (process / "environ").read_bytes().split(b"\0"))
            ranks[int(variables.get(b"PMI_RANK") or variables.get(b"OMPI_COMM_WORLD_RANK") or 0)] = int(process.name)
        else:
            pending += children(process.name)
    return [ranks[rank] for rank in range(daemon.ranks)]


def process_fields(process):
    """The fields of /proc/PID/stat from the state on, or none if the process has gone."""
    with contextlib.suppress(OSError):
        return Path("/proc", str(process), "stat").read_text().rpartition(")")[2].split()
    return []


def children(parent):
    processes = (path.name for path in Path("/proc").glob("[0-9]*"))
    return [process for process in processes if process_fields(process)[1:2] == [str(parent)]]


def has_ended(process):
    return process_fields(process)[:1] in ([], ["Z"]) and len(list(Path(f"/proc/{process}").glob("task/*"))) <= 1


class Controls(ctypes.Structure):
    """As in injector.h."""

    _fields_ = (
        *((name, ctypes.c_int64) for name in ("kind", "rank", "first", "count", "calls")),
        ("outcomes", ctypes.c_uint64 * 8),
    )


class FaultyDaemon(Daemon):
    """The daemon, linked with the injector."""

    def __init__(self, ranks, *arguments, **options):
        super().__init__(
            ranks,
            "--lease",
            3600,
            "--stuck-seconds",
            60,
            "--log-level",
            "error",
            *arguments,
            program=BUILD / "tests/faulty_sparsed",
            **options,
        )
        self._env["SPARSED_FAULTS"] = str(self.folder / "faults")
        with open(self._env["SPARSED_FAULTS"], "w+b") as file:
            file.truncate(ctypes.sizeof(Controls))
            self.controls = Controls.from_buffer(mmap.mmap(file.fileno(), 0))

    @contextlib.contextmanager
    def failing(self, kind, rank, first, count):
        """Meanwhile `count` calls of the kind fail on that rank, from number `first` on. The first call is 1."""
        self.controls.rank, self.controls.first, self.controls.count, self.controls.calls = rank, first, count, 0
        self.controls.kind = kind
        try:
            yield
        finally:
            self.controls.kind = 0

    def ranks_agree(self):
        """Whether every command so far has ended with the same status on all ranks."""
        return len(set(self.controls.outcomes[: self.ranks])) == 1


def kill_daemon(daemon, victims=None):
    """Kills these of its ranks, or all, and waits until all have ended."""
    ranks = rank_processes(daemon)
    for rank in victims or ranks:
        with contextlib.suppress(ProcessLookupError):
            os.kill(rank, signal.SIGKILL)
    daemon.process.wait(30)
    eventually(lambda: all(map(has_ended, ranks)))


def peak_resident_bytes(daemon):
    """The most that any of its ranks has held."""
    statuses = [Path(f"/proc/{rank}/status").read_text() for rank in rank_processes(daemon)]
    return 1024 * max(int(status.split("VmHWM:")[1].split()[0]) for status in statuses)
