"""How many workers there are, when one counts as lost, and what takes its place."""

from __future__ import annotations

import itertools
import time
from abc import ABC, abstractmethod
from collections.abc import Callable

from tokenmill import _native
from tokenmill._runners.sizing import Capacity, size_for
from tokenmill._runners.worker import Kind, assignment, unpacked_failure

POLL_SECONDS = 0.1
MOST_ACCOUNTS_A_SECOND = 500
MOST_FAILED_STARTS = 3
RESTART_SECONDS = 10.0  # After one, in case the cause passes.
# The work begins without the workers that come this long after the first.
STRAGGLER_SECONDS = 10.0
NOTICE_SECONDS = 30.0
# For a busy worker that says nothing or nothing new, and for a crew of which none is ready.
PATIENCE_SECONDS = 600.0

Message = tuple[int, int, bytes]  # The worker, a Kind, and for LOST what became of it.
News = tuple[int, int, bytes | BaseException]


class Launcher(ABC):
    """Runs worker.serve() somewhere, once for each number that it is given."""

    @abstractmethod
    def open(self, cpus: int) -> Capacity:
        """`cpus` is what the user asked for, or 0."""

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


class _Member:
    def __init__(self, failed_starts: int) -> None:
        self.failed_starts = failed_starts  # Of those whose place it took.
        self.is_ready = False
        self.account = b""
        # Both are None unless it has an order, and the second once it has been called stuck.
        self.heard_at: float | None = None
        self.advanced_at: float | None = None


class Crew:
    """What src/engine/crew/crew.h describes."""

    def __init__(
        self, launcher: Launcher, setup: bytes, cpus: int, warn: Callable[[str], None]
    ) -> None:
        self._launcher, self._setup, self._cpus, self._warn = launcher, setup, cpus, warn
        self._members: dict[int, _Member] = {}
        self._vacancies: list[tuple[float, int]] = []  # When to fill each, and its failed starts.
        self._numbers = itertools.count()
        self._held: list[News] = []
        self._threads = 1
        self._has_started = False
        self._warned: set[str] = set()
        # It runs only while we listen, so a driver that was busy or suspended blames no worker.
        self._clock = 0.0
        self._staffed_at = 0.0

    def start(self, briefing: bytes, tasks: int) -> tuple[int, int]:
        capacity = self._launcher.open(self._cpus)
        count, threads = size_for(capacity, self._cpus or capacity.total, tasks)
        pause = count / MOST_ACCOUNTS_A_SECOND
        assigned = assignment(self._setup, briefing, threads, count * threads, pause)
        self._launcher.assign(assigned, threads)
        self._threads, self._vacancies = threads, [(0.0, 0)] * count
        while not self._ready_count():
            self._held += self._listen()
        deadline = self._clock + STRAGGLER_SECONDS
        while self._ready_count() < count and self._clock < deadline:
            self._held += self._listen()
        self._has_started = True
        return count, threads

    def send(self, worker: int, order: bytes) -> None:
        member = self._members[worker]
        member.heard_at = member.advanced_at = self._clock
        self._launcher.send(worker, order)

    def wait(self) -> list[News]:
        held, self._held = self._held, []
        return held or self._listen()

    def close(self) -> None:
        self._launcher.close()

    def _ready_count(self) -> int:
        return sum(member.is_ready for member in self._members.values())

    def _listen(self) -> list[News]:
        self._fill_vacancies()
        began = time.monotonic()
        messages = self._launcher.receive(POLL_SECONDS)
        self._clock += min(time.monotonic() - began, 10 * POLL_SECONDS)
        news = [item for message in messages for item in self._take(*message)]
        for worker in [*self._members]:
            news += self._check_on(worker)
        self._check_staffing()
        return news

    def _fill_vacancies(self) -> None:
        due = [failed_starts for at, failed_starts in self._vacancies if at <= self._clock]
        self._vacancies = [vacancy for vacancy in self._vacancies if vacancy[0] > self._clock]
        for failed_starts in due:
            worker = next(self._numbers)
            self._members[worker] = _Member(failed_starts)
            self._launcher.launch(worker)

    def _take(self, worker: int, kind: int, content: bytes) -> list[News]:
        member = self._members.get(worker)
        if member is None:  # It died after saying why it couldn't start.
            return []
        if kind == Kind.LOST:
            return self._lose(worker, content.decode())
        if kind != Kind.PROGRESS:
            member.heard_at = member.advanced_at = None
        else:
            member.heard_at = self._clock
            if content != member.account:
                member.account, member.advanced_at = content, self._clock
        if kind != Kind.FAILED:
            member.is_ready = True
            return [(worker, kind, content)]
        error = unpacked_failure(content, self._launcher.place(worker))
        if member.is_ready:
            return [(worker, kind, error)]
        if not self._has_started:
            raise error
        self._try_another(worker, error)
        return []

    def _check_on(self, worker: int) -> list[News]:
        member, long_ago = self._members[worker], self._clock - PATIENCE_SECONDS
        if member.heard_at is not None and member.heard_at < long_ago:
            return self._lose(worker, f"said nothing for {PATIENCE_SECONDS:.0f} s")
        if member.advanced_at is not None and member.advanced_at < long_ago:
            member.advanced_at = None  # Only a warning, since some steps are that slow.
            self._warn(
                f"{self._launcher.name(worker)} has made no progress in {PATIENCE_SECONDS:.0f} s; "
                "if it is stuck, kill it, and its task goes to another"
            )
        return []

    def _lose(self, worker: int, how: str) -> list[News]:
        what = f"{self._launcher.name(worker)} {how}"
        if not self._members[worker].is_ready:
            self._try_another(worker, _native.Error(f"{what} as it started"))
            return []
        self._dismiss(worker)
        self._vacancies.append((self._clock, 0))
        return [(worker, Kind.LOST.value, what.encode(errors="backslashreplace"))]

    def _try_another(self, worker: int, error: BaseException) -> None:
        """In place of one that failed to start. One bad node doesn't end what others can do."""
        failed_starts = self._dismiss(worker).failed_starts + 1
        if failed_starts < MOST_FAILED_STARTS:
            pause = RESTART_SECONDS if self._has_started else 0
            self._vacancies.append((self._clock + pause, failed_starts))
        elif not self._members and not self._vacancies:
            raise error
        self._warn_once(f"a worker failed to start: {error}")

    def _dismiss(self, worker: int) -> _Member:
        self._launcher.end(worker)
        return self._members.pop(worker)

    def _check_staffing(self) -> None:
        if self._ready_count():
            self._staffed_at = self._clock
        waited = self._clock - self._staffed_at
        needs = "a free CPU" if self._threads == 1 else f"{self._threads} free CPUs on one node"
        if waited > PATIENCE_SECONDS:
            raise _native.Error(
                f"no worker has started in {PATIENCE_SECONDS:.0f} s; each needs {needs}. The same "
                "command goes on from the finished shards"
            )
        if waited > NOTICE_SECONDS:
            self._warn_once(f"no worker has started in {NOTICE_SECONDS:.0f} s; each needs {needs}")

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self._warn(message)
