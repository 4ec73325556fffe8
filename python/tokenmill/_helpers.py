"""Processes that call one function for the engine's threads, a process for each that needs one."""

from __future__ import annotations

import ctypes
import io
import os
import pickle
import select
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, cast

from tokenmill._inputs import POLL_SECONDS

_START = "import sys; sys.path[:] = sys.argv[1:]; from tokenmill._helpers import serve\n"
_PR_SET_PDEATHSIG = 1


def serve(function: Callable[..., object]) -> None:
    """In a helper: answers requests until standard input ends."""
    # If the run is killed, end at once and without a word, even in the middle of a request.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Or it would be blamed on the request.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # A library may print.
    requests = io.BufferedReader(io.FileIO(0))
    while requests.peek(1):
        pickle.dump(function(*pickle.load(requests)), answers)
        answers.flush()


class _Helper:
    def __init__(self, main: str) -> None:
        import subprocess

        # In its own session, Ctrl-C doesn't reach it. It ends when its input does.
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START + main, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._answers = cast(IO[bytes], self._process.stdout)

    def ask(self, request: tuple[object, ...], check_stop: Callable[[], None]) -> Any:
        answers = select.poll()
        answers.register(self._answers, select.POLLIN)
        try:
            pickle.dump(request, self._requests)
            self._requests.flush()
            while not answers.poll(POLL_SECONDS * 1000):
                check_stop()
            return pickle.load(self._answers)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            return self._process.wait()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._answers.close()
        with suppress(BrokenPipeError):
            self._requests.close()


class Helpers:
    def __init__(self, main: str) -> None:
        """`main` is code that calls `serve` with the function, which never returns an int."""
        self._main = main
        self._idle: list[_Helper] = []

    def ask(self, request: tuple[object, ...], check_stop: Callable[[], None]) -> Any:
        """The function's result, or else the status that a new process ended with."""

        def ask(helper: _Helper) -> Any:
            answer = 0
            try:
                answer = helper.ask(request, check_stop)
            finally:
                helper.close() if isinstance(answer, int) else self._idle.append(helper)
            return answer

        check_stop()
        try:
            answer = ask(self._idle.pop())
        except IndexError:
            answer = 0
        # A used process may have ended of what earlier requests did to it, and which those were
        # depends on the workers. Only a new one can blame this request.
        return ask(_Helper(self._main)) if isinstance(answer, int) else answer

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
