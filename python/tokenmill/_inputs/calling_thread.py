"""Keeps a user's code on the thread that called prepare(), while the engine runs on another."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from tokenmill._inputs import POLL_SECONDS, Readers

T = TypeVar("T")


def wait_for(future: Future[T], check_stop: Callable[[], None]) -> T:
    done = threading.Event()
    future.add_done_callback(lambda _: done.set())
    try:
        check_stop()
        while not done.wait(POLL_SECONDS):
            check_stop()
    except BaseException:
        future.cancel()
        raise
    return future.result()


def in_background(call: Callable[[], T]) -> Future[T]:
    """Unlike an executor's, this thread doesn't keep the process from exiting."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


class CallingThread:
    def __init__(self, readers: Readers) -> None:
        self._readers = readers
        self._requests: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = (
            queue.SimpleQueue()
        )

    def call(self, function: Callable[[], T]) -> T:
        """From any other thread, while serve() runs."""
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()
        self._requests.put((function, future))
        return wait_for(future, self._readers.check_stop)

    def relay(self, callback: Callable[..., None]) -> Callable[..., None]:
        return lambda *arguments: self.call(lambda: callback(*arguments))

    def serve(self, engine: Callable[[], T]) -> T:
        """Whatever is raised on this thread stops the engine, and reaches the caller as it is."""
        outcome = in_background(engine)
        outcome.add_done_callback(lambda _: self._requests.put(None))
        try:
            while request := self._requests.get():
                function, future = request
                future.set_result(function())
        except BaseException:
            self._readers.stopped = True
            outcome.exception()  # Until it has let go of the folder.
            raise
        return outcome.result()
