"""How many workers there are, when one counts as lost, and what takes its place."""

from __future__ import annotations

import itertools
import time
from abc import ABC, abstractmethod
from collections.abc import Callable

from tokenmill import _native
from tokenmill._runners.worker import Kind, assignment, unpacked_failure

POLL_SECONDS = 0.1
MOST_WORKERS = 512  # Beyond that each gets more threads, or the driver would be the bottleneck.
MOST_ACCOUNTS_A_SECOND = 500
MOST_FAILED_STARTS = 3
# The work begins without the workers that come this long after the first.
STRAGGLER_SECONDS = 10.0
NOTICE_SECONDS = 30.0
# For a busy worker that says nothing, and for a crew of which none is ready.
PATIENCE_SECONDS = 600.0

Message = tuple[int, int, bytes]  # The worker, a Kind, and for LOST what became of it.
News = tuple[int, int, bytes | BaseException]


class Launcher(ABC):
    """Runs worker.serve() somewhere, once for each number that it is given."""

    @abstractmethod
    def open(self, cpus: int) -> list[int]:
        """The CPUs of each machine. `cpus` is what the user asked for, or 0."""

    @abstractmethod
    def assign(self, assigned: bytes, threads: int) -> None:
        """For all that are launched from now on."""

    @abstractmethod
    def launch(self, worker: int) -> None: ...

    @abstractmethod
    def send(self, worker: int, order: bytes) -> None:
        """If the worker is dead, receive() says so."""

    @abstractmethod
    def receive(self, seconds: float) -> list[Message]: ...

    @abstractmethod
    def name(self, worker: int) -> str: ...

    def place(self, worker: int) -> str:
        """What its errors begin with, where they could be its machine's fault."""
        return ""

    @abstractmethod
    def end(self, worker: int) -> None:
        """Kills it. Nothing more is received from it."""

    @abstractmethod
    def close(self) -> None: ...


def size_for(machines: list[int], cpus: int, tasks: int) -> tuple[int, int]:
    """Workers, and threads for each. A worker has several only if there are too few tasks."""
    most = max(1, min(tasks, MOST_WORKERS))
    threads = min(max(1, cpus // most), min(machines, default=1))
    count = min(max(1, tasks), cpus // threads)
    if cpus <= sum(machines):  # Otherwise the cluster is expected to grow.
        count = min(count, sum(machine // threads for machine in machines))
    return count, threads


class _Member:
    def __init__(self, failed_starts: int) -> None:
        self.failed_starts = failed_starts  # Of those whose place it took.
        self.is_ready = False
        self.heard_at: float | None = None  # None unless it has an order.


class Crew:
    """What src/engine/crew/crew.h describes."""

    def __init__(
        self, launcher: Launcher, setup: bytes, cpus: int, warn: Callable[[str], None]
    ) -> None:
        self._launcher, self._setup, self._cpus, self._warn = launcher, setup, cpus, warn
        self._members: dict[int, _Member] = {}
        self._numbers = itertools.count()
        self._held: list[News] = []
        # It runs only while we listen, so a driver that was busy or suspended blames no worker.
        self._clock = 0.0
        self._staffed_at = 0.0
        self._has_given_notice = False

    def start(self, briefing: bytes, tasks: int) -> tuple[int, int]:
        machines = self._launcher.open(self._cpus)
        cpus = self._cpus or sum(machines)
        count, threads = size_for(machines, cpus, tasks)
        machine_threads = min(count * threads, max(machines, default=cpus))
        pause = count / MOST_ACCOUNTS_A_SECOND
        assigned = assignment(self._setup, briefing, threads, machine_threads, pause)
        self._launcher.assign(assigned, threads)
        for _ in range(count):
            self._launch(failed_starts=0)
        while not self._ready_count():
            self._held += self._listen()
        deadline = self._clock + STRAGGLER_SECONDS
        while self._ready_count() < count and self._clock < deadline:
            self._held += self._listen()
        return count, threads

    def send(self, worker: int, order: bytes) -> None:
        self._members[worker].heard_at = self._clock
        self._launcher.send(worker, order)

    def wait(self) -> list[News]:
        held, self._held = self._held, []
        return held or self._listen()

    def close(self) -> None:
        self._launcher.close()

    def _ready_count(self) -> int:
        return sum(member.is_ready for member in self._members.values())

    def _launch(self, failed_starts: int) -> None:
        worker = next(self._numbers)
        self._members[worker] = _Member(failed_starts)
        self._launcher.launch(worker)

    def _listen(self) -> list[News]:
        began = time.monotonic()
        messages = self._launcher.receive(POLL_SECONDS)
        self._clock += min(time.monotonic() - began, 10 * POLL_SECONDS)
        news = [item for message in messages for item in self._take(*message)]
        for worker, member in [*self._members.items()]:
            if member.heard_at is not None and self._clock - member.heard_at > PATIENCE_SECONDS:
                news += self._lose(worker, f"said nothing for {PATIENCE_SECONDS:.0f} s")
        self._check_staffing()
        return news

    def _take(self, worker: int, kind: int, content: bytes) -> list[News]:
        member = self._members[worker]
        if kind == Kind.LOST:
            return self._lose(worker, content.decode())
        member.heard_at = self._clock if kind == Kind.PROGRESS else None
        if kind != Kind.FAILED:
            member.is_ready = True
            return [(worker, kind, content)]
        error = unpacked_failure(content, self._launcher.place(worker))
        if not member.is_ready:
            raise error
        return [(worker, kind, error)]

    def _lose(self, worker: int, how: str) -> list[News]:
        what = f"{self._launcher.name(worker)} {how}"
        self._launcher.end(worker)
        member = self._members.pop(worker)
        failed_starts = 0 if member.is_ready else member.failed_starts + 1
        if failed_starts == MOST_FAILED_STARTS:
            raise _native.Error(
                f"a worker failed to start {failed_starts} times; at the last, {what}. If memory "
                "ran out, lower --workers"
            )
        self._launch(failed_starts)
        lost = what.encode(errors="backslashreplace")
        return [(worker, Kind.LOST.value, lost)] if member.is_ready else []

    def _check_staffing(self) -> None:
        if self._ready_count():
            self._staffed_at, self._has_given_notice = self._clock, False
        waited = self._clock - self._staffed_at
        if waited > PATIENCE_SECONDS:
            raise _native.Error(
                f"no worker has started in {PATIENCE_SECONDS:.0f} s; check that there are free "
                "CPUs. The same command goes on from the finished shards"
            )
        if waited > NOTICE_SECONDS and not self._has_given_notice:
            self._has_given_notice = True
            self._warn(f"no worker has started in {NOTICE_SECONDS:.0f} s; waiting for free CPUs")
