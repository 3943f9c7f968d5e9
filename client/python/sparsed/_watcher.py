"""The thread that follows a client's submitted jobs, and so completes their futures."""

from __future__ import annotations

import itertools
import threading
from typing import TYPE_CHECKING, Any

from sparsed._errors import Error
from sparsed._link import Link
from sparsed._message import Message

if TYPE_CHECKING:
    from sparsed._job import Job

POLL_SECONDS = 0.1
_POLLS_A_ROUND = 32


class Watcher:
    """Runs only while there are jobs, and polls them in turn."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._lock = threading.Lock()
        self._jobs: dict[Job[Any], None] = {}  # an ordered set, whose first is polled next
        self._running = False

    def add(self, job: Job[Any]) -> None:
        with self._lock:
            self._jobs[job] = None
            if not self._running:
                threading.Thread(target=self._watch, name="sparsed jobs", daemon=True).start()
                self._running = True

    def _watch(self) -> None:
        patience = POLL_SECONDS
        while jobs := self._next_round():
            self._poll(jobs, patience)
            patience = 0 if any(job.done() for job in jobs) else POLL_SECONDS

    def _next_round(self) -> list[Job[Any]]:
        with self._lock:
            self._jobs = {job: None for job in self._jobs if not job.done()}
            jobs = list(itertools.islice(self._jobs, _POLLS_A_ROUND))
            for job in jobs:
                self._jobs[job] = self._jobs.pop(job)
            self._running = bool(jobs)
            return jobs

    def _poll(self, jobs: list[Job[Any]], patience: float) -> None:
        """Only the first poll waits, which paces the rounds."""
        polls = [
            Message(tolerant=True).add("job_poll", job=job.id, seconds=0 if position else patience)
            for position, job in enumerate(jobs)
        ]
        try:
            self._link.exchange(polls)
        except Error as error:
            for job in jobs:
                job._fail(error)
            return
        for job, poll in zip(jobs, polls):
            job._observe(poll)
