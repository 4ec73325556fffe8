"""What a worker does, in a process of ours or in a Ray actor, and what passes to and from it."""

from __future__ import annotations

import pickle
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from enum import IntEnum
from queue import SimpleQueue

from tokenmill import _native
from tokenmill._inputs import Readers
from tokenmill._setup import Setup

# How long a worker that is told to stop has, to remove its temporary files.
GRACE_SECONDS = 2.0


class Kind(IntEnum):
    """Crew::News::Kind in src/engine/crew/crew.h."""

    READY = 0
    PROGRESS = 1
    DONE = 2
    FAILED = 3
    LOST = 4


class WorkerTraceback(Exception):
    """Where in a worker the exception that it causes was raised."""


def packed_failure(error: BaseException) -> bytes:
    pickled = b""
    with suppress(Exception):  # Its words still get through.
        import cloudpickle

        pickled = cloudpickle.dumps(error)
    summary = "".join(traceback.format_exception_only(error)).strip()
    return pickle.dumps((pickled, summary, "".join(traceback.format_exception(error))))


def unpacked_failure(packed: bytes, place: str) -> BaseException:
    """`place` goes before our own messages, unless it is empty."""
    pickled, summary, trace = pickle.loads(packed)
    try:
        error: BaseException = pickle.loads(pickled)
    except Exception:
        error = _native.Error(summary)
    if place and isinstance(error, _native.Error):
        error = type(error)(f"{place}: {error}")
    if trace and not isinstance(error, _native.Error):
        error.__cause__ = WorkerTraceback(f"\n{trace}")
    return error


def assignment(
    setup: bytes, briefing: bytes, threads: int, crew_threads: int, progress_seconds: float
) -> bytes:
    return pickle.dumps((setup, briefing, threads, crew_threads, progress_seconds))


def serve(
    assigned: bytes,
    machine_cpus: int | None,
    orders: SimpleQueue[bytes],
    stop: threading.Event,
    tell: Callable[[int, bytes], None],
) -> None:
    """Carries out orders up to an empty one. Setting `stop` ends the one under way.

    `machine_cpus` is None if the whole crew is on this machine.
    """
    packed_setup, briefing, threads, crew_threads, progress_seconds = pickle.loads(assigned)
    machine_threads = min(crew_threads, max(machine_cpus or crew_threads, threads))
    readers = Readers()
    due = 0.0

    def on_progress(account: bytes) -> None:
        nonlocal due
        if stop.is_set():
            raise _native.Error("the run was stopped")
        if time.monotonic() >= due:
            due = time.monotonic() + progress_seconds
            tell(Kind.PROGRESS.value, account)

    def outcome_of(worker: _native.Worker, order: bytes) -> tuple[int, bytes]:
        nonlocal due
        due = 0.0
        try:
            return Kind.DONE.value, worker.run(order, on_progress)
        except BaseException as error:  # A stage may raise anything, sys.exit() included.
            return Kind.FAILED.value, packed_failure(error)

    try:
        setup = Setup.unpacked(packed_setup)
        tokenizer, lent = setup.lend(readers)
        options = _native.PrepareOptions.parse(setup.flags)
        worker = _native.Worker(briefing, tokenizer, options, lent, threads, machine_threads)
        tell(Kind.READY.value, b"")
        while order := orders.get():
            tell(*outcome_of(worker, order))
    except BaseException as error:
        tell(Kind.FAILED.value, packed_failure(error))
    finally:
        readers.close()
